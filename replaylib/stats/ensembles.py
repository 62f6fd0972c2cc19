"""Per-forecast statistics of an ensemble against its observation.

The members are sorted once for all scores. Forecasts are processed in chunks that fit in the CPU
cache, so the full array is never copied. A missing member is NaN.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from replaylib.stats import circular

_CHUNK_SIZE = 100_000


@dataclass(frozen=True)
class EnsembleSummary:
    """The per-forecast statistics that the scores need. The last axis indexes forecasts.

    Attributes:
        n_members: the number of non-missing members.
        crps: the CRPS of the members' empirical distribution.
        crps_fair: the expected CRPS for infinitely many members; NaN for one member.
        mean: the ensemble mean.
        median: the ensemble median.
        variance: the sample variance of the members; NaN for one member.
        n_below: the number of members below the observation.
        n_ties: the number of members equal to the observation.
        exceedance_fraction: for each threshold, the fraction of members at or above it.
    """

    n_members: np.ndarray
    crps: np.ndarray
    crps_fair: np.ndarray
    mean: np.ndarray
    median: np.ndarray
    variance: np.ndarray
    n_below: np.ndarray
    n_ties: np.ndarray
    exceedance_fraction: np.ndarray

    @classmethod
    def from_members(
        cls,
        members: np.ndarray,
        observed: np.ndarray,
        thresholds: np.ndarray,
        *,
        is_circular: bool = False,
    ) -> EnsembleSummary:
        """Summarize ``members`` (one row per forecast; ``thresholds`` has one column for each)."""
        if is_circular:
            return cls._from_directions(members, observed)
        n_rows = len(members)
        summary = cls(
            *np.empty((8, n_rows)), exceedance_fraction=np.empty((len(thresholds), n_rows))
        )  # type: ignore[misc]

        def summarize_chunk(rows: slice) -> None:
            chunk = _SortedMembers(members[rows], observed[rows])
            n = chunk.n_members
            summary.n_members[rows] = n
            summary.crps[rows], summary.crps_fair[rows] = (
                chunk.compute_crps(),
                chunk.compute_crps(fair=True),
            )
            summary.mean[rows] = observed[rows] + chunk.error_sum / n
            summary.median[rows] = chunk.compute_quantiles(np.array([0.5]))[:, 0]
            summary.variance[rows] = chunk.compute_variance()
            summary.n_below[rows] = n_below = chunk.count_members(np.less, observed[rows])
            summary.n_ties[rows] = chunk.count_members(np.less_equal, observed[rows]) - n_below
            for index, limits in enumerate(_round_up(thresholds[:, rows], members.dtype)):
                summary.exceedance_fraction[index, rows] = (
                    n - chunk.count_members(np.less, limits)
                ) / n

        run_in_chunks(summarize_chunk, members)
        return summary

    @classmethod
    def _from_directions(cls, members: np.ndarray, observed: np.ndarray) -> EnsembleSummary:
        """Summarize directions in degrees. Distances are arcs (Grimit et al. 2006)."""
        no_thresholds = np.empty((0, len(members)))
        summary = cls.from_members(
            circular.unwrap_members(members, observed), observed, no_thresholds
        )
        arcs = np.abs(circular.wrap_difference(members - observed[:, None]))
        n, pairwise_sum = summary.n_members, circular.sum_pairwise_arcs(members)
        mean_error = circular.wrap_difference(circular.compute_mean_direction(members) - observed)
        with np.errstate(divide="ignore", invalid="ignore"):  # Under two members give NaN.
            mean_arc = np.nansum(arcs, axis=1) / n
            return replace(
                summary,
                crps=mean_arc - pairwise_sum / n**2,
                crps_fair=mean_arc - pairwise_sum / (n * (n - 1)),
                mean=(observed + mean_error).round(9),
            )


def _round_up(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Round ``values`` up to ``dtype``, which preserves ``member < value`` for such members."""
    if values.dtype == dtype:
        return values
    rounded = values.astype(dtype)
    return np.nextafter(rounded, np.inf, out=rounded, where=rounded < values)


