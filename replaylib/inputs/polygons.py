"""Tables with a ``geometry`` column of polygons, in degrees of longitude and latitude."""

import os
from pathlib import Path

import numpy as np

from replaylib.errors import InputError
from replaylib.extras import require_extra
from replaylib.inputs.tables import Table

GEOMETRY = "geometry"


def is_polygon_source(source: object) -> bool:
    """Return whether ``source`` is a GeoJSON file, or a DataFrame with a ``geometry`` column."""
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() in {".geojson", ".json"}
    return GEOMETRY in getattr(source, "columns", ())


def read_polygons(table: Table) -> np.ndarray:
    """Read the shapely polygon of each row. One that intersects itself becomes the area enclosed.

    Raises:
        InputError: if a geometry is no polygon, is not in degrees, or crosses the antimeridian.
    """
    with require_extra("polygons"):
        import shapely

    def reject_rows(is_invalid: np.ndarray, cause: str) -> None:
        if is_invalid.any():
            location = table.format_location(int(is_invalid.argmax()))
            raise InputError(f"{table.name}, {location}: {cause}")

    cells = table.get_raw_series(GEOMETRY).to_numpy(object) if GEOMETRY in table else None
    polygons = np.where(shapely.is_geometry(cells), cells, np.full(len(table), None))
    polygon_types = [shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON]
    reject_rows(
        ~np.isin(shapely.get_type_id(polygons), polygon_types) | shapely.is_empty(polygons),
        "the geometry must be a Polygon or MultiPolygon, with closed rings",
    )
    bounds = shapely.bounds(polygons)
    reject_rows(
        ~(np.abs(bounds) <= [180, 90, 180, 90]).all(axis=1),
        "coordinates must be degrees of longitude (-180 to 180) and then latitude (-90 to 90)",
    )
    is_wide = bounds[:, 2] - bounds[:, 0] > 180
    is_wide[is_wide] = [_crosses_antimeridian(polygon) for polygon in polygons[is_wide]]
    reject_rows(is_wide, "an edge spans over 180° of longitude; split it at the antimeridian")
    is_invalid = ~shapely.is_valid(polygons)
    polygons[is_invalid] = shapely.make_valid(polygons[is_invalid], method="structure")
    return polygons


def _crosses_antimeridian(polygon: object) -> bool:
    """Return whether an edge spans over 180° of longitude, other than from -180° to 180°."""
    import shapely

    rings = shapely.get_rings(shapely.get_parts(polygon))
    spans = np.abs(np.concatenate([np.diff(shapely.get_coordinates(ring)[:, 0]) for ring in rings]))
    return bool(((spans > 180) & (spans < 360)).any())
