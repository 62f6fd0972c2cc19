"""Skill by lead day: discrimination of the events that begin on each day of the horizon."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from replaylib.forecasts.event_pairs import EventPairs
from replaylib.hindcast.cases import CALENDAR, HindcastCase
from replaylib.inputs import time_utils
from replaylib.results.serialization import JsonSerializable
from replaylib.stats.estimate import flatten_estimates
from replaylib.stats.metrics import Output
from replaylib.stats.outcome_counts import OutcomeCounts
from replaylib.stats.scores import BinaryScores


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LeadDayScore(BinaryScores, JsonSerializable):
    """The ranking of issues whose first event begins on lead ``day``, against non-event issues.

    ``calendar_auc`` is the AUC of the seasonal climatology on the same issues.
    """

    day: int
    calendar_auc: float | None

    @property
    def n_issues(self) -> int:
        """The number of issues whose first event begins on ``day``."""
        return self.n_events

    def _get_json_fields(self) -> dict[str, object]:
        appended = self.select_scores(Output.APPENDED).items()
        estimates = {name: score.estimate for name, score in appended if score.is_applicable}
        return {
            "day": self.day,
            "n_issues": self.n_issues,
            **flatten_estimates({"auc": self.auc, **estimates}),
            "calendar_auc": self.calendar_auc,
        }

    def __repr__(self) -> str:
        return (
            f"LeadDayScore(day={self.day}, n_issues={self.n_issues}, auc={self.auc}, "
            f"calendar_auc={self.calendar_auc})"
        )


def score_by_lead_day(
    cases: Sequence[HindcastCase], paired: EventPairs, model: str
) -> list[LeadDayScore]:
    """Score ``model`` by lead day. The overall AUC is the issue-weighted mean of these."""
    event_day = np.concatenate([_compute_days_to_next_event(case) for case in cases])[
        np.isfinite(paired.outcome)
    ]
    outcome, models = paired.scored_outcome, paired.scored.models
    blocks, scores = paired.get_resampler(model).unit_indices, []
    for day_index in range(math.ceil(paired.scored.lead_h.max() / 24)):
        rows = np.flatnonzero(~outcome | (event_day == day_index))
        if not len(rows):
            continue
        calendar = OutcomeCounts.from_forecasts(
            forecast=models[CALENDAR].value[rows], outcome=outcome[rows]
        )
        scores.append(
            LeadDayScore(
                day=day_index + 1,
                calendar_auc=calendar.estimate_auc().value,
                forecast=models[model].value[rows],
                outcome=outcome[rows],
                resampler=paired.build_resampler(blocks[rows]),
                is_probability=False,
                known_events=paired.independent_events,
            )
        )
    return scores


def _compute_days_to_next_event(case: HindcastCase) -> np.ndarray:
    times, onsets = case.table.issue_time, case.truth.onsets
    return (np.append(onsets, 2**60)[onsets.searchsorted(times)] - times) // time_utils.DAY
