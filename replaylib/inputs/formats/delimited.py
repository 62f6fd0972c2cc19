"""Reader for CSV and other delimited text files."""

import csv
import io
import itertools
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from replaylib.errors import InputError
from replaylib.inputs.files import read_text
from replaylib.inputs.footer_detection import drop_footer
from replaylib.inputs.header_detection import (
    PREVIEW_ROW_COUNT,
    HeaderCandidate,
    build_raw_table,
    find_header_row,
    is_comment,
)
from replaylib.inputs.raw_table import ColumnSelection, RawTable

_PREVIEW_LENGTH = 1_000_000
_SEPARATORS = ";\t|, "  # A space represents any run of spaces and tabs.
_UNCLOSED_QUOTE = "a quote is not closed"
_END_MARKER = "the end"  # Appended to quoted text; an unclosed quote consumes it.


def read_delimited(file: Path, selection: ColumnSelection) -> RawTable:
    """Read the delimited text ``file``, with the separator and header that fit ``selection``.

    Raises:
        InputError: if ``file`` is empty or binary, or has an overlong row or an unclosed quote.
    """
    text = read_text(file)
    if "\0" in text:
        raise InputError(f"{file}: not a text table; use CSV, TSV, Excel, Parquet or NetCDF")
    preview_lines = list(
        itertools.islice(io.StringIO(text[:_PREVIEW_LENGTH], newline=""), PREVIEW_ROW_COUNT)
    )
    rows = {
        candidate: [_split_line(line, candidate) for line in preview_lines]
        for candidate in _SEPARATORS
    }
    separator, header = _detect_separator(rows, selection.names)
    body = text[sum(map(len, preview_lines[: header.row_index])) :].removesuffix("\x1a")
    if not body or body.isspace():
        raise InputError(f"{file}: the file is empty")
    if separator == " ":
        body = _collapse_whitespace(body)
    table = _DelimitedText(file, body, separator, lines_above=header.row_index)
    names, *data_rows = rows[separator][header.row_index :]
    typical_width = int(np.median([len(row) for row in data_rows or [names]]))
    cells = table.read_cells(width=len(names), typical_width=max(typical_width, 1))
    cells, notes = drop_footer(cells, table.format_location)
    cells, stray_notes = table.trim_cells(cells, width=len(names))
    preamble = rows[separator][: header.row_index]
    raw_table = build_raw_table(
        file, cells, table.format_location, preamble=preamble, separator=separator
    )
    return replace(raw_table, notes=stray_notes + notes)


def _detect_separator(
    rows: dict[str, list[list[str]]], expected: Collection[str]
) -> tuple[str, HeaderCandidate]:
    """Return the separator that gives a header as wide as the data, and that header."""
    headers = {
        separator: find_header_row(split_rows, expected)
        for separator, split_rows in rows.items()
        if separator == "," or any(len(row) > 1 for row in split_rows)
    }

    def score_separator(separator: str) -> tuple[bool, bool, bool, int, bool, int]:
        """Rank ``separator``. Whitespace is chosen only if no other separator fits."""
        header, is_not_space = headers[separator], separator != " "
        is_wide_enough = header.extra_width >= 0 if is_not_space else header.extra_width == 0
        matches_width = is_wide_enough and header.data_width > 1 and header.nonempty_count > 1
        has_names = is_not_space and header.match_count > 0 and header.nonempty_count > 1
        return (
            matches_width and is_not_space,
            has_names,
            matches_width,
            header.match_count,
            is_not_space,
            header.nonempty_count,
        )

    best = max(headers, key=score_separator)
    return best, headers[best]


def _collapse_whitespace(text: str) -> str:
    """Leave one space between cells, and none after a ``#`` at the start of a line."""
    text = "\n" + text.replace("\r\n", "\n").replace("\r", "\n").replace("\t", " ") + "\n"
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace("\n ", "\n").replace(" \n", "\n").replace("\n# ", "\n#")[1:-1]


