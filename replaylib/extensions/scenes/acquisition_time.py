"""Parse the end of a scene's acquisition from its file name."""

import calendar
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta

_DAY = timedelta(days=1)
_MAX_COMPOSITE_DURATION = timedelta(days=366)
# ESA names a Sentinel-2 product by the start of its strip, and a tile is reached minutes later.
_MAX_STRIP_DURATION = timedelta(hours=1)

# The first two patterns take precedence, because such names may also contain a processing date.
_SENTINEL_2 = re.compile(r"(?:MSIL2A|^T\d\d[A-Z]{3})_(\d{8}T\d{6})")
_OPERA = re.compile(r"^OPERA_.*?_(\d{8}T\d{6})Z")
_DAY_OF_YEAR = re.compile(  # AppEEARS may append a time of day, as in doy2024213051500.
    r"(?:(?<![A-Za-z0-9])A|doy)((?:19|20)\d\d)(\d{3})((?:[01]\d|2[0-3])[0-5]\d[0-5]\d)?(?!\d)"
)
_DATE = re.compile(
    r"(?<!\d)(?P<year>(?:19|20)\d\d)(?P<separator>[-_.]?)(?P<month>\d\d)"
    r"(?P=separator)(?P<day>\d\d)"
    r"(?:T(?P<hour>\d\d)(?P<colon>[-:]?)(?P<minute>\d\d)(?:(?P=colon)(?P<second>\d\d))?"
    r"(?P<offset>[-+]\d\d:?\d\d(?![-\d]))?)?(?!\d)"
)


def parse_acquisition_end(name: str) -> datetime | None:
    """Return the UTC end of acquisition in ``name``, or None if it is absent or ambiguous.

    A date means the end of that day, and a date range the end of its last day.

    >>> print(parse_acquisition_end("MOD10A1.A2022040.h11v05.061.2022042042026_NDSI_Snow_Cover"))
    2022-02-10 00:00:00+00:00
    >>> print(parse_acquisition_end("snow_2022-02-01_2022-02-08"), parse_acquisition_end("lake_v2"))
    2022-02-09 00:00:00+00:00 None
    """
    if strip := _SENTINEL_2.search(name):
        return next((start + _MAX_STRIP_DURATION for start in _parse_end_times(strip[1])), None)
    if burst := _OPERA.search(name):
        return next(_parse_end_times(burst[1]), None)
    end_times = [
        to_period_end(datetime.fromisoformat(f"{year}0101T{clock or '00'}") + (int(day) - 1) * _DAY)
        for year, day, clock in _DAY_OF_YEAR.findall(name)
        if 1 <= int(day) <= 365 + calendar.isleap(int(year))
    ]
    end_times += _parse_end_times(name)
    return (
        max(end_times)
        if end_times and max(end_times) - min(end_times) <= _MAX_COMPOSITE_DURATION
        else None
    )


def _parse_end_times(name: str) -> Iterator[datetime]:
    for match in _DATE.finditer(name):
        iso_text = "{year}-{month}-{day}T{hour}:{minute}:{second}".format_map(match.groupdict("00"))
        with suppress(ValueError):  # Digits that only look like a date.
            yield to_period_end(datetime.fromisoformat(iso_text + (match["offset"] or "")))


def to_period_end(timestamp: datetime) -> datetime:
    """Convert ``timestamp`` to UTC. Midnight denotes a whole day, so it maps to the day's end."""
    return to_utc(timestamp + _DAY if timestamp.time() == time() else timestamp)


def to_utc(timestamp: datetime) -> datetime:
    """Convert ``timestamp`` to UTC, treating a naive value as UTC."""
    return timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)
