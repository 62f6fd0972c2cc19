"""Warnings with a start and an end, at sites and in polygons."""

import io
import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import shapely

from replaylib import InputError, plot, run_hindcast
from replaylib.hindcast.catalogue_file import read_catalogue
from replaylib.hindcast.warning_verification.matching import match_events
from tests.support import call_cli, call_cli_json

SITE_WARNINGS = """site,issue_time,start,end
A,2021-06-01T10:05Z,2021-06-01T10:05Z,2021-06-01T11:10Z
A,2021-06-01T11:45Z,2021-06-01T11:45Z,2021-06-01T12:30Z
A,2021-06-03T14:40Z,2021-06-03T14:40Z,2021-06-03T15:30Z
A,2021-06-05T09:00Z,2021-06-05T09:00Z,2021-06-05T09:45Z
"""
SITE_EVENTS = """time,site,hazard,sources
2021-06-01T11:55Z,A,runoff,a;b
2021-06-03T14:10Z,A,runoff,a;b
2021-06-03T14:50Z,A,runoff,a;b
"""
PERIOD = ("2021-06-01", "2021-06-10")
ORIGIN = pd.Timestamp("2021-06-01 12:00Z")
SQUARE = shapely.box(10, 60, 11, 61)
COUNT_KEYS = ("event_count", "hit_count", "warning_count", "verified_count")


def to_times(minutes):
    return ORIGIN + pd.to_timedelta(minutes, "min")


def make_warnings(start, end, **columns):
    return pd.DataFrame({"start": to_times(start), "end": to_times(end), **columns})


def make_reports(minutes, **columns):
    defaults = {"hazard": "hail", "sources": "a;b", "site": "A", "lat": 60.5, "lon": 10.5}
    return pd.DataFrame({"time": to_times(minutes), **defaults, **columns})


def verify(warnings, reports, **settings):
    return run_hindcast(forecasts=warnings, catalogue=reports, **{"period": PERIOD, **settings})


def get_counts(report):
    return tuple(getattr(report.warning_verification, key) for key in COUNT_KEYS)


@pytest.fixture(params=[{"site": "A"}, {"geometry": SQUARE}], ids=["site", "polygon"])
def area(request):
    return request.param


def test_site_warnings_match_hand_calculation_in_every_output(tmp_path):
    (tmp_path / "warnings.csv").write_text(SITE_WARNINGS)
    (tmp_path / "events.csv").write_text(SITE_EVENTS)
    files = ["--forecasts", tmp_path / "warnings.csv", "--catalogue", tmp_path / "events.csv"]
    result = call_cli_json("hindcast", *files, "--period", *PERIOD)
    scores = result["warning_verification"]
    assert [event["result"] for event in result["events"]] == ["hit", "miss", "hit"]
    assert [60 * event["lead_h"] for event in result["events"]] == pytest.approx([10, 0, 10])
    assert [scores[key] for key in COUNT_KEYS] == [3, 2, 4, 2]
    assert [scores[key] for key in ("pod", "far", "csi", "mean_lead_h")] == pytest.approx(
        [2 / 3, 1 / 2, 1 / (3 / 2 + 2 - 1), 1 / 6]
    )
    assert (result["hits"], result["warnings"], result["false_warnings"]) == (2, 4, 2)
    assert result["false_alarm_ratio"] == scores["far"]
    assert result["gates"]["lead_h"]["value"] == pytest.approx(20 / 60 / 3)
    assert result["time_under_warning"] == pytest.approx((65 + 45 + 50 + 45) / (240 * 60))
    assert result["false_alarm_rate"] == pytest.approx((55 + 30 + 30 + 45) / (238 * 60))


