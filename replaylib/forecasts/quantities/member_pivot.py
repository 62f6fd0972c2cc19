"""Pivot a long table, with a line for each member, to one row for each forecast."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from replaylib.errors import InputError
from replaylib.inputs.tables import Table

# Cells of the pivoted array for each line of the table. Missing members are the rest.
_COMPACT_CELL_RATIO, _MAX_CELL_RATIO = 4, 100
_MIN_CELL_LIMIT = 1_000_000


def encode_rows(*columns: np.ndarray) -> np.ndarray:
    """Number the distinct rows of ``columns``, in order of first appearance."""
    row = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        codes, distinct = pd.factorize(column)
        row, _ = pd.factorize(row * len(distinct) + codes)
    return row


def assign_member_columns(
    table: Table, member: np.ndarray, groupings: list[np.ndarray]
) -> np.ndarray:
    """Return each line's column, so that memory follows the line count whatever the member ids.

    Args:
        table: the table, for error messages.
        member: each line's member number.
        groupings: each line's run, and its forecast. If a column for each id would be mostly
            empty, ids are ranked within the first of these that gives a compact array.
    """
    row_count, column = int(groupings[-1].max()) + 1, member
    for group in groupings:
        if row_count * (int(column.max()) + 1) > _COMPACT_CELL_RATIO * len(member):
            column = pd.Series(member).groupby(group).rank("dense").to_numpy(np.int64) - 1
    width = int(column.max()) + 1
    if row_count * width > max(_MAX_CELL_RATIO * len(member), _MIN_CELL_LIMIT):
        raise InputError(
            f"{table.name}: one forecast has {width:,} members, over {_MAX_CELL_RATIO} times the "
            "mean ensemble size; check its site, issue time and lead"
        )
    return column


def pivot_lines(
    columns: Mapping[str, np.ndarray], row: np.ndarray, column: np.ndarray, width: int
) -> dict[str, np.ndarray]:
    """Scatter each (line, header) array of ``columns`` into a (forecast, member) array."""
    values = {}
    for name, by_header in columns.items():
        members = np.full((int(row.max()) + 1, width, by_header.shape[1]), np.nan)
        members[row, column] = by_header
        values[name] = members.reshape(len(members), -1)
    return values