def compute_crps(members: np.ndarray, observed: np.ndarray, *, fair: bool) -> np.ndarray:
    """Compute only the CRPS of each row of ``members`` against ``observed``."""
    scores = np.empty(len(members))

    def score_chunk(rows: slice) -> None:
        scores[rows] = _SortedMembers(members[rows], observed[rows]).compute_crps(fair=fair)

    run_in_chunks(score_chunk, members)
    return scores


def compute_tail_crps(
    members: np.ndarray, observed: np.ndarray, threshold: np.ndarray, *, is_lower_tail: bool
) -> np.ndarray:
    """Compute the threshold-weighted CRPS, with weight 1 beyond each row's ``threshold``.

    It is the CRPS after all other values are moved to the threshold (Allen et al. 2023).

    >>> compute_tail_crps(np.array([[1.0, 5]]), np.array([2.0]), np.array([3]), is_lower_tail=False)
    array([0.5])
    """
    scores = np.empty(len(members))
    censor = np.minimum if is_lower_tail else np.maximum

    def score_chunk(rows: slice) -> None:
        censored = censor(members[rows], threshold[rows, None].astype(members.dtype))
        chunk = _SortedMembers(censored, censor(observed[rows], threshold[rows]))
        scores[rows] = chunk.compute_crps()

    run_in_chunks(score_chunk, members)
    return scores


