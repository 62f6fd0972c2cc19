"""Inference of a tracker's scan interval from its timestamps."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from replaylib.stats.clear_mot import NO_INDEX, find_previous_rows

JITTER_TOLERANCE = 0.3  # Maximum deviation of a step from a whole number of intervals.
_MIN_TIMESTAMP_COUNT = 3  # Fewer timestamps do not determine an interval.
_MIN_STEP_COUNT = 10
_MAX_SHORT_STEP_FRACTION = 0.15  # This fraction of steps may be shorter than the interval.
_DOMINANT_FRACTION, _HIGH_FRACTION = 0.6, 0.9
_MAX_CYCLE_STEPS = 50
_MAX_SAMPLED_STEPS = 2000


class ScanClock(NamedTuple):
    """The scan timing of a tracker.

    Attributes:
        interval: The typical time between scans.
        max_scan_gap: The longest gap between scans that implies no skipped scan.
        is_regular: Whether the scans occur at multiples of the interval.
        alternative_interval: Another interval that fits the timestamps equally well, if any.
    """

    interval: float
    max_scan_gap: float
    is_regular: bool = True
    alternative_interval: float | None = None

    @classmethod
    def from_interval(cls, interval: float, *, alternative_interval: float | None = None) -> Self:
        """Create a regular clock, on which a gap over 1.5 * ``interval`` is a skipped scan."""
        return cls(
            float(interval), 1.5 * float(interval), alternative_interval=alternative_interval
        )


def infer_scan_clock(
    times: np.ndarray, tracks: np.ndarray, *, truth_step: float
) -> ScanClock | None:
    """Infer the clock from the sorted ``times``; return ``None`` if they determine none.

    A row whose entry in ``tracks`` is ``NO_INDEX`` only marks that a scan occurred.
    """
    gaps = np.diff(times)
    gaps = gaps[gaps > 0]
    if len(gaps) + 1 < _MIN_TIMESTAMP_COUNT:
        candidate_steps = [step for step in (truth_step, *gaps) if step]
        return ScanClock.from_interval(min(candidate_steps)) if candidate_steps else None

    # Prefer steps within tracks, since a scan may give each track its own timestamp.
    previous = find_previous_rows(tracks, tracks != NO_INDEX)
    rows = np.flatnonzero((previous != NO_INDEX) & (times > times[previous]))
    by_track = len(rows) >= max(_MIN_STEP_COUNT, len(times) / 10) and tracks.min() != NO_INDEX
    steps = times[rows] - times[previous[rows]] if by_track else gaps

    interval, fraction = _find_shortest_common_step(steps)
    slower_interval = (
        _find_slower_track_interval(steps, tracks[rows], interval)
        if by_track and fraction < 0.99
        else None
    )
    if fraction >= _DOMINANT_FRACTION:
        return ScanClock.from_interval(interval, alternative_interval=slower_interval)
    base_period = _find_base_period(steps, interval, n_independent=len(gaps))
    if base_period is None:
        return _build_irregular_clock(steps)
    # Ambiguous: either at least half of the scans were skipped, or several sensors alternate.
    if steps.mean() > 1.75 * base_period and _is_periodic(gaps, base_period / 2):
        return ScanClock.from_interval(
            base_period, alternative_interval=float(np.quantile(steps, _HIGH_FRACTION))
        )
    return ScanClock.from_interval(base_period, alternative_interval=slower_interval)


def _find_shortest_common_step(steps: np.ndarray) -> tuple[float, float]:
    """Return the shortest common step, which is robust to skipped scans, and its frequency."""
    interval = np.quantile(steps, _MAX_SHORT_STEP_FRACTION, method="lower")
    if np.mean(np.abs(steps / interval - 1) < JITTER_TOLERANCE) < _DOMINANT_FRACTION:
        shortest = np.quantile(steps, 0.02, method="lower")
        is_a_multiple = np.abs(steps / shortest - np.rint(steps / shortest)) < 0.01
        interval = shortest if is_a_multiple.all() else interval
    for _ in range(2):
        is_similar = np.abs(steps / interval - 1) < 0.45
        interval = steps[is_similar].mean()
    return float(interval), float(is_similar.mean())


def _find_base_period(
    steps: np.ndarray, initial_interval: float, *, n_independent: int
) -> float | None:
    """Return the interval of which ``steps`` are integer multiples, if the fit is significant."""
    steps = steps[:: len(steps) // _MAX_SAMPLED_STEPS + 1]
    intervals = initial_interval * np.append(1, np.linspace(0.8, 1.25, 90))
    fits = np.cos(2 * np.pi * steps / intervals[:, None]).mean(axis=1)
    min_fit = np.clip(3 / n_independent**0.5, 0.25, _HIGH_FRACTION)
    return float(intervals[fits.argmax()]) if fits.max() >= min_fit else None


def _build_irregular_clock(steps: np.ndarray) -> ScanClock:
    median, long_step = np.quantile(steps, [0.5, 0.95], method="lower")
    max_scan_gap = float(min(3 * long_step, 10 * median))
    return ScanClock(float(steps[steps <= max_scan_gap].mean()), max_scan_gap, is_regular=False)


def _find_slower_track_interval(
    steps: np.ndarray, tracks: np.ndarray, interval: float
) -> float | None:
    """Return the longest regular step of any track, if it is over 2.5 * ``interval``."""
    is_long = steps > 2.5 * interval
    counts, n_long = np.bincount(tracks), np.bincount(tracks, is_long)
    rows = ((counts >= _MIN_STEP_COUNT) & (n_long >= _HIGH_FRACTION * counts))[tracks]
    if not rows.any():
        return None
    track_medians = pd.Series(steps[rows]).groupby(tracks[rows]).transform("median")
    is_regular = (np.abs(steps[rows] / track_medians - 1) < 0.1).groupby(tracks[rows]).transform(
        "mean"
    ) > 0.8
    return float(track_medians[is_regular].max()) if is_regular.any() else None


def _is_periodic(gaps: np.ndarray, tolerance: float) -> bool:
    cycles = range(2, min(_MAX_CYCLE_STEPS, len(gaps) // 3) + 1)
    return any(
        np.mean(np.abs(gaps[lag:] - gaps[:-lag]) <= tolerance) >= _HIGH_FRACTION for lag in cycles
    )
