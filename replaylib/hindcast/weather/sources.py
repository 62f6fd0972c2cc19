"""Sources of the future weather that a model receives after each forcing step."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from replaylib.forecasts.forecast_set import CellMethod
from replaylib.hindcast.forcing.series import PRECIP, WEATHER_COLUMNS, Forcing
from replaylib.hindcast.known import ArraysByName, FutureWeather, aggregate_by_day
from replaylib.inputs import time_utils

_CHUNK_ROWS = 5_000
_EXTREME_UFUNCS = {"max": np.maximum, "min": np.minimum}


class WeatherSource(Protocol):
    def get_future_weather(self, rows: np.ndarray, step_count: int) -> FutureWeather:
        """Return the weather of the ``step_count`` steps after each of the forcing's ``rows``."""


@dataclass(frozen=True, eq=False)
class PerfectWeather:
    """Observed weather used as a forecast (perfect forcing)."""

    forcing: Forcing

    def get_future_weather(
        self, rows: np.ndarray, step_count: int, *, visible_steps: np.ndarray | None = None
    ) -> FutureWeather:
        """Past ``visible_steps`` or the record's end, precipitation is 0 and the rest persists."""
        steps = rows[:, None] + np.arange(1, step_count + 1)
        last_step = np.minimum(
            rows + (step_count if visible_steps is None else visible_steps), len(self.forcing) - 1
        )
        clamped_steps, columns = np.minimum(steps, last_step[:, None]), self.forcing.columns
        values = {name: columns[name][clamped_steps] for name in WEATHER_COLUMNS if name in columns}
        if PRECIP in values:
            values[PRECIP][steps > last_step[:, None]] = 0.0
        members = {name: array[:, np.newaxis] for name, array in values.items()}
        return FutureWeather(values, members, self.forcing.times[rows] + float(self.forcing.step))


@dataclass(frozen=True, eq=False)
class WeatherForecasts:
    """Weather forecasts of one site, indexed by run for lookup during a replay.

    A *run* is the set of forecasts with one issue time.

    Attributes:
        forcing: the series to whose steps the forecasts are resampled.
        issue_time: each run's issue time, ascending, in Unix seconds.
        arrival_time: the time from which each run is available.
        origin: each run's reference time: its issue time, or the start of its issue day.
        edges: the period boundaries, in seconds after ``origin``.
        values: per variable, a (run, member, period) array.
        cell_methods: per variable, whether a value is the sum, mean, max or min of its period.
    """

    forcing: Forcing
    issue_time: np.ndarray
    arrival_time: np.ndarray
    origin: np.ndarray
    edges: np.ndarray
    values: Mapping[str, np.ndarray]
    cell_methods: Mapping[str, CellMethod]

    def find_latest_run(self, times: np.ndarray) -> np.ndarray:
        """Return the latest-issued run available at each of ``times``; -1 if none or expired."""
        by_arrival = np.argsort(self.arrival_time, kind="stable")
        arrived_count = self.arrival_time[by_arrival].searchsorted(times, side="right")
        run = np.append(-1, np.maximum.accumulate(by_arrival))[arrived_count]
        covers_next_step = times + self.forcing.step <= self.origin[run] + self.edges[-1]
        return np.where(covers_next_step, run, -1)

    def get_future_weather(self, rows: np.ndarray, step_count: int) -> FutureWeather:
        """Resample the latest run at each of ``rows``. A step that is not fully covered is NaN."""
        step = self.forcing.step
        times = self.forcing.start + (rows + 1) * step
        run = self.find_latest_run(times)
        age = times - self.origin[run]
        members = {
            name: np.full((len(rows), values.shape[1], step_count), np.nan)
            for name, values in self.values.items()
        }
        for seconds in np.unique(age[run >= 0]):
            issues = np.flatnonzero((age == seconds) & (run >= 0))
            step_edges = seconds + step * np.arange(step_count + 1)
            for name, values in self.values.items():
                members[name][issues] = _resample_to_steps(
                    values[run[issues]], self.edges, step_edges, self.cell_methods[name]
                )
        means = {name: _compute_ensemble_mean(array) for name, array in members.items()}
        return FutureWeather(means, members, np.where(run >= 0, self.issue_time[run], np.nan))

    def aggregate_by_day(self, step_count: int) -> ArraysByName:
        """Return the forecast after every forcing step, aggregated by day over ``step_count``."""
        per_day, row_count = time_utils.DAY // self.forcing.step, len(self.forcing)
        daily_forecasts = {
            name: np.full((row_count, -(-step_count // per_day)), np.nan) for name in self.values
        }
        covered = np.flatnonzero(self.find_latest_run(self.forcing.times + self.forcing.step) >= 0)
        for start in range(0, len(covered), _CHUNK_ROWS):
            rows = covered[start : start + _CHUNK_ROWS]
            for name, values in self.get_future_weather(rows, step_count).items():
                daily_forecasts[name][rows] = aggregate_by_day(name, values, per_day)
        return daily_forecasts


def _resample_to_steps(
    values: np.ndarray, edges: np.ndarray, step_edges: np.ndarray, cell_method: CellMethod
) -> np.ndarray:
    """Resample the last axis of ``values`` from ``edges`` to ``step_edges`` by overlap."""
    starts, ends = step_edges[:-1], step_edges[1:]
    overlaps = np.minimum(ends[:, None], edges[1:]) - np.maximum(starts[:, None], edges[:-1])
    weights = overlaps / (np.diff(edges) if cell_method == "sum" else (ends - starts)[:, None])
    extreme = _EXTREME_UFUNCS.get(cell_method)
    initial_value = 0.0 if extreme is None else -extreme(-np.inf, np.inf)
    resampled = np.full((*values.shape[:-1], len(starts)), initial_value)
    for step, period in zip(*np.nonzero(overlaps > 0), strict=True):
        if extreme is None:
            resampled[..., step] += weights[step, period] * values[..., period]
        else:
            resampled[..., step] = extreme(resampled[..., step], values[..., period])
    resampled[..., (starts < edges[0]) | (ends > edges[-1])] = np.nan
    return resampled


def _compute_ensemble_mean(members: np.ndarray) -> np.ndarray:
    """Average ``members`` sequentially, so that rounding does not depend on the batch size."""
    total, count = np.zeros((2, len(members), members.shape[2]))
    for member in members.swapaxes(0, 1):
        total += np.nan_to_num(member)
        count += ~np.isnan(member)
    return np.where(count > 0, total / count.clip(1), np.nan)
