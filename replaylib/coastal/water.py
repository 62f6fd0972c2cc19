"""Parsing and validation of user-defined water areas (GeoJSON polygons)."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from replaylib.coastal.outlines import PolygonRings
from replaylib.errors import InputError
from replaylib.inputs.files import PathLike, read_text, validate_input_file
from replaylib.inputs.yaml_file import StrictModel, validate_model

MAX_WATER_MB = 200
_MAX_NESTING = 10
_MAX_QUOTED_LENGTH = 40


class GeoShape(Protocol):
    """An object that implements ``__geo_interface__``, such as a Shapely polygon."""

    @property
    def __geo_interface__(self) -> Mapping[str, Any]: ...


def _parse_ring(vertices: Any) -> list[Any]:
    """Validate a ring's ``vertices``, and drop the optional third coordinate (altitude)."""
    rule = "a ring must be a list of 3 or more [lon, lat]"
    try:
        ring = np.array([vertex[:2] for vertex in vertices], float)
    except TypeError, ValueError, LookupError, OverflowError:
        raise ValueError(rule) from None
    if ring.shape[1:] != (2,) or len(ring) < 3:
        raise ValueError(rule)
    is_in_range = (np.abs(ring) <= [360, 90]).all(axis=1)
    if not is_in_range.all():
        vertex = ring[~is_in_range][0].tolist()
        raise ValueError(f"a vertex must be [lon, lat] in degrees, longitude first; got {vertex}")
    if np.ptp(_unwrap_longitudes(ring)[:, 0]) > 720:
        raise ValueError("a ring must not wrap around the Earth more than once")
    return ring.tolist()


_ParsedRing = Annotated[list[tuple[float, float]], BeforeValidator(_parse_ring)]
_Polygon = Annotated[list[_ParsedRing], Field(min_length=1, fail_fast=True)]


class Water(StrictModel):
    """A water area as a GeoJSON MultiPolygon, Polygon, Feature or FeatureCollection."""

    type: Literal["MultiPolygon"] = "MultiPolygon"
    coordinates: list[_Polygon] = Field(fail_fast=True)

    @model_validator(mode="before")
    @classmethod
    def _convert_to_multipolygon(cls, shape: Any) -> dict[str, Any]:
        shape = getattr(shape, "__geo_interface__", shape)
        polygons = _extract_polygons(shape) if isinstance(shape, Mapping) else [[shape]]
        if not polygons:
            raise ValueError("not a GeoJSON polygon: it is empty")
        return {"coordinates": polygons}

    def to_rings(self) -> PolygonRings:
        """Convert to rings. Each polygon's first ring is its shell, and the others are islands."""
        rings = [
            _unwrap_longitudes(np.array(ring)) for polygon in self.coordinates for ring in polygon
        ]
        is_island = [index > 0 for polygon in self.coordinates for index in range(len(polygon))]
        ring_indices = np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])
        return PolygonRings(np.concatenate(rings), ring_indices, np.array(is_island))


type Ring = Sequence[Sequence[float]] | np.ndarray  # Vertices, each as [lon, lat].
# A GeoJSON file, its content, a shape, or one ring.
type WaterSource = PathLike | dict[str, Any] | GeoShape | Ring | Water


def read_water(source: WaterSource) -> Water:
    """Parse ``source`` as a water area. A string is a file path."""
    if not isinstance(source, str | os.PathLike):
        return validate_model(Water, source, location="water")
    text = read_text(validate_input_file(source, limit_mb=MAX_WATER_MB))
    try:
        shape = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source}: not a GeoJSON polygon: {error}") from None
    return validate_model(Water, shape, location=str(source))


def _read_if_path(value: Any, info: ValidationInfo) -> Any:
    """Read ``value`` if it is a path, which only a scenario file may give, never a request."""
    if not isinstance(value, str | os.PathLike):
        return value
    if info.context is None:
        raise ValueError("give the GeoJSON itself; only a scenario file may name another file")
    try:
        return read_water(Path(info.context["file"]).parent / value)
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror}") from None


WaterField = Annotated[Water, BeforeValidator(_read_if_path)]


def _extract_polygons(shape: Any, depth: int = 0) -> list[Any]:
    """Extract the coordinates of each polygon in the GeoJSON object ``shape``."""
    if depth > _MAX_NESTING:
        raise ValueError(f"not a GeoJSON polygon: nested more than {_MAX_NESTING} levels deep")
    match shape:
        case {"type": "Polygon", "coordinates": list() | tuple() | np.ndarray() as rings}:
            return [rings]
        case {"type": "MultiPolygon", "coordinates": list() | tuple() | np.ndarray() as polygons}:
            return list(polygons)
        case {"type": "Feature"}:
            return _extract_polygons(shape.get("geometry"), depth + 1)
        case {"type": "FeatureCollection", "features": [*parts]} | {
            "type": "GeometryCollection",
            "geometries": [*parts],
        }:
            return [polygon for part in parts for polygon in _extract_polygons(part, depth + 1)]
    kind = shape.get("type") if isinstance(shape, Mapping) else None
    raise ValueError(
        f"not a GeoJSON polygon: found the type {kind!a:.{_MAX_QUOTED_LENGTH}}; a Polygon or "
        "MultiPolygon needs a list of coordinates, and a collection a list of its members"
    )


def _unwrap_longitudes(ring: np.ndarray) -> np.ndarray:
    """Unwrap the longitudes of ``ring`` at the antimeridian, so each edge takes the shorter arc.

    An edge from -180° to 180° is unchanged, unless the ring has other discontinuities or is a
    circle of latitude.
    """
    lon, lat = np.vstack([ring, ring[:1]]).T
    spans = np.abs(np.diff(lon))
    if np.all(spans[spans > 180] == 360) and np.ptp(lat) > 0:
        return ring
    lon = np.unwrap(lon, period=360)
    if abs(lon[-1] - lon[0]) > 180:  # The ring encloses a pole.
        pole = np.copysign(90, lat.mean())
        lon, lat = np.append(lon, [lon[-1], lon[0]]), np.append(lat, [pole, pole])
    return np.column_stack([lon, lat])
