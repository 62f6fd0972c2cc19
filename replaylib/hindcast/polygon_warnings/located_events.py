"""Read a catalogue with coordinates into columns, without an object for each of its events."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from replaylib.errors import InputError
from replaylib.hindcast import catalogue as rules
from replaylib.hindcast.catalogue import Catalogue, CatalogueEvent
from replaylib.hindcast.catalogue_file import (
    FIELD_SPECS,
    CatalogueSource,
    is_table_source,
    list_column_names,
    read_catalogue,
)
from replaylib.inputs import time_utils, timezones
from replaylib.inputs.column_specs import LATITUDE, LONGITUDE
from replaylib.inputs.column_summary import ColumnSummary, summarize_columns
from replaylib.inputs.reading import Reading
from replaylib.inputs.schema import TableSchema, read_column, read_positions, read_table
from replaylib.inputs.tables import Table
from replaylib.inputs.times import TIME_HEADERS, TimezoneInfo, read_event_times

_FIELDS = ("id", "hazard", "sources", "place", "severity", "fatalities", "doubt")
_SCHEMA = TableSchema(
    "the catalogue",
    [
        *(replace(spec, required=True) for spec in (LATITUDE, LONGITUDE)),
        *(FIELD_SPECS[field] for field in _FIELDS),
        *TIME_HEADERS,
    ],
    allow_empty=False,
)


class LocatedEvents(NamedTuple):
    """The events of a catalogue with coordinates.

    Attributes:
        coverage: the catalogue's name, period and other metadata, without its events.
        rows: for each event, its ``time`` and the length ``span_s`` of its year, month or day (1
            for a time of day), in seconds; ``has_offset``, whether that time is in UTC; ``hazard``,
            ``lat``, ``lon``, ``documented_severity``, ``source_count``, ``doubt``, ``is_copy`` and
            any ``id`` and ``place``.
        timezone: the time zone that its times state.
        columns_read: how each column was interpreted.
        columns: the names by which a ``Reading`` may refer to its columns.
    """

    coverage: Catalogue
    rows: pd.DataFrame
    timezone: TimezoneInfo
    columns_read: list[ColumnSummary]
    columns: list[str]

    def list_exclusion_reasons(self, min_sources: int) -> pd.Series:
        """Return why each event is excluded from the ground truth; missing if it is not."""
        rows = self.rows
        keys = pd.DataFrame(
            {"count": rows["source_count"], "has_day": rows["span_s"] <= time_utils.DAY}
        )
        reasons = _map_distinct(
            keys, lambda count, has_day: rules.get_exclusion_reason(count, min_sources, has_day)
        )
        return reasons.fillna(rows["doubt"])


def read_located_events(source: CatalogueSource, reading: Reading | None) -> LocatedEvents:
    """Read a table of events with ``lat`` and ``lon``, or any other catalogue whose events have.

    Raises:
        InputError: if ``source`` is invalid, or has no coordinates.
    """
    if is_table_source(source):
        table = read_table(source, _SCHEMA, reading)
        coverage = Catalogue(name=table.name.rsplit("/", 1)[-1].split(".")[0], events=[])
    else:
        catalogue = read_catalogue(source, reading)
        if all(event.lat is None for event in catalogue.events):
            raise InputError(f"{catalogue.name}: polygons need events with lat and lon; got none")
        records = [_convert_event(event) for event in catalogue.events]
        table = read_table(records, _SCHEMA, Reading(timezone=catalogue.timezone))
        coverage = catalogue.model_copy(update={"events": []})

    times, partial_dates = read_event_times(table)
    is_partial = np.isnat(times.utc)
    spans = np.array(
        [_parse_partial_date(table, row, partial_dates[row]) for row in np.flatnonzero(is_partial)],
        np.int64,
    ).reshape(-1, 2)
    start = time_utils.to_epoch_seconds(np.where(is_partial, np.datetime64(0, "s"), times.utc))
    span_s = np.where(times.is_date_only, time_utils.DAY, 1)
    start[is_partial], span_s[is_partial] = spans[:, 0], spans[:, 1] - spans[:, 0]
    lat, lon = read_positions(table)
    severity = _parse_labels(table, "severity", rules.normalize_severity)
    fatalities = np.nan_to_num(read_column(table, FIELD_SPECS["fatalities"]))
    rows = pd.DataFrame(
        {
            **{f: read_column(table, FIELD_SPECS[f]) for f in ("id", "place") if f in table},
            "time": start,
            "span_s": span_s,
            "has_offset": ~np.isnan(times.offset),
            "hazard": _parse_labels(table, "hazard", rules.normalize_hazard).astype("category"),
            "lat": lat,
            "lon": np.where(lon > 180, lon - 360, lon),
            "documented_severity": severity.fillna(
                _map_distinct(pd.DataFrame({"count": fatalities}), rules.infer_severity)
            ),
            "source_count": _parse_labels(
                table, "sources", lambda text: rules.count_independent_sources(text.split(";")), 0
            ).astype(int),
            "doubt": _parse_labels(table, "doubt", rules.parse_doubt),
        }
    )
    table.reject_rows(rows["hazard"].isna(), FIELD_SPECS["hazard"], "is empty")
    is_copy = _find_copies(table, rows)
    return LocatedEvents(
        coverage=coverage,
        rows=rows.assign(is_copy=is_copy),
        timezone=times.get_timezone_info(np.arange(len(table)), source=table.name),
        columns_read=[replace(column, is_plotted=False) for column in summarize_columns(table)],
        columns=list_column_names(table, _SCHEMA),
    )


def _find_copies(table: Table, rows: pd.DataFrame) -> np.ndarray:
    """Find the rows with the ``CatalogueEvent.identity`` of an earlier one. Reject conflicts."""
    if not rows.duplicated(["time", "lat", "lon"]).any():
        return np.zeros(len(rows), bool)
    sources = table.get_raw_series(FIELD_SPECS["sources"])
    keys = rows.filter(["id", "place", "time", "span_s", "hazard", "lat", "lon"])
    keys["sources"] = sources.where(rows["span_s"] == 1)
    identities = keys.groupby(list(keys), dropna=False, sort=False, observed=True).ngroup()
    return table.find_duplicate_rows(
        {"position and hazard and time": identities.where(rows["span_s"] <= time_utils.DAY)},
        [sources, rows["documented_severity"], rows["doubt"]],
        hint=rules.DUPLICATE_HINT,
    )


def _convert_event(event: CatalogueEvent) -> dict[str, Any]:
    """Convert ``event`` to a table row, with its time at the UTC offset that it stated."""
    time = event.time
    if event.offset is not None:
        zone = timezones.create_fixed_timezone(event.offset)
        time = datetime.fromisoformat(time).replace(tzinfo=UTC).astimezone(zone).isoformat()
    fields = {field: getattr(event, field) for field in (*_FIELDS, "lat", "lon")}
    return fields | {"time": time, "sources": ";".join(event.sources)}


def _parse_partial_date(table: Table, row: int, text: str) -> tuple[int, int]:
    try:
        return rules.parse_time_span(rules.normalize_time(text)[0])
    except ValueError:
        location = table.format_location(row)
        raise InputError(f"{table.name}, {location}: the event has no valid time") from None


def _parse_labels(
    table: Table, field: str, parse: Callable[[str], Any], default: Any = None
) -> pd.Series:
    """Apply ``parse`` once to each distinct text of ``field``. An empty cell gives ``default``."""
    spec, values = FIELD_SPECS[field], []
    texts = table.get_nonmissing_text(table.resolve_column(spec)) if spec in table else pd.Series()
    codes, labels = pd.factorize(texts.reindex(range(len(table))))
    for code, label in enumerate(labels):
        try:
            values.append(parse(label))
        except ValueError as error:
            table.reject_rows(codes == code, spec, f"is invalid: {error}")
    return pd.Series(np.array([*values, default], object)[codes], dtype=object)


def _map_distinct(keys: pd.DataFrame, function: Callable[..., str | None]) -> pd.Series:
    """Call ``function`` once for each distinct row of ``keys``, and return its result by row."""
    groups = keys.groupby(list(keys), sort=False)
    results = [function(*row) for row in groups.head(1).itertuples(index=False)]
    return pd.Series(np.array(results, object)[groups.ngroup()], dtype=object)
