"""The AUC of all resamples at once, without sorting any resample.

AUC is the fraction of (event, non-event) pairs in which the event has the higher forecast. Let U[a,
b] count these concordant pairs between the events of unit a and the non-events of unit b. A
resample with unit weights w then has w'Uw of them. All terms are multiples of 1/2, so the sums are
exact.
"""

import numpy as np
from scipy import sparse

from replaylib.stats.bootstrap import Resampler
from replaylib.stats.outcome_counts import OutcomeCounts

MAX_CHUNK_CELLS = 250_000  # Bounds the memory.


def count_concordant_pairs(
    *,
    forecast: np.ndarray,
    outcome: np.ndarray,
    outcome_counts: OutcomeCounts,
    resampler: Resampler,
) -> np.ndarray:
    """Count the pairs whose event outranks the non-event, in the sample and each resample."""
    order = np.argsort(forecast)
    unit, is_event = resampler.unit_indices[order], outcome[order]
    del order
    pairs = _build_concordance_matrix(
        unit[is_event], unit[~is_event], outcome_counts.merged_runs, resampler.n_units
    )
    weights = resampler.weights
    return np.einsum("ra,ra->r", weights @ pairs, weights)


def _build_concordance_matrix(
    event_unit: np.ndarray, non_event_unit: np.ndarray, runs: OutcomeCounts, unit_count: int
) -> np.ndarray:
    """Compute U from the unit of each event and each non-event, both sorted by forecast.

    Each run of forecasts that contains events has a rank. A non-event counts 1/2 from its own rank
    upward, where it ties, and another 1/2 from the next rank upward. One between two ranks counts
    both halves from the upper rank. Halves are counted as integers, whose cumulative sums are
    several times faster than those of floats.
    """
    has_events = runs.events > 0
    next_rank = has_events.cumsum()
    own_rank = next_rank - has_events
    event_rank = np.repeat(own_rank, runs.events)
    half_start_ranks = [np.repeat(own_rank, runs.non_events), np.repeat(next_rank, runs.non_events)]

    halves = np.zeros((unit_count, unit_count), dtype=np.int64)
    carry = np.zeros(unit_count, dtype=np.int64)
    rank_count, chunk_size = int(next_rank[-1]), max(1, MAX_CHUNK_CELLS // unit_count)
    for start in range(0, rank_count, chunk_size):
        stop = min(start + chunk_size, rank_count)
        # outranked[r, b] is twice the number of unit b's non-events below an event of rank r.
        outranked = np.zeros((stop - start, unit_count), dtype=np.int64)
        outranked[0] = carry
        for ranks in half_start_ranks:
            rows = slice(*ranks.searchsorted([start, stop]))
            np.add.at(
                outranked.ravel(), (ranks[rows] - start) * unit_count + non_event_unit[rows], 1
            )
        np.cumsum(outranked, axis=0, out=outranked)
        carry = outranked[-1]

        # Entry [a, r] of the sparse matrix is the number of unit a's events of rank r.
        first_events = event_rank.searchsorted(np.arange(start, stop + 1)).astype(np.int32)
        unit = event_unit[first_events[0] : first_events[-1]].astype(np.int32)
        csc_parts = (np.ones(len(unit), dtype=np.int64), unit, first_events - first_events[0])
        halves += sparse.csc_array(csc_parts, (unit_count, stop - start)) @ outranked
    return halves / 2
