"""KGE components, percent bias, peak errors, ETS, SEDI and twCRPS, against other packages."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from replaylib import evaluate, skill
from replaylib.stats.peaks import find_peaks

scores = pytest.importorskip("scores")
FULDA = Path(__file__).parents[2] / "examples" / "fulda_forcing.csv"


def evaluate_members(members, observed, **options):
    times = pd.date_range("2000-01-02", periods=len(observed))
    columns = {f"m{index}": values for index, values in enumerate(members.T, start=1)}
    forecasts = pd.DataFrame({"valid_time": times, "lead_h": 24, **columns})
    return evaluate(forecasts, observed={"time": times, "value": observed}, **options).overall


def assert_estimate(estimate, expected):
    assert estimate.value == pytest.approx(float(expected))
    assert estimate.lower < estimate.value < estimate.upper


def test_components_bias_and_tail_crps_match_scores():
    rng = np.random.default_rng(0)
    observed = rng.gamma(2, 5, 500)
    members = observed[:, None] * rng.lognormal(0.1, 0.4, (500, 6))
    members[::7, 0] = np.nan
    result = evaluate_members(members, observed, thresholds=[15, "<4"])
    ensemble, truth = xr.DataArray(members, dims=["t", "m"]), xr.DataArray(observed, dims="t")
    components = scores.continuous.kge(ensemble.mean("m"), truth, include_components=True)
    for name, peer_name in {"kge_r": "rho", "kge_alpha": "alpha", "kge_beta": "beta"}.items():
        assert_estimate(getattr(result, name), components[peer_name])
    assert_estimate(result.percent_bias, scores.continuous.pbias(ensemble.mean("m"), truth))
    for name, value, tail in (("15", 15, "upper"), ("<4", 4, "lower")):
        expected = scores.probability.tail_tw_crps_for_ensemble(
            ensemble, truth, "m", value, tail=tail
        )
        assert_estimate(result.at_threshold(name).tw_crps, expected)


def test_contingency_scores_of_finleys_tornadoes_match_scores():
    counts = [28, 72, 23, 2680]
    warned, outcome = np.repeat([1.0, 1, 0, 0], counts), np.repeat([1.0, 0, 1, 0], counts)
    table = skill(probability=warned, outcome=outcome, threshold=0.5).contingency
    peer = scores.categorical.BinaryContingencyManager(xr.DataArray(warned), xr.DataArray(outcome))
    assert_estimate(table.frequency_bias, peer.frequency_bias())
    assert_estimate(table.ets, peer.equitable_threat_score())
    assert_estimate(table.sedi, peer.symmetric_extremal_dependence_index())


@pytest.mark.parametrize("warned", [[1, 0, 0, 0], [0, 0, 0, 0], [1, 1, 1, 0], [1, 1, 0, 0]])
def test_sedi_is_undefined_with_an_empty_cell(warned):
    sedi = skill(probability=warned, outcome=[1, 1, 0, 0], threshold=0.5).contingency.sedi
    assert sedi.value is None
    assert "a false alarm" in sedi.reason


def test_peaks_match_scipy():
    from scipy import signal

    rng = np.random.default_rng(0)
    for distance in (1, 5, 100):
        values = np.repeat(rng.normal(size=2000).cumsum(), rng.integers(1, 4, 2000))
        expected, _ = signal.find_peaks(values, distance=distance, prominence=3)
        assert find_peaks(values, distance=distance, prominence=3).tolist() == expected.tolist()


def test_peak_errors_match_hand_calculation():
    observed, forecast = np.ones((2, 600))
    observed[[100, 300, 500]] = 10, 20, 40
    forecast[[102, 299, 500]] = 12, 10, 40
    result = evaluate_members(forecast[:, None], observed)
    assert result.peak_timing_error_h.value == pytest.approx((48 + 24 + 0) / 3)
    biases = [
        scores.continuous.pbias(xr.DataArray([peak]), xr.DataArray([truth]))
        for peak, truth in ((12, 10), (10, 20), (40, 40))
    ]
    assert result.peak_size_error_percent.value == pytest.approx(np.mean(biases)) == -10
    forecast[302] = np.nan  # The second peak's window now has a gap.
    assert evaluate_members(forecast[:, None], observed).peak_timing_error_h.value == 24


def test_peak_timing_matches_neuralhydrology():
    """The expected value is from ``mean_peak_timing`` of NeuralHydrology 1.13.0, in days."""
    flow = pd.read_csv(FULDA, comment="#")["discharge_m3s"]
    forecast = flow.rolling(4, min_periods=1).mean().to_numpy()
    result = evaluate_members(forecast[:, None], flow.to_numpy())
    assert_estimate(result.peak_timing_error_h, 24 * 1.7894736842105263)
