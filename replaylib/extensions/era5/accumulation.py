"""Resolve whether an accumulated variable holds running totals or hourly amounts.

ERA5-Land's grids accumulate from 00 UTC. ERA5 and both time-series products give hourly amounts.
Confusing them causes an error of about a factor of ten. The ``accumulated`` argument decides, or
else metadata that identifies the product, and the values must not contradict either. Without both,
the values of ``tp`` must rule out one interpretation: a running total never decreases within a day
and resets after 00 UTC, whereas hourly amounts decrease about as much as they increase.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from replaylib.errors import InputError, format_argument
from replaylib.extensions.era5.cells import CellSegment
from replaylib.extensions.era5.merge import PACKING_TOLERANCES
from replaylib.extensions.era5.variables import NONNEGATIVE_TOTAL_NAMES

type SegmentsByVariable = Mapping[str, Sequence[CellSegment]]

_ROUNDING_TOLERANCE_M = 1e-7  # Largest decrease in a running total that rounding explains.
_DRY_THRESHOLD_M = 1e-6
_TRACE_M = 1e-4  # Daily totals that differ by at most this are equal.
_MIN_MONOTONIC_COUNT = 12  # Non-decreasing wet values, summed over days, that imply accumulation.
_MIN_MONOTONIC_COUNT_PER_PERIOD = 36  # The same, between two days with a decrease.
_MIN_MONOTONIC_COUNT_PER_DAY = 4
_MIN_SEGMENT_LENGTH_H = 48
_RELATIVE_TOLERANCE = 0.01  # Of a decrease in a variable other than tp, against its peak.
_TIME_SERIES_PRODUCT = re.compile(r"reanalysis-era5-(land|single-levels)-timeseries")
_ARGUMENT_HINT = (
    f"pass {format_argument('accumulated', True)} for ERA5-Land's running totals from 00 UTC, or "
    f"{format_argument('accumulated', False)} for the hourly amounts of ERA5 and the time-series "
    "products"
)


def compute_daily_totals(values: pd.Series, *, accumulated: bool) -> pd.Series:
    """Return the total of ``values`` for each day that has enough of them."""
    if accumulated:
        return values[values.index == values.index.floor("D")].shift(-1, freq="D")
    return aggregate_hourly_periods(values, "sum")


def aggregate_hourly_periods(values: pd.Series, statistic: str) -> pd.Series:
    """Return the ``statistic`` of each day that has all its hours, each stamped with its end."""
    on_the_hour = values[values.index == values.index.floor("h")]
    by_day = on_the_hour.groupby(_get_accumulation_days(on_the_hour))
    return by_day.agg(statistic)[by_day.count() == 24]


def resolve_tp_accumulated(
    error_prefix: str, tp: pd.Series, segments: SegmentsByVariable, accumulated: bool | None
) -> bool | None:
    """Return whether ``tp`` is a running total; None if it is too dry for that to matter.

    Raises:
        InputError: if the values contradict ``accumulated`` or the metadata, or nothing decides.
    """
    if any(segment.is_rate for segment in segments["tp"]):
        if accumulated or _is_running_total(tp):
            raise InputError(
                f"{error_prefix}, tp has the unit of a rate, which an accumulated total cannot have"
            )
        accumulated = False
    stated = _read_stated_accumulation("tp", segments)
    if accumulated is None and stated is not None:
        accumulated, kind = stated, "running totals" if stated else "hourly amounts"
        error_prefix += f", the metadata implies {kind}; however"

    decreases = _flag_decreases(tp)
    if decreases.any():
        cause = f"tp decreases within a day, first at {decreases.idxmax():%Y-%m-%d %H:%M}"
        if location := _find_running_totals(tp, segments["tp"]):
            raise InputError(
                f"{error_prefix}, {cause}, but is accumulated from 00 UTC {location}; "
                "running totals and hourly amounts cannot be mixed"
            )
        if accumulated:
            raise InputError(
                f"{error_prefix}, {cause}, so it is not a running total; {_ARGUMENT_HINT}"
            )
        if accumulated is None and not _is_hourly(tp):
            raise InputError(
                f"{error_prefix}, {cause}, but too rarely for hourly amounts. Check that its "
                f"timestamps are UTC, and {_ARGUMENT_HINT}"
            )
        return False

    if accumulated is False and _is_running_total(tp):
        raise InputError(
            f"{error_prefix}, tp never decreases within a UTC day, so it is a running total; "
            f"{_ARGUMENT_HINT}"
        )
    if accumulated is None and not _is_running_total(tp):
        _require_equal_totals(error_prefix, tp)
        return None
    return accumulated is not False


def resolve_extra_accumulated(
    error_prefix: str,
    variable: str,
    values: pd.Series,
    segments: SegmentsByVariable,
    *,
    accumulated: bool | None,
    tp_accumulated: bool | None,
) -> bool:
    """Return whether the ``values`` of an accumulated ``variable`` are running totals.

    A variable of the same product as ``tp`` follows ``tp_accumulated``. Any other follows its own
    metadata, or else ``accumulated``.

    Raises:
        InputError: if none of these decides, or ``values`` contradict the result.
    """
    stated = _read_stated_accumulation(variable, segments)
    is_tp_product = stated in {None, _read_stated_accumulation("tp", segments)} and all(
        any(_is_same_cell(segment, tp_segment) for tp_segment in segments["tp"])
        for segment in segments[variable]
    )
    if is_tp_product:
        accumulated = tp_accumulated
    elif stated is not None:
        accumulated = stated
    if accumulated is None:
        raise InputError(
            f"{error_prefix}, neither the metadata nor tp shows how {variable} is accumulated; "
            f"{_ARGUMENT_HINT}"
        )
    # In these units, the packing tolerance of tp is the relative tolerance.
    scaled = values.abs() / values.abs().max() * PACKING_TOLERANCES["tp"] / _RELATIVE_TOLERANCE
    if accumulated and variable in NONNEGATIVE_TOTAL_NAMES and _flag_decreases(scaled).any():
        contradiction = "decreases within a day, so it is not a running total"
    elif not accumulated and _is_running_total(scaled):
        contradiction = "never decreases within a UTC day, so it is a running total"
    else:
        return accumulated
    raise InputError(
        f"{error_prefix}, {variable} {contradiction}; take it and tp from one product, and "
        f"{_ARGUMENT_HINT}"
    )


def _read_stated_accumulation(variable: str, segments: SegmentsByVariable) -> bool | None:
    """Return whether the metadata of all files of ``variable`` implies running totals, if any."""
    stated = {_identify_running_totals(segment, segments["t2m"]) for segment in segments[variable]}
    return stated.pop() if len(stated) == 1 else None


def _identify_running_totals(
    segment: CellSegment, t2m_segments: Sequence[CellSegment]
) -> bool | None:
    """Return whether the product of ``segment`` has running totals; None if it is unidentified.

    The attributes of a total are the same in all products, and any product can be regridded. But
    ``t2m`` is an analysis in ERA5 and a forecast in ERA5-Land. ``expver`` distinguishes a download
    of ERA5-Land's grid from the de-accumulated time series, which may keep the GRIB attributes.
    """
    if segment.is_rate or _TIME_SERIES_PRODUCT.search(segment.file):
        return False
    data_types = {
        t2m.attributes.get("GRIB_dataType") for t2m in t2m_segments if _is_same_cell(t2m, segment)
    }
    if "GRIB_stepType" not in segment.attributes:
        return None
    if data_types == {"fc"} and segment.rows["expver"].any():
        return True
    return False if data_types == {"an"} else None


def _is_same_cell(first: CellSegment, second: CellSegment) -> bool:
    geometries = [(segment.cell.centre, segment.cell.size) for segment in (first, second)]
    return np.allclose(geometries[0], geometries[1], rtol=0, atol=1e-3)


def _require_equal_totals(error_prefix: str, tp: pd.Series) -> None:
    """Raise InputError unless both interpretations of ``tp`` give the same daily totals."""
    running = compute_daily_totals(tp, accumulated=True).clip(lower=0)
    hourly = compute_daily_totals(tp, accumulated=False).clip(lower=0)
    differences = (running - hourly.reindex(running.index, fill_value=0)).abs()
    if (differences > _TRACE_M).any():
        day = differences.idxmax()
        hourly_text = f"{1000 * hourly[day]:.4g} mm" if day in hourly.index else "too few hours"
        raise InputError(
            f"{error_prefix}, the accumulation of tp is ambiguous. {day:%Y-%m-%d} has "
            f"{1000 * running[day]:.4g} mm as running totals, and {hourly_text} as hourly "
            f"amounts; {_ARGUMENT_HINT}"
        )


def _is_running_total(tp: pd.Series) -> bool:
    """Return whether ``tp`` never decreases within a day, over too many wet values for chance."""
    if _flag_decreases(tp).any():
        return False
    days = _compute_daily_statistics(tp)
    wet_days = days[days["peak"] > _DRY_THRESHOLD_M]
    resets = days["first"].shift(-1, freq="D").reindex(wet_days.index) < wet_days["peak"]
    has_next_day = wet_days.index.isin(days.index.shift(-1, freq="D"))
    return bool(
        days["monotonic_count"].sum() >= _MIN_MONOTONIC_COUNT
        and wet_days["is_monotonic"].mean() > 0.5
        and 2 * resets.sum() >= has_next_day.sum()
    )


def _is_hourly(tp: pd.Series) -> bool:
    """Return whether ``tp`` decreases often, and is not a running total in local time."""
    changes = tp.groupby(_get_accumulation_days(tp)).diff()
    shifted = tp.shift(1 - changes.idxmin().hour, freq="h")  # Moves the largest decrease to 01 UTC.
    if _is_running_total(shifted):
        counts = _compute_daily_statistics(shifted)["monotonic_count"]
        if counts[counts > 0].mean() >= _MIN_MONOTONIC_COUNT_PER_DAY:
            return False
    total_decrease, total_increase = -changes.clip(upper=0).sum(), changes.clip(lower=0).sum()
    return total_decrease >= total_increase / 2


def _find_running_totals(tp: pd.Series, segments: Sequence[CellSegment]) -> str | None:
    """Describe a file or period in which ``tp`` holds running totals; None if there is none."""
    for segment in segments if len(segments) > 1 else []:
        values = tp[tp.index.isin(segment.rows.index)]
        is_informative = len(values) >= _MIN_SEGMENT_LENGTH_H and values.max() > _TRACE_M
        if is_informative and _is_running_total(values):
            return f"in {segment.file}"
    days = _compute_daily_statistics(tp)
    counts = days["monotonic_count"].where(days["peak"] > _TRACE_M, 0)
    period_counts = counts.groupby(days["has_decrease"].cumsum()).transform("sum")
    is_running = (period_counts >= _MIN_MONOTONIC_COUNT_PER_PERIOD) & (counts > 0)
    return f"on {is_running.idxmax():%Y-%m-%d}" if is_running.any() else None


def _compute_daily_statistics(tp: pd.Series) -> pd.DataFrame:
    """Return the per-day statistics of ``tp`` that the classification uses.

    ``monotonic_count`` is the number of wet values in a day that starts low and never decreases.
    Constant rain all day is not counted, because it fits both interpretations.
    """
    day = _get_accumulation_days(tp)
    by_day = tp.groupby(day)
    days = by_day.agg(first="first", peak="max")
    drop = (by_day.cummax() - tp).groupby(day).max()
    days["has_decrease"] = drop > PACKING_TOLERANCES["tp"]
    days["is_monotonic"] = ~days["has_decrease"] & (
        drop <= _ROUNDING_TOLERANCE_M + days["peak"] / 50
    )
    wet_counts = (tp > _DRY_THRESHOLD_M).groupby(day).sum()
    days["monotonic_count"] = wet_counts.where(
        days["is_monotonic"] & (days["first"] < days["peak"] / 2), 0
    )
    return days


def _flag_decreases(tp: pd.Series) -> pd.Series:
    """Flag each value below its day's running maximum by more than the packing tolerance."""
    return tp.groupby(_get_accumulation_days(tp)).cummax() - tp > PACKING_TOLERANCES["tp"]


def _get_accumulation_days(tp: pd.Series) -> pd.DatetimeIndex:
    """Return each value's day. A timestamp ends its period, so 00 UTC is in the previous day."""
    return (tp.index - pd.Timedelta(seconds=1)).floor("D")
