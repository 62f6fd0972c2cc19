"""One model's warnings of one hazard at one site, as a hindcast case queries them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from replaylib.hindcast.settings import HindcastSettings
from replaylib.hindcast.warning_verification.matching import Matches, match_times
from replaylib.hindcast.warning_verification.scores import WarningScores
from replaylib.hindcast.warning_verification.verify import match_with_tolerance, verify_warnings
from replaylib.inputs import time_intervals, time_utils
from replaylib.stats.decisions import is_warning


@dataclass(frozen=True, eq=False, kw_only=True)
class SiteWarnings:
    """The intervals in which each level was in force, and the events that verify them.

    Attributes:
        rows: the ``warnings`` of ``verify_warnings``, of every level, with that as ``value``.
        events: the ``events`` of ``verify_warnings``.
        threshold: the lowest level that is a warning.
        no_warning_value: the level where no row is in force.
        settings: the hindcast's settings.
        utc_offset: the offset of the site's local time, in seconds.
    """

    rows: pd.DataFrame
    events: pd.DataFrame
    threshold: float
    no_warning_value: float
    settings: HindcastSettings
    utc_offset: int

    @cached_property
    def scores(self) -> WarningScores:
        """The verification at ``threshold``."""
        return self._verify_rows(self.threshold)

    def verify_threshold(self, multiple: float) -> WarningScores:
        """Verify the rows that reach ``multiple`` times ``threshold``."""
        return self.scores if multiple == 1 else self._verify_rows(multiple * self.threshold)

    def _verify_rows(self, threshold: float) -> WarningScores:
        rows = self.rows[is_warning(self.rows["value"], threshold)]
        return verify_warnings(rows, self.events, self.settings, self.utc_offset)

    @property
    def spans(self) -> np.ndarray:
        """The start and end of each period under warning."""
        rows = self.rows[is_warning(self.rows["value"], self.threshold)]
        return time_intervals.find_overlaps([rows[["start", "end"]].to_numpy()], min_count=1)

    def find_matched_levels(self, times: np.ndarray) -> np.ndarray:
        """Return the highest level that an event at each of ``times`` would match."""
        pairs = match_with_tolerance(self.rows, pd.DataFrame({"time": times}), self.settings)
        return self._compute_highest_levels(pairs, len(times))

    def find_levels_in_force(self, times: np.ndarray) -> np.ndarray:
        """Return the highest level in force at each of ``times``."""
        pairs = match_times(self.rows["start"].to_numpy(), self.rows["end"].to_numpy(), times)
        return self._compute_highest_levels(pairs, len(times))

    def split_steps(self, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Split the steps between ``edges`` into segments of constant level.

        Returns:
            The step index, the level and the seconds of each segment.
        """
        times = np.union1d(edges, self.rows[["start", "end"]].to_numpy().clip(edges[0], edges[-1]))
        steps = edges.searchsorted(times[:-1], side="right") - 1
        return steps, self.find_levels_in_force(times[:-1]), np.diff(times)

    def compute_lead_increments(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each match's level, and the hours of lead that it adds to the higher ones."""
        pairs = match_with_tolerance(self.rows, self.events, self.settings)
        levels = self.rows["value"].to_numpy()[pairs.warning]
        order = np.argsort(-levels)
        warning, event = pairs.select(order)
        lead_s = self.events["time"].to_numpy()[event] - self.rows["issue_time"].to_numpy()[warning]
        longest_s = pd.Series(lead_s.clip(0)).groupby(event).cummax()
        increments_s = longest_s - longest_s.groupby(event).shift(fill_value=0)
        return levels[order], increments_s.to_numpy() / time_utils.HOUR

    def _compute_highest_levels(self, pairs: Matches, time_count: int) -> np.ndarray:
        levels = np.full(time_count, float(self.no_warning_value))
        np.maximum.at(levels, pairs.event, self.rows["value"].to_numpy()[pairs.warning])
        return levels
