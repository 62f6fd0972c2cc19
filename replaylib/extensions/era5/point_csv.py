"""Read the CSV time-series products: one row per hour and point, without units."""

from collections.abc import Iterator
from typing import IO

import pandas as pd
import xarray as xr

from replaylib.errors import InputError
from replaylib.extensions.era5.layout import TIME_NAMES, normalize_variable_name

_MAX_HEADER_BYTES = 10_000
_POSITION_COLUMNS = ["latitude", "longitude"]


def read_points(file_name: str, file: IO[bytes]) -> Iterator[xr.Dataset]:
    """Yield one dataset for each point in ``file``."""
    table = _read_table(file_name, file)
    for (lat, lon), rows in table.groupby(_POSITION_COLUMNS):
        yield (
            rows.drop(columns=_POSITION_COLUMNS)
            .to_xarray()
            .assign_coords(latitude=lat, longitude=lon)
        )


def _read_table(file_name: str, file: IO[bytes]) -> pd.DataFrame:
    """Read ``file`` as a table that is indexed by time."""
    first_line = file.readline(_MAX_HEADER_BYTES).decode("utf-8-sig", errors="replace")
    file.seek(0)
    header = [normalize_variable_name(name.strip().strip('"')) for name in first_line.split(",")]
    time_name = next((name for name in TIME_NAMES if name in header), None)
    if time_name is None or not set(_POSITION_COLUMNS) <= set(header):
        raise InputError(
            f"{file_name}: cannot be opened: it is not NetCDF, a zip, or comma-separated text "
            "whose first line names valid_time, latitude and longitude"
        )
    if len(set(header)) < len(header):
        raise InputError(f"{file_name}: two columns have the same name; got {', '.join(header)}")
    try:  # Reading the header as a row makes pandas reject any longer row.
        lines = pd.read_csv(file, names=header, dtype=str, skip_blank_lines=False)
    except (pd.errors.ParserError, UnicodeDecodeError) as error:
        raise InputError(f"{file_name}: {str(error).strip()}") from None
    cells = lines.iloc[1:].dropna(how="all")
    if cells.empty:
        raise InputError(f"{file_name}: no rows under the header")

    times = pd.to_datetime(cells[time_name], format="ISO8601", utc=True, errors="coerce")
    _reject_cells(file_name, cells[time_name][times.isna()], "a time like 2024-07-01 13:00:00")
    table = cells.drop(columns=TIME_NAMES, errors="ignore")
    for name, column in table.items():
        numbers = pd.to_numeric(column, errors="coerce")
        is_position = name in _POSITION_COLUMNS
        if is_position or numbers.notna().any():  # A text column is an error only if requested.
            is_invalid = numbers.isna() & (column.notna() | is_position)
            _reject_cells(file_name, column[is_invalid], "a number")
            table[name] = numbers
    return table.set_index(times.dt.tz_localize(None).rename("time"))


def _reject_cells(file_name: str, invalid_cells: pd.Series, expected: str) -> None:
    if not invalid_cells.empty:
        raise InputError(
            f"{file_name}: line {invalid_cells.index[0] + 1}: {invalid_cells.name} must be "
            f"{expected}; got {invalid_cells.fillna('').iloc[0]!r}"
        )
