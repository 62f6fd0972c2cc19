"""Event and non-event counts at each distinct forecast value, shared by all scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from replaylib.stats.estimate import Z_CRITICAL, Estimate


@dataclass(frozen=True)
class OutcomeCounts:
    """Ascending forecast ``values``, with the counts of ``events`` and ``non_events`` at each."""

    values: np.ndarray
    events: np.ndarray
    non_events: np.ndarray

    @classmethod
    def from_forecasts(cls, *, forecast: np.ndarray, outcome: np.ndarray) -> OutcomeCounts:
        ordered = np.sort(forecast)
        edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
        values, row_counts = ordered[edges[:-1]], edges[1:] - edges[:-1]
        value_of_event = np.searchsorted(values, np.sort(forecast.compress(outcome)))
        events = np.bincount(value_of_event, minlength=len(values))
        return cls(values, events, row_counts - events)

    @cached_property
    def n_events(self) -> int:
        return int(self.events.sum())

    @cached_property
    def n_non_events(self) -> int:
        return int(self.non_events.sum())

    @cached_property
    def run_starts(self) -> np.ndarray:
        """The start index of each run: adjacent values that have only one, identical outcome.

        Merging a run changes neither the ROC curve nor the isotonic fit.
        """
        has_event, has_non_event = self.events > 0, self.non_events > 0
        mixed = has_event & has_non_event
        breaks = (has_event[1:] != has_event[:-1]) | mixed[1:] | mixed[:-1]
        return np.flatnonzero(np.concatenate([[True], breaks]))

    @cached_property
    def merged_runs(self) -> OutcomeCounts:
        """The counts with each run merged into its lowest value."""
        starts = self.run_starts
        events, non_events = (
            np.add.reduceat(self.events, starts),
            np.add.reduceat(self.non_events, starts),
        )
        return OutcomeCounts(self.values[starts], events, non_events)

    def estimate_auc(self) -> Estimate:
        """Estimate the probability that an event outranks a non-event; ties count 1/2.

        The interval is that of DeLong, DeLong and Clarke-Pearson (1988), for independent rows.

        >>> p, y = np.array([0.1, 0.2, 0.3, 0.4]), np.array([False, True, False, True])
        >>> OutcomeCounts.from_forecasts(forecast=p, outcome=y).estimate_auc().value
        0.75
        """
        m, n = self.n_events, self.n_non_events
        if m == 0 or n == 0:
            return Estimate(None, reason=f"there are no {'non-events' if m else 'events'} to rank")
        events, non_events = self.merged_runs.events, self.merged_runs.non_events
        non_events_below = non_events.cumsum() - non_events / 2
        events_below = events.cumsum() - events / 2
        auc = float(events @ non_events_below) / (m * n)
        if min(m, n) < 2:
            return Estimate(auc, reason="an interval needs two events and two non-events")
        event_variance = events @ (non_events_below / n - auc) ** 2 / (m * (m - 1))
        non_event_variance = non_events @ (1 - events_below / m - auc) ** 2 / (n * (n - 1))
        half_width = Z_CRITICAL * float(event_variance + non_event_variance) ** 0.5
        caveat = (
            None if half_width else "this sample shows no spread, so the interval is too narrow"
        )
        return Estimate(
            auc, (max(auc - half_width, 0.0), min(auc + half_width, 1.0)), "DeLong", caveat
        )

    def compute_roc_curve(self) -> dict[str, np.ndarray]:
        """Compute the vertices of the ROC curve, for warnings at or above each ``threshold``."""
        if self.n_events == 0 or self.n_non_events == 0:
            return dict.fromkeys(("threshold", "false_alarm_rate", "detection"), np.empty(0))
        runs = self.merged_runs
        return {
            "threshold": np.append(np.inf, runs.values[::-1]),
            "false_alarm_rate": np.append(0, runs.non_events[::-1].cumsum() / self.n_non_events),
            "detection": np.append(0, runs.events[::-1].cumsum() / self.n_events),
        }
