"""Return levels from annual maxima."""

import numpy as np


def estimate_return_level(yearly_maxima: np.ndarray, years: float) -> float:
    """Estimate the value that the annual maximum exceeds with probability 1 / ``years``.

    Fit a Gumbel distribution to ``yearly_maxima`` by L-moments (Hosking 1990).

    >>> round(estimate_return_level(np.array([100.0, 120, 140, 160, 180]), 10), 1)
    188.3
    """
    ordered, n = np.sort(yearly_maxima), len(yearly_maxima)
    half_mean_difference = ordered @ (2 * np.arange(n) - n + 1) / (n * (n - 1))
    scale = half_mean_difference / np.log(2)
    location = ordered.mean() - np.euler_gamma * scale
    return float(location - scale * np.log(-np.log(1 - 1 / years)))
