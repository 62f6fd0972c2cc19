"""The runoff model's caches and warm starts must not change any forecast."""

import numpy as np
import pandas as pd
import pytest
from support import FULDA

from replaylib import GaugeEvents, run_hindcast
from replaylib.hindcast.models import catchment, runoff
from replaylib.hindcast.models.logistic import NormalPrior, fit_logistic


@pytest.fixture(scope="module")
def forcing():
    return pd.read_csv(FULDA, parse_dates=["time"]).head(3 * 365)


def predict_peaks(forcing, threshold_m3s=100):
    floods = GaugeEvents(threshold_m3s=threshold_m3s)
    report = run_hindcast(forcing=forcing, catalogue=floods, train_years=1, jobs=1)
    return np.array([[run.value, run.peak] for run in report.table.models.values()])


def test_perfect_weather_run_shares_each_fit(forcing):
    runoff._train_cached.cache_clear()
    predict_peaks(forcing)
    statistics = runoff._train_cached.cache_info()
    assert statistics.hits == statistics.misses == 2


@pytest.mark.parametrize("changed_input", ["precip_mm", "temp_c", "discharge_m3s", "threshold"])
def test_changed_input_gives_the_uncached_forecasts(forcing, changed_input, monkeypatch):
    original = predict_peaks(forcing)
    changed, threshold_m3s = forcing.copy(), 101 if changed_input == "threshold" else 100
    if changed_input in changed:
        changed.loc[200, changed_input] += 5
    cached = predict_peaks(changed, threshold_m3s)
    monkeypatch.setattr(runoff, "MAX_CACHED_STEPS", 0)
    monkeypatch.setattr(catchment, "_simulate_steps", catchment._simulate_steps.__wrapped__)
    np.testing.assert_array_equal(cached, predict_peaks(changed, threshold_m3s))
    assert not np.array_equal(cached, original, equal_nan=True)


def test_logistic_fit_is_independent_of_initial_coefficients():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 3))
    y = (x @ [1, -2, 0] + rng.logistic(size=500) > 0).astype(float)
    options = {"priors": [NormalPrior(0, sd=2)] * 3, "weight": 1}
    expected = fit_logistic(x, y, **options)
    for initial in rng.normal(scale=3, size=(10, 3)):
        assert fit_logistic(x, y, initial=initial, **options) == pytest.approx(expected, abs=1e-13)
