"""The scorecard of two reports, from the totals that they store."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from replaylib.forecasts.paired_totals import SharedPartitions, align_totals, resample_score
from replaylib.forecasts.scorecard import PairedGroup, Scorecard, ScorecardMetric
from replaylib.forecasts.totals import PartitionedScore, Totals
from replaylib.inputs.names import normalize_label
from replaylib.stats.indexing import sort_into_groups
from replaylib.stats.jackknife import Jackknife
from replaylib.stats.metrics import Metric
from replaylib.stats.serial_correlation import assign_paired_blocks


def build_totals_scorecard(
    a: Totals, b: Totals, declared: Mapping[str, Metric], *, is_tested: bool
) -> Scorecard:
    """Build the scorecard of B over A: for all shared cases, each group and each site.

    ``a`` and ``b`` must be pairable. ``declared`` has the known metrics, by name.
    """
    if a.by_site and b.by_site and len(align_totals(a.by_site, b.by_site).a):
        a, b = a.by_site, b.by_site
    shared, names_b = align_totals(a, b), {score.name for score in b.scores}
    scores = [
        score
        for score in a.scores
        if score.name in names_b
        and score.better != "neither"
        and (score.name not in declared or declared[score.name].has_skill_score)
    ]
    shares_all_cases = sum(a.n) == sum(b.n) == shared.a["n"].sum()
    groups = []
    for keys, rows in _iter_groups(a, shared):
        selected = [s for s in scores if not s.needs_all or (shares_all_cases and not keys)]
        metrics = [
            ScorecardMetric(
                s.name, declared[s.name].title if s.name in declared else s.name, s.better
            )
            for s in selected
        ]
        if selected:
            group = _score_group(shared.select_rows(rows), selected, metrics, keys, a)
            groups.append(group if is_tested else group._replace(independent_count=0))
    return Scorecard.from_groups("B", groups)


def _iter_groups(
    totals: Totals, shared: SharedPartitions
) -> Iterator[tuple[dict[str, str], np.ndarray]]:
    """Yield the keys and partition indices of all cases, then of each group and of each site."""
    yield {}, np.arange(len(shared.a))
    partitions = shared.a.index.to_frame(index=False)
    for key, names in (("group", totals.group), ("site", totals.site or [])):
        indices = partitions.groupby(key).indices
        if key == "site" and partitions.groupby("group")["site"].nunique().max() == 1:
            return  # The groups are already split by site.
        for name in dict.fromkeys(names):
            if len(indices) > 1 and normalize_label(name) in indices:
                yield {key: name}, indices[normalize_label(name)]


def _score_group(
    shared: SharedPartitions,
    scores: Sequence[PartitionedScore],
    metrics: Sequence[ScorecardMetric],
    keys: Mapping[str, str],
    totals: Totals,
) -> PairedGroup:
    spans, site = (shared.a.index.get_level_values(level) for level in ("span", "site"))
    site, blocks = pd.factorize(site)[0], pd.factorize(spans, sort=True)[0]
    systems = [{name: side[name].to_numpy(float) for name in side} for side in (shared.b, shared.a)]
    if totals.split == "time":
        losses = np.array([side[f"{scores[0].name} values"] / side["n"] for side in systems])
        blocks = assign_paired_blocks(
            shared.a["time"].to_numpy(), site, losses, shared.block_length
        )

    def replicate_scores(rows: np.ndarray | slice) -> np.ndarray:
        jackknife = Jackknife(blocks[rows], int(blocks.max()) + 1)
        subsets = [{name: values[rows] for name, values in side.items()} for side in systems]
        return np.array([[resample_score(side, s, jackknife) for s in scores] for side in subsets])

    order, slices = sort_into_groups(site)
    pooled = replicate_scores(slice(None))
    replicates = np.stack([replicate_scores(order[part]) for part in slices.values()], axis=2)
    site_values = replicates[..., 0]
    if totals.events is not None:
        # Event scores have no unit. At a site without events, skill would reward never warning.
        replicates = pooled[:, :, np.newaxis]
        site_values = site_values[..., np.bincount(site, systems[0]["events"]) > 0]
    return PairedGroup(
        reference="A",
        keys=keys,
        metrics=metrics,
        sample_size=int(shared.a["n"].sum()),
        independent_count=shared.count_independent_samples()[0],
        values=pooled[..., 0],
        site_values=site_values,
        replicates=replicates,
    )
