"""Location of a site in a latitude-longitude grid."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_MAX_OFFSET_CELLS = 0.51  # Half a cell, plus a tolerance for rounded coordinates.
_MIN_GAP_RATIO = 1.5  # A spacing this many times the adjacent one is a gap between two regions.


class GridCell(NamedTuple):
    """The cell nearest to a site's ``position``. Pairs are (latitude, longitude).

    ``position``, ``centre`` and ``size`` are in degrees. ``indices`` is the cell's on each axis.
    """

    position: tuple[float, ...]
    centre: tuple[float, ...]
    size: tuple[float, ...]
    indices: tuple[int, ...]

    @property
    def distance(self) -> float:
        """The distance from the centre to the site, in degrees."""
        return np.hypot(*_compute_angular_distance(self.centre, self.position))

    @property
    def contains_site(self) -> bool:
        """Whether the site lies within the cell."""
        offset = _compute_angular_distance(self.centre, self.position)
        return bool((offset <= _MAX_OFFSET_CELLS * np.array(self.size)).all())

    def is_neighbour_of(self, other: GridCell) -> bool:
        """Return whether ``other``, which also contains the site, is another cell of this grid."""
        distance_cells = _compute_angular_distance(self.centre, other.centre) / self.size
        return np.allclose(self.size, other.size, rtol=0.01) and bool(distance_cells.max() > 0.9)


def find_grid_cell(
    axes: Sequence[ArrayLike], position: tuple[float, float], *, default_size: float | None = None
) -> GridCell:
    """Return the cell nearest to ``position``, among the latitudes and longitudes in ``axes``.

    Latitudes may be ascending or descending, and longitudes may start at 0 or -180. On an axis with
    one value, the cell has ``default_size``, or else its size on the other axis.

    >>> cell = find_grid_cell([[47, 46], [358, 359]], (46.4, -1.2))
    >>> cell.indices, cell.contains_site
    ((1, 1), True)
    """
    centre, size, indices = [], [], []
    for axis, coordinate in zip(axes, position, strict=True):
        centres = np.atleast_1d(axis).astype(float)
        index = int(_compute_angular_distance(centres, coordinate).argmin())
        indices.append(index)
        centre.append(centres[index])
        nearby = centres[max(index - 2, 0) : index + 3]
        spacings = _compute_angular_distance(nearby[1:], nearby[:-1])
        is_regular = spacings < _MIN_GAP_RATIO * spacings.min(initial=360)
        size.append(float(spacings[is_regular].max(initial=0)))
    fallback = default_size or max(size)
    return GridCell(position, tuple(centre), tuple(s or fallback for s in size), tuple(indices))


def _compute_angular_distance(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    return np.abs((np.subtract(first, second) + 180) % 360 - 180)
