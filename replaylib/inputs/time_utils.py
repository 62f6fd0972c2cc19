"""The internal time representation: integer seconds since the Unix epoch, in UTC."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

# How a value summarizes its valid period, as in the CF conventions. A point's period is empty.
CellMethod = Literal["point", "mean", "sum", "max", "min"]

HOUR = 3600
DAY = 24 * HOUR
YEAR_DAYS = 365.2425
MONTH = 1461 * DAY // 48  # The mean calendar month, 730.5 hours. As a lead, it means a month.


def to_epoch_seconds(times: Any) -> np.ndarray:
    """Convert ``times``, in any form that NumPy parses, to epoch seconds."""
    return np.asarray(times, dtype="M8[s]").astype(np.int64)


def to_datetime64(times: ArrayLike) -> np.ndarray:
    """Convert ``times`` from epoch seconds to ``datetime64[s]``."""
    return np.asarray(times, dtype=np.int64).astype("M8[s]")


def format_time(time: int | np.ndarray) -> str:
    """Format ``time`` (epoch seconds) to the minute, or as a date if it is midnight.

    >>> format_time(86400), format_time(90000)
    ('1970-01-02', '1970-01-02 01:00')
    """
    minute = np.datetime_as_string(np.datetime64(int(time), "s"), unit="m")
    return str(minute).replace("T", " ").removesuffix(" 00:00")


def to_year_fraction(times: ArrayLike) -> np.ndarray:
    """Convert ``times`` (epoch seconds) to a fraction of the year, from 0 on 1 January up to 1."""
    years = np.asarray(times) / DAY / YEAR_DAYS
    return years - np.floor(years)  # Equal to ``years % 1``, which is ten times slower.


def get_month(times: np.ndarray) -> np.ndarray:
    """Return the month of each datetime64 in ``times``: 1 for January to 12 for December."""
    return times.astype("M8[M]").astype(int) % 12 + 1


def get_month_bounds(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and end of the calendar month that contains each of ``times``."""
    month = to_datetime64(times).astype("M8[M]")
    return to_epoch_seconds(month), to_epoch_seconds(month + np.timedelta64(1, "M"))


def add_months(times: np.ndarray, month_count: np.ndarray) -> np.ndarray:
    """Add calendar months to ``times``. A day that the new month lacks becomes its last day.

    >>> format_time(add_months(to_epoch_seconds(["2024-01-31T06"]), np.array([1]))[0])
    '2024-02-29 06:00'
    """
    month = to_datetime64(times).astype("M8[M]")
    start, end = get_month_bounds(to_epoch_seconds(month + month_count.astype("m8[M]")))
    return np.minimum(start + times - to_epoch_seconds(month), end - DAY + times % DAY)


def format_duration(seconds: float) -> str:
    """Format ``seconds`` in the largest of months, days, hours and minutes that fits.

    >>> [format_duration(seconds) for seconds in (DAY, 10 * DAY, 42 * HOUR, 2 * MONTH, 900, 0)]
    ['1 day', '10 days', '42 h', '2 months', '15 min', '0 h']
    """
    for name, length in {"month": MONTH, "day": DAY}.items():
        if seconds and not seconds % length:
            return f"1 {name}" if seconds == length else f"{seconds / length:g} {name}s"
    return f"{seconds / 60:g} min" if 0 < seconds < HOUR else f"{seconds / HOUR:g} h"
