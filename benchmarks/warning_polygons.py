"""Warnings with polygons, against a GeoPandas spatial join followed by a time filter.

The synthetic record grows in years over a fixed region, so each position is warned ever more often.
"""

import numpy as np
import pandas as pd
import shapely

import replaylib
from benchmarks.timing import compare_with_peer, measure_min_time, print_limit_check

WARNINGS_PER_YEAR, REPORTS_PER_WARNING = 10_000, 10


def generate_record(warning_count):
    """Return hexagons of 30 to 60 minutes, and reports scattered in and around each."""
    rng = np.random.default_rng(0)
    centres = rng.uniform([-105, 30], [-80, 48], (warning_count, 2))
    angles = np.linspace(0, 2 * np.pi, 6, endpoint=False)
    radii = rng.uniform(0.1, 0.4, (warning_count, 1, 1))
    minute_count = 525_600 * warning_count // WARNINGS_PER_YEAR
    minutes = pd.to_timedelta(rng.integers(minute_count, size=warning_count), "min")
    start = pd.Timestamp("2010-01-01", tz="UTC") + minutes
    warnings = pd.DataFrame(
        {
            "hazard": rng.choice(["hail", "tornado"], warning_count),
            "start": start,
            "end": start + pd.to_timedelta(rng.integers(30, 61, warning_count), "min"),
            "geometry": shapely.polygons(
                centres[:, None] + radii * np.column_stack([np.cos(angles), np.sin(angles)])
            ),
        }
    )
    storm = rng.integers(warning_count, size=REPORTS_PER_WARNING * warning_count)
    lon, lat = (centres[storm] + rng.normal(0, 0.15, (len(storm), 2))).T
    reports = pd.DataFrame(
        {
            "time": start[storm] + pd.to_timedelta(rng.integers(-10, 60, len(storm)), "min"),
            "hazard": warnings["hazard"].array[storm],
            "lat": lat,
            "lon": lon,
            "sources": "a;b",
        }
    )
    return warnings, reports


def verify_with_replaylib(warnings, reports):
    """Run the whole hindcast: validation, matching, and every score with its interval."""
    report = replaylib.run_hindcast(forecasts=warnings, catalogue=reports, period=("2009", "2100"))
    scores = report.warning_verification.to_dict()
    return scores["hit_count"], scores["verified_count"], scores["mean_lead_h"]


def verify_with_geopandas(warnings, reports):
    import geopandas

    points = geopandas.GeoDataFrame(
        reports[["time", "hazard"]], geometry=shapely.points(reports["lon"], reports["lat"])
    )
    pairs = geopandas.sjoin(geopandas.GeoDataFrame(warnings), points, on_attribute="hazard")
    pairs = pairs[(pairs["start"] <= pairs["time"]) & (pairs["time"] < pairs["end"])]
    lead_h = ((pairs["time"] - pairs["start"]) / pd.Timedelta("1h")).groupby(pairs["index_right"])
    return lead_h.ngroups, pairs.index.nunique(), lead_h.max().mean()


def main(warning_count=100_000):
    small, large = generate_record(warning_count // 4), generate_record(warning_count)
    compare_with_peer(
        f"{warning_count:,} polygons against {len(large[1]):,} reports",
        lambda: verify_with_replaylib(*large),
        "GeoPandas sjoin and a time filter",
        lambda: verify_with_geopandas(*large),
        target=2,
    )
    small_s, _ = measure_min_time(lambda: verify_with_replaylib(*small))
    large_s, _ = measure_min_time(lambda: verify_with_replaylib(*large))
    print_limit_check(
        "The same, relative to a quarter of the years", large_s / small_s, "x", maximum=6
    )