def test_nws_year_matches_independent_counts(samples):
    scores = call_cli_json(
        *("hindcast", "--forecasts", samples / "nws_warnings_2024.geojson"),
        *("--catalogue", samples / "nws_reports_2024.csv", "--min-sources=1"),
    )["warning_verification"]
    assert [scores[key] for key in COUNT_KEYS] == [478, 369, 410, 185]
    assert 60 * scores["mean_lead_h"] == pytest.approx(22.83, abs=0.005)


def test_interval_includes_start_and_excludes_end_to_the_second(area):
    reports = make_reports([0.25, 0.5, 29.75, 30])
    report = verify(make_warnings([0.5], [30], **area), reports)
    assert list(report.events["result"]) == ["miss", "hit", "hit", "miss"]
    assert list(60 * report.events["lead_h"]) == pytest.approx([0, 0, 29.25, 0])


def test_lead_runs_from_earliest_matching_issue(area):
    warnings = make_warnings([0, 30, 40, 200], [30, 90, 60, 300], **area)
    warnings["issue_time"] = to_times([0, 30, 20, 250])  # The last is issued after its start.
    events = verify(warnings, make_reports([50, 70, 240])).warning_verification.events
    assert list(events["result"]) == ["hit", "hit", "late"]
    assert list(60 * events["lead_h"]) == pytest.approx([30, 40, 0])
    assert list(events["warning"].fillna("")) == ["3", "2", ""]


def test_tolerance_widens_both_ends_without_negative_lead(area):
    reports = make_reports([-6, -5, 34, 35])
    report = verify(make_warnings([0], [30], **area), reports, tolerance_min=5)
    assert list(report.events["result"] == "hit") == [False, True, True, False]
    assert list(60 * report.events["lead_h"]) == pytest.approx([0, 0, 34, 0])


def test_warnings_with_unknown_outcome_and_copies_are_left_out(area):
    starts = np.array([0, 0, 100, 200, 30 * 1440])
    reports = make_reports([10, 10, 110], sources=["a;b", "a;b", "a"])
    report = verify(make_warnings(starts, starts + 30, **area), reports)
    assert (get_counts(report), report.rows_left_out) == ((1, 1, 2, 1), 3)
    assert len(report.not_replayed) == 2


def test_dated_event_is_at_midday_only_for_whole_day_warnings(area):
    reports = make_reports([0]).assign(time="2021-06-02")
    for end, expected_lead_h in [("2021-06-02", 36), ("2021-06-02 18:00", 24)]:
        warnings = pd.DataFrame({"start": ["2021-06-01"], "end": end, **area})
        assert list(verify(warnings, reports).events["lead_h"]) == [expected_lead_h]


def test_sites_polygons_and_threshold_sweep_agree_with_brute_force():
    rng = np.random.default_rng(0)
    start, times = rng.integers(12_000, size=80), np.unique(rng.integers(12_000, size=100))
    end, level = start + rng.integers(5, 300, 80), rng.integers(1, 4, 80)
    site_report, polygon_report = (
        verify(make_warnings(start, end, level=level, **area), make_reports(times), warn_at=2)
        for area in ({"site": "A"}, {"geometry": SQUARE})
    )
    sweep = site_report.trade_off.set_index("multiple")
    for threshold in (1, 3, 2):
        is_match = (start <= times[:, None]) & (times[:, None] < end) & (level >= threshold)
        lead_h = ((times[:, None] - start) * is_match).max(axis=1) / 60
        is_hit = is_match.any(axis=1)
        assert list(sweep.loc[threshold / 2, ["warned_ahead", "lead_h"]]) == pytest.approx(
            [is_hit.mean(), lead_h.mean()]
        )
    assert sweep.loc[1, "false_alarm_rate"] == pytest.approx(
        site_report.tested.false_alarm_rate.value
    )
    for report in (site_report, polygon_report):
        scores = report.warning_verification
        expected = len(times), is_hit.sum(), (level >= 2).sum(), is_match.any(axis=0).sum()
        assert get_counts(report) == expected
        assert list(report.events["lead_h"]) == pytest.approx(lead_h)
        assert report.gates["lead_h"].estimate.value == pytest.approx(lead_h.mean())
        assert scores.median_lead_h.value == pytest.approx(np.median(lead_h[is_hit]))
    assert list(site_report.events["result"]) == list(polygon_report.events["result"])


