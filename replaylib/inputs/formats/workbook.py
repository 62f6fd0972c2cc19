"""Reader for Excel and OpenDocument workbooks."""

import zlib
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd
from python_calamine import CalamineError

from replaylib.errors import InputError
from replaylib.inputs.footer_detection import drop_footer
from replaylib.inputs.formats.sparse_xlsx import compact_workbook
from replaylib.inputs.header_detection import PREVIEW_ROW_COUNT, build_raw_table, find_header_row
from replaylib.inputs.raw_table import ColumnSelection, RawTable


def read_workbook(file: Path, selection: ColumnSelection) -> RawTable:
    """Read the sheet of ``file`` whose header has the most names in ``selection``.

    Raises:
        InputError: if ``file`` is unreadable, or several sheets match equally.
    """
    try:
        source, row_numbers = compact_workbook(file)
        workbook = pd.read_excel(
            source, sheet_name=None, header=None, dtype=str, na_filter=False, engine="calamine"
        )
    except (CalamineError, BadZipFile, zlib.error) as error:
        raise InputError(f"{file}: not a readable workbook ({error})") from None
    previews = {
        name: cells.head(PREVIEW_ROW_COUNT).to_numpy().tolist() for name, cells in workbook.items()
    }
    headers = {
        name: find_header_row(preview, selection.names) for name, preview in previews.items()
    }
    sheet_name = max(
        headers, key=lambda name: (headers[name].match_count, headers[name].nonempty_count)
    )
    header = headers[sheet_name]
    tied_sheets = [name for name in headers if headers[name].match_count == header.match_count]
    if header.match_count and len(tied_sheets) > 1:
        raise InputError(
            f"{file}: the sheets {tied_sheets} all have these columns; keep one of them"
        )

    def format_location(record: int) -> str:
        return f"sheet {sheet_name}, row {row_numbers[record]}"

    cells = workbook[sheet_name].iloc[header.row_index :].apply(_normalize_workbook_cells)
    if not cells.empty:  # Drop the rows that have cells only in columns without a header.
        cells = cells[(cells.loc[:, cells.iloc[0] != ""] != "").any(axis=1)]
    cells, notes = drop_footer(cells, format_location)
    preamble = previews[sheet_name][: header.row_index]
    return replace(build_raw_table(file, cells, format_location, preamble=preamble), notes=notes)


def _normalize_workbook_cells(column: pd.Series) -> pd.Series:
    """Strip whitespace, and the midnight time with which a workbook stores a date."""
    return column.str.strip().str.removesuffix(" 00:00:00")
