"""Clipping, projection and rasterization of longitude/latitude rings.

Edges are straight in longitude and latitude, as in GeoJSON. Rings are clipped to the map's bounding
box, projected, and filled by scanline, so the cost is O(vertices + cells) instead of O(vertices *
cells).
"""

import math
from typing import NamedTuple

import numpy as np

from replaylib.coastal.geometry import EARTH_RADIUS_KM, compute_geodesics, to_east_north_km
from replaylib.errors import InputError
from replaylib.stats.indexing import concatenate_ranges

_LON, _LAT = 0, 1
_MAX_EDGE_DEG = 0.1  # Keeps the projected edge within 5 m of the true curve.
_MAX_ADDED_VERTICES = 1_000_000
_EDGES_PER_CHUNK = 2_000  # Bounds memory use, since each edge can cross every row.
_KM_DECIMALS = 6  # Millimetre rounding makes both sides of a split coincide.


class GeoBoundingBox(NamedTuple):
    """A longitude/latitude bounding box. ``west`` and ``east`` may exceed ±180°."""

    west: float
    south: float
    east: float
    north: float


class PolygonRings(NamedTuple):
    """Closed rings, concatenated.

    Attributes:
        vertices: One (longitude, latitude) row per vertex.
        ring_index: Ring index of each vertex, in ascending order.
        is_hole: For each ring, whether its area is subtracted, as for a lake.
    """

    vertices: np.ndarray
    ring_index: np.ndarray
    is_hole: np.ndarray

    def get_successors(self) -> np.ndarray:
        """Return the index of each vertex's successor, wrapping around within each ring."""
        successors = np.arange(1, len(self.ring_index) + 1)
        first_indices = np.flatnonzero(np.diff(self.ring_index, prepend=-1))
        last_indices = np.flatnonzero(np.diff(self.ring_index, append=-1))
        successors[last_indices] = first_indices
        return successors


def compute_bounding_box(lat: float, lon: float, radius_km: float) -> GeoBoundingBox:
    """Compute the bounding box of the square map; all longitudes if it contains a pole."""
    corner_km = 1.02 * math.sqrt(2) * radius_km + 1  # Margin for the Earth's flattening.
    angular_radius = corner_km / EARTH_RADIUS_KM
    south, north = lat - math.degrees(angular_radius), lat + math.degrees(angular_radius)
    if south <= -90 or north >= 90:
        return GeoBoundingBox(lon - 180, max(south, -90), lon + 180, min(north, 90))
    half_width = math.degrees(
        math.asin(min(1, math.sin(angular_radius) / math.cos(math.radians(lat))))
    )
    return GeoBoundingBox(lon - half_width, south, lon + half_width, north)


def find_overlaps(minima: np.ndarray, maxima: np.ndarray, box: GeoBoundingBox) -> np.ndarray:
    """Return which boxes overlap ``box``, given their south-west and north-east corners."""
    is_overlapping = (maxima[:, _LAT] >= box.south) & (minima[:, _LAT] <= box.north)
    rows = np.flatnonzero(is_overlapping)
    west, east = minima[rows, _LON].astype(float), maxima[rows, _LON].astype(float)
    # Minimum number of 360° shifts that gives east >= box.west.
    shifts = np.ceil((box.west - east) / 360)
    is_overlapping[rows] = west + 360 * shifts <= box.east
    return is_overlapping


def project_edges(rings: PolygonRings, lat: float, lon: float, box: GeoBoundingBox) -> np.ndarray:
    """Clip ``rings`` to ``box`` and project them around ``lat`` and ``lon``.

    Returns:
        An array indexed by edge, endpoint and axis (km east, km north). Shells run anticlockwise,
        and holes clockwise.
    """
    edges = [np.empty((0, 2, 2))]
    for shift in _get_longitude_shifts(box, rings):
        shifted = rings._replace(vertices=rings.vertices + np.array([360 * shift, 0]))
        clipped = _clip_to_box(shifted, box)
        is_reversed = _is_clockwise(clipped) != clipped.is_hole
        dense = _densify_edges(clipped)
        forward = np.column_stack([np.arange(len(dense.vertices)), dense.get_successors()])
        endpoints = np.where(is_reversed[dense.ring_index, None], forward[:, ::-1], forward)
        edges.append(_project_vertices(dense.vertices, lat, lon).take(endpoints, axis=0))
    return np.concatenate(edges)


