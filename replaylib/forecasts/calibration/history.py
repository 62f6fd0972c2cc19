"""Walk-forward recalibration, with reliability by quarter and skill before and after it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

import numpy as np
import pandas as pd

from replaylib.forecasts.calibration.fit import IDENTITY_MAP, CalibrationFitter, CalibrationMap
from replaylib.forecasts.calibration.monitor import (
    EQUAL_BIN_COUNT,
    POOLED_BIN_INDEX,
    RECORD_WINDOW,
    CalibrationGap,
    CalibrationMonitor,
    CumulativeBinSums,
)
from replaylib.forecasts.calibration.table import CalibrationTable
from replaylib.forecasts.skill_report import SkillReport
from replaylib.inputs.column_summary import ColumnSummary
from replaylib.stats.bootstrap import Resampler
from replaylib.stats.reliability import compute_reliability_bins
from replaylib.stats.serial_correlation import assign_time_blocks

VALIDATION_DAYS = 365  # Validate on a full year if available, so that seasonal effects cancel.
RETRY_DAYS = 30  # The delay before another fit after a failed validation.


class CalibrationRule(TypedDict):
    """The options of ``calibrate`` that its report records."""

    min_count: int
    tolerance: float
    known_after_h: float
    seed: int


@dataclass(repr=False, eq=False)
class CalibrationHistory:
    """Recalibrates time-ordered forecasts day by day, using only the outcomes known on each day.

    Args:
        times: the issue time of each forecast.
        raw: the model's uncalibrated forecasts.
        outcome: whether an event followed each forecast.
        rule: ``min_count``, ``tolerance``, ``known_after_h`` and ``seed``.
        severity: the threshold of each level, to be stored in each table.
        dropped: the number of dropped rows, by reason.
        read: how each input column was parsed.

    Attributes:
        issued: ``raw``, mapped by the table that was active at each issue time.
        calibrations: the tables, oldest first.
        rolling: each ``day``'s maximum gap over the last 30 days: ``raw``, and ``in_force``.
        uncorrected_gap: the latest significant gap since the last table that no refit improved.
        raw_monitor: the daily tests of the raw forecasts.
    """

    times: np.ndarray
    raw: np.ndarray
    outcome: np.ndarray
    rule: CalibrationRule
    severity: dict[str, float]
    dropped: dict[str, int]
    read: Sequence[ColumnSummary] = ()

    def __post_init__(self) -> None:
        first_day, last_day = self.times[[0, -1]].astype("M8[D]")
        self._days = np.arange(first_day, last_day + np.timedelta64(1, "D"))
        delay = np.timedelta64(round(self.rule["known_after_h"] * 3600), "s")
        # For each day, the index of its first forecast and the count of known outcomes.
        self._first_rows = np.searchsorted(self.times, self._days)
        self._known_counts = np.searchsorted(self.times, self._days - delay, side="right")
        self._fitter = CalibrationFitter(
            times=self.times, raw=self.raw, outcome=self.outcome, horizon=delay
        )
        self.issued = self.raw.copy()
        self.calibrations: list[CalibrationTable] = []
        self.uncorrected_gap: CalibrationGap | None = None
        self.raw_monitor = self._build_monitor(first_day=0)
        self.rolling = self._apply_tables()

    def _apply_tables(self) -> pd.DataFrame:
        """Apply each table until a better one replaces it, and return each day's maximum gaps."""
        monitor, first_day, active_map = self.raw_monitor, 0, IDENTITY_MAP
        raw_gaps = monitor.compute_max_monthly_gaps()
        active_gaps = raw_gaps.copy()
        while table := self._fit_next_table(monitor, first_day, active_map):
            self.calibrations.append(table)
            self.uncorrected_gap = None
            first_day = int(np.searchsorted(self._days, np.datetime64(table.valid_from)))
            active_map = (table.forecast, table.calibrated)
            later_rows = slice(self._first_rows[first_day], None)
            self.issued[later_rows] = np.interp(self.raw[later_rows], *active_map)
            monitor = self._build_monitor(first_day)
            active_gaps[first_day + 1 :] = monitor.compute_max_monthly_gaps()[1:]
        return pd.DataFrame({"day": self._days, "raw": raw_gaps, "in_force": active_gaps})

    def _build_monitor(self, first_day: int) -> CalibrationMonitor:
        """Build a monitor of the forecasts issued from ``first_day``, which is its day 0."""
        # The index of the day on which each outcome becomes known.
        known_days = np.repeat(np.arange(len(self._days)), np.diff(self._known_counts, prepend=0))
        rows = slice(self._first_rows[first_day], len(known_days))
        sums = CumulativeBinSums.from_forecasts(
            day=known_days[rows] - first_day,
            forecast=self.issued[rows],
            outcome=self.outcome[rows],
            day_count=len(self._days) - first_day,
        )
        return CalibrationMonitor(
            sums,
            min_count=self.rule["min_count"],
            tolerance=self.rule["tolerance"],
            horizon_days=math.ceil(self.rule["known_after_h"] / 24),
        )

    def _fit_next_table(
        self, monitor: CalibrationMonitor, first_day: int, active_map: CalibrationMap
    ) -> CalibrationTable | None:
        """Return the first table that a significant gap triggers and that passes validation."""
        next_attempt = 0
        for day_offset in monitor.find_significant_days():
            if day_offset < next_attempt:
                continue
            gap = monitor.get_significant_gap(day_offset)
            day = first_day + day_offset
            start = self._known_counts[max(day - VALIDATION_DAYS, 0)]
            if gap.window == RECORD_WINDOW:
                start = min(start, self._first_rows[first_day])
            improved_fit = self._fitter.fit_improved_map(
                active_map,
                validation_rows=range(start, self._known_counts[day]),
                design_effect=monitor.design_effects[RECORD_WINDOW][day_offset, POOLED_BIN_INDEX],
            )
            if improved_fit is not None:
                (forecast, calibrated), training_size = improved_fit
                return CalibrationTable(
                    version=len(self.calibrations) + 1,
                    valid_from=self._days[day].astype("M8[s]").item(),
                    n=training_size,
                    reason=str(gap),
                    forecast=forecast,
                    calibrated=calibrated,
                    severity=self.severity,
                )
            self.uncorrected_gap = gap
            next_attempt = day_offset + RETRY_DAYS
        return None

    @property
    def n_dropped(self) -> int:
        """The number of dropped rows."""
        return sum(self.dropped.values())

    @cached_property
    def all_clear(self) -> bool:
        """Whether the sample was sufficient and showed no miscalibration of the raw forecasts."""
        has_gap = self.calibrations or self.uncorrected_gap or self.raw_monitor.find_large_gap()
        return not has_gap and self.raw_monitor.has_sufficient_data()

    @cached_property
    def quarter_bins(self) -> dict[str, pd.DataFrame]:
        """The raw forecasts' reliability table in each quarter, by a name such as ``2024Q1``."""
        quarters = pd.DatetimeIndex(self.times).to_period("Q")
        rows_by_quarter = pd.Series(self.raw).groupby(quarters).indices
        tables = {}
        for quarter, rows in rows_by_quarter.items():
            bins = compute_reliability_bins(
                probability=self.raw[rows], outcome=self.outcome[rows], bins=EQUAL_BIN_COUNT
            )
            tables[str(quarter)] = pd.DataFrame(bins)
        return tables

    def get_populated_bins(self, quarter: str) -> pd.DataFrame:
        """Return the bins of ``quarter`` with at least ``min_count`` forecasts, with ``gap``.

        Args:
            quarter: a key of ``quarter_bins``.

        Returns:
            One row for each such bin.
        """
        bins = self.quarter_bins[quarter]
        populated = bins[bins["n"] >= self.rule["min_count"]]
        return populated.assign(gap=(populated["frequency"] - populated["mean_forecast"]).abs())

    def to_frame(self) -> pd.DataFrame:
        """Tabulate each quarter's maximum raw gap, and whether it exceeds ``tolerance``.

        Returns:
            One row for each quarter.
        """
        rows = []
        for quarter, bins in self.quarter_bins.items():
            gaps = self.get_populated_bins(quarter)["gap"]
            rows.append(
                {
                    "quarter": quarter,
                    "n": bins["n"].sum(),
                    "populated_bins": len(gaps),
                    "worst_gap": gaps.max(),
                    "off_the_diagonal": gaps.max() > self.rule["tolerance"],
                }
            )
        return pd.DataFrame(rows)

    @cached_property
    def later(self) -> dict[str, SkillReport]:
        """Skill ``before`` and ``after`` recalibration; empty if no table was fitted.

        Both score the forecasts issued since the first table, so the scores are out-of-sample.
        """
        if not self.calibrations:
            return {}
        is_later = self.times >= np.datetime64(self.calibrations[0].valid_from)
        raw, outcome = self.raw[is_later], self.outcome[is_later]
        blocks = assign_time_blocks(self.times[is_later], raw, outcome)
        resampler = Resampler(len(raw), blocks=blocks, seed=self.rule["seed"])
        before = SkillReport(forecast=raw, outcome=outcome, resampler=resampler)
        after = SkillReport(
            forecast=self.issued[is_later],
            outcome=outcome,
            resampler=resampler,
            reference=raw,
            reference_name="the raw forecast",
        )
        return {"before": before, "after": after}
