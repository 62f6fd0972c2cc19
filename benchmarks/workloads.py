"""Workload builders of any size. Each returns the input files by name, and the CLI arguments."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import replaylib
from benchmarks.skill import generate_forecasts
from benchmarks.tracking import generate_scene, to_boxes

ROOT = Path(__file__).parents[1]
COLUMN_OPTIONS = ["--probability=p", "--outcome=y"]


def build_skill_workload(row_count, name="f.csv"):
    p, y = generate_forecasts(row_count)
    table = pd.DataFrame({"p": p if name.endswith("parquet") else p.round(4), "y": y})
    return {name: table}, ["skill", name, *COLUMN_OPTIONS]


def build_calibrate_workload(row_count):
    files, _ = build_skill_workload(row_count)
    files["f.csv"]["t"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(
        np.arange(row_count) * 1000 // row_count, "D"
    )
    return files, ["calibrate", "f.csv", *COLUMN_OPTIONS, "--time=t"]


def build_hindcast_workload(sites):
    """Repeat the Fulda record to 15 years, starting in a different year for each site."""
    river = pd.read_csv(ROOT / "examples/fulda_forcing.csv")
    days = pd.date_range("2000-01-01", "2014-12-31")
    parts = [
        river.iloc[(np.arange(len(days)) + 365 * site_index) % len(river)].assign(
            time=days, site=f"s{site_index}"
        )
        for site_index in range(sites)
    ]
    return {"f.csv": pd.concat(parts)}, ["hindcast", "--forcing=f.csv"]


def build_catalogue_workload(row_count):
    rng = np.random.default_rng(0)

    def sample_positions(count):
        lat, lon = rng.uniform([25, 70], [36, 90], (count, 2)).round(3).T
        return {"lat": lat, "lon": lon}

    files = {
        "sites.csv": pd.DataFrame({"site": range(200), **sample_positions(200), "radius_km": 40})
    }
    for name in ("a.csv", "b.csv"):
        days = rng.choice(pd.date_range("2000", "2022"), row_count // 2)
        files[name] = pd.DataFrame(
            {"time": days, "hazard": "flood", **sample_positions(row_count // 2)}
        )
    return files, ["catalogue", "a.csv", "b.csv", "--sites=sites.csv", "--out=events.yaml"]


def generate_incident_tables(n_days):
    """Generate 27 years of daily conditions per beach, and incidents for ``n_days`` scored days."""
    rng, n_sites = np.random.default_rng(0), max(1, n_days // 2_500)
    days = pd.date_range("1990-01-01 06:00", periods=10_000)
    lat = np.linspace(-38, -12, n_sites).repeat(len(days))
    conditions = pd.DataFrame({"time": np.tile(days, n_sites), "lat": lat, "lon": 153.0})
    conditions["rainfall_72h_mm"] = rng.gamma(0.5, 20, len(lat)).round(1)
    conditions["sea_surface_temp_c"] = rng.normal(22, 3, len(lat)).round(1)
    incident_rows = conditions.sample(n_days // 4, random_state=0)
    return incident_rows.assign(time=incident_rows.time.dt.date)[["time", "lat", "lon"]], conditions


def build_incidents_workload(n_days):
    files = dict(zip(["i.csv", "c.csv"], generate_incident_tables(n_days), strict=True))
    return files, ["incidents", "i.csv", "--conditions=c.csv"]


def build_coverage_workload(row_count):
    x, y = np.random.default_rng(0).normal(size=(2, row_count)).round(3)
    id_, time_index = np.divmod(np.arange(row_count), 1000)
    table = pd.DataFrame(
        {"id": id_, "time": time_index, "x": x, "y": y, "truth_x": 0, "truth_y": 0, "sigma": 1}
    )
    return {"f.csv": table}, ["coverage", "f.csv"]


def build_tracks_workload(frames):
    estimated, truth = generate_scene(40, frames)
    return {"a.csv": estimated.round(2), "b.csv": truth.round(2)}, [
        "tracks",
        "a.csv",
        "b.csv",
        "--cutoff=50",
    ]


def build_scenario_workload(signals):
    signal = {"signal_type": "ocean_sst", "observed_at": "2025-01-01T00:00Z", "value": 25}
    fields = {
        "lat": 27.7,
        "lon": -80.2,
        "timestamp": "2025-01-01T12:00Z",
        "signals": [signal] * signals,
    }
    return {"s.json": json.dumps(fields)}, ["scenario", "s.json"]


def build_evaluate_workload(issues):
    """Generate ten leads of 50 members for each issue."""
    rng, days = np.random.default_rng(0), pd.date_range("2000", periods=issues + 10)
    flow = rng.gamma(2, 20, len(days)).round(2)
    issue, lead, member = np.indices((issues, 10, 50)).reshape(3, -1)
    table = {"issue_time": days[issue], "lead_h": 24 * (lead + 1), "member": member}
    table["value"] = (flow[issue + lead + 1] * rng.lognormal(0, 0.3, len(issue))).round(2)
    files = {"f.parquet": pd.DataFrame(table), "o.csv": pd.DataFrame({"time": days, "value": flow})}
    return files, ["evaluate", "f.parquet", "--observed=o.csv"]


def build_unmatched_ids_workload(frames):
    estimated, truth = generate_scene(20, frames)
    files = {"a.csv": estimated.round(2).assign(sigma=15), "b.csv": truth.round(2)}
    return files, ["coverage", "a.csv", "--truth=b.csv"]


def build_innovations_workload(row_count):
    files, arguments = build_coverage_workload(row_count)
    table = files["f.csv"].drop(columns=["truth_x", "truth_y"])
    return {"f.csv": table.rename(columns={"x": "innovation_x", "y": "innovation_y"})}, arguments


def build_mot_text_workload(frames):
    boxes = (
        to_boxes(t).round(1).assign(flag=1, x=-1, y=-1, z=-1) for t in generate_scene(30, frames)
    )
    texts = [table.to_csv(header=False, index=False) for table in boxes]
    return dict(zip(["a.txt", "b.txt"], texts, strict=True)), ["tracks", "a.txt", "b.txt"]


def build_two_tracker_workload(frames):
    files, arguments = build_tracks_workload(frames)
    files["c.csv"] = files["a.csv"].sample(frac=0.9, random_state=0)
    return files, [*arguments, "--against=c.csv"]


def build_geojson_workload(frames):
    estimated, truth = (t.assign(lat=t.y / 1e5, lon=t.x / 1e5) for t in generate_scene(20, frames))
    files = {"b.csv": truth.drop(columns=["x", "y"])}
    for time, rows in estimated.groupby("time"):
        features = [
            {
                "type": "Feature",
                "id": name,
                "geometry": {"type": "Point", "coordinates": coordinates},
            }
            for name, *coordinates in zip(rows.id.tolist(), rows.lon, rows.lat, strict=True)
        ]
        frame = {"type": "FeatureCollection", "time": time, "features": features}
        files[f"frames/{time}.geojson"] = json.dumps(frame)
    return files, ["tracks", "frames", "b.csv", "--cutoff=50"]


def build_coastal_map_workload(radius_km):
    changes = [f"--set=radius_km={radius_km}", "--map=map.png"]
    return {}, ["scenario", "hawaii_sharktober_quiet", *changes]


def build_compare_workload(row_count):
    """Build two reports. Each file value is a function that writes to the path it is given."""
    files, _ = build_calibrate_workload(row_count)
    table = files["f.csv"].assign(q=lambda table: table.p**1.1)

    def make_report_writer(column):
        options = {"table": table, "probability": column, "outcome": "y", "time": "t"}
        return lambda out: replaylib.write_report("skill", out, **options)

    return {"a": make_report_writer("p"), "b": make_report_writer("q")}, ["compare", "a", "b"]
