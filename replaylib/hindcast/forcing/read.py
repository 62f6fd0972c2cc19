"""Read one or more tables of weather and discharge into a series per site."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np
from pandas.api.types import is_scalar

from replaylib.errors import InputError, format_argument, require
from replaylib.forecasts.forecast_set import DEFAULT_SITE
from replaylib.hindcast.forcing import arrivals, columns, unit_checks
from replaylib.hindcast.forcing.columns import QUANTITIES, TEMP_MAX, TEMP_MIN, ValueColumns
from replaylib.hindcast.forcing.join import join_forcings, merge_site_series
from replaylib.hindcast.forcing.series import ARRIVAL, PRECIP, TEMP, WEATHER_COLUMNS, Forcing
from replaylib.hindcast.forcing.steps import RowPeriods, StepIndex, build_step_indices
from replaylib.inputs import time_utils
from replaylib.inputs.cells import MISSING_LABEL_CODE
from replaylib.inputs.column_specs import ANY_SITE, ARRIVAL_TIME, VALID_FROM, VALID_TO
from replaylib.inputs.column_summary import (
    ColumnSegment,
    ColumnSummary,
    get_source_name,
    summarize_columns,
)
from replaylib.inputs.names import normalize_column_name
from replaylib.inputs.quantities import UnitConversion, scope_user_units
from replaylib.inputs.reading import Reading, format_reading_hint
from replaylib.inputs.schema import TableSchema, read_table
from replaylib.inputs.sources import TableSource
from replaylib.inputs.tables import Table, validate_reading_columns
from replaylib.inputs.times import NO_TIMEZONE_LABEL, TIME_HEADERS, RowTimestamps
from replaylib.inputs.timezones import create_fixed_timezone

type ForcingSource = TableSource | Sequence[TableSource]

# In a weather file, "location" or "sub_basin" often describes the site of another table.
_DESCRIPTIVE_SITE_NAMES = ("location", "sub_basin")
_SITE = ANY_SITE.prefer(
    "site", "station", "site_no", "station_id", "gauge_id", "location_id", "basin"
)
_SCHEMA = TableSchema(
    "the forcing",
    [*TIME_HEADERS, VALID_FROM, VALID_TO, _SITE, *QUANTITIES, ARRIVAL_TIME],
    allow_empty=False,
)
_MAX_HEADERS_IN_MESSAGE = 30


@dataclass(frozen=True)
class ForcingSet:
    """The forcing of all sites, with a description of its input columns.

    Attributes:
        series: one series per site, sorted by site name.
        parsed_columns: how each input column was interpreted.
        missing_reasons: for each known quantity that no site has, the reason.
    """

    series: list[Forcing]
    parsed_columns: list[ColumnSummary]
    missing_reasons: dict[str, str]

    @property
    def column_names(self) -> list[str]:
        """The normalized names, canonical and literal, of the columns that were read."""
        return [
            normalize_column_name(name)
            for column in self.parsed_columns
            for name in (column.name, column.header)
        ]

    def require_column(self, column: str, *, needed_by: str) -> None:
        """Raise an ``InputError`` that names ``needed_by`` if ``column`` is missing."""
        if column in self.series[0].column_errors:
            raise InputError(self.series[0].column_errors[column])
        if column not in self.series[0].columns:
            reason = self.missing_reasons.get(column, "the forcing has no such column")
            raise InputError(f"{needed_by} needs {column}, but {reason}")


def read_forcing(
    sources: ForcingSource,
    reading: Reading | None = None,
    *,
    site: str | None = None,
    other_names: Collection[str] = (),
    target: str | None = None,
) -> ForcingSet:
    """Read weather and discharge from ``sources``. Rows may be unordered and may have gaps.

    Args:
        sources: a table with times and numeric columns, or several to join on site and time.
            With ``arrival_time``, a row is available only from that time. Such a table needs no
            regular steps unless it holds weather or discharge.
        reading: the column mapping, units and conventions of the tables.
        site: the site name for a table that has no ``site`` column.
        other_names: columns that ``reading`` may name even if no table has them.
        target: a backtest's column. Its table has regular steps, and needs no site name. A
            flow then needs no unit.

    Example:
        >>> days = ["2024-07-01", "2024-07-02", "2024-07-04"]
        >>> weather = {"time": days, "Rain (in)": [0, 0.5, 2], "temp_c": [18, 15, 16]}
        >>> [forcing] = read_forcing(weather, site="Fulda").series
        >>> forcing.step, forcing.columns["precip_mm"].round(1).tolist()
        (86400, [0.0, 12.7, nan, 50.8])
    """
    tables = _open_tables(sources, reading or Reading(), other_names, target)
    irregular = [t for t in tables if arrivals.is_irregular(t) and not (target and target in t)]
    if irregular == tables:
        raise InputError(
            f"{tables[0].name} has an {ARRIVAL} for each row, and so no steps at which to "
            "forecast; give the weather as forcing too"
        )
    if target and not any(_SITE in table for table in tables):
        site = site or DEFAULT_SITE
    site = site or _infer_default_site(tables)
    parts = [_read_regular_table(table, site) for table in tables if table not in irregular]
    observations = [
        arrivals.read_irregular_observations(t, *_read_sites(t, site)) for t in irregular
    ]
    value_columns = [part.columns for part in parts] + [item for _, item in observations]
    series, assumed_offsets = join_forcings(
        [part.series for part in parts],
        [by_site for by_site, _ in observations],
        {name: error for item in reversed(value_columns) for name, error in item.errors.items()},
    )
    for table_index, offset in assumed_offsets.items():
        note = f"{NO_TIMEZONE_LABEL}; taken as {create_fixed_timezone(offset)}, as in the others"
        summaries = parts[table_index].parsed_columns
        summaries[0] = replace(summaries[0], description=note, is_timezone_assumed=True)
    parsed_columns = [column for part in parts for column in part.parsed_columns]
    parsed_columns += [
        replace(column, is_known=False)
        for table in irregular
        for column in summarize_columns(table)
    ]
    parsed_columns += [column for item in value_columns for column in item.describe_errors()]
    missing_reasons = {
        name: _explain_missing_column(name, tables)
        for name in QUANTITIES
        if name not in series[0].columns
    }
    return ForcingSet(series, parsed_columns, missing_reasons)


def list_tables(sources: object) -> list[TableSource]:
    """Normalize ``sources`` to a list of tables. A list of rows is one table."""
    if not isinstance(sources, list | tuple) or (sources and all(map(_is_row, sources[:10]))):
        return [cast(TableSource, sources)]
    return list(sources)


def _is_row(source: object) -> bool:
    """Return whether ``source`` is a mapping of cells, and not of columns."""
    return (
        isinstance(source, Mapping)
        and not hasattr(source, "dims")
        and any(map(is_scalar, source.values()))
    )


def _open_tables(
    sources: ForcingSource, reading: Reading, other_names: Collection[str], target: str | None
) -> list[Table]:
    """Open ``sources``, alias their known columns, and validate the names in ``reading``."""
    source_list, tables = list_tables(sources), []
    require(source_list, "forcing needs at least one table", sources)
    for number, source in enumerate(source_list, start=1):
        schema = _SCHEMA if len(source_list) == 1 else replace(_SCHEMA, name=f"forcing {number}")
        table = read_table(source, schema, reading.where_present())
        columns.alias_quantity_columns(table, allow_unitless_flow=bool(target))
        arrivals.alias_arrival_column(table)
        tables.append(table)
    scope_user_units(tables)
    is_temp_mapped = TEMP in map(normalize_column_name, reading.columns or {})
    if not is_temp_mapped and any(TEMP_MIN in table for table in tables):
        other_names = [*other_names, TEMP]  # Its unit applies to the minimum and maximum.
    validate_reading_columns(tables, extra_names=other_names)
    return tables


def _explain_missing_column(name: str, tables: list[Table]) -> str:
    for table in tables:
        if name in table:
            return f"in {table.name} the column {table.get_header(name)} is empty"
    headers = [header for table in tables for header in table.headers if header]
    gauge_hint = f". A gauge alone serves {format_argument('model', 'persistence')}"
    return (
        f"there is no column {name!r} in {' or '.join(table.name for table in tables)}; "
        f"found {', '.join(headers[:_MAX_HEADERS_IN_MESSAGE])}. Name it, as in "
        f"{format_reading_hint(columns={name: 'HEADER'})}, or add a table that has it"
        f"{gauge_hint if name in WEATHER_COLUMNS else ''}"
    )


# Reading a single table


class _RegularTable(NamedTuple):
    """The series of one table, with its columns as read and their descriptions."""

    series: list[Forcing]
    columns: ValueColumns
    parsed_columns: list[ColumnSummary]


def _infer_default_site(tables: list[Table]) -> str | None:
    """Return the default site if some ``tables`` have no site column and the rest name one site."""
    site_columns = {
        table: column
        for table in tables
        if (column := table.find_column(_SITE)) and column not in _DESCRIPTIVE_SITE_NAMES
    }
    if len(site_columns) in {0, len(tables)}:
        return None
    sites = {
        site
        for table, column in site_columns.items()
        for site in table.read_labels(column).categories
    }
    return sites.pop() if len(sites) == 1 else None


def _read_sites(table: Table, default_site: str | None) -> tuple[list[str], np.ndarray]:
    """Return the site names of ``table``, and each row's index into them."""
    if default_site is not None and "site" not in table:
        return [default_site], np.zeros(len(table), dtype=np.int8)
    if _SITE not in table:
        raise InputError(
            f"{table.name}: no column 'site'; name its one site, "
            f"as in {format_argument('site', 'NAME')}"
        )
    table.bind_column(_SITE)
    sites = table.read_labels("site")
    table.reject_rows(sites.codes == MISSING_LABEL_CODE, "site", "is empty; every row needs a site")
    return sites.categories.tolist(), sites.codes


