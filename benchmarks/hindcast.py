"""The slowest common jobs: a random forest, many sites, and intervals for many sites."""

import json
import subprocess
import sys
import tarfile
import time
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import replaylib
from benchmarks.skill import generate_forecasts
from benchmarks.timing import format_duration, measure_min_time, print_row, print_speedup
from benchmarks.workloads import ROOT, build_hindcast_workload
from replaylib.experiments.cheat_trials.leak_trials import SeasonalRegression
from replaylib.experiments.cheat_trials.rivers import sample_river
from replaylib.studies.output_diff import diff_json

RELEASE_COMMITS = {"0.1.0": "ec918c9", "0.2.0": "b95414c"}
COMMAND = ["-m", "replaylib"]
SKILL_SCRIPT = """
import json, sys, time
import pandas
from replaylib import skill
table = pandas.read_csv(sys.argv[1], parse_dates=["t"])
start = time.perf_counter()
result = skill(table, probability="p", outcome="y", by="site", time="t").to_dict()
print(json.dumps(result | {"seconds": time.perf_counter() - start}))
"""


class RecordingForest(RandomForestClassifier):
    """Stub forest that records the training tables that the hindcast passes to ``fit``."""

    tables = []  # noqa: RUF012 (shared, as the hindcast fits copies)

    def fit(self, x, y):
        self.tables.append((x, y))
        return super().fit(x[:50], np.arange(50) % 2)


def run_bare_loop(tables):
    """Fit each of ``tables`` and predict one year, without replay, features or scoring."""
    for x, y in tables:
        RandomForestClassifier(random_state=0).fit(x, y).predict_proba(x[-365:])


def benchmark_forest(years=20):
    river = pd.read_csv(ROOT / "examples/fulda_forcing.csv")
    days = pd.date_range("2000-01-01", f"{1999 + years}-12-31")
    forcing = river.iloc[np.arange(len(days)) % len(river)].assign(time=days)
    inputs = {"forcing": forcing, "catalogue": replaylib.GaugeEvents()}
    replaylib.run_hindcast(**inputs, model=RecordingForest(1), perfect_weather=False, jobs=1)
    peer_s, _ = measure_min_time(lambda: run_bare_loop(RecordingForest.tables), 10)
    for job, perfect_weather in [
        (f"A random forest over {years} years, `perfect_weather=False`", False),
        ("The same by default, which fits every forest again for perfect weather", True),
    ]:
        options = {"model": RandomForestClassifier(), "perfect_weather": perfect_weather}
        replaylib_s, _ = measure_min_time(
            lambda o=options: replaylib.run_hindcast(**inputs, **o).to_dict(), 10
        )
        verdict = "met" if replaylib_s <= 1.5 * peer_s else "MISSED"
        peer = f"a bare fit-and-predict loop: {format_duration(peer_s)}"
        print_row(
            job,
            format_duration(replaylib_s),
            peer,
            f"{replaylib_s / peer_s:.2f} of it",
            f"under 1.5, {verdict}",
        )


def predict_from_rain(known):
    return min(1.0, known["precip_mm"][-3:].sum() / 150)


def benchmark_audit():
    """Time whole reports with and without the leakage audit, which may add at most half."""
    fulda = pd.read_csv(ROOT / "examples/fulda_forcing.csv")
    flow, river = fulda["discharge_m3s"], sample_river(np.random.default_rng(0))
    derived = fulda.assign(weekly_mean=flow.rolling(7).mean(), yesterday=flow.shift(1))
    for job, inputs in {
        "the runoff model on the Fulda": {"forcing": fulda},
        "a one-line function": {"forcing": fulda, "model": predict_from_rain},
        "the same with 2 derived columns": {"forcing": derived, "model": predict_from_rain},
        "a regression, 12 columns over 4 years": {"forcing": river, "model": SeasonalRegression},
    }.items():
        audited_s, unaudited_s = (
            measure_min_time(lambda o=options: replaylib.run_hindcast(**o, jobs=1).to_dict())[0]
            for options in (inputs, inputs | {"leakage_audit": False})
        )
        print_row(
            f"A hindcast with the leakage audit: {job}",
            format_duration(audited_s),
            f"without it: {format_duration(unaudited_s)}",
            f"{audited_s / unaudited_s:.2f} of it",
            f"under 1.5, {'met' if audited_s <= 1.5 * unaudited_s else 'MISSED'}",
        )


@contextmanager
def extract_release(version):
    """Yield a temporary directory that contains the package of release ``version``."""
    with TemporaryDirectory() as directory:
        tar_bytes = subprocess.check_output(
            ["git", "archive", RELEASE_COMMITS[version], "replaylib"], cwd=ROOT
        )
        with tarfile.open(fileobj=BytesIO(tar_bytes)) as archive:
            archive.extractall(directory, filter="data")
        subprocess.run([sys.executable, "-m", "compileall", "-q", directory], check=True)
        yield Path(directory)


def measure_python(package_directory, arguments):
    """Run Python in ``package_directory``, importing that package; return seconds and its JSON."""
    start = time.perf_counter()
    stdout = subprocess.check_output([sys.executable, *map(str, arguments)], cwd=package_directory)
    elapsed_s, result = time.perf_counter() - start, json.loads(stdout)
    return result.get("seconds", elapsed_s), result


def extract_site_scores(result):
    """Return each site's AUC and Brier score, which both releases define identically."""
    groups = result.get("by_site") or result["groups"]
    return {name: [group["auc"], group["brier"]] for name, group in groups.items()}


def compare_with_release(job, version, table, arguments, *, runs, target):
    with extract_release(version) as release, TemporaryDirectory() as directory:
        file = Path(directory, "f.csv")
        table.to_csv(file, index=False)
        current_runs, release_runs = (
            [measure_python(package, [*arguments, file]) for _ in range(runs)]
            for package in (ROOT, release)
        )
    assert (
        list(
            diff_json(
                extract_site_scores(release_runs[0][1]), extract_site_scores(current_runs[0][1])
            )
        )
        == []
    ), job
    replaylib_s, release_s = (
        min(elapsed_s for elapsed_s, _ in measurements)
        for measurements in (current_runs, release_runs)
    )
    print_speedup(job, replaylib_s, f"replaylib {version}", release_s, target)


def generate_site_forecasts(sites=1000, days=1000):
    p, y = generate_forecasts(sites * days)
    names = np.repeat([f"site {index:04}" for index in range(sites)], days)
    times = np.tile(pd.date_range("2020-01-01", periods=days), sites)
    return pd.DataFrame({"site": names, "t": times, "p": p.round(4), "y": y})


def main():
    benchmark_forest()
    benchmark_audit()
    if not (ROOT / ".git").exists():
        return
    job = "`replaylib hindcast`, 100 sites over 15 years"
    files, _ = build_hindcast_workload(100)
    arguments = [*COMMAND, "hindcast", "--json", "--train-years=1", "--forcing"]
    compare_with_release(job, "0.2.0", files["f.csv"], arguments, runs=1, target=2)
    job = "`replaylib skill --by site --time t`, 1,000 sites of 1,000 days, with intervals"
    options = ["--json", "--probability=p", "--outcome=y", "--by=site", "--time=t"]
    arguments, forecasts = [*COMMAND, "skill", *options], generate_site_forecasts()
    compare_with_release(job, "0.1.0", forecasts, arguments, runs=3, target=4)
    job = "The same in Python, from a DataFrame"
    compare_with_release(job, "0.1.0", forecasts, ["-c", SKILL_SCRIPT], runs=3, target=4)
