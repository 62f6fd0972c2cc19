import importlib
import os
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from support import call_cli, call_cli_json, make_events, make_weather
from worlds import make_wet_world

from replaylib import InputError, run_hindcast, twin_experiment
from replaylib.experiments.twin.world import TrueProbability, generate_twin_world
from replaylib.hindcast.known import Known, ReplaySetup, SiteHistory
from replaylib.hindcast.models.lookup import resolve_model
from replaylib.hindcast.models.mountain import Avalanche
from replaylib.inputs.files import compute_sha256

approx = pytest.approx


def test_classifier_has_skill_and_rival_comparisons_are_paired():
    def copy_of_rain(known):
        return float(known["precip_mm"][-2:].max() > 22)

    learner = make_pipeline(StandardScaler(), LogisticRegression())
    report = run_hindcast(
        **make_wet_world(), model=copy_of_rain, rivals={"learner": learner, "same": copy_of_rain}
    )
    assert report.runs["learner"].continuous.auc.value > 0.7
    assert report.comparisons["learner"]["brier_improvement"].interval[0] > 0
    assert report.comparisons["same"]["brier_improvement"].interval == (0, 0)
    assert report.events.lead_h.min() == 24


@pytest.mark.parametrize(
    ("get_prediction", "message"),
    [
        (lambda: np.nan, "nan is not a probability"),
        (lambda: 1.7, "1.7 is not"),
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: None, "None is not"),
    ],
)
def test_model_error_names_site_and_issue_time(get_prediction, message):
    def faulty(known):
        return get_prediction() if known.issue_time == pd.Timestamp("2001-06-05") else 0.1

    with pytest.raises(InputError, match=f"'faulty' at site 'A', issue time 2001-06-05: {message}"):
        run_hindcast(**make_wet_world(), model=faulty)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("runof", "did you mean 'runoff'"),
        ("nowhere:model", "cannot load"),
        (LinearSVC(), "predict_proba"),
        ("glof", "does not forecast"),
    ],
)
def test_invalid_model_is_rejected(model, message):
    with pytest.raises(InputError, match=message):
        run_hindcast(**make_wet_world(), model=model)


def test_cli_imports_model_and_applies_column_latency(tmp_path):
    world = make_wet_world()
    world["forcing"].assign(lake_km2=np.arange(len(world["forcing"]))).to_csv(
        tmp_path / "f.csv", index=False
    )
    pd.DataFrame(world["catalogue"]).assign(sources="a;b").to_csv(tmp_path / "c.csv", index=False)
    (tmp_path / "mine.py").write_text(
        "class Lake:\n    def predict(self, known):\n"
        "        return (len(known) - known['lake_km2'][-1]) / 10\n"
    )
    options = ["--forcing=f.csv", "--catalogue=c.csv", "--model=mine:Lake", "--latency=lake_km2=48"]
    result = call_cli_json("hindcast", *options, "--out=r", cwd=tmp_path)
    assert set(pd.read_csv(tmp_path / "r/forecasts.csv").probability) == {0.3}
    assert "source SHA-256" in result["model_versions"]["Lake"]


