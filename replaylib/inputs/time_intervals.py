"""Half-open time intervals, stored as array rows of (start, end) in seconds."""

from collections.abc import Sequence

import numpy as np

EMPTY_INTERVALS = np.empty((0, 2), np.int64)


def find_overlaps(interval_sets: Sequence[np.ndarray], *, min_count: int) -> np.ndarray:
    """Return the sorted intervals covered by at least ``min_count`` of the input intervals.

    >>> find_overlaps([np.array([[0, 5]]), np.array([[3, 4], [4, 9]])], min_count=2).tolist()
    [[3, 5]]
    """
    intervals = np.concatenate([EMPTY_INTERVALS, *interval_sets])
    times = np.unique(intervals)
    start_count, end_count = (
        np.sort(edges).searchsorted(times, side="right") for edges in intervals.T
    )
    is_covered = start_count - end_count >= min_count
    return times[np.diff(is_covered, prepend=False)].reshape(-1, 2)


def find_gaps(intervals: np.ndarray, period: np.ndarray) -> np.ndarray:
    """Return the parts of ``period`` that the sorted ``intervals`` do not cover.

    >>> find_gaps(np.array([[0, 2], [5, 7]]), np.array([0, 9])).tolist()
    [[2, 5], [7, 9]]
    """
    gaps = np.concatenate([period[:1], intervals.ravel(), period[1:]]).reshape(-1, 2)
    return gaps[gaps[:, 0] < gaps[:, 1]]


def is_within_intervals(intervals: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return whether each of ``times`` is within one of the sorted ``intervals``."""
    return intervals.ravel().searchsorted(times, side="right") % 2 == 1
