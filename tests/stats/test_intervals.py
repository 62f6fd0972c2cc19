"""Confidence interval coverage with few events, and the automatic defaults of ``skill``."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtri
from support import call_cli_json, simulate_ar1

from replaylib import InputError, skill

SCORES = ["auc", "brier", "brier_skill"]


def make_binormal_forecast(rng, outcome, rate):
    """Return a calibrated forecast of ``outcome`` with an AUC of 0.91."""
    separation = 2**0.5 * ndtri(0.91)
    signal = rng.normal(size=len(outcome)) + separation * outcome
    return expit(np.log(rate / (1 - rate)) + separation * signal - separation**2 / 2)


def make_bimodal_forecast(rng, outcome, rate):
    """Return a forecast that detects 75% of the events, and has no signal for the rest."""
    is_detected = outcome & (rng.random(len(outcome)) < 0.75)
    return np.where(is_detected, 0.7, rate * rng.random(len(outcome)))


@pytest.mark.parametrize("forecast", [make_binormal_forecast, make_bimodal_forecast])
@pytest.mark.parametrize(("event_count", "min_coverage"), [(5, 0.90), (10, 0.92)])
@pytest.mark.parametrize("is_count_fixed", [True, False])
def test_interval_coverage_with_few_events(forecast, event_count, min_coverage, is_count_fixed):
    rng, rate = np.random.default_rng(event_count), event_count / 200
    population = rng.random(1_000_000) < rate
    truth = skill(
        probability=forecast(rng, population, rate), outcome=population, resamples=0
    ).estimates
    covered = []
    for _ in range(300):
        outcome = np.arange(200) < event_count if is_count_fixed else rng.random(200) < rate
        report = skill(probability=forecast(rng, outcome, rate), outcome=outcome)
        intervals = [getattr(report, score).interval for score in SCORES]
        assert (None in intervals) == (outcome.sum() < 5)
        if None not in intervals:
            values = [truth[score].value for score in SCORES]
            covered.append([a <= v <= b for (a, b), v in zip(intervals, values, strict=True)])
    assert np.mean(covered, axis=0).min() >= min_coverage


def test_perfect_forecast_of_ten_events_has_widened_intervals():
    report = skill(probability=np.arange(100) < 10, outcome=np.arange(100) < 10)
    assert report.auc.interval == pytest.approx((12 / 14, 1))
    assert report.brier.interval == pytest.approx((0, 4 / 104))


@pytest.mark.parametrize(("storms", "beats"), [(9, False), (10, True)])
def test_consecutive_event_rows_count_as_one_event(storms, beats):
    days = np.arange(1000)
    outcome = (days % 100 < 3) & (days < 100 * storms)
    report = skill(probability=0.8 * outcome + 0.01, outcome=outcome, time=days)
    assert (report.n_independent_events, report.beats_reference) == (storms, beats)
    assert (report.verdict == "inconclusive") is not beats


@pytest.fixture
def dated_frame():
    signal, noise = simulate_ar1(np.random.default_rng(0), (2, 1500), 0.9)
    days = pd.date_range("2020-01-01", periods=1500)
    columns = {"p": expit(signal - 1).round(4), "y": (signal + noise > 1).astype(int)}
    return pd.DataFrame({"station": "10120304", "issued on": days, **columns})


@pytest.mark.parametrize("form", ["iso", "day first", "parquet", "frame", "index", "series"])
def test_date_column_is_detected_for_block_bootstrap(dated_frame, tmp_path, form):
    explicit = skill(dated_frame, probability="p", outcome="y", time="issued on")
    dated_frame.to_csv(tmp_path / "iso.csv", index=False)
    dated_frame.to_csv(tmp_path / "day.csv", index=False, date_format="%d.%m.%Y")
    dated_frame.to_parquet(tmp_path / "f.parquet")
    indexed = dated_frame.set_index("issued on").rename_axis(None)
    sources = {"iso": tmp_path / "iso.csv", "day first": tmp_path / "day.csv", "frame": dated_frame}
    sources |= {"parquet": tmp_path / "f.parquet", "index": indexed}
    if form == "series":
        detected = skill(probability=indexed.p, outcome=indexed.y)
    else:
        detected = skill(sources[form], probability="p", outcome="y")
    assert detected.estimates == explicit.estimates
    source = "the index" if form in {"index", "series"} else "issued on"
    assert detected.headline.endswith(f"blocks of consecutive dates, from {source}.")


def test_date_detection_drops_no_rows_and_can_be_disabled(dated_frame):
    without_dates = skill(dated_frame.drop(columns="issued on"), probability="p", outcome="y")
    assert without_dates.blocks_from is None
    assert (
        skill(dated_frame, probability="p", outcome="y", independent=True).auc == without_dates.auc
    )
    dated_frame.loc[:5, "issued on"] = [pd.NaT] * 3 + [dated_frame["issued on"][9]] * 3
    assert skill(dated_frame, probability="p", outcome="y").n == len(dated_frame)
    ambiguous = {"date": ["02/01/2020", "01/03/2020"], "p": [0, 1], "y": [0, 1]}
    with pytest.raises(InputError, match="day-first"):
        skill(ambiguous, probability="p", outcome="y")


def test_date_detection_ignores_columns_that_do_not_order_rows(dated_frame):
    days = dated_frame.pop("issued on")
    distractors = {
        "version": "1.2.10",
        "exported": "2024-01-01",
        "onset": days.where(dated_frame.y == 1),
    }
    assert (
        skill(dated_frame.assign(**distractors), probability="p", outcome="y").blocks_from is None
    )
    monthly = days.dt.strftime("01/%m/%Y").mask(dated_frame.index == 3, "unknown")
    report = skill(dated_frame.assign(**distractors, month=monthly), probability="p", outcome="y")
    assert (report.blocks_from, report.n) == ("month", len(dated_frame))


def test_threshold_is_applied_to_each_group(tmp_path):
    (tmp_path / "f.csv").write_text("g,p,y\na,.9,1\na,.6,0\na,.1,1\nb,.2,0\nb,.7,1\n")
    options = ["--probability=p", "--outcome=y", "--by=g", "--threshold=0.5"]
    groups = call_cli_json("skill", tmp_path / "f.csv", *options)["groups"]
    names = ["hits", "false_alarms", "misses", "detection"]
    assert [[groups[g][name] for name in names] for g in "ab"] == [[1, 1, 1, 0.5], [1, 0, 0, 1]]
    report = skill(tmp_path / "f.csv", probability="p", outcome="y", by="g", threshold=0.5)
    assert report.by_group().false_alarm_ratio.tolist() == [0.5, 0]


def test_default_bins_narrow_for_rare_events():
    rng = np.random.default_rng(0)
    p = np.minimum(rng.lognormal(-5.5, 1.2, 20_000), 1)
    arguments = {"probability": p, "outcome": rng.random(len(p)) < p, "time": np.arange(len(p))}
    bins = skill(**arguments).reliability
    assert bins.n.sum() == len(p)
    assert bins.n.max() < 0.4 * len(p)
    populated = bins.query("n > 1000")
    assert (populated.high < 3 * populated.to).all()
    assert bins.n[2] == ((p >= 0.002) & (p < 0.005)).sum()
    assert skill(**arguments, bins=10).reliability.n[0] > 0.99 * len(p)
