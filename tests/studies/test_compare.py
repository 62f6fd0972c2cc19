"""``compare``: differences between two reports, and the conditions for pairing them."""

import itertools
import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import FULDA, ROOT, call_cli, make_events, make_weather, simulate_ar1

import replaylib
from replaylib import InputError, compare
from replaylib.forecasts.paired_totals import pair_totals
from replaylib.forecasts.totals import PerCase, Totals, hash_rows
from replaylib.results.serialization import to_jsonable
from replaylib.studies.canonical import build_result_record, to_canonical_json, write_csv

TABLE = pd.read_csv(ROOT / "examples/synthetic_forecasts.csv")
ENSEMBLE = pd.read_csv(ROOT / "examples/synthetic_ensemble.csv")


def compute_skill(table=TABLE, probability="probability", **options):
    return replaylib.skill(table, probability=probability, outcome="outcome", **options)


def wet_spell(known):
    return min(1.0, known["precip_mm"][-3:].sum() / 150)


def run_fulda_hindcast(**options):
    return replaylib.run_hindcast(forcing=FULDA, **{"train_years": 3, **options})


@pytest.fixture(scope="module")
def runoff():
    return run_fulda_hindcast()


def write_stored_report(directory, report, *, totals=True, **fields):
    """Write the result files of ``report`` to ``directory``, without executing a notebook."""
    directory.mkdir()
    fields = {"question": "?", "parameters": {}, "inputs": {}, **fields}
    record = build_result_record(result=report.to_dict(), **fields)
    (directory / "result.json").write_bytes(to_canonical_json(record))
    if totals:
        (directory / "totals.json").write_bytes(to_canonical_json(to_jsonable(report.totals)))
    return directory


def get_pooled_differences(comparison):
    return {item.score: item for item in comparison.paired if item.group == "all"}


def test_paired_difference_matches_skill_with_reference():
    both = compute_skill(probability="calibrated", reference="probability")
    actual = get_pooled_differences(
        compare(compute_skill(), compute_skill(probability="calibrated"))
    )["brier"]
    improvement = both.brier_improvement
    assert actual.difference.value == pytest.approx(-improvement.value)
    assert np.ptp(actual.difference.interval) == pytest.approx(
        np.ptp(improvement.interval), rel=0.25
    )
    assert (actual.n, actual.better) == (len(TABLE), "B")
    assert (
        compare(compute_skill(probability="calibrated"), compute_skill()).verdict == "A is better"
    )


def test_two_hindcasts_are_paired_by_issue_and_by_event(runoff):
    rival = run_fulda_hindcast(model=wet_spell, rivals=["runoff"])
    comparison = compare(runoff, rival)
    actual = get_pooled_differences(comparison)
    for name in ("brier", "auc", "lead_h", "false_alarm_rate"):
        reported = [item.tested.estimates[name].value for item in (runoff, rival)]
        assert [actual[name].a, actual[name].b] == pytest.approx(reported)
    assert actual["warned_ahead"].a == pytest.approx(22 / 24)
    within_report = rival.comparisons["runoff"]["auc_improvement"]
    assert actual["auc"].difference.interval == pytest.approx(within_report.interval, abs=0.02)
    assert ("model", "runoff", "wet_spell") in comparison.settings


def test_evaluations_are_paired_lead_by_lead():
    members = [name for name in ENSEMBLE if name.startswith("m")]
    worse = ENSEMBLE.copy()
    worse.loc[worse["lead_h"] == 48, members] += 8
    a, b = replaylib.evaluate(ENSEMBLE), replaylib.evaluate(worse[worse["lead_h"] < 120][::-1])
    by_lead = {item.group: item for item in compare(a, b).paired if item.score == "crps"}
    assert list(by_lead) == ["all", "lead 24 h", "lead 48 h", "lead 72 h", "lead 96 h"]
    assert by_lead["lead 24 h"].difference.interval == (0, 0)
    assert by_lead["lead 48 h"].b == pytest.approx(b.by_lead[48].crps.value)
    assert by_lead["lead 48 h"].better == "A"
    revised = ENSEMBLE.assign(**{"observed (m3/s)": ENSEMBLE["observed (m3/s)"] + 0.1})
    assert "different truths" in compare(a, replaylib.evaluate(revised)).paired_reason


def test_identical_reports_have_zero_difference(runoff, tmp_path):
    small_report = replaylib.skill(probability=[0.1, 0.2, 0.3, 0.4], outcome=[0, 1, 0, 1])
    for name, report in {"h": runoff, "s": small_report, "e": replaylib.evaluate(ENSEMBLE)}.items():
        directory = write_stored_report(tmp_path / name, report)
        copy = shutil.copytree(directory, tmp_path / f"{name}2")
        values = compare(directory, copy / "result.json").to_dict()
        assert values["same"] and values["paired"]
        assert {tuple(item["difference_interval"]) for item in values["paired"]} == {(0, 0)}
        assert values["inputs"] == values["settings"] == values["others"] == []


