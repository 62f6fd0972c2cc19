"""Reader for GeoJSON features as rows: polygons, such as warnings, or points, such as reports."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from replaylib.errors import InputError
from replaylib.extras import require_extra
from replaylib.inputs.files import read_file_head
from replaylib.inputs.formats.geojson_frames import convert_to_cell, parse_position, read_document
from replaylib.inputs.names import normalize_column_name
from replaylib.inputs.raw_table import ColumnSelection, RawTable


def is_geojson(path: Path) -> bool:
    """Return whether ``path`` is named as GeoJSON, or begins as a Feature or FeatureCollection."""
    return path.suffix.lower() == ".geojson" or b'"Feature' in read_file_head(path)


def read_features(path: Path, _selection: ColumnSelection) -> RawTable:
    """Read one row for each feature, with its ``id`` and its properties as columns.

    A Point becomes ``lon`` and ``lat``. Any other geometry is a shapely object in ``geometry``,
    or ``None`` if it is missing or malformed.

    Raises:
        InputError: if ``path`` is not GeoJSON, or has no features.
    """
    document = read_document(path)
    features = document["features"] if document["type"] == "FeatureCollection" else [document]
    if not features:
        raise InputError(f"{path}: the FeatureCollection has no features")
    rows = []
    for index, feature in enumerate(features):
        try:
            rows.append(_convert_feature(feature))
        except ValueError as error:
            raise InputError(f"{path}, {_format_location(index)}: {error}") from None
    cells = pd.DataFrame(rows)
    if "geometry" in cells:
        with require_extra("polygons"):
            import shapely
        texts = cells["geometry"].to_numpy(object, na_value=None)
        cells["geometry"] = np.asarray(shapely.from_geojson(texts, on_invalid="ignore"), object)
    raw_table = RawTable.from_dataframe(cells, _format_location)
    return replace(raw_table, is_synthetic=document.get("synthetic") is True)


def _format_location(record: int) -> str:
    return f"feature {record + 1}"


def _convert_feature(feature: Any) -> dict[str, Any]:
    properties = (feature.get("properties") or {}) if isinstance(feature, dict) else None
    if not isinstance(properties, dict):
        raise ValueError("not a GeoJSON Feature")
    row = {name: convert_to_cell(value) for name, value in properties.items()}
    if "id" in feature and not any(name.lower() == "id" for name in row):
        row["id"] = convert_to_cell(feature["id"])
    geometry = feature.get("geometry")
    if not isinstance(geometry, dict):
        return row
    if geometry.get("type") != "Point":
        return row | {"geometry": json.dumps(geometry)}
    position = parse_position(geometry)
    return {n: v for n, v in row.items() if normalize_column_name(n) not in position} | position
