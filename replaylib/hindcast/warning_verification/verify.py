"""The result of each event and each warning. Sites and polygons share this one rule."""

import numpy as np
import pandas as pd

from replaylib.hindcast.settings import HindcastSettings
from replaylib.hindcast.warning_verification.matching import Matches, match_events
from replaylib.hindcast.warning_verification.scores import WarningScores
from replaylib.hindcast.windows import WINDOW_AFTER_S
from replaylib.inputs.time_utils import DAY, HOUR

STORM_DAY_START_S = 6 * HOUR  # In local time. That is 12 UTC in the central United States.


def get_day_onset_s(warning_ends: pd.Series, utc_offset: int) -> int:
    """Return the local time of day of an event known only by its day, in seconds.

    That is midday if all ``warning_ends`` are at local midnight, since a warning for that whole day
    would otherwise have no lead. Else it is the start of the day.
    """
    return 0 if ((warning_ends + utc_offset) % DAY).any() else DAY // 2


def match_with_tolerance(
    warnings: pd.DataFrame, events: pd.DataFrame, settings: HindcastSettings
) -> Matches:
    """Call ``match_events`` with the ``tolerance_min`` and ``buffer_km`` of ``settings``."""
    tolerance_s = round(60 * settings.tolerance_min)
    widened = warnings.assign(
        start=warnings["start"] - tolerance_s, end=warnings["end"] + tolerance_s
    )
    return match_events(widened, events, buffer_km=settings.buffer_km)


def verify_warnings(
    warnings: pd.DataFrame, events: pd.DataFrame, settings: HindcastSettings, utc_offset: int
) -> WarningScores:
    """Verify ``warnings`` against ``events``.

    Args:
        warnings: the columns of ``match_events``; ``issue_time``; the identifier ``warning``; and
            ``is_on_record``, whether the absence of an event in it is known.
        events: the columns of ``match_events``.
        settings: the tolerances and the resampling options.
        utc_offset: the offset of local time, which defines storm days, in seconds.

    Returns:
        The scores, with both tables and their results. A warning that is neither verified nor on
        record is omitted.
    """
    warnings = warnings.sort_values("issue_time", kind="stable", ignore_index=True)
    issue_times, times = warnings["issue_time"].to_numpy(), events["time"].to_numpy()
    pairs = match_with_tolerance(warnings, events, settings)

    earliest_warning = np.full(len(events), len(warnings))
    np.minimum.at(earliest_warning, pairs.event, pairs.warning)
    is_hit = earliest_warning < len(warnings)
    warned_at = times.copy()
    warned_at[is_hit] = issue_times[earliest_warning[is_hit]]

    first_event_times = np.full(len(warnings), np.inf)
    np.minimum.at(first_event_times, pairs.warning, times[pairs.event].astype(float))
    is_verified = np.isfinite(first_event_times)

    # A warning that an event verifies was for that event, and is not late for an earlier one.
    unverified, missed = warnings[~is_verified], np.flatnonzero(~is_hit)
    day_before = unverified.assign(
        start=unverified["start"] - WINDOW_AFTER_S, end=unverified["start"]
    )
    late_pairs = match_events(day_before, events.iloc[missed], buffer_km=settings.buffer_km)
    result_codes = np.where(is_hit, 0, 2)
    result_codes[missed[late_pairs.event]] = 1

    events = events.assign(
        result=pd.Categorical.from_codes(result_codes, ["hit", "late", "miss"]),
        lead_h=(times - warned_at).clip(0) / HOUR,
        warning=np.append(warnings["warning"].to_numpy(object), [None])[earliest_warning],
        storm_day=(warned_at + utc_offset - STORM_DAY_START_S) // DAY,
    )
    warnings = warnings.assign(
        result=np.where(is_verified, "verified", "false"),
        event_count=np.bincount(pairs.warning, minlength=len(warnings)),
        lead_h=np.where(is_verified, (first_event_times - issue_times).clip(0) / HOUR, np.nan),
        storm_day=(issue_times + utc_offset - STORM_DAY_START_S) // DAY,
    )
    scored = warnings[is_verified | warnings["is_on_record"]].drop(columns="is_on_record")
    return WarningScores(events, scored, settings.resamples, settings.seed)