def _read_regular_table(table: Table, default_site: str | None) -> _RegularTable:
    periods = RowPeriods.from_table(table)
    site_names, site_codes = _read_sites(table, default_site)
    keys = [table.get_header(name) for name in ("site", ARRIVAL, VALID_TO.name) if name in table]
    times, value_columns = (
        periods.times,
        ValueColumns.from_table(table, [*periods.times.columns, *keys]),
    )
    values = value_columns.values
    if not values:
        empty_error = f"{table.name}: no column holds numbers; found {', '.join(table.headers)}"
        raise InputError(next(iter(value_columns.errors.values()), empty_error))
    conversions = {name: _build_conversion(table, name) for name in value_columns.quantities}
    row_values, arrival = list(values.values()), None
    if ARRIVAL in table:
        has_values = ~np.isnan(np.fmax.reduce(row_values))
        arrival = arrivals.read_step_arrivals(table, times, has_values=has_values)
        row_values.append(time_utils.to_epoch_seconds(arrival.utc))
    steps = build_step_indices(table, times, site_codes, row_values, has_totals=PRECIP in values)
    for site_steps in steps:
        periods.validate_lengths(table, site_steps, has_totals=PRECIP in values)

    series = [
        Forcing(
            site=name,
            start=site_steps.start,
            step=site_steps.step,
            columns=_select_site_values(values, conversions, site_steps, name),
            clock=times.get_timezone_info(site_steps.rows, source=table.name),
            meanings=value_columns.meanings,
        )
        for name, site_steps in zip(site_names, steps, strict=True)
    ]
    unit_checks.check_units(table, conversions, series)
    unit_checks.check_ranges(conversions, series, steps)

    # A daily file that is derived from GRIB keeps its attributes, but a date starts its period.
    follows_format = periods.length_s is None and not all(s.clock.is_date_only for s in series)
    end_stamped = {
        name
        for name in values
        if periods.ends_at_stamp or (follows_format and value_columns.meanings[name].ends_at_stamp)
    }
    series = [
        _assign_steps(table, site, site_steps, end_stamped, arrival)
        for site, site_steps in zip(series, steps, strict=True)
    ]
    parsed_columns = _describe_columns(value_columns, series, conversions, end_stamped)
    series = [_postprocess_series(table, site, TEMP_MIN in conversions) for site in series]
    if arrival is not None:
        parsed_columns.append(arrivals.describe_arrivals(table, series))
    return _RegularTable(series, value_columns, parsed_columns)


