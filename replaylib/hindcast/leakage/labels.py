"""Detection of a column that marks the steps before an event: a label, or a countdown."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from replaylib.hindcast.leakage.windows import Window, compute_ranks
from replaylib.stats.small_sample import MIN_EVENTS_FOR_VERDICT

MIN_LABEL_CSI = 0.9
# A good predictor may also peak once before each event, but it has more than two levels.
MIN_SINGLE_STEP_R2 = 0.8
MAX_SEASONAL_CSI = 0.6


class LabelMatch(NamedTuple):
    """The critical success index of a column's extreme values for an onset in ``window``."""

    window: Window
    csi: float


def find_label(
    columns: Sequence[np.ndarray],
    onsets: Sequence[np.ndarray],
    offsets: Sequence[int],
    steps_per_year: int,
) -> LabelMatch | None:
    """Test whether a column's highest or lowest values are the steps with an onset in a window.

    Args:
        columns: the column at each site. The sites are pooled, as each may have few events.
        onsets: at each site, 1 for a step in which an event begins, 0 for none, NaN if unknown.
        offsets: the window lengths and shifts to try, in steps.
        steps_per_year: the shift at which a purely seasonal column matches as well.

    Returns:
        The best match, or ``None`` if there is none that the season does not explain.
    """
    padding = np.full(max(offsets), np.nan)
    values, has_onset = (
        np.concatenate([padding, *(part for site in series for part in (site, padding))])
        for series in (columns, onsets)
    )
    rows = np.flatnonzero(np.isfinite(values + has_onset))
    onset_totals = np.append(0, np.cumsum(has_onset == 1))
    if onset_totals[-1] < MIN_EVENTS_FOR_VERDICT or not len(rows):
        return None
    ranks, matches = compute_ranks(values[rows]), []
    depths = np.full(len(values), np.nan)
    depths[rows] = np.minimum(ranks, len(rows) - 1 - ranks)
    for window in _iter_windows(offsets, np.flatnonzero(has_onset == 1), depths):
        label = onset_totals[window.last + 1 :][rows] > onset_totals[rows + window.first]
        if not MIN_EVENTS_FOR_VERDICT <= label.sum() <= len(rows) / 2:
            continue
        csi = _compute_csi(ranks, label)
        if csi < MIN_LABEL_CSI:
            continue
        is_single_step = window.first == window.last
        if is_single_step and np.corrcoef(values[rows], label)[0, 1] ** 2 < MIN_SINGLE_STEP_R2:
            continue
        last_year = values.take(rows - steps_per_year, mode="clip")
        is_known = np.isfinite(last_year)
        if not is_known.any() or (
            _compute_csi(compute_ranks(last_year[is_known]), label[is_known]) <= MAX_SEASONAL_CSI
        ):
            matches.append(LabelMatch(window, csi))
    return max(matches, key=lambda match: match.csi, default=None)


def _iter_windows(
    offsets: Sequence[int], onset_rows: np.ndarray, depths: np.ndarray
) -> Iterator[Window]:
    """Yield each window whose label is long enough to hold most of the column's values in it.

    ``depths`` is the rank of each value from the nearer extreme.
    """
    before_onsets = np.nan_to_num(depths[onset_rows - np.array(offsets)[:, None]])
    for reach, depth in zip(offsets, np.quantile(before_onsets, 0.8, axis=1), strict=True):
        for first in sorted({reach, 1, 0, -reach}):
            if depth <= len(onset_rows) * (reach - first + 1):
                yield Window("maximum", first, reach)


def _compute_csi(ranks: np.ndarray, label: np.ndarray) -> float:
    """Return the CSI for ``label`` of as many of the highest, or else lowest, ``ranks``."""
    count = np.count_nonzero(label)
    return max(
        np.count_nonzero(extreme & label) / max(1, np.count_nonzero(extreme | label))
        for extreme in (ranks >= len(ranks) - count, ranks < count)
    )