@pytest.mark.parametrize("options", [{}, {"by": "site"}, {"time": "date"}])
def test_pairing_is_independent_of_row_order_and_grouping(options):
    shuffled = compute_skill(TABLE.sample(frac=1, random_state=0), **options)
    comparison = compare(compute_skill(), shuffled)
    assert comparison.n_shared == len(TABLE)
    assert [item.difference.interval for item in comparison.paired] == [(0, 0), (0, 0)]


def test_pairing_uses_only_shared_cases():
    later = TABLE[TABLE["date"] >= "2021-03-01"]
    corrupted = TABLE.assign(
        probability=TABLE["probability"].where(TABLE.index.isin(later.index), 1)
    )
    comparison = compare(compute_skill(corrupted), compute_skill(later))
    assert len(later) - 9 <= comparison.n_shared <= len(later)
    assert [(item.score, item.difference.interval) for item in comparison.paired] == [
        ("brier", (0, 0))  # An AUC ranks each case against all others, so it needs them all.
    ]
    assert f"of A's {len(TABLE):,} and B's {len(later):,}" in comparison.headline
    ranking = replaylib.skill(later, score="probability", outcome="outcome")
    assert "auc needs them all" in compare(compute_skill(), ranking).paired_reason


def test_unshared_sites_and_periods_are_excluded():
    days = pd.date_range("2001-02-01", "2005-11-01", freq="47D").date
    catalogue = [*make_events(*days), *make_events(*days, site="B")]
    period = {"period": ("2000-01-01", "2005-12-31"), "perfect_weather": False}
    forcing = pd.concat([make_weather(6), make_weather(6, "B", seed=1)])
    both = replaylib.run_hindcast(forcing=forcing, catalogue=catalogue, model=wet_spell, **period)
    one = replaylib.run_hindcast(
        forcing=make_weather(6),
        catalogue=make_events(*days),
        model=wet_spell,
        train_years=3,
        **period,
    )
    comparison = compare(both, one)
    assert 0.95 * one.tested.continuous.n < comparison.n_shared <= one.tested.continuous.n
    assert comparison.paired[0].difference.interval == (0, 0)


@pytest.mark.parametrize(
    ("other", "options", "reason"),
    [
        (TABLE.assign(date=TABLE["date"].str.replace("202", "204")), {}, "no span"),
        (TABLE.assign(site="Other " + TABLE["site"]), {}, "no span"),
        (TABLE.assign(outcome=TABLE["outcome"] ^ (TABLE.index == 99)), {}, "different truths"),
        (TABLE, {"blocks": "site"}, "by time and B by named blocks"),
        (TABLE, {"independent": True}, "by time and B by row"),
    ],
)
def test_different_cases_or_outcomes_are_not_paired(other, options, reason):
    comparison = compare(compute_skill(), compute_skill(other, probability="calibrated", **options))
    assert reason in comparison.paired_reason and reason in comparison.headline
    values = comparison.to_dict()
    assert values["paired"] == [] and values["n_shared"] is None
    assert {item["difference_interval"] for item in values["scores"]} == {None}


def test_different_threshold_or_horizon_is_not_paired(runoff):
    assert "different truths" in compare(runoff, run_fulda_hindcast(thresholds=[150])).paired_reason
    assert "no span" in compare(runoff, run_fulda_hindcast(horizon_h=48)).paired_reason
    assert not compare(runoff, compute_skill()).paired


def test_rows_without_times_are_paired_only_if_they_are_from_one_file(tmp_path):
    untimed = TABLE.drop(columns="date")
    a = write_stored_report(tmp_path / "a", compute_skill(untimed), inputs={"t.csv": "1"})
    calibrated = compute_skill(untimed, "calibrated")
    same_file = compare(
        a, write_stored_report(tmp_path / "b", calibrated, inputs={"renamed.csv": "1"})
    )
    assert (same_file.verdict, same_file.inputs) == ("B is better", [])
    other_file = compare(a, write_stored_report(tmp_path / "c", calibrated, inputs={"t.csv": "2"}))
    assert "cannot be known" in other_file.paired_reason
    assert other_file.inputs == [("t.csv", "1", "2")]


def test_named_blocks_are_resampled_whole():
    table = TABLE.assign(month=TABLE["date"].str[:7]).drop(columns="date")

    def compute_interval(rows):
        a, b = (compute_skill(rows, name, blocks="month") for name in ("probability", "calibrated"))
        return compare(a, b).paired[0].difference.interval

    assert compute_interval(pd.concat([table] * 24)) == pytest.approx(compute_interval(table))


@pytest.mark.parametrize(
    ("n_events", "interval", "better"), [(4, 0, None), (9, 1, None), (10, 1, "B")]
)
def test_few_events_give_no_interval_or_no_verdict(n_events, interval, better):
    outcome = (np.arange(400) % 40 == 0) & (np.arange(400) < 40 * n_events)
    rows = {"outcome": outcome, "time": pd.date_range("2020", periods=400)}
    a, b = (replaylib.skill(probability=p, **rows) for p in (np.full(400, 0.5), outcome * 0.9))
    main_score = compare(a, b).paired[0]
    assert (main_score.difference.interval is not None, main_score.better) == (interval, better)