def _assign_steps(
    table: Table,
    site: Forcing,
    steps: StepIndex,
    end_stamped: Collection[str],
    arrival: RowTimestamps | None,
) -> Forcing:
    """Move the ``end_stamped`` columns to the steps that end at their timestamps; add delays."""
    columns_by_start: dict[int, dict[str, np.ndarray]] = {}
    for name, values in site.columns.items():
        start = site.start - site.step if name in end_stamped else site.start
        columns_by_start.setdefault(start, {})[name] = values
    parts = [replace(site, start=start, columns=part) for start, part in columns_by_start.items()]
    if arrival is not None:
        parts = [arrivals.add_delays(table, part, steps, arrival) for part in parts]
    return merge_site_series(parts)


def _build_conversion(table: Table, name: str) -> UnitConversion:
    """Build the conversion of ``name``. Min and max default to the user's unit for ``temp_c``."""
    conversion = UnitConversion.from_column(table, name, QUANTITIES[name].unit_requirement)
    mean_unit = {
        normalize_column_name(n): unit for n, unit in (table.reading.units or {}).items()
    }.get(TEMP)
    if name in {TEMP_MIN, TEMP_MAX} and mean_unit and not conversion.source_unit:
        return replace(conversion, source_unit=mean_unit, is_user_specified=True)
    return conversion


