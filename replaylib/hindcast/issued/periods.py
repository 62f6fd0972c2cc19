"""Determine the valid period of each issued forecast."""

import re

import numpy as np
import pandas as pd

from replaylib.errors import InputError, format_argument
from replaylib.forecasts.horizon import MAX_HORIZON_H
from replaylib.forecasts.lead_times import read_leads
from replaylib.inputs import time_utils
from replaylib.inputs.column_specs import (
    HORIZON,
    LEAD,
    VALID_FROM,
    VALID_TIME,
    VALID_TO,
    ColumnSpec,
)
from replaylib.inputs.tables import Table
from replaylib.inputs.times import RowTimestamps, read_times

VALID_TIME_OR_DAY = VALID_TIME.extend("valid_day")
END_COLUMNS = (VALID_TO, HORIZON, VALID_TIME_OR_DAY, LEAD)  # In order of precedence.
_MIN_DECREASE_RATIO = 1 / 3  # To the increases between adjacent leads, for separate periods.
_TOLERANCE = 1e-6


# The start and end of each row's valid period, in seconds from its issue time.
type IssuedPeriods = tuple[np.ndarray | int, np.ndarray | int]


class IssueTimes:
    """A table's issue times, which set the time zone of its other time columns.

    With ``in_standard_time``, all wall-clock times are interpreted without daylight saving time.
    """

    def __init__(self, table: Table, times: RowTimestamps, *, in_standard_time: bool) -> None:
        self.table, self._in_standard_time = table, in_standard_time
        self.times = self._remove_dst(times)

    def _remove_dst(self, times: RowTimestamps) -> RowTimestamps:
        if not (self._in_standard_time and times.has_timezone):
            return times
        table = self.table
        site = table.read_labels("site").codes if "site" in table else np.zeros(len(table))
        return times.to_standard_time(site)

    def read_seconds_to(self, spec: ColumnSpec) -> tuple[np.ndarray, RowTimestamps]:
        """Read the time column ``spec``; return the seconds from each issue, and its timestamps."""
        table, column = self.table, self.table.resolve_column(spec)
        issue_column, times = table.time_column, read_times(table, column)
        table.time_column = issue_column
        table.record_column(column, times.utc, "")
        rows = np.arange(len(table))
        timezone = times.get_timezone_info(rows, source=f"its column {column}")
        timezone.validate_timezone_compatibility(
            self.times.get_timezone_info(rows, source=table.name)
        )
        origin = self.times.utc if times.has_timezone else self.times.local_time
        return (self._remove_dst(times).utc - origin) / np.timedelta64(1, "s"), times


def read_periods(
    issues: IssueTimes, values: np.ndarray, series: np.ndarray, horizon_h: float | None
) -> IssuedPeriods | None:
    """Read the valid periods that the table states, or return ``None`` if it states none.

    ``series`` identifies each row's combination of site, hazard, model and issue time.
    """
    table = issues.table
    spec = next((spec for spec in END_COLUMNS if spec in table), None)
    if spec is None:
        return _parse_header_period(table)
    if spec is VALID_TO:
        start, end = _read_start_end_periods(issues, horizon_h)
    elif spec is HORIZON:
        start, end = 0, read_leads(table, table.get_header(spec))
    elif spec is LEAD:
        leads = read_leads(table, table.get_header(spec))
        start, end = _infer_periods_from_leads(table, leads, values, series)
    else:
        leads, times = issues.read_seconds_to(spec)
        start, end = (
            (leads, leads + time_utils.DAY)
            if times.is_date_column
            else _infer_periods_from_leads(table, leads, values, series)
        )
    is_complete = ~np.isnan(values) & ~np.isnat(issues.times.utc)
    table.reject_rows(is_complete & np.isnan(end - start), spec, "gives no period")
    table.reject_rows(
        is_complete & (end <= np.maximum(start, 0)), spec, "ends a period that has not begun"
    )
    table.reject_rows(
        is_complete & (end - start > MAX_HORIZON_H * time_utils.HOUR),
        spec,
        f"ends a period of over {MAX_HORIZON_H // 24} days",
    )
    return start, end


def read_warning_periods(issues: IssueTimes) -> IssuedPeriods:
    """Read warning periods. An end date is inclusive; all-midnight timestamps count as dates."""
    start, _ = issues.read_seconds_to(VALID_FROM)
    end, times = issues.read_seconds_to(VALID_TO)
    end = end + time_utils.DAY * bool(times.is_date_only.all())
    issues.table.reject_rows(np.isnan(end - start), VALID_TO, "ends a warning that lacks a time")
    issues.table.reject_rows(end <= start.clip(0), VALID_TO, "is not after the warning began")
    return start, end


def _parse_header_period(table: Table) -> IssuedPeriods | None:
    """Parse the period from a header such as "probability (24 h)"."""
    header = table.get_header("probability" if "probability" in table else "level")
    hours = re.search(r"(?i)(?<!\d)([1-9]\d{0,2}) ?(h|hr|hours?)(?![a-z])", header)
    if hours is None or int(hours[1]) > MAX_HORIZON_H:
        return None
    return 0, int(hours[1]) * time_utils.HOUR


def _read_start_end_periods(issues: IssueTimes, horizon_h: float | None) -> IssuedPeriods:
    """Read ``valid_from`` and ``valid_to``. An end date is inclusive if a period needs it."""
    start = issues.read_seconds_to(VALID_FROM)[0] if VALID_FROM in issues.table else 0
    end, times = issues.read_seconds_to(VALID_TO)
    if not times.is_date_column:
        return start, end
    hours = np.nanmin(end - start) / time_utils.HOUR
    if horizon_h is None and hours > 24:
        raise InputError(
            f"{issues.table.name}: does a period include the end date in {times.columns[0]}? "
            f"Pass {format_argument('horizon_h', round(hours) + 24)} if so, and "
            f"{format_argument('horizon_h', round(hours))} if not"
        )
    return start, (end + time_utils.DAY if hours < (horizon_h or 24) else end)


def _infer_periods_from_leads(
    table: Table, lead: np.ndarray, values: np.ndarray, series: np.ndarray
) -> IssuedPeriods:
    """Infer periods from ``lead``: all start at the issue time if ``values`` never decrease.

    If they often decrease, each lead ends a separate period, or starts one if any lead is 0.
    """
    rows = pd.DataFrame({"series": series, "lead": lead, "value": values}).dropna()
    changes = rows.sort_values("lead").groupby("series")["value"].diff().dropna()
    if changes.empty:
        return 0, lead
    leads = np.unique(lead[~np.isnan(lead)])
    lead_index = leads.searchsorted(lead).clip(0, len(leads) - 1)
    if leads[0] == 0:
        return lead, np.append(leads[1:], 2 * leads[-1] - leads[-2])[lead_index]
    decrease_count, increase_count = (changes < -_TOLERANCE).sum(), (changes > _TOLERANCE).sum()
    if increase_count and not decrease_count:
        return 0, lead
    if decrease_count > _MIN_DECREASE_RATIO * increase_count:
        return np.append(max(0, 2 * leads[0] - leads[1]), leads[:-1])[lead_index], lead
    raise InputError(
        f"{table.name}: is a forecast with a lead of {leads[1] / time_utils.HOUR:g} h for all the "
        "time until then, or only for the last part? Call the column horizon_h for the first, or "
        "give valid_from and valid_to"
    )
