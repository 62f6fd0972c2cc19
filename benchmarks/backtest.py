"""A ridge regression on 20 years of daily data, against skforecast and darts."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import sklearn
from sklearn.linear_model import Ridge
from uv import find_uv_bin

import replaylib
from benchmarks.backtest_peers import LAGS, LEADS, REFIT_DAYS
from benchmarks.timing import measure_min_time, print_limit_check, print_speedup
from benchmarks.workloads import ROOT

PEERS = ["skforecast==0.26.0", "darts==0.48.1", f"scikit-learn=={sklearn.__version__}"]
BUILT_IN_ROUTES = ["skforecast", "darts"]
BARE_LOOP = "a bare scikit-learn loop"


def measure_peers(record):
    """Run ``backtest_peers.py`` in its own environment, because skforecast needs pandas 2."""
    command = [find_uv_bin(), "run", "--quiet", "--isolated", "--no-project", "--no-build"]
    command += ["--python", sys.executable, *(f"--with={peer}" for peer in PEERS)]
    script = Path(__file__).with_name("backtest_peers.py")
    with TemporaryDirectory() as directory:
        record.to_csv(file := Path(directory, "flow.csv"), index=False)
        output = subprocess.check_output([*command, "python", "-P", script, file])
    return json.loads(output.splitlines()[-1])


def forecast_recession(known):
    return known.target[-1] * np.array([0.97, 0.94, 0.91])


def main():
    days = pd.date_range("2000-01-01", "2019-12-31")
    river = pd.read_csv(ROOT / "examples/fulda_forcing.csv")
    record = pd.DataFrame(
        {"time": days, "discharge_m3s": np.resize(river.discharge_m3s, len(days))}
    )
    options = {"target": "discharge_m3s", "horizon_h": 24 * LEADS, "refit_days": REFIT_DAYS}

    def run_ridge():
        return replaylib.run_backtest(
            record, model=Ridge(), lags=LAGS, calendar_features=False, **options
        )

    def compute_forecasts():
        report = run_ridge()
        return report.table.tested.value[:, 0], np.abs(report.overall.errors)

    def compute_mae():
        forecasts, errors = compute_forecasts()
        count = len(forecasts) - LEADS * (LEADS - 1) // 2  # Peers omit the incomplete horizons.
        return forecasts[:count].reshape(-1, LEADS), errors[:count].mean()

    def build_report():
        report = run_ridge()
        return repr(report), report.to_dict()

    peers = measure_peers(record)
    forecast_s, (forecasts, mae) = measure_min_time(compute_mae)
    report_s, _ = measure_min_time(build_report)
    for name, result in peers.items():
        np.testing.assert_allclose(forecasts, result["forecasts"], rtol=0, atol=1e-8, err_msg=name)
        np.testing.assert_allclose(mae, result["mae"], rtol=1e-9, err_msg=name)
        job = "`run_backtest`, ridge regression over 20 years: forecasts and MAE"
        print_speedup(job, forecast_s, name, result["seconds"], None if name == BARE_LOOP else 2)
    for name in BUILT_IN_ROUTES:
        print_speedup("The same with its whole report", report_s, name, peers[name]["seconds"], 3)

    audited_s, unaudited_s = (
        measure_min_time(
            lambda flag=flag: replaylib.run_backtest(
                record, model=forecast_recession, leakage_audit=flag, **options
            ).to_dict()
        )[0]
        for flag in (True, False)
    )
    job = "The leakage audit's addition to the backtest of a Python function"
    print_limit_check(job, 100 * (audited_s / unaudited_s - 1), "%", maximum=50)
