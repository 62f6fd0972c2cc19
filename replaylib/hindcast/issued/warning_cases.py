"""Build the case of warnings with a start and an end.

Hits, leads, counts of warnings and the time under warning come from the exact intervals. The AUC
and the baselines need a sample of occasions, so the case also has a row for each hour or day.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from replaylib.errors import InputError
from replaylib.forecasts.forecast_set import ForecastSet, ModelForecasts
from replaylib.forecasts.horizon import MAX_HORIZON_H
from replaylib.hindcast.cases import HindcastCase
from replaylib.hindcast.issued.read import IssuedForecasts
from replaylib.hindcast.settings import HindcastSettings
from replaylib.hindcast.truth import SiteTruth
from replaylib.hindcast.warning_verification.site_warnings import SiteWarnings
from replaylib.hindcast.warning_verification.verify import get_day_onset_s
from replaylib.hindcast.windows import EventWindows
from replaylib.inputs.time_utils import DAY, HOUR

MAX_STEPS = 20_000_000  # At one site.


def build_warning_case(
    truth: SiteTruth, rows: pd.DataFrame, issued: IssuedForecasts, settings: HindcastSettings
) -> HindcastCase | None:
    """Build the case for ``truth`` from its ``rows`` of ``issued.list_warnings``.

    Return ``None`` if no time is on record.
    """
    all_ends = issued.rows["time"] + issued.rows["period_s"]
    day_onset_s = get_day_onset_s(all_ends, truth.utc_offset)
    is_daily = np.ptp(np.append(issued.rows["time"], all_ends) % DAY) == 0
    start, end = truth.period
    step_s, phase = (DAY, all_ends.iloc[0]) if is_daily else (HOUR, start)
    if (end - start) / step_s > MAX_STEPS:
        raise InputError(f"the period on record has over {MAX_STEPS:,} hours; shorten it")
    times = np.arange(start + (phase - start) % step_s, end, step_s)

    day_starts = truth.onsets[np.array([event.is_dated_by_day for event in truth.events], bool)]
    order = np.argsort(truth.onsets + day_onset_s * np.isin(truth.onsets, day_starts), stable=True)
    truth = replace(
        truth,
        events=[truth.events[index] for index in order],
        horizon_s=step_s,
        onset_shifts_s=dict.fromkeys(day_starts.tolist(), day_onset_s),
    )
    if not truth.can_score(times):
        return None
    # Every event on record is scored, also in a step that is only partly on record.
    covered = np.flatnonzero(truth.is_covered(truth.onsets, truth.onsets + 1)).tolist()
    windows = EventWindows.sample_controls(truth, times, settings, max_issue_age_s=step_s)
    controls = {index: windows.control_anchors.get(index, times[:0]) for index in covered}
    events = pd.DataFrame(
        {
            "time": truth.onsets[covered],
            "site": truth.site,
            "hazard": truth.hazard,
            "documented_severity": [truth.events[index].documented_severity for index in covered],
        }
    )
    outcomes = truth.get_outcomes_between(rows["start"].to_numpy(), rows["end"].to_numpy())
    rows = rows.assign(site=truth.site, hazard=truth.hazard, is_on_record=np.isfinite(outcomes))
    assert issued.warn_at is not None
    warnings = {
        model: SiteWarnings(
            rows=rows[rows["model"] == model],
            events=events,
            threshold=issued.warn_at,
            no_warning_value=issued.no_warning_value,
            settings=settings,
            utc_offset=truth.utc_offset,
        )
        for model in issued.models
    }
    table = ForecastSet.from_horizon(
        sites=[truth.site],
        hazard=truth.hazard,
        issue_time=times,
        horizon_s=step_s,
        models={model: _sample_levels(part, times, step_s) for model, part in warnings.items()},
    )
    return HindcastCase(
        table=table,
        event_view_table=table,
        truth=truth,
        windows=replace(windows, control_anchors=controls),
        issue_interval_s=step_s,
        validity_s=np.full(len(times), step_s),
        period_offset_s=np.zeros(len(times), np.int64),
        max_lead_s=MAX_HORIZON_H * HOUR,
        first_issue_time=start,
        used_row_count=sum(part.scores.warning_count for part in warnings.values()),
        warnings=warnings,
    )


def _sample_levels(warnings: SiteWarnings, times: np.ndarray, step_s: int) -> ModelForecasts:
    """Sample the level in the middle of each step, or else as its first event matches it."""
    levels = warnings.find_levels_in_force(times + step_s // 2)
    onsets = warnings.events["time"].to_numpy()
    onsets = onsets[onsets >= times[0]]
    steps, first_rows = np.unique((onsets - times[0]) // step_s, return_index=True)
    levels[steps] = warnings.find_matched_levels(onsets[first_rows])
    return ModelForecasts.from_values(levels, threshold=warnings.threshold, kind="level")
