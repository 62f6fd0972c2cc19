"""Read a record's reports from an event table or a gauge."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from replaylib.errors import InputError, format_suggestion
from replaylib.forecasts.thresholds import NamedThreshold
from replaylib.hindcast.catalogue import (
    FIELD_SYNONYMS,
    CatalogueEvent,
    normalize_hazard,
    parse_time_span,
)
from replaylib.hindcast.catalogue_file import (
    list_column_names,
    parse_events,
    read_catalogue_times,
    read_event_fields,
)
from replaylib.hindcast.circles import SiteCircles
from replaylib.hindcast.forcing.read import read_forcing
from replaylib.hindcast.forcing.series import DISCHARGE, Forcing
from replaylib.hindcast.gauge import GaugeEvents, build_gauge_truth
from replaylib.inputs import time_utils
from replaylib.inputs.column_specs import ANY_SITE, HAZARD, LATITUDE, LONGITUDE, SITE, ColumnSpec
from replaylib.inputs.column_summary import ColumnSummary, get_source_name, summarize_columns
from replaylib.inputs.names import normalize_column_name
from replaylib.inputs.reading import Reading
from replaylib.inputs.schema import (
    TableSchema,
    has_positions,
    read_column,
    read_positions,
    read_table,
)
from replaylib.inputs.sources import TableSource
from replaylib.inputs.tables import Table
from replaylib.inputs.time_intervals import EMPTY_INTERVALS, find_overlaps
from replaylib.inputs.times import TIME_HEADERS, TimezoneInfo

MAX_RADII = 2  # Reports within this many radii are kept, for the sensitivity analysis.
_ID = ColumnSpec("id", ("event_id", "report_id", "record_id", "source_id"), "text")
_SITE = replace(ANY_SITE.prefer(*SITE.names, "sub_basin"), dtype="name")
_DETAIL_COLUMNS = (
    "place",
    "magnitude",
    "magnitude_low",
    "magnitude_high",
    "severity",
    "fatalities",
    "doubt",
)
_SCHEMA = TableSchema(
    "the record",
    [_ID, HAZARD, _SITE, LATITUDE, LONGITUDE, *_DETAIL_COLUMNS, *FIELD_SYNONYMS, *TIME_HEADERS],
    allow_empty=False,
    max_rows=1_000_000,
)


@dataclass(frozen=True, kw_only=True)
class EventRecord:
    """One table of event reports.

    Attributes:
        reports: the reports at or near a site, with ``id``, ``event``, ``time`` (text, with any
            UTC offset), ``last`` (the last time observed), ``day`` (the local day, in seconds)
            and ``radii`` (the distance in site radii).
        coverage: for each site, the time spans that the table covers.
        hazards: maps each canonical hazard name to the table's label for it.
        is_gauge: whether the reports are floods at a gauge, so that ``coverage`` is exact.
        row_count: the total number of reports, at any location.
        unused: by reason, the number of reports without a site or time.
        clock: the stated time zone.
        parsed_columns: how each input column was interpreted.
        reading_names: the names in a ``Reading`` that refer to this table.
    """

    reports: pd.DataFrame
    coverage: Mapping[str, np.ndarray]
    hazards: Mapping[str, str]
    is_gauge: bool
    row_count: int
    unused: Mapping[str, int]
    clock: TimezoneInfo
    parsed_columns: list[ColumnSummary]
    reading_names: list[str]


def read_record(
    name: str,
    source: TableSource,
    circles: SiteCircles,
    reading: Reading,
    *,
    flood: NamedThreshold,
    hazard: str | None,
) -> EventRecord:
    """Read ``source``. ``hazard`` applies to all rows; without any hazard it is read as a gauge.

    ``flood`` is the flood threshold of a gauge.
    """
    table = read_table(source, replace(_SCHEMA, name=name), reading.where_present())
    if hazard is not None:
        return _read_event_table(table, [hazard] * len(table), circles)
    if HAZARD in table:
        return _read_event_table(table, read_column(table, HAZARD), circles)
    site = circles.names[0] if len(circles.names) == 1 else name
    try:
        return _read_gauge_record(source, get_source_name(table), site, circles, reading, flood)
    except InputError as error:
        raise InputError(
            f"{table.name} has no column 'hazard', so it is read as a gauge: {error}. If it lists "
            f"events, add that column, or give its hazard, as in --hazard {name}=flood"
        ) from None


def _read_event_table(table: Table, hazard_labels: list[str], circles: SiteCircles) -> EventRecord:
    times, texts = read_catalogue_times(table)
    rows = _locate_reports(table, circles).assign(time=texts, hazard=hazard_labels)
    labels = sorted(filter(normalize_column_name, set(hazard_labels)), reverse=True)
    if not any(texts) or not labels:
        raise InputError(f"{table.name}: no row has a time, or none has a hazard")
    rows.loc[~rows["hazard"].isin(labels), ["radii", "reason"]] = np.inf, "without a hazard"
    rows.loc[rows["time"] == "", ["radii", "reason"]] = np.inf, "without a time"
    rows = rows.assign(**read_event_fields(table, _DETAIL_COLUMNS))
    nearby, ids = rows[np.isfinite(rows["radii"])], read_column(table, _ID)
    reports = nearby[["time", "radii"]].assign(
        id=[ids[row] or f"row {row + 1}" for row in nearby.index],
        event=parse_events(table, nearby.drop(columns=["radii", "reason"])),
        last=nearby["time"],
        day=[parse_time_span(time.partition("T")[0])[0] for time in nearby["time"]],
    )
    is_trusted = ~np.isnat(times.utc) & np.asarray(rows.get("doubt", "") == "")
    days = time_utils.to_epoch_seconds(times.local_time[is_trusted].astype("M8[D]"))
    span = np.array([[days.min(), days.max() + time_utils.DAY]]) if len(days) else EMPTY_INTERVALS
    covered_sites = circles.names if has_positions(table) else rows["site"].dropna().unique()
    return EventRecord(
        reports=reports,
        coverage=dict.fromkeys(covered_sites, span) if len(reports) else {},
        hazards={normalize_hazard(label): label.lower() for label in labels},
        is_gauge=False,
        row_count=len(table),
        unused=rows.loc[rows["radii"] > 1, "reason"].value_counts().to_dict(),
        clock=times.get_timezone_info(np.flatnonzero(~np.isnat(times.utc)), source=table.name),
        parsed_columns=[replace(column, is_plotted=False) for column in summarize_columns(table)],
        reading_names=list_column_names(table, _SCHEMA),
    )


def _locate_reports(table: Table, circles: SiteCircles) -> pd.DataFrame:
    """Return each row's site, position and distance in radii. A site name overrides a position."""
    if _SITE not in table and not has_positions(table):
        headers = ", ".join(table.headers[:30])
        raise InputError(f"{table.name}: a record needs lat and lon, or site; found {headers}")
    lat, lon = read_positions(table)
    circle, radii = circles.assign_positions(lat, lon, within_radii=MAX_RADII)
    reason = np.where(np.isnan(lat), "without a place", "outside the sites").astype(object)
    names = read_column(table, _SITE)
    named_circle = circles.find_circles(names)
    is_named = named_circle >= 0
    circle[is_named], radii[is_named] = named_circle[is_named], 0
    is_unknown = ~is_named & np.isnan(lat) & (np.array(names) != "")
    reason[is_unknown] = "at a site of another name"
    if is_unknown.any() and (circle < 0).all():
        hint = _suggest_site(names[is_unknown.argmax()], circles)
        raise InputError(f"{table.name}: none of its sites is known. {hint}")
    return pd.DataFrame(
        {
            "site": np.array([*circles.site, None], dtype=object)[circle],
            "lat": np.where(np.isnan(lat), circles.lat[circle], lat),
            "lon": np.where(np.isnan(lon), circles.lon[circle], lon),
            "radii": radii,
            "reason": reason,
        }
    )


