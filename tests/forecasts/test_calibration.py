import json

import numpy as np
import pandas as pd
import pytest
from calibration_worlds import discretize_forecasts, miscalibrate, simulate_forecasts
from support import ROOT
from typer.testing import CliRunner

from replaylib import CalibrationTable, InputError, calibrate
from replaylib.cli import app

COLUMNS = {"probability": "p", "outcome": "y", "time": "t"}
ALL_CLEAR = "no recalibration called for"


def make_two_value_forecasts(true_rate, per_day=10, days=400):
    """Simulate forecasts of 0.1 and 0.7. The latter verify at the rate ``true_rate(day)``."""
    day = np.arange(days * per_day) // per_day
    p = np.where(np.arange(len(day)) % 2, 0.7, 0.1)
    y = np.random.default_rng(0).random(len(day)) < np.where(p > 0.5, true_rate(day), 0.1)
    return pd.DataFrame(
        {"t": pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D"), "p": p, "y": y}
    )


def test_calibrated_forecast_gets_no_table():
    assert calibrate(make_two_value_forecasts(lambda day: 0.7), **COLUMNS).calibrations == []


def test_forecast_with_exact_daily_frequencies_is_all_clear():
    data = make_two_value_forecasts(lambda day: 0.7, per_day=20)
    data["y"] = data.index % 20 // 2 < 10 * data.p
    report = calibrate(data, **COLUMNS)
    assert (report.calibrations, report.verdict) == ([], ALL_CLEAR)
    assert report.to_frame().quarter.tolist() == ["2020Q1", "2020Q2", "2020Q3", "2020Q4", "2021Q1"]


def test_table_is_fitted_on_known_outcomes_and_applied_only_to_later_rows():
    data = make_two_value_forecasts(lambda day: 0.3)
    report = calibrate(data, **COLUMNS)
    [table] = report.calibrations
    is_known = data.t + pd.Timedelta(hours=72) <= table.valid_from
    is_later = data.t >= table.valid_from
    assert table.n == is_known.sum()
    assert table.apply(0.7) == pytest.approx(0.3, abs=0.05)
    assert (report.issued[~is_later] == report.raw[~is_later]).all()
    assert (report.issued[is_later] == table.apply(data.p[is_later])).all()
    assert (report.later["after"].n, report.verdict) == (is_later.sum(), "recalibration helped")


def test_truncating_record_preserves_earlier_tables():
    data = miscalibrate(
        simulate_forecasts(0, sites=5, years=4, shared=0.5, per_day=4, window=12), odds=3
    )
    data = miscalibrate(data, odds=1 / 12, after=0.4)
    full_report = calibrate(data, **COLUMNS)
    assert len(full_report.calibrations) > 1
    for table in full_report.calibrations:
        truncated_report = calibrate(data[data.t <= table.valid_from], **COLUMNS)
        assert truncated_report.calibrations == full_report.calibrations[: table.version]
        assert (truncated_report.issued == full_report.issued[: len(truncated_report.issued)]).all()


def test_false_refit_rate_is_low_for_calibrated_forecasts():
    configurations = [
        {"sites": 1},
        {"sites": 5, "rate": 0.3},
        {"sites": 20, "rate": 0.005},
        {"sites": 20, "shared": 1, "window": 3},
        {"sites": 5, "shared": 0.7, "per_day": 4, "window": 12, "season": 1},
    ]
    for configuration in configurations:
        datasets = [simulate_forecasts(seed, **configuration) for seed in range(20)]
        assert sum(bool(calibrate(data, **COLUMNS).calibrations) for data in datasets) <= 1, (
            configuration
        )
        assert (
            sum(
                bool(calibrate(discretize_forecasts(data), **COLUMNS).calibrations)
                for data in datasets
            )
            <= 1
        )


@pytest.mark.parametrize("odds", [3, 1 / 3])
def test_odds_bias_on_rare_events_triggers_table_despite_small_gap(odds):
    for seed in range(10):
        data = simulate_forecasts(seed, sites=20, years=4, rate=0.005)
        report = calibrate(data.assign(p=odds * data.p.mean()), **COLUMNS)
        assert report.calibrations[-1].apply(report.raw[0]) == pytest.approx(0.005, abs=0.0025)


def test_drift_at_midpoint_is_corrected_afterwards():
    report = calibrate(
        make_two_value_forecasts(lambda day: np.where(day < 1000, 0.7, 0.3), days=2000), **COLUMNS
    )
    assert report.calibrations[0].valid_from > pd.Timestamp("2020-01-01") + pd.Timedelta(days=1000)
    assert report.calibrations[-1].apply(0.7) == pytest.approx(0.3, abs=0.15)
    assert report.verdict == "recalibration helped"


@pytest.mark.parametrize("true_rates", [(0, 0.4), (0.3, 1), (0.1, 0.6), (1, 0)])
def test_calibrated_values_exclude_0_and_1(true_rates):
    data = make_two_value_forecasts(lambda day: 0.7)
    data["p"] = (data.p > 0.5) * 1.0
    data["y"] = np.random.default_rng(1).random(len(data)) < np.take(true_rates, data.p == 1)
    tables = calibrate(data, **COLUMNS).calibrations
    assert tables
    assert all(min(table.calibrated) > 0 and max(table.calibrated) < 1 for table in tables)


def make_sparse_forecasts(seed, years):
    """Simulate one forecast of 0.65 every 14 days, with an event rate of 0.41."""
    day = np.arange(365 * years)
    is_high = day % 14 == 0
    y = np.random.default_rng(seed).random(len(day)) < np.where(is_high, 0.41, 0.01)
    t = np.datetime64("2010-01-01") + day.astype("m8[D]")
    return pd.DataFrame({"t": t, "p": np.where(is_high, 0.65, 0.01), "y": y})


def test_sparse_bin_is_tested_over_whole_record():
    for seed in range(10):
        assert (
            calibrate(make_sparse_forecasts(seed, years=1), **COLUMNS).verdict == "could not assess"
        )
        for years in (2, 3, 10):
            assert calibrate(make_sparse_forecasts(seed, years), **COLUMNS).verdict != ALL_CLEAR
    assert (
        "over the record"
        in calibrate(make_sparse_forecasts(0, years=20), **COLUMNS).calibrations[0].reason
    )


@pytest.mark.parametrize("days", [1, 20, 400])
def test_too_few_events_is_inconclusive(days):
    t = np.datetime64("2020-01-01") + np.arange(days).astype("m8[D]")
    report = calibrate(probability=[0.005] * days, outcome=np.arange(days) % 200 == 199, time=t)
    assert report.verdict == "could not assess"
    assert "too few" in report.headline


def test_uncorrectable_significant_gap_is_reported():
    data = make_two_value_forecasts(lambda day: 0.7, per_day=40, days=1000)
    is_faulty = data.t.between("2021-06-01", "2021-06-30") & (data.p > 0.5)
    report = calibrate(data.assign(y=data.y & ~is_faulty), **COLUMNS)
    assert (report.calibrations, report.verdict) == ([], "miscalibrated, but no table helped")
    assert "averaging 0.7" in report.headline


def test_saved_table_loads_and_applies(tmp_path, monkeypatch):
    make_two_value_forecasts(lambda day: 0.3).to_csv(tmp_path / "f.csv")
    monkeypatch.chdir(tmp_path)
    command = "calibrate f.csv --probability=p --outcome=y --time=t --out=r"
    assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    file = tmp_path / "r/calibration/table_v1.json"
    table = CalibrationTable.load(file)
    assert f"v1, from {table.valid_from:%Y-%m-%d}" in file.with_name("changelog.md").read_text()
    assert table.apply(0.7) < table.apply(0.9) < table.apply(1.0) == table.calibrated[-1] < 1
    assert table.severity_of([0.1, 0.7, np.nan]).tolist() == ["none", "watch", ""]
    with pytest.raises(InputError, match="before this table's valid_from"):
        table.apply([0.5], time=["2020-01-22"])
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match="format_version"):
        CalibrationTable.load(file)


@pytest.mark.parametrize("valid_from", ["2024-01-01T07:00-05:00", "2024-01-01T17:30+05:30"])
def test_valid_from_is_compared_with_its_utc_offset(valid_from, tmp_path):
    file = tmp_path / "table.json"
    content = json.loads((ROOT / "tests/formats/v1/calibration.json").read_text())
    file.write_text(json.dumps(content | {"valid_from": valid_from}))
    table = CalibrationTable.load(file)
    assert table.valid_from.isoformat(timespec="minutes") == valid_from
    assert table.apply(0.5, time="2024-01-01T12:00Z") == table.apply(0.5, time=table.valid_from)
    with pytest.raises(InputError, match="before this table's valid_from"):
        table.apply(0.5, time="2024-01-01T11:59Z")
