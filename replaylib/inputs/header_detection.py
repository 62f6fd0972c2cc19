"""Detection of the header row, unit rows and data rows of a file."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from replaylib.errors import InputError
from replaylib.inputs import units
from replaylib.inputs.headers import get_header_keys
from replaylib.inputs.raw_table import RawTable
from replaylib.inputs.unit_detection import NON_UNIT_PATTERN

MAX_HEADER_ROW = 200  # Rows from the top.
_SAMPLED_DATA_ROWS = 20
PREVIEW_ROW_COUNT = MAX_HEADER_ROW + _SAMPLED_DATA_ROWS
_MAX_UNIT_ROWS = 2

_NUMBER_OR_DATE = re.compile(r"'?[-+−]?[\d.,]+([eE][-+]?\d+)? ?%?|\d{1,4}[-/. ]\w+[-/. ]\d+.*")
# Other annotations that a unit row may contain: [anything], %, 0/1, yyyy-mm-dd and so on.
_COLUMN_ANNOTATION = re.compile(
    r"[\[(].*[\])]|%|percent|[0-9]\s?[-/]\s?[0-9]|utc|gmt|y+-m+-d+.*", re.IGNORECASE
)

Row = Sequence[str]


class HeaderCandidate(NamedTuple):
    """A candidate for the header row."""

    row_index: int  # Zero-based.
    match_count: int  # Number of expected column names in the row.
    nonempty_count: int  # Number of non-empty cells.
    extra_width: int  # Cell count minus that of the data rows; may be negative.
    data_width: int


def _measure_width(row: Row) -> int:
    """Return the number of cells in ``row``, excluding trailing empty cells."""
    return max((index + 1 for index, cell in enumerate(row) if cell.strip()), default=0)


def is_comment(row: Row) -> bool:
    """Return whether ``row`` starts with ``#``, other than in ``#N/A`` or a label like ``#4``."""
    return bool(row) and bool(re.match(r"\s*#(?!N/A|\d)", row[0]))


def _is_data(row: Row) -> bool:
    return not is_comment(row) and any(_NUMBER_OR_DATE.fullmatch(cell.strip()) for cell in row)


def _strip_comment_marker(row: Row) -> list[str]:
    """Return the cells of ``row`` without a leading ``#``."""
    return [row[0].lstrip("# "), *row[1:]] if is_comment(row) else list(row)


def find_header_row(rows: Sequence[Row], expected: Collection[str]) -> HeaderCandidate:
    """Return the row with the most ``expected`` names, among those as wide as the data.

    If no row has an expected name, return the last text row above the data.
    """
    nonempty_rows = {row_index: row for row_index, row in enumerate(rows) if _measure_width(row)}
    sample = [row for row in nonempty_rows.values() if not is_comment(row)][-_SAMPLED_DATA_ROWS:]
    widths = Counter(map(_measure_width, list(filter(_is_data, sample)) or sample))
    data_width = min(widths, key=lambda width: (-widths[width], width), default=0)
    last_text_index = _find_last_text_row(nonempty_rows, data_width)

    candidates = [HeaderCandidate(0, 0, 0, -1, data_width)]
    for row_index, row in nonempty_rows.items():
        if row_index < MAX_HEADER_ROW and (row_index <= last_text_index or not _is_data(row)):
            cells = [cell for cell in _strip_comment_marker(row) if cell.strip()]
            names = {name for cell in cells for name in get_header_keys(cell)}
            match_count, extra_width = len(names.intersection(expected)), len(row) - data_width
            candidates.append(
                HeaderCandidate(row_index, match_count, len(cells), extra_width, data_width)
            )

    def score_candidate(header: HeaderCandidate) -> tuple[bool, int, bool, bool, int]:
        is_above_data = header.row_index == last_text_index and header.nonempty_count > 0
        is_likely = header.extra_width >= 0 and (header.match_count > 0 or is_above_data)
        return (
            is_likely,
            header.match_count,
            is_above_data,
            header.nonempty_count > 1,
            -header.row_index,
        )

    return max(candidates, key=score_candidate)


