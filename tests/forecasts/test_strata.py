"""``by`` on every command, the tidy table of scores, and the export of pairs."""

import json

import numpy as np
import pandas as pd
import pytest
from support import ROOT, call_cli, call_cli_json, make_weather

from replaylib import evaluate, run_backtest, run_hindcast, skill
from replaylib.errors import InputError
from replaylib.studies.output_diff import diff_directories

SEASON_BY_MONTH = dict(enumerate(np.roll(np.repeat(["DJF", "MAM", "JJA", "SON"], 3), -1), start=1))


def make_forecasts(day_count=730):
    rng, days = np.random.default_rng(0), pd.date_range("2020-01-01", periods=day_count + 4)
    observed = pd.MultiIndex.from_product([["A", "B"], days], names=["site", "time"]).to_frame(
        False
    )
    observed["observed"] = rng.gamma(2, 10, len(observed))
    observed["flag"] = rng.choice(["good", "ice"], len(observed))
    axes = ["A", "B"], days[:day_count], [24, 48, 72, 96]
    rows = pd.MultiIndex.from_product(axes, names=["site", "issue_time", "lead_h"]).to_frame(False)
    rows["time"] = rows["issue_time"] + pd.to_timedelta(rows["lead_h"], "h")
    rows = rows.merge(observed)
    rows["value"] = rows["observed"] + rng.normal(size=len(rows)) * rows["time"].dt.month
    rows["regime"] = rng.choice(["=west", "east"], len(rows))
    return rows.assign(error=(rows["value"] - rows["observed"]).abs()), observed


PAIRS, OBSERVED = make_forecasts()
FORECASTS = PAIRS[["site", "issue_time", "lead_h", "value", "regime"]]
EVENTS = PAIRS[PAIRS["lead_h"] == 24].pipe(
    lambda rows: rows[["site", "time", "regime", "flag"]].assign(
        p=(rows["value"] / 60).clip(0, 1), y=(rows["observed"] > 30).astype(int)
    )
)


def run_evaluate(by, forecasts=FORECASTS, observed=OBSERVED, **options):
    return evaluate(forecasts, observed=observed, by=by, **{"resamples": 100, **options})


def get_values(report, metric, *keys):
    groups = report.strata.tables[keys].groups
    return {tuple(labels.values()): getattr(scores, metric).value for labels, scores in groups}


def compute_means(values, *labels):
    means = values.groupby(list(labels)).mean().to_frame().reset_index().to_numpy(object)
    return pytest.approx({tuple(row[:-1]): row[-1] for row in means})


@pytest.mark.parametrize(
    ("key", "labels"),
    [
        ("season", PAIRS["time"].dt.month.map(SEASON_BY_MONTH)),
        ("month", PAIRS["time"].dt.month),
        ("year", PAIRS["time"].dt.year),
        ("site", PAIRS["site"]),
        ("regime", PAIRS["regime"]),
        ("flag", PAIRS["flag"]),
        ("lead_day=1-3,4", PAIRS["lead_h"].map({24: "1-3", 48: "1-3", 72: "1-3", 96: "4"})),
        ("month=11-3", PAIRS["time"].dt.month.map(dict.fromkeys([11, 12, 1, 2, 3], "11-3"))),
    ],
)
def test_evaluate_strata_match_pandas(key, labels):
    shuffled = FORECASTS.sample(frac=1, random_state=0)
    report, name = run_evaluate(key, shuffled), key.partition("=")[0]
    assert get_values(report, "mae", name) == compute_means(PAIRS["error"], labels)
    assert report.strata.unassigned == {name: labels.isna().sum()}
    assert report.strata.conditioned == ["flag"] * (key == "flag")


def test_strata_add_to_an_unchanged_result():
    values = run_evaluate(["year", "regime"]).to_dict()
    strata = values.pop("strata")
    assert values == run_evaluate(()).to_dict()
    assert len(strata["groups"]) == 3 + 2 + 6
    year = strata["groups"][1]
    assert (year["labels"], year["n"]) == ({"year": 2021}, 365 * 2 * 4)
    assert year["crps_skill_interval"][0] < year["crps_skill"] < year["crps_skill_interval"][1]


def test_labels_follow_members_grids_and_shifts():
    expected = compute_means(PAIRS["error"], PAIRS["regime"])
    members = pd.concat([FORECASTS.assign(member=number) for number in (1, 2)])
    assert get_values(run_evaluate("regime", members), "mae", "regime") == expected
    grid = FORECASTS.set_index(["lead_h", "site", "issue_time"]).to_xarray().set_coords("regime")
    assert get_values(run_evaluate("regime", grid), "mae", "regime") == expected
    late = OBSERVED.assign(time=OBSERVED["time"] + pd.Timedelta(days=1))
    report = run_evaluate("flag", observed=late, shift_h=-24)
    assert get_values(report, "mae", "flag") == compute_means(PAIRS["error"], PAIRS["flag"])
    with pytest.raises(InputError, match="differs between members"):
        run_evaluate("member", members)


