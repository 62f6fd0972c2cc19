"""The entry point for all tables: a reader declares a ``TableSchema`` and calls ``read_table``."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from replaylib.errors import InputError
from replaylib.inputs.column_specs import LATITUDE, LONGITUDE, ColumnSpec
from replaylib.inputs.quantities import read_quantity
from replaylib.inputs.reading import Reading
from replaylib.inputs.sources import TableSource
from replaylib.inputs.tables import Table


@dataclass(frozen=True)
class TableSchema:
    """The declaration of one kind of input table.

    Attributes:
        name: identifies an in-memory table in error messages.
        columns: the declared columns. A string declares an optional column without aliases.
        load_all_columns: whether undeclared columns are loaded too. They are parsed on request.
        is_position_table: whether formats that hold only positions, such as GeoJSON, are accepted.
        allow_empty: whether a table without rows is accepted.
        max_rows: the maximum number of rows.
    """

    name: str
    columns: Sequence[ColumnSpec | str]
    load_all_columns: bool = True
    is_position_table: bool = False
    allow_empty: bool = True
    max_rows: float = np.inf

    @property
    def column_names(self) -> list[str]:
        """Every name and alias of the declared columns."""
        return [
            name
            for column in self.columns
            for name in (column.names if isinstance(column, ColumnSpec) else [column])
        ]


def read_table(source: TableSource, schema: TableSchema, reading: Reading | None = None) -> Table:
    """Open ``source`` as a table of ``schema``. No column is parsed until it is requested.

    Args:
        source: a path in any registered format, or an in-memory table.
        schema: the declared columns. In a file, the header is the row that has the most of them.
        reading: the user's column mapping and parsing options.

    Returns:
        The table, to pass to ``read_column``.

    Raises:
        InputError: if ``source`` is unreadable, has too few or too many rows, or lacks a required
            column.

    Example:
        >>> depth = ColumnSpec("depth", ("z",), "number", unit="m", required=True)
        >>> table = read_table({"Z (cm)": [150]}, TableSchema("the soundings", [depth]))
        >>> read_column(table, depth).tolist()
        [1.5]
    """
    table = Table(
        source,
        schema.column_names,
        reading,
        name=schema.name,
        load_all_columns=schema.load_all_columns,
        is_position_table=schema.is_position_table,
    )
    if not len(table) and not schema.allow_empty:
        raise InputError(f"{table.name}: there are no rows under the header")
    if len(table) > schema.max_rows:
        raise InputError(f"{table.name}: {len(table):,} rows; the limit is {schema.max_rows:,}")
    for column in schema.columns:
        if isinstance(column, ColumnSpec) and column.required:
            table.get_header(column)  # Raises if the column is absent.
    return table


def read_column(table: Table, spec: ColumnSpec) -> Any:
    """Parse the column of ``table`` that ``spec`` declares.

    Returns:
        By ``spec.dtype``: a float array for "number" and "boolean", a ``Categorical`` for
        "category", and a list of strings for "name" and "text". An absent column gives NaN values,
        ``None`` and empty strings, respectively.

    Raises:
        InputError: if a cell is invalid.
    """
    column, (low, high) = table.resolve_column(spec), spec.bounds
    match spec.dtype:
        case "name" | "text":
            return table.read_strings(column, is_name=spec.dtype == "name")
        case "category":
            return table.read_labels(column) if column in table else None
        case "number" | "boolean" if column not in table:
            return np.full(len(table), np.nan)
        case "boolean":
            return table.read_outcomes(column)
        case "number" if spec.unit:
            return read_quantity(table, column, spec.unit, low=low, high=high)
        case "number":
            return table.read_numbers(column, low=low, high=high)
    raise TypeError(f"the column {spec.name!r} declares no dtype")


def has_positions(table: Table) -> bool:
    """Return whether ``table`` has a latitude or a longitude column."""
    return LATITUDE in table or LONGITUDE in table


def read_positions(
    table: Table, specs: Sequence[ColumnSpec] = (LATITUDE, LONGITUDE)
) -> tuple[np.ndarray, np.ndarray]:
    """Read latitudes and longitudes in degrees. A row that lacks either gets NaN for both.

    Raises:
        InputError: if ``table`` has only one of the two columns, or a value is out of range.
    """
    for spec in specs if has_positions(table) else ():
        table.get_header(spec)  # Raises if the column is absent.
    lat, lon = (read_column(table, spec) for spec in specs)
    is_complete = ~np.isnan(lat + lon)
    return np.where(is_complete, lat, np.nan), np.where(is_complete, lon, np.nan)
