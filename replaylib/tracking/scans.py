"""Grouping of a tracker's rows into scans, and detection of skipped scans.

A *scan* is one output cycle, with at most one row for each track. Its rows usually share a
timestamp, but a rotating radar timestamps each as the beam passes. Such scans are *staggered*.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from replaylib.errors import InputError, format_argument
from replaylib.stats.clear_mot import NO_INDEX, find_previous_rows
from replaylib.stats.indexing import concatenate_ranges
from replaylib.tracking.positions import TIME_DECIMALS
from replaylib.tracking.timed_rows import TimedRows
from replaylib.tracking.tracker_clock import JITTER_TOLERANCE, ScanClock

MAX_SKIPPED_SCANS = 10_000_000


class TrackerScans(NamedTuple):
    """A tracker's scans in time order.

    Attributes:
        starts: The time of each scan's first row.
        ends: The time of each scan's last row.
        is_skipped: Whether the tracker produced no output in the scan.
        clock: The tracker's clock; ``None`` if the tracks and the truth share one.
        scan_by_row: Each track row's scan index; ``NO_INDEX`` for extra rows in a staggered scan.
    """

    starts: np.ndarray
    ends: np.ndarray
    is_skipped: np.ndarray
    clock: ScanClock | None
    scan_by_row: np.ndarray


def build_scans(
    tracks: TimedRows, clock: ScanClock | None, *, truth_times: np.ndarray | None = None
) -> TrackerScans:
    """Group ``tracks`` into scans by ``clock``; without one, each distinct time is a scan.

    With the distinct ``truth_times``, the scans skipped within their range are included.
    """
    starts, scan_by_row = np.unique(tracks.times, return_inverse=True)
    ends, scan_gaps = starts, np.diff(starts)
    if clock is not None and np.sum(scan_gaps < 0.75 * clock.interval) > 0.05 * len(starts):
        rotation = _assign_rotations(tracks.times, tracks.identity, clock.interval)
        if rotation is not None:
            scan_by_row, starts, ends = _group_staggered_scans(
                tracks.times, tracks.identity, rotation
            )
            scan_gaps = np.diff(np.unique(rotation)) * clock.interval

    if truth_times is None:
        skipped = np.empty(0)
    elif clock is None:
        skipped = np.setdiff1d(truth_times, starts)
    else:
        skipped = _compute_skipped_times(starts, ends, scan_gaps, clock, truth_times)
    order = np.argsort(np.concatenate([starts, skipped]), kind="stable")
    is_skipped = order >= len(starts)
    scan_by_row = np.append(np.flatnonzero(~is_skipped), NO_INDEX)[scan_by_row]
    starts, ends = (np.concatenate([bounds, skipped])[order] for bounds in (starts, ends))
    return TrackerScans(starts, np.maximum.accumulate(ends), is_skipped, clock, scan_by_row)


def _assign_rotations(times: np.ndarray, tracks: np.ndarray, interval: float) -> np.ndarray | None:
    """Return each row's beam rotation index; ``None`` if the tracks report simultaneously."""
    rotations = (times - times[0]) / interval
    phases = np.sort(rotations % 1)
    gaps = np.diff(phases, append=phases[0] + 1)
    widest_gap = np.argmax(gaps + 1e-6 * phases)  # Of equal gaps, the one before the first row.
    window = np.floor(rotations - phases[widest_gap] - gaps[widest_gap] / 2).astype(int)
    window -= window[0]
    tracks_per_window = len(pd.unique(window * (tracks.max() + 1) + tracks)) / len(
        pd.unique(window)
    )
    if len(times) / len(pd.unique(times)) >= 0.9 * tracks_per_window:
        return None

    # Count rotations per track, so that jitter at a window boundary does not lose one.
    previous = find_previous_rows(tracks, np.ones(len(tracks), bool))
    steps = rotations - rotations[previous]
    advance = np.where(steps >= 1 - JITTER_TOLERANCE, np.rint(steps), window - window[previous])
    advance = np.where(previous == NO_INDEX, window, advance).astype(int)
    track_rotations = pd.Series(advance).groupby(tracks).cumsum().to_numpy()
    return track_rotations.clip(window - 1, window + 1)


def _group_staggered_scans(
    times: np.ndarray, tracks: np.ndarray, rotation: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's scan, and the scan starts and ends."""
    _, scan = np.unique(rotation, return_inverse=True)
    is_extra = pd.Series(rotation * (tracks.max() + 1) + tracks).duplicated().to_numpy()
    spans = pd.Series(times[~is_extra]).groupby(scan[~is_extra])
    starts = np.minimum.accumulate(spans.min().to_numpy()[::-1])[::-1]
    ends = spans.max().to_numpy(copy=True)
    # The data may begin and end part-way through a rotation.
    median_duration = np.median(ends - starts)
    starts[0], ends[-1] = (
        min(starts[0], ends[0] - median_duration),
        max(ends[-1], starts[-1] + median_duration),
    )
    starts, ends = starts.round(TIME_DECIMALS), ends.round(TIME_DECIMALS)
    return np.where(is_extra, NO_INDEX, scan), starts, ends


def _compute_skipped_times(
    starts: np.ndarray,
    ends: np.ndarray,
    scan_gaps: np.ndarray,
    clock: ScanClock,
    truth_times: np.ndarray,
) -> np.ndarray:
    """Space skipped scans evenly within ``scan_gaps``, before the first scan and after the last."""
    counts = np.where(scan_gaps > clock.max_scan_gap, np.rint(scan_gaps / clock.interval) - 1, 0)
    outside = np.array([starts[0] - truth_times[0], truth_times[-1] - ends[-1]])
    n_outside = np.floor(outside / clock.interval + 0.01).clip(0)
    if not clock.is_regular:
        n_outside[outside <= clock.max_scan_gap] = 0
    if counts.sum() + n_outside.sum() > MAX_SKIPPED_SCANS:
        raise InputError(
            f"at a scan every {clock.interval:g}, the tracker skipped over {MAX_SKIPPED_SCANS:,} "
            "scans; check both clocks, or state the interval, "
            f"as in {format_argument('scan_interval', 1)}"
        )
    counts, (n_before, n_after) = counts.astype(int), n_outside.astype(int)
    fractions = concatenate_ranges(np.ones_like(counts), counts) / np.repeat(counts + 1, counts)
    times = np.concatenate(
        [
            starts[0] - clock.interval * np.arange(n_before, 0, -1),
            np.repeat(ends[:-1], counts) + fractions * np.repeat(starts[1:] - ends[:-1], counts),
            ends[-1] + clock.interval * np.arange(1, n_after + 1),
        ]
    )
    # Snap to a nearby truth timestamp, which avoids interpolation.
    nearest = truth_times[((truth_times[1:] + truth_times[:-1]) / 2).searchsorted(times)]
    is_close = np.abs(nearest - times) <= JITTER_TOLERANCE * clock.interval
    return np.setdiff1d(np.where(is_close, nearest, times.round(TIME_DECIMALS)), starts)
