"""Scorecards, the pooling of sites by skill score, and block lengths in long records."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import ROOT, simulate_ar1

import replaylib
from replaylib import InputError, compare
from replaylib.forecasts.paired_totals import pair_totals
from replaylib.forecasts.quantities.scores import QuantityScores
from replaylib.forecasts.scorecard import PairedGroup, Scorecard, ScorecardMetric
from replaylib.forecasts.totals import PerCase, Totals
from replaylib.results.serialization import to_jsonable
from replaylib.stats.jackknife import Jackknife, compute_standard_error
from replaylib.stats.metrics import Metric, RowValues
from replaylib.stats.serial_correlation import assign_paired_blocks, assign_time_blocks

DAY_S = 86_400


def make_forecasts(error_sizes, *, seed, day_count=200, leads=(24, 48)):
    """Generate a site for each of ``error_sizes``. The last is 1,000 times as large."""
    days, tables = np.arange(day_count), []
    rng = np.random.default_rng(seed)
    for index, error_size in enumerate(error_sizes):
        size = 1000 if index == len(error_sizes) - 1 else 1
        for lead_h in leads:
            observed = size * (10 + 3 * np.sin(days + lead_h // 24 + index))
            columns = {
                "site": f"s{index}",
                "issue_time": pd.date_range("2020", periods=day_count),
                "lead_h": lead_h,
                "observed": observed,
                "value": observed + size * error_size * rng.normal(size=day_count),
            }
            tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


@pytest.fixture(scope="module")
def tables():
    return make_forecasts([1] * 10, seed=0), make_forecasts([1.4] * 9 + [0.5], seed=1)


@pytest.fixture(scope="module")
def report(tables):
    return replaylib.evaluate(tables[1], rivals={"old": tables[0]})


def test_large_river_does_not_decide_the_comparison(tables, report):
    comparison = compare(replaylib.evaluate(tables[0]), report)
    assert comparison.paired[0].difference.upper < 0  # B's mean error is smaller.
    assert {item.better for item in comparison.paired if item.score != "bias"} == {"A"}
    assert comparison.to_dict()["sites"] == {"better": 1, "worse": 9, "total": 10}
    for headline in (comparison.headline, report.headline):
        assert "better at 1 of 10 sites and worse at 9" in headline
    assert "It is worse than old" in report.headline
    keys = ["metric", "group"]
    actual = comparison.scorecard.to_frame().replace("^lead ", "", regex=True).set_index(keys)
    expected = report.scorecard.to_frame().set_index(keys).loc[actual.index]
    assert len(actual) == 3 * (1 + 2 + 10)
    for column in ("value", "reference_value", "skill", "better_site_count"):
        np.testing.assert_allclose(actual[column], expected[column])


def test_system_that_is_worse_at_most_sites_is_never_better():
    a = make_forecasts([1] * 10, seed=0, leads=[24])
    b = make_forecasts([1.01] * 9 + [0.01], seed=0, leads=[24])
    evaluation = replaylib.evaluate(b, rivals={"old": a})
    assert evaluation.estimate_pooled_skill("old").skill.lower > 0
    assert "Neither it nor old is better" in evaluation.headline
    assert compare(replaylib.evaluate(a), evaluation).verdict == "neither is shown to be better"


def test_skill_matches_hand_calculation(tables, report):
    frame = report.build_scorecard("site", "lead").to_frame().query("metric == 'rmse'")
    old, new = (
        ((table["value"] - table["observed"]) ** 2).groupby([table.site, table.lead_h]).mean()
        ** 0.5
        for table in tables
    )
    np.testing.assert_allclose(frame["skill"], 1 - new / old)
    np.testing.assert_allclose(frame["difference"], new - old)
    contrast = ((old - new) / (old + new)).groupby("lead_h").mean()
    pooled = report.build_scorecard("lead").to_frame().query("metric == 'rmse'")
    np.testing.assert_allclose(pooled["skill"], 2 * contrast / (1 + contrast))


def test_jackknife_of_a_mean_is_the_standard_error_of_block_means():
    values = np.random.default_rng(0).normal(size=(12, 5))
    estimate = Jackknife(np.arange(12).repeat(5), 12).estimate_mean(values.ravel())
    assert compute_standard_error(estimate.replicates) == pytest.approx(stats.sem(values.mean(1)))


def test_declared_metric_appears_in_both_scorecards(monkeypatch):
    def cubic_error(scores):
        return RowValues(np.abs(scores.errors) ** 3, exponent=1 / 3)

    metric = Metric(better="lower")(cubic_error)
    declared = [*QuantityScores.list_metrics(), metric]
    monkeypatch.setattr(QuantityScores, "list_metrics", staticmethod(lambda: declared))
    a, b = (make_forecasts([size], seed=0, leads=[24]) for size in (2, 1))
    evaluation = replaylib.evaluate(b, rivals=[a])
    for card in (evaluation.scorecard, compare(replaylib.evaluate(a), evaluation).scorecard):
        row = card.to_frame().set_index("metric").loc["cubic_error"]
        assert (row["skill"], row["better"]) == (pytest.approx(0.5), card.model)


def test_labels_define_groups_and_missing_labels_are_excluded(report):
    labels = np.where(report.site < 3, "upland", None)
    frame = report.build_scorecard(region=labels).to_frame()
    assert set(zip(frame.region, frame.sample_size, frame.site_count, strict=True)) == {
        ("upland", 1200, 3)
    }
    with pytest.raises(InputError, match="region must have shape"):
        report.build_scorecard(region=["upland"])
    with pytest.raises(InputError, match="lead, site"):
        report.build_scorecard("basin")


def test_copies_perfect_rivals_and_short_records():
    table = make_forecasts([1, 1], seed=0, day_count=40, leads=[24])
    rivals = {"copy": table, "perfect": table.assign(value=table["observed"]), "short": table[:5]}
    card = replaylib.evaluate(table, rivals=rivals).scorecard
    json.dumps(card.to_dict(), allow_nan=False)
    frame = card.to_frame().query("metric == 'mae'").set_index("reference")
    assert (frame.loc["copy", ["skill", "lower", "upper"]] == 0).all(axis=None)
    assert frame.loc["copy", "better"].isna().all()
    assert (frame.loc["perfect", "better"] == "perfect").all()
    assert frame.loc["short", "q_value"].isna().all()
    assert len(replaylib.plot.scorecard(card).axes) > 3


def test_figure_summarizes_many_groups(report):
    card = report.build_scorecard(bin=report.site * 10 + np.arange(report.n) % 4)
    panel = replaylib.plot.scorecard(card).axes[0]
    crps = card.to_frame().query("metric == 'crps'")
    counts = [(crps["better"] == name).sum() for name in (card.model, "old")]
    assert panel.get_xticklabels()[0].get_text() == "CRPS\n▲ {}\n▼ {}".format(*counts)
    assert "40, sorted" in panel.get_title("left") and not panel.texts


def test_false_discovery_rate_with_correlated_sites_and_serial_dependence():
    rng, days, metrics = np.random.default_rng(0), np.arange(730), [("mae", "MAE", "lower")]

    def score_site(index, losses):
        blocks = assign_paired_blocks(days, np.zeros(len(days), int), losses)
        jackknife = Jackknife(blocks, blocks.max() + 1)
        replicates = np.array([jackknife.estimate_mean(row).replicates for row in losses])
        replicates = replicates[:, None, None]
        values = replicates[..., 0]
        declared = [ScorecardMetric(*metric) for metric in metrics]
        keys = {"site": str(index)}
        return PairedGroup("A", keys, declared, 730, 730, values[..., 0], values, replicates)

    false_fractions, unadjusted = [], []
    for _ in range(150):
        errors = simulate_ar1(rng, (11, 2, len(days)), 0.8)
        losses = np.abs(errors[1:] + errors[0])
        card = Scorecard.from_groups("B", (score_site(*item) for item in enumerate(losses)))
        false_fractions.append(any(card.signs))
        unadjusted.append(any(cell.get_sign() for cell in card.cells))
    assert np.mean(false_fractions) <= 0.05 + 2 * (0.05 * 0.95 / 150) ** 0.5
    assert np.mean(unadjusted) > 0.2


def test_annual_cycle_gives_yearly_blocks_but_slow_dependence_does_not():
    rng, days = np.random.default_rng(0), np.arange(7305)
    cycle = 2 * np.sin(2 * np.pi * days / 365.25)
    counts = [
        assign_time_blocks(days * DAY_S, cycle + simulate_ar1(rng, len(days), rho)).max() + 1
        for rho in (0.7, 0.998)
    ]
    assert counts == [20, 8]


def test_compare_uses_dependence_measured_before_summing():
    days = np.arange(7305).repeat(10)
    rows = {"place": days * DAY_S, "truth": days, "group": np.tile(np.arange(10), 7305)}
    rng = np.random.default_rng(0)
    losses = [np.abs(simulate_ar1(rng, 7305, 0.6)).repeat(10) for _ in "ab"]
    a, b = (Totals.of({"mae": PerCase(values)}, **rows) for values in losses)
    difference = pair_totals(a, b, resamples=100, seed=0).differences[0].difference
    assert difference.method == f"bootstrap of {len(set(a.span))} blocks"


def test_version_1_totals_are_compared_with_site_counts():
    a, b = (ROOT / f"tests/formats/v1/evaluation_{name}" for name in "ab")
    comparison = compare(a, b)
    assert comparison.a.totals.format_version == 1 and comparison.n_shared == 48
    assert comparison.paired[0].difference.upper < 0
    assert comparison.verdict == "neither is shown to be better"
    assert "better at 1 of 3 sites and worse at 2" in comparison.headline


def test_site_totals_have_a_bounded_size():
    site, day, lead = np.indices((300, 100, 3)).reshape(3, -1)
    scores = {"mae": PerCase(np.ones(len(day)))}
    totals = Totals.of(scores, place=day, truth=day, keys=[site, lead], group=lead, site=site)
    assert len(totals.by_site.n) <= 300 * 32 and sum(totals.by_site.n) == len(day)
    assert to_jsonable(totals)["format_version"] == 2


def test_strata_are_groups_of_the_scorecard(tables):
    a, b = (table[table["site"] > "s7"] for table in tables)
    evaluation = replaylib.evaluate(b, rivals={"old": a}, by="season")
    frame = evaluation.scorecard.to_frame().query("by == 'season' and metric == 'mae'")
    expected = {keys["season"]: scores.mae.value for keys, scores in evaluation.strata.groups}
    assert dict(zip(frame["season"], frame["value"], strict=True)) == pytest.approx(expected)


def test_rival_has_its_own_peak_errors():
    days = np.arange(1200)
    flow = 1 + 50 * np.exp(-((days % 60 - 30) ** 2) / 8)
    columns = {"issue_time": pd.date_range("2020", periods=1200), "lead_h": 24, "observed": flow}
    late, later = (pd.DataFrame(columns | {"value": np.roll(flow, lag)}) for lag in (1, 2))
    frame = replaylib.evaluate(late, rivals=[later[90:]]).scorecard.to_frame().set_index("metric")
    assert frame.loc["peak_timing_error_h", ["value", "reference_value"]].tolist() == [24, 48]
