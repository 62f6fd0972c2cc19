"""Verification of forecasts of K ordered levels: the K-by-K table and the Gerrity score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from replaylib.stats import small_sample
from replaylib.stats.bootstrap import Resampler
from replaylib.stats.estimate import Estimate


@dataclass(frozen=True, eq=False)
class CategoricalScores:
    """Zero-based ``forecast`` and ``observed`` levels, and the ``names`` of the levels."""

    forecast: np.ndarray
    observed: np.ndarray
    names: tuple[str, ...]
    resampler: Resampler

    @cached_property
    def counts(self) -> np.ndarray:
        """The contingency table: one row per forecast level, one column per observed level."""
        k = len(self.names)
        return np.bincount(k * self.forecast + self.observed, minlength=k * k).reshape(k, k)

    @cached_property
    def gerrity(self) -> Estimate:
        """The Gerrity (1992) score: 1 for a perfect forecast, 0 for a constant or random one.

        It is the mean of the Peirce scores at the K - 1 level boundaries. A boundary with no
        observation on one side has no score, and is excluded.

        >>> levels = np.array([0, 1, 2, 2])
        >>> CategoricalScores(levels, levels, ("a", "b", "c"), Resampler(4, resamples=0)).gerrity
        1
        """
        boundaries = range(self.observed.min() + 1, self.observed.max() + 1)
        if not boundaries:
            return Estimate(None, reason="only one level was observed")
        totals, scores = self.resampler.compute_totals, []
        for level in boundaries:
            forecast_exceeds, observed_exceeds = self.forecast >= level, self.observed >= level
            events = totals(observed_exceeds)
            with np.errstate(divide="ignore", invalid="ignore"):
                false_alarm_rate = totals(forecast_exceeds & ~observed_exceeds) / (
                    self.resampler.row_counts - events
                )
                scores.append(
                    totals(forecast_exceeds & observed_exceeds) / events - false_alarm_rate
                )
        score = self.resampler.estimate_statistic(np.mean(scores, axis=0))
        min_block_count = min(
            self.resampler.count_blocks(self.observed == extreme)
            for extreme in self._extreme_levels
        )
        if min_block_count < small_sample.MIN_EVENTS_FOR_INTERVAL:
            requirement = (
                f"{small_sample.MIN_EVENTS_FOR_INTERVAL} independent cases of each outermost level"
            )
            return small_sample.drop_interval(
                score, f"an interval needs {requirement}, not {min_block_count}"
            )
        return score

    @property
    def _extreme_levels(self) -> tuple[int, int]:
        return self.observed.min(), self.observed.max()

    def to_dict(self) -> dict[str, object]:
        """Return the level names, the contingency table and the score under their JSON keys."""
        return {"names": self.names, "counts": self.counts, **self.gerrity.to_flat_dict("gerrity")}

    def to_display_rows(self) -> list[dict[str, object]]:
        """Format the contingency table as rows for display."""
        return [
            {"forecast": name} | {f"observed {n}": c for n, c in zip(self.names, row, strict=True)}
            for name, row in zip(self.names, self.counts.tolist(), strict=True)
        ]
