"""The binomial quantile function, without the slow import of ``scipy.stats``."""

import numpy as np
from scipy import special

MAX_Z_SCORE = 9  # Keeps the first estimate finite for a level of 0 or 1.


def compute_binomial_quantiles(
    levels: np.ndarray, trial_count: int, probabilities: np.ndarray
) -> np.ndarray:
    """Return the least k with P(X <= k) >= level, for X ~ Binomial(``trial_count``, probability).

    The search starts from the Cornish-Fisher approximation, which is rarely off by more than 1.

    >>> compute_binomial_quantiles(np.array([0.2, 0.5, 0.8]), 2, np.full(3, 0.5))
    array([0., 1., 2.])
    """
    z, mean = special.ndtri(levels).clip(-MAX_Z_SCORE, MAX_Z_SCORE), trial_count * probabilities
    skew_correction = (z * z - 1) * (1 - 2 * probabilities) / 6
    estimate = mean + z * np.sqrt(mean * (1 - probabilities)) + skew_correction
    counts = np.floor(estimate + 0.5).clip(0, trial_count)

    def is_below_quantile(k: np.ndarray, rows: np.ndarray) -> np.ndarray:
        survival = special.betainc(k + 1, trial_count - k, probabilities[rows])  # P(X > k)
        return (k < 0) | ((k < trial_count) & (survival > 1 - levels[rows]))

    too_low = too_high = np.flatnonzero(np.isfinite(counts))
    while (too_low := too_low[is_below_quantile(counts[too_low], too_low)]).size:
        counts[too_low] += 1
    while (too_high := too_high[~is_below_quantile(counts[too_high] - 1, too_high)]).size:
        counts[too_high] -= 1
    return counts
