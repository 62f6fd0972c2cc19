"""Warning counts, and scores as a function of the warning threshold."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from replaylib.hindcast.cases import HindcastCase
from replaylib.inputs import time_utils
from replaylib.stats.decisions import get_warning_bound, is_warning


class WarningCounts(NamedTuple):
    """Counts of warnings. Contiguous issues that warn count as one, as does each listed warning.

    Attributes:
        count: the number of warnings.
        false: those with no event within the horizon of any of their issues.
        site_years: the scored years, summed over sites and hazards.
    """

    count: int  # type: ignore[assignment]
    false: int
    site_years: float

    @property
    def per_year(self) -> float:
        """The warnings in a year at one site."""
        return self.count / self.site_years

    @property
    def false_per_year(self) -> float:
        """The false warnings in a year at one site."""
        return self.false / self.site_years


def count_warnings(cases: Iterable[HindcastCase], model: str, multiple: float = 1) -> WarningCounts:
    """Count the warnings of ``model`` over scored issues, at ``multiple`` times the threshold."""
    total_count = verified_count = 0
    site_years = 0.0
    for case in cases:
        is_scored = np.isfinite(case.outcomes)
        if model in case.warnings:
            scores = case.warnings[model].verify_threshold(multiple)
            total_count += scores.warning_count
            verified_count += scores.verified_count
        else:
            forecasts = case.table.models[model]
            warned = is_warning(forecasts.value, multiple * forecasts.threshold) & is_scored
            is_start = warned & ~np.append(False, warned[:-1] & case.is_contiguous)
            total_count += int(is_start.sum())
            verified_count += len(np.unique(is_start.cumsum()[warned & (case.outcomes == 1)]))
        seconds = (
            case.active_duration_s[is_scored].sum()
            + case.missing_issue_count * case.issue_interval_s
        )
        months_on_record = len(set(case.truth.months or range(12)))
        site_years += seconds / (time_utils.YEAR_DAYS * time_utils.DAY * months_on_record / 12)
    return WarningCounts(total_count, total_count - verified_count, float(site_years))


class ThresholdSweep(NamedTuple):
    """Sufficient statistics for scoring at any warning threshold.

    The threshold varies by site and year, so forecasts are stored as multiples of it.

    Attributes:
        non_event_forecasts: each forecast that no event followed.
        non_event_seconds: the time for which each of those was in force.
        last_forecasts: for each event, the forecast in force just before it.
        running_minima: for each issue before an event, the minimum forecast from it to the onset.
        lead_increments_h: the lead time that this issue adds if it and all later ones warn.
    """

    non_event_forecasts: np.ndarray
    non_event_seconds: np.ndarray
    last_forecasts: np.ndarray
    running_minima: np.ndarray
    lead_increments_h: np.ndarray

    @classmethod
    def from_cases(cls, cases: list[HindcastCase], model: str) -> Self:
        """Collect the statistics of the forecasts of ``model`` in ``cases``."""
        parts = [cls._from_case(case, model) for case in cases]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def _from_case(cls, case: HindcastCase, model: str) -> Self:
        if model in case.warnings:
            return cls._from_warnings(case, model)
        forecasts, is_non_event = case.event_view_table.models[model], case.outcomes == 0
        multiple = forecasts.value / forecasts.threshold
        multiple = np.where(forecasts.is_warning, np.maximum(multiple, 1), multiple)
        starts, stops = case.find_warning_ranges(case.onsets, np.ones(len(multiple), bool))
        minima, increments_h, lead_origins = [], [], case.lead_origins
        for onset, start, stop in zip(case.onsets, starts, stops, strict=True):
            latest_first = np.arange(start, stop)[::-1]
            lead_h = np.maximum.accumulate(onset - lead_origins[latest_first]) / time_utils.HOUR
            minima.extend(np.minimum.accumulate(multiple[latest_first]))
            increments_h.extend(np.diff(lead_h, prepend=0))
        return cls(
            non_event_forecasts=multiple[is_non_event],
            non_event_seconds=case.active_duration_s[is_non_event],
            last_forecasts=np.where(starts < stops, multiple[stops - 1], -np.inf),
            running_minima=np.array(minima, float),
            lead_increments_h=np.array(increments_h, float),
        )

    @classmethod
    def _from_warnings(cls, case: HindcastCase, model: str) -> Self:
        warnings = case.warnings[model]
        issues, levels, seconds = case.split_issues(model)
        is_non_event = case.outcomes[issues] == 0
        matched_levels, increments_h = warnings.compute_lead_increments()
        return cls(
            non_event_forecasts=levels[is_non_event] / warnings.threshold,
            non_event_seconds=seconds[is_non_event],
            last_forecasts=warnings.find_matched_levels(case.onsets) / warnings.threshold,
            running_minima=matched_levels / warnings.threshold,
            lead_increments_h=increments_h,
        )

    def compute_scores(self, multiples: np.ndarray) -> pd.DataFrame:
        """Return POFD, POD and mean lead time at each of the ascending ``multiples``."""
        event_count = len(self.last_forecasts) or np.nan
        warned_s = _sum_at_or_above(multiples, self.non_event_forecasts, self.non_event_seconds)
        lead_h = _sum_at_or_above(multiples, self.running_minima, self.lead_increments_h)
        return pd.DataFrame(
            {
                "multiple": multiples,
                "false_alarm_rate": warned_s / (self.non_event_seconds.sum() or np.nan),
                "warned_ahead": _sum_at_or_above(multiples, self.last_forecasts) / event_count,
                "lead_h": lead_h / event_count,
            }
        )


def compute_trade_off(cases: list[HindcastCase], model: str) -> pd.DataFrame:
    """Score ``model`` at every threshold multiple that changes a hit or a lead time."""
    sweep = ThresholdSweep.from_cases(cases, model)
    if not sweep.last_forecasts.size or not sweep.non_event_forecasts.size:
        return sweep.compute_scores(np.empty(0))
    lowest = np.append(sweep.non_event_forecasts, sweep.running_minima).min()
    return sweep.compute_scores(np.union1d(sweep.running_minima, [1.0, lowest, np.inf]))


def _sum_at_or_above(
    thresholds: np.ndarray, values: np.ndarray, weights: ArrayLike | None = None
) -> np.ndarray:
    """Sum the ``weights`` (default 1) of ``values`` at or above each ascending threshold."""
    reached_counts = get_warning_bound(thresholds).searchsorted(values, side="right")
    totals = np.bincount(reached_counts, weights, minlength=len(thresholds) + 1)
    return totals[::-1].cumsum()[::-1][1:]
