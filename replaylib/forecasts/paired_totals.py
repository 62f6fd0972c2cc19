"""Align two reports' totals, and compute paired score differences on their shared cases."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from replaylib.forecasts.scorecard import POOLED_GROUP, ROUNDING_TOLERANCE
from replaylib.forecasts.totals import PartitionedScore, Totals
from replaylib.inputs.names import normalize_label
from replaylib.stats import small_sample
from replaylib.stats.bootstrap import Resampler
from replaylib.stats.estimate import Estimate
from replaylib.stats.metrics import ScoreOrientation
from replaylib.stats.serial_correlation import assign_time_blocks

_SPLIT_LABELS = {"time": "time", "block": "named blocks", "row": "row"}


class ScoreDifference(NamedTuple):
    """One score of two reports, on their shared cases.

    Attributes:
        score: the score's name.
        group: the site, lead or other group; or ``all``.
        n: the number of shared cases.
        a, b: each report's score on them.
        difference: ``b`` minus ``a``, with its paired interval.
        better: ``A`` or ``B``, if the interval excludes 0 and the sample is large enough. For
            several sites, ``compare`` replaces it with the result of the pooled skill score.
    """

    score: str
    group: str
    n: int
    a: float
    b: float
    difference: Estimate
    better: str | None


class TotalsComparison(NamedTuple):
    """The score differences, pooled first; or the ``reason`` why there are none."""

    differences: tuple[ScoreDifference, ...] = ()
    reason: str | None = None


def pair_totals(a: Totals, b: Totals, *, resamples: int, seed: int) -> TotalsComparison:
    """Compare ``a`` and ``b`` on the partitions that contain identical cases in both."""
    if a.split != b.split:
        split_a, split_b = _SPLIT_LABELS[a.split], _SPLIT_LABELS[b.split]
        return TotalsComparison(reason=f"A knows its cases by {split_a} and B by {split_b}")
    aligned = align_totals(a, b)
    partitions_a, partitions_b = aligned.a, aligned.b
    shared = partitions_a.index
    if shared.empty:
        return TotalsComparison(reason="no span of time, or block, holds the same cases in both")
    if (partitions_a["truth"] != partitions_b["truth"]).any():
        # Keeping only the matching partitions would select cases by their outcome.
        return TotalsComparison(reason="A and B were judged against different truths")
    shares_all_cases = sum(a.n) == sum(b.n) == partitions_a["n"].sum()
    score_names_b = {score.name for score in b.scores}
    scores = [score for score in a.scores if score.name in score_names_b]
    if not scores:
        return TotalsComparison(reason="they keep no score in common")
    main_score = scores[0]
    if main_score.needs_all and not shares_all_cases:  # Do not fall back to a secondary score.
        return TotalsComparison(
            reason=f"they share only some cases, and {main_score.name} needs them all"
        )
    scores = [score for score in scores if shares_all_cases or not score.needs_all]

    def compute_differences(
        group: str, rows: np.ndarray, selected_scores: list[PartitionedScore]
    ) -> list[ScoreDifference]:
        shared_partitions = aligned.select_rows(rows)
        resampler = shared_partitions.build_resampler(
            selected_scores, a.split == "time", resamples=resamples, seed=seed
        )
        results = [
            shared_partitions.compute_difference(score, group, resampler)
            for score in selected_scores
        ]
        return [item for item in results if item is not None]

    results = compute_differences(POOLED_GROUP, np.full(len(shared), True), scores)
    if not results or results[0].score != main_score.name:
        return TotalsComparison(
            reason=f"{main_score.name} is undefined on the cases that they share"
        )
    groups = shared.get_level_values("group")
    if groups.nunique() > 1 and not main_score.needs_all:
        for name in dict.fromkeys(a.group):
            if normalize_label(name) in groups:
                results += compute_differences(name, groups == normalize_label(name), [main_score])
    return TotalsComparison(tuple(results))


def align_totals(a: Totals, b: Totals) -> SharedPartitions:
    """Return the partitions that contain identical cases in ``a`` and ``b``."""
    by_group = not set(map(normalize_label, set(a.group))).isdisjoint(map(normalize_label, b.group))
    partitions_a, partitions_b = (
        _merge_partitions(item, max(a.power, b.power), by_group) for item in (a, b)
    )
    shared = partitions_a.index.intersection(partitions_b.index)
    block_length = (
        max(a.block_length, b.block_length) if a.block_length and b.block_length else None
    )
    return SharedPartitions(partitions_a.loc[shared], partitions_b.loc[shared], block_length)


def _merge_partitions(totals: Totals, power: int, by_group: bool) -> pd.DataFrame:
    """Merge partitions into spans of ``2**power``, indexed by group, site, span and case hash."""
    columns = {
        "group": [normalize_label(name) for name in totals.group] if by_group else POOLED_GROUP,
        "site": [normalize_label(name) for name in totals.site] if totals.site else POOLED_GROUP,
        "span": [span >> (power - totals.power) for span in totals.span],
        "n": totals.n,
        "cases": totals.cases,
        "truth": totals.truth,
        "events": np.nan if totals.events is None else totals.events,
    }
    for score in totals.scores:
        columns[f"{score.name} values"] = score.values
        columns[f"{score.name} over"] = totals.n if score.over is None else score.over
    partitions = pd.DataFrame(columns).groupby(["group", "site", "span"]).sum(min_count=1)
    partitions["time"] = np.ldexp(partitions.index.get_level_values("span").to_numpy(), power)
    partitions[["cases", "truth"]] %= 2**32
    return partitions.set_index("cases", append=True)


class SharedPartitions(NamedTuple):
    """The shared partitions, with each report's values, and any stored ``block_length``."""

    a: pd.DataFrame
    b: pd.DataFrame
    block_length: float | None

    def select_rows(self, rows: np.ndarray) -> SharedPartitions:
        """Return the partitions at ``rows``: indices, or a mask."""
        return self._replace(a=self.a.iloc[rows], b=self.b.iloc[rows])

    def build_resampler(
        self, scores: list[PartitionedScore], is_temporal: bool, *, resamples: int, seed: int
    ) -> Resampler:
        """Build a resampler of spans; for time spans, of blocks that cover the autocorrelation."""
        spans = self.a.index.get_level_values("span").to_numpy()
        blocks, _ = pd.factorize(spans, sort=True)
        if is_temporal:
            scores_a, scores_b = (
                values[f"{scores[0].name} values"] / values["n"] for values in (self.a, self.b)
            )
            series = [scores_a, scores_b, scores_b - scores_a]
            blocks = assign_time_blocks(
                self.a["time"].to_numpy(),
                *(values.to_numpy() for values in series),
                block_length=self.block_length,
            )
        return Resampler(len(spans), blocks=blocks, resamples=resamples, seed=seed)

    def compute_difference(
        self, score: PartitionedScore, group: str, resampler: Resampler
    ) -> ScoreDifference | None:
        """Compute B - A; ``None`` if ``score`` is undefined, like lead time without events."""
        scores_a, scores_b = (
            resample_score(partitions, score, resampler) for partitions in (self.a, self.b)
        )
        columns, n = [f"{score.name} values", f"{score.name} over"], int(self.a["n"].sum())
        if not np.isfinite(scores_a[0] + scores_b[0]):
            return None
        sample_size, sample_unit = self.count_independent_samples()
        max_differences = (self.a[columns] - self.b[columns]).abs().max()
        if (max_differences <= ROUNDING_TOLERANCE * self.a[columns].abs().max()).all():
            difference = Estimate(0.0, (0.0, 0.0), "the same throughout")
        else:
            difference = resampler.estimate_statistic(scores_b - scores_a)
            if sample_size < small_sample.MIN_EVENTS_FOR_INTERVAL:
                reason = (
                    f"an interval needs {small_sample.MIN_EVENTS_FOR_INTERVAL} {sample_unit}, "
                    f"not {sample_size}"
                )
                difference = small_sample.drop_interval(difference, reason)
        has_enough_samples = sample_size >= small_sample.MIN_EVENTS_FOR_VERDICT
        better = _select_better_report(difference, score.better) if has_enough_samples else None
        return ScoreDifference(
            score.name, group, n, float(scores_a[0]), float(scores_b[0]), difference, better
        )

    def count_independent_samples(self) -> tuple[int, str]:
        """Return the number of independent samples, and the name of their unit."""
        if self.a["events"].isna().any() or self.b["events"].isna().any():
            return self.a.index.get_level_values("span").nunique(), "times or blocks"
        return round(
            min(partitions["events"].sum() for partitions in (self.a, self.b))
        ), "independent events"


def resample_score(
    partitions: pd.DataFrame | Mapping[str, Any], score: PartitionedScore, resampler: Resampler
) -> np.ndarray:
    """Compute ``score`` on the sample (index 0) and on each resample."""
    numerator, denominator = (
        resampler.compute_totals(np.asarray(partitions[f"{score.name} {suffix}"]))
        for suffix in ("values", "over")
    )
    return (numerator / np.where(denominator, denominator, np.nan)) ** score.exponent


def _select_better_report(difference: Estimate, direction: ScoreOrientation) -> str | None:
    if direction == "neither" or difference.interval is None:
        return None
    low, high = difference.interval
    if low <= 0 <= high:
        return None
    b_is_higher = low > 0
    return "B" if b_is_higher == (direction == "higher") else "A"
