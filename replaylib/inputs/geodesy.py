"""Conversion between WGS 84 geodetic coordinates and Cartesian coordinates in metres.

Points are rows of latitude, longitude and optionally height. pyproj is imported lazily, so that
tables in x and y avoid its import time.
"""

import numpy as np


def geodetic_to_ecef(points: np.ndarray) -> np.ndarray:
    """Convert ``points`` to Earth-centred x, y, z (ECEF). A missing height column means 0."""
    from pyproj import Transformer

    lat, lon = points[:, :2].T
    has_height = points.shape[1] == 3
    height = points[:, 2] if has_height else np.zeros(len(points))
    transformer = Transformer.from_pipeline("+proj=cart +ellps=WGS84")
    return np.column_stack(transformer.transform(lon, lat, height))


def compute_enu_offsets(points: np.ndarray, *, origins: np.ndarray) -> np.ndarray:
    """Return the east, north and (with heights) up offsets of ``points`` from ``origins``."""
    from pyproj import Geod

    lat, lon = points[:, :2].T
    origin_lat, origin_lon = origins[:, :2].T
    bearing, _, distance_m = Geod(ellps="WGS84").inv(origin_lon, origin_lat, lon, lat)
    angle = np.radians(bearing)
    up = points[:, 2:] - origins[:, 2:]
    return np.column_stack([distance_m * np.sin(angle), distance_m * np.cos(angle), up])


def convert_ecef_to_geodetic(ecef: np.ndarray) -> np.ndarray:
    """Convert Earth-centred ``ecef`` coordinates to latitude, longitude and height."""
    from pyproj import Transformer

    transformer = Transformer.from_pipeline("+inv +proj=cart +ellps=WGS84")
    lon, lat, height = transformer.transform(*ecef.T)
    return np.column_stack([lat, lon, height])


def compute_enu_rotations(points: np.ndarray) -> np.ndarray:
    """Return a matrix for each of ``points``, whose rows are east, north and up in ECEF."""
    lat, lon = np.radians(points[:, :2].T)
    east = np.column_stack([-np.sin(lon), np.cos(lon), np.zeros(len(points))])
    up = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    return np.stack([east, np.cross(up, east), up], axis=1)
