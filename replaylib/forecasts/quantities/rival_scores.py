"""The declared metrics of the tested system and of a rival, paired by group for a scorecard."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from replaylib.forecasts.quantities.scores import ForecastPairs, QuantityScores
from replaylib.forecasts.scorecard import PairedGroup, ScorecardMetric
from replaylib.stats.indexing import sort_into_groups
from replaylib.stats.jackknife import Jackknife, ReplicatedEstimate
from replaylib.stats.metrics import Metric, Output, Score
from replaylib.stats.serial_correlation import assign_paired_blocks

type Group = tuple[Mapping[str, str], np.ndarray]  # The label for each key, and the row indices.


def split_rows(labels: Mapping[str, pd.Categorical], row_count: int) -> list[Group]:
    """Group rows by each combination of ``labels``. A row with a missing label is in no group."""
    rows, codes = np.arange(row_count), np.zeros(row_count, np.int64)
    for column in labels.values():
        column_codes = column.codes[rows]
        codes = (codes * len(column.categories) + column_codes)[column_codes >= 0]
        rows = rows[column_codes >= 0]
    order, slices = sort_into_groups(pd.factorize(codes, sort=True)[0])
    groups = (rows[order[part]] for part in slices.values())
    return [({key: str(labels[key][group[0]]) for key in labels}, group) for group in groups]


class RivalScorer:
    """Scores a ``model`` and a ``rival`` on the forecasts that both have.

    Each is the same pairs with that system as the tested one. ``metrics`` has every declared metric
    with a skill score that is defined for both, the main one first.
    """

    def __init__(self, model: ForecastPairs, rival: ForecastPairs, *, is_tested: bool) -> None:
        self._pairs, self._systems, self._is_tested = model, (model, rival), is_tested
        self._is_shared = ~np.isnan(rival.summary.crps)
        self._rows = np.flatnonzero(self._is_shared)

    @cached_property
    def metrics(self) -> list[Metric]:
        samples = [QuantityScores(system, self._rows) for system in self._systems]
        metrics = [
            score.metric
            for score in samples[0].select_scores(Output.SUMMARY).values()
            if score.metric.has_skill_score
            and all(Score(score.metric, sample).estimate.value is not None for sample in samples)
        ]
        return sorted(metrics, key=lambda metric: not metric.is_main)

    def score_groups(
        self, groups: Iterable[Group], metrics: Sequence[Metric] | None = None
    ) -> Iterator[PairedGroup]:
        """Yield the ``metrics``, by default all, of each of ``groups`` that has shared rows."""
        for keys, rows in groups:
            if len(shared_rows := rows[self._is_shared[rows]]):
                yield self._score_group(shared_rows, keys, metrics or self.metrics)

    def _score_group(
        self, rows: np.ndarray, keys: Mapping[str, str], metrics: Sequence[Metric]
    ) -> PairedGroup:
        site, times = pd.factorize(self._pairs.site[rows])[0], self._pairs.issue_time[rows]
        losses = np.array([system.summary.crps[rows] for system in self._systems])
        blocks = assign_paired_blocks(times, site, losses)
        block_count = int(blocks.max()) + 1
        order, slices = sort_into_groups(site)
        by_site = [
            self._replicate(rows[order[part]], Jackknife(blocks[order[part]], block_count), metrics)
            for part in slices.values()
        ]
        pooled = by_site[0]
        if len(by_site) > 1:
            pooled = self._replicate(rows, Jackknife(np.zeros_like(blocks), 1), metrics)
        replicates = np.stack(by_site, axis=2)
        sample_sizes = [metric.sample_size(QuantityScores(self._pairs, rows)) for metric in metrics]
        return PairedGroup(
            reference=self._systems[1].table.tested_model,
            keys=keys,
            metrics=[ScorecardMetric(item.name, item.title, item.better) for item in metrics],
            sample_size=len(rows),
            independent_count=np.minimum(
                sample_sizes, len(pd.unique(times)) if self._is_tested else 0
            ),
            values=pooled[..., 0],
            site_values=replicates[..., 0],
            replicates=replicates,
        )

    def _replicate(
        self, rows: np.ndarray, jackknife: Jackknife, metrics: Sequence[Metric]
    ) -> np.ndarray:
        """Return the scores of ``rows`` by system, metric and replicate; NaN where undefined."""
        replicates = np.full((2, len(metrics), jackknife.n_units + 1), np.nan)
        with np.errstate(divide="ignore", invalid="ignore"):
            for system, system_replicates in zip(self._systems, replicates, strict=True):
                scores = QuantityScores(system, rows)
                vars(scores)["resampler"] = jackknife  # Sets the cached property.
                for metric, values in zip(metrics, system_replicates, strict=True):
                    estimate = Score(metric, scores).estimate
                    if isinstance(estimate, ReplicatedEstimate):
                        values[:] = estimate.replicates
                    elif estimate.value is not None:  # It did not use the resampler: no test.
                        values[0] = estimate.value
        return replicates
