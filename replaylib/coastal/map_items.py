"""A scenario's readings, reports and features as one list, with positions and ages.

This normalizes equivalent inputs: a carcass, for example, can be given as a biological event, a
signal or a feature.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

from replaylib.coastal.geometry import WGS84, to_bearing_and_metres, to_east_north_km
from replaylib.coastal.names import EVENT_TYPES, READING_FIELDS
from replaylib.coastal.scenario import Feature, PositionedItem, Scenario

# A map's corners are 1.41 radii from its centre, and a river mouth has a range of 10 km.
_LANDMARK_RADII, _LANDMARK_MARGIN_KM = 1.5, 15


@dataclass(slots=True)
class MapItem:
    """One reading, sighting, interaction, biological event, reef or river mouth.

    Attributes:
        kind: A reading type, an event type, or sighting, interaction, reef or river_mouth.
        east_km: Offset east of the scenario's centre.
        north_km: Offset north of the scenario's centre.
        has_position: Whether the item has a complete position of its own.
        extent_km: Radius of full weight, if the item specifies one.
        age_h: Age at the scenario's timestamp; negative if observed later.
        is_scenario_field: Whether it represents a scalar field, such as ``reef_habitat``.
        value: Value of a reading, or magnitude of an event.
        confidence: Confidence of an event report.
        verified: Whether a sighting was confirmed.
        fatal: Whether an interaction was fatal.
        illustrative: Whether the item is illustrative instead of observed.
    """

    kind: str
    east_km: float = 0.0
    north_km: float = 0.0
    has_position: bool = False
    extent_km: float | None = None
    age_h: float = 0.0
    is_scenario_field: bool = False
    value: float | None = None
    confidence: float | None = None
    verified: bool = False
    fatal: bool = False
    illustrative: bool = False

    @property
    def signal(self) -> str:
        """The ``kind``, with every event type as "biological_event"; the key in the rules."""
        return "biological_event" if self.kind in EVENT_TYPES else self.kind


def collect_map_items(scenario: Scenario) -> list[MapItem]:
    """Collect the inputs of ``scenario`` that have a position or an age."""
    stated_item = partial(MapItem, is_scenario_field=True, illustrative=scenario.illustrative)
    readings = [
        stated_item(kind, value=getattr(scenario, field))
        for kind, field in READING_FIELDS.items()
        if getattr(scenario, field) is not None
    ]
    entries: list[tuple[Any, PositionedItem]] = [
        *((event.event_type, event) for event in scenario.biological_events or []),
        *(("sighting", sighting) for sighting in scenario.sighting_reports or []),
        *(("interaction", interaction) for interaction in scenario.recent_interactions or []),
        *((feature.kind, feature) for feature in scenario.features or []),
        *((signal.kind, signal) for signal in scenario.signals or []),
    ]
    listed_items = [
        _build_item(scenario, kind, entry)
        for kind, entry in entries
        # A river mouth with no position or bearing duplicates river_mouth_distance_km.
        if kind != "river_mouth" or entry.has_position or entry.bearing_deg is not None
    ]
    reefs = [stated_item("reef")] if scenario.reef_habitat else []
    return readings + listed_items + reefs


def _build_item(scenario: Scenario, kind: str, entry: PositionedItem) -> MapItem:
    """Convert the list item ``entry`` to a ``MapItem``, with defaults for absent fields."""
    east_km, north_km = _compute_position_km(scenario, entry)
    fields = vars(entry)
    observed_at = fields.get("observed_at") or scenario.timestamp
    return MapItem(
        kind=kind,
        east_km=float(east_km),
        north_km=float(north_km),
        has_position=entry.has_position,
        extent_km=entry.extent_km,
        age_h=(scenario.timestamp - observed_at).total_seconds() / 3600,
        is_scenario_field=kind == "river_mouth" and not entry.has_position,
        value=fields.get("value"),
        confidence=fields.get("confidence"),
        verified=fields.get("verified", False),
        fatal=fields.get("fatal", False),
        illustrative=scenario.illustrative or fields.get("illustrative", False),
    )


def _compute_position_km(scenario: Scenario, entry: PositionedItem) -> tuple[float, float]:
    """Return the offset of ``entry`` from the centre, in km east and north."""
    if entry.lat is not None:
        bearing_deg, _, metres = WGS84.inv(scenario.lon, scenario.lat, entry.lon, entry.lat)
        return to_east_north_km(bearing_deg, metres / 1000)
    if entry.bearing_deg is None:
        return 0.0, 0.0
    # Only a river mouth may have a bearing alone.
    distance_km = entry.distance_km if entry.has_position else scenario.river_mouth_distance_km
    return to_east_north_km(entry.bearing_deg, distance_km or 0.0)


def find_nearby_landmarks(target: Scenario, source: Scenario) -> list[Feature]:
    """Find the river mouths and reefs of ``source`` that can affect a map around ``target``."""
    range_km = _LANDMARK_RADII * target.radius_km + _LANDMARK_MARGIN_KM
    landmarks = []
    for item in collect_map_items(source):
        if item.kind in {"river_mouth", "reef"}:
            bearing_deg, metres = to_bearing_and_metres(item.east_km, item.north_km)
            lon, lat, _ = WGS84.fwd(source.lon, source.lat, bearing_deg, metres)
            _, _, metres_from_target = WGS84.inv(target.lon, target.lat, lon, lat)
            if metres_from_target / 1000 < range_km:
                landmarks.append(
                    Feature(
                        kind=item.kind,
                        lat=lat,
                        lon=lon,
                        extent_km=item.extent_km,
                        illustrative=item.illustrative,
                    )
                )
    return landmarks
