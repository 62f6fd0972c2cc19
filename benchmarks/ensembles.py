"""Ensembles against evalhyd and properscoring: 10 sites, 10 leads, 51 members, 2,000 issues."""

import tempfile
from pathlib import Path

import evalhyd
import numpy as np
import pandas as pd
import properscoring
import xarray as xr

import replaylib
from benchmarks.timing import (
    compare_with_peer,
    format_duration,
    get_executable,
    measure_command,
    measure_min_time,
    print_limit_check,
    print_row,
    print_speedup,
)

THRESHOLDS = [25.0, 30.0, 35.0]
METRICS = ["CRPS_FROM_ECDF", "RANK_HIST", "BS"]


def generate_ensemble(sites=10, issues=2000, leads=10, members=51):
    rng = np.random.default_rng(0)
    days, names = pd.date_range("2000-01-01", periods=issues + leads), list(map(str, range(sites)))
    truth = rng.gamma(4, 5, (sites, issues + leads))
    verifying = np.stack([truth[:, lead + 1 : lead + 1 + issues] for lead in range(leads)], axis=1)
    values = rng.normal(0, 4, (*verifying.shape, members))
    values += (verifying + rng.normal(0, 4, verifying.shape))[..., None]
    axes = {"site": names, "lead_h": 24 * np.arange(1, leads + 1), "issue_time": days[:issues]}
    forecasts = xr.DataArray(values, {**axes, "member": range(members)}, name="value")
    return forecasts, xr.DataArray(truth, {"site": names, "time": days}, name="value"), verifying


def main():
    forecasts, observed, verifying = generate_ensemble()
    members_first = np.ascontiguousarray(forecasts.to_numpy().swapaxes(2, 3))
    threshold_grid = np.tile(THRESHOLDS, (len(verifying), 1))

    def run_replaylib(resamples=0):
        report = replaylib.evaluate(
            forecasts, observed=observed, thresholds=THRESHOLDS, resamples=resamples
        )
        score_rows = []
        for by_lead in report.by_site_and_lead.values():
            for scores in by_lead.values():
                briers = [
                    scores.at_threshold(threshold_name, reference=None).brier.value
                    for threshold_name in report.thresholds
                ]
                score_rows.append([scores.crps.value, *scores.rank_histogram / scores.n, *briers])
        return score_rows

    def run_evalhyd(**options):
        """Call evalhyd once per lead, as it accepts one observation series for all leads."""
        by_lead = []
        for lead in range(verifying.shape[1]):
            inputs = verifying[:, lead].copy(), members_first[:, lead : lead + 1].copy()
            metrics = evalhyd.evalp(*inputs, METRICS, threshold_grid, "high", **options)
            by_lead.append(np.hstack([metric.reshape(len(verifying), -1) for metric in metrics]))
        return np.stack(by_lead, axis=1).reshape(verifying.shape[0] * verifying.shape[1], -1)

    job = "CRPS, rank histogram and 3 Brier scores, by site and lead, 10 million values"
    compare_with_peer(job, run_replaylib, "evalhyd", run_evalhyd, target=8)

    whole_years = 5 * 365 + 2  # evalhyd resamples whole years, and rejects partial ones.
    verifying, members_first = verifying[..., :whole_years], members_first[..., :whole_years]
    times = (
        forecasts.issue_time[:whole_years].dt.strftime("%Y-%m-%d %H:%M:%S").to_numpy().astype("S32")
    )
    bootstrap_options = {"n_samples": 100, "len_sample": 5, "summary": 0}
    peer_s, _ = measure_min_time(
        lambda: run_evalhyd(bootstrap=bootstrap_options, dts=times, seed=0)
    )
    replaylib_s, _ = measure_min_time(lambda: run_replaylib(resamples=1000))
    print_speedup(
        "The same with 1,000 resamples", replaylib_s, "evalhyd, ten times its 100", 10 * peer_s, 50
    )

    forecasts, observed, verifying = generate_ensemble()
    values = forecasts.to_numpy()
    replaylib_s, actual = measure_min_time(
        lambda: replaylib.crps(members=values, observed=verifying)
    )
    properscoring.crps_ensemble(verifying[0], values[0])  # It compiles on its first call.
    peer_s, expected = measure_min_time(lambda: properscoring.crps_ensemble(verifying, values))
    np.testing.assert_allclose(actual, expected, atol=1e-9)
    time_ratio = replaylib_s / peer_s
    peer, verdict = (
        f"properscoring with numba: {format_duration(peer_s)}",
        "met" if time_ratio < 1.2 else "MISSED",
    )
    print_row(
        "The CRPS alone",
        format_duration(replaylib_s),
        peer,
        f"{time_ratio:.2f} of it",
        f"under 1.2, {verdict}",
    )
    full_report_s, _ = measure_min_time(
        lambda: replaylib.evaluate(forecasts, observed=observed, thresholds=THRESHOLDS).to_dict()
    )
    print_row(
        "Every score of `evaluate` on those, with baselines and intervals",
        format_duration(full_report_s),
        "",
        "",
        "",
    )

    with tempfile.TemporaryDirectory() as directory:
        forecasts, observed, _ = generate_ensemble(sites=100)
        files = Path(directory, "forecasts.nc"), Path(directory, "observed.nc")
        forecasts.transpose("member", ...).to_netcdf(files[0])
        observed.to_netcdf(files[1])
        arguments = ["evaluate", files[0], "--observed", files[1], "--threshold=30", "--json"]
        elapsed_s, peak_mb = measure_command(get_executable("replaylib"), *arguments)
    print_limit_check(
        f"`replaylib evaluate`, 100 million values from NetCDF ({format_duration(elapsed_s)})",
        peak_mb,
        "MB",
        maximum=2000,
    )
