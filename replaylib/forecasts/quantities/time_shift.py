"""Detect a one-step offset between forecast and observation timestamps.

The usual cause is that one labels the start of its period, and the other the end.
"""

from typing import NamedTuple

import numpy as np

from replaylib.forecasts.observation_set import ObservationSet

_TESTED_LEAD_COUNT = 3  # The shortest leads, which are the most sensitive to timing.
_MIN_PAIRS = 30
_MIN_GAIN = 0.1  # Of the mean absolute error.
_BLOCK_COUNT = 10
_CRITICAL_T = 3.25  # The 0.995 quantile of Student's t, for ten blocks.


class TimeShift(NamedTuple):
    """Adding ``seconds`` to the observations' times removes ``gain`` of one lead's error."""

    seconds: int
    gain: float
    lead_s: int


def detect_time_shift(
    observations: ObservationSet,
    *,
    site: np.ndarray,
    valid_time: np.ndarray,
    lead_s: np.ndarray,
    forecast: np.ndarray,
) -> TimeShift | None:
    """Find a one-step shift whose error is significantly below no shift, and below two steps.

    A persistence-like forecast also matches the previous step. So that shift is accepted at a lead
    of one step only if there is no longer lead, which would distinguish the two causes.
    """
    step, leads = observations.step_s, np.unique(lead_s)
    candidates = []
    for lead in leads[:_TESTED_LEAD_COUNT].tolist() if step else []:
        rows = np.flatnonzero(lead_s == lead)
        query_times = valid_time[rows] - step * np.arange(-2, 3)[:, None]
        observed = observations.get_values(observations.find_index(site[rows], query_times))
        errors = np.abs(observed - forecast[rows])[:, np.argsort(valid_time[rows], kind="stable")]
        errors = errors[:, ~np.isnan(errors).any(axis=0)]
        for steps in (-1, 1):
            may_be_persistence = steps == 1 and lead <= step < leads[-1]
            gain = _compute_significant_gain(errors[2], errors[2 + steps], errors[2 + 2 * steps])
            if gain and not may_be_persistence:
                candidates.append(TimeShift(steps * step, gain, lead))
    return max(candidates, key=lambda shift: shift.gain, default=None)


def _compute_significant_gain(
    unshifted: np.ndarray, shifted: np.ndarray, shifted_twice: np.ndarray
) -> float:
    """Return the fraction of error that a shift removes; 0 if small or not significant."""
    if len(unshifted) < _MIN_PAIRS or not unshifted.any() or shifted_twice.sum() <= shifted.sum():
        return 0
    gain = float(1 - shifted.sum() / unshifted.sum())
    block_means = np.array(
        [block.mean() for block in np.array_split(unshifted - shifted, _BLOCK_COUNT)]
    )
    is_significant = block_means.mean() > _CRITICAL_T * block_means.std(ddof=1) / _BLOCK_COUNT**0.5
    return gain if gain >= _MIN_GAIN and is_significant else 0