@pytest.mark.parametrize("seed", range(3))
def test_spatial_index_agrees_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    centres = shapely.points(rng.uniform(-3, 3, (150, 2)))
    radii = 10 ** rng.uniform(-2, 1, 150)
    polygons = shapely.buffer(centres, radii, quad_segs=2) - shapely.buffer(centres, radii / 3)
    start = rng.integers(100, size=150)
    hazard, event_hazard = rng.choice(["a", "b"], 150), rng.choice(["a", "b", "c"], 3000)
    (lon, lat), times = rng.uniform(-4, 4, (2, 3000)).round(1), rng.integers(130, size=3000)
    pairs = match_events(
        pd.DataFrame({"start": start, "end": start + 30, "hazard": hazard, "geometry": polygons}),
        pd.DataFrame({"time": times, "hazard": event_hazard, "lat": lat, "lon": lon}),
    )
    expected = shapely.intersects_xy(polygons[:, None], lon, lat) & (
        hazard[:, None] == event_hazard
    )
    expected &= (start[:, None] <= times) & (times < start[:, None] + 30)
    assert sorted(zip(*pairs, strict=True)) == list(zip(*expected.nonzero(), strict=True))


def test_buffer_is_in_kilometres_in_every_direction():
    from pyproj import Geod

    origins = np.array([[10.5, 61, 0], [11, 60.5, 90], [10, 60, 225]]).repeat(2, axis=0)
    lon, lat, _ = Geod(ellps="sphere").fwd(*origins.T, np.tile([9_950, 10_050], 3))
    reports = make_reports(np.arange(6), lat=lat, lon=lon)
    report = verify(make_warnings([0], [30], geometry=SQUARE), reports, buffer_km=10)
    assert list(report.events["result"]) == ["hit", "miss"] * 3


def test_repeating_reports_within_storm_days_does_not_narrow_intervals():
    days = 1440 * np.arange(9)
    warnings = make_warnings(days, days + 30, geometry=SQUARE)
    minutes = days + np.array([5, 10, 50, 20, 50, 25, 15, 50, 8])
    single, repeated = (
        verify(warnings, make_reports(minutes.repeat(count), id=range(9 * count))).to_frame()
        for count in (1, 24)
    )
    rows = single["metric"].isin(["pod", "far", "csi", "mean_lead_h"])
    columns = ["value", "lower", "upper"]
    np.testing.assert_allclose(single.loc[rows, columns], repeated.loc[rows, columns])
    perfect = verify(warnings, make_reports(days + 1)).warning_verification
    assert perfect.pod.interval == pytest.approx((9 / (9 + 1.959964**2), 1))


def test_no_warning_reaches_threshold(area):
    warnings = make_warnings([0], [30], level="advisory", **area)
    scores = verify(warnings, make_reports([5, 10])).to_dict()["warning_verification"]
    assert [scores[key] for key in ("pod", "far", "csi", "mean_lead_h")] == [0, None, 0, None]


def test_each_model_is_scored_separately(area):
    warnings = make_warnings([0, 100], [30, 130], model=["new", "old"], **area)
    result = verify(warnings, make_reports([5])).to_dict()
    runs = result.get("by_model") or result["runs"]
    assert [runs[f"issued {name}"]["warning_verification"]["pod"] for name in ("new", "old")] == [
        1,
        0,
    ]


@pytest.mark.parametrize(
    "difference", [{"id": [1, 2]}, {"lat": [60.2, 60.3]}, {"sources": ["a;b", "c;d"]}]
)
def test_distinct_reports_in_one_minute_are_two_events(area, difference):
    report = verify(make_warnings([0], [30], **area), make_reports([5, 5], **difference))
    assert get_counts(report) == (2, 2, 1, 1)


