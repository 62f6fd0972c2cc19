"""The reference forecasts of an evaluation, scored for each of its forecasts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from replaylib.forecasts.forecast_set import ForecastSet
from replaylib.forecasts.observation_set import ObservationSet
from replaylib.forecasts.quantities.damped_persistence import score_damped_persistence
from replaylib.forecasts.quantities.encompassing import (
    compute_combination_gains,
    compute_encompassing_p_value,
)
from replaylib.forecasts.quantities.reference_forecasts import (
    CLIMATOLOGY,
    MAX_PERSISTENCE_AGE_S,
    PERSISTENCE,
    BaselineScores,
    score_climatology,
    score_persistence,
)
from replaylib.inputs import time_utils
from replaylib.stats.circular import wrap_difference
from replaylib.stats.ensembles import compute_quantiles
from replaylib.stats.quantiles import MEDIAN

_ENSEMBLE_LEVELS = np.array([1, 3, 5]) / 6  # The midpoints of the terciles.


@dataclass(frozen=True, eq=False, kw_only=True)
class BaselineScorer:
    """Scores what can be forecast from the date, the time of day and the last observation.

    Attributes:
        table: the forecasts that have an observation.
        observations: the whole observed record.
        position: each forecast's index in ``observations``.
        thresholds: a row for each threshold, with its value for each forecast.
        is_ensemble: whether each forecast has more than one member.
        groups: the row indices of each site and lead.
    """

    table: ForecastSet
    observations: ObservationSet
    position: np.ndarray
    thresholds: np.ndarray
    is_ensemble: np.ndarray
    groups: list[np.ndarray]

    def score_baseline(self, name: str) -> BaselineScores:
        """Score a baseline as a forecast of the tested kind, for fairness.

        Its ``crps`` is that of its distribution against an ensemble, its WIS at the same levels
        against quantiles, and the absolute error of its median against a single value.
        """
        tested = self.table.tested
        if name == CLIMATOLOGY:
            scores = self._score_climatology()
        elif name == PERSISTENCE:
            scores = score_persistence(self._last, self._observed, self.thresholds, self._levels)
        else:
            scores = score_damped_persistence(
                self.groups,
                last=self._last,
                observed=self._observed,
                valid_time=self._valid_time,
                thresholds=self.thresholds,
                levels=self._levels,
                is_circular=self.observations.is_circular,
            )
        is_scored = ~np.isnan(tested.value.T) if tested.quantile_levels else True
        wis = 2 * scores.pinball_loss.mean(axis=0, where=is_scored)
        crps = np.where(self.is_ensemble, scores.crps, wis)
        return scores._replace(crps=crps, pinball_loss=np.empty(0))  # The report needs no more.

    def compute_p_value(self, rows: np.ndarray) -> float:
        """Test the null hypothesis that the forecasts in ``rows`` have no other information."""
        return compute_encompassing_p_value(self._gains[:, rows], self._valid_time[rows])

    @cached_property
    def _gains(self) -> np.ndarray:
        """The result of ``compute_combination_gains``; NaN without a recent last observation.

        After a gap in the record, the forecast may use an observation that the surrogate lacks.
        """
        record, gains = self.observations, np.full((2, len(self.table)), np.nan)
        age_s = record.valid_end[self.position] - record.valid_end[self._last_index]
        for group in self.groups:
            rows = group[self._last_index[group] >= 0]
            if len(rows):
                rows = rows[age_s[rows] <= np.median(age_s[rows]) + record.step_s / 2]
                gains[:, rows] = compute_combination_gains(
                    *self._get_quantiles(rows),
                    observed=self._observed[rows],
                    last=self._last[rows],
                    valid_time=self._valid_time[rows],
                    is_circular=record.is_circular,
                )
        return gains

    def _get_quantiles(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the forecasts in ``rows`` as quantiles with none missing, and their levels."""
        values, last = self.table.tested.value[rows], self._last[rows, None]
        if self.observations.is_circular:
            values = last + wrap_difference(values - last)
        if not self.table.tested.quantile_levels:
            levels = _ENSEMBLE_LEVELS if self.is_ensemble[rows].any() else MEDIAN
            return compute_quantiles(values, levels), levels
        if np.isnan(values).any():
            by_level = pd.DataFrame(values.T, self._levels)
            values = by_level.interpolate("index", limit_direction="both").to_numpy().T
        return values.astype(float), self._levels

    @cached_property
    def _levels(self) -> np.ndarray:
        return np.array(self.table.tested.quantile_levels or MEDIAN)

    @cached_property
    def _valid_time(self) -> np.ndarray:
        return self.observations.valid_time[self.position]

    @cached_property
    def _last(self) -> np.ndarray:
        return self.observations.get_values(self._last_index)

    @cached_property
    def _last_index(self) -> np.ndarray:
        """The last observation whose period had ended by each issue time; -1 if there is none."""
        table, record = self.table, self.observations
        known_until = table.issue_time if table.observed_until is None else table.observed_until
        if table.has_daily_valid_times and table.time_format != "times":
            known_until = known_until + time_utils.DAY  # An issue date lasts until its end.
        cutoff = np.minimum(known_until, np.minimum(table.valid_start, table.valid_end - 1))
        series = record.series_index[self.position]
        max_age_s = np.maximum(MAX_PERSISTENCE_AGE_S, table.period_s)
        return record.find_latest(series, cutoff, within_s=max_age_s)

    @cached_property
    def _observed(self) -> np.ndarray:
        """The verifying observations. A direction is unwrapped to within 180 of the last one."""
        observed = self.observations.value[self.position]
        if self.observations.is_circular:
            return self._last + wrap_difference(observed - self._last)
        return observed

    def _score_climatology(self) -> BaselineScores:
        """Score climatology once per observation, and broadcast to the forecasts."""
        row_by_observation = np.full(len(self.observations.value), -1)
        row_by_observation[self.position] = np.arange(len(self.table))
        used = np.flatnonzero(row_by_observation >= 0)
        scores = score_climatology(
            self.observations, used, self.thresholds[:, row_by_observation[used]], self._levels
        )
        rows = (row_by_observation >= 0).cumsum()[self.position] - 1
        return BaselineScores(*(array[..., rows] for array in scores))