def test_type_1_error_rate_is_bounded_with_autocorrelated_errors():
    rng, days, runs = np.random.default_rng(0), pd.date_range("2000", periods=2000), 400
    rejections = []
    for _ in range(runs):
        risk, *errors = simulate_ar1(rng, (3, len(days)), 0.9)
        rows = {"outcome": risk + rng.normal(size=len(days)) > 2, "time": days, "resamples": 0}
        a, b = (replaylib.skill(probability=1 / (1 + np.exp(2 - risk - e)), **rows) for e in errors)
        pairing = pair_totals(a.totals, b.totals, resamples=400, seed=0)
        rejections.append([item.better is not None for item in pairing.differences])
    assert (np.mean(rejections, axis=0) <= 0.09).all()
    assert np.any(rejections)


def test_report_without_totals_is_paired_from_forecasts_csv(runoff, tmp_path):
    old = write_stored_report(tmp_path / "old", runoff, totals=False)
    new = write_stored_report(tmp_path / "new", run_fulda_hindcast(model=wet_spell))
    unpaired = compare(old, new)
    assert unpaired.paired_reason.startswith("A keeps no totals")
    assert {score.name: score for score in unpaired.scores}["hits"].difference == -1
    write_csv(runoff.scored_forecasts(), old / "forecasts.csv")
    actual, expected = compare(old, new).paired, compare(runoff, new).paired[:2]
    for actual_row, expected_row in zip(actual, expected, strict=True):
        assert actual_row.difference.interval == pytest.approx(expected_row.difference.interval)
    (old / "forecasts.csv").write_text("mine\n1\n")
    assert not compare(old, new).paired


def test_any_two_committed_reports_can_be_compared():
    results = [*sorted(ROOT.glob("outputs/*/result.json")), ROOT / "tests/formats/v1/result.json"]
    for a, b in itertools.pairwise(results):
        comparison = compare(a, b)
        json.dumps(comparison.to_dict(), allow_nan=False)
        assert comparison.headline in repr(comparison) and not comparison.is_copy


def test_nested_scenario_scores_are_compared():
    a, b = map(replaylib.scenario, ("florida_summer_heavy_rain", "hawaii_sharktober_quiet"))
    actual = {score.name: score for score in compare(a, b).scores}["warning.warning_score"]
    assert actual.difference == pytest.approx(
        b.warning["warning_score"] - a.warning["warning_score"]
    )


def test_invalid_report_is_rejected(runoff, tmp_path):
    good, bad = (
        write_stored_report(tmp_path / "good", runoff),
        write_stored_report(tmp_path / "bad", compute_skill()),
    )
    for path, message in [
        (tmp_path / "absent", "absent: no such file"),
        (tmp_path, "no result.json here"),
        (FULDA, "cannot be read"),
        (good / "totals.json", "not a report's result.json"),
        (3, "a report must be a directory"),
    ]:
        with pytest.raises(InputError, match=message):
            compare(good, path)
    shutil.copy(good / "totals.json", bad)
    with pytest.raises(InputError, match=r"totals\.json does not match the result"):
        compare(good, bad)
    totals = to_jsonable(runoff.totals)
    for change in ({"n": [1]}, {"format_version": 3}, {"power": 10**12}, {"scores": []}):
        (bad / "totals.json").write_text(json.dumps(totals | change))
        with pytest.raises(InputError, match=r"totals\.json: cannot be read"):
            compare(good, bad)


def test_totals_stay_small_and_stored_fingerprints_stay_valid():
    n = 200_000
    totals = Totals.of({"mae": PerCase(np.ones(n))}, place=np.arange(n) / 10, truth=np.zeros(n))
    assert 250 <= len(totals.n) <= 500 and sum(totals.n) == n
    assert hash_rows(np.array([86400]), np.array([" FULDA"], object)).tolist() == [
        15348342526530256611
    ]
    higher = replace(totals, scores=[replace(totals.scores[0], values=[2.0 * n for n in totals.n])])
    [actual] = pair_totals(totals, higher, resamples=100, seed=0).differences
    assert (actual.difference.interval, actual.better) == ((1, 1), "A")


def test_compare_command_report_passes_check(tmp_path):
    shutil.copy(ROOT / "examples/synthetic_forecasts.csv", tmp_path)
    for column in ("probability", "calibrated"):
        options = ["--probability", column, "--outcome", "outcome", "--out", column]
        call_cli("skill", "synthetic_forecasts.csv", *options, cwd=tmp_path)
    values = json.loads(
        call_cli(
            "compare", "probability", "calibrated", "--out=both", "--json", cwd=tmp_path
        ).stdout
    )
    assert values == compare(tmp_path / "probability", tmp_path / "calibrated").to_dict()
    assert values["settings"] == [{"name": "probability", "a": "probability", "b": "calibrated"}]
    assert values["verdict"] == "B is better" and values["synthetic"]
    call_cli("check", "--out", "both", cwd=tmp_path)
    assert (
        "absent: no such file"
        in call_cli("compare", "both", "absent", cwd=tmp_path, expect=2).stderr
    )
