"""Scores of quantile forecasts. A forecast is a row, with a column for each level.

The levels ascend between 0 and 1. A missing quantile is NaN, and is left out of its row's score.
"""

import numpy as np

from replaylib.stats.ensembles import EnsembleSummary, run_in_chunks

MEDIAN = np.array([0.5])


def compute_pinball_losses(errors: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Compute the pinball loss of ``errors``, which are the observation minus each quantile.

    >>> compute_pinball_losses(np.array([[10.0, -10.0]]), np.array([0.25, 0.75])).tolist()
    [[2.5, 2.5]]
    """
    return errors * levels - np.minimum(errors, 0)


def compute_quantile_scores(
    quantiles: np.ndarray, observed: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    """Compute each row's mean pinball loss; NaN if it has no observation or no quantile."""
    scores, slopes, halves = np.empty(len(quantiles)), levels - 0.5, np.full(len(levels), 0.5)

    def score_chunk(rows: slice) -> None:
        level_count = len(levels)
        # Broadcasting along a short last axis is slower than this copy.
        errors = observed[rows].repeat(level_count).reshape(-1, level_count)
        errors -= quantiles[rows]
        weighted_sum = errors @ slopes
        if np.isnan(weighted_sum).any():
            level_count = np.count_nonzero(~np.isnan(errors), axis=1)
            weighted_sum = np.nan_to_num(errors, copy=False) @ slopes
        # The pinball loss of an error e is (level - 1/2) e + |e| / 2.
        scores[rows] = (weighted_sum + np.abs(errors, out=errors) @ halves) / level_count

    run_in_chunks(score_chunk, quantiles)
    return scores


def summarize_quantiles(
    quantiles: np.ndarray, observed: np.ndarray, levels: np.ndarray
) -> EnsembleSummary:
    """Summarize quantile forecasts as single values, whose ``crps`` is the WIS.

    The weighted interval score (WIS) is twice the mean pinball loss, and tends to the CRPS as the
    levels become dense (Bracher et al. 2021). ``n_below`` and ``n_ties`` locate the observation
    among the levels. Missing or crossing quantiles widen that range, as ties do.
    """
    columns, undefined = np.arange(len(levels)), np.broadcast_to(np.nan, len(observed))
    after_last_below = np.where(quantiles < observed[:, None], columns + 1, 0).max(axis=1)
    first_above = np.where(quantiles > observed[:, None], columns, len(levels)).min(axis=1)
    median = _interpolate_median(quantiles, levels)
    return EnsembleSummary(
        n_members=np.ones(len(observed)),
        crps=2 * compute_quantile_scores(quantiles, observed, levels),
        crps_fair=undefined,
        mean=median,
        median=median,
        variance=undefined,
        n_below=np.minimum(after_last_below, first_above),
        n_ties=np.abs(first_above - after_last_below),
        exceedance_fraction=np.empty((0, len(observed))),
    )


def _interpolate_median(quantiles: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Interpolate each row at the level 0.5. Without a level on one side, take the nearest."""
    rows, columns = np.arange(len(quantiles)), np.arange(len(levels))
    has_value = ~np.isnan(quantiles)
    lower = np.where(has_value & (levels <= 0.5), columns, -1).max(axis=1)
    upper = np.where(has_value & (levels >= 0.5), columns, len(levels)).min(axis=1)
    upper = np.where(upper == len(levels), lower, upper)  # An empty row gives -1, and so NaN.
    lower = np.where(lower < 0, upper, lower)
    span = levels[upper] - levels[lower]
    weight = np.divide(0.5 - levels[lower], span, out=np.zeros(len(rows)), where=span > 0)
    return (1 - weight) * quantiles[rows, lower] + weight * quantiles[rows, upper]


def find_central_intervals(levels: np.ndarray) -> dict[float, tuple[int, int]]:
    """Return the columns of the bounds of each central interval, by its coverage in per cent.

    >>> find_central_intervals(np.array([0.05, 0.25, 0.5, 0.8, 0.95]))
    {90.0: (0, 4)}
    """
    lower, upper = np.nonzero(np.triu(np.isclose(np.add.outer(levels, levels), 1), k=1))
    return {
        round(100 * float(levels[high] - levels[low]), 6): (low, high)
        for low, high in zip(lower[::-1].tolist(), upper[::-1].tolist(), strict=True)
    }
