"""Check that a table without stated periods is consistent with the default 72-hour horizon.

A forecast is elevated on the days whose horizon contains an event. Outcomes only decide whether to
raise an error; they are never used to select the best-scoring period.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from replaylib.errors import InputError, format_argument
from replaylib.forecasts.horizon import DEFAULT_HORIZON_DAYS, DEFAULT_HORIZON_H
from replaylib.hindcast.cases import HindcastCase
from replaylib.inputs import time_utils

_LOOKBACK_DAYS = 14  # Before each event. The earlier week is the baseline.
_MIN_EVENTS = 5
_MIN_T_STATISTIC = 3
_LOW_RISE_RATIO, _HIGH_RISE_RATIO = 0.25, 0.75  # Relative to the last day's rise.


def check_default_horizon(cases: Sequence[HindcastCase], source: str) -> None:
    """Raise if forecasts are elevated for clearly fewer or more days before events than 3."""
    by_day = pd.DataFrame(
        [_compute_pre_onset_means(case, onset) for case in cases for onset in case.truth.onsets]
    )
    if by_day.empty:
        return
    rise = by_day.sub(by_day.iloc[:, _LOOKBACK_DAYS // 2 :].median(axis=1), axis=0)
    last_day = rise[0].dropna()
    if len(last_day) < _MIN_EVENTS or last_day.mean() <= _MIN_T_STATISTIC * last_day.sem():
        return
    rise_ratio = rise.mean() / last_day.mean()
    is_shorter = rise_ratio[DEFAULT_HORIZON_DAYS - 1] < _LOW_RISE_RATIO
    is_longer = (
        rise_ratio[DEFAULT_HORIZON_DAYS : 2 * DEFAULT_HORIZON_DAYS].mean() > _HIGH_RISE_RATIO
    )
    if is_shorter or is_longer:
        day_count = int((rise_ratio.fillna(1) >= _LOW_RISE_RATIO).cumprod().sum())
        raise InputError(
            f"{source}: what period is each forecast for? The table does not say, and it does not "
            f"look like the usual {DEFAULT_HORIZON_H} hours: the forecasts rise {day_count} day(s) "
            f"before events. Say, as in {format_argument('horizon_h', 24 * day_count)}, "
            "or add a column "
            "lead_h or valid_to"
        )


def _compute_pre_onset_means(case: HindcastCase, onset: int) -> np.ndarray:
    """Return the mean forecast on each day before ``onset``; NaN for a day without an issue."""
    times, values = case.table.issue_time, case.table.tested.value
    rows = slice(
        *times.searchsorted([onset - _LOOKBACK_DAYS * time_utils.DAY, onset], side="right")
    )
    day = (onset - times[rows]) // time_utils.DAY
    count = np.bincount(day, minlength=_LOOKBACK_DAYS)
    return np.where(count, np.bincount(day, values[rows], _LOOKBACK_DAYS) / count.clip(1), np.nan)
