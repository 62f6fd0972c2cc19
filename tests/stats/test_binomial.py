import numpy as np
import pytest
from scipy import special, stats

from replaylib.stats.binomial import compute_binomial_quantiles


@pytest.mark.parametrize("trial_count", [1, 2, 10, 500, 32_768, 10**9])
def test_quantiles_match_scipy(trial_count):
    rng = np.random.default_rng(trial_count)
    probabilities = np.append(special.expit(rng.normal(-3, 8, 2000)), [0, 1, 1e-300, np.nan])
    levels = rng.random(len(probabilities))
    np.testing.assert_array_equal(
        compute_binomial_quantiles(levels, trial_count, probabilities),
        stats.binom.ppf(levels, trial_count, probabilities),
    )


def test_extreme_levels_give_the_ends_of_the_support():
    quantiles = compute_binomial_quantiles(np.array([0.0, 1.0]), 10, np.full(2, 0.5))
    assert quantiles.tolist() == [0, 10]
