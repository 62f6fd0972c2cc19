"""The format-independent output of every reader: headers, unparsed columns and metadata."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from replaylib.errors import InputError

MAX_CELLS = 200_000_000

# The unparsed values of one column.
type ColumnArray = np.ndarray | pd.api.extensions.ExtensionArray


class ColumnSelection(NamedTuple):
    """The columns that are requested from a file. A reader may load others too.

    Attributes:
        names: normalized column names. The header is the row that contains the most of them.
        load_all_columns: whether the columns that are not in ``names`` are needed too.
    """

    names: Collection[str]
    load_all_columns: bool


def validate_cell_count(file: Path | str, cell_count: int) -> None:
    """Raise ``InputError`` if the ``cell_count`` of ``file`` is over ``MAX_CELLS``."""
    if cell_count > MAX_CELLS:
        raise InputError(f"{file}: {cell_count:,} cells are over the limit of {MAX_CELLS:,}")


def _format_row_location(record: int) -> str:
    return f"row {record + 1}"


@dataclass
class RawTable:
    """Headers and columns that are not yet parsed as numbers or timestamps.

    Attributes:
        headers: the column names, unmodified.
        columns: the cells of each column.
        record_indices: each row's zero-based index in the source. Skipped rows leave gaps.
        format_location: formats a record's location in the source, such as ``line 12``.
        units: maps a header to its entry in the unit row, if there is one.
        attributes: maps a header to its CF attributes, such as ``cell_methods``.
        separator: the delimiter of a text file.
        coordinates: the headers of an xarray object's coordinates.
        preamble: the cells of each row above the header.
        is_synthetic: whether the source declares its data to be synthetic.
        roles: maps a column name to the header that the format or metadata identifies as it.
        notes: what the reader sampled or left out, for the report.
    """

    headers: list[str]
    columns: list[ColumnArray]
    record_indices: Sequence[int]
    format_location: Callable[[int], str] = _format_row_location
    units: dict[str, str] = field(default_factory=dict)
    separator: str = ""
    coordinates: Collection[str] = ()
    preamble: list[list[str]] = field(default_factory=list)
    is_synthetic: bool = False
    attributes: dict[str, Mapping[str, object]] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        # pandas cannot hash or sort numbers of foreign byte order, which NetCDF 3 stores.
        self.columns = [
            column.astype(column.dtype.newbyteorder("="))
            if isinstance(column.dtype, np.dtype) and not column.dtype.isnative
            else column
            for column in self.columns
        ]

    @classmethod
    def from_dataframe(
        cls,
        cells: pd.DataFrame,
        format_location: Callable[[int], str] = _format_row_location,
        units: dict[str, str] | None = None,
        separator: str = "",
    ) -> RawTable:
        """Build a table from ``cells``, whose index holds the record indices."""
        headers = [str(name) for name in cells.columns]
        columns = [_get_column_array(column) for _, column in cells.items()]
        return cls(headers, columns, cells.index, format_location, units or {}, separator)


def _get_column_array(column: pd.Series) -> ColumnArray:
    """Return the values of ``column`` without copying them."""
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