@pytest.mark.parametrize("zone", ["+13:00", "-08:00"])
@pytest.mark.parametrize("hour", [0, 3, 22])
def test_dates_are_local(zone, hour):
    def localize(times):
        return (times + pd.Timedelta(hours=hour)).dt.tz_localize(zone)

    forecasts = FORECASTS.assign(issue_time=localize(FORECASTS["issue_time"]))
    observed = OBSERVED.assign(time=localize(OBSERVED["time"]))
    report = run_evaluate(["month", "flag"], forecasts, observed, resamples=0)
    expected = compute_means(PAIRS["error"], PAIRS["time"].dt.month, PAIRS["flag"])
    assert get_values(report, "mae", "month", "flag") == expected
    events = EVENTS.assign(time=localize(EVENTS["time"]))
    report = skill(events, probability="p", outcome="y", by="month", resamples=0)
    losses = (EVENTS["p"] - EVENTS["y"]) ** 2
    assert get_values(report, "brier", "month") == compute_means(losses, EVENTS["time"].dt.month)


@pytest.mark.parametrize("key", ["observed=0-20,20-inf", "flow_class"])
def test_report_states_conditioning_on_the_observation(key):
    forecasts = FORECASTS.assign(flow_class=np.where(PAIRS["observed"] > 20, "high", "low"))
    report = run_evaluate([key, "regime"], forecasts, resamples=0)
    assert report.to_dict()["strata"]["conditioned_on_observation"] == [key.partition("=")[0]]
    assert "conditioned on the observation" in repr(report)


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("seson", "did you mean 'season'"),
        ("lead_day=3-1", "must ascend"),
        ("lead_day=one", "ranges of numbers"),
        ("lead_day=20-30", "gives 0 strata"),
        ("month=0-3", "1 to 12"),
        ("regime=1-2", "need numbers"),
        (["site", "Site"], "each key once"),
        ([3], "must be a key"),
        ("", "needs a name"),
    ],
)
def test_invalid_key_is_rejected(by, message):
    with pytest.raises(InputError, match=message):
        run_evaluate(by, FORECASTS.head(40), resamples=0)


def test_skill_keeps_groups_for_one_column_and_crosses_several_keys():
    def run_skill(by):
        return skill(EVENTS, probability="p", outcome="y", by=by, resamples=100)

    grouped, crossed = run_skill("regime"), run_skill(["regime", "season"])
    assert run_skill(["regime"]).to_dict() == grouped.to_dict()
    assert "strata" not in grouped.to_dict()
    assert crossed.strata.get_scores(regime="east").auc.value == grouped.groups["east"].auc.value
    seasons = EVENTS["time"].dt.month.map(SEASON_BY_MONTH)
    expected = compute_means((EVENTS["p"] - EVENTS["y"]) ** 2, EVENTS["regime"], seasons)
    assert get_values(crossed, "brier", "regime", "season") == expected
    assert "conditioned on the observation" in repr(run_skill("y"))
    arrays = skill(probability=EVENTS["p"], outcome=EVENTS["y"], time=EVENTS["time"], by="season")
    assert arrays.strata.get_scores(season="JJA").n == (seasons == "JJA").sum()
    with pytest.raises(InputError, match="each row's date"):
        skill(probability=[0.1, 0.9], outcome=[0, 1], by="season")


def test_hindcast_takes_labels_from_the_last_step_before_the_issue():
    weather = make_weather(years=3)
    weather["weekday"] = pd.to_datetime(weather["time"]).dt.day_name()
    catalogue = pd.DataFrame(
        {"time": weather["time"][500::100], "site": "A", "hazard": "runoff", "sources": "a; b"}
    )
    report = run_hindcast(
        forcing=weather,
        catalogue=catalogue,
        model=lambda known: 0.1,
        by=["weekday", "season"],
        min_sources=0,
        train_years=1,
        leakage_audit=False,
        perfect_weather=False,
        resamples=100,
    )
    issues = pd.Series(pd.to_datetime(report.paired.scored.issue_time, unit="s"))
    losses = pd.Series((0.1 - report.paired.scored_outcome) ** 2)
    weekdays = (issues - pd.Timedelta(days=1)).dt.day_name()
    groups = report.strata.tables["weekday",].groups
    actual = {(labels["weekday"],): scores.continuous.brier.value for labels, scores in groups}
    assert actual == compute_means(losses, weekdays)
    seasons = [g for g in report.to_dict()["strata"]["groups"] if list(g["labels"]) == ["season"]]
    assert sum(group["n_events"] for group in seasons) == len(report.events) > 0
    assert {"score", "gate"} < set(report.to_frame())
    assert set(report.to_score_frame()["season"].dropna()) == set(SEASON_BY_MONTH.values())
    with pytest.raises(InputError, match="horizon_h"):
        run_hindcast(forcing=weather, catalogue=catalogue, by="lead_day=1-3")


