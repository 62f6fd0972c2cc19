"""Forcing tables with an arrival time for each row.

Weather and discharge keep their time steps, and each step gets a delay. Other values, such as
satellite observations, are irregular: each is assigned to the first step that ends at or after its
arrival.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from replaylib.hindcast.forcing.columns import QUANTITIES, ValueColumns
from replaylib.hindcast.forcing.series import ARRIVAL, Forcing, infer_utc_offset
from replaylib.hindcast.forcing.steps import StepIndex
from replaylib.inputs import time_utils
from replaylib.inputs.column_specs import ARRIVAL_TIME, TIME
from replaylib.inputs.column_summary import (
    ColumnSegment,
    ColumnSummary,
    get_source_name,
)
from replaylib.inputs.names import normalize_label
from replaylib.inputs.tables import Table
from replaylib.inputs.times import (
    RowTimestamps,
    TimezoneInfo,
    find_date_columns,
    read_arrival_times,
    read_times,
)

_MAX_UTC_OFFSET_S = 14 * time_utils.HOUR


class IrregularObservations(NamedTuple):
    """Irregular observations of one site from one table. Times are Unix seconds (UTC)."""

    site: str
    observation_times: np.ndarray
    arrival_times: np.ndarray
    columns: dict[str, np.ndarray]
    clock: TimezoneInfo


def alias_arrival_column(table: Table) -> None:
    """Alias a column that has a name of ``ARRIVAL_TIME`` as ``arrival_time``.

    A one-word name, such as ``received``, may be a flag or a count, so it must hold dates.
    """
    for name in ARRIVAL_TIME.names:
        is_candidate = name in table and ARRIVAL not in table
        if is_candidate and ("_" in name or table.get_header(name) in find_date_columns(table)):
            table.map_column(ARRIVAL, table.get_header(name))


def is_irregular(table: Table) -> bool:
    """Return whether ``table`` has arrival times and no weather or discharge column."""
    return ARRIVAL in table and not any(name in table for name in QUANTITIES)


def read_step_arrivals(
    table: Table, times: RowTimestamps, *, has_values: np.ndarray
) -> RowTimestamps:
    """Read the arrival times of a regular ``table``; required where ``has_values`` is true."""
    time_column = table.time_column
    arrival = read_arrival_times(table, ARRIVAL)
    table.time_column = time_column
    is_empty = np.isnat(arrival.utc)
    table.reject_rows(is_empty & has_values, ARRIVAL, "is empty; every row with values needs one")
    return replace(arrival, utc=np.where(is_empty, times.utc, arrival.utc))


def add_delays(table: Table, site: Forcing, steps: StepIndex, arrival: RowTimestamps) -> Forcing:
    """Return ``site`` with the delay from the end of each of its ``steps`` until its arrival."""
    offset = _find_offset(site, arrival.get_timezone_info(steps.rows, source=table.name))
    arrived = time_utils.to_epoch_seconds(arrival.utc[steps.rows]) - offset
    delays_s = arrived - (site.times[steps.step_indices] + site.step)
    # Under daylight saving time, a local day starts one hour before its step.
    is_too_early = delays_s < -site.step - time_utils.HOUR * (site.step >= time_utils.DAY)
    if is_too_early.any():
        table.raise_cell_error(
            steps.rows[is_too_early.argmax()], ARRIVAL, "is before the time of its row"
        )
    delays_s = np.nan_to_num(steps.scatter_values(delays_s.clip(0)))
    return replace(site, delays_s=dict.fromkeys(site.columns, delays_s))


def describe_arrivals(table: Table, series: Sequence[Forcing]) -> ColumnSummary:
    """Describe the arrival column of a regular table by its delays, in hours."""
    segments = []
    for site in series:
        values, delays_s = [*site.columns.values()], next(iter(site.delays_s.values()))
        delays_h = np.where(np.isnan(values).all(axis=0), np.nan, delays_s / time_utils.HOUR)
        segments.append(ColumnSegment(delays_h, time_utils.to_datetime64(site.times)))
    return ColumnSummary(
        source=get_source_name(table),
        header=str(table.get_header(ARRIVAL)),
        name=ARRIVAL,
        description="delay after the end of the step; a date is the end of that day",
        segments=segments,
        unit="h",
        is_plotted=False,
    )


def read_irregular_observations(
    table: Table, sites: Sequence[str], site_codes: np.ndarray
) -> tuple[list[IrregularObservations], ValueColumns]:
    """Read an irregular ``table``. ``site_codes`` holds each row's index into ``sites``."""
    observation = read_times(table, table.find_column(TIME) or ARRIVAL)
    arrival = read_arrival_times(table, ARRIVAL)
    for times in (observation, arrival):
        table.reject_rows(np.isnat(times.utc), times.columns[0], "is empty; every row needs a time")
    observed, arrived = time_utils.to_epoch_seconds([observation.utc, arrival.utc])
    table.reject_rows(arrived < observed, ARRIVAL, "is before the time of its row")
    used_headers = {*observation.columns, *arrival.columns, *table.parsed_columns}
    columns = ValueColumns.from_table(table, used_headers)
    site_rows = [np.flatnonzero(site_codes == code) for code in range(len(sites))]
    observations = [
        IrregularObservations(
            site=site,
            observation_times=observed[rows],
            arrival_times=arrived[rows],
            columns={name: column[rows] for name, column in columns.values.items()},
            clock=arrival.get_timezone_info(rows, source=table.name),
        )
        for site, rows in zip(sites, site_rows, strict=True)
    ]
    return observations, columns


def add_irregular_observations(site: Forcing, parts: Sequence[IrregularObservations]) -> Forcing:
    """Add the columns of ``parts`` to ``site``. Observations of other sites are ignored.

    A step gets the latest observation to arrive in it, unless a newer one arrived before.
    """
    rows_by_column: dict[str, list[tuple[int, int, float]]] = {
        name: [] for part in parts for name in part.columns
    }
    for part in parts:
        if normalize_label(part.site) == normalize_label(site.site):
            offset = _find_offset(site, part.clock)
            times = (
                (part.arrival_times - offset).tolist(),
                (part.observation_times - offset).tolist(),
            )
            for name, values in part.columns.items():
                rows_by_column[name] += zip(*times, values.tolist(), strict=True)
    end, site_columns = site.start + len(site) * site.step, dict(site.columns)
    for name, rows in rows_by_column.items():
        series = np.full(len(site), site_columns.get(name, np.nan))
        newest = -np.inf
        for arrived, observed, value in sorted(row for row in rows if not np.isnan(row[-1])):
            if observed >= newest and site.start <= arrived <= end:
                series[max(arrived - 1 - site.start, 0) // site.step], newest = value, observed
        site_columns[name] = series
    return replace(site, columns=site_columns)


def _find_offset(site: Forcing, arrival_timezone: TimezoneInfo) -> int:
    """Return the seconds to subtract from arrival times to match the time zone of ``site``.

    If only ``site`` has no time zone, its days may be local days, which end before UTC days do.
    """
    offset = infer_utc_offset(arrival_timezone, site.clock)
    may_be_local = arrival_timezone.offsets and not site.clock.offsets
    return -_MAX_UTC_OFFSET_S if may_be_local and site.step >= time_utils.DAY else offset
