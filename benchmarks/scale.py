"""Each command and the API at a typical size and at ten times that size, and the largest jobs."""

import io
import json
import socket
import subprocess
import time
from contextlib import chdir, contextmanager, redirect_stdout, suppress
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

import replaylib
from benchmarks import workloads
from benchmarks.timing import (
    format_duration,
    get_executable,
    measure_command,
    measure_min_time,
    print_limit_check,
    print_row,
)
from benchmarks.tracking import generate_scene
from benchmarks.workloads import (
    build_scenario_workload,
    build_skill_workload,
    generate_incident_tables,
)
from replaylib.cli import app

# Label, workload builder, typical size, and the unit of that size.
JOBS = [
    ("`skill`", workloads.build_skill_workload, 100_000, "rows"),
    ("`calibrate`", workloads.build_calibrate_workload, 100_000, "rows"),
    ("`evaluate`", workloads.build_evaluate_workload, 1_000, "issues of 10 leads and 50 members"),
    ("`compare`", workloads.build_compare_workload, 100_000, "forecasts in each report"),
    ("`hindcast`", workloads.build_hindcast_workload, 10, "sites over 15 years"),
    ("`catalogue`", workloads.build_catalogue_workload, 10_000, "reports"),
    ("`scenario`", workloads.build_scenario_workload, 100, "signals"),
    ("`scenario --map`", workloads.build_coastal_map_workload, 25, "km"),
    ("`incidents`", workloads.build_incidents_workload, 10_000, "scored days"),
    ("`coverage`", workloads.build_coverage_workload, 100_000, "rows"),
    ("`coverage` of innovations", workloads.build_innovations_workload, 100_000, "rows"),
    (
        "`coverage --truth`, paired by geometry",
        workloads.build_unmatched_ids_workload,
        3_000,
        "frames of 20",
    ),
    ("`tracks`", workloads.build_tracks_workload, 3_000, "frames of 40"),
    ("`tracks --against`", workloads.build_two_tracker_workload, 1_000, "frames of 40"),
    ("`tracks`, MOTChallenge text", workloads.build_mot_text_workload, 1_000, "frames of 30"),
    ("`tracks`, GeoJSON folder", workloads.build_geojson_workload, 500, "frames of 20"),
]


@contextmanager
def write_temporary_files(files):
    with TemporaryDirectory() as directory:
        for name, content in files.items():
            file = Path(directory, name)
            file.parent.mkdir(exist_ok=True)
            if isinstance(content, str):
                file.write_text(content)
            elif callable(content):
                content(file)
            elif name.endswith("parquet"):
                content.to_parquet(file, index=False)
            else:
                content.to_csv(file, index=False)
        yield directory


def measure_cli_and_in_process(files, arguments):
    """Return the subprocess's time and memory, and the time of the same job in this process."""
    with write_temporary_files(files) as directory:
        elapsed_s, megabytes = measure_command(
            get_executable("replaylib"), *arguments, "--json", cwd=directory
        )
        with chdir(directory), redirect_stdout(io.StringIO()):
            in_process_s, _ = measure_min_time(
                lambda: app([*arguments, "--json"], standalone_mode=False)
            )
    return f"{format_duration(elapsed_s)}, {megabytes:.0f} MB", format_duration(in_process_s)


def benchmark_sliders():
    """Time one slider update, including rendering, after the explorer has opened."""
    rivers = [workloads.build_hindcast_workload(sites)[0]["f.csv"] for sites in (10, 100)]
    scenario_id = "hawaii_sharktober_quiet"
    slider_jobs = {
        "a hindcast's threshold, 10 and 100 sites": (
            (replaylib.run_hindcast(forcing=river, perfect_weather=False) for river in rivers),
            "multiple",
        ),
        "a scenario's rain, 25 and 250 km": (
            (replaylib.scenario(scenario_id, radius_km=radius) for radius in (25, 250)),
            "rainfall_72h_mm",
        ),
        "an audit's frame, 3,000 and 30,000 frames of 40": (
            (
                replaylib.tracks(*generate_scene(40, frames), cutoff=50)
                for frames in (3_000, 30_000)
            ),
            "frame",
        ),
    }
    for job, (results, name) in slider_jobs.items():
        times = []
        for explorer in map(replaylib.explore, results):
            explorer.at()
            values = cycle([2, 5, 9])
            times.append(
                measure_min_time(lambda e=explorer, n=name, v=values: e.at(**{n: next(v)}))[0]
            )
        verdict = f"under 100 ms, {'met' if max(times) < 0.1 else 'MISSED'}"
        print_row(f"`explore`: {job}", "; ".join(map(format_duration, times)), "", "", verdict)


def benchmark_api():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    silent_streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = subprocess.Popen(
        [get_executable("replaylib"), "serve", f"--port={port}"], **silent_streams
    )
    try:
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}/api/v1/replay/", trust_env=False
        ) as client:
            for _ in range(100):
                with suppress(httpx.ConnectError):
                    client.get("scenarios")
                    break
                time.sleep(0.1)
            grid = "heatmap?scenario_id=wa_spearfishing_reef_white&grid_points="
            bodies = [json.loads(build_scenario_workload(n)[0]["s.json"]) for n in (10, 100)]
            jobs = {
                "`POST run`, 10 and 100 signals": [
                    lambda b=b: client.post("run", json=b) for b in bodies
                ],
                "`POST run-batch`, 50 and 500 scenarios": [
                    lambda n=n: client.post("run-batch", json=[bodies[0]] * n) for n in (50, 500)
                ],
                "`GET heatmap`, 10,000 and 100,000 cells": [
                    lambda n=n: client.get(f"{grid}{n}") for n in (100, 316)
                ],
            }
            for job, calls in jobs.items():
                print_row(
                    job,
                    "; ".join(
                        format_duration(measure_min_time(lambda c=c: c().raise_for_status())[0])
                        for c in calls
                    ),
                    "",
                    "",
                    "",
                )
    finally:
        server.kill()


def main():
    incident_table, conditions = generate_incident_tables(100_000)
    elapsed_s, result = measure_min_time(
        lambda: replaylib.incidents(incident_table, conditions=conditions).to_dict()
    )
    n_days = result["n_incidents"] + result["n_quiet_days"]
    print_limit_check(
        f"`incidents` in Python, {n_days:,} scored days from 400,000 rows",
        elapsed_s,
        "s",
        maximum=1,
    )
    files, arguments = build_skill_workload(10_000_000, "f.parquet")
    with write_temporary_files(files) as directory:
        argv = [get_executable("replaylib"), *arguments, "--auc-method=bootstrap", "--json"]
        elapsed_s, megabytes = measure_command(*argv, cwd=directory)
    job = f"10 million rows from Parquet, bootstrap included ({format_duration(elapsed_s)})"
    print_limit_check(job, megabytes, "MB", maximum=1500)
    benchmark_sliders()
    benchmark_api()

    print()
    print_row("Job", "Usual size", "Command", "Python", "Command, ten times the size", "Python")
    print_row(*["---"] * 6)
    for job, workload, size, unit in JOBS:
        times = [
            cell for n in (size, 10 * size) for cell in measure_cli_and_in_process(*workload(n))
        ]
        print_row(job, f"{size:,} {unit}", *times)