def compute_winding_numbers(edges: np.ndarray, axis_km: np.ndarray) -> np.ndarray:
    """Count enclosing shells minus holes at each point of the square grid ``axis_km``."""
    deltas = np.zeros((len(axis_km), len(axis_km) + 1), np.int32)
    for start in range(0, len(edges), _EDGES_PER_CHUNK):
        _add_crossings(deltas, edges[start : start + _EDGES_PER_CHUNK], axis_km)
    return deltas.cumsum(axis=1, dtype=np.int32)[:, :-1]


def _get_longitude_shifts(box: GeoBoundingBox, rings: PolygonRings) -> range:
    """Return the multiples of 360° of longitude that can shift ``rings`` into ``box``."""
    lon = rings.vertices[:, _LON]
    if not lon.size:
        return range(0)
    min_shift, max_shift = (box.west - lon.max()) / 360, (box.east - lon.min()) / 360
    return range(math.ceil(min_shift), math.floor(max_shift) + 1)


def _clip_to_box(rings: PolygonRings, box: GeoBoundingBox) -> PolygonRings:
    """Clip ``rings`` to one side of ``box`` at a time (the Sutherland-Hodgman algorithm)."""
    sides = [(_LON, box.west, 1), (_LON, box.east, -1), (_LAT, box.south, 1), (_LAT, box.north, -1)]
    for axis, limit, inward in sides:
        vertices, successors = rings.vertices, rings.get_successors()
        inside = inward * (vertices[:, axis] - limit) >= 0
        crosses = inside != inside[successors]
        start, end = vertices[crosses], vertices[successors[crosses]]
        fraction = (limit - start[:, axis]) / (end[:, axis] - start[:, axis])
        crossings = start + fraction[:, None] * (end - start)
        crossings[:, axis] = limit
        # Each edge emits its start vertex if that is inside, then its intersection if it has one.
        counts = inside.astype(int) + crosses
        output_vertices = np.repeat(vertices, counts, axis=0)
        output_vertices[counts.cumsum()[crosses] - 1] = crossings
        rings = PolygonRings(output_vertices, np.repeat(rings.ring_index, counts), rings.is_hole)
    return rings


def _is_clockwise(rings: PolygonRings) -> np.ndarray:
    lon, lat = rings.vertices.T
    successors = rings.get_successors()
    trapezoid_areas = (lon[successors] - lon) * (lat[successors] + lat) / 2
    return np.bincount(rings.ring_index, trapezoid_areas, minlength=len(rings.is_hole)) > 0


def _densify_edges(rings: PolygonRings) -> PolygonRings:
    """Subdivide long edges, which are curves after projection."""
    spans = rings.vertices[rings.get_successors()] - rings.vertices
    counts = np.ceil(np.abs(spans).max(axis=1) / _MAX_EDGE_DEG).astype(int).clip(min=1)
    if counts.sum() - len(counts) > _MAX_ADDED_VERTICES:
        raise InputError("water: too many long edges cross the map; simplify the polygon")
    edge = np.repeat(np.arange(len(counts)), counts)
    fraction = concatenate_ranges(np.zeros_like(counts), counts) / counts[edge]
    vertices = rings.vertices[edge] + fraction[:, None] * spans[edge]
    return PolygonRings(vertices, rings.ring_index[edge], rings.is_hole)


def _project_vertices(vertices: np.ndarray, lat: float, lon: float) -> np.ndarray:
    bearing_deg, metres = compute_geodesics(lat, lon, vertices[:, _LAT], vertices[:, _LON])
    return np.column_stack(to_east_north_km(bearing_deg, metres / 1000)).round(_KM_DECIMALS)


def _add_crossings(deltas: np.ndarray, edges: np.ndarray, axis_km: np.ndarray) -> None:
    """Add ±1 to ``deltas`` where an edge crosses a row, for the winding numbers east of it."""
    starts, ends = edges[:, 0], edges[:, 1]
    southward = ends[:, 1] < starts[:, 1]
    low = np.where(southward[:, None], ends, starts)
    high = np.where(southward[:, None], starts, ends)
    first_rows = axis_km.searchsorted(low[:, 1])
    counts = axis_km.searchsorted(high[:, 1]) - first_rows
    rows = concatenate_ranges(first_rows, counts)
    low_east, low_north = np.repeat(low, counts, axis=0).T
    span_east, span_north = np.repeat(high - low, counts, axis=0).T
    east_km = low_east + (axis_km[rows] - low_north) / span_north * span_east
    changes = np.repeat(np.where(southward, 1, -1).astype(deltas.dtype), counts)
    np.add.at(deltas, (rows, axis_km.searchsorted(east_km)), changes)