def test_hindcast_takes_labels_from_issued_forecasts():
    issued = EVENTS.rename(columns={"time": "issue_time", "p": "probability"}).drop(columns="y")
    catalogue = EVENTS.loc[::150, ["time", "site"]].assign(hazard="runoff", sources="a; b")
    report = run_hindcast(
        forecasts=issued, catalogue=catalogue, by="regime", min_sources=0, horizon_h=48, resamples=0
    )
    scored = report.paired.scored
    rows = pd.DataFrame(
        {"site": scored.site, "issue_time": pd.to_datetime(scored.issue_time, unit="s")}
    )
    assert report.strata.labels["regime"].tolist() == rows.merge(issued)["regime"].tolist()


def test_backtest_takes_labels_from_the_valid_step_and_from_attributes():
    forcing = OBSERVED.rename(columns={"observed": "flow"})
    report = run_backtest(
        forcing,
        target="flow",
        model="persistence",
        horizon_h=24,
        attributes={"site": ["B", "A"], "area": [200, 10]},
        by=["flag", "area=100-inf"],
        resamples=0,
    )
    pairs = report.scored_forecasts().merge(
        forcing, left_on=["site", "valid_from"], right_on=["site", "time"]
    )
    assert pairs["flag_x"].tolist() == pairs["flag_y"].tolist()
    assert report.strata.get_scores(area="100-inf").mae == report.by_site["B"].mae
    assert report.strata.conditioned == ["flag"]


def test_frame_dataset_and_json_agree():
    report = run_evaluate("season", thresholds=30)
    frame, dataset, values = report.to_frame(), report.to_xarray(), report.to_dict()
    np.testing.assert_array_equal(dataset["value"], frame["value"])
    pooled = frame[frame[["lead_h", "site", "season", "threshold"]].isna().all(axis=1)]
    assert pooled.set_index("metric").at["mae", "value"] == values["mae"]
    summer = values["strata"]["groups"][2]
    row = dataset.sel(season="JJA", metric="crps_skill", reference="persistence")
    expected = summer["comparisons"]["persistence"]
    assert [row["lower"].item(), row["upper"].item()] == expected["crps_skill_interval"]
    assert row["sample_size"].item() == expected["n"]
    brier = dataset["value"].sel(season="JJA", metric="brier").item()
    assert brier == summer["thresholds"][0]["brier"]


def test_command_writes_strata_scores_and_pairs(tmp_path):
    EVENTS.to_csv(tmp_path / "events.csv", index=False)
    command = ["skill", "events.csv", "--probability", "p", "--outcome", "y", "--by", "regime"]
    command += ["--by", "season", "--pairs", "pairs.csv"]
    values = call_cli_json(*command, "--out", "report", cwd=tmp_path)
    scores = pd.read_csv(tmp_path / "report/scores.csv")
    assert set(scores["regime"].dropna()) == {"'=west", "east"}
    winter = scores[scores["regime"].isna() & (scores["season"] == "DJF")].set_index("metric")
    assert winter.at["brier", "value"] == pytest.approx(values["strata"]["groups"][2]["brier"])
    assert "By regime and season" in (tmp_path / "report/report.html").read_text()
    pairs = pd.read_csv(tmp_path / "pairs.csv")
    assert ((pairs["forecast"] - pairs["outcome"]) ** 2).mean() == pytest.approx(values["brier"])
    assert "--overwrite" in call_cli(*command, cwd=tmp_path, expect=2).stderr


def test_check_accepts_only_an_absent_scores_file(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.mkdir()
    new.mkdir()
    (new / "scores.csv").write_text("metric,value\nmae,1\n")
    assert diff_directories(old, new) == []
    (old / "scores.csv").write_text("metric,value\nmae,2\n")
    assert diff_directories(old, new) == ["scores.csv: line 2.value: 2.0 -> 1.0"]


def test_warning_strata_partition_the_events_and_the_warnings(tmp_path):
    collection = json.loads((ROOT / "examples/synthetic_warnings.geojson").read_text())
    for feature in collection["features"]:
        feature["properties"]["office"] = feature["properties"]["hazard"].upper()
    (tmp_path / "warnings.geojson").write_text(json.dumps(collection))
    inputs = {
        "forecasts": tmp_path / "warnings.geojson",
        "catalogue": ROOT / "examples/synthetic_reports.csv",
    }
    report = run_hindcast(**inputs, by=["month", "hazard"])
    months = [scores for _, scores in report.strata.tables["month",].groups]
    assert sum(scores.hit_count for scores in months) == report.warning_verification.hit_count
    assert sum(scores.n for scores in months) == report.warning_verification.n
    hail = report.warning_verification.group_by("hazard")["hail"]
    assert report.strata.get_scores(hazard="hail").to_dict() == hail.to_dict()
    office = run_hindcast(**inputs, by="office").strata.get_scores(office="HAIL")
    assert (office.far.value, office.pod.value) == (hail.far.value, None)
    assert "csi" not in office.to_dict()