def _strip_whitespace(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Strip each cell of ``column``, after a fast check for whether it has any whitespace."""
    buffers = (np.frombuffer(chunk.buffers()[2] or b"", np.int8) for chunk in column.chunks)
    # A byte that is not ASCII is negative.
    min_byte = min((buffer.min(initial=127) for buffer in buffers), default=127)
    if min_byte > ord(" "):
        return column
    if min_byte >= 0:
        return pyarrow.compute.ascii_trim_whitespace(column)
    return pyarrow.compute.utf8_trim_whitespace(column)


def _create_csv_reader(text: str, separator: str) -> Any:
    """Create a reader that skips spaces after ``separator``, unless it is a tab."""
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t")


def _split_line(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = _collapse_whitespace(line)
    try:
        return next(_create_csv_reader(line.rstrip("\r\n"), separator), [])
    except csv.Error:  # A cell of over 128 kB.
        return [line]


@dataclass(frozen=True)
class _DelimitedText:
    """The text of a file, starting at its header row."""

    file: Path
    text: str
    separator: str
    lines_above: int

    def format_location(self, record: int | None) -> str:
        """Format the line on which ``record`` (``None``: the last) starts; cells may span lines."""
        reader, starts = _create_csv_reader(self.text, self.separator), [0, 0]
        with suppress(csv.Error):  # An unclosed quote can exceed the field size limit.
            for _ in itertools.islice(reader, record):
                starts = [starts[1], reader.line_num]
            if record is None:
                starts.pop()
        return f"line {self.lines_above + starts[-1] + 1}"

    def read_cells(self, *, width: int, typical_width: int) -> pd.DataFrame:
        """Read every cell as stripped text. Cells beyond ``width`` may be joined into one.

        Arrow parses the rows that have ``typical_width`` cells, and the ``csv`` module parses the
        rest.
        """
        table, irregular_rows = self._parse_with_arrow(typical_width, use_threads=True)
        if irregular_rows:  # Arrow reports row numbers only when single-threaded.
            table, irregular_rows = self._parse_with_arrow(typical_width, use_threads=False)
        stripped = map(_strip_whitespace, table.columns)
        cells = pd.DataFrame(
            {index: pd.array(column, dtype="str") for index, column in enumerate(stripped)},
            copy=False,
        )
        if irregular_rows:
            by_record = {
                row.number - 1: self._split_irregular_row(row.text, width) for row in irregular_rows
            }
            cells.index = np.delete(np.arange(len(cells) + len(by_record)), list(by_record))
            irregular_cells = pd.DataFrame(list(by_record.values()), list(by_record), dtype="str")
            cells = pd.concat([cells, irregular_cells]).sort_index().fillna("")
        return cells

    def trim_cells(self, cells: pd.DataFrame, *, width: int) -> tuple[pd.DataFrame, list[str]]:
        """Return ``width`` columns of ``cells``, and a note on any stray cells after an empty one.

        Raise ``InputError`` if the next cell has a value, as an unquoted separator causes that.
        """
        is_extra = (cells.iloc[:, width:] != "").to_numpy()
        is_too_long = is_extra[:, :1].any(axis=1)
        if is_too_long.any():
            raise InputError(
                f"{self.file}, {self.format_location(cells.index[is_too_long.argmax()])}: "
                "more cells than the header; quote any value that holds the separator"
            )
        notes = [
            f"cells beyond the header not read, first in {self.format_location(record)}"
            for record in cells.index[is_extra.any(axis=1)][:1]
        ]
        return cells.reindex(columns=range(width), fill_value="").astype("str"), notes

    def _split_irregular_row(self, line: str, width: int) -> list[str]:
        """Split ``line`` into ``width + 1`` cells, and one more that joins any others."""
        row = [cell.strip() for cell in _split_line(line, self.separator)]
        if is_comment(row) and any(row[width:]):
            row = []
        padded = row + [""] * (width + 1)
        return [*padded[: width + 1], "".join(padded[width + 1 :])]

    def _parse_with_arrow(
        self, width: int, *, use_threads: bool
    ) -> tuple[pa.Table, list[pyarrow.csv.InvalidRow]]:
        irregular_rows = []

        def collect_irregular_row(row: pyarrow.csv.InvalidRow) -> str:
            irregular_rows.append(row)
            return "skip"

        text, has_quotes = self.text, '"' in self.text
        if has_quotes:
            if f"{self.separator} " in text:
                text = re.sub(f'{re.escape(self.separator)} +"', f'{self.separator}"', text)
            text = text.rstrip("\r\n") + "\n" + self.separator.join([f'"{_END_MARKER}"'] * width)
        names = [str(index) for index in range(width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer((text if "\n" in text else text + "\n").encode()),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=use_threads),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=has_quotes,
                    ignore_empty_lines=False,
                    invalid_row_handler=collect_irregular_row,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
                ),
            )
        except pa.ArrowInvalid:  # A row exceeds Arrow's 1 MB block size.
            cause = _UNCLOSED_QUOTE if has_quotes else "a row is too long"
            raise InputError(f"{self.file}, {self.format_location(None)}: {cause}") from None
        if has_quotes and table.column(0)[-1:].to_pylist() != [_END_MARKER]:
            raise InputError(f"{self.file}, {self.format_location(None)}: {_UNCLOSED_QUOTE}")
        return table[:-1] if has_quotes else table, irregular_rows
