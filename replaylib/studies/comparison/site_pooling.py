"""The better report across several sites, decided so that no single site dominates."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from replaylib.forecasts.paired_totals import ScoreDifference
from replaylib.forecasts.scorecard import POOLED_GROUP, PairedSkill, Scorecard, SiteCounts
from replaylib.studies.comparison.stored_report import StoredReport

_REPORT_NAMES = {1: "B", -1: "A"}
_SIGNS = {"B": 1, "A": -1, None: 0}


class SitePooling(NamedTuple):
    """The ``differences``, and for several sites the main score's site counts and pooled skill."""

    differences: list[ScoreDifference]
    sites: SiteCounts | None = None
    skill: PairedSkill | None = None


def pool_sites(
    differences: Sequence[ScoreDifference], scorecard: Scorecard, a: StoredReport, b: StoredReport
) -> SitePooling:
    """Decide the ``better`` report of each of ``differences`` again, if there are several sites.

    The skill in ``scorecard`` decides for a quantity. An event score, or totals without sites, keep
    their result unless most sites contradict it.
    """
    if not differences or a.totals is None:
        return SitePooling([])
    cells = {(c.metric.name, c.group): c for c in scorecard.cells if "site" not in c.keys}
    main_cell = cells.get((differences[0].score, POOLED_GROUP))
    has_site_totals = main_cell is not None and main_cell.sites.total > 1
    is_skill_pooled = has_site_totals and a.totals.events is None

    def count_sites(item: ScoreDifference) -> SiteCounts:
        if has_site_totals and (item.score, item.group) in cells:
            return cells[item.score, item.group].sites
        return _count_reported_sites(a, b, item)

    def decide_better(item: ScoreDifference) -> ScoreDifference:
        sign = count_sites(item).filter_sign(_SIGNS[item.better])
        if is_skill_pooled:
            cell = cells.get((item.score, item.group))
            sign = cell.get_sign() if cell else 0
        return item._replace(better=_REPORT_NAMES.get(sign))

    sites = count_sites(differences[0])
    return SitePooling(
        list(map(decide_better, differences)),
        sites if sites.total > 1 else None,
        main_cell if is_skill_pooled else None,
    )


def _count_reported_sites(a: StoredReport, b: StoredReport, item: ScoreDifference) -> SiteCounts:
    """Count sites from the losses in the results' ``by_site``, which version 1 totals lack."""
    losses_a, losses_b = (_read_site_losses(report.record["result"], item) for report in (a, b))
    gains = [losses_a[site] - losses_b[site] for site in losses_a.keys() & losses_b.keys()]
    return SiteCounts(sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains), len(gains))


def _read_site_losses(result: dict[str, Any], item: ScoreDifference) -> dict[str, float]:
    """Read the score and lead of ``item`` at each site of an evaluation's ``result``."""
    losses, sites = {}, result.get("by_site") if "by_lead" in result else None
    for site in sites if isinstance(sites, list) else ():
        match site:
            case {"site": str(name), "by_lead": list(leads)}:
                records = {f"lead {lead['lead_h']} h": lead for lead in leads}
                loss = (records | {POOLED_GROUP: site}).get(item.group, {}).get(item.score)
                if loss is not None:
                    losses[name] = loss
    return losses
