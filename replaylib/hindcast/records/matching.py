"""Cluster reports into events, and estimate the number of chance matches."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from replaylib.inputs import time_utils

MAX_EVENT_WINDOWS = 3
MIN_SHIFT_DAYS = 15
_SHIFT_IN_WINDOWS = 5
_MIN_YEARS_TO_PERMUTE = 5  # With fewer, a permutation leaves too many years unchanged.
_GROUP_STRIDE_S = 2**40  # Longer than any record, so that groups do not overlap on one time axis.


class EncodedReports(NamedTuple):
    """Reports as integer arrays: site-and-hazard ``group``, ``source``, and ``time`` in seconds.

    A report with only a date may be up to ``uncertainty_s`` seconds later than its ``time``.
    """

    group: np.ndarray
    source: np.ndarray
    time: np.ndarray
    uncertainty_s: np.ndarray

    @classmethod
    def from_frame(cls, reports: pd.DataFrame) -> EncodedReports:
        """Encode the columns ``site``, ``hazard``, ``source``, ``start`` and ``is_day``."""
        return cls(
            group=reports.groupby(["site", "hazard"]).ngroup().to_numpy(),
            source=pd.factorize(reports["source"], sort=True)[0],
            time=reports["start"].to_numpy(),
            uncertainty_s=(time_utils.DAY - 1) * reports["is_day"].to_numpy(),
        )

    def cluster_events(self, within_s: int) -> np.ndarray:
        """Return each report's event number. Reports possibly within ``within_s`` are one event.

        To keep a monsoon of daily reports from forming one event, a cluster longer than three
        windows and one day is split recursively at its largest gap.

        >>> days = 86400 * np.array([0, 2, 9, 10, 11, 13, 14, 16])
        >>> EncodedReports(0 * days, 0 * days, days, 0 * days).cluster_events(2 * 86400).tolist()
        [0, 0, 1, 1, 1, 2, 2, 2]
        """
        if not len(self.time):
            return np.empty(0, np.int64)
        sort_key = self.group * _GROUP_STRIDE_S + self.time
        order = np.argsort(sort_key, kind="stable")
        sort_key = sort_key[order]
        gap = np.diff(sort_key, prepend=sort_key[0] - _GROUP_STRIDE_S)
        window_end = np.maximum.accumulate(sort_key + self.uncertainty_s[order]) + within_s
        is_first = np.append(True, sort_key[1:] > window_end[:-1])
        max_duration_s = max(MAX_EVENT_WINDOWS * within_s, time_utils.DAY)
        while True:
            event, first_indices = is_first.cumsum() - 1, np.flatnonzero(is_first)
            start, end = (
                sort_key[first_indices][event],
                sort_key[np.append(first_indices[1:], len(sort_key)) - 1][event],
            )
            split_candidates = np.flatnonzero((end - start > max_duration_s) & ~is_first)
            if not len(split_candidates):
                break
            distance_from_middle = np.abs(2 * sort_key - gap - start - end)[split_candidates]
            ranked = split_candidates[
                np.lexsort((distance_from_middle, -gap[split_candidates], event[split_candidates]))
            ]
            is_first[ranked[np.diff(event[ranked], prepend=-1) > 0]] = True
        numbers = np.empty(len(sort_key), np.int64)
        numbers[order] = event
        return numbers

    def count_corroborated(self, within_s: int, min_sources: int) -> int:
        """Count the events that have at least ``min_sources`` sources."""
        events = self.cluster_events(within_s)
        has_source = np.zeros((events.max(initial=-1) + 1, self.source.max(initial=-1) + 1), bool)
        has_source[events, self.source] = True
        return int((has_source.sum(axis=1) >= min_sources).sum())

    def simulate_chance_counts(
        self, within_s: int, min_sources: int, *, shuffles: int, seed: int
    ) -> np.ndarray:
        """Count corroborated events after each of ``shuffles`` random shifts of the sources.

        The reports of one source, year and group move as a block. Blocks are permuted between
        years, which preserves the season but not shared wet years. The wet-year effect is
        estimated by shifting blocks by some days, with and without the permutation. Short records
        are only shifted.
        """
        year = time_utils.to_datetime64(self.time).astype("M8[Y]")
        keys = np.c_[self.group, self.source, year.astype(np.int64)]
        batches, first, batch = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        series = np.unique(batches[:, :2], axis=0, return_inverse=True)[1]
        year_start = time_utils.to_epoch_seconds(year[first])
        max_shift_days = max(MIN_SHIFT_DAYS, round(_SHIFT_IN_WINDOWS * within_s / time_utils.DAY))
        rng = np.random.default_rng(seed)

        def count_shifted(offsets_by_shuffle: np.ndarray) -> np.ndarray:
            shifted = (self._replace(time=self.time + row[batch]) for row in offsets_by_shuffle)
            return np.array([each.count_corroborated(within_s, min_sources) for each in shifted])

        day_offsets = time_utils.DAY * rng.integers(
            -max_shift_days, max_shift_days + 1, (shuffles, len(first))
        )
        shifted_counts = count_shifted(day_offsets)
        if np.median(np.bincount(series, minlength=1)) < _MIN_YEARS_TO_PERMUTE:
            return shifted_counts
        year_offsets = year_start[np.argsort(series + rng.random(day_offsets.shape))] - year_start
        combined_counts = count_shifted(year_offsets + day_offsets)
        wet_year_factor = (shifted_counts.sum() + shuffles) / (combined_counts.sum() + shuffles)
        return np.round(count_shifted(year_offsets) * max(1, wet_year_factor)).astype(int)