def _suggest_site(name: str, circles: SiteCircles) -> str:
    return f"For {name!r}, {format_suggestion(name, circles.names[:50])}"


def _read_gauge_record(
    source: TableSource,
    source_name: str,
    site: str,
    circles: SiteCircles,
    reading: Reading,
    flood: NamedThreshold,
) -> EventRecord:
    """Read a gauge's floods. ``site`` is the default site; ``flood`` uses the whole record."""
    reading_keys = [*(reading.columns or ()), *(reading.units or ()), *reading.missing_codes]
    gauges = read_forcing(
        source, reading, site=site, other_names=list(map(normalize_column_name, reading_keys))
    )
    gauges.require_column(DISCHARGE, needed_by="finding floods")
    reports: list[tuple[object, ...]] = []
    coverage = {}
    sites = [gauge.site for gauge in gauges.series]
    for gauge, circle in zip(gauges.series, circles.find_circles(sites), strict=True):
        if circle >= 0 and flood.get_rule(gauge.site) is not None:
            name, lat, lon = circles.site[circle], circles.lat[circle], circles.lon[circle]
            measured = gauge.times[np.isfinite(gauge.columns[DISCHARGE])] + gauge.clock.day_offset
            coverage[name] = find_overlaps([np.c_[measured, measured + gauge.step]], min_count=1)
            reports += _iter_flood_reports(gauge, flood, {"site": name, "lat": lat, "lon": lon})
    if not coverage:
        hint = _suggest_site(sites[0], circles)
        raise InputError(f"give it a column 'site' with a known site. {hint}")
    skipped_count = len(sites) - len(coverage)
    return EventRecord(
        reports=pd.DataFrame(reports, columns=["id", "event", "time", "last", "day", "radii"]),
        coverage=coverage,
        hazards={"runoff": "flood"},
        is_gauge=True,
        row_count=len(reports) + skipped_count,
        unused={"gauge(s) of an unknown site, or with no threshold": skipped_count},
        clock=gauges.series[0].clock,
        parsed_columns=[replace(column, source=source_name) for column in gauges.parsed_columns],
        reading_names=gauges.column_names,
    )


