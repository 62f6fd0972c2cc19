"""The delete-one-block jackknife, which evaluates any metric without each block in turn."""

from dataclasses import dataclass

import numpy as np

from replaylib.stats.bootstrap import Resampler
from replaylib.stats.estimate import Estimate


@dataclass(frozen=True, repr=False, kw_only=True)
class ReplicatedEstimate(Estimate):
    """An estimate with its ``replicates``: the sample's value, then that without each block."""

    replicates: np.ndarray


class Jackknife(Resampler):
    """A resampler whose resample ``k`` omits the rows for which ``blocks`` is ``k``.

    A block may be empty, so subsets of rows with the same ``block_count`` have paired replicates.

    >>> Jackknife(np.array([0, 0, 1]), 2).estimate_mean(np.array([1, 2, 6])).replicates.tolist()
    [3.0, 6.0, 1.5]
    """

    def __init__(self, blocks: np.ndarray, block_count: int) -> None:
        super().__init__(len(blocks), resamples=block_count)
        self.has_blocks, self.n_independent, self.n_units = True, block_count, block_count
        self._blocks = self.unit_indices = blocks

    def resample_totals(self, unit_totals: np.ndarray) -> np.ndarray:
        total = unit_totals.sum(axis=0, keepdims=True, dtype=float)
        return np.concatenate([total, total - unit_totals])

    def estimate_ratio(
        self, numerator: np.ndarray, denominator: np.ndarray, undefined_reason: str = ""
    ) -> ReplicatedEstimate:
        """Return the ratio in the sample and in each replicate; NaN where it is undefined."""
        replicates = numerator / np.where(denominator, denominator, np.nan)
        return ReplicatedEstimate(float(replicates[0]), replicates=replicates)


def compute_standard_error(replicates: np.ndarray) -> np.ndarray:
    """Compute the jackknife standard error along the last axis, whose index 0 is the sample.

    >>> float(compute_standard_error(np.array([2.0, 3.0, 1.0])))  # The mean of 1 and 3.
    1.0
    """
    omitted = replicates[..., 1:]
    return np.sqrt((omitted.shape[-1] - 1) * omitted.var(axis=-1))
