"""Join forecasts of a quantity to the observations of their site and valid period."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from replaylib.errors import InputError, format_argument, format_suggestion
from replaylib.forecasts import rescaling
from replaylib.forecasts.forecast_set import ForecastSet, ModelForecasts
from replaylib.forecasts.observation_set import ObservationSet
from replaylib.forecasts.periods import has_monthly_leads
from replaylib.inputs.names import normalize_label
from replaylib.inputs.time_utils import DAY, HOUR, MONTH, format_time
from replaylib.inputs.times import TimezoneInfo

MAX_LEADS = 1_000
# The reasons why a forecast is unpaired.
EMPTY, NO_SITE = "without a value", "at a site with no observations"
INCOMPLETE, NO_OBSERVATION = "with an incomplete period", "with no observation at their time"


class QuantityPairs(NamedTuple):
    """The paired forecasts, their observation indices, and the unpaired counts by reason."""

    table: ForecastSet
    observations: ObservationSet
    position: np.ndarray
    unpaired: dict[str, int]


def pair_forecasts(
    forecasts: ForecastSet,
    observations: ObservationSet,
    *,
    rivals: Sequence[ForecastSet] = (),
    shift_s: int = 0,
    aggregate_s: int | None = None,
) -> QuantityPairs:
    """Join each forecast of a quantity to the observation of the same site and valid period.

    The side with the shorter periods is first aggregated to those of the other.

    Args:
        forecasts: the forecasts that define the rows.
        observations: the observed record.
        rivals: other models' forecasts, with their own rows. Each is NaN in the rows that it lacks.
        shift_s: seconds to add to the observations' times.
        aggregate_s: the length of period to which all inputs are aggregated.

    Returns:
        The forecasts that have a value and an observation, with all models.

    Raises:
        InputError: if the time zones or sites are incompatible, no forecast has an observation,
            or a rival shares no row with ``forecasts``.
    """
    observations, (forecasts, *rivals) = align_timezones(observations, [forecasts, *rivals])
    record = observations = observations.move_periods(observations.valid_end + shift_s)
    scorable, unpaired = _select_scorable(forecasts, observations)
    build_error = partial(_build_no_pairs_error, observed_times=observations.valid_time)
    length_index, rival_aggregate_s = np.zeros(len(scorable), np.int64), aggregate_s
    if aggregate_s or {forecasts.cell_method, observations.cell_method} != {"point"}:
        record = rescaling.extend_observed_instants(observations, forecasts)
        scorable, unpaired[INCOMPLETE] = rescaling.aggregate_forecasts(
            scorable, record, aggregate_s
        )
        if not len(scorable):
            raise build_error(forecasts, record, unpaired)
        length_index, lengths = rescaling.classify_periods(scorable)
        observations = rescaling.aggregate_observations(record, scorable)
        if not len(observations.value):
            raise build_error(scorable, record, {INCOMPLETE: len(scorable)})
        rival_aggregate_s = lengths[0] if len(lengths) == 1 and lengths != [MONTH] else None

    series = scorable.site_index + length_index * observations.site_count
    position = observations.find_index(series, scorable.valid_end)
    missing = scorable.take(np.flatnonzero(position < 0))
    is_partial = _is_partly_observed(missing, record)
    unpaired.update({INCOMPLETE: int(is_partial.sum()), NO_OBSERVATION: int((~is_partial).sum())})
    if len(missing) == len(scorable):
        raise build_error(scorable, record, unpaired)
    if len(pd.unique(scorable.lead_s)) > MAX_LEADS:
        raise InputError(
            f"{forecasts.clock.source}: over {MAX_LEADS:,} different leads; round the issue times"
        )

    paired = scorable.take(np.flatnonzero(position >= 0)) if len(missing) else scorable
    for rival in rivals:
        rival_rows, _ = _select_scorable(rival, record)
        if paired.cell_method != "point":
            rival_rows, _ = rescaling.aggregate_forecasts(rival_rows, record, rival_aggregate_s)
        paired = _join_rival(paired, rival_rows)
    return QuantityPairs(paired, observations, position[position >= 0], dict(+unpaired))


def _select_scorable(
    forecasts: ForecastSet, observations: ObservationSet
) -> tuple[ForecastSet, Counter[str]]:
    """Select the rows with a value at an observed site, and index them by the observed sites."""
    site, members = _match_sites(observations, forecasts), forecasts.tested.value
    is_empty = np.isnan(members[:, 0])
    is_empty[is_empty] = np.isnan(members[is_empty]).all(axis=1)
    is_unobserved = ~is_empty & (site < 0)
    unpaired = Counter({EMPTY: int(is_empty.sum()), NO_SITE: int(is_unobserved.sum())})
    prefix = _format_no_pairs_prefix(forecasts, observations)
    if (site < 0).all():
        first_site = forecasts.site_names[0]
        hint = format_suggestion(first_site, (observations.sites or [])[:50])
        raise InputError(f"{prefix}: they share no site. For {first_site!r}, {hint}")
    if unpaired.total() == len(forecasts):
        raise InputError(f"{prefix}: the forecasts for the observed sites are all empty")
    scorable = replace(forecasts, sites=observations.sites, site_index=site)
    if unpaired.total():
        scorable = scorable.take(np.flatnonzero(~is_empty & ~is_unobserved))
    return scorable, unpaired


def _is_partly_observed(forecasts: ForecastSet, record: ObservationSet) -> np.ndarray:
    """Return whether ``record`` has a value within each period of ``forecasts``."""
    last = record.find_latest(
        forecasts.site_index, forecasts.valid_end, within_s=forecasts.period_s
    )
    return (last >= 0) & (record.valid_start[last] >= forecasts.valid_start)


def _join_rival(paired: ForecastSet, rival: ForecastSet) -> ForecastSet:
    """Add ``rival``, which has the same ``sites``, to ``paired``."""
    paired_keys, rival_keys = (
        pd.MultiIndex.from_arrays(
            [rows.site_index, rows.issue_time, rows.valid_start, rows.valid_end]
        )
        for rows in (paired, rival)
    )
    rows = rival_keys.get_indexer(paired_keys)
    if (rows < 0).all():
        raise InputError(
            f"{rival.tested_model} has no forecast of the same site, issue time and lead as "
            f"{paired.tested_model}. If their periods differ, pass the longer one, as in "
            f"{format_argument('aggregate', '24h')}"
        )
    members = np.where(rows[:, None] >= 0, rival.tested.value[rows], np.nan)
    return paired.with_model(
        rival.tested_model, ModelForecasts.from_members(members, rival.tested.quantile_levels)
    )


def align_timezones(
    observations: ObservationSet, systems: Sequence[ForecastSet]
) -> tuple[ObservationSet, list[ForecastSet]]:
    """Align time zones. All-daily inputs pair by date; else naive dates take a stated zone."""
    clocks = [observations.clock, *(system.clock for system in systems)]
    for clock, other_clock in product(clocks, repeat=2):
        clock.validate_timezone_compatibility(other_clock)
    stated_offset = next((min(clock.offsets) for clock in clocks if clock.offsets), 0)
    is_all_daily = all(clock.is_date_only for clock in clocks) and all(
        has_monthly_leads(system) or not (system.lead_s % DAY).any() for system in systems
    )

    def convert_times(times: np.ndarray, clock: TimezoneInfo) -> np.ndarray:
        if not is_all_daily:
            return times if clock.offsets else times - stated_offset
        if not any(clock.offsets):
            return times
        mid_offset = (min(clock.offsets) + max(clock.offsets)) // 2
        return (times + mid_offset + DAY // 2) // DAY * DAY

    return observations.move_periods(convert_times(observations.valid_end, observations.clock)), [
        system.convert_times(partial(convert_times, clock=system.clock)) for system in systems
    ]


def _match_sites(observations: ObservationSet, forecasts: ForecastSet) -> np.ndarray:
    """Return each forecast's index in ``observations.sites``; -1 if absent.

    If one input has no site column, the other must have exactly one site.
    """
    observed_sites = observations.sites
    if forecasts.sites is None or observed_sites is None:
        site_names = observed_sites or forecasts.sites
        if site_names is not None and len(site_names) > 1:
            source_with_sites, source_without_sites = (
                observations.clock.source,
                forecasts.clock.source,
            )[:: 1 if observed_sites else -1]
            raise InputError(
                f"{source_with_sites} has {len(site_names)} sites, "
                f"so {source_without_sites} needs a column 'site' too"
            )
        return np.zeros(len(forecasts), np.int64)
    index_by_name = {normalize_label(name): index for index, name in enumerate(observed_sites)}
    indices = [index_by_name.get(normalize_label(name), -1) for name in forecasts.sites]
    return np.array(indices, np.int64)[forecasts.site_index]


def _format_no_pairs_prefix(forecasts: ForecastSet, observations: ObservationSet) -> str:
    return (
        f"no forecast in {forecasts.clock.source} has an observation in {observations.clock.source}"
    )


def _build_no_pairs_error(
    forecasts: ForecastSet,
    record: ObservationSet,
    unpaired: Mapping[str, int],
    observed_times: np.ndarray,
) -> InputError:
    spans = [
        f"{format_time(times.min())} to {format_time(times.max())}"
        for times in (forecasts.valid_time, observed_times)
    ]
    message = _format_no_pairs_prefix(forecasts, record)
    if unpaired.get(INCOMPLETE):
        message += ": no valid period is completely covered by both"
    message += f". The forecasts are for {spans[0]}, and the observations for {spans[1]}"
    previous = record.find_latest(
        _match_sites(record, forecasts), forecasts.valid_end, within_s=DAY
    )
    ages_s = (forecasts.valid_end - record.valid_end[previous])[previous >= 0]
    # A shift by whole periods of the finer side aligns no further boundary.
    lengths = [int(rows.period_s.min()) for rows in (forecasts, record)]
    shift_s = int(np.median(ages_s % (min(lengths) or DAY))) if len(ages_s) else 0
    if shift_s:
        shift_hint = format_argument("shift_h", shift_s / HOUR)
        message += (
            f". Their periods do not line up; if one is misstamped, pass {shift_hint} or the like"
        )
    return InputError(message)
