"""Read each file once, for all sites, and select the segments that belong to one site."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd
import xarray as xr

from replaylib.errors import InputError, format_suggestion
from replaylib.extensions.era5.cells import CellSegment, find_nearest_cell, read_cell
from replaylib.extensions.era5.layout import (
    TimeRange,
    normalize_layout,
    normalize_variable_name,
    select_time_range,
)
from replaylib.extensions.era5.merge import format_file_list
from replaylib.inputs.grid_cells import GridCell


class FileExtract(NamedTuple):
    """What one file holds for the sites.

    Attributes:
        name: the file's name, for error messages.
        variables: the short names of all its variables.
        times: its timestamps in the requested range; none if it has no requested variable.
        cells: its nearest cell to each site.
        segments: the requested variables at the sites within its grid, by site and variable.
        is_site_point: whether it is a single point, which contains a site.
    """

    name: str
    variables: set[str]
    times: pd.DatetimeIndex
    cells: dict[str, GridCell]
    segments: dict[tuple[str, str], CellSegment]
    is_site_point: bool


def read_sites(
    file_name: str,
    dataset: xr.Dataset,
    positions: Mapping[str, tuple[float, float]],
    variables: Sequence[str],
    time_range: TimeRange,
) -> FileExtract:
    """Read ``variables`` from the cells of ``dataset`` that contain one of ``positions``."""
    names = {normalize_variable_name(str(name)) for name in dataset.data_vars}
    grid = normalize_layout(file_name, dataset, variables)
    if not grid.data_vars:
        return FileExtract(file_name, names, pd.DatetimeIndex([]), {}, {}, is_site_point=False)
    grid = select_time_range(grid, *time_range)
    cells = {
        site: find_nearest_cell(file_name, grid, *position) for site, position in positions.items()
    }
    segments = {
        (site, segment.variable): segment
        for site, cell in cells.items()
        if cell.contains_site and grid.sizes["time"]
        for segment in read_cell(file_name, grid, cell)
    }
    is_point = not {"latitude", "longitude"} & set(grid.dims)
    is_site_point = is_point and any(cell.contains_site for cell in cells.values())
    return FileExtract(file_name, names, grid.indexes["time"], cells, segments, is_site_point)


def require_variable(files: Sequence[FileExtract], variable: str) -> None:
    """Raise InputError unless one of ``files`` has ``variable`` in the requested time range."""
    file_list = format_file_list(file.name for file in files)
    found = {name for file in files for name in file.variables}
    if variable not in found:
        is_standard = found and variable in {"t2m", "tp"}  # Not a name that the user typed.
        found_text = f"found only {', '.join(sorted(found))}"
        hint = found_text if is_standard else format_suggestion(variable, found)
        raise InputError(f"{file_list}: no variable {variable!r}; {hint}")
    if not any(len(file.times) for file in files if variable in file.variables):
        raise InputError(f"{file_list}: {variable} has no timestamps from start to end")


def select_segments(
    files: Sequence[FileExtract], site: str, variable: str, *, required: bool
) -> list[CellSegment]:
    """Return the segments of ``variable`` at ``site``.

    Raises:
        InputError: if some hours exist only in grids that exclude ``site``, or ``variable`` is
            ``required`` and all grids exclude it. Another site's point is otherwise exempt.
    """
    candidates = [file for file in files if variable in file.variables and len(file.times)]
    covering = [file for file in candidates if (site, variable) in file.segments]
    covered_times = pd.DatetimeIndex([]).append([file.times for file in covering]).unique()
    excluding = [
        file
        for file in candidates
        if not file.is_site_point
        and not file.cells[site].contains_site
        and (covered_times.get_indexer(file.times) < 0).any()
    ]
    if excluding or (required and not covering):
        file = min(excluding or candidates, key=lambda file: file.cells[site].distance)
        cell = file.cells[site]
        raise InputError(
            f"{file.name}: {site} ({cell.position[0]:g}, {cell.position[1]:g}) lies outside the "
            f"grid of {variable}; the nearest cell is at ({cell.centre[0]:g}, {cell.centre[1]:g}), "
            f"and is assumed to be {cell.size[0]:.3g} degrees across"
        )
    return [file.segments[site, variable] for file in covering]
