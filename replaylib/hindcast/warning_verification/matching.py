"""Match events to the warnings in force at their time and position.

The spatial index is a hierarchical grid, with the events of each cell sorted by time. A warning
queries the level at which its bounding box spans at most 2 by 2 cells, and only its own interval
in each. The cost therefore does not grow with the other times at which its area is warned, as it
would with an index of space alone.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from replaylib.hindcast.circles import EARTH_RADIUS_KM, compute_great_circle_km
from replaylib.stats.indexing import concatenate_ranges

_MIN_CELL_DEGREES = 2.0**-5
_KM_PER_DEGREE = np.radians(EARTH_RADIUS_KM)


class Matches(NamedTuple):
    """The zero-based row of the ``warning`` and of the ``event`` of each matched pair."""

    warning: np.ndarray
    event: np.ndarray

    def select(self, rows: np.ndarray) -> Matches:
        """Select the pairs at the mask or indices ``rows``."""
        return Matches(self.warning[rows], self.event[rows])


def match_times(start: np.ndarray, end: np.ndarray, times: np.ndarray) -> Matches:
    """Match each interval [start, end) to the integer ``times`` in it.

    >>> match_times(np.array([0, 5]), np.array([5, 9]), np.array([5, 4]))
    Matches(warning=array([0, 1]), event=array([1, 0]))
    """
    order = np.argsort(times)
    first, stop = times[order].searchsorted([start, end])
    counts = stop - first
    return Matches(np.arange(len(start)).repeat(counts), order[concatenate_ranges(first, counts)])


def match_events(warnings: pd.DataFrame, events: pd.DataFrame, *, buffer_km: float = 0) -> Matches:
    """Match each warning to the events with ``start <= time < end`` in its area.

    Args:
        warnings: ``start`` and ``end`` in seconds. Polygons have a ``geometry`` and a ``hazard``.
            Without a geometry, all warnings and events are of one site and hazard.
        events: ``time`` in seconds; for polygons also ``hazard``, ``lat`` and ``lon``.
        buffer_km: the maximum distance of an event from a polygon.
    """
    start, end, times = (c.to_numpy() for c in (warnings["start"], warnings["end"], events["time"]))
    if "geometry" not in warnings:
        return match_times(start, end, times)
    import shapely

    polygons = warnings["geometry"].to_numpy()
    lon, lat = events["lon"].to_numpy(), events["lat"].to_numpy()
    bounds = _expand_bounds(shapely.bounds(polygons), buffer_km)
    pairs = _query_grid(warnings, bounds, events)
    for axis, values in enumerate((lon, lat)):
        coordinate = values[pairs.event]
        low, high = bounds[pairs.warning, axis], bounds[pairs.warning, axis + 2]
        pairs = pairs.select((low <= coordinate) & (coordinate <= high))
    is_match = shapely.intersects_xy(polygons[pairs.warning], lon[pairs.event], lat[pairs.event])
    if buffer_km:
        outside = pairs.select(~is_match)
        distance_km = _compute_distances_km(
            polygons, outside.warning, lon[outside.event], lat[outside.event]
        )
        is_match[~is_match] = distance_km <= buffer_km
    return pairs.select(is_match)


def _expand_bounds(bounds: np.ndarray, buffer_km: float) -> np.ndarray:
    """Expand rows of (west, south, east, north) by at least ``buffer_km`` on each side."""
    lat_margin = np.full(len(bounds), buffer_km / _KM_PER_DEGREE)
    highest_lat = (np.abs(bounds[:, 1::2]).max(axis=1) + lat_margin).clip(max=90)
    lon_margin = lat_margin / np.cos(np.radians(highest_lat))
    expanded = bounds + np.column_stack([-lon_margin, -lat_margin, lon_margin, lat_margin])
    return expanded.clip([-180, -90, -180, -90], [180, 90, 180, 90])


def _query_grid(warnings: pd.DataFrame, bounds: np.ndarray, events: pd.DataFrame) -> Matches:
    """Match warnings to the events of their hazard and interval in the cells under ``bounds``."""
    hazards = pd.Index(warnings["hazard"].unique())
    warning_hazard, event_hazard = (hazards.get_indexer(f["hazard"]) for f in (warnings, events))
    # Ranks stand for times, so that a cell and a time fit in one integer key.
    time_order = np.argsort(events["time"].to_numpy())
    rank_count = len(events) + 1
    sorted_times = events["time"].to_numpy()[time_order]
    rank_ranges = sorted_times.searchsorted(warnings[["start", "end"]].to_numpy())
    event_hazard, positions = (
        event_hazard[time_order],
        events[["lon", "lat"]].to_numpy()[time_order],
    )

    extents = (bounds[:, 2:] - bounds[:, :2]).max(axis=1)
    cell_sizes = 2 ** np.ceil(np.log2(extents.clip(_MIN_CELL_DEGREES)))
    parts = [Matches(np.empty(0, int), np.empty(0, int))]
    for size in np.unique(cell_sizes):
        rows = np.flatnonzero(cell_sizes == size)
        corners = bounds[rows][:, [[0, 1], [0, 3], [2, 1], [2, 3]]]
        cells = np.sort(_encode_cells(warning_hazard[rows, None], corners, size), axis=1)
        is_distinct = np.diff(cells, prepend=-1) > 0
        rows, first_keys = rows[is_distinct.nonzero()[0]], cells[is_distinct] * rank_count
        event_keys = _encode_cells(event_hazard, positions, size) * rank_count
        first, stop = first_keys + rank_ranges[rows].T
        found = match_times(first, stop, event_keys + np.arange(len(events)))
        parts.append(Matches(rows[found.warning], time_order[found.event]))
    return Matches(*map(np.concatenate, zip(*parts, strict=True)))


def _encode_cells(hazard_index: np.ndarray, positions: np.ndarray, size: float) -> np.ndarray:
    """Number the cell of each (lon, lat) of ``positions``, in a separate grid for each hazard."""
    indices, cell_count = ((positions + 180) / size).astype(np.int64), int(360 / size) + 1
    return (hazard_index * cell_count + indices[..., 0]) * cell_count + indices[..., 1]


def _compute_distances_km(
    polygons: np.ndarray, rows: np.ndarray, lon: np.ndarray, lat: np.ndarray
) -> np.ndarray:
    """Return the great-circle distance from each position to the polygon at its index in ``rows``.

    The nearest point is found in an equirectangular projection centred on the polygon.
    """
    import shapely

    lon_scale = np.cos(np.radians(shapely.bounds(polygons)[:, 1::2].mean(axis=1)))
    vertices, polygon_index = shapely.get_coordinates(polygons, return_index=True)
    vertices[:, 0] *= lon_scale[polygon_index]
    projected = shapely.set_coordinates(polygons.copy(), vertices)
    lines = shapely.shortest_line(projected[rows], shapely.points(lon * lon_scale[rows], lat))
    nearest_x, nearest_lat = shapely.get_coordinates(lines)[::2].T
    return compute_great_circle_km(lat, lon, nearest_lat, nearest_x / lon_scale[rows])
