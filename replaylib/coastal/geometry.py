"""Geographic coordinates, and the local projection around a scenario's centre.

The projection is azimuthal equidistant on WGS 84: it preserves distance and bearing from the
centre. Projected coordinates are in km east and north.
"""

from typing import NamedTuple

import numpy as np
from pyproj import Geod

WGS84 = Geod(ellps="WGS84")
EARTH_RADIUS_KM = 6371.0

# A scalar, or an array with one element per time, location or variation.
type ScalarOrArray = float | np.ndarray


class MapLocations(NamedTuple):
    """Projected and geographic coordinates of points. The arrays broadcast together."""

    east_km: np.ndarray
    north_km: np.ndarray
    lat: np.ndarray
    lon: np.ndarray


def to_unit_vectors(lat: ScalarOrArray, lon: ScalarOrArray) -> np.ndarray:
    """Convert ``lat`` and ``lon`` to unit vectors, along a new last axis."""
    lat, lon = np.broadcast_arrays(np.radians(lat), np.radians(lon))
    cos_lat = np.cos(lat)
    return np.stack([cos_lat * np.cos(lon), cos_lat * np.sin(lon), np.sin(lat)], axis=-1)


def compute_geodesics(
    centre_lat: float, centre_lon: float, lat: np.ndarray, lon: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Compute the bearing in degrees and the metres from the centre to ``lat`` and ``lon``."""
    bearing_deg, _, metres = WGS84.inv(*np.broadcast_arrays(centre_lon, centre_lat, lon, lat))
    return bearing_deg, metres


def to_east_north_km(
    bearing_deg: ScalarOrArray, distance_km: ScalarOrArray
) -> tuple[ScalarOrArray, ScalarOrArray]:
    """Convert ``bearing_deg`` (clockwise from north) and ``distance_km`` to km east and north."""
    angle = np.radians(bearing_deg)
    return distance_km * np.sin(angle), distance_km * np.cos(angle)


def to_bearing_and_metres(
    east_km: ScalarOrArray, north_km: ScalarOrArray
) -> tuple[ScalarOrArray, ScalarOrArray]:
    """Convert ``east_km`` and ``north_km`` to the bearing and metres that ``WGS84.fwd`` takes."""
    return np.degrees(np.arctan2(east_km, north_km)), 1000 * np.hypot(east_km, north_km)


def build_square_grid(centre_lat: float, centre_lon: float, axis_km: np.ndarray) -> MapLocations:
    """Build a grid with ``axis_km`` on both axes: rows south to north, columns west to east.

    ``axis_km`` is symmetric about 0, so only the eastern half is computed and then mirrored.
    """
    western_count = len(axis_km) // 2
    east_km, north_km = np.meshgrid(axis_km[western_count:], axis_km)
    eastern_lon_offset, eastern_lat, _ = WGS84.fwd(
        np.zeros_like(east_km),
        np.full_like(east_km, centre_lat),
        *to_bearing_and_metres(east_km, north_km),
    )
    western_lon_offset = -np.fliplr(eastern_lon_offset)[:, :western_count]
    western_lat = np.fliplr(eastern_lat)[:, :western_count]
    lon = centre_lon + np.hstack([western_lon_offset, eastern_lon_offset])
    return MapLocations(
        east_km=axis_km,
        north_km=axis_km[:, None],
        lat=np.hstack([western_lat, eastern_lat]),
        lon=lon - 360 * np.rint(lon / 360),  # Wrap to [-180, 180].
    )