def sum_pairwise_distances(
    members: np.ndarray, *, is_circular: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sum of pairwise distances in each row of ``members``, and the pair count."""
    chunk = _SortedMembers(members, np.zeros(len(members)))
    total = circular.sum_pairwise_arcs(members) if is_circular else chunk.pairwise_distance_sum
    return total, chunk.n_members * (chunk.n_members - 1) / 2


def compute_quantiles(members: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Interpolate each row of ``members`` at ``levels``; NaN if all members are missing."""
    return _SortedMembers(members, np.zeros(len(members))).compute_quantiles(levels)


def run_in_chunks(function: Callable[[slice], None], members: np.ndarray) -> None:
    """Call ``function`` on row slices of ``members`` in threads; NumPy releases the GIL."""

    def run_chunks(share: list[slice]) -> None:
        with np.errstate(divide="ignore", invalid="ignore"):  # Under two members give NaN.
            for rows in share:
                function(rows)

    n_rows = max(1, _CHUNK_SIZE // members.shape[1])
    chunks = [slice(start, start + n_rows) for start in range(0, len(members), n_rows)]
    thread_count = min(len(chunks), os.cpu_count() or 1)
    if thread_count <= 1:
        run_chunks(chunks)
        return
    with ThreadPoolExecutor(thread_count) as executor:  # A task for each chunk would be slower.
        list(executor.map(run_chunks, [chunks[i::thread_count] for i in range(thread_count)]))


class _SortedMembers:
    """The members of a chunk of forecasts in ascending order, with missing members last."""

    def __init__(self, members: np.ndarray, observed: np.ndarray) -> None:
        self.values = np.array(members, order="C")
        self.values.sort(axis=1)
        n_rows, width = self.values.shape
        self.n_members = np.full(n_rows, width)
        errors = self.values - observed[:, None]
        if np.isnan(self.values[:, -1]).any():
            is_missing = np.isnan(self.values)
            self.n_members -= is_missing.sum(axis=1)
            errors[is_missing] = 0
        ones = np.ones(width)
        self.error_sum = errors @ ones
        # In ascending order, member i exceeds i others and is below the rest.
        self.pairwise_distance_sum = (
            errors @ (2.0 * np.arange(width)) - (self.n_members - 1) * self.error_sum
        )
        self._absolute_errors = np.abs(errors, out=errors)
        self._absolute_error_sum = self._absolute_errors @ ones

    def compute_crps(self, *, fair: bool = False) -> np.ndarray:
        """Compute E|X - y| - E|X - X'| / 2. The ``fair`` form (Ferro 2014) excludes self-pairs."""
        n = self.n_members
        partner_count = np.where(n > 1, n - 1, np.nan) if fair else n
        return self._absolute_error_sum / n - self.pairwise_distance_sum / (n * partner_count)

    def compute_variance(self) -> np.ndarray:
        n, squares = self.n_members, np.vecdot(self._absolute_errors, self._absolute_errors)
        return np.maximum(squares - self.error_sum**2 / n, 0) / np.where(n > 1, n - 1, np.nan)

    def compute_quantiles(self, levels: np.ndarray) -> np.ndarray:
        position = np.multiply.outer(np.maximum(self.n_members - 1, 0), levels)
        row_start = self.values.shape[1] * np.arange(len(position))[:, None]
        below = position.astype(int)
        fraction, values = position - below, self.values.ravel()
        below += row_start
        return (1 - fraction) * values[below] + fraction * values[below + (fraction > 0)]

    def count_members(self, compare: np.ufunc, limits: np.ndarray) -> np.ndarray:
        """Count the members for which ``compare(member, limit)`` holds, in the members' dtype."""
        satisfied = compare(self.values, limits.astype(self.values.dtype)[:, None])
        return np.where(satisfied[:, -1], satisfied.shape[1], satisfied.argmin(axis=1))


def compute_pit_histogram(n_below: np.ndarray, n_ties: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Count the observations between each two of ``edges``: 0, the levels of the values, and 1.

    A tie is split among its possible bins, in proportion to their widths (Czado et al. 2009).

    >>> compute_pit_histogram(np.array([0, 2]), np.array([1, 0]), np.array([0, 0.1, 0.5, 1]))
    array([0.2, 0.8, 1. ])
    """
    first_bin, end_bin = n_below.astype(int), (n_below + n_ties + 1).astype(int)
    density = 1 / (edges[end_bin] - edges[first_bin])
    increments = np.bincount(first_bin, density, len(edges)) - np.bincount(
        end_bin, density, len(edges)
    )
    return increments.cumsum()[:-1] * np.diff(edges)


def compute_rank_histogram(
    n_below: np.ndarray, n_ties: np.ndarray, n_members: np.ndarray
) -> np.ndarray:
    """Count the observations at each rank of the most common ensemble size.

    The rank in an ensemble of another size is split among the ranks that it overlaps, as a fraction
    of all ranks. Reliable ensembles of any sizes then give a flat histogram.

    >>> compute_rank_histogram(np.array([0, 2, 0]), np.array([1, 0, 0]), np.array([2, 2, 1]))
    array([1.16666667, 0.83333333, 1.        ])
    """
    size_counts = np.bincount(n_members.astype(int))
    common_edges = np.linspace(0, 1, size_counts.argmax() + 2)
    cumulative_counts = np.zeros(len(common_edges))
    for size in np.flatnonzero(size_counts):
        rows, edges = n_members == size, np.linspace(0, 1, size + 2)
        counts = compute_pit_histogram(n_below[rows], n_ties[rows], edges)
        cumulative_counts += np.interp(common_edges, edges, np.append(0, counts.cumsum()))
    return np.diff(cumulative_counts).round(9) + 0.0


def compute_interval_coverage(
    n_below: np.ndarray, n_ties: np.ndarray, n_members: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each observation's coverage by the central interval, and its expected coverage.

    The interval is bounded by the two members whose coverage is closest to ``level``. With 11
    members, the widest interval (minimum to maximum) has an expected coverage of only 10/12.
    """
    tail_ranks = np.maximum(np.round((n_members + 1) * (1 - level) / 2), 1)  # Ranks, on each side.
    lowest, highest = (
        np.maximum(n_below, tail_ranks),
        np.minimum(n_below + n_ties, n_members - tail_ranks),
    )
    return np.maximum(highest - lowest + 1, 0) / (n_ties + 1), 1 - 2 * tail_ranks / (n_members + 1)
