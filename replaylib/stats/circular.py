"""Statistics of directions in degrees, for which 355 and 5 are 10 apart. NaN is a missing value."""

import numpy as np


def wrap_difference(difference: np.ndarray) -> np.ndarray:
    """Reduce a ``difference`` of two directions to the shorter arc, from -180 up to 180.

    >>> wrap_difference(np.array([355 - 5, 5 - 355, 90])).tolist()
    [-10, 10, 90]
    """
    return (difference + 180) % 360 - 180


def compute_mean_direction(directions: np.ndarray) -> np.ndarray:
    """Return the direction of the sum of the unit vectors in each row; NaN for an empty row."""
    radians = np.radians(directions, dtype=float)
    sine, cosine = (np.nansum(component(radians), axis=1) for component in (np.sin, np.cos))
    is_empty = np.isnan(directions).all(axis=1)
    return np.where(is_empty, np.nan, np.degrees(np.arctan2(sine, cosine)))


def sum_pairwise_arcs(directions: np.ndarray) -> np.ndarray:
    """Sum the shorter arc over all pairs of ``directions`` in each row."""
    total = np.zeros(len(directions))
    for offset in range(1, directions.shape[1]):
        arcs = np.abs(wrap_difference(directions[:, offset:] - directions[:, :-offset]))
        total += np.nansum(arcs, axis=1)
    return total


def unwrap_members(members: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Add multiples of 360 to ``members``, so that each row can be ordered with its observation.

    The circle is cut opposite the mean of the members and the observation together. That treats
    the observation like any member, so a reliable ensemble keeps a flat rank histogram.
    """
    centre = compute_mean_direction(np.column_stack([members, observed]))
    observed_offset = wrap_difference(observed - centre)
    return observed[:, None] + (
        wrap_difference(members - centre[:, None]) - observed_offset[:, None]
    )
