"""Merge a variable's segments from all files into one series."""

from collections.abc import Iterable, Sequence

import pandas as pd

from replaylib.errors import InputError
from replaylib.extensions.era5.cells import CellSegment

_FINAL_EXPVER = 1  # The expver of ERA5.
_PRELIMINARY_EXPVER = 5  # The expver of ERA5T.

# Largest difference between duplicate values that integer packing explains, in standard units.
PACKING_TOLERANCES = {"t2m": 0.01, "tp": 2e-5, "u10": 0.01, "v10": 0.01}
_RELATIVE_PACKING_TOLERANCE = 1e-4  # For any other variable, relative to its largest magnitude.
_MAX_LISTED_FILES = 3


def merge_segments(site: str, segments: Sequence[CellSegment]) -> pd.Series:
    """Merge ``segments`` into one value per timestamp.

    Final values replace preliminary ones. All other duplicates must agree.
    """
    _validate_same_unit(segments)
    rows = _select_nearest_cell_rows(segments)
    final_times = rows.index[rows["expver"] == _FINAL_EXPVER]
    rows = rows[~((rows["expver"] == _PRELIMINARY_EXPVER) & rows.index.isin(final_times))]
    _validate_duplicates(site, segments[0], rows)
    return rows["value"].groupby(level="time").first()


def format_file_list(files: Iterable[str]) -> str:
    """Format the distinct ``files`` as a truncated list for an error message.

    >>> format_file_list("abcdea")
    'a, b, c and 2 more'
    """
    names = list(dict.fromkeys(files))
    text = ", ".join(names[:_MAX_LISTED_FILES])
    if len(names) > _MAX_LISTED_FILES:
        text += f" and {len(names) - _MAX_LISTED_FILES} more"
    return text


def _validate_same_unit(segments: Sequence[CellSegment]) -> None:
    file_by_unit = {segment.unit: segment.file for segment in segments if segment.unit}
    if len(file_by_unit) > 1:
        units = " and ".join(f"{unit} in {file}" for unit, file in file_by_unit.items())
        raise InputError(f"{segments[0].variable} must have one unit, but has {units}")


def _select_nearest_cell_rows(segments: Sequence[CellSegment]) -> pd.DataFrame:
    """Concatenate ``segments``, preferring the nearer cell for a site on a cell boundary."""
    nearest_first = sorted(segments, key=lambda segment: (segment.cell.distance, segment.file))
    cells = {segment.cell.centre: segment.cell for segment in nearest_first}
    rows_by_centre: dict[tuple[float, ...], pd.DataFrame] = {}
    for centre, cell in cells.items():
        rows = pd.concat(
            segment.rows.assign(file=segment.file)
            for segment in nearest_first
            if segment.cell.centre == centre
        )
        for nearer_centre, nearer_rows in rows_by_centre.items():
            if cell.is_neighbour_of(cells[nearer_centre]):
                rows = rows[~rows.index.isin(nearer_rows.index)]
        rows_by_centre[centre] = rows
    return pd.concat(rows_by_centre.values())


def _validate_duplicates(site: str, segment: CellSegment, rows: pd.DataFrame) -> None:
    tolerance = PACKING_TOLERANCES.get(
        segment.variable, _RELATIVE_PACKING_TOLERANCE * rows["value"].abs().max()
    )
    by_time = rows["value"].groupby(level="time")
    is_conflict = by_time.max() - by_time.min() > tolerance
    if is_conflict.any():
        duplicates = rows.loc[[is_conflict.idxmax()]].sort_values("value")
        low, high = duplicates.iloc[0], duplicates.iloc[-1]
        raise InputError(
            f"{low['file']} and {high['file']} disagree on {segment.variable} at {site}, first at "
            f"{low.name:%Y-%m-%d %H:%M}: {low['value']:g} and {high['value']:g} {segment.unit}; "
            "remove one of them from source"
        )
