"""Engine inputs for a scenario, as arrays by time and location."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC
from functools import cached_property
from typing import Any, Self

import numpy as np

from replaylib.coastal.geometry import MapLocations, ScalarOrArray
from replaylib.coastal.item_weights import ItemWeights
from replaylib.coastal.map_items import collect_map_items
from replaylib.coastal.names import ACTIVITIES, DAILY_FIELDS, READING_FIELDS
from replaylib.coastal.rules import CoastalRules, DecayRules
from replaylib.coastal.scenario import NUMERIC_FIELDS, Scenario
from replaylib.inputs.time_utils import get_month

_BASELINE_FIELDS = (
    "past_incidents",
    "sea_surface_temp_c",
    "fishing_index",
    "prey_index",
    "human_exposure_index",
    "water_visibility_m",
)


@dataclass(frozen=True, kw_only=True)
class CoastalConditions:
    """Input of the scoring engine. All scalars and arrays broadcast together.

    Attributes:
        scenario: The scenario that the conditions derive from.
        items: Its map items, at the times and locations of the conditions.
        region: Region index in the rules.
        month: Month from 1 to 12, in the scenario's time zone.
        activity: Index into ``ACTIVITIES``.
        species_listed: Whether the suspected species is on the region's list.
        values: Value of each numeric field; NaN where unknown.
        weights: Multiplier of each numeric field's points; 0 where unknown or expired.
        reef: Reef weight of the location, from 0 to 1.
        mapped_river_km: Distance to the nearest river mouth that has its own position.
        verified_sightings: Summed weight of the verified sightings.
        unverified_sightings: Summed weight of the other sightings.
        fatal_interactions: Summed weight of the recent fatal interactions.
        nonfatal_interactions: Summed weight of the other recent interactions.
        event_weight: Maximum weight of the biological events.
        event_strengths: Maximum weight by event type, scaled by confidence and value.
    """

    scenario: Scenario
    items: ItemWeights
    region: np.ndarray
    month: np.ndarray
    activity: int | np.ndarray
    species_listed: np.ndarray
    values: dict[str, ScalarOrArray]
    weights: dict[str, ScalarOrArray]
    reef: ScalarOrArray
    mapped_river_km: ScalarOrArray
    verified_sightings: ScalarOrArray
    unverified_sightings: ScalarOrArray
    fatal_interactions: ScalarOrArray
    nonfatal_interactions: ScalarOrArray
    event_weight: ScalarOrArray
    event_strengths: dict[str, ScalarOrArray]

    @cached_property
    def river_km(self) -> ScalarOrArray:
        """The distance to the nearest river mouth, stated or mapped; NaN if none is known."""
        return np.fmin(self.values["river_mouth_distance_km"], self.mapped_river_km)

    def replace_values(self, values: Mapping[str, ScalarOrArray], **changes: Any) -> Self:
        """Return a copy with ``values`` as readings of age 0, and ``changes`` to other fields."""
        weights = {field: np.isfinite(value) for field, value in values.items()}
        return replace(
            self, values={**self.values, **values}, weights=self.weights | weights, **changes
        )

    def has_input(self, layer: str) -> np.ndarray:
        """Return whether any input of ``layer`` is known, unexpired and in range.

        River mouths, reefs and species are constant over time, so they do not count as inputs of
        the three daily scores. A river mouth counts for the baseline. An empty list is data.
        """
        events = [self.scenario.biological_events == [], self.event_weight]
        warning = [*events, *(self.weights[field] for field in DAILY_FIELDS)]
        activity = [*events, self.scenario.activity_context is not None, self.activity]
        shark_reports = [
            self.scenario.sighting_reports == [],
            self.scenario.recent_interactions == [],
            self.verified_sightings + self.unverified_sightings,
            self.fatal_interactions + self.nonfatal_interactions,
        ]
        inputs_by_layer: dict[str, list[Any]] = {
            "warning": warning,
            "activity_hazard": activity,
            "surveillance_priority": [*warning, *activity, *shark_reports],
            "baseline_risk": [
                np.isfinite(self.river_km),
                *(self.weights[field] for field in _BASELINE_FIELDS),
            ],
        }
        return np.asarray(sum(inputs_by_layer[layer]) > 0)  # No term is negative.


def compute_conditions(
    scenario: Scenario,
    rules: CoastalRules,
    *,
    hours: ScalarOrArray = 0.0,
    locations: MapLocations | None = None,
    decay: DecayRules | None = None,
) -> CoastalConditions:
    """Compute the conditions ``hours`` after the scenario's timestamp.

    ``locations`` defaults to the scenario's centre. ``decay`` overrides the half-lives and expiries
    in ``rules``.
    """
    items_by_signal = defaultdict(list)
    for item in collect_map_items(scenario):
        items_by_signal[item.signal].append(item)
    items = ItemWeights(items_by_signal, rules, decay or rules.decay, hours, locations)

    stated = {field: getattr(scenario, field) for field in NUMERIC_FIELDS}
    values: dict[str, ScalarOrArray] = {
        field: np.nan if value is None else value for field, value in stated.items()
    }
    # Exposure does not decay, but is unknown before the scenario's time.
    values["human_exposure_index"] = np.where(hours >= 0, values["human_exposure_index"], np.nan)
    weights = {field: np.isfinite(value) for field, value in values.items()}
    for signal, field in READING_FIELDS.items():
        values[field], weights[field] = items.select_newest_reading(signal)

    # river_mouth_distance_km applies at every location unless a bearing positions that mouth.
    if items.select("river_mouth", is_scenario_field=True):
        values["river_mouth_distance_km"] = items.compute_river_km(is_scenario_field=True)

    reef = items.compute_reef_weight()
    if scenario.reef_habitat is False:  # Overrides nearby reef features, at the centre only.
        reef = reef * (items.compute_distance_km(0, 0) > 0)

    position = scenario if locations is None else locations
    region = rules.find_region_index(position.lat, position.lon, region_name=scenario.region)
    seconds = np.rint(scenario.timestamp.replace(tzinfo=UTC).timestamp() + np.asarray(hours) * 3600)
    event_weight, event_strengths = items.aggregate_events()
    return CoastalConditions(
        scenario=scenario,
        items=items,
        region=region,
        month=get_month(seconds.astype("M8[s]")),
        activity=get_activity_index(scenario.activity_context),
        species_listed=rules.build_species_mask([scenario.suspected_species])[region, 0],
        values=values,
        weights=weights,
        reef=reef,
        mapped_river_km=items.compute_river_km(is_scenario_field=False),
        verified_sightings=items.sum_weights("sighting", verified=True),
        unverified_sightings=items.sum_weights("sighting", verified=False),
        fatal_interactions=items.sum_weights("interaction", fatal=True),
        nonfatal_interactions=items.sum_weights("interaction", fatal=False),
        event_weight=event_weight,
        event_strengths=event_strengths,
    )


def get_activity_index(activity: str | None) -> int:
    """Return the index of ``activity`` in ``ACTIVITIES``. ``None`` maps to "none"."""
    return ACTIVITIES.index(activity or "none")
