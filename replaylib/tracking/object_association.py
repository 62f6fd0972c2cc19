"""Association of each estimate with a true object, so that its error can be computed.

Dropping the rows that are far from every object would hide the largest errors. A row is therefore
excluded only if its object has no truth at that time, or if it belongs to no object.
"""

import numpy as np
import pandas as pd

from replaylib.inputs.column_specs import TRACK_ID
from replaylib.inputs.names import normalize_label
from replaylib.stats.clear_mot import NO_INDEX, match_clear_mot
from replaylib.stats.pairs import index_identity_pairs, solve_assignment
from replaylib.tracking.alignment import TrackAlignment, align_tracks, find_candidate_pairs
from replaylib.tracking.association_cost import EuclideanCost
from replaylib.tracking.interpolation import TruthTrajectories
from replaylib.tracking.positions import PositionTable
from replaylib.tracking.scans import build_scans
from replaylib.tracking.timed_rows import TimedRows
from replaylib.tracking.tracker_clock import infer_scan_clock

GATE_SIGMAS = 5
_MIN_ASSIGNED_FRACTION = 0.9


def associate_by_id(
    source: PositionTable, truth_source: PositionTable, trajectories: TruthTrajectories
) -> np.ndarray:
    """Return the object with each table row's id, ignoring letter case; or ``NO_INDEX``."""
    source.table.get_header(TRACK_ID)  # Raises if the column is absent.
    truth = trajectories.truth
    index_by_id = dict(zip(np.asarray(truth_source.ids)[truth.rows], truth.identity, strict=True))
    index_by_id = {normalize_label(name): index for name, index in index_by_id.items()}
    objects = [index_by_id.get(normalize_label(name), NO_INDEX) for name in source.ids.categories]
    return np.array(objects)[source.ids.codes]


def associate_by_geometry(
    estimates: TimedRows, trajectories: TruthTrajectories, *, gate: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Associate each row of ``estimates`` with the first of these that exists.

    1. The object assigned by the audit's matching, with ``gate`` as the cutoff.
    2. The object of its track's previous match, or else of its next match.
    3. An object within ``gate`` that also has another track.
    4. An object that is unassigned in its scan, at any distance. This requires such an object for
       nearly all of the track's rows; otherwise the track belongs to something else.

    Returns:
        Each row's object or ``NO_INDEX``; whether it is outside the gate of that object; and
        whether it is false, having no object although there is a truth at its time.
    """
    clock = infer_scan_clock(
        estimates.times, estimates.identity, truth_step=trajectories.median_step
    )
    aligned = align_tracks(
        estimates, trajectories, build_scans(estimates, clock), EuclideanCost(gate)
    )
    truth, tracks, pairs = aligned.truth.points, aligned.tracks.points, aligned.pairs
    # Match by the mean distance between a track and an object. The instantaneous distance would
    # select small errors wherever objects are close.
    identity_pair, _, _ = index_identity_pairs(truth, tracks, pairs)
    mean_distances = np.bincount(identity_pair, pairs.distance) / np.bincount(identity_pair)
    pairs = pairs._replace(distance=mean_distances[identity_pair])
    aligned_rows = pd.Index(estimates.rows).get_indexer(aligned.tracks.timed.rows)
    pair_rows, pair_objects = aligned_rows[pairs.track], truth.identity[pairs.truth]

    objects = np.full(len(estimates), NO_INDEX)
    matched_pairs = match_clear_mot(truth, tracks, pairs)
    matched_pairs = matched_pairs[matched_pairs != NO_INDEX]
    objects[pair_rows[matched_pairs]] = pair_objects[matched_pairs]
    objects = _fill_along_tracks(objects, estimates, trajectories)

    spare_pairs = np.flatnonzero(objects[pair_rows] == NO_INDEX)
    spare_pairs = spare_pairs[np.argsort(pairs.distance[spare_pairs], kind="stable")]
    spare_rows, nearest = np.unique(pair_rows[spare_pairs], return_index=True)
    objects[spare_rows] = pair_objects[spare_pairs[nearest]]
    objects[aligned_rows] = _assign_unmatched_objects(objects[aligned_rows], aligned, trajectories)

    is_outside_gate, is_false = np.zeros((2, len(estimates)), bool)
    is_outside_gate[aligned_rows] = objects[aligned_rows] != NO_INDEX
    is_outside_gate[pair_rows[objects[pair_rows] == pair_objects]] = False
    is_false[aligned_rows] = (objects[aligned_rows] == NO_INDEX) & np.isin(
        tracks.frame, truth.frame
    )
    return objects, is_outside_gate, is_false


def _fill_along_tracks(
    objects: np.ndarray, estimates: TimedRows, trajectories: TruthTrajectories
) -> np.ndarray:
    """Fill unassigned rows with the track's previous object, or its next if that has no truth."""
    by_track = pd.Series(np.where(objects == NO_INDEX, np.nan, objects)).groupby(estimates.identity)
    previous_object, next_object = (
        filled.fillna(NO_INDEX).to_numpy(int) for filled in (by_track.ffill(), by_track.bfill())
    )
    objects = np.where(previous_object == NO_INDEX, next_object, previous_object)
    rows = np.flatnonzero((objects != next_object) & (next_object != NO_INDEX))
    _, has_truth = trajectories.interpolate_rows(objects[rows], estimates.times[rows])
    objects[rows] = np.where(has_truth, objects[rows], next_object[rows])
    return objects


def _assign_unmatched_objects(
    objects: np.ndarray, aligned: TrackAlignment, trajectories: TruthTrajectories
) -> np.ndarray:
    """Assign unassigned rows to unassigned objects, minimising the total distance."""
    tracks, truth = aligned.tracks, aligned.truth
    is_unassigned = objects == NO_INDEX
    n_objects = trajectories.truth.identity.max() + 1
    assigned_keys = (tracks.points.frame * n_objects + objects)[~is_unassigned]
    is_free = ~np.isin(truth.points.frame * n_objects + truth.points.identity, assigned_keys)
    free = truth.select_rows(is_free)
    pairs = find_candidate_pairs(
        tracks.select_rows(is_unassigned), free, trajectories, aligned.scans, EuclideanCost(1e100)
    )
    max_distance = pairs.distance.max(initial=0)
    pairs = pairs.select_rows(solve_assignment(pairs, pairs.distance, unpaired_cost=max_distance))
    assigned_objects = np.full(len(objects), NO_INDEX)
    assigned_objects[np.flatnonzero(is_unassigned)[pairs.track]] = free.points.identity[pairs.truth]
    track, is_assignable = (
        tracks.points.identity,
        is_unassigned & np.isin(tracks.points.frame, truth.points.frame),
    )
    is_mostly_assigned = np.bincount(
        track, assigned_objects != NO_INDEX
    ) >= _MIN_ASSIGNED_FRACTION * np.bincount(track, is_assignable)
    return np.where(is_unassigned & is_mostly_assigned[track], assigned_objects, objects)
