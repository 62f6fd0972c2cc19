"""No forecast may depend on data that became available after its issue time."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import ExtraTreeClassifier
from support import FULDA, make_events, make_weather
from worlds import StepwiseModel, make_wet_world

from replaylib import GaugeEvents, run_hindcast
from replaylib.hindcast.forcing.read import read_forcing
from replaylib.hindcast.gauge import build_gauge_truth
from replaylib.hindcast.known import BatchModel, BatchPrediction
from replaylib.hindcast.models.lookup import BUILT_IN_MODELS, resolve_model
from replaylib.hindcast.replay import SiteReplay
from replaylib.hindcast.settings import HindcastSettings
from replaylib.hindcast.truth import SiteTruth

CAUSAL_COLUMNS = ["probability", "threshold", "calendar", "persistence"]


@pytest.fixture(scope="module")
def fulda_forcing():
    return pd.read_csv(FULDA, parse_dates=["time"])


@pytest.fixture(scope="module")
def fulda_report(fulda_forcing):
    return run_hindcast(forcing=fulda_forcing, catalogue=GaugeEvents(), train_years=3)


@pytest.mark.parametrize("cutoff", ["1982-01-02", "1984-02-05", "1986-01-01"])
def test_future_forcing_leaves_earlier_forecasts_bit_identical(fulda_forcing, fulda_report, cutoff):
    changed, later = fulda_forcing.copy(), fulda_forcing.time >= cutoff
    changed.loc[later, ["precip_mm", "temp_c", "discharge_m3s"]] *= [3, -1, 5]
    for future in (
        changed,
        fulda_forcing[fulda_forcing.time < pd.Timestamp(cutoff) + pd.Timedelta(days=5)],
    ):
        other = run_hindcast(forcing=future, catalogue=GaugeEvents(), train_years=3).forecasts
        before = [frame[frame.issue_time <= cutoff] for frame in (fulda_report.forecasts, other)]
        assert before[0][CAUSAL_COLUMNS].equals(before[1][CAUSAL_COLUMNS])
        # Positive control: the perfect-weather run does look ahead, and must differ.
        assert future is not changed or not before[0].perfect_weather.equals(
            before[1].perfect_weather
        )


def test_later_events_and_other_sites_do_not_affect_earlier_forecasts():
    forcing, early = make_weather(5), make_events("2000-05-01", "2001-06-01", "2002-12-30")
    both = pd.concat([forcing, make_weather(5, site="0", seed=1)])
    original = run_hindcast(
        forcing=forcing, catalogue=early + make_events("2004-06-01"), refit_days=30
    ).forecasts
    modified = run_hindcast(
        forcing=both, catalogue=early + make_events("2003-01-02"), refit_days=30
    ).forecasts
    site_columns = [
        "probability",
        "threshold",
        "persistence",
    ]  # The climatology is pooled over sites.
    original, modified = (
        f.query("site == 'A' and issue_time <= '2003-01-02'")[site_columns].to_numpy()
        for f in (original, modified)
    )
    assert len(original) > 700
    assert (original == modified).all()


@pytest.mark.parametrize("delay_h", [0, 240])
def test_pooled_climatology_uses_event_only_after_report_delay(delay_h):
    forcing = pd.concat([make_weather(3), make_weather(3, site="B").iloc[100:]])
    forcing = forcing[forcing.time < "2002-08-01"]  # Only the first difference is checked.
    early = make_events("2000-05-01", "2001-06-01") + make_events("2001-08-01", site="B")
    climatologies = []
    for catalogue_events in (early, early + make_events("2002-07-10", site="B")):
        report = run_hindcast(
            forcing=forcing,
            catalogue={"events": catalogue_events, "period": ["2000", "2003"]},
            model="calendar",
            refit_days=1,
            report_delay_h=delay_h,
            perfect_weather=False,
        )
        climatologies.append(
            report.forecasts.query("site == 'A'").set_index("issue_time").probability
        )
    is_different = climatologies[0] != climatologies[1]
    assert is_different.idxmax() == pd.Timestamp("2002-07-11") + pd.Timedelta(hours=delay_h)


def test_flood_is_known_no_sooner_than_the_delayed_discharge(fulda_forcing):
    def report_onset(known):
        return float(known.onsets[-1])

    prompt, delayed = (
        run_hindcast(
            forcing=fulda_forcing.head(1100),
            catalogue=GaugeEvents(threshold_m3s=100),
            model=report_onset,
            latency_h={"discharge_m3s": latency_h},
            perfect_weather=False,
        ).forecasts.probability.to_numpy()
        for latency_h in (0, 48)
    )
    assert prompt[-600:-2].any()
    assert (prompt[-600:-2] == delayed[-598:]).all()


def test_future_values_are_absent_from_model_buffers():
    [forcing] = read_forcing(make_weather(2).assign(snow=np.arange(731))).series
    truth = SiteTruth("A", "runoff", [], (0, 2**40))

    class Spy:
        def predict(self, known):
            assert known.ends[-1] == known.now
            assert np.isnan(known["precip_mm"].base[:, len(known) :]).all()
            assert np.isnan(known.outcomes[-3:]).all()
            assert known.outcomes[-4] == 0
            assert known["snow"][-1] == len(known) - 3
            assert known.ahead is None
            with pytest.raises(ValueError, match="read-only"):
                known["temp_c"][0] = 0
            return 0.5

    replay = SiteReplay(forcing, truth, HindcastSettings(latency_h={"snow": 36}))
    assert replay.run_model("spy", Spy()).forecasts.value.tolist() == [0.5] * 366


@pytest.mark.parametrize("model", ["avalanche", "glof", ExtraTreeClassifier(max_depth=3)], ids=str)
def test_feature_models_ignore_future_forcing(model):
    world = make_wet_world(model if isinstance(model, str) else "runoff", years=3)
    changed = world["forcing"].copy()
    changed.loc[changed.time >= "2002-03-01", ["precip_mm", "temp_c", "wind_ms"]] = [30, -5, 20]
    original, modified = (
        run_hindcast(
            **world | {"forcing": f}, model=model, perfect_weather=False
        ).forecasts.set_index("issue_time")
        for f in (world["forcing"], changed)
    )
    assert original[:"2002-03-01"].equals(modified[:"2002-03-01"])
    assert not original["2002-03-02":].equals(modified["2002-03-02":])


class LookAheadModel(BatchModel):
    def predict_batch(self, batch):
        tomorrow = batch.known["precip_mm"].take(batch.rows + 1, mode="clip")
        return BatchPrediction((tomorrow > 5).astype(float))


def make_replay_with_gaps(fulda_forcing, step_h):
    """Return a replay with gaps in every column, latencies, and a batch boundary between fits."""
    days = 620 if step_h == 24 else 300
    forcing = (
        fulda_forcing.head(days).set_index("time").resample(f"{step_h}h").ffill().reset_index()
    )
    rng = np.random.default_rng(step_h)
    forcing["precip_mm"] *= step_h / 24
    forcing["wind_ms"] = rng.gamma(2, 2, len(forcing))
    for column in ("precip_mm", "temp_c", "discharge_m3s", "wind_ms"):
        forcing.loc[rng.random(len(forcing)) < 0.02, column] = np.nan
    [series] = read_forcing(forcing).series
    truth, _ = build_gauge_truth(GaugeEvents(), series, train_years=0.5)
    latency_h = {"discharge_m3s": 30, "temp_c": 6}
    refit_days = 400 if step_h == 24 else 100
    return SiteReplay(
        series, truth, HindcastSettings(train_years=0.5, refit_days=refit_days, latency_h=latency_h)
    )


def run_predictions(replay, model, perfect_weather):
    run = replay.run_model("model", model, replay.perfect_weather if perfect_weather else None)
    return np.array([run.forecasts.value, run.forecasts.peak, run.event_view_forecasts.value])


@pytest.mark.parametrize("perfect_weather", [False, True])
@pytest.mark.parametrize("step_h", [24, 6])
@pytest.mark.parametrize(
    "source",
    [*sorted(set(BUILT_IN_MODELS) - {"calendar"}), ExtraTreeClassifier(max_depth=4)],
    ids=str,
)
def test_batch_and_stepwise_predictions_are_bit_identical(
    fulda_forcing, source, step_h, perfect_weather
):
    [model] = resolve_model(source).models.values()
    replay = make_replay_with_gaps(fulda_forcing, step_h)
    np.testing.assert_array_equal(
        run_predictions(replay, model, perfect_weather),
        run_predictions(replay, StepwiseModel(model), perfect_weather),
    )


def test_stepwise_comparison_detects_look_ahead(fulda_forcing):
    replay = make_replay_with_gaps(fulda_forcing, 24)
    batch, stepwise = (
        run_predictions(replay, model, False)
        for model in (LookAheadModel(), StepwiseModel(LookAheadModel()))
    )
    assert (batch[0] != stepwise[0]).any()


def centre_columns(table):
    return table - table.mean(axis=0)


def shift_rows_up(table):
    return np.vstack([table[1:], table[-1:]])


@pytest.mark.parametrize("transform", [None, centre_columns, shift_rows_up])
def test_pipeline_does_not_leak_later_rows(transform):
    model = make_pipeline(FunctionTransformer(transform), StandardScaler(), LogisticRegression())
    world = make_wet_world(years=2)
    forcing = world["forcing"]
    wetter = forcing.assign(precip_mm=forcing.precip_mm.mask(forcing.time >= "2001-03-02", 30))
    earlier = []
    for future in (forcing, wetter, forcing[forcing.time < "2001-03-02"]):
        report = run_hindcast(**world | {"forcing": future}, model=model, perfect_weather=False)
        earlier.append(report.forecasts.query("issue_time <= '2001-03-02'").probability.tolist())
    assert earlier[0] == earlier[1] == earlier[2]
    assert len(earlier[0]) == 61


def test_classifier_predictions_are_batched():
    calls = []

    class Counting(LogisticRegression):
        def predict_proba(self, table):
            calls.append(len(table))
            return super().predict_proba(table)

    model = make_pipeline(StandardScaler(), Counting())
    report = run_hindcast(**make_wet_world(years=3), model=model, perfect_weather=False, jobs=1)
    assert len(report.forecasts) > 700
    assert 0 < len(calls) < 12
