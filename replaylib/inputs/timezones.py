"""Time zones: parsing of names, detection in file metadata, and UTC offsets of local times."""

import re
import zoneinfo
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache

import numpy as np
import pandas as pd

from replaylib.inputs.time_utils import HOUR

# Hours ahead of UTC. Some abbreviations have two meanings.
_ABBREVIATIONS: dict[str, tuple[float, ...]] = {
    **{"Z": (0,), "UT": (0,), "UTC": (0,), "GMT": (0,), "WET": (0,), "WEST": (1,), "BST": (1, 6)},
    **{"CET": (1,), "MEZ": (1,), "CEST": (2,), "MESZ": (2,), "EET": (2,), "EEST": (3,)},
    **{"SAST": (2,), "MSK": (3,), "PKT": (5,), "IST": (5.5, 1, 2), "NPT": (5.75,), "ICT": (7,)},
    **{"HKT": (8,), "SGT": (8,), "JST": (9,), "KST": (9,), "NZST": (12,), "NZDT": (13,)},
    **{"AWST": (8,), "ACST": (9.5,), "ACDT": (10.5,), "AEST": (10,), "AEDT": (11,)},
    **{"NST": (-3.5,), "NDT": (-2.5,), "AST": (-4, 3), "ADT": (-3,), "BRT": (-3,)},
    **{"EST": (-5,), "EDT": (-4,), "CST": (-6, 8), "CDT": (-5,), "MST": (-7,), "MDT": (-6,)},
    **{"PST": (-8,), "PDT": (-7,), "AKST": (-9,), "AKDT": (-8,), "HST": (-10,)},
}
# With its seasonal counterpart, or in the USGS tz_cd column, an abbreviation has its first meaning.
_DISAMBIGUATING_CONTEXT = {"BST": {"GMT"}, "AST": {"ADT", "TZ_CD"}, "CST": {"CDT", "TZ_CD"}}
_OFFSET = r"(?P<sign>[-+]?) ?(?P<hours>\d\d?)(:?(?P<minutes>\d\d)(:00)?|(?P<fraction>\.\d+))?"
_IANA_NAME = r"[A-Z][A-Za-z]+/[A-Z][A-Za-z_/]+(?:[-+]\d+)?"
# Such as UTC+5:30. Any other number after UTC also matches, so that it can be rejected.
_UTC_WITH_OFFSET = r"(?i:UTC?|GMT)[ _.]*(?:[-+−–]|(?i:minus|plus))?[ _]?\d\d?(?:[:.]?\d\d?)?(?!\d)"
_DST_PAIRS = {
    **{"CET/CEST": "Europe/Berlin", "MEZ/MESZ": "Europe/Berlin", "EET/EEST": "Europe/Athens"},
    **{"GMT/BST": "Europe/London", "WET/WEST": "Europe/Lisbon", "AEST/AEDT": "Australia/Sydney"},
    **{"EST/EDT": "America/New_York", "CST/CDT": "America/Chicago", "MST/MDT": "America/Denver"},
    **{"PST/PDT": "America/Los_Angeles", "NZST/NZDT": "Pacific/Auckland"},
}
_EXPLICIT_ZONE_PATTERN = "|".join([*_DST_PAIRS, _IANA_NAME, _UTC_WITH_OFFSET])
_EXPORT_METADATA = re.compile(r"(?i)export|retriev|download|creat|generat|updat|access")
_ABBREVIATED = "|".join(name for name in _ABBREVIATIONS if len(name) > 2)
_ZONE_KEY = r"(?i:time[ _-]?zone|(?:utc|gmt)[ _]?offset(?:_seconds|_hours|_minutes)?)"
_LOCAL_ZONE_PATTERN = re.compile(r"(?i)local|lst|none|unknown|$")
_MAX_OFFSET_HOURS = 14


class TimezoneError(ValueError):
    """Text is not a valid time zone. The message is a predicate that follows the text."""


