"""One ``Metric`` declaration reaches every output, and ``ScoreTable`` computes only on demand."""

import json

import numpy as np
import pandas as pd
import pytest
from support import make_events

from replaylib import compare, evaluate, run_hindcast, skill
from replaylib.forecasts.quantities.scores import QuantityScores
from replaylib.forecasts.totals import PerCase, Totals
from replaylib.hindcast.run_scores import RunScores
from replaylib.results.serialization import to_jsonable
from replaylib.stats.decisions import ContingencyTable
from replaylib.stats.metrics import Metric, RowValues, ScoreSet
from replaylib.stats.scores import NEEDS_PROBABILITY, BinaryScores

DAYS = pd.date_range("2000-01-01", periods=400)
RNG = np.random.default_rng(0)
PROBABILITY, SITE = RNG.random(len(DAYS)), np.resize(["A", "B"], len(DAYS))
OUTCOME = RNG.random(len(DAYS)) < PROBABILITY


@pytest.fixture
def declare_metric(monkeypatch):
    """Add a metric to a class for one test, as if it were declared in the class body."""

    def declare(score_class, metric):
        monkeypatch.setattr(score_class, metric.name, metric, raising=False)
        ScoreSet.list_metrics.cache_clear()

    yield declare
    ScoreSet.list_metrics.cache_clear()


@Metric("absolute error", better="lower", requires=NEEDS_PROBABILITY)
def absolute_error(self):
    return RowValues(np.abs(self.forecast - self.outcome))


@Metric("frequency bias", better="neither")
def frequency_bias(self):
    return RowValues(self.warned, self.outcome, "there are no events")


@Metric("relative error", better="lower")
def relative_error(self):
    return RowValues(np.abs(self.errors), self.pairs.observed[self.rows])


@Metric("misses per event", better="lower")
def miss_rate(self):
    outcome = self.continuous.outcome
    return RowValues(outcome & ~self.continuous.contingency.warned, outcome)


def run_skill(probability=PROBABILITY):
    options = {"by": SITE, "time": DAYS, "threshold": 0.5, "resamples": 100}
    return skill(probability=probability, outcome=OUTCOME, **options)


def run_evaluate(offset=1, **options):
    rows = {"issue_time": DAYS, "site": SITE, "lead_h": 24, "observed": 1 + PROBABILITY}
    return evaluate(pd.DataFrame(rows | {"value": offset + OUTCOME}), resamples=100, **options)


def run_issued_hindcast():
    rows = pd.DataFrame({"issue_time": DAYS, "site": "A", "probability": PROBABILITY})
    forecasts = pd.concat([rows.assign(horizon_h=hours) for hours in (24, 48)])
    catalogue = make_events(*DAYS[10:390:20].date)
    return run_hindcast(forecasts=forecasts, catalogue=catalogue, resamples=100)


def get_paired_row(a, b, title):
    return compare(a, b, resamples=100).paired_table().set_index("on the shared cases").loc[title]


def assert_has_interval(record, name):
    lower, upper = record[f"{name}_interval"]
    assert lower < record[name] < upper


def test_declared_loss_and_ratio_appear_in_every_skill_output(declare_metric):
    declare_metric(BinaryScores, absolute_error)
    declare_metric(ContingencyTable, frequency_bias)
    report = run_skill()
    values, by_group = report.to_dict(), report.by_group().set_index("group")
    assert values["absolute_error"] == pytest.approx(np.abs(PROBABILITY - OUTCOME).mean())
    assert values["frequency_bias"] == pytest.approx((PROBABILITY >= 0.5).sum() / OUTCOME.sum())
    for metric in (absolute_error, frequency_bias):
        assert_has_interval(values, metric.name)
        assert_has_interval(values["groups"]["B"], metric.name)
        assert by_group.at["B", f"{metric.name}_low"] < by_group.at["B", metric.name]
        assert metric.name in set(report.to_frame()["metric"])
        assert metric.title in repr(report)
        assert get_paired_row(report, report, metric.title)["A"] == pytest.approx(
            values[metric.name]
        )
    assert get_paired_row(report, run_skill(PROBABILITY / 4), "absolute error")["better"] == "A"


