"""Removal of the empty rows and columns of an .xlsx file, which its reader would allocate."""

import io
import re
import zipfile
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from string import ascii_uppercase

from replaylib.errors import InputError
from replaylib.inputs.formats import MAX_TABLE_MB

_MAX_DENSE_CELL_COUNT = 200_000
_SHEET_NAME = re.compile(r"xl/worksheets/[^/]+\.xml")
_DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
_REFERENCE = re.compile(rb'(<(?:\w+:)?(?:c|row)\b[^<>]*? r=")([A-Z]{0,3})(\d{1,7})(?=")')


def compact_workbook(file: Path) -> tuple[Path | io.BytesIO, Sequence[int]]:
    """Return ``file``, or a copy without empty rows and columns if a sheet is mostly empty.

    The second value is each row's number in ``file``.

    Raises:
        InputError: if the content of ``file`` is over the size limit.
    """
    all_rows = range(1, 2**31)
    if not zipfile.is_zipfile(file):
        return file, all_rows
    with zipfile.ZipFile(file) as archive:
        size_mb = sum(member.file_size for member in archive.infolist()) / 1e6
        if size_mb > MAX_TABLE_MB:
            raise InputError(
                f"{file}: {size_mb:,.0f} MB, uncompressed, is over the limit of {MAX_TABLE_MB:,} MB"
            )
        sheet_names = list(filter(_SHEET_NAME.fullmatch, archive.namelist()))
        if not any(_is_sparse(archive, name) for name in sheet_names):
            return file, all_rows
        members = {name: archive.read(name) for name in archive.namelist()}
    rows = {int(match[3]) for name in sheet_names for match in _REFERENCE.finditer(members[name])}
    row_numbers, copy = sorted(rows), io.BytesIO()
    with zipfile.ZipFile(copy, "w") as archive:
        for name, content in members.items():
            is_sheet = name in sheet_names
            archive.writestr(name, _renumber_cells(content, row_numbers) if is_sheet else content)
    return copy, row_numbers


def _is_sparse(archive: zipfile.ZipFile, name: str) -> bool:
    """Return whether sheet ``name`` spans more cells than it has bytes."""
    with archive.open(name) as stream:
        references = _DIMENSION.findall(stream.read(4096))
    references = references or [match[1:] for match in _REFERENCE.findall(archive.read(name))]
    columns = _sort_columns(column for column, _ in references)
    width = sum(26**power * (code - 64) for power, code in enumerate(b"".join(columns[-1:])[::-1]))
    height = max((int(row) for _, row in references), default=0)
    return width * height > max(_MAX_DENSE_CELL_COUNT, archive.getinfo(name).file_size)


def _sort_columns(columns: Iterable[bytes]) -> list[bytes]:
    return sorted(set(columns) - {b""}, key=lambda column: (len(column), column))


def _renumber_cells(sheet: bytes, row_numbers: Sequence[int]) -> bytes:
    """Give consecutive references to ``row_numbers``, and to the columns that ``sheet`` uses."""
    letters = ascii_uppercase.encode()
    names = (bytes(name) for length in (1, 2, 3) for name in product(letters, repeat=length))
    used_columns = _sort_columns(match[2] for match in _REFERENCE.finditer(sheet))
    columns = dict(zip(used_columns, names, strict=False))
    rows = {number: b"%d" % index for index, number in enumerate(row_numbers, start=1)}
    return _REFERENCE.sub(
        lambda match: match[1] + columns.get(match[2], b"") + rows[int(match[3])],
        _DIMENSION.sub(b'dimension ref="A1"', sheet),
    )
