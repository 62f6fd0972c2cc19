"""Select the scorable rows of a table that contains both forecasts and outcomes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from replaylib.errors import InputError
from replaylib.inputs import date_columns
from replaylib.inputs.column_specs import (
    ANY_SITE,
    HAZARD,
    HORIZON,
    ISSUE_TIME,
    LEAD,
    MODEL,
    VALID_TIME,
)
from replaylib.inputs.names import normalize_column_name
from replaylib.inputs.reading import MissingSpec, Reading
from replaylib.inputs.schema import TableSchema, read_column, read_table
from replaylib.inputs.sources import Column, TableSource
from replaylib.inputs.tables import Table, TimeColumn, count_dropped_rows, validate_reading_columns
from replaylib.inputs.times import (
    TIME_HEADERS,
    find_date_columns,
    find_times,
    read_times,
    read_times_for_ordering,
    read_times_or_numbers,
)

SITE_COLUMN = ANY_SITE.prefer("site", "station", "location", "sub_basin")
# Besides the site, these columns distinguish forecasts that have the same time.
_LABEL_KEYS = (*HAZARD.names, *MODEL.names, *LEAD.names, *HORIZON.names)
_TIME_KEYS = (*ISSUE_TIME.names, *VALID_TIME.names)
_PREFERRED_DATE_COLUMNS = ("issue_time", "time", "date")

RoleArrays = dict[str, np.ndarray]  # The values of each role: forecast, outcome, time and so on.


def open_input_table(
    data: TableSource | None,
    columns_by_role: Mapping[str, Column | None],
    reading: Reading,
    optional_columns: Sequence[str] = (),
) -> tuple[Table, dict[str, str]]:
    """Open ``data``, and return the table and the column name of each role, such as ``outcome``.

    ``columns_by_role`` holds column names or, if ``data`` is None, the columns' values.
    """
    columns: dict[str, Any] = {
        role: columns_by_role[role] for role in columns_by_role if columns_by_role[role] is not None
    }
    for role, column in columns.items():
        is_name, received = isinstance(column, str), type(column).__name__
        if data is None and is_name:
            raise InputError(f"{role} must be an array, as there is no table; got {received}")
        if data is not None and not is_name:
            raise InputError(f"{role} must be a column's name; got {received}")
    if data is not None:
        declared = [*columns.values(), SITE_COLUMN, *_LABEL_KEYS, *_TIME_KEYS, *TIME_HEADERS]
        declared += optional_columns
        schema = TableSchema("the table", declared, load_all_columns=False)
        table, names = read_table(data, schema, _resolve_roles(reading, columns)), columns
    else:
        names = {role: role for role in columns}
        if getattr(columns.get("by"), "name", None) in SITE_COLUMN.names:  # As in by=frame.site.
            names["by"] = columns["by"].name
        by_name = {names[role]: column for role, column in columns.items()}
        table = read_table(by_name, TableSchema("the input", []), reading)
    validate_reading_columns([table])
    return table, names


def override_reading(
    reading: Reading | None, missing: MissingSpec | None, day_first: bool | None
) -> Reading:
    """Return ``reading`` with ``missing`` and ``day_first`` overridden, unless they are None."""
    options: dict[str, Any] = {"missing": missing, "day_first": day_first}
    overrides = {name: value for name, value in options.items() if value is not None}
    return replace(reading or Reading(), **overrides)


def _resolve_roles(reading: Reading, columns: Mapping[str, str]) -> Reading:
    """Replace role names, such as ``outcome``, with column names in missing codes and units."""
    return replace(
        reading,
        missing={columns.get(name, name): codes for name, codes in reading.missing_codes.items()},
        units={columns.get(name, name): unit for name, unit in (reading.units or {}).items()},
    )


class DetectedDates(NamedTuple):
    """The timestamp of each row, and the display name of their source."""

    name: str
    times: np.ndarray


def detect_dates(table: Table, data: object, *, forecast: object) -> DetectedDates | None:
    """Detect row timestamps in the columns of ``table`` or in a pandas index.

    A column whose name is in ``_PREFERRED_DATE_COLUMNS`` takes precedence.
    """
    for column in sorted(
        find_date_columns(table),
        key=lambda name: normalize_column_name(name) not in _PREFERRED_DATE_COLUMNS,
    ):
        times = read_times_for_ordering(table, column)
        # Skip constant columns (an export date) and mostly empty ones (an onset date).
        is_filled = np.isnat(times).mean() <= 0.1
        if is_filled and len(pd.unique(times)) >= (
            2 if normalize_column_name(column) in _PREFERRED_DATE_COLUMNS else 10
        ):
            table.time_column = TimeColumn([column], times, "only their order is used")
            return DetectedDates(column, times)
    numeric_columns = [
        name for name in ("date", "issue_time") if name in table and table.is_mostly_numeric(name)
    ]
    if data is not None and (numeric_columns or date_columns.find_component_columns(table)):
        with suppress(InputError):  # An auto-detected column may not contain dates.
            parsed_times = find_times(table, numeric_columns)
            return DetectedDates(", ".join(parsed_times.columns), parsed_times.utc)
    index = getattr(forecast if data is None else data, "index", None)
    if isinstance(index, pd.DatetimeIndex) and len(index) == len(table):
        return DetectedDates("the index", index.to_numpy(dtype="M8[us]"))
    return None


def read_forecast_rows(
    table: Table,
    names: dict[str, str],
    *,
    dates: DetectedDates | None,
    event: str | None,
    strata_columns: Sequence[str] | None = None,
) -> tuple[RoleArrays, dict[str, list[str]], dict[str, int]]:
    """Return the usable rows, the labels of their codes, and the dropped row counts.

    ``strata_columns`` distinguish rows of one site and time. With them, rows have ``source_index``.
    """
    if "probability" in names:
        read_forecasts, forecast_column = table.read_probabilities, names["probability"]
    else:
        read_forecasts, forecast_column = table.read_numbers, names["score"]
    columns = {
        "forecast": read_forecasts(forecast_column),
        "outcome": table.read_outcomes(names["outcome"], event=event),
    }
    labels: dict[str, list[str]] = {}
    if "reference" in names:
        columns["reference"] = read_forecasts(names["reference"])
    for role in ("by", "blocks"):
        if role in names:
            columns[role] = column = table.read_labels(names[role])
            labels[role] = column.categories.tolist()
    if "time" in names and strata_columns and not table.is_mostly_numeric(names["time"]):
        times = read_times(table, names["time"])
        columns["time"], columns["local_time"] = times.utc, times.local_time
    elif "time" in names:
        columns["time"] = read_times_or_numbers(table, names["time"])
    if dates is not None:  # Only used for blocks: a bad date never drops or rejects a row.
        columns["found_time"] = dates.times.view(np.int64)
    if columns.keys().isdisjoint({"time", "found_time", "blocks"}):
        columns["row"] = np.arange(len(table), dtype=np.int32)
    if SITE_COLUMN in table and "row" not in columns:  # Sites are only row keys, and may be empty.
        sites = read_column(table, SITE_COLUMN)
        columns["site"], labels["site"] = sites.codes, sites.categories.tolist()
    if strata_columns is not None:
        columns["source_index"] = np.arange(len(table), dtype=np.int32)
    rows, dropped = select_usable_rows(table, columns, names, strata_columns or ())
    if dates is not None:
        rows["time"] = rows.pop("found_time").view(dates.times.dtype)
    rows["outcome"] = rows["outcome"] == 1
    return rows, labels, dropped


def select_usable_rows(
    table: Table, columns: dict[str, Any], names: dict[str, str], extra_keys: Sequence[str] = ()
) -> tuple[dict[str, np.ndarray], dict[str, int]]:
    """Drop incomplete rows and exact duplicates from ``columns``.

    Return the arrays by role, with categoricals as codes, and the dropped row counts by reason.
    """
    is_incomplete = reduce(np.logical_or, map(pd.isna, columns.values()))
    is_duplicate = _find_duplicates(table, columns, names, extra_keys)
    dropped = count_dropped_rows(is_incomplete, is_duplicate)
    if sum(dropped.values()) == len(table):
        raise InputError(f"{table.name}: no row has a value for all of {', '.join(names.values())}")
    arrays = {
        role: column.codes if isinstance(column, pd.Categorical) else column
        for role, column in columns.items()
    }
    if dropped:
        is_kept = ~(is_incomplete | is_duplicate)
        arrays = {role: values[is_kept] for role, values in arrays.items()}
    return arrays, dropped


def _find_duplicates(
    table: Table, columns: dict[str, Any], names: dict[str, str], extra_keys: Sequence[str]
) -> np.ndarray:
    """Flag duplicate rows. Requires a site column, since a time may recur once per site."""
    if "time" not in columns or SITE_COLUMN not in table:
        return np.zeros(len(table), dtype=bool)
    parsed_columns = {names[role]: columns[role] for role in ("by", "time") if role in columns}
    keys: dict[str, Any] = {
        name: parsed_columns[name] if name in parsed_columns else table.read_labels(name)
        for name in (*SITE_COLUMN.names, *_LABEL_KEYS)
        if name in table
    }
    # A row with an empty key is never a duplicate. In these secondary keys, empty is a value.
    for name in [name for name in SITE_COLUMN.names if name in keys][1:]:
        keys[name] = pd.factorize(keys[name])[0]
    for name in (*_TIME_KEYS, *extra_keys):
        if name in table and table.get_header(name) != table.get_header(names["time"]):
            keys[name] = pd.factorize(table.get_raw_series(name))[0]
    return table.find_duplicate_rows(
        keys | parsed_columns, [columns["forecast"], columns["outcome"]]
    )
