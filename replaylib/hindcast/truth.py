"""The ground truth at one site: its events, and the periods with unknown outcomes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from replaylib.forecasts.horizon import DEFAULT_HORIZON_S
from replaylib.forecasts.reference_forecasts import OutcomeRecord
from replaylib.hindcast.catalogue import CatalogueEvent, parse_time_span
from replaylib.inputs import time_intervals, time_utils
from replaylib.inputs.time_utils import get_month
from replaylib.stats.exceedance import Operator


@dataclass(frozen=True)
class SiteTruth:
    """The events of one hazard at one site. Times are in seconds since 1970.

    Attributes:
        events: the events that are not excluded, sorted by time.
        period: the start and end of the record. Outcomes outside it are unknown.
        unknown_spans: spans in which the absence of an event is not a non-event: gauge gaps and
            excluded events.
        gaps: spans within ``period`` that are not covered at all, sorted and disjoint.
        flood_m3s: the discharge threshold, if the events come from a gauge.
        operator: the comparison with ``flood_m3s`` that defines an event.
        water_year_start: the day on which the years of a return period start.
        months: the months covered, if not all.
        utc_offset: the UTC offset of date-only events.
        horizon_s: the horizon of the forecasts being verified.
        onset_shifts_s: by the start of a day or step, the shift applied to an onset there.
    """

    site: str
    hazard: str
    events: list[CatalogueEvent]
    period: tuple[int, int]
    unknown_spans: list[tuple[int, int]] = field(default_factory=list)
    gaps: np.ndarray = field(default_factory=lambda: time_intervals.EMPTY_INTERVALS)
    flood_m3s: float | None = None
    operator: Operator = Operator.GREATER
    water_year_start: str = ""
    months: list[int] | None = None
    utc_offset: int = 0
    horizon_s: int = DEFAULT_HORIZON_S
    onset_shifts_s: Mapping[int, int] = field(default_factory=dict)

    @property
    def event_name(self) -> str:
        """The noun for one of the events."""
        if self.flood_m3s is None:
            return "event"
        return "low flow" if self.operator.is_lower_tail else "flood"

    @classmethod
    def from_events(
        cls,
        events: list[CatalogueEvent],
        *,
        site: str,
        hazard: str,
        period: tuple[int, int],
        min_sources: int,
        months: list[int] | None = None,
        utc_offset: int = 0,
    ) -> SiteTruth:
        """Build the truth from ``events``. An excluded event makes its day or month unknown."""
        usable, unknown_spans = {}, []
        for event in events:
            if event.get_exclusion_reason(min_sources):
                start, end = parse_time_span(event.time, utc_offset)
                _, last_report_end = parse_time_span(event.last_report or event.time, utc_offset)
                unknown_spans.append((start, max(end, last_report_end)))
            else:
                usable[event.identity] = event
        sorted_events = sorted(
            usable.values(), key=lambda event: parse_time_span(event.time, utc_offset)
        )
        return cls(
            site, hazard, sorted_events, period, unknown_spans, months=months, utc_offset=utc_offset
        )

    def get_onset(self, time: str) -> int:
        """Return the onset of an event whose catalogue time is ``time``."""
        start, _ = parse_time_span(time, self.utc_offset)
        return start + self.onset_shifts_s.get(start, 0)

    def shift_coarse_onsets(
        self,
        issue_times: np.ndarray,
        spacing_s: int,
        horizon_s: int,
    ) -> SiteTruth:
        """Return a copy with coarse onsets shifted, if ``horizon_s`` is at most ``spacing_s``.

        An event known only to the day or gauge step begins at the start of it. The one forecast
        that covers it may then be issued exactly at the onset, and could never have a positive lead
        time. Such an onset is moved half a horizon later, if that forecast still covers it. The
        same applies to a 1 h horizon if all events are on the hour.
        """
        if horizon_s > spacing_s:
            return self
        is_hourly = horizon_s == time_utils.HOUR and not (self.onsets % time_utils.HOUR).any()
        is_coarse = [
            is_hourly or self.flood_m3s is not None or event.is_dated_by_day
            for event in self.events
        ]
        starts, half_horizon_s = self.onsets[np.array(is_coarse, bool)], horizon_s // 2
        n_issued = issue_times.searchsorted([starts, starts + half_horizon_s], side="right")
        is_within_horizon = (n_issued[0] == n_issued[1]) & (n_issued[0] > 0)
        is_within_horizon &= starts + half_horizon_s < issue_times[n_issued[0] - 1] + horizon_s
        return replace(
            self, onset_shifts_s=dict.fromkeys(starts[is_within_horizon].tolist(), half_horizon_s)
        )

    @cached_property
    def onsets(self) -> np.ndarray:
        """The onset of each of ``events``."""
        return np.array([self.get_onset(event.time) for event in self.events], dtype=np.int64)

    def get_outcomes_between(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Return 1 if an event begins in [start, end), 0 if none does, and NaN if unknown."""
        has_event = self.onsets.searchsorted(end) > self.onsets.searchsorted(start)
        span_starts, span_ends = self._unknown_span_edges
        overlaps_unknown = span_starts.searchsorted(end) > span_ends.searchsorted(
            start, side="right"
        )
        is_known = self.is_covered(start, end) & (has_event | ~overlaps_unknown)
        return np.where(is_known, has_event, np.nan)

    def is_covered(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Return whether [start, end) is within ``period`` and ``months``, and in no gap."""
        inside = (start >= self.period[0]) & (end <= self.period[1])
        inside &= self.gaps[:, 0].searchsorted(end) == self.gaps[:, 1].searchsorted(start, "right")
        if self.months:
            inside &= np.isin(get_month(time_utils.to_datetime64(start)), self.months)
            inside &= np.isin(get_month(time_utils.to_datetime64(end - 1)), self.months)
        return inside

    def get_outcomes(self, issue_times: np.ndarray) -> np.ndarray:
        """Return the outcome of a forecast issued at each of ``issue_times``."""
        return self.get_outcomes_between(issue_times, issue_times + self.horizon_s)

    def build_outcome_record(self, times: np.ndarray) -> OutcomeRecord:
        """Return the outcomes at regularly spaced ``times``, for fitting reference forecasts."""
        step = int(times[1] - times[0]) if len(times) > 1 else time_utils.DAY
        return OutcomeRecord(
            times, self.get_outcomes(times), time_utils.DAY // step, self.horizon_s / time_utils.DAY
        )

    def can_score(self, issue_times: np.ndarray) -> bool:
        """Return whether any of ``issue_times`` has a known outcome."""
        return bool(np.isfinite(self.get_outcomes(issue_times)).any())

    @cached_property
    def _unknown_span_edges(self) -> tuple[np.ndarray, np.ndarray]:
        """The start times and the end times of ``unknown_spans``, each sorted."""
        span_starts, span_ends = np.array(self.unknown_spans, dtype=np.int64).reshape(-1, 2).T
        return np.sort(span_starts), np.sort(span_ends)
