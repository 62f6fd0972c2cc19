"""Parsing of a position table's times, which may be dates, GPS time, seconds or frame numbers."""

import re
from enum import Enum
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from replaylib.errors import InputError, format_argument
from replaylib.inputs import date_numbers
from replaylib.inputs.column_specs import TRACK_TIME
from replaylib.inputs.reading import format_reading_hint
from replaylib.inputs.tables import Table, TimeColumn
from replaylib.inputs.times import TimezoneInfo, read_times

_GPS_COLUMNS = ("gps_week", "gps_tow")
_GPS_EPOCH_S = 315_964_800  # 6 January 1980, in seconds from 1970.
_WEEK_S = 604_800
_GPS_AHEAD_OF_UTC_S = 18  # Since 2017. Only for the example in a message.


class TimeScale(Enum):
    """The time scale of a table. Each value is the scale's name in messages."""

    NUMBERS = "numbers"  # Such as seconds or frames, with an arbitrary origin.
    SECONDS = "a stated unit"  # With an arbitrary origin, converted to seconds.
    EPOCH = "numbers since 1970"
    DATES = "dates"  # Without a time zone; assumed to be on the other table's clock.
    UTC = "UTC"
    GPS = "GPS time"


RELATIVE_TIME_SCALES = {TimeScale.NUMBERS, TimeScale.SECONDS}


class ScaledTimes(NamedTuple):
    """The times of ``table`` on ``scale``: ``seconds``, or plain numbers of an unknown unit."""

    table: Table
    seconds: np.ndarray
    scale: TimeScale
    timezone: TimezoneInfo = TimezoneInfo("")


def has_time_columns(table: Table) -> bool:
    """Return whether ``table`` has a time column, or a GPS week and time of week."""
    return TRACK_TIME in table or all(column in table for column in _GPS_COLUMNS)


def read_scaled_times(table: Table) -> ScaledTimes:
    """Parse the times of ``table``; raise ``InputError`` if they are absent or invalid."""
    if all(column in table for column in _GPS_COLUMNS):
        weeks, seconds_of_week = (table.read_numbers(column, low=0) for column in _GPS_COLUMNS)
        seconds = _GPS_EPOCH_S + (_WEEK_S * weeks + seconds_of_week)
        scale = TimeScale.UTC if table.get_unit("gps_tow") == "UTC" else TimeScale.GPS
        return _record_dates(table, list(map(table.get_header, _GPS_COLUMNS)), seconds, scale)
    column = table.resolve_column(TRACK_TIME)
    if table.is_mostly_numeric(column):
        return _read_numeric_times(table, column)
    times = read_times(table, column)
    label = f"{times.columns[0]} {table.get_unit(column)}".upper()
    if re.search(r"GPST?(?![A-Z])", label) and "UTC" not in label:
        return _record_dates(table, times.columns, _to_seconds(times.local_time), TimeScale.GPS)
    scale = TimeScale.UTC if times.has_timezone else TimeScale.DATES
    timezone = times.get_timezone_info(np.arange(len(table)), source=table.name)
    return ScaledTimes(table, _to_seconds(times.utc), scale, timezone)


def _to_seconds(dates: np.ndarray) -> np.ndarray:
    return (dates - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _read_numeric_times(table: Table, column: str) -> ScaledTimes:
    """Parse ``column`` to seconds, if its unit is stated or it holds epoch times."""
    header, numbers = table.get_header(column), table.read_numbers(column)
    unit = table.get_unit(column) or date_numbers.extract_time_unit(header)
    unit_seconds = date_numbers.get_seconds_per_unit(unit)
    if unit_seconds is None and table.get_user_unit(column):
        raise InputError(f"{table.name}: {unit!r} is no unit of time, such as s or ms")
    per_second = 1 / (unit_seconds or date_numbers.infer_epoch_unit(numbers) or 1)
    seconds = numbers / (round(per_second) if per_second > 1 else per_second)
    if date_numbers.infer_epoch_unit(seconds) == 1:
        return _record_dates(table, [header], seconds, TimeScale.EPOCH)
    table.time_column = TimeColumn([header], seconds, f"{unit} → s" if unit_seconds else "numbers")
    return ScaledTimes(table, seconds, TimeScale.NUMBERS if per_second == 1 else TimeScale.SECONDS)


def _record_dates(
    table: Table, headers: list[str], seconds: np.ndarray, scale: TimeScale
) -> ScaledTimes:
    """Record ``seconds`` from 1970 as dates, for the column summary of ``table``."""
    dates = pd.to_datetime(seconds, unit="s").to_numpy(dtype="M8[us]")
    table.time_column = TimeColumn(headers, dates, scale.value, is_gps_time=scale is TimeScale.GPS)
    return ScaledTimes(table, seconds, scale)


def validate_same_time_scale(
    estimates: ScaledTimes, truth: ScaledTimes, *, has_offset: bool
) -> None:
    """Reject numbers against dates, and GPS time against UTC unless ``has_offset``."""
    for own, other in permutations([estimates, truth]):
        if (own.scale, other.scale) == (TimeScale.DATES, TimeScale.UTC):
            own.timezone.validate_timezone_compatibility(other.timezone)
        is_unit_required = (own.scale, other.scale) == (TimeScale.NUMBERS, TimeScale.SECONDS)
        if is_unit_required and not own.table.get_unit(own.table.resolve_column(TRACK_TIME)):
            raise InputError(
                f"{other.table.name} states a unit for its times, and {own.table.name} none; "
                f"if it is the same, say so, as in {format_reading_hint(units={'time': 'ms'})}"
            )
    scales = {estimates.scale, truth.scale}
    message = (
        f"{estimates.table.name} counts time in {estimates.scale.value} "
        f"and {truth.table.name} in {truth.scale.value}; put both on one clock"
    )
    if scales & RELATIVE_TIME_SCALES and scales & {TimeScale.DATES, TimeScale.UTC, TimeScale.GPS}:
        raise InputError(message)
    if TimeScale.GPS in scales and scales & {TimeScale.UTC, TimeScale.EPOCH} and not has_offset:
        seconds = _GPS_AHEAD_OF_UTC_S if truth.scale is TimeScale.GPS else -_GPS_AHEAD_OF_UTC_S
        raise InputError(
            f"{message} (add seconds to the estimates: "
            f"{format_argument('time_offset', seconds)} for dates from 2017 on)"
        )
