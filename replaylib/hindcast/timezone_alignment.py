"""Time zone alignment of a catalogue with the forcing or forecasts that it verifies."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from replaylib.hindcast.catalogue import Catalogue, CatalogueEvent
from replaylib.hindcast.forcing.read import ForcingSet
from replaylib.hindcast.forcing.series import infer_utc_offset
from replaylib.inputs import timezones
from replaylib.inputs.column_summary import ColumnSummary
from replaylib.inputs.names import normalize_label
from replaylib.inputs.times import NO_TIMEZONE_LABEL, TimezoneInfo


class SiteOffsets(NamedTuple):
    """UTC offsets in seconds, by site.

    Attributes:
        assumed: the offset of the forcing's or forecasts' dates, for the sites at which they state
            no time zone and the catalogue is not in UTC.
        event_day: the offset at which a date-only event begins at midnight.
    """

    assumed: dict[str, int]
    event_day: dict[str, int]

    def annotate_columns(self, columns: list[ColumnSummary]) -> list[ColumnSummary]:
        """Return ``columns``, with any assumed time zone in the description of naive dates."""
        if not self.assumed:
            return columns
        zone = timezones.create_fixed_timezone(next(iter(self.assumed.values())))
        note = f"{NO_TIMEZONE_LABEL}; days taken as {zone}, whichever ends later"
        return [
            replace(column, description=note) if column.is_timezone_assumed else column
            for column in columns
        ]


def resolve_site_offsets(
    catalogue: Catalogue, site_timezones: Mapping[str, TimezoneInfo]
) -> SiteOffsets:
    """Resolve each site's UTC offsets from ``site_timezones`` and its events in ``catalogue``.

    Dates without a time zone may be local or UTC. The interpretation that ends later is used, so
    that no value is known too early.

    Raises:
        InputError: if one input has naive times of day, and the other an offset.
    """
    events_by_site: dict[str, list[CatalogueEvent]] = {}
    for event in catalogue.events:
        events_by_site.setdefault(normalize_label(event.site), []).append(event)
    zone_offsets = timezones.get_seasonal_offsets(catalogue.zone) if catalogue.zone else set()
    naive = TimezoneInfo("the catalogue", is_date_only=False, is_local=catalogue.is_local)
    offsets = SiteOffsets({}, {})
    for site, timezone in site_timezones.items():
        events = events_by_site.get(normalize_label(site), [])
        stated = sorted(zone_offsets | {e.offset for e in events if e.offset is not None})
        timezone.validate_timezone_compatibility(TimezoneInfo("the catalogue", tuple(stated)))
        if any(event.has_naive_time for event in events):
            naive.validate_timezone_compatibility(timezone)
        if not timezone.offsets and any(stated):
            offsets.assumed[site] = offsets.event_day[site] = min(0, *stated)
        elif timezone.day_offset in zone_offsets:
            offsets.event_day[site] = timezone.day_offset
        else:
            offsets.event_day[site] = max(zone_offsets, default=timezone.day_offset)
    return offsets


def align_forcing_to_catalogue(
    catalogue: Catalogue, forcings: ForcingSet
) -> tuple[ForcingSet, dict[str, int]]:
    """Return ``forcings`` aligned to ``catalogue``, and each site's UTC offset for dates."""
    offsets = resolve_site_offsets(catalogue, {site.site: site.clock for site in forcings.series})
    series = [site.localize(offsets.assumed.get(site.site, 0)) for site in forcings.series]
    columns = offsets.annotate_columns(forcings.parsed_columns)
    return replace(forcings, series=series, parsed_columns=columns), offsets.event_day


def infer_site_offsets(
    site_timezones: Mapping[str, TimezoneInfo], others: Mapping[str, TimezoneInfo]
) -> dict[str, int]:
    """Apply ``infer_utc_offset`` at each site of ``site_timezones``, against ``others``."""
    by_label = {normalize_label(site): timezone for site, timezone in others.items()}
    return {
        site: infer_utc_offset(timezone, by_label.get(normalize_label(site), TimezoneInfo("")))
        for site, timezone in site_timezones.items()
    }
