"""``ObservationSet``: observations of one variable by site and valid period."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from replaylib.inputs.time_utils import DAY, HOUR, MONTH, CellMethod, get_month_bounds
from replaylib.inputs.times import TimezoneInfo
from replaylib.stats.aggregation import aggregate_rows

MIN_MONTH_S = 28 * DAY
_MIN_STEP_REPEATS = 9
_SERIES_STRIDE = 2**40  # Seconds. Exceeds any record, so series * stride + time sorts by series.


@dataclass(frozen=True, eq=False, kw_only=True)
class ObservationSet:
    """Non-missing values sorted by series and ``valid_end``. Times are Unix seconds.

    A *series* is one site's record. If forecasts have periods of several lengths, such as 3 h and
    6 h, a site has a series for each: series ``site + k * site_count`` has the k-th length.

    Attributes:
        sites: the site names; ``None`` if the source has no sites.
        series_index: each value's series.
        valid_start: the start of the period that the value is for.
        valid_end: its end, which is the time that the lookup methods match.
        cell_method: how a value summarizes its valid period.
        value: the values.
        clock: the source's name and time zone information.
        has_dates: whether the timestamps are dates, which start their periods.
        is_circular: whether the values are directions in degrees.
    """

    sites: Sequence[str] | None
    series_index: np.ndarray
    valid_start: np.ndarray
    valid_end: np.ndarray
    cell_method: CellMethod
    value: np.ndarray
    clock: TimezoneInfo
    has_dates: bool = False
    is_circular: bool = False

    @classmethod
    def from_arrays(
        cls,
        *,
        site_index: np.ndarray,
        valid_end: np.ndarray,
        value: np.ndarray,
        period_s: np.ndarray | int = 0,
        cell_method: CellMethod = "point",
        **attributes: Any,
    ) -> Self:
        """Build from unsorted rows, keeping the first of any with the same site and time."""
        keys, has_value = _compute_sort_keys(site_index, valid_end), ~np.isnan(value)
        rows: np.ndarray | slice = slice(None) if has_value.all() else np.flatnonzero(has_value)
        if not (keys[1:] > keys[:-1]).all():
            rows = np.flatnonzero(has_value)[np.unique(keys[rows], return_index=True)[1]]
        return cls(
            series_index=site_index[rows].astype(np.int64, copy=False),
            valid_start=(valid_end - period_s)[rows],
            valid_end=valid_end[rows],
            cell_method=cell_method,
            value=value[rows],
            **attributes,
        )

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        """Combine ``parts``, which have the same sites and one period length each."""
        offsets = parts[0].site_count * np.arange(len(parts))
        return replace(
            parts[0],
            series_index=np.concatenate(
                [part.series_index + offset for part, offset in zip(parts, offsets, strict=True)]
            ),
            valid_start=np.concatenate([part.valid_start for part in parts]),
            valid_end=np.concatenate([part.valid_end for part in parts]),
            value=np.concatenate([part.value for part in parts]),
        )

    @property
    def site_count(self) -> int:
        return len(self.sites or [None])

    @cached_property
    def period_s(self) -> np.ndarray:
        """The length of each valid period, in seconds."""
        return self.valid_end - self.valid_start

    @property
    def valid_time(self) -> np.ndarray:
        """The timestamp of each period: its start if that is a date, and otherwise its end."""
        return self.valid_start if self.has_dates else self.valid_end

    @cached_property
    def step_s(self) -> int:
        """The typical sampling interval (lower quartile); 0 if no series has two values."""
        intervals = np.diff(self.valid_end)[np.diff(self.series_index) == 0]
        return int(np.quantile(intervals, 0.25, method="lower")) if len(intervals) else 0

    def move_periods(self, valid_end: np.ndarray) -> Self:
        """Return a copy whose periods end at ``valid_end``, and keep their lengths."""
        return replace(self, valid_start=valid_end - self.period_s, valid_end=valid_end)

    def extend_to_steps(self, *, is_forward: bool, default_s: int) -> Self:
        """Give each instant the step of its series that it starts, or else ends.

        A series with one value has the step ``default_s``.
        """
        length = np.full_like(self.valid_end, default_s)
        for series in range(self.site_count):
            rows = self.get_series_slice(series)
            gaps = np.diff(self.valid_end[rows])
            if len(gaps):
                length[rows] = np.pad(
                    _compute_local_steps(gaps), (0, 1) if is_forward else (1, 0), "edge"
                )
        if is_forward:
            return replace(self, valid_end=self.valid_end + length)
        return replace(self, valid_start=self.valid_end - length)

    def aggregate(self, period_s: int, cell_method: CellMethod, end_times: np.ndarray) -> Self:
        """Apply ``cell_method`` over every period of ``period_s`` that the values cover exactly.

        Args:
            period_s: the length; ``MONTH`` for that of each calendar month.
            cell_method: a method other than ``point``.
            end_times: periods end on every day, but only at the times of day that these have.
        """
        if (self.period_s == period_s).all():
            return replace(self, cell_method=cell_method)
        is_end_time = np.zeros(DAY, bool)
        is_end_time[end_times % DAY] = True
        last = np.flatnonzero(is_end_time[self.valid_end % DAY])
        series, end = self.series_index[last], self.valid_end[last]
        start = end - (get_month_length(end) if period_s == MONTH else period_s)
        first = self._sort_keys.searchsorted(_compute_sort_keys(series, start), side="right")
        value, covered_s = aggregate_rows(
            self.value, self.period_s, first, last + 1, cell_method, is_circular=self.is_circular
        )
        is_complete = (self.valid_start[first] == start) & (covered_s == end - start)
        return self.from_arrays(
            sites=self.sites,
            site_index=series % self.site_count,
            valid_end=end,
            period_s=end - start,
            cell_method=cell_method,
            value=np.where(is_complete, value, np.nan),
            clock=self.clock,
            has_dates=self.has_dates,
            is_circular=self.is_circular,
        )

    @cached_property
    def _sort_keys(self) -> np.ndarray:
        return _compute_sort_keys(self.series_index, self.valid_end)

    def find_latest(
        self, series: np.ndarray, time: np.ndarray, *, within_s: np.ndarray | int
    ) -> np.ndarray:
        """Find the index of the last value at or before ``time``; -1 if over ``within_s`` old."""
        query_keys = _compute_sort_keys(series, time)
        index = self._sort_keys.searchsorted(query_keys, side="right") - 1
        age = query_keys - self._sort_keys[index]
        return np.where((age >= 0) & (age <= within_s), index, -1)

    def find_index(self, series: np.ndarray, time: np.ndarray) -> np.ndarray:
        """Find the index of the value at each ``series`` and ``time``; -1 if there is none."""
        return self.find_latest(series, time, within_s=0)

    def find_next(self, series: np.ndarray, time: np.ndarray) -> np.ndarray:
        """Find the index of the first value of ``series`` at or after ``time``, or of its last."""
        index = self._sort_keys.searchsorted(_compute_sort_keys(series, time))
        series_ends = self.series_index.searchsorted(np.arange(self.site_count), side="right")
        return np.minimum(index, series_ends[series] - 1)

    def get_values(self, index: np.ndarray) -> np.ndarray:
        return np.where(index >= 0, self.value[index], np.nan)

    def get_series_slice(self, series: int) -> slice:
        start, stop = (self.series_index.searchsorted(series, side) for side in ("left", "right"))
        return slice(start, stop)


def get_month_length(end: np.ndarray) -> np.ndarray:
    """Return the length of the calendar month that ends near each of ``end``."""
    month_start, month_end = get_month_bounds(end - MONTH // 2)
    return month_end - month_start


def _compute_local_steps(gaps: np.ndarray) -> np.ndarray:
    """Return the sampling step at each of ``gaps``, the intervals between a series' values.

    A longer interval is a change of step only if ``_MIN_STEP_REPEATS`` of them follow each other.
    Otherwise values are missing. A day stays 24 hours when summer time begins or ends.
    """
    if gaps.min() == gaps.max():
        return gaps
    from scipy.ndimage import grey_opening

    padded = np.pad(gaps, _MIN_STEP_REPEATS, "constant")  # Zeros, so that no run leaves the record.
    steps = grey_opening(padded, min(_MIN_STEP_REPEATS, len(gaps)))[
        _MIN_STEP_REPEATS:-_MIN_STEP_REPEATS
    ]
    return np.where(np.abs(steps - DAY) == HOUR, DAY, steps)


def _compute_sort_keys(series_index: np.ndarray, time: np.ndarray) -> np.ndarray:
    return series_index.astype(np.int64, copy=False) * _SERIES_STRIDE + time
