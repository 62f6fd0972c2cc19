"""Reliability of probability forecasts: binned, and by isotonic regression (CORP)."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from replaylib.stats.bootstrap import Resampler
from replaylib.stats.estimate import compute_wilson_interval
from replaylib.stats.outcome_counts import OutcomeCounts

# Use the rare-event bins if at least this fraction of the forecasts is below this probability.
RARE_EVENT_PROBABILITY = 0.05
RARE_EVENT_MIN_FRACTION = 0.8
RARE_EVENT_BIN_EDGES = np.array([0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1])


@dataclass(frozen=True)
class IsotonicFit:
    """The least-squares non-decreasing step function from forecast to event frequency.

    Step ``i`` covers the ``n[i]`` forecasts from ``low[i]`` to ``high[i]``.
    """

    low: np.ndarray
    high: np.ndarray
    frequency: np.ndarray
    n: np.ndarray

    @classmethod
    def fit(cls, outcome_counts: OutcomeCounts) -> IsotonicFit:
        runs = outcome_counts.merged_runs
        counts = runs.events + runs.non_events
        step_starts = isotonic_regression(runs.events / counts, weights=counts).blocks[:-1]
        first_indices = outcome_counts.run_starts[step_starts]
        last_indices = np.append(first_indices[1:], len(outcome_counts.values)) - 1
        n = np.add.reduceat(counts, step_starts)
        frequency = np.add.reduceat(runs.events, step_starts) / n
        return cls(
            outcome_counts.values[first_indices], outcome_counts.values[last_indices], frequency, n
        )

    @property
    def points(self) -> tuple[np.ndarray, np.ndarray]:
        """The forecast and the frequency at both ends of each step."""
        return np.column_stack([self.low, self.high]).ravel(), np.repeat(self.frequency, 2)

    def __call__(self, probability: np.ndarray) -> np.ndarray:
        """Map ``probability``: linear between steps, and constant beyond the ends."""
        return np.interp(probability, *self.points)

    @property
    def brier(self) -> float:
        """The in-sample Brier score of the recalibrated forecasts."""
        return float(self.n @ (self.frequency * (1 - self.frequency)) / self.n.sum())


def compute_reliability_bins(
    *,
    probability: np.ndarray,
    outcome: np.ndarray,
    bins: int | None,
    blocks: Resampler | None = None,
) -> dict[str, np.ndarray]:
    """Compute the mean forecast and event frequency in ``bins`` equal-width bins.

    Empty bins are kept, with ``n`` 0. The default is ten bins, which narrow towards 0 if most
    forecasts are very low.

    A bin includes its lower edge but not its upper edge; the last bin also includes 1. The interval
    is the Wilson interval, with the effective sample size if ``blocks`` is given.

    >>> p, y = np.array([0, 0.3, 0.6, 0.7, 1]), np.array([0, 0, 1, 1, 1])
    >>> compute_reliability_bins(probability=p, outcome=y, bins=10)["n"]
    array([1, 0, 0, 1, 0, 0, 1, 1, 0, 1])
    """
    is_rare = bins is None and np.count_nonzero(
        probability < RARE_EVENT_PROBABILITY
    ) >= RARE_EVENT_MIN_FRACTION * len(probability)
    bins = bins or len(RARE_EVENT_BIN_EDGES) - 1
    shifted = probability + 1e-12  # This keeps 1 - 0.9 in the bin of 0.1.
    if is_rare:
        edges = RARE_EVENT_BIN_EDGES
        index = edges.searchsorted(shifted, side="right") - 1
    else:
        edges = np.arange(bins + 1) / bins
        index = (shifted * bins).astype(np.intp)
    np.minimum(index, bins - 1, out=index)
    n = np.bincount(index, minlength=bins)
    with np.errstate(invalid="ignore", divide="ignore"):
        frequency = np.bincount(index.compress(outcome), minlength=bins) / n
        effective_size = (
            n
            if blocks is None
            else _estimate_effective_bin_sizes(index, outcome, frequency, blocks)
        )
        low, high = compute_wilson_interval(frequency, effective_size)
        return {
            "from": edges[:-1],
            "to": edges[1:],
            "n": n,
            "mean_forecast": np.bincount(index, probability, bins) / n,
            "frequency": frequency,
            "low": np.minimum(np.maximum(low, 0), frequency),
            "high": np.maximum(np.minimum(high, 1), frequency),
        }


def _estimate_effective_bin_sizes(
    index: np.ndarray, outcome: np.ndarray, frequency: np.ndarray, blocks: Resampler
) -> np.ndarray:
    """Estimate each bin's effective sample size from its frequency's variance across ``blocks``."""
    bins = len(frequency)
    cell = blocks.unit_indices * np.intp(bins) + index
    # A row for each block, and a column for each bin.
    n = np.bincount(cell, minlength=blocks.n_units * bins).reshape(-1, bins)
    events = np.bincount(cell.compress(outcome), minlength=n.size).reshape(-1, bins)
    blocks_used, row_counts = (n > 0).sum(axis=0), n.sum(axis=0)
    residual_squares = ((events - frequency * n) ** 2).sum(axis=0)
    variance = residual_squares / row_counts**2 * blocks_used / (blocks_used - 1)
    effective_size = frequency * (1 - frequency) / variance
    # A bin with identical outcomes has no variance, so use the design effect pooled over all bins.
    binomial_variance = (row_counts * np.nan_to_num(frequency * (1 - frequency))).sum()
    pooled_size = row_counts * binomial_variance / np.nansum(residual_squares)
    effective_size = np.where(
        np.isnan(effective_size), np.fmax(pooled_size, blocks_used), effective_size
    )
    return np.clip(effective_size, 1, row_counts)
