"""Bring forecasts and observations to the same periods, by aggregating the finer side.

An instant stands for one step of its series: the step that it ends or, beside dates and stated
bounds, the step that it starts. So midnight belongs to the date that it begins.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from replaylib.errors import InputError, format_argument
from replaylib.forecasts.forecast_set import ForecastSet
from replaylib.forecasts.lead_times import compute_nominal_leads
from replaylib.forecasts.observation_set import MIN_MONTH_S, ObservationSet, get_month_length
from replaylib.forecasts.periods import get_run_start, measure_lead_spacing
from replaylib.inputs.time_utils import DAY, MONTH, CellMethod, format_duration, format_time
from replaylib.stats.aggregation import aggregate_rows

MAX_PERIOD_LENGTHS = 100


class RescaledForecasts(NamedTuple):
    """The forecasts of complete periods, and the number of periods that lack a part."""

    forecasts: ForecastSet
    incomplete_count: int = 0


def extend_observed_instants(
    observations: ObservationSet, forecasts: ForecastSet
) -> ObservationSet:
    """Give instantaneous ``observations`` the periods with which they enter a mean."""
    if observations.cell_method != "point":
        return observations
    is_forward = forecasts.has_daily_valid_times or forecasts.has_bounds
    return observations.extend_to_steps(
        is_forward=is_forward, default_s=int(forecasts.period_s.min()) or DAY
    )


def aggregate_forecasts(
    forecasts: ForecastSet, observations: ObservationSet, aggregate_s: int | None
) -> RescaledForecasts:
    """Aggregate each run to periods of ``aggregate_s``, or else to those of coarser observations.

    The periods follow each other from the first boundary of an observed period in the run.
    ``forecasts.site_index`` must index the sites of ``observations``.
    """
    # Calendar months differ in length, but none is part of another.
    longest_observed_s = min(observations.period_s.max(), MIN_MONTH_S)
    if aggregate_s is None and forecasts.period_s.min() >= longest_observed_s:
        return RescaledForecasts(forecasts)
    forecasts = forecasts.sort_by_run()
    run_start = get_run_start(forecasts)
    # A lead counts to the end of a period, or to the start of its last date.
    lead_origin = forecasts.valid_end - forecasts.lead_s
    nearest = observations.find_next(forecasts.site_index, forecasts.valid_end)
    observed_s = observations.period_s[nearest]
    window_s = np.broadcast_to(aggregate_s or observed_s, len(forecasts))
    method = _select_method(forecasts.cell_method, observations.cell_method, aggregate_s)
    if forecasts.cell_method == "point":
        forecasts = _extend_instants(forecasts, window_s, is_forward=observations.has_dates)
        forecasts = replace(forecasts, cell_method=method)
    is_rescaled = forecasts.period_s != window_s if aggregate_s else forecasts.period_s < window_s
    if not is_rescaled.any():
        return RescaledForecasts(forecasts)
    if aggregate_s and (aggregate_s % forecasts.period_s).all():
        raise InputError(
            f"{forecasts.clock.source}: aggregate is {format_duration(aggregate_s)}, which is not "
            f"a multiple of the forecasts' period, {format_duration(forecasts.period_s.min())}"
        )
    if forecasts.tested.kind == "quantile":
        raise InputError(
            f"{forecasts.clock.source}: quantiles cannot be aggregated to "
            f"{format_duration(window_s.max())}, as a sum of quantiles is not a quantile; give "
            "members, or observations of the forecasts' own periods"
        )

    anchor = run_start + (observations.valid_end[nearest] - run_start) % observed_s
    # Rolling totals end at every step, so those that follow each other from the run are taken.
    run_end = forecasts.valid_end + (run_start - forecasts.valid_end) % observed_s
    aligned = observations.find_index(forecasts.site_index, run_end)
    is_aligned = (aligned >= 0) & (observations.period_s[aligned] == observed_s)
    anchor = np.where(is_aligned, run_start, anchor)
    window_end = forecasts.valid_end + (anchor - forecasts.valid_end) % window_s
    end = np.where(is_rescaled, window_end, forecasts.valid_end)
    start = np.where(is_rescaled, window_end - window_s, forecasts.valid_start)
    first = np.flatnonzero(~forecasts.continues_run | (end != np.roll(end, 1)))
    stop = np.append(first[1:], len(forecasts))
    members, covered_s = aggregate_rows(
        forecasts.tested.value,
        forecasts.period_s,
        first,
        stop,
        method,
        is_circular=observations.is_circular,
    )
    is_complete = covered_s == (end - start)[first]
    is_complete &= (forecasts.valid_start == start)[first] & ~np.isnan(members).all(axis=1)
    lead_s = compute_nominal_leads(np.where(is_rescaled, end - lead_origin, forecasts.lead_s), end)
    if window_s.min() >= MIN_MONTH_S and not aggregate_s:
        lead_s = np.maximum((lead_s + MONTH // 2) // MONTH, 1) * MONTH
    windows = replace(
        forecasts, valid_start=start, valid_end=end, lead_s=lead_s, cell_method=method
    )
    complete = windows.take(first[is_complete]).with_members(members[is_complete])
    return RescaledForecasts(complete, int((~is_complete).sum()))


def _select_method(
    forecast_method: CellMethod, observed_method: CellMethod, aggregate_s: int | None
) -> CellMethod:
    """Return the method of the side that sets the period, or else the other's, or else the mean."""
    methods = (forecast_method, observed_method)[:: 1 if aggregate_s else -1]
    return next((method for method in methods if method != "point"), "mean")


