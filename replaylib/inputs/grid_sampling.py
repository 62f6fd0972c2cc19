"""Sampling of a latitude-longitude grid at sites, in blocks, so that it is never loaded whole."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from replaylib.errors import InputError
from replaylib.inputs.column_specs import LATITUDE, LONGITUDE, SITE
from replaylib.inputs.grid_cells import GridCell, find_grid_cell
from replaylib.inputs.raw_table import validate_cell_count
from replaylib.inputs.schema import read_positions
from replaylib.inputs.sources import CfDataset
from replaylib.inputs.tables import Table

type SitePositions = Mapping[str, tuple[float, float]]

_BLOCK_VALUE_COUNT = 5_000_000
_DEFAULT_TILE_SIZE = 16  # Cells a side that are read together from a variable without chunks.
_MAX_SITES_IN_NOTE = 3


def read_site_positions(table: Table) -> SitePositions:
    """Return the position of each site of ``table``; empty if it has no positions."""
    if LATITUDE not in table or LONGITUDE not in table:
        return {}
    sites = table.read_labels(table.get_header(SITE)) if SITE in table else ["site"] * len(table)
    return locate_sites(sites, *read_positions(table))


def locate_sites(sites: Sequence[str], lat: Sequence[float], lon: Sequence[float]) -> SitePositions:
    """Return the median of each site's positions, leaving out those that are missing.

    >>> locate_sites(["A", "A", "B"], [10, 12, None], [179, -179, None])
    {'A': (11.0, 180.0)}
    """
    rows = pd.DataFrame({"site": sites, "lat": np.array(lat, float), "lon": np.array(lon, float)})
    rows = rows.dropna()
    first_lon = rows.groupby("site")["lon"].transform("first")
    rows["lon"] -= 360 * ((rows["lon"] - first_lon) / 360).round()  # Across the antimeridian.
    medians = rows.groupby("site").median()
    return {str(site): (lat, lon) for site, lat, lon in medians.itertuples()}


def sample_grid(
    grid: CfDataset, positions: SitePositions, *, origin: str, allow_outside: bool = False
) -> CfDataset:
    """Replace the two axes of ``grid`` with ``site``, taking the cell that contains each site.

    Args:
        grid: a dataset for which ``is_grid`` is true.
        positions: each site's latitude and longitude.
        origin: where positions are expected, for error messages.
        allow_outside: whether a site outside the grid gets missing values, if another is inside.

    Raises:
        InputError: if there are no positions, or a site is outside the grid.
    """
    if not positions:
        raise InputError(
            f"{grid.name}: a grid is sampled at the sites' positions; give lat and lon in {origin}"
        )
    dataset, names = grid.dataset, [grid.find_variable(spec) for spec in (LATITUDE, LONGITUDE)]
    centres = [dataset[name].to_numpy() for name in names]
    cells = {site: find_grid_cell(centres, position) for site, position in positions.items()}
    outside = [site for site, cell in cells.items() if not cell.contains_site]
    if outside and (not allow_outside or len(outside) == len(cells)):
        extent = " and ".join(f"{axis.min():g} to {axis.max():g}" for axis in centres)
        raise InputError(
            f"{grid.name}: {outside[0]} {_format_position(positions[outside[0]])} lies outside the "
            f"grid, whose latitudes and longitudes are {extent}"
        )
    dataset = dataset.expand_dims([name for name in names if not dataset[name].ndim])
    axes = [dataset[name].dims[0] for name in names]
    fields = {k: v.variable for k, v in dataset.data_vars.items() if set(axes) <= set(v.dims)}
    cell_count = math.prod(dataset.sizes[axis] for axis in axes)
    value_count = sum(field.size // cell_count * len(cells) for field in fields.values())
    validate_cell_count(grid.name, value_count)
    sampled = dataset.drop_dims(axes).assign_coords(site=list(cells))
    sampled = sampled.assign(
        {
            name: _sample_field(field, axes, list(cells.values()))
            for name, field in fields.items()
            if field.dtype.kind in "biuf"
        }
    )
    roles = {role: name for role, name in grid.roles.items() if name in sampled.variables}
    return replace(grid, dataset=sampled, roles=roles, notes=[_describe_cells(cells, outside)])


def _sample_field(field: Any, axes: list[str], cells: list[GridCell]) -> tuple:
    """Read ``cells`` from the Variable ``field``. Sites in one chunk share each read."""
    other_sizes = {axis: size for axis, size in field.sizes.items() if axis not in axes}
    chunks = field.encoding.get("preferred_chunks") or {}
    tile_sizes = [chunks.get(axis, _DEFAULT_TILE_SIZE) for axis in axes]
    indices = np.array([cell.indices for cell in cells])
    sites_by_tile = defaultdict(list)
    for site, cell in enumerate(cells):
        if cell.contains_site:
            sites_by_tile[tuple(indices[site] // tile_sizes)].append(site)
    dtype = np.result_type(field.dtype, np.float32)
    values = np.full((*other_sizes.values(), len(cells)), np.nan, dtype)
    for sites in sites_by_tile.values():
        low, high = indices[sites].min(axis=0), indices[sites].max(axis=0) + 1
        box = field.isel({axis: slice(low[index], high[index]) for index, axis in enumerate(axes)})
        rows, columns = (indices[sites] - low).T
        for block in split_into_blocks(box, list(other_sizes)):
            loaded = box.isel(block).compute().transpose(*other_sizes, *axes).to_numpy()
            target = values[tuple(block.get(axis, slice(None)) for axis in other_sizes)]
            target[..., sites] = loaded[..., rows, columns]
    encoding = {key: value for key, value in field.encoding.items() if key != "source"}
    return (*other_sizes, "site"), values, field.attrs, encoding


def split_into_blocks(variable: Any, axes: Sequence[str]) -> list[dict[str, slice]]:
    """Return indexers that split ``variable`` along the longest of ``axes``, to limit memory."""
    if not axes or variable.size <= _BLOCK_VALUE_COUNT:
        return [{}]
    axis = max(axes, key=variable.sizes.get)
    step = max(1, _BLOCK_VALUE_COUNT * variable.sizes[axis] // variable.size)
    step = max(step, min(variable.encoding.get("preferred_chunks", {}).get(axis, 1), 4 * step))
    return [{axis: slice(start, start + step)} for start in range(0, variable.sizes[axis], step)]


def _describe_cells(cells: Mapping[str, GridCell], outside: Sequence[str]) -> str:
    inside = [
        f"{site} {_format_position(cell.centre)}"
        for site, cell in cells.items()
        if cell.contains_site
    ]
    note = f"grid cells of {_format_sites(inside)}"
    return f"{note}; outside the grid: {_format_sites(outside)}" if outside else note


def _format_sites(sites: Sequence[str]) -> str:
    other_count = len(sites) - _MAX_SITES_IN_NOTE
    suffix = f" and {other_count:,} more" if other_count > 0 else ""
    return ", ".join(sites[:_MAX_SITES_IN_NOTE]) + suffix


def _format_position(position: Sequence[float]) -> str:
    return f"({position[0]:g}, {position[1]:g})"
