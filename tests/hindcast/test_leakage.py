"""Tests of the leakage audit: of columns, models and archives."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression
from support import FULDA

from replaylib import InputError, run_hindcast
from replaylib.experiments.cheat_trials.rivers import DISGUISES, sample_river
from replaylib.hindcast.forcing.series import Forcing
from replaylib.hindcast.leakage.columns import audit_columns
from replaylib.hindcast.leakage.windows import compute_ranks

RIVER = pd.read_csv(FULDA, parse_dates=["time"])
FLOW, RAIN, DATES = RIVER["discharge_m3s"], RIVER["precip_mm"], RIVER["time"].dt
CENTRED_MEAN = FLOW.rolling(7, center=True).mean()
DAY = 86_400


def find_leaks(table, step=DAY, onsets=()):
    columns = {
        name: values.to_numpy(float) for name, values in table.select_dtypes("number").items()
    }
    _, findings = audit_columns(
        [Forcing("A", 0, step, columns)], horizon_s=3 * DAY, target="discharge_m3s", onsets=onsets
    )
    return {finding.name: finding.evidence for finding in findings}


def replay(model, forcing=RIVER, **options):
    return run_hindcast(
        forcing=forcing, model=model, train_years=5, perfect_weather=False, jobs=1, **options
    )


@pytest.fixture(scope="module")
def outcomes():
    return replay("never").scored_forecasts().set_index("issue_time")["outcome"]


def test_ranks_match_scipy():
    values = np.random.default_rng(0).integers(0, 9, (5, 40))
    assert np.array_equal(compute_ranks(values) + 1, rankdata(values, axis=1))


@pytest.mark.parametrize(
    ("leak", "expected"),
    [
        (CENTRED_MEAN, ("discharge_m3s", "mean", -3, 3)),
        (FLOW.rolling(4, center=True).mean(), ("discharge_m3s", "mean", -2, 1)),
        (FLOW.rolling(7).mean().shift(-1), ("discharge_m3s", "mean", -5, 1)),
        (FLOW.rolling(5, center=True).median(), ("discharge_m3s", "median", -2, 2)),
        (FLOW.shift(-3) - FLOW, ("discharge_m3s", "change", 0, 3)),
        (FLOW.pct_change().shift(-1), ("discharge_m3s", "relative change", 0, 1)),
        (FLOW.shift(-17), ("discharge_m3s", "value", 17, 17)),
        (FLOW.rolling(6).max().shift(-6) ** 2, ("discharge_m3s", "maximum", 1, 6)),
        (RAIN.rolling(3).sum().shift(-4), ("precip_mm", "mean", 2, 4)),
        (1.0 * (FLOW.shift(-1) > 100), ("discharge_m3s", "value", 1, 1)),
        (FLOW.groupby(RIVER.index // 7).transform("mean"), ("discharge_m3s", "mean", 0, 6)),
    ],
)
def test_finding_names_the_source_and_window(leak, expected):
    findings = find_leaks(RIVER.assign(leak=leak))
    assert list(findings) == ["leak"]
    keys = ("source", "statistic", "first_step", "last_step")
    assert tuple(findings["leak"][key] for key in keys) == expected


@pytest.mark.parametrize("disguise", DISGUISES)
def test_disguised_copy_is_found(disguise):
    leak = DISGUISES[disguise](FLOW.shift(-2), np.random.default_rng(0))
    assert list(find_leaks(RIVER.assign(leak=leak))) == ["leak"]


def test_legitimate_columns_are_not_flagged():
    lags = {f"lag_{steps}": FLOW.shift(steps) for steps in (3, 2, 1)}
    table = RIVER.assign(
        **lags,
        trailing_mean=FLOW.rolling(5).mean(),
        exponential_mean=FLOW.ewm(alpha=0.5).mean(),
        stage=(FLOW**0.4).round(2),
        day_of_year=DATES.day_of_year,
        week=DATES.isocalendar().week,
        is_tuesday=1 * (DATES.day_of_week == 1),
        is_monday=1 * (DATES.day_of_week == 0),
        constant=1,
        empty=np.nan,
    )
    routed = RIVER.assign(upstream=FLOW, discharge_m3s=0.8 * FLOW.shift(1) + 0.2 * FLOW.shift(2))
    assert find_leaks(table) == find_leaks(routed) == {}
    assert find_leaks(sample_river(np.random.default_rng(0))) == {}


def test_daily_statistics_of_a_smooth_state_are_not_flagged():
    hourly = pd.Series(np.random.default_rng(0).normal(size=24 * len(RIVER)))
    state = hourly.ewm(alpha=0.01).mean().ewm(alpha=0.001).mean()
    daily = state.groupby(state.index // 24).agg(["min", "mean", "max"])
    assert find_leaks(RIVER.join(daily)) == {}


def test_countdown_to_the_next_event_is_found():
    has_onset = np.random.default_rng(0).random(len(RIVER)) < 0.01
    rows = pd.Series(RIVER.index).where(has_onset)
    table = RIVER.assign(until=rows.bfill() - RIVER.index, since=RIVER.index - rows.ffill())
    assert list(find_leaks(table, onsets=[{"runoff": 1.0 * has_onset}])) == ["until"]


def test_leaking_column_bars_a_pass_until_declared():
    model = LogisticRegression(solver="newton-cholesky")
    forcing = RIVER.assign(smoothed=CENTRED_MEAN, later=FLOW.rolling(3).max().shift(-3))
    report = replay(model, forcing, legitimate={"Later": "a forecast"})
    assert report.verdict == "inconclusive" and all(gate.passed for gate in report.gates.values())
    assert "the column smoothed" in report.headline and "latency of 72 h" in report.headline
    assert report.to_dict()["leakage"]["status"] == "suspected leak"

    report = replay(model, forcing, legitimate={"later": "a forecast"}, latency_h={"smoothed": 72})
    assert (report.verdict, report.leakage.status) == ("pass", "declared")
    row = report.header_table().set_index("item")["value"]["leakage audit"]
    assert "later (a forecast)" in row and "a forecast" in report.headline


@pytest.mark.parametrize(
    ("legitimate", "message"),
    [({"precip": "known"}, "did you mean 'precip_mm'"), ({"precip_mm": " "}, "needs a reason")],
)
def test_invalid_declaration_is_rejected(legitimate, message):
    with pytest.raises(InputError, match=message):
        replay("never", legitimate=legitimate)


@dataclass
class CallCountLookup:
    forecasts: list
    call_count: int = 0

    def predict(self, known):
        self.call_count += 1
        return self.forecasts[self.call_count - 1]


def test_lookups_are_flagged_and_bar_only_their_own_pass(outcomes):
    forecasts = (0.9 * outcomes).reindex(RIVER["time"] + pd.Timedelta(days=1), fill_value=0)
    by_date, by_step = forecasts.to_dict(), forecasts.tolist()
    rivals = {
        "step": lambda known: by_step[len(known) - 1],
        "raises": lambda known: by_date[known.issue_time],
        "calls": CallCountLookup(forecasts[outcomes.index[0] :].tolist()),
        "random": lambda known: known.rng().random() / 10,
        "rain": lambda known: min(1, known["precip_mm"][-3:].sum() / 150),
        "season": lambda known: 0.1 if known.issue_time.month < 4 else 0.01,
    }

    def date(known):
        return by_date.get(known.issue_time, 0)

    report = replay(date, rivals=rivals, legitimate={"step": "a test"})
    assert [item.name for item in report.leakage.findings] == ["date", "step", "raises", "calls"]
    assert (report.verdict, report.runs["step"].verdict) == ("inconclusive", "pass")
    unaudited = replay(date, leakage_audit=False)
    assert unaudited.verdict == "pass" and "audit was off" in unaudited.headline


def test_cut_archive_bars_a_pass_until_period_excludes_its_events(outcomes):
    archive = (0.9 * outcomes).rename("probability").reset_index()
    archive = archive[archive["issue_time"].between("1984-06-01", "1988-01-31")]
    onsets = replay("never").events["time"]
    catalogue = {
        "period": ["1984", "1988"],
        "events": [
            {"time": time, "site": "A", "hazard": "runoff", "sources": "a;b", "severity": "watch"}
            for time in onsets
        ],
    }
    inputs = {"forecasts": archive.assign(site="A"), "catalogue": catalogue, "horizon_h": 72}
    report = run_hindcast(**inputs)
    expected = {
        "events_before": (onsets < "1984-06-01").sum(),
        "events_after": (onsets > "1988-02-03").sum(),
    }
    assert min(expected.values()) > 0 and report.leakage.findings[0].evidence == expected
    assert report.verdict == "inconclusive" and "1984-06-01 to 1988-01-31" in report.headline
    assert run_hindcast(**inputs, period=("1984-06-01", "1988-01-31")).verdict == "pass"


def test_lagged_features_are_not_flagged_in_any_order():
    features = {
        **{f"lag_{steps}": FLOW.shift(steps) for steps in (2, 3, 7)},
        **{f"mean_{steps}": FLOW.shift(1).rolling(steps).mean() for steps in (3, 7, 14)},
        "older_mean": FLOW.shift(8).rolling(7).mean(),
        "median": FLOW.shift(1).rolling(5).median(),
        "lagged_change": FLOW.diff().shift(1),
        "change": FLOW.diff(),
        "weekly_change": FLOW.diff(7),
    }
    for ordered in (features, dict(reversed(features.items()))):
        assert list(find_leaks(RIVER.assign(**ordered, leak=CENTRED_MEAN))) == ["leak"]


@pytest.mark.parametrize(("length", "expected"), [(1, None), (3, 3), (7, 7), (11, 11)])
def test_smoothed_discharge_is_found(length, expected):
    smoothed = FLOW.rolling(length, center=True).mean().round(1)
    findings = find_leaks(RIVER.assign(discharge_m3s=smoothed))
    assert findings.get("discharge_m3s", {}).get("step_count") == expected


def test_held_or_regulated_discharge_is_not_flagged():
    for flow in (FLOW.where(RIVER.index % 4 == 0).ffill(), FLOW + 200 * (DATES.day_of_week < 5)):
        assert find_leaks(RIVER.assign(discharge_m3s=flow)) == {}
