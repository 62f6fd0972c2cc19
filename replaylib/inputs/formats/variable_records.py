"""Conversion of records that each name their variable to a table with a column per variable."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from replaylib.errors import InputError
from replaylib.inputs.headers import get_header_keys
from replaylib.inputs.raw_table import ColumnSelection, RawTable
from replaylib.inputs.reading import format_reading_hint

_VALUE_COLUMNS = ["variable", "unit", "cell_method", "value"]


def pivot_variables(
    file: Path,
    records: pd.DataFrame,
    selection: ColumnSelection,
    format_location: Callable[[int], str],
) -> RawTable:
    """Build a table from ``records``, whose index holds their indices in ``file``.

    Args:
        file: names the source in error messages.
        records: the columns ``variable``, ``unit``, ``cell_method`` (of CF, or ""), ``value``,
            ``valid_from`` (NaT unless a period is stated) and ``valid_to``. All others are keys.
        selection: if the variables cannot share rows, those in its names are kept.
        format_location: formats the location of a record.

    Raises:
        InputError: if a variable has two units or cell methods, or the variables cannot share rows.
    """
    if records.empty:
        raise InputError(f"{file}: the file contains no values")
    records, notes = _select_variables(file, records, selection)
    variables = records[_VALUE_COLUMNS[:3]].drop_duplicates()
    for record in variables.index[variables["variable"].duplicated()]:
        name, *second = variables.loc[record]
        _, *first = variables[variables["variable"] == name].iloc[0]
        raise InputError(
            f"{file}, {format_location(record)}: {name} has the unit and cell method "
            f"{tuple(second)}, but earlier {tuple(first)}; give each variable one of each"
        )
    keys = records.drop(columns=_VALUE_COLUMNS)
    has_periods = keys["valid_from"].notna().any()
    keys = _fill_period_starts(keys) if has_periods else keys.drop(columns="valid_to")
    keys = keys.loc[:, keys.notna().any()]
    names = list(variables["variable"])
    if len(names) == 1:
        values = records[["value"]].set_axis(names, axis=1)
    else:
        # A repeated record gets a row of its own, to which the rule for duplicates then applies.
        distinct = records[~records.duplicated()]
        row = keys.loc[distinct.index].groupby(list(keys), dropna=False, sort=False).ngroup()
        repeat = distinct.groupby([row, "variable"]).cumcount()
        first_record = distinct.index.to_series().groupby([row, repeat]).transform("first")
        values = distinct.assign(row=first_record).pivot(
            index="row", columns="variable", values="value"
        )[names]
        keys = keys.loc[values.index]
    table = RawTable.from_dataframe(pd.concat([keys, values], axis=1), format_location)
    table.coordinates, table.notes = list(keys), notes
    table.roles = {"value": names[0]} if len(names) == 1 else {}
    for name, unit, method in variables.itertuples(index=False):
        table.units[name] = unit
        table.attributes[name] = {"cell_methods": f"time: {method}"} if method else {}
    return table


def _select_variables(
    file: Path, records: pd.DataFrame, selection: ColumnSelection
) -> tuple[pd.DataFrame, list[str]]:
    """Keep all variables if they can share rows, and otherwise those that ``selection`` names."""
    if _can_share_rows(records):
        return records, []
    names = list(records["variable"].unique())
    selected = [name for name in names if get_header_keys(name).intersection(selection.names)]
    records = records[records["variable"].isin(selected)]
    if not selected or not _can_share_rows(records):
        raise InputError(
            f"{file}: the variables {', '.join(names[:30])} differ in their periods, issue times "
            f"or members; name one, as in {format_reading_hint(columns={'value': names[0]})}, or "
            "export each to its own file"
        )
    return records, [f"not read: {', '.join(name for name in names if name not in selected)}"]


def _can_share_rows(records: pd.DataFrame) -> bool:
    """Return whether all variables have the same keys and, unless they are instants, periods."""
    variable = records["variable"]
    if variable.nunique() == 1:
        return True
    has_key = records.drop(columns=["value", "valid_from", "lat", "lon"]).notna()
    period = (records["valid_to"] - records["valid_from"])[records["cell_method"] != "point"]
    shortest_periods = period.groupby(variable).min()
    key_set_count = len(has_key.groupby(variable).any().drop_duplicates())
    return key_set_count == 1 and shortest_periods.nunique(dropna=False) <= 1


def _fill_period_starts(keys: pd.DataFrame) -> pd.DataFrame:
    """Give each instant the period of its row. Only the end of that period applies to it."""
    start, end = keys["valid_from"], keys["valid_to"]
    if start.notna().all():
        return keys
    rows = keys.groupby([name for name in keys if name != "valid_from"], dropna=False)
    start = start.fillna(rows["valid_from"].transform("first"))
    return keys.assign(valid_from=start.fillna(end - (end - start).min()))
