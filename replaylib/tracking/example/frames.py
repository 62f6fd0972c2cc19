"""Building, writing and validation of the example's GeoJSON frames."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import rfc8785

from replaylib.atomic_write import write_atomically
from replaylib.inputs.files import PathLike
from replaylib.tracking.example.briefs import TemplateChooser, build_brief
from replaylib.tracking.example.fusion import FusedTrack
from replaylib.tracking.example.ground_truth import N_FRAMES, SITE_PROJECTION

GeoJson = dict[str, Any]


def build_frame(
    time: int, tracks: list[FusedTrack], chooser: TemplateChooser | None = None
) -> GeoJson:
    """Build a frame: a point for each of ``tracks``, and a brief selected by ``chooser``."""
    frame: GeoJson = {
        "type": "FeatureCollection",
        "synthetic": True,
        "time": time,
        "features": [_build_feature(track) for track in tracks],
    }
    frame["brief"] = build_brief(frame, chooser)
    return frame


def _build_feature(track: FusedTrack) -> GeoJson:
    lon, lat = SITE_PROJECTION(track.x, track.y, inverse=True)
    coordinates = [round(lon, 8), round(lat, 8)]  # To about a millimetre.
    if track.altitude is not None:
        coordinates.append(round(track.altitude.value, 2))
    velocity = None
    if track.velocity is not None:
        velocity = [round(track.velocity.value.real, 2), round(track.velocity.value.imag, 2)]
    return {
        "type": "Feature",
        "geometry": {"type": "Point", "coordinates": coordinates},
        "properties": {
            "track": track.id,
            "priority": track.priority,
            "classification": track.classification,
            "confidence": track.confidence,
            "range_m": round(track.range_m, 2),
            "covariance_m2": [round(term, 3) for term in track.covariance],
            "velocity_ms": velocity,
            "time": track.time,
            "sources": track.sources,
            "reports": [report.id for report in track.reports],
        },
    }


def format_file_name(time: int) -> str:
    """Return the file name of the frame at ``time``, such as ``frame_074.geojson``."""
    return f"frame_{time:03}.geojson"


def write_frames(frames: Mapping[str, GeoJson], folder: PathLike) -> None:
    """Write each frame as canonical JSON, so that equal frames are byte-identical.

    Args:
        frames: Frames by file name, as returned by a run's ``frames()``.
        folder: The output directory, which is created if necessary.

    Example:
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as directory:
        ...     write_frames({"empty.geojson": {"features": []}}, directory)
        ...     Path(directory, "empty.geojson").read_text()
        '{"features":[]}'
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, frame in frames.items():
        write_atomically(Path(folder, name), rfc8785.dumps(frame))


def frame_faults(frames: Mapping[str, GeoJson] | PathLike) -> list[str]:
    """List the missing or malformed items among the 91 frames.

    Args:
        frames: Frames by file name, or the directory that contains them.

    Returns:
        One message for each fault; empty if all frames are valid.

    Example:
        >>> frame_faults({})[0]
        'frame_000.geojson is missing'
    """
    if not isinstance(frames, Mapping):
        files = Path(frames).glob("*.geojson")
        frames = {file.name: json.loads(file.read_bytes()) for file in files}
    faults = []
    for name in map(format_file_name, range(N_FRAMES)):
        if name in frames:
            faults += [f"{name} {fault}" for fault in _find_frame_faults(frames[name])]
        else:
            faults.append(f"{name} is missing")
    return faults


def _find_frame_faults(frame: GeoJson) -> list[str]:
    faults = []
    if not frame.get("brief", {}).get("text"):
        faults.append("has no brief")
    if frame.get("type") != "FeatureCollection":
        faults.append("is not a FeatureCollection")
    priorities = [feature["properties"]["priority"] for feature in frame.get("features", [])]
    if priorities != list(range(1, len(priorities) + 1)):
        faults.append("has priorities that are not 1, 2, 3, ...")
    return faults