def _extend_instants(forecasts: ForecastSet, max_s: np.ndarray, *, is_forward: bool) -> ForecastSet:
    length = np.minimum(measure_lead_spacing(forecasts, is_forward=is_forward), max_s)
    if is_forward:
        return replace(forecasts, valid_end=forecasts.valid_end + length)
    return replace(forecasts, valid_start=forecasts.valid_end - length)


def classify_periods(forecasts: ForecastSet) -> tuple[np.ndarray, list[int]]:
    """Return each forecast's index in the ascending period lengths, and those lengths."""
    period_s = forecasts.period_s
    if period_s.min() >= MIN_MONTH_S and (period_s == get_month_length(forecasts.valid_end)).all():
        return np.zeros(len(forecasts), np.int64), [MONTH]
    codes, lengths = pd.factorize(period_s, sort=True)
    if len(lengths) > MAX_PERIOD_LENGTHS:
        raise InputError(
            f"{forecasts.clock.source}: the periods have {len(lengths):,} different lengths, and "
            f"the limit is {MAX_PERIOD_LENGTHS}; pass {format_argument('aggregate', '24h')}"
        )
    return codes, lengths.tolist()


def aggregate_observations(observations: ObservationSet, forecasts: ForecastSet) -> ObservationSet:
    """Aggregate ``observations`` to a series for each period length of ``forecasts``."""
    codes, lengths = classify_periods(forecasts)
    return ObservationSet.stack(
        [
            observations.aggregate(
                length, forecasts.cell_method, forecasts.valid_end[codes == code]
            )
            for code, length in enumerate(lengths)
        ]
    )


def extract_observations(column: ForecastSet) -> ObservationSet:
    """Deduplicate the observed ``column`` of a forecast table. Values of one period must agree."""
    all_values, (codes, _) = column.tested.value, classify_periods(column)
    value = np.fmax.reduce(all_values, axis=1).astype(float)
    if np.isnan(value).all():
        raise InputError(f"{column.clock.source}: the observations are all empty")
    series = column.site_index + codes * len(column.site_names)
    observations = ObservationSet.from_arrays(
        sites=column.sites,
        site_index=series,
        valid_end=column.valid_end,
        period_s=column.period_s,
        cell_method=column.cell_method,
        value=value,
        clock=column.clock,
        has_dates=column.has_daily_valid_times,
    )
    kept_values = observations.get_values(observations.find_index(series, column.valid_end))
    differs = (np.abs(all_values - kept_values[:, None]) > 1e-6 * np.abs(all_values)).any(axis=1)
    if differs.any():
        time_label = format_time(column.valid_time[differs.argmax()])
        raise InputError(f"{column.clock.source}: two different observations for {time_label}")
    return observations