def _find_last_text_row(rows: dict[int, Row], data_width: int) -> int:
    """Return the index of the last non-unit row before two data rows, or else of the first row."""
    row_indices = list(rows)
    for position, row_index in enumerate(row_indices):
        pair = [rows[next_index] for next_index in row_indices[position : position + 2]]
        if all(_is_data(row) and 2 * _measure_width(row) >= data_width for row in pair):
            preceding = row_indices[:position]
            while (
                len(preceding) > 1
                and _is_unit_row(rows[preceding[-1]])
                and len(rows[preceding[-2]]) >= data_width
            ):
                preceding.pop()
            return preceding[-1] if preceding else row_index
    return row_indices[0] if row_indices else 0


def _is_unit_row(row: Row) -> bool:
    """Return whether ``row`` contains a unit, and no number or date."""
    cells = [cell.strip() for cell in _strip_comment_marker(row) if cell.strip()]
    is_unit = [_is_unit(cell) for cell in cells]
    has_data = any(_NUMBER_OR_DATE.fullmatch(c) and not _is_unit(c) for c in cells)
    return not has_data and any(is_unit) and not _is_header_like(cells, is_unit)


def _is_header_like(cells: list[str], is_unit: list[bool]) -> bool:
    """Return whether few ``cells`` are units, as in a header with a "day" or "max" column."""
    is_word = [cell.isalpha() for cell, unit in zip(cells, is_unit, strict=True) if unit]
    return all(is_word) and 2 * sum(is_unit) < len(cells) - 1


def _is_unit(cell: str) -> bool:
    if _COLUMN_ANNOTATION.fullmatch(cell) or NON_UNIT_PATTERN.fullmatch(cell):
        return True
    unit = units.parse_unit(cell)
    return unit is not None and unit.is_common


def build_raw_table(
    file: Path,
    cells: pd.DataFrame,
    format_location: Callable[[int], str],
    *,
    preamble: Sequence[Row],
    separator: str = "",
) -> RawTable:
    """Build a table from stripped ``cells``, whose first row is the header. Drop non-data rows.

    Raises:
        InputError: if there is no header.
    """
    if cells.empty or not any(cells.iloc[0]):
        raise InputError(f"{file}: the file is empty")
    header, rows = _strip_comment_marker(cells.iloc[0].tolist()), cells.iloc[1:]

    unit_by_header: dict[str, str] = {}
    leading_rows = [(record, row) for record, *row in rows.head(10).itertuples() if any(row)]
    for record, row in leading_rows[:_MAX_UNIT_ROWS]:
        if not _is_unit_row(row):
            break
        unit_by_header = unit_by_header or dict(zip(header, row, strict=True))
        rows = rows.loc[record + 1 :]

    rows = _drop_non_data_rows(rows, cells.iloc[0]).set_axis(header, axis=1)
    raw_table = RawTable.from_dataframe(rows, format_location, unit_by_header, separator)
    raw_table.preamble = [
        [cell.strip() for cell in row[: _measure_width(row)]]
        for row in preamble
        if _measure_width(row)
    ]
    return raw_table


def _drop_non_data_rows(rows: pd.DataFrame, header_row: pd.Series) -> pd.DataFrame:
    """Drop empty rows, comments, and the repeated headers of concatenated exports."""
    # Filter on the first cell, so that few rows need the full check. "" and "#" sort before "$".
    first_cells = rows.iloc[:, 0]
    candidates = rows[(first_cells < "$") | (first_cells == header_row.iloc[0])]
    if candidates.empty:
        return rows
    is_empty = (candidates == "").all(axis=1)
    is_repeated_header = candidates.eq(header_row).all(axis=1)
    hash_prefixed = candidates[candidates.iloc[:, 0].str.startswith("#")].itertuples()
    comments = [record for record, *row in hash_prefixed if _is_comment_only(row)]
    skipped = candidates.index[is_empty | is_repeated_header].union(comments)
    return rows.drop(skipped) if len(skipped) else rows  # Avoids copying a large table.


def _is_comment_only(row: Row) -> bool:
    """Return whether ``row`` is a comment. A first cell such as "#4" is a label if data follows."""
    return row[0].startswith("# ") or (row[0] != "#N/A" and not _is_data(row[1:]))