def _iter_flood_reports(
    gauge: Forcing, level: NamedThreshold, location: Mapping[str, object]
) -> Iterator[tuple[object, ...]]:
    """Yield each flood as a report. Its onset is doubtful only if the previous step is a gap."""
    truth, floods = build_gauge_truth(GaugeEvents(), gauge, train_years=None, level=level)
    flow, offset = gauge.columns[DISCHARGE], gauge.clock.day_offset
    onsets = np.array([parse_time_span(flood.time)[0] for flood in floods], np.int64)
    exceedance_times = gauge.times[level.operator.compare(flow, truth.flood_m3s)]
    last_times = exceedance_times[
        exceedance_times.searchsorted(np.append(onsets[1:], exceedance_times[-1:] + 1)) - 1
    ]

    def format_time(time: int) -> str:
        if gauge.step == time_utils.DAY:
            return time_utils.format_time((time + offset) // time_utils.DAY * time_utils.DAY)
        return f"{time_utils.to_datetime64(time)}{'Z' * bool(gauge.clock.offsets)}"

    for flood, onset, last in zip(floods, onsets.tolist(), last_times.tolist(), strict=True):
        step = (onset - gauge.start) // gauge.step
        doubt = None if step and np.isfinite(flow[step - 1]) else flood.doubt
        event = CatalogueEvent.model_validate(
            {**flood.model_dump(), **location, "time": format_time(onset), "doubt": doubt}
        )
        name = f"above {truth.flood_m3s:.4g} m3/s from {format_time(onset)}"
        yield (
            name,
            event,
            format_time(onset),
            format_time(last),
            (onset + offset) // time_utils.DAY * time_utils.DAY,
            0.0,
        )
