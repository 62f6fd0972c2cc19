"""The two costs of associating a track with an object: Euclidean distance and box overlap."""

from typing import NamedTuple

import numpy as np


class EuclideanCost(NamedTuple):
    """Euclidean distance. Points match up to ``cutoff``, where their similarity falls to 0."""

    cutoff: float

    @property
    def max_distance(self) -> float:
        """The distance at which similarity reaches 0."""
        return self.cutoff

    def compute_distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the distance between each row of ``first`` and that of ``second``."""
        differences = first - second
        return np.sqrt(np.einsum("ij,ij->i", differences, differences))

    def get_search_window(
        self, truth: np.ndarray, tracks: np.ndarray
    ) -> tuple[int, np.ndarray | float]:
        """Return the axis to search for ``tracks`` along, and the radius around ``truth``."""
        ranges = [np.ptp(values) if len(values) else 0 for values in tracks.T]
        return int(np.argmax(ranges)), self.cutoff


class IouCost(NamedTuple):
    """Distance of 1 - IoU between boxes (centre and size), which match from ``min_iou``.

    IoU is the area of the intersection divided by the area of the union.

    >>> IouCost(0.5).compute_distances(
    ...     np.array([[0.0, 0, 4, 2]]), np.array([[1.0, 0, 4, 2]])
    ... ).tolist()
    [0.4]
    """

    min_iou: float

    @property
    def cutoff(self) -> float:
        """The maximum distance of a match."""
        return 1 - self.min_iou

    @property
    def max_distance(self) -> float:
        """The largest distance that excludes disjoint boxes, whose distance is 1."""
        return 1 - 1e-15

    def compute_distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return 1 - IoU between each row of ``first`` and that of ``second``."""
        intersection = np.ones(len(first))
        for centre, size in [(0, 2), (1, 3)]:
            first_size, second_size = first[:, size], second[:, size]
            centre_distance = np.abs(first[:, centre] - second[:, centre])
            intersection *= np.minimum(
                (first_size + second_size) / 2 - centre_distance,
                np.minimum(first_size, second_size),
            ).clip(0)
        union = first[:, 2] * first[:, 3] + second[:, 2] * second[:, 3] - intersection
        return 1 - intersection / np.where(union > 0, union, 1)

    def get_search_window(
        self, truth: np.ndarray, tracks: np.ndarray
    ) -> tuple[int, np.ndarray | float]:
        """Return the axis to search for ``tracks`` along, and the radius around ``truth``."""
        return 0, (truth[:, 2] + tracks[:, 2].max(initial=0)) / 2


type AssociationCost = EuclideanCost | IouCost