def test_metric_is_undefined_if_its_precondition_fails(declare_metric):
    declare_metric(BinaryScores, absolute_error)
    report = skill(score=PROBABILITY, outcome=OUTCOME, by=SITE, resamples=0)
    assert report.absolute_error == NEEDS_PROBABILITY.fallback
    assert "absolute error" not in repr(report)
    assert [score.name for score in report.totals.scores] == ["auc"]


def test_declared_metrics_appear_in_every_evaluate_output(declare_metric):
    declare_metric(QuantityScores, relative_error)
    declare_metric(BinaryScores, absolute_error)
    report = run_evaluate(thresholds=1.5)
    values = report.to_dict()
    site = values["by_site"][1]
    for record in (values, values["by_lead"][0], site, site["by_lead"][0]):
        assert_has_interval(record, "relative_error")
    assert_has_interval(site["thresholds"][0], "absolute_error")
    assert report.lead_table()["relative error"][0] == str(report.by_lead[24].relative_error)
    assert report.site_table()["relative error"][1] == str(report.by_site["B"].relative_error)
    assert "absolute error" in report.threshold_table()
    assert (
        get_paired_row(run_evaluate(offset=3), report, "relative error")
        .filter(like="better")
        .item()
        == "B"
    )


def test_declared_metrics_appear_in_every_hindcast_output(declare_metric):
    declare_metric(BinaryScores, absolute_error)
    declare_metric(RunScores, miss_rate)
    report = run_issued_hindcast()
    values = report.to_dict()
    for metric in (absolute_error, miss_rate):
        assert_has_interval(values, metric.name)
        assert metric.name in values["runs"]["calendar"]
        assert metric.title in report.run_table()
        assert get_paired_row(report, report, metric.title)["A"] == pytest.approx(
            values[metric.name]
        )
    assert_has_interval(values["by_lead"][1], "absolute_error")
    assert "absolute error" in report.day_table()

    tidy = report.run_scores.to_frame().set_index(["model", "metric"]).loc[report.tested.name]
    assert tidy.loc[["brier", "lead_h"], "sample_size"].tolist() == [
        values["n"],
        values["n_events"],
    ]


def test_tidy_table_has_one_row_per_group_and_metric():
    report = run_evaluate()
    table, scores = report.site_scores.to_frame(), report.by_site["B"]
    assert len(table) == 2 * len(scores.estimates)
    row = table.set_index(["site", "metric"]).loc["B", "crps_skill"]
    assert row.to_dict() == {
        "model": "the forecast",
        "reference": "climatology",
        "value": scores.crps_skill.value,
        "lower": scores.crps_skill.interval[0],
        "upper": scores.crps_skill.interval[1],
        "sample_size": 200,
        "note": scores.crps_skill.note,
    }
    assert table.loc[table["metric"] == "mae", "reference"].isna().all()


def test_table_computes_only_its_own_metrics():
    report = run_skill()
    report.by_group()
    names = set(report.get_scores())
    assert names & set(vars(report)) == set()
    assert names & set(vars(report.groups["A"])) == {"auc", "brier"}


def test_totals_json_keys_are_stable():
    totals = Totals.of({"mae": PerCase(np.ones(2))}, place=np.arange(2), truth=np.ones(2))
    stored = json.loads(json.dumps(to_jsonable(totals)))
    partition_keys = {"group", "span", "n", "cases", "truth", "events"}
    assert set(stored) == {
        "split",
        "power",
        "scores",
        "format_version",
        "block_length",
        *partition_keys,
    }
    assert stored["scores"] == [
        {"name": "mae", "better": "lower", "values": [1, 1], "over": None, "needs_all": False}
    ]