def _select_site_values(
    values: Mapping[str, np.ndarray],
    conversions: Mapping[str, UnitConversion],
    steps: StepIndex,
    site: str,
) -> dict[str, np.ndarray]:
    """Return the ``values`` of ``site`` as regular series, with quantities in canonical units."""
    series = {name: steps.scatter_values(column[steps.rows]) for name, column in values.items()}
    return series | {
        name: conversion.convert_values(
            series[name], step_s=steps.step, area_km2=conversion.table.reading.get_area_km2(site)
        )
        for name, conversion in conversions.items()
    }


def _postprocess_series(table: Table, site: Forcing, has_extremes: bool) -> Forcing:
    """Clip precipitation at 0, and fill gaps in the mean temperature with (min + max) / 2.

    Models receive the minimum and maximum under their headers in ``table``.
    """
    values, meanings = dict(site.columns), dict(site.meanings)
    if PRECIP in values:
        values[PRECIP] = np.maximum(values[PRECIP], 0)
    if has_extremes:
        midrange = (values[TEMP_MIN] + values[TEMP_MAX]) / 2
        mean = values.get(TEMP, midrange)
        values[TEMP] = np.where(np.isnan(mean), midrange, mean)
        meanings.setdefault(TEMP, meanings[TEMP_MIN]._replace(cell_method="mean"))
        for name in (TEMP_MIN, TEMP_MAX):
            header = normalize_column_name(table.get_header(name))
            values[header], meanings[header] = values.pop(name), meanings[name]
    delays_s = dict.fromkeys(values, np.max([*site.delays_s.values()], 0)) if site.delays_s else {}
    return replace(site, columns=values, meanings=meanings, delays_s=delays_s)


def _describe_columns(
    value_columns: ValueColumns,
    series: list[Forcing],
    conversions: Mapping[str, UnitConversion],
    end_stamped: Collection[str],
) -> list[ColumnSummary]:
    """Describe the time and site columns, and each column of ``series``."""
    table = value_columns.table
    time, *others = summarize_columns(table)
    parsed_columns = [time, *(column for column in others if column.name == "site")]
    times = [time_utils.to_datetime64(site.times) for site in series]
    for name in series[0].columns:
        if name in conversions:
            unit, description = conversions[name].display_unit, conversions[name].description
        else:
            unit = table.get_unit(value_columns.headers[name])
            description = unit or "as it is"
        if name in {TEMP_MIN, TEMP_MAX}:
            description += f"; fills gaps in {TEMP}"
        if name in end_stamped:
            description += "; for the step that ends at its time"
        parsed_columns.append(
            ColumnSummary(
                source=get_source_name(table),
                header=str(value_columns.headers[name]),
                name=name,
                description=description,
                segments=[
                    ColumnSegment(site.columns[name], site_times)
                    for site, site_times in zip(series, times, strict=True)
                ],
                unit=unit,
                steps_s=[site.step for site in series] if name == PRECIP else None,
                is_known=name in conversions,
            )
        )
    return parsed_columns
