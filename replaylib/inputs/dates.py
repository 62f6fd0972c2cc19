"""Vectorized parsing of dates and times from text and from component fields.

A cell's *template* is its text with every digit replaced by 0. A column has few distinct templates.
The patterns are matched once per template, which gives the position of each field's digits in all
cells with that template.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import tzinfo
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from replaylib.inputs import timezones
from replaylib.inputs.cells import CellError, reject_cells
from replaylib.inputs.reading import format_reading_hint
from replaylib.inputs.time_utils import DAY, HOUR

NOT_A_DATE = "is not a date with a day, a month and a year; write it like 2024-07-31 14:00"
INVALID_DATE = "is not a valid date"
TIMEZONE_HINT = f"pass {format_reading_hint(timezone='Asia/Kolkata')} or the like"
TIME_FIELDS = ("hour", "minute", "second_of_minute")
_CENTURY_PIVOT = 69  # As in POSIX: 68 is 2068, and 69 is 1969.
_MAX_TIMESTAMP_LENGTH = 80  # Characters.
_MICROSECOND_DIGITS = 6
_BATCH_SIZE = 50_000  # Rows; small enough to fit in the CPU cache.
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_MONTHS = "january february march april may june july august september october november december"
_MONTH_BY_NAME = {
    name[:letters]: number
    for number, name in enumerate(_MONTHS.split(), start=1)
    for letters in (3, 4, len(name))
}

_MONTH_NAME = rf"(?P<name>{'|'.join(sorted(_MONTH_BY_NAME, key=len, reverse=True))})\.?"
_DAY, _YEAR, _SEPARATOR = r"(?P<day>00?)(st|nd|rd|th)?", r"'?(?P<year>0000|00)", r"[-/., ]*"
_DATE_PATTERNS = [
    r"(?P<year>0000)[-/.] ?(?P<month>00?)[-/.] ?(?P<day>00?)",  # 2024-07-31
    r"(?P<year>0000)(?P<month>00)(?P<day>00)",  # 20240731
    r"(?P<year>0000)-(?P<day_of_year>000)",  # 2024-213
    r"(?P<first>00?)[-/. ]+(?P<second>00?)[-/. ]+(?P<year>0000|00)",  # 31.7.2024, 7/31/24
    rf"{_DAY}( of)?{_SEPARATOR}{_MONTH_NAME}{_SEPARATOR}{_YEAR}",  # 31-Jul-24
    rf"{_MONTH_NAME}{_SEPARATOR}{_DAY}[-/., ]+{_YEAR}",  # July 31, 2024
    rf"(?P<year>0000){_SEPARATOR}{_MONTH_NAME}{_SEPARATOR}{_DAY}",  # 2024 Jul 31
]
_SECONDS = r"(?P<second_of_minute>00)([.,](?P<fraction>0+))?"
_TIME_PATTERNS = [
    rf"(?P<hour>00?)([:.h](?P<minute>00)([:.]{_SECONDS})?)? ?(?P<half>[ap]\.?m\.?)?",
    rf"(?P<hour>00)(?P<minute>00)({_SECONDS})?",  # 1400
]
_ZONE = (
    r" ?((utc|gmt)? ?(?P<sign>[-+])(?P<hours_ahead>00?)(:?(?P<minutes_ahead>00)(:00)?)?"
    r"( ?[\[(]?[a-z/_]+[\])]?)?|\(?(?P<zone>[a-z]{1,4})\)?)?"
)
_WEEKDAY = r"'?((mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?"
_TIMESTAMP_PATTERNS = [
    *(date + r"\.?( ?(?P<zone>z|utc|gmt))?" for date in _DATE_PATTERNS),
    *(
        rf"{date}(t|[ ,_]+(at )?){clock}{_ZONE}"
        for date in _DATE_PATTERNS
        for clock in _TIME_PATTERNS
    ),
    *(rf"(?=00?:){_TIME_PATTERNS[0]}{_ZONE}[ ,]+(on )?{date}" for date in _DATE_PATTERNS),
    rf"{_DAY}/?{_MONTH_NAME}/?{_YEAR}:{_TIME_PATTERNS[0]}{_ZONE}",  # 31JUL24:14:00:00
    # Jul 31 14:00:00 2024
    rf"{_MONTH_NAME} +{_DAY} (?=00?:){_TIME_PATTERNS[0]}{_ZONE} (?P<year>0000)",
]


class AmbiguousDateError(CellError):
    """A date such as 01/02/2024 in a column that is valid both day-first and month-first."""


class ParsedTimes(NamedTuple):
    """Timestamps as parsed, before conversion to UTC.

    Attributes:
        local_time: the wall-clock times.
        offset: the explicit UTC offset of each, in seconds; NaN if it has none.
        is_date_only: whether each was given without a time of day.
    """

    local_time: np.ndarray
    offset: np.ndarray
    is_date_only: np.ndarray

    @classmethod
    def from_naive(cls, local_time: np.ndarray) -> ParsedTimes:
        """Wrap naive datetime64 values. Those at midnight count as date-only."""
        is_midnight = local_time.view(np.int64) % (DAY * 10**6) == 0
        return cls(local_time, np.full(len(local_time), np.nan), is_midnight)

    @classmethod
    def from_parts(
        cls, row_count: int, parts: Iterable[tuple[np.ndarray, Sequence[ArrayLike]]]
    ) -> ParsedTimes:
        """Combine ``parts``, each row indices and their three attributes. Other rows get NaT."""
        combined = cls(
            np.full(row_count, "NaT", "M8[us]"),
            np.full(row_count, np.nan),
            np.zeros(row_count, bool),
        )
        for rows, part in parts:
            for target, values in zip(combined, part, strict=True):
                target[_to_slice_if_contiguous(rows)] = values
        return combined


class _TemplateGroup(NamedTuple):
    """Cells with one template: their row indices, the regex captures, and the numeric fields."""

    rows: np.ndarray
    captures: dict[str, str]
    fields: dict[str, np.ndarray]


def parse_dates(
    text: pd.Series, row_count: int, *, day_first: bool | None, timezone_hint: tzinfo | None = None
) -> ParsedTimes:
    """Parse cells that have a day, month and year, and an optional time and time zone.

    Args:
        text: the cells, indexed by row.
        row_count: the length of the result. Rows that are not in ``text`` get NaT.
        day_first: whether 01/02/2024 is 1 February; ``None`` to infer it from all cells.
        timezone_hint: the user's time zone, which disambiguates abbreviations such as IST.

    Raises:
        CellError: if a cell is invalid or ambiguous.

    Example:
        >>> parsed = parse_dates(pd.Series(["31-Jul-74", "1.8.74 24:00"]), 2, day_first=True)
        >>> parsed.local_time.astype("M8[h]").astype(str).tolist(), parsed.is_date_only.tolist()
        (['1974-07-31T00', '1974-08-02T00'], [True, False])
    """
    groups = list(_group_by_template(text)) if len(text) else []
    if day_first is None:
        day_first = _infer_day_first([group for group in groups if "first" in group.fields])
    abbreviations = {group.captures.get("zone") or "" for group in groups}

    def parse_group(group: _TemplateGroup) -> tuple[np.ndarray, ArrayLike, bool]:
        offset = _parse_offset(group, timezone_hint, abbreviations)
        local_time = assemble_datetimes(_normalize_fields(group, day_first), group.rows)
        return local_time, offset, "hour" not in group.fields

    return ParsedTimes.from_parts(row_count, ((group.rows, parse_group(group)) for group in groups))


def _group_by_template(text: pd.Series) -> Iterator[_TemplateGroup]:
    """Yield batches of cells with the same template, in order of first occurrence."""
    if not text.str.isascii().all():
        text = text.str.normalize("NFKC").str.replace("[−–‐]", "-", regex=True)
    cells = pa.chunked_array(pa.array(text, pa.large_string())).combine_chunks()
    _, offsets, characters = cells.buffers()
    template_buffer = pa.py_buffer(characters.to_pybytes().translate(_DIGITS_AS_ZEROS))
    templates = pa.Array.from_buffers(
        cells.type, len(cells), [None, offsets, template_buffer], 0, cells.offset
    ).dictionary_encode()
    codes = templates.indices.to_numpy()
    groups = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    for template, indices in zip(templates.dictionary, groups, strict=True):
        match = _match_template(template.as_py())
        if match is None:
            raise CellError(text.index[indices[0]], NOT_A_DATE)
        for batch in np.array_split(indices, 1 + len(indices) // _BATCH_SIZE):
            selection = _to_slice_if_contiguous(batch)
            batch_cells = cells[selection] if isinstance(selection, slice) else cells.take(batch)
            fields = _extract_fields(match, batch_cells)
            yield _TemplateGroup(text.index[selection].to_numpy(), match.groupdict(), fields)


def _to_slice_if_contiguous(rows: np.ndarray) -> np.ndarray | slice:
    """Convert ascending ``rows`` to a slice if they are contiguous, which avoids a copy."""
    is_contiguous = len(rows) and rows[-1] - rows[0] == len(rows) - 1
    return slice(rows[0], rows[-1] + 1) if is_contiguous else rows


def _match_template(template: str) -> re.Match[str] | None:
    if len(template) > _MAX_TIMESTAMP_LENGTH or not template.isascii():
        return None
    for pattern in _TIMESTAMP_PATTERNS:
        match = re.fullmatch(_WEEKDAY + pattern, template.lower())
        if match:
            return match
    return None


def _extract_fields(match: re.Match[str], cells: pa.Array) -> dict[str, np.ndarray]:
    """Decode each numeric group of ``match`` from ``cells``, which all have its template."""
    _, offsets, characters = cells.buffers()
    start = np.frombuffer(offsets, np.int64)[cells.offset]
    byte_matrix = np.ndarray((len(cells), match.end()), np.uint8, characters, start)
    fields = {}
    for name, digits in match.groupdict().items():
        if digits and digits.isdecimal():
            value = np.zeros(len(byte_matrix), np.int32)
            for position in range(*match.span(name))[:_MICROSECOND_DIGITS]:
                value *= 10
                value += byte_matrix[:, position] - ord("0")
            fields[name] = value
    return fields


def _infer_day_first(groups: list[_TemplateGroup]) -> bool:
    """Infer the field order: a value above 12 anywhere in the column must be a day."""
    if any((group.fields["first"] > 12).any() for group in groups):
        return True
    if any((group.fields["second"] > 12).any() for group in groups):
        return False
    for rows, _, fields in groups:
        order_matters = fields["first"] != fields["second"]
        if order_matters.any():
            raise AmbiguousDateError(
                rows[order_matters.argmax()],
                "is ambiguous: every date here reads both day-first and month-first; "
                f"pass {format_reading_hint(day_first=True)} or "
                f"{format_reading_hint(day_first=False)}",
            )
    return False


def _normalize_fields(group: _TemplateGroup, day_first: bool) -> dict[str, np.ndarray]:
    """Convert to a numeric month, a four-digit year, a 24-hour time and microseconds."""
    rows, captures, fields = group
    if "first" in fields:
        day, month = ("first", "second") if day_first else ("second", "first")
        fields["day"], fields["month"] = fields[day], fields[month]
        order = "day-first" if day_first else "month-first"
        reject_cells(fields["month"] > 12, rows, f"is not {order}, unlike the rest of the column")
    if captures.get("name"):
        fields["month"] = np.full(len(rows), _MONTH_BY_NAME[captures["name"]])
    if len(captures["year"]) == 2:
        fields["year"] = expand_two_digit_year(fields["year"])
    if captures.get("half"):
        reject_cells(fields["hour"] > 12, rows, "is not a valid time")
        fields["hour"] = fields["hour"] % 12 + (12 if captures["half"][0] == "p" else 0)
    if "fraction" in fields:
        fields["fraction"] *= 10 ** max(_MICROSECOND_DIGITS - len(captures["fraction"]), 0)
    return fields


def _parse_offset(
    group: _TemplateGroup, timezone_hint: tzinfo | None, abbreviations: set[str]
) -> ArrayLike:
    """Return the UTC offsets of ``group`` in seconds, or NaN if its cells have none."""
    rows, captures, fields = group
    if captures.get("sign"):
        seconds = HOUR * fields["hours_ahead"] + 60 * fields.get("minutes_ahead", 0)
        reject_cells(seconds > 14 * HOUR, rows, "has a UTC offset of more than 14 hours")
        return -seconds if captures["sign"] == "-" else seconds
    if not captures.get("zone"):
        return np.nan
    try:
        zone = timezones.parse_timezone(
            captures["zone"], timezone_hint=timezone_hint, context=abbreviations
        )
    except timezones.TimezoneError as error:
        raise CellError(rows[0], f"has a zone that {error}; {TIMEZONE_HINT}") from None
    return min(timezones.get_seasonal_offsets(zone))


def expand_two_digit_year(year: np.ndarray) -> np.ndarray:
    """Map two-digit values of ``year`` to the range 1969 to 2068."""
    return year + np.select([year < _CENTURY_PIVOT, year < 100], [2000, 1900])


def assemble_datetimes(fields: Mapping[str, np.ndarray], rows: np.ndarray) -> np.ndarray:
    """Build datetime64 values from ``fields``. 24:00 is the end of its day.

    Args:
        fields: ``year``, either ``month`` and ``day`` or ``day_of_year``, and any time fields.
        rows: the row index of each value.

    Raises:
        CellError: if a date or a time does not exist.
    """
    year = fields["year"]
    if "day_of_year" in fields:
        month, day, month_count = np.ones(1, np.int32), fields["day_of_year"], 12
    else:
        month, day, month_count = fields["month"], fields["day"], 1
    reject_cells((year < 1) | (year > 9999) | (month < 1) | (month > 12), rows, INVALID_DATE)

    # NumPy's month-to-day conversion is slow, so use a lookup table of month starts.
    first_year, last_year = int(year.min(initial=1970)), int(year.max(initial=1970))
    months = np.arange(12 * (first_year - 1970), 12 * (last_year - 1969) + 1)
    first_days = months.astype("M8[M]").astype("M8[D]").view(np.int64)
    month_index = 12 * (year - first_year) + month - 1
    days = first_days[month_index] + (day - 1)
    reject_cells((day < 1) | (days >= first_days[month_index + month_count]), rows, INVALID_DATE)

    hour, minute, second = (fields.get(name, 0) for name in TIME_FIELDS)
    second_of_day = HOUR * hour + 60 * minute + second
    reject_cells((second_of_day > DAY) | (minute > 59) | (second > 60), rows, "is not a valid time")
    return ((DAY * days + second_of_day) * 10**6 + fields.get("fraction", 0)).view("M8[us]")


# Scalar timestamps

_ISO_TIME = r"\d{4}-\d\d-\d\d([T ]([01]\d|2[0-3])[\d:.]*(Z|[-+][\d:]+)?)?"


def is_partial_date(time: str) -> bool:
    """Return whether ``time`` is only a year, or a year and a month."""
    return re.fullmatch(r"\d{4}(-\d\d)?", time) is not None


class ParsedTimestamp(NamedTuple):
    """One timestamp. ``offset`` is its UTC offset in seconds, or ``None`` if it has none."""

    utc: pd.Timestamp
    offset: int | None
    is_date_only: bool


def parse_timestamp(value: object) -> ParsedTimestamp:
    """Parse ``value`` by the same rules as a column. Without an offset, UTC is assumed.

    Raises:
        ValueError: if ``value`` is not a timestamp, or is ambiguous.

    Example:
        >>> tuple(parse_timestamp("2024-07-31 05:30+05:30"))
        (Timestamp('2024-07-31 00:00:00'), 19800, False)
    """
    text = str(value).strip()
    if re.fullmatch(_ISO_TIME, text):  # Fast path: avoids the column parser.
        timestamp = pd.Timestamp(text)
        utc_offset = timestamp.utcoffset()
        if utc_offset is None:
            return ParsedTimestamp(timestamp, None, is_date_only=len(text) == len("YYYY-MM-DD"))
        return ParsedTimestamp(
            timestamp.tz_convert(None), int(utc_offset.total_seconds()), is_date_only=False
        )
    try:
        [local_time], [offset], [is_date_only] = parse_dates(pd.Series([text]), 1, day_first=None)
    except AmbiguousDateError:
        raise ValueError(f"{text!r} is ambiguous; write the year first") from None
    except CellError as error:
        raise ValueError(f"{text!r} {error.cause}") from None
    if np.isnan(offset):
        return ParsedTimestamp(pd.Timestamp(local_time), None, bool(is_date_only))
    return ParsedTimestamp(
        pd.Timestamp(local_time) - pd.Timedelta(seconds=offset), int(offset), bool(is_date_only)
    )
