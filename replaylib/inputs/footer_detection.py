"""Detection of the notes and totals below a table."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import pandas as pd

_MAX_FOOTER_ROWS = 100
_SAMPLED_ROW_COUNT = 20
_NUMBER = re.compile(r"'?[-+−]?[\d.,]+([eE][-+]?\d+)? ?%?")
_DATE = re.compile(r"\d{1,4}[-/. ]\w+[-/. ]\d+.*")
_LABEL = re.compile(
    r"(?i)((grand )?totals?|sum|mean|average|min(imum)?|max(imum)?|count)$|[^\d:]+:(\s|$)|[*©]"
)

Row = Sequence[str]


def drop_footer(
    cells: pd.DataFrame, format_location: Callable[[int], str]
) -> tuple[pd.DataFrame, list[str]]:
    """Drop the footer of ``cells``, whose first row is the header. Return a note if there is one.

    No row of a footer has a value in the table's first column of dates (or else of numbers), or a
    label that the rows above have. It starts with prose, or with a label such as "Total" or
    "Source:". Any other row is data, so that a mistyped last row is still an error.
    """
    kinds = _find_column_kinds(cells.iloc[1 : 1 + _SAMPLED_ROW_COUNT].to_numpy().tolist())
    key = next((kinds.index(kind) for kind in ("date", "number") if kind in kinds), None)
    if key is None or len(kinds) < 2 or _classify_cell(cells.iat[-1, key]) == kinds[key]:
        return cells, []
    tail = cells.iloc[1:].tail(2 * _MAX_FOOTER_ROWS)
    rows = tail.to_numpy().tolist()
    keyed = [index for index, row in enumerate(rows) if _classify_cell(row[key]) == kinds[key]]
    if not keyed:
        return cells, []
    labels = {
        (column, cell)
        for index in keyed
        for column, cell in enumerate(rows[index])
        if cell and kinds[column] == "text"
    }
    start = None
    for index in range(len(rows) - 1, keyed[-1], -1):
        if labels.intersection(enumerate(rows[index])):
            break
        if _starts_footer(rows[index], kinds):
            start = index
    if start is None:
        return cells, []
    note = f"footer from {format_location(tail.index[start])} not read"
    return cells.iloc[: start - len(rows)], [note]


def _classify_cell(cell: str) -> str:
    if _DATE.fullmatch(cell):
        return "date"
    return "number" if _NUMBER.fullmatch(cell) else "text"


def _find_column_kinds(rows: Sequence[Row]) -> list[str]:
    """Return the most common kind of cell in each column, among the rows with a date or number."""
    classified = [[_classify_cell(cell) for cell in row] for row in rows]
    data_rows = [kinds for kinds in classified if set(kinds) != {"text"}]
    return [Counter(column).most_common(1)[0][0] for column in zip(*data_rows, strict=True)]


def _starts_footer(row: Row, kinds: Sequence[str]) -> bool:
    first_cell = next(filter(None, row), "")
    if _LABEL.match(first_cell):
        return True
    has_value = any(_classify_cell(c) == k != "text" for c, k in zip(row, kinds, strict=True))
    is_prose = " " in first_cell or not all(row)
    # Four letters exclude the tokens for no value, such as "NaN".
    return is_prose and not has_value and bool(re.search(r"(?!null)[^\W\d_]{4}", " ".join(row)))