def parse_timezone(
    text: str, *, timezone_hint: tzinfo | None = None, context: Collection[str] = ()
) -> tzinfo:
    """Parse ``text`` as an IANA name, an abbreviation or a UTC offset.

    An ambiguous abbreviation is resolved by ``timezone_hint``, or else by ``context``, the other
    names in the same column.

    Raises:
        TimezoneError: if ``text`` is unknown or ambiguous.

    Example:
        >>> names = ["GMT+9", "-07:00", "asia/kolkata", "EDT", "19800"]
        >>> [str(parse_timezone(name)) for name in names]
        ['UTC+09:00', 'UTC-07:00', 'Asia/Kolkata', 'UTC-04:00', 'UTC+05:30']
    """
    text = re.sub(r"(?i)[ _]*plus[ _]*", "+", text.strip())
    text = re.sub(r"(?i)[ _]*minus[ _]*|[−–]", "-", text)
    text = _DST_PAIRS.get(text.upper(), text)
    if text.upper() in _ABBREVIATIONS:
        return create_fixed_timezone(
            HOUR * _resolve_abbreviation(text.upper(), timezone_hint, context)
        )
    if re.fullmatch(r"[-+]?[1-9]\d{3,4}(\.0)?", text) and float(text) % 900 == 0:
        return create_fixed_timezone(float(text))  # Seconds.
    if re.fullmatch(r"[-+]?[1-9]\d\d(\.0)?", text):
        raise TimezoneError("may be minutes, or hours and minutes; write it like +05:30")
    offset = re.fullmatch(rf"(?i:UTC?|GMT)? ?{_OFFSET}", text)
    if offset:
        hours = int(offset["hours"]) + int(offset["minutes"] or 0) / 60
        hours += float(offset["fraction"] or 0)
        return create_fixed_timezone(HOUR * (-hours if offset["sign"] == "-" else hours))
    if text.casefold() in _load_iana_names():
        return zoneinfo.ZoneInfo(_load_iana_names()[text.casefold()])
    raise TimezoneError("is not a known zone, such as Europe/Zurich or +05:30")


def is_valid_timezone(text: str) -> bool:
    """Return whether ``parse_timezone`` accepts ``text`` without a hint or context."""
    try:
        parse_timezone(text)
    except TimezoneError:
        return False
    return True


def _resolve_abbreviation(
    abbreviation: str, timezone_hint: tzinfo | None, context: Collection[str]
) -> float:
    candidate_hours = _ABBREVIATIONS[abbreviation]
    if len(candidate_hours) == 1:
        return candidate_hours[0]
    for hours in candidate_hours:
        if timezone_hint is not None and hours * HOUR in get_seasonal_offsets(timezone_hint):
            return hours
    if set(map(str.upper, context)) & _DISAMBIGUATING_CONTEXT.get(abbreviation, set()):
        return candidate_hours[0]
    raise TimezoneError(
        "may mean "
        f"{' or '.join(str(create_fixed_timezone(HOUR * hours)) for hours in candidate_hours)}"
    )


@cache
def _load_iana_names() -> dict[str, str]:
    return {name.casefold(): name for name in zoneinfo.available_timezones()}


def create_fixed_timezone(seconds: float) -> tzinfo:
    """Create the time zone with a constant UTC offset of ``seconds``.

    Raises:
        TimezoneError: if the offset is over 14 hours.
    """
    if abs(seconds) > _MAX_OFFSET_HOURS * HOUR:
        raise TimezoneError(f"has a UTC offset of more than {_MAX_OFFSET_HOURS} hours")
    return timezone(timedelta(seconds=seconds)) if seconds else UTC


def get_seasonal_offsets(zone: tzinfo) -> set[int]:
    """Return the standard and daylight saving UTC offsets of ``zone``, in seconds."""
    offsets = (zone.utcoffset(datetime(2020, month, 1)) for month in (1, 7))
    return {int(offset.total_seconds()) for offset in offsets if offset is not None}


# Time zone detection in file metadata


def find_in_header(header: str) -> str:
    """Return the time zone in a time column's ``header`` or unit, or "" if there is none.

    >>> (
    ...     find_in_header("time_utc"),
    ...     find_in_header("Date Time, GMT-05:00"),
    ...     find_in_header("time_est"),
    ... )
    ('utc', 'GMT-05:00', '')
    """
    in_brackets = rf"(?<=[(\[])(?:(?i:{_ABBREVIATED})|[-+]\d\d:?\d\d)(?=[)\]])"
    return _find_mention(
        header, f"{_EXPLICIT_ZONE_PATTERN}|(?i:utc|gmt)|{_ABBREVIATED}|{in_brackets}"
    )


