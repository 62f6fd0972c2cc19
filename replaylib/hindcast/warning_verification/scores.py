"""Scores of warnings that are matched to events, with intervals that resample storm days."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from replaylib.hindcast.catalogue import SEVERITIES, WATCH
from replaylib.inputs import time_utils
from replaylib.results.formatting import format_count, format_hours
from replaylib.stats.bootstrap import Resampler
from replaylib.stats.estimate import (
    Estimate,
    estimate_proportion,
    flatten_estimates,
    format_estimate_rows,
)
from replaylib.stats.metrics import Metric, Precondition, ScoreSet

NO_EVENTS, NO_HITS = "there are no events", "no event was a hit"
_HAS_ROWS = Precondition(
    lambda scores: scores.n > 0, Estimate(None, reason="there are no events or warnings")
)
_HAS_HITS = Precondition(lambda scores: scores.hit_count > 0, Estimate(None, reason=NO_HITS))
_LEAD_GRID_STEPS = 400  # The resolution of a resampled lead quantile.
_EVENT_COLUMNS = ("id", "time", "site", "hazard", "lat", "lon", "place", "result", "lead_h")
_WARNING_COLUMNS = ("warning", "site", "hazard", "issue_time", "start", "end", "level", "result")


def _declare_lead_metric(title: str) -> Metric:
    return Metric(
        title, better="higher", requires=_HAS_HITS, sample_size=lambda scores: scores.hit_count
    )


def _declare_event_metric(title: str) -> Metric:
    return Metric(
        title, better="higher", requires=_HAS_ROWS, sample_size=lambda scores: scores.event_count
    )


@dataclass(frozen=True, eq=False, repr=False)
class WarningScores(ScoreSet):
    """The scores of one model's warnings. Each event and each warning is one resampled row.

    Any subset of ``event_rows`` and ``warning_rows`` is a stratum with its own scores.

    Attributes:
        event_rows: each event, with its ``result``, ``lead_h`` and ``storm_day``.
        warning_rows: each warning, with its ``result`` and ``storm_day``.
        resamples: the number of bootstrap resamples.
        seed: the bootstrap seed.
    """

    event_rows: pd.DataFrame
    warning_rows: pd.DataFrame
    resamples: int
    seed: int

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """Pool the events and the warnings of ``parts``."""
        return replace(
            parts[0],
            event_rows=pd.concat([part.event_rows for part in parts], ignore_index=True),
            warning_rows=pd.concat([part.warning_rows for part in parts], ignore_index=True),
        )

    def group_by(self, column: str) -> dict[Any, Self]:
        """Return the scores for each value of ``column``, which both tables have."""
        events, warnings = self.event_rows, self.warning_rows
        return {
            label: replace(
                self,
                event_rows=events[events[column] == label],
                warning_rows=warnings[warnings[column] == label],
            )
            for label in sorted({*events[column].unique(), *warnings[column].unique()})
        }

    @property
    def n(self) -> int:
        """The number of events and warnings."""
        return self.event_count + self.warning_count

    @property
    def event_count(self) -> int:
        return len(self.event_rows)

    @property
    def hit_count(self) -> int:
        return int(self._is_hit.sum())

    @property
    def warning_count(self) -> int:
        return len(self.warning_rows)

    @property
    def verified_count(self) -> int:
        return int(self._is_verified.sum())

    @property
    def serious_count(self) -> int:
        """The number of events with a documented severity of watch or above."""
        return int(self._is_serious.sum())

    @cached_property
    def resampler(self) -> Resampler:
        """The resampler of storm days, over the events and then the warnings."""
        return Resampler(self.n, blocks=self._blocks, resamples=self.resamples, seed=self.seed)

    @_declare_event_metric("probability of detection (POD)")
    def pod(self) -> Estimate:
        """The fraction of events that were hits."""
        return self._estimate_fraction(self._is_hit, self._is_event, NO_EVENTS)

    @Metric(
        "false-alarm ratio (FAR)",
        better="lower",
        requires=_HAS_ROWS,
        sample_size=lambda scores: scores.warning_count,
    )
    def far(self) -> Estimate:
        """The fraction of warnings that no event verified."""
        return self._estimate_fraction(~self._is_verified, ~self._is_event, "there are no warnings")

    @Metric("critical success index (CSI)", better="higher", requires=_HAS_ROWS)
    def csi(self) -> Estimate:
        """1 / (1 / POD + 1 / (1 - FAR) - 1), or 0 without a hit."""
        if (self.pod.value == 1 and self.far.value == 0) or not self.hit_count:
            is_correct = self._is_hit | self._is_verified
            return self._estimate_fraction(is_correct, np.ones(self.n, bool), NO_EVENTS)
        events, hits, warnings, verified = map(
            self.resampler.compute_totals,
            (self._is_event, self._is_hit, ~self._is_event, self._is_verified),
        )
        denominator = events * verified + hits * (warnings - verified)
        return self.resampler.estimate_statistic(hits * verified / denominator.clip(1))

    @_declare_lead_metric("mean lead time of hits (h)")
    def mean_lead_h(self) -> Estimate:
        """The mean time from the issue of the earliest matching warning to the event."""
        return self._estimate_mean(self._lead_h, self._is_hit, NO_HITS)

    @_declare_lead_metric("lower quartile of those leads (h)")
    def lower_quartile_lead_h(self) -> Estimate:
        """The 25th percentile of the lead times of hits."""
        return self._estimate_lead_quantile(0.25)

    @_declare_lead_metric("median of those leads (h)")
    def median_lead_h(self) -> Estimate:
        """The median lead time of hits."""
        return self._estimate_lead_quantile(0.5)

    @_declare_lead_metric("upper quartile of those leads (h)")
    def upper_quartile_lead_h(self) -> Estimate:
        """The 75th percentile of the lead times of hits."""
        return self._estimate_lead_quantile(0.75)

    @_declare_event_metric("mean lead time of all events, 0 unless a hit (h)")
    def lead_h(self) -> Estimate:
        """The mean lead time, in which an event that is no hit counts 0."""
        return self._estimate_mean(self._lead_h, self._is_event, NO_EVENTS)

    @Metric(
        "POD of serious events",
        better="higher",
        requires=_HAS_ROWS,
        sample_size=lambda scores: scores.serious_count,
    )
    def severity_match(self) -> Estimate:
        """The fraction of the events documented as watch or above that were hits."""
        reason = "no event has a documented severity of watch or above"
        return self._estimate_fraction(self._is_hit, self._is_serious, reason)

    @cached_property
    def events(self) -> pd.DataFrame:
        """Each event by time, with its result, its lead and its earliest matching ``warning``."""
        rows = self.event_rows.sort_values("time", kind="stable")
        return _select_columns(rows, [*_EVENT_COLUMNS, "warning", "documented_severity"])

    @cached_property
    def warnings(self) -> pd.DataFrame:
        """Each warning by issue time, with its result, its events and the lead of the first."""
        rows = self.warning_rows.sort_values("issue_time", kind="stable")
        return _select_columns(rows, [*_WARNING_COLUMNS, "event_count", "lead_h"])

    @property
    def summary(self) -> str:
        """The counts and the main scores, as sentences."""
        text = (
            f"Of {format_count(self.event_count, 'event')}, {self.hit_count:,} had a warning in "
            f"force: POD {self.pod}. Of {format_count(self.warning_count, 'warning')}, "
            f"{self.verified_count:,} had an event: FAR {self.far}. CSI is {self.csi}."
        )
        if self.mean_lead_h.value is None:
            return text
        return f"{text} The mean lead time of hits is {format_hours(self.mean_lead_h.value)}."

    def score_table(self) -> pd.DataFrame:
        """Tabulate each score with its interval, as text."""
        scores = self.get_scores().values()
        return pd.DataFrame(format_estimate_rows({s.metric.title: s.estimate for s in scores}))

    def to_dict(self) -> dict[str, Any]:
        """Return the counts and scores as JSON values."""
        return {
            "event_count": self.event_count,
            "hit_count": self.hit_count,
            "warning_count": self.warning_count,
            "verified_count": self.verified_count,
            "storm_day_count": len(np.unique(self._blocks)),
            **flatten_estimates(self.estimates),
        }

    def __repr__(self) -> str:
        return self.summary

    @cached_property
    def _blocks(self) -> np.ndarray:
        days = np.append(self.event_rows["storm_day"], self.warning_rows["storm_day"])
        return pd.factorize(days, sort=True)[0]

    @cached_property
    def _is_event(self) -> np.ndarray:
        return np.arange(self.n) < self.event_count

    @cached_property
    def _is_hit(self) -> np.ndarray:
        return self._pad_event_values(self.event_rows["result"] == "hit")

    @cached_property
    def _is_serious(self) -> np.ndarray:
        severities = self.event_rows["documented_severity"]
        return self._pad_event_values(severities.isin(SEVERITIES[WATCH:]))

    @cached_property
    def _lead_h(self) -> np.ndarray:
        return self._pad_event_values(self.event_rows["lead_h"])

    @cached_property
    def _is_verified(self) -> np.ndarray:
        return np.pad(self.warning_rows["event_count"].to_numpy() > 0, (self.event_count, 0))

    def _pad_event_values(self, values: pd.Series) -> np.ndarray:
        return np.pad(values.to_numpy(), (0, self.warning_count))

    def _estimate_mean(self, values: np.ndarray, mask: np.ndarray, reason: str) -> Estimate:
        """Estimate the mean of ``values`` in ``mask``; undefined for ``reason`` if it is empty."""
        totals = self.resampler.compute_totals(values * mask), self.resampler.compute_totals(mask)
        estimate = self.resampler.estimate_ratio(*totals, reason)
        if estimate.interval and self.resampler.count_blocks(mask) < 2:
            return Estimate(estimate.value, reason="an interval needs two storm days")
        return estimate

    def _estimate_fraction(self, is_true: np.ndarray, mask: np.ndarray, reason: str) -> Estimate:
        """Call ``_estimate_mean``. At 0 or 1 all resamples agree, so use Wilson's interval."""
        estimate = self._estimate_mean(is_true, mask, reason)
        if estimate.value not in {0, 1}:
            return estimate
        day_count = self.resampler.count_blocks(mask)
        wilson = estimate_proportion(
            day_count if estimate.value else 0, day_count, undefined_reason=reason
        )
        return replace(wilson, method=f"Wilson, on {format_count(day_count, 'storm day')}")

    def _estimate_lead_quantile(self, level: float) -> Estimate:
        value = float(np.quantile(self._lead_h[self._is_hit], level))
        if self.mean_lead_h.interval is None:
            return replace(self.mean_lead_h, value=value)
        grid, counts = self._cumulative_lead_counts
        # The mean of the lower and the upper inverse of the distribution, as for an even median.
        rank = level * counts[:, -1:]
        draws = (grid[(counts >= rank).argmax(axis=1)] + grid[(counts > rank).argmax(axis=1)]) / 2
        draws = np.where(counts[:, -1] > 0, draws, np.nan)
        return self.resampler.estimate_statistic(np.append(value, draws[1:]))

    @cached_property
    def _cumulative_lead_counts(self) -> tuple[np.ndarray, np.ndarray]:
        """A grid of lead times, and the hits up to each in the sample and in every resample."""
        levels = np.linspace(0, 1, _LEAD_GRID_STEPS + 1)
        grid = np.unique(np.quantile(self._lead_h[self._is_hit], levels, method="inverted_cdf"))
        counts = self.resampler.compute_group_totals(grid.searchsorted(self._lead_h), self._is_hit)
        return grid, counts.cumsum(axis=1)


def _select_columns(rows: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Select those of ``names`` that ``rows`` has, and its storm day, with times as timestamps."""
    table = rows[[name for name in names if name in rows]]
    times = {
        name: time_utils.to_datetime64(table[name].to_numpy())
        for name in ("time", "issue_time", "start", "end")
        if name in table
    }
    storm_days = rows["storm_day"].to_numpy().astype("M8[D]").astype(str)
    return table.assign(**times, storm_day=storm_days).reset_index(drop=True)
