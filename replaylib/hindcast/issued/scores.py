"""Scores specific to issued forecasts: by lead, and forecast against observed levels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from replaylib.errors import InputError, format_suggestion
from replaylib.forecasts.event_pairs import EventPairs
from replaylib.forecasts.levels import OrdinalScale
from replaylib.forecasts.skill_report import SkillReport
from replaylib.hindcast.cases import HindcastCase
from replaylib.hindcast.catalogue import CatalogueEvent
from replaylib.hindcast.issued.read import IssuedForecasts
from replaylib.inputs import time_utils
from replaylib.inputs.names import normalize_label
from replaylib.stats.categories import CategoricalScores
from replaylib.stats.serial_correlation import assign_time_blocks, count_episodes


class IssuedLeadScores(NamedTuple):
    """Scores of the forecasts valid from ``from_h`` to ``lead_h`` hours after their issue time."""

    from_h: float
    lead_h: float
    skill: SkillReport


def score_by_lead(
    issued: IssuedForecasts, cases: Sequence[HindcastCase], paired: EventPairs
) -> list[IssuedLeadScores]:
    """Score the tested model at each lead. Return an empty list if there is only one lead."""
    if issued.leads is None:
        return []
    rows = issued.leads[issued.leads["model"] == paired.table.tested_model]
    outcome = np.full(len(rows), np.nan)
    sites = rows["site"].map(normalize_label).to_numpy()
    starts, ends = ((rows["time"] + rows[edge]).to_numpy() for edge in ("start", "end"))
    for case in cases:
        in_case = sites == normalize_label(case.truth.site)
        if "hazard" in rows:
            in_case &= (rows["hazard"] == case.truth.hazard).to_numpy()
        outcome[in_case] = case.truth.get_outcomes_between(starts[in_case], ends[in_case])
    scored = rows.assign(outcome=outcome).dropna(subset="outcome")
    leads = []
    length_h = ((scored["end"] - scored["start"]) / time_utils.HOUR).round()
    is_from_issue = scored["start"] == 0
    for (end, _), lead_rows in scored.groupby(["usual_end", length_h.mask(is_from_issue, 0)]):
        time, value = lead_rows["time"].to_numpy(), lead_rows["value"].to_numpy()
        has_event = lead_rows["outcome"].to_numpy() == 1
        skill = SkillReport(
            forecast=value,
            outcome=has_event,
            resampler=paired.build_resampler(assign_time_blocks(time, has_event, value)),
            is_probability=issued.kind == "probability",
            threshold=issued.warn_at,
            known_events=count_episodes(time, has_event),
        )
        leads.append(
            IssuedLeadScores(
                round(lead_rows["start"].median() / time_utils.HOUR), end // time_utils.HOUR, skill
            )
        )
    return leads


def compare_levels(
    scale: OrdinalScale, cases: Sequence[HindcastCase], paired: EventPairs
) -> CategoricalScores | pd.DataFrame:
    """Compare each forecast level with the highest event level in its period (lowest if none).

    If an event has no level on ``scale``, return only how often an event followed each level.
    """
    forecast = (
        (paired.scored.models[paired.table.tested_model].value - scale.first_number)
        .clip(0)
        .astype(int)
    )
    observed = []
    for case in cases:
        levels = [_get_event_level(event, scale) for event in case.truth.events]
        if None in levels:
            issues, events = (
                np.bincount(forecast, weights, len(scale.names))
                for weights in (None, paired.scored_outcome)
            )
            counts = {"issues": issues, "followed by an event": events.astype(int)}
            return pd.DataFrame({"forecast": scale.names, **counts})
        highest = np.zeros(len(case.table), int)
        for onset, level in zip(case.truth.onsets, levels, strict=True):
            in_period = (case.table.issue_time <= onset) & (onset < case.table.valid_end)
            highest[in_period] = np.maximum(highest[in_period], (level or 0) - scale.first_number)
        observed.append(highest)
    scored = np.concatenate(observed)[np.isfinite(paired.outcome)]
    return CategoricalScores(
        forecast, scored, scale.names, paired.get_resampler(paired.table.tested_model)
    )


def _get_event_level(event: CatalogueEvent, scale: OrdinalScale) -> int | None:
    if event.observed_level is None:
        severity = event.documented_severity
        return scale.parse_level(severity) if severity in scale.names else None
    level = scale.parse_level(event.observed_level)
    if level is None:
        hint = format_suggestion(event.observed_level, scale.names)
        raise InputError(
            f"the event of {event.time} has the level {event.observed_level!r}; {hint}"
        )
    return level
