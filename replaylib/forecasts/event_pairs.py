"""Join forecasts of events to their outcomes: whether an event begins in the valid period."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from replaylib.forecasts.forecast_set import ForecastSet
from replaylib.forecasts.skill_report import SkillReport
from replaylib.stats.bootstrap import Resampler
from replaylib.stats.serial_correlation import assign_time_blocks


class OutcomeSource(Protocol):
    """Ground truth at one site."""

    def get_outcomes_between(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Return 1 if an event begins in [start, end), 0 if none does, and NaN if unknown."""


@dataclass(frozen=True, eq=False)
class EventPairs:
    """Forecasts of events, paired with their outcomes.

    Attributes:
        table: every forecast.
        outcome: 1 or 0 for each row; NaN if unknown, in which case the row is not scored.
        independent_events: the number of independent events in ``outcome``, if known.
        resamples: the number of bootstrap resamples per interval.
        seed: the bootstrap seed.
    """

    table: ForecastSet
    outcome: np.ndarray
    resamples: int
    seed: int
    independent_events: int | None = None
    _resamplers: dict[str, Resampler] = field(default_factory=dict, init=False)

    @classmethod
    def from_sites(
        cls,
        sites: Sequence[tuple[ForecastSet, OutcomeSource]],
        *,
        resamples: int,
        seed: int,
        independent_events: int | None = None,
    ) -> Self:
        """Pair each table of ``sites`` with its ground truth, and concatenate the results."""
        outcomes = [
            truth.get_outcomes_between(table.valid_start, table.valid_end) for table, truth in sites
        ]
        pooled = ForecastSet.concat([table for table, _ in sites])
        return cls(pooled, np.concatenate(outcomes), resamples, seed, independent_events)

    @cached_property
    def scored(self) -> ForecastSet:
        """The rows whose outcome is known."""
        rows = np.flatnonzero(np.isfinite(self.outcome))
        if len(rows) and rows[-1] - rows[0] == len(rows) - 1:  # Contiguous: a slice avoids a copy.
            return self.table.take(slice(rows[0], rows[-1] + 1))
        return self.table.take(rows)

    @cached_property
    def scored_outcome(self) -> np.ndarray:
        """Whether an event followed each scored row."""
        return self.outcome[np.isfinite(self.outcome)] == 1

    @property
    def n_unscored(self) -> int:
        return len(self.table) - len(self.scored)

    def build_resampler(self, blocks: np.ndarray) -> Resampler:
        """Build a block resampler from the per-row labels ``blocks``."""
        return Resampler(len(blocks), blocks=blocks, resamples=self.resamples, seed=self.seed)

    def get_resampler(self, model: str) -> Resampler:
        """Return the cached block resampler of ``model``.

        Blocks of issue times exceed the autocorrelation time of the outcome and of ``model``, so
        a model's intervals do not depend on the other models in the table.
        """
        if model not in self._resamplers:
            forecasts = self.scored.models[model].value
            blocks = assign_time_blocks(self.scored.issue_time, self.scored_outcome, forecasts)
            self._resamplers[model] = self.build_resampler(blocks)
        return self._resamplers[model]

    def compute_skill(self, model: str, *, reference: str, reference_name: str = "") -> SkillReport:
        """Score ``model``, with skill relative to the table's model ``reference``."""
        forecasts = self.scored.models[model]
        return SkillReport(
            forecast=forecasts.value,
            outcome=self.scored_outcome,
            resampler=self.get_resampler(model),
            is_probability=forecasts.kind == "probability",
            reference=self.scored.models[reference].value,
            reference_name=reference_name or reference,
            threshold=forecasts.threshold,
            known_events=self.independent_events,
        )
