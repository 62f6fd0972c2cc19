"""Analogue forecasts: future weather sampled from what followed similar past days."""

from collections.abc import Iterator
from functools import cached_property, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from replaylib.hindcast.forcing.series import PRECIP, TEMP
from replaylib.hindcast.known import IssueBatch, Known
from replaylib.hindcast.models.catchment import WeatherOutlook, compute_snow_gain
from replaylib.hindcast.models.series import (
    aggregate_trailing_day,
    compute_trailing_sum,
    forward_fill,
    get_trailing_windows,
    shift_series,
)
from replaylib.inputs import time_utils
from replaylib.stats.indexing import sort_into_groups

MAX_ANALOGUES = 256
MIN_ANALOGUE_DAYS = 40
WET_DAY_MM = 1
SEASON_TOLERANCE_MONTHS = 1.25
CLASS_SHAPE = (12, 2, 2)  # The month, dry or wet, and cold or warm.


class WeatherAnalogues:
    """The weather after each past step, matched by month, wet or dry, and warm or cold.

    Attributes:
        outlook: the weather over the horizon after each step.
        is_complete: whether each step's horizon and preceding day have no gap.
    """

    def __init__(self, known: Known) -> None:
        steps_per_day, n_days = known.steps_per_day, known.setup.horizon_days
        horizon_steps = n_days * steps_per_day
        temp = forward_fill(known["temp_c"])
        day_rain, day_temp = (
            aggregate_trailing_day(name, known[name], steps_per_day) for name in (PRECIP, TEMP)
        )
        daily_terms = (day_rain, day_temp, compute_snow_gain(day_rain, day_temp, step_days=1))
        self.outlook = WeatherOutlook.from_daily_weather(
            *(stack_lead_days(daily, steps_per_day, n_days) for daily in daily_terms)
        )

        gap_counts = compute_trailing_sum(
            np.isnan(known["precip_mm"] + known["temp_c"]), steps_per_day + horizon_steps
        )
        has_horizon = np.arange(len(known)) < len(known) - horizon_steps
        self.is_complete = has_horizon & (shift_series(gap_counts, -horizon_steps) == 0)
        if not self.is_complete.any():
            raise ValueError(
                f"the training period has no {n_days + 1} consecutive days of complete weather"
            )

        season = time_utils.to_year_fraction(known.ends)
        month = (season * 12).astype(int)
        self._monthly_mean_c = np.bincount(month, temp, 12) / np.bincount(month, minlength=12).clip(
            1
        )
        self._complete_steps = np.flatnonzero(self.is_complete)
        self._season, self._temp = season, temp.copy()
        self._wet = day_rain >= WET_DAY_MM
        self._min_sample_size = MIN_ANALOGUE_DAYS * steps_per_day

    def sample_for_batch(
        self, batch: IssueBatch, temp_c: np.ndarray
    ) -> Iterator[tuple[np.ndarray, WeatherOutlook]]:
        """Yield the indices of each class of issues in ``batch``, and its weather sequences.

        ``temp_c`` is the latest temperature at each issue.
        """
        last_day = get_trailing_windows(
            batch.known["precip_mm"], batch.rows, batch.known.steps_per_day
        )
        wet = sum(last_day.T) >= WET_DAY_MM
        months = (time_utils.to_year_fraction(batch.issue_times) * 12).astype(int)
        warm = temp_c > self._monthly_mean_c[months]
        order, groups = sort_into_groups(np.ravel_multi_index((months, wet, warm), CLASS_SHAPE))
        for class_index, group in groups.items():
            steps = self._steps_by_class[class_index]
            yield order[group], self.outlook.select_sequences(steps)

    @cached_property
    def _steps_by_class(self) -> list[np.ndarray]:
        """The analogue steps of each class in ``CLASS_SHAPE``, in row-major order."""
        steps_by_class = []
        for month, mean_c in enumerate(self._monthly_mean_c):
            season = self._find_season_steps(month)
            is_wet = self._wet[season]
            for same_wetness in (season[~is_wet], season[is_wet]):
                is_warm = self._temp[same_wetness] > mean_c
                steps_by_class += [
                    self._sample_steps([same_warmth, same_wetness, season])
                    for same_warmth in (same_wetness[~is_warm], same_wetness[is_warm])
                ]
        return steps_by_class

    def _find_season_steps(self, month: int) -> np.ndarray:
        """Return the complete steps near the zero-based ``month``."""
        years_from_middle = np.abs(self._season - (month + 0.5) / 12)
        circular_distance = np.minimum(years_from_middle, 1 - years_from_middle)
        return np.flatnonzero(
            self.is_complete & (circular_distance <= SEASON_TOLERANCE_MONTHS / 12)
        )

    def _sample_steps(self, nested_classes: list[np.ndarray]) -> np.ndarray:
        """Return evenly spaced steps from the first of ``nested_classes`` that has enough."""
        large_classes = (steps for steps in nested_classes if len(steps) >= self._min_sample_size)
        steps = next(large_classes, self._complete_steps)
        return steps[_get_sample_indices(len(steps))]


@lru_cache(maxsize=1024)
def _get_sample_indices(step_count: int) -> np.ndarray:
    """Return up to ``MAX_ANALOGUES`` evenly spaced indices below ``step_count``."""
    return np.linspace(0, step_count - 1, min(step_count, MAX_ANALOGUES)).astype(int)


def stack_lead_days(
    daily: np.ndarray, steps_per_day: int, n_days: int, *, latency_steps: int = 0
) -> np.ndarray:
    """Return the value of ``daily`` at the end of each lead day, for each step.

    The last axis becomes (lead day, step). The series is delayed by ``latency_steps``, and padded
    with its last value.
    """
    padding = daily[..., -1:].repeat(n_days * steps_per_day + latency_steps, axis=-1)
    shifts = sliding_window_view(np.append(daily, padding, axis=-1), daily.shape[-1], axis=-1)
    return shifts[..., steps_per_day + latency_steps :: steps_per_day, :]
