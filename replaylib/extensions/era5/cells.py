"""Find the grid cell that contains a site, and read it in the standard units."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np
import pandas as pd
import xarray as xr

from replaylib.errors import InputError
from replaylib.inputs.grid_cells import GridCell, find_grid_cell
from replaylib.inputs.time_utils import HOUR
from replaylib.inputs.units import UnitError, convert_units

_ERA5_DEGREES = 0.25
_ERA5_LAND_DEGREES = 0.1
_AXES = ("latitude", "longitude")


# Each variable's standard unit, and its physically plausible minimum and maximum in that unit.
_VARIABLE_SPECS = {
    "t2m": ("K", 150, 350),
    "tp": ("m", -0.001, 2),
    "u10": ("m/s", -150, 150),
    "v10": ("m/s", -150, 150),
}


@dataclass(frozen=True)
class CellSegment:
    """The time series of one variable in one cell of one file.

    ``rows`` has the columns ``value`` and ``expver``, indexed by time. ``expver`` is 0 if the file
    does not state it.
    """

    file: str
    variable: str
    cell: GridCell
    rows: pd.DataFrame
    unit: str
    attributes: dict
    is_rate: bool = False


def find_nearest_cell(file_name: str, grid: xr.Dataset, lat: float, lon: float) -> GridCell:
    """Return the cell of ``grid`` nearest to ``lat``, ``lon``."""
    size = None if set(_AXES) <= set(grid.dims) else _infer_cell_size(file_name, grid)
    return find_grid_cell([grid[axis].to_numpy() for axis in _AXES], (lat, lon), default_size=size)


def _infer_cell_size(file_name: str, grid: xr.Dataset) -> float:
    """Infer the cell size in degrees of a ``grid`` one cell wide, defaulting to the smaller."""
    for field in grid.data_vars.values():
        increment = field.attrs.get("GRIB_iDirectionIncrementInDegrees", 0)
        if 0 < increment <= 1:
            return float(increment)
    centres = np.append(grid["latitude"], grid["longitude"]).astype(float)

    def is_aligned_to(step: float) -> bool:
        return np.allclose(centres, (centres / step).round() * step, rtol=0, atol=1e-4)

    is_named_era5 = "single-levels" in PurePath(file_name).name
    if is_named_era5 or (is_aligned_to(_ERA5_DEGREES) and not is_aligned_to(_ERA5_LAND_DEGREES)):
        return _ERA5_DEGREES
    return _ERA5_LAND_DEGREES


def read_cell(file_name: str, grid: xr.Dataset, cell: GridCell) -> Iterator[CellSegment]:
    """Yield a segment for each variable of ``grid``, reading only ``cell``."""
    indexers = dict(zip(_AXES, cell.indices, strict=True))
    for variable, field in grid.isel(indexers, missing_dims="ignore").data_vars.items():
        unit = str(field.attrs.get("units", "")).strip()
        rows = _read_rows(file_name, field)
        segment = CellSegment(file_name, str(variable), cell, rows, unit, field.attrs)
        yield _convert_to_standard_unit(segment) if variable in _VARIABLE_SPECS else segment


def _read_rows(file_name: str, field: xr.DataArray) -> pd.DataFrame:
    """Read the non-null values of ``field``. ``expver`` may be a dimension, scalar or per time."""
    values, versions, times = (
        array.variable.set_dims(dict(field.sizes)).to_numpy().ravel()
        for array in (field.compute(), field.coords.get("expver", xr.DataArray(0)), field["time"])
    )
    try:
        rows = pd.DataFrame({"value": values.astype(float)}, pd.DatetimeIndex(times, name="time"))
    except ValueError:
        raise InputError(f"{file_name}: {field.name} holds text, not numbers") from None
    return rows.assign(expver=np.nan_to_num(pd.to_numeric(versions, errors="coerce"))).dropna()


def _convert_to_standard_unit(segment: CellSegment) -> CellSegment:
    standard_unit, minimum, maximum = _VARIABLE_SPECS[segment.variable]
    values, unit = segment.rows["value"], segment.unit or standard_unit
    step_s = HOUR if segment.variable == "tp" else None
    try:
        converted = convert_units(values.to_numpy(), unit, standard_unit, step_s=step_s)
    except UnitError as error:
        raise InputError(
            f"{segment.file}: the unit of {segment.variable}, {unit!r}, {error}"
        ) from None
    out_of_range = values[(converted < minimum) | (converted > maximum)]
    if not out_of_range.empty:
        unit_text = segment.unit or f"{standard_unit}, the default unit"
        raise InputError(
            f"{segment.file}: {segment.variable} is {out_of_range.iloc[0]:g} at "
            f"{out_of_range.index[0]:%Y-%m-%d %H:%M}, which is out of range in {unit_text}"
        )
    return replace(
        segment,
        rows=segment.rows.assign(value=converted),
        unit=standard_unit,
        is_rate=segment.variable == "tp" and _is_rate(unit),
    )


def _is_rate(unit: str) -> bool:
    """Return whether converting ``unit`` to a depth depends on the time step."""
    depths = [convert_units(np.ones(1), unit, "m", step_s=step_s) for step_s in (HOUR, 2 * HOUR)]
    return bool(depths[0] != depths[1])
