"""Convert matched reports to catalogue fields, and those to a YAML file."""

import hashlib
import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from replaylib.atomic_write import write_atomically
from replaylib.errors import InputError
from replaylib.hindcast.catalogue import SEVERITIES, Catalogue, normalize_time, parse_time_span
from replaylib.hindcast.records.joined import JoinedRecords
from replaylib.inputs import time_intervals, time_utils

CatalogueFields = dict[str, Any]

MAX_EVENTS = 70_000  # Approximately the YAML reader's size limit.
_CHECKSUM_PREFIX = "# Built by replaylib, which replaces this file only while it has the SHA-256 "


def build_catalogue_fields(joined: JoinedRecords, metadata: CatalogueFields) -> CatalogueFields:
    """Return the fields of the catalogue file, in its order. ``None`` values are omitted."""
    labels = {
        hazard: label
        for name in sorted(joined.sources)
        for record in joined.sources[name]
        for hazard, label in record.hazards.items()
    }
    spans = np.concatenate([time_intervals.EMPTY_INTERVALS, *joined.joint_coverage.values()])
    period = np.array([spans.min(), spans.max()] if len(spans) else [])
    sites: dict[str, list[str]] = {site: [] for site in sorted(joined.sites)}
    gaps = []
    for (site, hazard), site_spans in joined.joint_coverage.items():
        sites[site].append(labels.get(hazard, hazard))
        gaps += [
            {"site": site, "hazard": labels.get(hazard, hazard), "period": format_date_range(gap)}
            for gap in time_intervals.find_gaps(site_spans, period)
        ]
    sentences = [
        f"From {', '.join(sorted(joined.sources))}.",
        f"Reports of a hazard at a site within {joined.within_h:g} h are one event.",
        *(f"{alias} counts as {target}." for alias, target in joined.same_hazard.items()),
    ]
    return _drop_none(
        {
            "format_version": 1,
            **metadata,
            "description": " ".join(sentences),
            "period": format_date_range(period) if len(period) else None,
            "sites": sites,
            "gaps": gaps or None,
            "events": [_merge_reports(reports, labels) for reports in _group_by_event(joined)],
        }
    )


def _drop_none(fields: CatalogueFields) -> CatalogueFields:
    return {name: value for name, value in fields.items() if value is not None}


def _group_by_event(joined: JoinedRecords) -> list[list[Any]]:
    """Return each event's reports as named tuples, with the events in order of time."""
    event_count = joined.reports["number"].nunique()
    if event_count > MAX_EVENTS:
        raise InputError(
            f"{event_count:,} events; the limit is {MAX_EVENTS:,}. Keep fewer sites or years"
        )
    rows = joined.reports.sort_values("number", kind="stable").itertuples()
    events = [list(reports) for _, reports in itertools.groupby(rows, attrgetter("number"))]
    get_sort_key = attrgetter("start", "site", "hazard", "time")
    return sorted(events, key=lambda reports: get_sort_key(reports[0]))


def format_date_range(edges: np.ndarray) -> list[str]:
    """Return the first and last date of the half-open interval ``edges``."""
    return time_utils.to_datetime64([edges[0], edges[1] - 1]).astype("M8[D]").astype(str).tolist()


def _merge_reports(reports: Sequence[Any], hazard_labels: Mapping[str, str]) -> CatalogueFields:
    """Merge ``reports``: the earliest time and position, the maximum magnitude and fatalities."""
    eligible = [report for report in reports if report.counts] or reports
    first, events = eligible[0], [report.event for report in eligible]
    last = max((report.last for report in reports), key=_parse_end_time)
    severities = filter(None, (event.documented_severity for event in events))
    is_severity_stated = any(event.severity for event in events)  # Else it follows from fatalities.
    return _drop_none(
        {
            "time": first.time,
            "site": first.site,
            "hazard": hazard_labels.get(first.hazard, first.hazard),
            "sources": sorted({report.source for report in eligible}),
            "source_ids": {
                source: list(dict.fromkeys(r.id for r in reports if r.source == source))
                for source in sorted({report.source for report in reports})
            },
            "last_report": None if last == first.time else last,
            "lat": round(first.event.lat, 4),
            "lon": round(first.event.lon, 4),
            **_select_magnitudes(eligible),
            "severity": max(severities, key=SEVERITIES.index) if is_severity_stated else None,
            "fatalities": max(
                (e.fatalities for e in events if e.fatalities is not None), default=None
            ),
            "place": next((event.place for event in events if event.place), None),
            "doubt": first.event.doubt,
        }
    )


def _select_magnitudes(reports: Sequence[Any]) -> CatalogueFields:
    """Return the magnitude and its band: a gauge's, or else the largest of the event's hazard."""
    sized = [r for r in reports if r.event.magnitude is not None and r.own_hazard == r.hazard]
    if not sized:
        return {}
    largest = max(sized, key=attrgetter("is_gauge", "event.magnitude")).event
    band = largest.model_dump(include={"magnitude", "magnitude_low", "magnitude_high"})
    return {name: value and float(f"{value:.6g}") for name, value in band.items()}


def _parse_end_time(time: str) -> int:
    return parse_time_span(normalize_time(time)[0])[1]


def serialize_catalogue(fields: CatalogueFields, catalogue: Catalogue, min_sources: int) -> str:
    """Serialize ``fields``, with a comment on each event that a hindcast excludes."""
    dump_yaml: Callable[..., Any] = partial(
        yaml.dump,
        Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper),
        width=100,
        sort_keys=False,
        default_flow_style=None,
        allow_unicode=True,
    )
    parts = [dump_yaml({name: value for name, value in fields.items() if name != "events"})]
    parts.append("events:\n" if catalogue.events else "events: []\n")
    for event, event_values in zip(catalogue.events, fields["events"], strict=True):
        reason = event.get_exclusion_reason(min_sources)
        if reason and len(event.source_ids or ()) > len(event.sources):
            reason += "; the report of another is in doubt"
        if reason:
            parts.append(f"# Left out: {'it is in doubt' if event.doubt else reason}.\n")
        parts.append(dump_yaml([event_values]))
    body = "".join(parts)
    return _format_checksum_line(body.encode()) + body


def write_catalogue(text: str, file: Path) -> None:
    """Write ``text`` to ``file``. Never overwrite a file that the user wrote or edited."""
    if file.is_dir() or not file.parent.is_dir():
        raise InputError(f"{file}: expected a file path in an existing directory")
    if file.suffix.lower() not in {".yaml", ".yml"}:
        raise InputError(f"{file}: a catalogue's name must end in .yaml")
    if file.exists():
        first_line, _, body = file.read_bytes().partition(b"\n")
        if first_line + b"\n" != _format_checksum_line(body).encode():
            raise InputError(
                f"{file} exists, and replaylib did not write it or it was edited; "
                "choose another name"
            )
    write_atomically(file, text.encode())


def _format_checksum_line(body: bytes) -> str:
    return f"{_CHECKSUM_PREFIX}{hashlib.sha256(body).hexdigest()[:16]}.\n"
