"""Aggregation of consecutive rows, each the value of a period, to longer periods."""

import numpy as np

SUM_DECIMALS = 10  # Sums and differences are rounded, so that 2.6 - 2.1 equals an observed 0.5.
_UFUNCS = {"sum": np.add, "max": np.maximum, "min": np.minimum}


def aggregate_rows(
    values: np.ndarray,
    lengths: np.ndarray,
    first: np.ndarray,
    stop: np.ndarray,
    method: str,
    *,
    is_circular: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Aggregate ``values[first:stop]`` for each window, and total its ``lengths``.

    Args:
        values: one row for each period. Columns are aggregated separately, and NaN propagates.
        lengths: the length of each period, which is its weight in a mean.
        first: the first row of each window. Windows may overlap.
        stop: one past the last row of each window, in strictly ascending order.
        method: sum, mean, max or min.
        is_circular: whether the values are directions in degrees, whose mean is a vector mean.

    Example:
        >>> values, lengths = np.array([1.0, 4, 7]), np.array([2, 1, 1])
        >>> aggregate_rows(values, lengths, np.array([0, 1]), np.array([2, 3]), "mean")
        (array([2. , 5.5]), array([3, 2]))
    """
    bounds = np.column_stack([first, stop]).ravel()
    bounds = bounds[bounds < len(values)]  # ``reduceat`` runs its last window to the end.
    covered = np.add.reduceat(lengths, bounds)[::2]
    if method != "mean":
        result = _UFUNCS[method].reduceat(values, bounds, dtype=float)[::2]
        return result.round(SUM_DECIMALS) if method == "sum" else result, covered
    terms = np.exp(1j * np.radians(values)) if is_circular else values
    mean = (np.add.reduceat((terms.T * lengths).T, bounds)[::2].T / covered).T
    return np.angle(mean, deg=True) % 360 if is_circular else mean, covered