@pytest.mark.parametrize("module", ["edited_model", "edited_package.edited_model"])
def test_model_is_reimported_after_source_change(module, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    file = tmp_path / f"{module.replace('.', '/')}.py"
    file.parent.mkdir(exist_ok=True)
    helper = file.with_name("edited_helper.py")
    imports = "from . import edited_helper" if "." in module else "import edited_helper"

    def edit_and_predict(model_value, helper_value):
        file.write_text(f"{imports}\ndef f(known):\n    return {model_value} + edited_helper.P\n")
        helper.write_text(f"P = {helper_value}\n")
        for path in (file, helper):  # Simulate an edit with the same mtime and size.
            os.utime(path, (0, 0))
        importlib.invalidate_caches()
        importlib.import_module(module)  # Simulate an earlier import in a notebook.
        model_spec = resolve_model(f"{module}:f")
        assert f"source SHA-256 {compute_sha256(file)}" in model_spec.version
        assert f"edited_helper SHA-256 {compute_sha256(helper)}" in model_spec.version
        return model_spec.get_model("runoff").predict(None)

    assert [
        edit_and_predict(0.1, 0.1),
        edit_and_predict(0.2, 0.1),
        edit_and_predict(0.2, 0.3),
    ] == approx([0.2, 0.3, 0.5])
    # A rival that shares the helper is the first to be loaded after the helper changes.
    file.with_name("edited_rival.py").write_text(file.read_text())
    helper.write_text("P = 0.4\n")
    resolve_model(f"{module.replace('model', 'rival')}:f")
    assert resolve_model(f"{module}:f").get_model("runoff").predict(None) == approx(0.6)
    loaded = sys.modules[module]
    resolve_model(f"{module}:f")
    assert sys.modules[module] is loaded


def test_avalanche_prior_increases_with_snow_and_wind():
    def predict_probability(snow, wind):
        arrays = {
            "precip_mm": np.zeros(400),
            "temp_c": np.full(400, -5.0),
            "wind_ms": np.full(400, wind),
        }
        arrays["precip_mm"][-2:] = snow
        outcomes = np.append(np.zeros(397), [np.nan] * 3)
        site_fields = {"site": "A", "hazard": "avalanche", "flood_m3s": None, "latency_steps": {}}
        setup = ReplaySetup(**site_fields, start=0, step=86400, shots=1, seed=0)
        known, model = Known(setup, SiteHistory(arrays, np.zeros(400), outcomes), 400), Avalanche()
        model.fit(known)
        return model.predict(known).probability

    assert (
        predict_probability(0, 2.0) < predict_probability(30, 2.0) < predict_probability(30, 15.0)
    )


def make_issued_forecasts(**columns):
    return pd.DataFrame(
        {"site": "A", "issue_time": pd.date_range("2001-06-01", periods=30), **columns}
    )


CATALOGUE = make_events(
    "2001-06-10 12:00", "2001-06-20", "2001-06-25", "2001-09-01", severity="watch"
)
WARNED = np.isin(np.arange(1, 31), [2, 9, 10, 20])


@pytest.mark.parametrize(
    ("column", "settings"),
    [
        ({"probability": np.where(WARNED, 0.8, 0.01)}, {}),
        ({"level": np.where(WARNED, "Orange", "green")}, {}),
        ({"level": np.where(WARNED, 4, 2)}, {"warn_at": 3}),
    ],
)
def test_issued_forecasts_match_worked_example(column, settings):
    report = run_hindcast(
        forecasts=make_issued_forecasts(**column), catalogue=CATALOGUE, **settings
    )
    assert report.events[["result", "lead_h"]].values.tolist() == [
        ["hit", 36],
        ["late", 0],
        ["miss", 0],
    ]
    assert report.not_replayed.reason.tolist() == ["no forecast at that time"]
    result = report.to_dict()
    assert (result["continuous"]["false_alarms"], result["false_alarm_ratio"]) == (1, 0.25)
    assert (result["brier"] is None) is ("level" in column)


def test_issued_models_are_compared_on_common_issues(tmp_path):
    table = pd.concat(
        [
            make_issued_forecasts(model="new", level=np.where(WARNED, "watch", "none")),
            make_issued_forecasts(model="old", level="none")[2:],
        ]
    )
    table.to_csv(tmp_path / "f.csv", index=False)
    pd.DataFrame(CATALOGUE).assign(sources="a;b").to_csv(tmp_path / "c.csv", index=False)
    result = call_cli_json(
        "hindcast", "--forecasts=f.csv", "--catalogue=c.csv", "--out=r", cwd=tmp_path
    )
    assert (result["n"], result["forecast_rows_left_out"]) == (28, 2)
    assert result["comparisons"]["issued old"]["auc_improvement"] == approx(3 / 18)
    call_cli("verify", tmp_path / "r")


def test_months_outside_catalogue_coverage_are_unscored():
    catalogue = {
        "events": make_events("2000-01-15", "2002-02-01", "2002-07-01"),
        "months": [12, 1, 2],
    }
    report = run_hindcast(forcing=make_weather(3), catalogue=catalogue, model="never")
    assert set(report.scored_forecasts().issue_time.dt.month) == {12, 1, 2}
    assert report.not_replayed.reason.tolist()[-1] == "outside the catalogue's period"


def test_true_probability_matches_generator_daily_probabilities():
    forcing, catalogue = generate_twin_world(years=3)
    sites = {"Invented Slope A": ["avalanche"]}
    slope = forcing[forcing.site == "Invented Slope A"].set_index("time")
    report = run_hindcast(
        forcing=slope.drop(columns="chance"),
        catalogue=catalogue | {"sites": sites},
        model=TrueProbability(),
    )
    expected = 1 - (1 - slope.chance).rolling(3).apply(np.prod).shift(-2)
    scored = report.scored_forecasts()
    assert scored.probability.to_numpy() == approx(expected[scored.issue_time].to_numpy())


def test_twin_estimates_are_unbiased():
    """Over 20 simulations, the 99.9% confidence interval of each mean error must include 0."""
    worlds = [twin_experiment(years=5, seed=seed) for seed in range(20)]
    for quantity, first in worlds[0].recovered.items():
        if first.measured.interval is None:
            continue
        known, measured = np.array(
            [(w.recovered[quantity].known, w.recovered[quantity].measured.value) for w in worlds]
        ).T
        errors = measured - known
        tolerance = stats.t.ppf(0.9995, 19) * stats.sem(errors)
        assert abs(errors.mean()) <= tolerance, quantity
        if quantity == "AUC":  # The test has the power to detect an AUC bias of 0.03.
            assert tolerance < 0.03


def test_twin_intervals_contain_true_values():
    twin = twin_experiment()
    assert twin.verdict == "6 of 6 known values recovered"
    # MCB has no interval. With equal rankings, the MCB difference equals the Brier difference.
    excess = twin.recovered["overforecast: excess Brier score"].measured.value
    mcb = twin.recovered["overforecast: miscalibration (MCB)"].measured.value
    assert mcb - twin.hindcast.tested.continuous.mcb.value == approx(excess)
    events_hit = twin.hindcast.events.query("result == 'hit'")
    assert events_hit.groupby("hazard").lead_h.median()[["runoff", "avalanche"]].tolist() == [
        24,
        48,
    ]
    assert set(twin.hindcast.to_dict()["by_hazard"]) == {"runoff", "avalanche", "glof"}
    assert twin.hindcast.headline.startswith("Synthetic")


def test_irregular_issues_merge_and_expired_warning_has_no_lead():
    def compute_lead_h(times, warned, onset, **settings):
        table = pd.DataFrame(
            {"site": "A", "issue_time": times, "probability": np.where(warned, 0.9, 0.01)}
        )
        return run_hindcast(
            forecasts=table, catalogue=make_events(onset), **settings
        ).events.lead_h[0]

    hours = pd.date_range("2021-07-01", "2021-08-31", freq="h")
    twice_daily = hours[hours.hour.isin([8, 17])]
    assert (
        compute_lead_h(
            twice_daily,
            (twice_daily >= "2021-07-24 17:00") & (twice_daily < "2021-07-28"),
            "2021-07-27 07:00",
        )
        == 62
    )
    daily = hours[(hours.hour == 0) & ~hours.day.isin([27, 28])]
    assert compute_lead_h(daily, daily == "2021-07-26", "2021-07-26 23:00") == 23
    assert compute_lead_h(daily, daily == "2021-07-26", "2021-07-27 11:00") == 0
    assert compute_lead_h(daily, daily == "2021-07-26", "2021-07-27 11:00", valid_h=48) == 35


def test_nowcast_has_no_lead_for_event_with_local_date():
    forcing = make_weather(2, freq="3h")
    forcing["precip_mm"] = 100.0 * (forcing.time.dt.strftime("%m-%d") == "05-01")
    forcing["time"] = forcing.time.dt.tz_localize("Asia/Kolkata")

    def nowcast(known):
        return float(known["precip_mm"][-1] > 50 or known.onsets[-1])

    report = run_hindcast(
        forcing=forcing, catalogue=make_events("2000-05-01", "2001-05-01"), model=nowcast
    )
    assert report.events[["result", "lead_h"]].values.tolist() == [["late", 0]]