def has_local_time_marker(text: str) -> bool:
    """Return whether ``text`` declares local time, as "in LST" does."""
    return bool(re.search(r"(?<![A-Z])LST(?![A-Z])|(?i:local.{0,10}time|time.{0,12}local)", text))


def find_in_preamble(preamble: Sequence[Sequence[str]]) -> list[str]:
    """Return the time zones that the ``preamble`` rows declare for the table's timestamps.

    >>> find_in_preamble([["# retrieved: 2014-03-13 15:51 EDT"], ["# All times are in AEST"]])
    ['AEST']
    >>> find_in_preamble([["timezone", "utc_offset_seconds"], ["Asia/Tokyo", "32400"]])
    ['32400']
    """
    return _find_in_metadata_table(preamble) or list(
        dict.fromkeys(filter(None, map(_find_in_preamble_row, preamble)))
    )


def _find_in_preamble_row(row: Sequence[str]) -> str:
    """Return the time zone in ``row``. A bare abbreviation counts only in a line about times."""
    line = " ".join(row)
    entry = re.match(rf"\W*{_ZONE_KEY}( ?\(\w+\))?[\s:=]+(?P<value>\S.*)", line)
    if entry and (len(row) > 1 or re.search("[:=]", line)):  # "Time zone: X", not a sentence.
        value = entry["value"].strip()
        if re.match(r"\((UTC|GMT)[^)]*\) \w", value):  # A region, which may have summer time.
            return value
        mention = _find_mention(value, f"{_EXPLICIT_ZONE_PATTERN}|{_ABBREVIATED}")
        return mention if mention or _LOCAL_ZONE_PATTERN.match(value) else value
    if _EXPORT_METADATA.search(line):
        return ""
    pattern = _EXPLICIT_ZONE_PATTERN
    is_about_times = re.search(r"(?i)\b(times?|timestamps?|dates?|hours?)\b", line)
    if is_about_times and not has_local_time_marker(line):
        pattern += rf"|(?:(?<=in )|(?<=are )|(?<=is )|(?<=: )|(?<=\())(?:{_ABBREVIATED})"
    return _find_mention(line, pattern)


def _find_in_metadata_table(preamble: Sequence[Sequence[str]]) -> list[str]:
    """Return the time zones in a metadata table in ``preamble``, preferring an offset column."""
    for row_index, row in enumerate(preamble):
        key_columns = [n for n, cell in enumerate(row) if re.fullmatch(_ZONE_KEY, cell.strip())]
        if len(row) < 2 or key_columns in ([], [0]):  # A leading key has its value in the same row.
            continue
        column_index = max(key_columns, key=lambda n: "offset" in row[n].lower())
        values = [
            value_row[column_index]
            for value_row in preamble[row_index + 1 :]
            if len(value_row) > column_index
        ]
        return [value for value in dict.fromkeys(values) if not _LOCAL_ZONE_PATTERN.match(value)]
    return []


def _find_mention(text: str, pattern: str) -> str:
    """Return the first time zone in ``text`` that does not follow a time; "" if there is none."""
    for match in re.finditer(rf"(?<![A-Za-z])(?:{pattern})(?![A-Za-z])", text):
        follows_time = re.search(r"(?i)\d:\d\d[.\d]*\s*([ap]m)?\s*\(?$", text[: match.start()])
        is_known = match[0] in _DST_PAIRS or match[0].casefold() in _load_iana_names()
        if not follows_time and (is_known or "/" not in match[0]):
            return match[0]
    return ""


# Local times


def compute_utc_offsets(local_time: np.ndarray, zone: tzinfo) -> tuple[np.ndarray, np.ndarray]:
    """Return the UTC offsets of ``zone`` at ``local_time``, for the earlier and the later instant.

    The two differ in a daylight saving overlap. In a daylight saving gap, both are NaN.
    """
    fixed_offset = zone.utcoffset(None)
    if fixed_offset is not None:
        offsets = np.full(len(local_time), fixed_offset.total_seconds())
        return offsets, offsets
    naive, candidates = pd.DatetimeIndex(local_time), []
    for is_dst in (True, False):
        aware = naive.tz_localize(
            zone, ambiguous=np.full(len(local_time), is_dst), nonexistent="NaT"
        )
        candidates.append((local_time - aware.tz_convert(None).to_numpy()) / np.timedelta64(1, "s"))
    return np.maximum(*candidates), np.minimum(*candidates)
