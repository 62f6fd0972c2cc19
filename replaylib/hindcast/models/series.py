"""Operations on a regular series, with one value for each step."""

import numpy as np

from replaylib.hindcast.forcing.series import PRECIP


def compute_trailing_sum(values: np.ndarray, steps: int) -> np.ndarray:
    """Sum each of ``values`` with the ``steps - 1`` before it. NaN counts as 0.

    >>> compute_trailing_sum(np.array([1, 2, np.nan, 4]), 2)
    array([1., 3., 2., 4.])
    """
    without_gaps = np.where(np.isnan(values), 0, values)
    return np.convolve(without_gaps, np.ones(steps))[: len(values)]


def aggregate_trailing_day(name: str, values: np.ndarray, steps_per_day: int) -> np.ndarray:
    """Aggregate the day up to each step: sum precipitation, and average any other column."""
    if name == PRECIP:
        return compute_trailing_sum(values, steps_per_day)
    return compute_trailing_sum(forward_fill(values), steps_per_day) / steps_per_day


def forward_fill(values: np.ndarray) -> np.ndarray:
    """Replace each NaN in ``values`` with the last valid value, or with 0 if there is none."""
    is_gap = np.isnan(values)
    if not is_gap.any():
        return values
    latest = np.maximum.accumulate(np.where(is_gap, 0, np.arange(len(values))))
    return np.nan_to_num(values[latest])


def shift_series(values: np.ndarray, steps: int) -> np.ndarray:
    """Lag ``values`` by ``steps`` (lead if negative), padding with the edge value."""
    return values.take(np.arange(len(values)) - steps, mode="clip")


def get_trailing_windows(values: np.ndarray, rows: np.ndarray, steps: int) -> np.ndarray:
    """Return the last ``steps`` values up to each of ``rows``, zero-padded at the start.

    >>> get_trailing_windows(np.array([1.0, 2, 3, 4]), np.array([0, 3]), 2)
    array([[0., 1.],
           [3., 4.]])
    """
    window = rows[:, None] + np.arange(1 - steps, 1)
    return np.where(window >= 0, values.take(window, mode="clip"), 0)


def compute_weighted_sum(weights: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Compute ``weights @ terms`` one term at a time. The last axis of ``terms`` is the issue.

    The rounding of a matrix product depends on its size, and so would depend on the number of later
    issues.
    """
    total = np.zeros((*weights.shape[:-1], terms.shape[-1]))
    for index, term in enumerate(terms):
        total += weights[..., index, None] * term
    return total
