"""The reports of all sources joined, and each source's coverage in space and time."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from replaylib.hindcast.catalogue import parse_time_span
from replaylib.hindcast.records.matching import EncodedReports
from replaylib.hindcast.records.read import EventRecord
from replaylib.inputs import time_utils
from replaylib.inputs.time_intervals import EMPTY_INTERVALS, find_overlaps

SiteHazard = tuple[str, str]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class JoinedRecords:
    """Independent sources, and the matching rules that ``build_catalogue`` documents.

    Attributes:
        sources: by name, the tables that count as one source.
        sites: the site names.
        same_hazard: maps each merged hazard to its target hazard.
        covers: the user-specified time span of each source.
        period: the time span to keep, if any.
        day_offset: the UTC offset of the reports' dates, in seconds.
    """

    sources: Mapping[str, Sequence[EventRecord]]
    sites: Sequence[str]
    within_h: float
    min_sources: int
    same_hazard: Mapping[str, str]
    covers: Mapping[str, np.ndarray]
    period: np.ndarray | None
    day_offset: int

    @property
    def within_s(self) -> int:
        return round(self.within_h * time_utils.HOUR)

    @cached_property
    def nearby_reports(self) -> pd.DataFrame:
        """The reports in the period at or near a site, sorted by site, hazard and time.

        ``start`` and ``end`` are in UTC. A report without a time of day spans its whole day.
        """
        parts = [
            record.reports.assign(source=name, is_gauge=record.is_gauge)
            for name, records in self.sources.items()
            for record in records
        ]
        reports = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
        events = reports["event"].tolist()
        reports = reports.assign(
            site=[event.site for event in events],
            own_hazard=[event.hazard for event in events],
            hazard=[self.same_hazard.get(event.hazard, event.hazard) for event in events],
            start=[parse_time_span(event.time, self.day_offset)[0] for event in events],
            end=[parse_time_span(event.time, self.day_offset)[1] for event in events],
            is_day=[event.is_dated_by_day for event in events],
            counts=[event.has_exact_day and not event.doubt for event in events],
        ).astype(
            {"day": np.int64, "start": np.int64, "end": np.int64, "is_day": bool, "counts": bool}
        )
        if self.period is not None:
            [[first, last]] = self.period - self.day_offset
            reports = reports[(reports["end"] > first) & (reports["start"] < last)]
        return reports.sort_values(
            ["site", "hazard", "start", "end", "source", "id"], ignore_index=True
        )

    def select_eligible_reports(self, radii: float = 1) -> pd.DataFrame:
        """Return the reports within ``radii`` site radii that can corroborate an event."""
        reports = self.nearby_reports
        return reports[reports["counts"] & (reports["radii"] <= radii)]

    @cached_property
    def reports(self) -> pd.DataFrame:
        """The reports at the sites, each with the ``number`` of its event.

        A doubtful report is attached to an event that it follows within the window, but does not
        count as a source. Other doubtful reports, and those without an exact day, are separate
        events.
        """
        eligible = self.select_eligible_reports()
        eligible["number"] = EncodedReports.from_frame(eligible).cluster_events(self.within_s)
        ineligible = self.nearby_reports[
            ~self.nearby_reports["counts"] & (self.nearby_reports["radii"] <= 1)
        ]
        key_columns = ["site", "hazard"]
        nearest = pd.merge_asof(
            ineligible[[*key_columns, "start"]]
            .astype(dict.fromkeys(key_columns, str))
            .reset_index()
            .sort_values("start"),
            eligible[[*key_columns, "start", "number"]]
            .astype(dict.fromkeys(key_columns, str))
            .sort_values("start", kind="stable"),
            on="start",
            by=key_columns,
            tolerance=self.within_s,
            direction="backward",
        ).set_index("index")["number"]
        has_day = np.array([event.has_exact_day for event in ineligible["event"]], bool)
        standalone_numbers = len(eligible) + ineligible.groupby([*key_columns, "time"]).ngroup()
        number = (
            nearest.reindex(ineligible.index)
            .where(has_day)
            .fillna(standalone_numbers)
            .astype(np.int64)
        )
        return pd.concat([eligible, ineligible.assign(number=number)])

    @cached_property
    def coverage_by_source(self) -> dict[SiteHazard, dict[str, np.ndarray]]:
        """For each site and hazard, the time spans that each source covers.

        A table covers its first report to its last, extended by one window on each side.
        """
        margin = -(-self.within_s // time_utils.DAY) * time_utils.DAY * np.array([-1, 1])
        coverage: dict[SiteHazard, dict[str, np.ndarray]] = {}
        for name, records in sorted(self.sources.items()):
            for record in records:
                hazards = {self.same_hazard.get(hazard, hazard) for hazard in record.hazards}
                for site, hazard in itertools.product(record.coverage, hazards):
                    if record.is_gauge:
                        spans = _clip_spans(record.coverage[site], self.covers.get(name))
                    else:
                        spans = self.covers.get(name, record.coverage[site] + margin)
                    by_source = coverage.setdefault((site, hazard), {})
                    parts = [by_source.get(name, EMPTY_INTERVALS), _clip_spans(spans, self.period)]
                    by_source[name] = find_overlaps(parts, min_count=1)
        return dict(sorted(coverage.items()))

    def find_source_spans(self, source: str) -> np.ndarray:
        """Return the time spans that ``source`` covers for at least one site and hazard."""
        spans = [
            by_source[source]
            for by_source in self.coverage_by_source.values()
            if source in by_source
        ]
        return find_overlaps(spans, min_count=1)

    @cached_property
    def joint_coverage(self) -> dict[SiteHazard, np.ndarray]:
        """For each site and hazard, the time spans that at least ``min_sources`` sources cover."""
        coverage = {
            site_hazard: find_overlaps(list(by_source.values()), min_count=self.min_sources)
            for site_hazard, by_source in self.coverage_by_source.items()
        }
        return {
            site_hazard: covered_spans
            for site_hazard, covered_spans in coverage.items()
            if len(covered_spans)
        }


def _clip_spans(source_spans: np.ndarray, limits: np.ndarray | None) -> np.ndarray:
    return source_spans if limits is None else find_overlaps([source_spans, limits], min_count=2)
