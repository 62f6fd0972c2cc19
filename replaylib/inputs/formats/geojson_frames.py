"""Reader for GeoJSON points: one file, or a directory with one file for each frame."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from replaylib.errors import InputError
from replaylib.inputs.column_specs import TRACK_ID, TRACK_TIME
from replaylib.inputs.files import list_geojson_files, read_text, validate_input_file
from replaylib.inputs.names import normalize_column_name
from replaylib.inputs.raw_table import ColumnSelection, RawTable

MAX_FRAME_MB = 500
_COVARIANCE_COLUMNS = ("cov_xx", "cov_xy", "cov_yy")


def read_geojson(path: Path, _selection: ColumnSelection) -> RawTable:
    """Read one row for each feature at ``path``, with its properties as columns.

    A feature without a time inherits its collection's, or else the number in its file name.

    Raises:
        InputError: if a file is not GeoJSON, or a geometry is not a Point.
    """
    files = list_geojson_files(path) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path}: the directory contains no .geojson file")
    rows, locations, is_synthetic = [], [], False
    for file in files:
        frame = read_document(file)
        is_synthetic |= frame.get("synthetic") is True
        features = frame["features"] if frame["type"] == "FeatureCollection" else [frame]
        frame_time = _get_frame_time(frame, file)
        if not features and frame_time:  # A row with only a time marks a scan.
            rows.append({"lon": None, "lat": None, **frame_time})
            locations.append(file.name)
        prefix = f"{file.name}, " if path.is_dir() else ""
        for feature_number, feature in enumerate(features, start=1):
            locations.append(f"{prefix}feature {feature_number}")
            try:
                rows.append(_convert_feature(feature, frame_time))
            except ValueError as error:
                raise InputError(f"{path}, {locations[-1]}: {error}") from None
    cells = pd.DataFrame(rows, columns=None if rows else ["time", "lat", "lon"])
    has_id = any(normalize_column_name(header) in TRACK_ID.names for header in cells)
    if cells["lat"].isna().all() and not has_id:
        cells["id"] = None
    return replace(RawTable.from_dataframe(cells, locations.__getitem__), is_synthetic=is_synthetic)


def read_document(file: Path) -> dict[str, Any]:
    """Parse ``file`` as a GeoJSON Feature or FeatureCollection."""
    text = read_text(validate_input_file(file, limit_mb=MAX_FRAME_MB))
    try:
        frame = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: not JSON: {error}") from None
    kind = frame.get("type") if isinstance(frame, dict) else None
    is_collection = kind == "FeatureCollection" and isinstance(frame.get("features"), list)
    if not (is_collection or kind == "Feature"):
        raise InputError(f"{file}: not a GeoJSON Feature or FeatureCollection")
    return frame


def _get_frame_time(frame: dict[str, Any], file: Path) -> dict[str, Any]:
    """Return the time of ``frame`` under its original key; empty if it has none."""
    frame_properties = frame.get("properties") if isinstance(frame.get("properties"), dict) else {}
    for name, value in [*frame.items(), *(frame_properties or {}).items()]:
        if normalize_column_name(name) in TRACK_TIME.names:
            return {name: value}
    numbers = re.findall(r"\d+", file.stem)
    return {"frame": int(numbers[0])} if len(numbers) == 1 else {}


def _convert_feature(feature: Any, frame_time: dict[str, Any]) -> dict[str, Any]:
    properties = (feature.get("properties") or {}) if isinstance(feature, dict) else None
    if not isinstance(properties, dict):
        raise ValueError("not a GeoJSON Feature")
    row = {name: convert_to_cell(value) for name, value in properties.items()}
    names = set(map(normalize_column_name, row))
    if names.isdisjoint(TRACK_TIME.names):
        row |= frame_time
    if names.isdisjoint(TRACK_ID.names) and "id" in feature:
        row["id"] = convert_to_cell(feature["id"])
    covariance = properties.get("covariance_m2")
    if isinstance(covariance, list) and len(covariance) == len(_COVARIANCE_COLUMNS):
        row |= dict(zip(_COVARIANCE_COLUMNS, map(convert_to_cell, covariance), strict=True))
    position = parse_position(feature.get("geometry"))
    return {
        name: value for name, value in row.items() if normalize_column_name(name) not in position
    } | position


def parse_position(geometry: Any) -> dict[str, Any]:
    """Return the ``lon``, ``lat`` and any ``alt`` of the Point ``geometry``."""
    if geometry is None:  # The row is counted as incomplete.
        return {"lon": None, "lat": None}
    is_point = isinstance(geometry, dict) and geometry.get("type") == "Point"
    coordinates = geometry.get("coordinates") if is_point else None
    if not isinstance(coordinates, list) or len(coordinates) < 2:
        raise ValueError("the geometry must be a Point, with its longitude and then its latitude")
    return dict(zip(["lon", "lat", "alt"], map(convert_to_cell, coordinates), strict=False))


def convert_to_cell(value: Any) -> Any:
    """Convert ``value`` to a cell. Lists are joined with ``;``, as in a ``reports`` column."""
    if isinstance(value, list):
        return ";".join(map(str, value))
    return json.dumps(value) if isinstance(value, dict) else value