def test_conflicting_records_of_one_event_are_rejected(area):
    reports = make_reports([5, 5], severity=["watch", "warning"])
    with pytest.raises(InputError, match=r"row 1 and row 2.*give each an id"):
        verify(make_warnings([0], [30], **area), reports)


def test_catalogue_formats_give_equal_results(tmp_path):
    warnings = make_warnings([0], [30], geometry=shapely.box(-11, 60, -10, 61))
    rows = [
        {"time": time, "hazard": "hail", "sources": "a;b", "lat": 60.5, "lon": 349.5}
        for time in ("2021-06-01 14:10+02:00", "2021-06-01 12:10+02:00", "2021-05")
    ]
    point = {"type": "Point", "coordinates": [-10.5, 60.5]}
    features = [{"type": "Feature", "properties": row, "geometry": point} for row in rows]
    file = tmp_path / "reports.geojson"
    file.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    for catalogue in (pd.DataFrame(rows), rows, file, read_catalogue(file)):
        report = verify(warnings, catalogue)
        assert list(report.events["result"]) == ["miss", "hit"]
        assert list(report.not_replayed["reason"]) == ["no exact day"]


@pytest.mark.parametrize(
    ("coordinates", "message"),
    [
        ([[10, 60], [11, 60], [11, 61]], "feature 1: the geometry must be a Polygon"),
        ([[5e5, 0], [6e5, 0], [6e5, 9], [5e5, 0]], "feature 1: coordinates must be degrees"),
        ([[179, 0], [-179, 0], [179, 1], [179, 0]], "split it at the antimeridian"),
        ([[60, 10], [61, 10], [61, 11], [60, 10]], "latitude and longitude are swapped"),
    ],
)
def test_invalid_polygon_is_rejected(tmp_path, coordinates, message):
    properties = {"start": "2021-06-01T12:00Z", "end": "2021-06-01T13:00Z"}
    geometry = {"type": "Polygon", "coordinates": [coordinates]}
    warnings, reports = tmp_path / "warnings.geojson", tmp_path / "reports.csv"
    warnings.write_text(
        json.dumps({"type": "Feature", "properties": properties, "geometry": geometry})
    )
    make_reports([5]).to_csv(reports, index=False)
    process = call_cli("hindcast", "--forecasts", warnings, "--catalogue", reports, expect=2)
    assert message in " ".join(process.stderr.split())


def test_incompatible_inputs_are_rejected():
    polygons, reports = make_warnings([0], [30], geometry=SQUARE), make_reports([5])
    for warnings, catalogue, settings, message in [
        (make_warnings([0], [30], site="A"), reports, {"buffer_km": 1}, "buffer_km requires"),
        (polygons, reports.assign(sources="a"), {}, "min_sources=1"),
        (polygons, reports.assign(lon=-10.5), {}, "longitudes change sign"),
        (polygons, None, {}, "require a catalogue"),
        (polygons, reports.drop(columns="lat"), {}, "no column 'lat'"),
        (polygons.drop(columns="end"), reports, {}, "no column 'end'"),
        (polygons.assign(hazard="hial"), reports, {}, "no hazard is in the catalogue"),
    ]:
        with pytest.raises(InputError, match=message):
            verify(warnings, catalogue, **settings)


def test_figures_show_the_scores():
    report = verify(pd.read_csv(io.StringIO(SITE_WARNINGS)), pd.read_csv(io.StringIO(SITE_EVENTS)))
    assert plot.performance_diagram(report).lines[-1].get_xydata()[0] == pytest.approx([0.5, 2 / 3])
    assert sum(bar.get_height() for bar in plot.warning_leads(report).patches) == 2
    assert len(plot.record(report).axes) == 1
    with pytest.raises(InputError, match="requires warnings with polygons"):
        plot.warning_map(report)
    plt.close("all")
