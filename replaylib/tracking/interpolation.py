"""Linear interpolation of the true objects' trajectories."""

from functools import cached_property

import numpy as np
import pandas as pd

from replaylib.stats.indexing import build_composite_key
from replaylib.tracking.positions import TIME_DECIMALS
from replaylib.tracking.timed_rows import TimedRows

DEFAULT_GAP_IN_STEPS = 1.5  # Allows for jitter, but not for a missing row.
TIME_TOLERANCE = 1e-6
_IRREGULAR_GAP_IN_STEPS = 10  # For a truth sampled at random times.
_MIN_STEP_COUNT = 10  # Minimum sample size for a median step.


class TruthTrajectories:
    """Piecewise linear trajectories through the truth rows.

    Args:
        truth: The rows, sorted by time.
        max_gap: The longest gap to interpolate across; ``None`` for 1.5 local median steps.

    Attributes:
        truth: The rows, sorted by object and then by time.
        median_step: The median step of all objects; 0 if none has two rows.
        local_steps: The median step around each row, which is longer where the rows are sparser.
        max_gap: The longest gap that may be interpolated across, over all rows.
        is_connected: Whether the gap from each row to the next is interpolated.
    """

    def __init__(self, truth: TimedRows, max_gap: float | None) -> None:
        self.truth = truth.select_rows(np.argsort(truth.identity, kind="stable"))
        self._sort_keys = build_composite_key(self.truth.identity, self.truth.times)
        self._gaps = np.diff(self.truth.times, append=np.nan)  # To the object's next row, or NaN.
        self._gaps[np.diff(self.truth.identity, append=-1) != 0] = np.nan
        self.median_step = _compute_median_step(self._gaps, truth.times)
        self.local_steps = _compute_local_steps(self._gaps, self.median_step)
        max_gaps = _compute_max_gaps(self._gaps, self.local_steps) if max_gap is None else max_gap
        self.max_gap = float(np.max(max_gaps))
        self.is_connected = self._gaps <= max_gaps + TIME_TOLERANCE

    @cached_property
    def _velocities(self) -> np.ndarray:
        """Forward-difference velocities; backward differences at the end of a segment."""
        displacements = np.diff(self.truth.coordinates, axis=0, append=0)
        if self.truth.is_geographic:  # Wrap longitude differences at the antimeridian.
            displacements[:, 1] -= 360 * np.rint(displacements[:, 1] / 360)
        is_connected = self.is_connected[:, None]
        forward = np.where(is_connected, displacements / self._gaps[:, None], 0)
        return np.where(is_connected, forward, np.roll(forward, 1, axis=0))

    def interpolate_rows(
        self, objects: np.ndarray, times: np.ndarray
    ) -> tuple[TimedRows, np.ndarray]:
        """Interpolate each of ``objects`` at the corresponding one of ``times``.

        Returns:
            The rows, and a mask of those within a *segment*: a run of connected truth rows. The
            others are extrapolated from the nearest end of a segment.
        """
        truth, keys = self.truth, build_composite_key(objects, times)
        row = (self._sort_keys.searchsorted(keys, side="right") - 1).clip(0)
        row += truth.identity[row] != objects  # The time is before the object's first row.
        elapsed = times - truth.times[row]
        is_known = (elapsed == 0) | (self.is_connected[row] & (elapsed > 0))
        row += ~is_known & (elapsed > self._gaps[row] / 2)  # The row after the gap is nearer.
        coordinates = truth.coordinates.take(row, axis=0)
        if elapsed.any():
            coordinates += self._velocities[row] * (times - truth.times[row])[:, None]
        rows = TimedRows(truth.rows[row], times, objects, coordinates, truth.is_geographic)
        return rows, is_known


def _compute_median_step(gaps: np.ndarray, times: np.ndarray) -> float:
    steps = gaps[~np.isnan(gaps)]
    if not len(steps):
        return 0.0
    # In a small sample, one long gap can skew the median, so also use the shared timestamps.
    if len(steps) < _MIN_STEP_COUNT and len(np.unique(times)) < len(times):
        return float(min(np.median(steps), np.median(np.diff(np.unique(times)))))
    return float(np.median(steps))


def _compute_local_steps(gaps: np.ndarray, median_step: float) -> np.ndarray:
    has_long_gaps = (gaps > DEFAULT_GAP_IN_STEPS * median_step).any()
    if not has_long_gaps or np.isfinite(gaps).sum() < _MIN_STEP_COUNT:
        return np.full(len(gaps), median_step)
    windows = pd.Series(gaps).rolling(_MIN_STEP_COUNT + 1, _MIN_STEP_COUNT // 2 + 1, center=True)
    return np.fmax(median_step, windows.median().to_numpy())


def _compute_max_gaps(gaps: np.ndarray, local_steps: np.ndarray) -> np.ndarray:
    """Return the default longest gap to interpolate across, after each row."""
    relative_gaps = (gaps / np.maximum(local_steps, TIME_TOLERANCE))[~np.isnan(gaps)]
    is_irregular = (
        len(relative_gaps) > 3 * _MIN_STEP_COUNT and np.mean(np.abs(relative_gaps - 1) < 0.5) < 0.45
    )
    factor = _IRREGULAR_GAP_IN_STEPS if is_irregular else DEFAULT_GAP_IN_STEPS
    return (factor * local_steps).round(TIME_DECIMALS)
