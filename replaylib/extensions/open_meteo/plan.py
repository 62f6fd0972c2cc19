"""Resolve the positions, period and time zone for a catalogue, each with its warnings."""

from datetime import UTC, date, tzinfo

import pandas as pd
import pyproj

from replaylib.errors import InputError, format_argument
from replaylib.extensions.open_meteo.models import OpenMeteoModel
from replaylib.hindcast.catalogue import Catalogue, CatalogueEvent, parse_time_span
from replaylib.hindcast.site_positions import SitePosition, compute_site_positions
from replaylib.inputs import time_utils, timezones
from replaylib.inputs.names import normalize_label
from replaylib.inputs.reading import format_reading_hint

_WARM_UP = pd.DateOffset(years=1)  # Spin-up for a model's snow and soil state.
_MAX_EVENT_DISTANCE_KM = 50  # Two cells of ERA5.
_MAX_LISTED_SITES = 10
_WGS84 = pyproj.Geod(ellps="WGS84")


def resolve_site_positions(
    catalogue: Catalogue, table_positions: dict[str, SitePosition], *, catalogue_label: str
) -> tuple[dict[str, SitePosition], list[str]]:
    """Return each site's position, from ``table_positions`` or else its events, and warnings."""
    event_positions = compute_site_positions(catalogue.events)
    monitored_sites = [site for site, hazards in (catalogue.sites or {}).items() if hazards]
    names = {normalize_label(site): site for site in [*event_positions, *monitored_sites]}
    if not names:
        raise InputError(f"{catalogue_label}: the catalogue names no site")
    positions = {
        normalize_label(site): position
        for site, position in [*event_positions.items(), *table_positions.items()]
        if position is not None
    }
    sites_without_position = [
        site for normalized_name, site in names.items() if normalized_name not in positions
    ]
    if sites_without_position:
        columns = format_reading_hint(columns={"lat": "latitude", "lon": "longitude"})
        raise InputError(
            f"{catalogue_label}: neither an event nor a table of sites gives a lat and lon for "
            f"{_format_site_list(sites_without_position)}; add them, or give a table of site, lat "
            f"and lon, as in {format_argument('sites', 'sites.csv')}. If the events have other "
            f"names for them, rename latitude and longitude, or for a table pass {columns}"
        )

    warnings = []
    if unused := [site for site in table_positions if normalize_label(site) not in names]:
        warnings.append(
            f"Left out, as the catalogue does not name them: {_format_site_list(unused)}."
        )
    distant_sites = {
        normalize_label(event.site): event.site
        for event in catalogue.events
        if _is_distant(event, positions[normalize_label(event.site)])
    }
    if distant_sites:
        warnings.append(
            f"Events lie over {_MAX_EVENT_DISTANCE_KM} km from where the weather is taken at "
            f"{_format_site_list(list(distant_sites.values()))}."
        )
    return {names[label]: positions[label] for label in sorted(names)}, warnings


def _is_distant(event: CatalogueEvent, position: SitePosition) -> bool:
    if event.lat is None or event.lon is None:
        return False
    _, _, metres = _WGS84.inv(position.lon, position.lat, event.lon, event.lat)
    return metres > 1000 * _MAX_EVENT_DISTANCE_KM


def _format_site_list(sites: list[str]) -> str:
    suffix = (
        f" and {len(sites) - _MAX_LISTED_SITES:,} more" if len(sites) > _MAX_LISTED_SITES else ""
    )
    return ", ".join(map(repr, sites[:_MAX_LISTED_SITES])) + suffix


def resolve_period(
    catalogue: Catalogue, model: OpenMeteoModel, start: str | date | None, end: str | date | None
) -> tuple[date, date, list[str]]:
    """Return the first day, last day and warnings, clipped to the date range of ``model``.

    ``start`` and ``end`` override the period of ``catalogue``.
    """
    first_day = _get_catalogue_period(catalogue)[0] if start is None else _parse_day("start", start)
    last_day = _get_catalogue_period(catalogue)[1] if end is None else _parse_day("end", end)
    warm_up_start = first_day
    if start is None:
        warm_up_start = (max(first_day, model.first_day) - _WARM_UP).date()
    if last_day < min(first_day, warm_up_start):
        raise InputError(f"the period would end ({last_day}) before it starts ({first_day})")

    coverage_text = f"{model.name} runs from {model.first_day} to {model.last_day}"
    if last_day < model.first_day or first_day > model.last_day:
        raise InputError(f"there is no weather from {first_day} to {last_day}, as {coverage_text}")
    warnings = []
    if first_day < model.first_day or last_day > model.last_day:
        warnings.append(
            f"The period from {first_day} to {last_day} is cut short, as {coverage_text}."
        )
    return max(warm_up_start, model.first_day), min(last_day, model.last_day), warnings


def _get_catalogue_period(catalogue: Catalogue) -> tuple[date, date]:
    """Return the period of ``catalogue``, or else the calendar years that its events span."""
    years = [event.time[: len("2024")] for event in catalogue.events]
    if not years and not catalogue.period:
        raise InputError(
            "the catalogue has neither events nor a period; pass "
            f"{format_argument('start', '2010-01-01')} and {format_argument('end', '2024-12-31')}, "
            "for example"
        )
    first_day, last_day = catalogue.period or (min(years), max(years))
    (start_s, _), (_, end_s) = parse_time_span(first_day), parse_time_span(last_day)
    return _convert_epoch_to_date(start_s), _convert_epoch_to_date(end_s - 1)


def _convert_epoch_to_date(seconds: int) -> date:
    """Convert Unix ``seconds`` to a date, clamped to year 1: some undated events use year 0."""
    return date.fromordinal(max(date(1970, 1, 1).toordinal() + seconds // time_utils.DAY, 1))


def _parse_day(name: str, value: str | date) -> date:
    try:
        return date.fromisoformat(value.isoformat()[:10] if isinstance(value, date) else value)
    except TypeError, ValueError:
        raise InputError(f"{name} must be a date such as 2024-07-01; got {value!r}") from None


def resolve_timezone(
    catalogue: Catalogue, requested_zone: tzinfo | None, *, catalogue_label: str
) -> tuple[tzinfo | None, list[str]]:
    """Return the time zone of the catalogue's days (None for each site's own), and warnings.

    Events are dated by the local day. A UTC day in India ends at 05:30 on the next local day, so it
    would leak that night's rain to a model before the day of a flood began.
    """
    if catalogue.zone is not None:
        offsets = timezones.get_seasonal_offsets(catalogue.zone)
        if requested_zone is not None and timezones.get_seasonal_offsets(requested_zone) != offsets:
            raise InputError(
                f"{catalogue_label}: its days are in {catalogue.zone}, and the weather's must be "
                f"the same; leave out {format_reading_hint(timezone=str(requested_zone))}"
            )
        return catalogue.zone, []
    if not any(event.has_naive_time for event in catalogue.events):
        return None, []
    timezone_advice = f"pass {format_reading_hint(timezone='Asia/Kolkata')} or the like"
    if catalogue.is_local:
        raise InputError(
            f"{catalogue_label}: its times are local, but it names no zone; {timezone_advice}"
        )
    return UTC, [
        "The catalogue's times of day state no zone, so they and the days are taken for UTC. "
        f"If they are local, a model may see an event's own weather: {timezone_advice}."
    ]
