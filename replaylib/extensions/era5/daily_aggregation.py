"""Aggregate a site's series to complete UTC days."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from replaylib.errors import InputError
from replaylib.extensions.era5.accumulation import (
    aggregate_hourly_periods,
    compute_daily_totals,
    resolve_extra_accumulated,
    resolve_tp_accumulated,
)
from replaylib.extensions.era5.cells import CellSegment
from replaylib.extensions.era5.layout import normalize_variable_name
from replaylib.extensions.era5.merge import format_file_list, merge_segments
from replaylib.extensions.era5.variables import Statistic, resolve_statistic

_ZERO_CELSIUS_K = 273.15
_MAX_DAILY_PRECIP_MM = 2000
_MAX_STEP = pd.Timedelta(hours=6)
_DAY = pd.Timedelta(days=1)


def aggregate_complete_days(
    site: str,
    segments: Mapping[str, Sequence[CellSegment]],
    extra: Sequence[str],
    accumulated: bool | None,
) -> pd.DataFrame:
    """Return the forcing for each day on which ``segments`` have every step of t2m and tp."""
    series = {name: merge_segments(site, parts) for name, parts in segments.items() if parts}
    files = format_file_list(segment.file for name in ("t2m", "tp") for segment in segments[name])
    error_prefix = f"{files}: at {site}"
    if series["t2m"].empty or series["tp"].empty:
        raise InputError(
            f"{error_prefix}, t2m or tp has no data from start to end; ERA5-Land has none at sea"
        )
    if series["t2m"].index.diff().median() > _MAX_STEP:
        raise InputError(
            f"{error_prefix}, a daily mean temperature needs values at most 6 h apart; "
            f"t2m has {_describe_time_range(series['t2m'])}"
        )
    tp_accumulated = resolve_tp_accumulated(error_prefix, series["tp"], segments, accumulated)
    tp_totals = compute_daily_totals(series["tp"], accumulated=tp_accumulated is not False)
    forcing = pd.DataFrame(
        {
            "precip_mm": 1000 * tp_totals.clip(lower=0),
            "temp_c": _compute_daily_means(series["t2m"]) - _ZERO_CELSIUS_K,
        }
    ).dropna()
    if forcing.empty:
        tp_requirement = "tp for every hour from 01 UTC to" if tp_accumulated is False else "tp at"
        raise InputError(
            f"{error_prefix}, no day is complete. A day needs t2m at each step, "
            f"and {tp_requirement} 00 UTC "
            f"of the next day; t2m has {_describe_time_range(series['t2m'])}, "
            f"and tp has {_describe_time_range(series['tp'])}"
        )
    if forcing["precip_mm"].max() > _MAX_DAILY_PRECIP_MM:
        raise InputError(
            f"{error_prefix}, tp totals {forcing['precip_mm'].max():,.0f} mm on "
            f"{forcing['precip_mm'].idxmax():%Y-%m-%d}, which is out of range; check its unit, "
            "which defaults to metres"
        )
    optional_columns = pd.DataFrame(index=forcing.index)
    if "u10" in series and "v10" in series:
        wind = pd.DataFrame({"u": series["u10"], "v": series["v10"]}).dropna()
        optional_columns["wind_ms"] = _compute_daily_means(np.hypot(wind["u"], wind["v"]))
    for name in extra:
        variable = normalize_variable_name(name)
        values, statistic = series[variable], _resolve_shared_statistic(segments[variable])
        if values.empty:
            continue
        if statistic == "sum":
            is_running_total = resolve_extra_accumulated(
                f"{format_file_list(segment.file for segment in segments[variable])}: at {site}",
                variable,
                values,
                segments,
                accumulated=accumulated,
                tp_accumulated=tp_accumulated,
            )
            optional_columns[name] = compute_daily_totals(values, accumulated=is_running_total)
        else:
            optional_columns[name] = _compute_daily_values(values, statistic)
    return forcing.join(optional_columns.dropna(axis="columns", how="all")).rename_axis("time")


def _resolve_shared_statistic(segments: Sequence[CellSegment]) -> Statistic:
    """Return the statistic of one variable's ``segments``, some of which may lack attributes."""
    statistics = (resolve_statistic(segment.variable, segment.attributes) for segment in segments)
    return next((statistic for statistic in statistics if statistic != "point"), "point")


def _compute_daily_values(values: pd.Series, statistic: Statistic) -> pd.Series:
    """Aggregate a variable that is not accumulated. A period's value is stamped with its end."""
    if statistic in {"max", "min"}:
        return aggregate_hourly_periods(values, statistic)
    if statistic == "direction":
        east, north = (_compute_daily_means(part(np.radians(values))) for part in (np.sin, np.cos))
        return np.degrees(np.arctan2(east, north)) % 360
    return _compute_daily_means(values.shift(-1, freq="h") if statistic == "mean" else values)


def _compute_daily_means(values: pd.Series) -> pd.Series:
    """Return the mean of each day that ``values`` covers regularly. The step may vary by day."""
    day = values.index.floor("D")
    counts = values.groupby(day).count()
    steps = values.index.to_series().groupby(day).diff().groupby(day)
    is_regular = (steps.min() == steps.max()) & (steps.max() * counts == _DAY)
    return values.groupby(day).mean()[is_regular & (steps.max() <= _MAX_STEP)]


def _describe_time_range(values: pd.Series) -> str:
    times = values.index
    if len(times) == 1:
        return f"one value, at {times[0]:%Y-%m-%d %H:%M}"
    return (
        f"{len(times):,} values {times.diff().median() / pd.Timedelta(hours=1):g} h apart, "
        f"{times[0]:%Y-%m-%d %H:%M} to {times[-1]:%Y-%m-%d %H:%M}"
    )
