"""Numeric timestamps: epoch times, spreadsheet serial dates and packed dates such as 20240731."""

import re

import numpy as np

from replaylib.inputs.cells import CellError, compute_range, reject_cells
from replaylib.inputs.dates import (
    INVALID_DATE,
    NOT_A_DATE,
    TIME_FIELDS,
    ParsedTimes,
    assemble_datetimes,
    parse_timestamp,
)
from replaylib.inputs.time_utils import DAY, HOUR

# Maps a pattern of unit names to the unit's duration in seconds.
_SECONDS_PER_UNIT = {
    "ns|nanos?|nsec|nanoseconds?": 1e-9,
    "us|μs|micros?|usec|microseconds?": 1e-6,
    "ms|millis?|msec|milliseconds?": 1e-3,
    "s|secs?|seconds?": 1,
    "mins?|minutes?": 60,
    "h|hrs?|hours?": HOUR,
    "d|days?": DAY,
}
_EPOCH_SECONDS_RANGE = (1e8, 1e10)  # From 1973 to 2286.
_SERIAL_RANGE = (2_200, 55_000)  # From 1906 to 2050. Lower numbers may be years.
_SERIAL_OF_1970 = 25_569
_MJD_OF_1970 = 40_587


def get_seconds_per_unit(unit: str) -> float | None:
    """Return the duration of ``unit`` in seconds, or ``None`` if it is not a time unit."""
    for pattern, seconds in _SECONDS_PER_UNIT.items():
        if re.fullmatch(pattern, unit.strip(), re.IGNORECASE):
            return seconds
    return None


def extract_time_unit(header: str) -> str:
    """Return the time unit at the end of ``header``, or "" if there is none.

    >>> extract_time_unit("UnixTimeMillis"), extract_time_unit("t_ns"), extract_time_unit("day")
    ('Millis', 'ns', '')
    """
    *leading_words, last_word = re.findall(r"[A-Z]?[a-zμ]+|[A-Z]+", header) or [""]
    # "issue_day" is a date, not a count of days.
    is_unit = (get_seconds_per_unit(last_word) or np.inf) <= 1
    return last_word if leading_words and is_unit else ""


def infer_epoch_unit(values: np.ndarray) -> float | None:
    """Return the unit, in seconds, in which all ``values`` are plausible epoch times, or ``None``.

    >>> infer_epoch_unit(np.array([1.7e12])), infer_epoch_unit(np.array([0, 1.7e9]))
    (0.001, None)
    """
    minimum, maximum = compute_range(values)
    low, high = _EPOCH_SECONDS_RANGE
    for seconds in (1, 1e-3, 1e-6, 1e-9):
        if low <= minimum * seconds <= maximum * seconds < high:
            return seconds
    return None


def parse_numeric_times(
    values: np.ndarray, rows: np.ndarray, *, unit: str, header: str
) -> ParsedTimes:
    """Parse numbers as timestamps.

    Args:
        values: the numbers.
        rows: the row index of each number.
        unit: their unit, from the table or the user; it may be empty.
        header: the header of their column.

    Raises:
        CellError: if the numbers are in none of the supported forms.

    Example:
        >>> for number in (45504.5, 2024073112.0, 1.7224272e12):
        ...     parsed = parse_numeric_times(np.array([number]), [0], unit="", header="time")
        ...     print(parsed.local_time.astype("M8[m]"))
        ['2024-07-31T12:00']
        ['2024-07-31T12:00']
        ['2024-07-31T12:00']
    """
    since = re.fullmatch(r"(?i)(\w+) since (.+)", unit)
    unit_seconds = get_seconds_per_unit(since[1] if since else unit)
    if since and unit_seconds:
        try:
            reference_time = parse_timestamp(since[2])
        except ValueError as error:
            raise CellError(
                rows[0], f"has a unit with an invalid reference time: {error}"
            ) from None
        seconds = values * unit_seconds + reference_time.utc.timestamp()
        return _from_epoch_seconds(seconds, rows, is_utc=reference_time.offset is not None)
    if re.search(r"(?i)mjd", header + unit):
        return _from_epoch_seconds(np.round((values - _MJD_OF_1970) * DAY), rows, is_utc=True)

    is_declared_epoch = unit_seconds or re.search(r"(?i)unix|epoch|posix", header + unit)
    packed = _unpack_fields(values)
    if packed is not None and not is_declared_epoch:
        parsed = ParsedTimes.from_naive(assemble_datetimes(packed, rows))
        return parsed._replace(is_date_only=np.full(len(values), "hour" not in packed))
    is_serial = (values >= _SERIAL_RANGE[0]) & (values <= _SERIAL_RANGE[1])
    if is_serial.mean() > 0.5 and not is_declared_epoch:
        reject_cells(
            ~is_serial, rows, "is not a spreadsheet serial date, unlike the rest of the column"
        )
        return _from_epoch_seconds(np.round((values - _SERIAL_OF_1970) * DAY), rows, is_utc=False)

    largest = np.abs(values).max(keepdims=True)
    scale = unit_seconds or infer_epoch_unit(largest if is_declared_epoch else values)
    # A small value is a relative time, such as seconds since the start of a run.
    if scale is None or infer_epoch_unit(largest * scale) != 1:
        raise CellError(rows[0], NOT_A_DATE)
    return _from_epoch_seconds(values * scale, rows, is_utc=True)


def _from_epoch_seconds(seconds: np.ndarray, rows: np.ndarray, *, is_utc: bool) -> ParsedTimes:
    reject_cells(np.abs(seconds) > 6 * _EPOCH_SECONDS_RANGE[1], rows, INVALID_DATE)
    local_time = np.round(seconds * 1e6).astype(np.int64).view("M8[us]")
    if is_utc:
        return ParsedTimes(local_time, np.zeros(len(local_time)), np.zeros(len(local_time), bool))
    return ParsedTimes.from_naive(local_time)


def _unpack_fields(values: np.ndarray) -> dict[str, np.ndarray] | None:
    """Split values such as 2024213, 20240731 or 2024073114 into fields; ``None`` if not packed.

    Values with ten or more digits could be epoch times, so their months and days must also be in
    range.
    """
    if not ((values > 0) & (values < 1e14) & (values % 1 == 0)).all():
        return None
    remainder = values.astype(np.int64)
    digit_count = len(str(remainder.max()))
    fields = {}
    if digit_count == len("2024213"):
        remainder, fields["day_of_year"] = np.divmod(remainder, 1000)
    elif digit_count in {8, 10, 12, 14}:
        for name in reversed(("month", "day", *TIME_FIELDS)[: digit_count // 2 - 2]):
            remainder, fields[name] = np.divmod(remainder, 100)
    if not fields or not ((remainder >= 1700) & (remainder <= 2200)).all():
        return None
    if "hour" in fields:
        is_in_range = (fields["month"] <= 12) & (fields["day"] <= 31) & (fields["hour"] <= 24)
        if not (is_in_range & (remainder >= 1850) & (fields["month"] * fields["day"] > 0)).all():
            return None
    return {"year": remainder, **fields}
