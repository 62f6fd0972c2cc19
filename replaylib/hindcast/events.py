"""Event-based verification: the result, lead time and predicted severity of each event."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from replaylib.forecasts.forecast_set import ModelForecasts
from replaylib.forecasts.horizon import DEFAULT_HORIZON_S
from replaylib.hindcast.cases import HindcastCase
from replaylib.hindcast.catalogue import CatalogueEvent
from replaylib.hindcast.forcing.series import DISCHARGE
from replaylib.hindcast.windows import WINDOW_AFTER_S, find_covering_issues
from replaylib.stats.decisions import is_warning
from replaylib.stats.indexing import compute_range_maxima

WARNING_SEVERITY_PROBABILITY = 0.5

# ``nulls`` holds the maximum forecast in each control window, and ``nulls_warned`` the fraction of
# those windows that would have been hits.
EVENT_COLUMNS = (
    "time",
    "site",
    "hazard",
    "place",
    "result",
    "lead_h",
    "highest_forecast",
    "predicted_severity",
    "documented_severity",
    "predicted_peak",
    "magnitude",
    "magnitude_low",
    "magnitude_high",
    "nulls",
    "nulls_warned",
)
_OPTIONAL_NUMBERS = (
    "predicted_peak",
    "magnitude",
    "magnitude_low",
    "magnitude_high",
    "nulls_warned",
)


def verify_events(cases: Iterable[HindcastCase], model: str) -> pd.DataFrame:
    """Return one row for each event that has forecasts from ``model``, sorted by time."""
    rows = [row for case in cases for row in _iter_event_rows(case, model)]
    rows.sort(key=itemgetter("time", "site", "hazard"))
    columns = {name: [row[name] for row in rows] or np.empty(0, object) for name in EVENT_COLUMNS}
    return pd.DataFrame(
        columns | {name: np.array(columns[name], float) for name in _OPTIONAL_NUMBERS}
    )


def count_independent_events(cases: Sequence[HindcastCase]) -> int:
    """Count the independent events in ``cases``, pooled over sites.

    An event within the horizon (at least 72 h) of a counted one shares its weather and is skipped.
    """
    separation_s = max(DEFAULT_HORIZON_S, *(case.truth.horizon_s for case in cases))
    return count_independent_onsets(np.concatenate([case.onsets for case in cases]), separation_s)


def count_independent_onsets(onsets: np.ndarray, min_separation_s: int = DEFAULT_HORIZON_S) -> int:
    """Count the ``onsets`` that are at least ``min_separation_s`` after the last counted one."""
    count, counted_until = 0, -np.inf
    for onset in np.unique(onsets).tolist():
        if onset >= counted_until:
            count, counted_until = count + 1, onset + min_separation_s
    return count


def sum_events_by_issue(case: HindcastCase, model: str) -> np.ndarray:
    """Sum events, hits and lead hours at the last scored issue up to each event's onset."""
    sums = np.zeros((3, len(case.table)))
    scored_rows = np.flatnonzero(np.isfinite(case.outcomes))
    if not scored_rows.size:
        return sums
    last_issue = case.table.issue_time[scored_rows].searchsorted(case.onsets, side="right") - 1
    for issue_sums, event_values in zip(sums, [1, *case.verify_onsets(model)], strict=True):
        np.add.at(issue_sums, scored_rows[last_issue.clip(0)], event_values)
    return sums


def _iter_event_rows(case: HindcastCase, model: str) -> Iterator[dict[str, Any]]:
    times, forecasts = case.table.issue_time, case.event_view_table.models[model]
    onsets, controls = case.onsets, case.windows.control_anchors
    # The onsets come first, and then the control anchors of each event in turn.
    anchors = np.concatenate([onsets, *controls.values()])
    control_edges = np.cumsum([len(onsets), *map(len, controls.values())]).tolist()
    if model in case.warnings:
        warnings = case.warnings[model]
        highest_values = warning_values = warnings.find_matched_levels(anchors)
        is_warned = is_warning(highest_values, warnings.threshold)
        is_late = (warnings.scores.event_rows["result"] == "late").to_numpy()
    else:
        covering_issues = find_covering_issues(times, anchors, case.truth.horizon_s)
        highest_values = compute_range_maxima(forecasts.value, *covering_issues)
        starts, stops = case.find_warning_ranges(anchors, forecasts.is_warning)
        warning_values = compute_range_maxima(forecasts.value, starts, stops)
        is_warned = starts < stops
        just_after = times.searchsorted([onsets, onsets + WINDOW_AFTER_S + 1])
        is_late = compute_range_maxima(forecasts.is_warning, *just_after) > 0
    highest, is_hit = highest_values.tolist(), is_warned.tolist()
    _, lead_h = case.verify_onsets(model)
    severities = _get_predicted_severities(forecasts, warning_values, is_warned)
    starts, stops = case.find_warning_ranges(onsets, np.ones(len(times), bool))
    peaks = np.where(starts < stops, forecasts.peak[stops - 1], np.nan)

    for index, (event_index, edges) in enumerate(
        zip(controls, pairwise(control_edges), strict=True)
    ):
        event, controls_warned = case.truth.events[event_index], is_hit[slice(*edges)]
        yield {
            "time": event.time,
            "site": event.site,
            "hazard": event.hazard,
            "place": event.place,
            "result": "hit" if is_hit[index] else "late" if is_late[index] else "miss",
            "lead_h": lead_h[index],
            "highest_forecast": highest[index],
            "predicted_severity": severities[index],
            "documented_severity": event.documented_severity,
            "predicted_peak": peaks[index],
            "magnitude": _get_observed_magnitude(case, event, onsets[index]),
            "magnitude_low": event.magnitude_low,
            "magnitude_high": event.magnitude_high,
            "nulls": highest[slice(*edges)],
            "nulls_warned": sum(controls_warned) / len(controls_warned)
            if controls_warned
            else np.nan,
        }


def _get_predicted_severities(
    forecasts: ModelForecasts, highest: np.ndarray, is_warned: np.ndarray
) -> list[str]:
    """Return "watch" for any warning, or "warning" from probability 0.5 or one level higher.

    ``highest`` is the highest forecast of each warning. Where not ``is_warned``, return "none".
    """
    warning_threshold = (
        forecasts.threshold[0] + 1 if forecasts.kind == "level" else WARNING_SEVERITY_PROBABILITY
    )
    is_severe = is_warning(highest, warning_threshold)
    return np.select([is_severe, is_warned], ["warning", "watch"], "none").tolist()


def _get_observed_magnitude(case: HindcastCase, event: CatalogueEvent, onset: int) -> float | None:
    """Return the catalogue's magnitude, or else the maximum gauge reading within 72 hours."""
    if event.magnitude is not None or event.hazard != "runoff" or DISCHARGE not in case.observed:
        return event.magnitude
    end_time = onset + max(DEFAULT_HORIZON_S, case.issue_interval_s)
    rows = slice(*case.table.issue_time.searchsorted([onset, end_time], side="right"))
    return np.fmax.reduce(case.observed[DISCHARGE][rows], initial=np.nan)
