"""Reading of the two inputs of an audit: the tracks and the truth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from replaylib.errors import InputError, format_argument
from replaylib.inputs.column_specs import TRACK_ID
from replaylib.stats.pairs import FramePoints
from replaylib.tracking.positions import BOX_AXES, CARTESIAN_AXES, GEOGRAPHIC_AXES, PositionTable
from replaylib.tracking.timed_rows import TimedRows, build_timed_rows

# Default table names, used for inputs that are not files.
TRACKS_NAME, OTHER_TRACKS_NAME = "the tracks", "the other tracks"
_MAX_NEGATIVE_SIZE_FRACTION = 0.1  # Above this fraction, the columns cannot be box sizes.


@dataclass(frozen=True)
class AuditInput:
    """One input of an audit: the tracks or the truth.

    Attributes:
        source: The input table.
        timed: Its rows, sorted by frame. Truth rows are interpolated to the frame times.
        points: The same rows, with positions in metres or as boxes.
        dropped: The number of dropped rows, by reason.
    """

    source: PositionTable
    timed: TimedRows
    points: FramePoints
    dropped: dict[str, int]

    @cached_property
    def names(self) -> np.ndarray:
        """The table id of each point."""
        ids = self.source.ids
        return ids.categories.to_numpy(object)[ids.codes[self.timed.rows]]


def find_shared_axes(sources: list[PositionTable], dimensions: int | None) -> tuple[str, ...]:
    """Return the axes that all ``sources`` have; with height by default if all have one."""
    sources = [source for source in sources if len(source.table)]
    if all(source.has_boxes for source in sources):
        if dimensions == 3:
            raise InputError(f"boxes are two-dimensional; omit {format_argument('dimensions', 3)}")
        return BOX_AXES
    if all(source.has_column("x") or source.has_boxes for source in sources):
        axes = CARTESIAN_AXES
    elif all(source.has_column("lat") for source in sources):
        axes = GEOGRAPHIC_AXES
    else:
        descriptions = " and ".join(
            f"{source.table.name} has {_describe_coordinate_type(source)}" for source in sources
        )
        raise InputError(f"{descriptions}; both must use the same coordinate type")
    if dimensions is None:
        dimensions = 3 if all(_has_heights(source, axes[2]) for source in sources) else 2
    return axes[:dimensions]


def _describe_coordinate_type(source: PositionTable) -> str:
    if source.has_boxes:
        return "boxes"
    if source.is_geographic:
        return "lat and lon"
    source.table.get_header("x")  # Raises if the column is absent.
    return "x and y"


def _has_heights(source: PositionTable, height: str) -> bool:
    has_column = source.has_column(height) and not source.has_boxes
    return has_column and not np.isnan(source.read_coordinates([height])).all()


def read_usable_rows(
    source: PositionTable,
    axes: tuple[str, ...],
    *,
    time_offset: float | None = None,
    require_heights: bool = True,
) -> tuple[TimedRows, dict[str, int]]:
    """Return the usable rows of ``source`` and the dropped-row counts by reason.

    The coordinates of a box are its centre followed by its size.
    """
    source.table.get_header(TRACK_ID)  # Raises if the column is absent.
    if not len(source.table):
        coordinates = np.empty((0, len(axes)))
    elif source.has_boxes:
        coordinates = _read_boxes(source)[:, : len(axes)]
    else:
        coordinates = source.read_coordinates(axes)
    required_values = coordinates
    if len(axes) == 3 and not require_heights:
        required_values = np.column_stack([coordinates[:, :2], np.nan_to_num(coordinates[:, 2])])
    rows, dropped = source.find_usable_rows(required_values)
    return build_timed_rows(source, rows, coordinates, axes, time_offset=time_offset), dropped


def _read_boxes(source: PositionTable) -> np.ndarray:
    """Return box centres and sizes. A filter may output a negative size, which is clipped to 0."""
    columns = [source.resolve_column(axis) for axis in BOX_AXES]
    left, top, width, height = map(source.table.read_numbers, columns)
    for column, size in zip(columns[2:], [width, height], strict=True):
        if np.mean(size < 0) > _MAX_NEGATIVE_SIZE_FRACTION:
            cause = f"is negative, as are over {_MAX_NEGATIVE_SIZE_FRACTION:.0%} of the box sizes"
            source.table.reject_rows(size < 0, column, cause)
    return np.column_stack([left + width / 2, top + height / 2, width.clip(0), height.clip(0)])
