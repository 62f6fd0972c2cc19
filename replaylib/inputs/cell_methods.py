"""What a column's values mean over time: instants, or a statistic of a period.

The meaning comes from the user's option, then the file's metadata, then the variable's name. It
never comes from the values.
"""

import re
from typing import NamedTuple

import numpy as np

from replaylib.errors import InputError
from replaylib.inputs import time_utils
from replaylib.inputs.names import normalize_column_name
from replaylib.inputs.reading import format_reading_hint
from replaylib.inputs.tables import Table
from replaylib.inputs.time_utils import CellMethod
from replaylib.inputs.unit_detection import UnitRequirement

# For the error about rows with bounds and the same end.
PERIOD_LENGTH_HINT = ". If their periods differ in length, keep the rows of one length"
_METHOD_BY_ATTRIBUTE: dict[str, CellMethod] = {
    **{"point": "point", "mean": "mean", "sum": "sum", "maximum": "max", "minimum": "min"},  # CF
    **{"instant": "point", "avg": "mean", "accum": "sum", "max": "max", "min": "min"},  # GRIB
}
# The method of an axis such as ``time`` or ``step`` in "area: mean time: sum (interval: 1 h)".
_CF_TIME_METHOD = re.compile(r"\b\w*(?:time|step|lead|period)\w*:\s*(?:\w+:\s*)*(\w+)")
_PRECIPITATION = re.compile(
    r"(^|_)(precip(itation)?|rain(fall)?|snowfall|prcp|prate|tp|apcp|pr|ppt|pcp|rr|qpf|qpe)\d*($|_)"
)
_NOT_AN_AMOUNT = re.compile(r"(^|_)(prob(ability)?|chance|type|anomaly)($|_)")
_METHOD_BY_NAME: dict[str, CellMethod] = {
    r"(^|_)(tmax|tasmax|mx2t\d*)($|_)|temp\w*_max|max\w*_temp|(^|_)max(imum)?($|_)": "max",
    r"(^|_)(tmin|tasmin|mn2t\d*)($|_)|temp\w*_min|min\w*_temp|^min_|minimum": "min",
}
_WATER_RATES = (UnitRequirement("mm/s"), UnitRequirement("kg m-2 s-1"))
_RUNNING_TOTAL = re.compile(r"tp($|_)")  # ECMWF's total precipitation.
_DIRECTION = re.compile(
    r"direction|(^|_)((wind|w)?dir|drct|wd|mwd|bearing|heading|azimuth)\d*($|_)"
)
_PERIOD_HOURS = re.compile(r"(?<!\d)0*([1-9]\d{0,2})_?(?:h|hr|hours?|hourly)(?:$|_)")


class VariableMeaning(NamedTuple):
    """What is stated or known of one variable.

    Attributes:
        cell_method: ``None`` if nothing states it.
        is_running_total: whether forecasts of it are known to sum from their issue time.
        is_direction: whether the values are angles in degrees.
        ends_at_stamp: whether the format defines a timestamp, even midnight, as a period's end.
        period_s: the length of its periods, if its name gives it, as ``precip_24h`` does.
    """

    cell_method: CellMethod | None
    is_running_total: bool
    is_direction: bool
    ends_at_stamp: bool
    period_s: int | None


def describe_meaning(table: Table, header: str, *, role: str, unit: str) -> VariableMeaning:
    """Resolve the meaning of column ``header``, which ``Reading`` may also call ``role``."""
    attributes = table.raw_table.attributes.get(header, {})
    name = normalize_column_name(header)
    names = f"{name}_{normalize_column_name(str(attributes.get('standard_name', '')))}"
    options = {normalize_column_name(k): v for k, v in (table.reading.cell_methods or {}).items()}
    # Both inputs of ``evaluate`` may have a column ``value``, but the name means the forecast.
    keys = [role, *(key for key in options if key != "value" and header in table.find_headers(key))]
    option = next((options[key] for key in keys if key in options), "")
    method = _METHOD_BY_ATTRIBUTE.get(option) or _read_stated_method(table, header)
    is_precipitation = _PRECIPITATION.search(names) and not _NOT_AN_AMOUNT.search(names)
    if method is None and is_precipitation:
        method = "mean" if is_water_rate(unit) else "sum"
    for pattern, named_method in _METHOD_BY_NAME.items():
        if method is None and re.search(pattern, names):
            method = named_method
    is_grib_total = attributes.get("GRIB_stepType") == "accum"
    is_running_total = method == "sum" and bool(is_grib_total or _RUNNING_TOTAL.match(name))
    is_direction = bool(_DIRECTION.search(names))
    hours = _PERIOD_HOURS.search(name) if method not in {None, "point"} else None
    return VariableMeaning(
        cell_method=method,
        is_running_total=is_running_total and not hours,
        is_direction=is_direction,
        ends_at_stamp="GRIB_stepType" in attributes,
        period_s=int(hours[1]) * time_utils.HOUR if hours else None,
    )


def is_water_rate(unit: str) -> bool:
    """Return whether ``unit`` is a depth or a mass of water per time, such as mm/h."""
    has_divisor = re.search(r"/|-1|⁻¹|per|_", unit)  # Spares the slow import of pint.
    return bool(has_divisor) and any(rate.accepts_unit(unit) for rate in _WATER_RATES)


def is_stated_instant(table: Table, header: str) -> bool:
    """Return whether the metadata makes ``header`` instants, to which no bounds of time apply."""
    methods = str(table.raw_table.attributes.get(header, {}).get("cell_methods", ""))
    return _CF_TIME_METHOD.findall(methods)[:1] == ["point"] and not table.reading.cell_methods


def _read_stated_method(table: Table, header: str) -> CellMethod | None:
    """Read the CF attribute ``cell_methods``, or else cfgrib's ``GRIB_stepType``."""
    attributes = table.raw_table.attributes.get(header, {})
    cf_methods = _CF_TIME_METHOD.findall(str(attributes.get("cell_methods", "")))
    stated = cf_methods[0] if cf_methods else str(attributes.get("GRIB_stepType", ""))
    if stated and stated not in _METHOD_BY_ATTRIBUTE:
        raise InputError(
            f"{table.name}: {header} has the cell method {stated!r}, which is not point, mean, "
            f"sum, maximum or minimum; state the closest, as in "
            f"{format_reading_hint(cell_methods={str(header): 'mean'})}"
        )
    return _METHOD_BY_ATTRIBUTE.get(stated)


def resolve_period_ends(
    start: np.ndarray, end: np.ndarray, *, are_dates: bool, source: str
) -> np.ndarray:
    """Return the end of each period from the columns ``valid_from`` and ``valid_to``, in seconds.

    Raises:
        InputError: if a period is reversed, or it is unclear whether its last date is included.
    """
    if are_dates and (start == end).all():
        return end + time_utils.DAY
    if are_dates:
        raise InputError(
            f"{source}: valid_to holds dates, which may or may not be part of their periods; "
            "write each end with a time of day, such as 2024-07-08T00:00"
        )
    if (end < start).any():
        first_start = time_utils.format_time(start[end < start][0])
        raise InputError(f"{source}: the period that starts at {first_start} ends before that")
    return end
