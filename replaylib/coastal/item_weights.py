"""Time decay and distance falloff of map items.

An item's freshness is its time-decay weight, and its proximity is its distance weight. Both range
from 0 to 1, and the item's weight is their product.
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from replaylib.coastal.geometry import MapLocations, ScalarOrArray
from replaylib.coastal.map_items import MapItem
from replaylib.coastal.names import READING_FIELDS
from replaylib.coastal.rules import CoastalRules, DecayRules

_KM_DECIMALS = 6  # Millimetre rounding, so that a river mouth at 5 km satisfies <= 5 km.


class ItemWeights(NamedTuple):
    """Map items, evaluated at ``hours`` and ``locations`` (``None``: the centre).

    Aggregates consume one item's array at a time, so memory does not grow with the item count.
    """

    items_by_signal: dict[str, list[MapItem]]
    rules: CoastalRules
    decay: DecayRules
    hours: ScalarOrArray
    locations: MapLocations | None

    def select(self, signal: str, **flags: bool) -> list[MapItem]:
        """Select the items of type ``signal`` that have ``flags``, such as ``fatal=True``."""
        items = self.items_by_signal.get(signal, [])
        for flag, expected in flags.items():
            items = [item for item in items if getattr(item, flag) == expected]
        return items

    def compute_distance_km(self, east_km: float, north_km: float) -> ScalarOrArray:
        """Compute each location's distance from the point at ``east_km`` and ``north_km``."""
        if self.locations is None:
            return round(math.hypot(east_km, north_km), _KM_DECIMALS)
        east_offset_km = self.locations.east_km - east_km
        north_offset_km = self.locations.north_km - north_km
        return np.sqrt(east_offset_km**2 + north_offset_km**2).round(_KM_DECIMALS)

    def _compute_proximity(self, item: MapItem) -> ScalarOrArray:
        is_reading = item.signal in READING_FIELDS
        if is_reading and not item.has_position:  # It applies everywhere.
            return 1.0
        falloff = getattr(self.rules.falloff, "reading" if is_reading else item.signal)
        distance_km = self.compute_distance_km(item.east_km, item.north_km)
        return falloff.compute_weight(distance_km, item.extent_km)

    def _compute_freshness(self, item: MapItem) -> ScalarOrArray:
        age_h = self.hours + item.age_h
        if item.signal == "interaction":  # It has full weight until it expires.
            return (age_h >= 0) & (age_h <= self.rules.surveillance.interactions.within_h)
        return self.decay.get_decay(item.signal).compute_weight(age_h)

    def _compute_weight(self, item: MapItem) -> ScalarOrArray:
        return self._compute_freshness(item) * self._compute_proximity(item)

    def sum_weights(self, signal: str, **flags: bool) -> ScalarOrArray:
        """Sum the weights of the items that ``select`` returns for ``signal`` and ``flags``."""
        return sum(map(self._compute_weight, self.select(signal, **flags)))

    def compute_river_km(self, **flags: bool) -> ScalarOrArray:
        """Compute the distance to the nearest river mouth that has ``flags``; NaN if none."""
        distances_km = (
            self.compute_distance_km(mouth.east_km, mouth.north_km)
            for mouth in self.select("river_mouth", **flags)
        )
        return reduce(np.fmin, distances_km, np.nan)

    def compute_reef_weight(self, **flags: bool) -> ScalarOrArray:
        """Compute the maximum proximity of the reefs that have ``flags``; 0 if none."""
        return reduce(np.maximum, map(self._compute_proximity, self.select("reef", **flags)), 0.0)

    def compute_newest_freshness(self, signal: str) -> ScalarOrArray:
        """Compute the freshness of the newest ``signal`` in range of the centre; NaN if none."""
        ages_h = (
            np.where(self.hours + item.age_h >= 0, self.hours + item.age_h, np.nan)
            for item in self.select(signal)
            if self._compute_proximity(item) > 0
        )
        return self.decay.get_decay(signal).compute_weight(reduce(np.fmin, ages_h, np.nan))

    def select_newest_reading(self, signal: str) -> tuple[ScalarOrArray, ScalarOrArray]:
        """Return the value and weight of the newest past reading in range; the last on a tie."""
        value: ScalarOrArray = np.nan
        weight: ScalarOrArray = 0.0
        for reading in sorted(self.select(signal), key=lambda item: -item.age_h):
            proximity = self._compute_proximity(reading)
            is_available = (self.hours + reading.age_h >= 0) & (proximity > 0)
            value = np.where(is_available, reading.value, value)
            weight = np.where(is_available, self._compute_freshness(reading) * proximity, weight)
        return value, weight

    def aggregate_events(self) -> tuple[ScalarOrArray, dict[str, ScalarOrArray]]:
        """Return the maximum event weight, and the maximum scaled weight of each event type."""
        scale = self.rules.event_scale
        max_weight: ScalarOrArray = 0.0
        strengths: dict[str, ScalarOrArray] = {}
        for event in self.select("biological_event"):
            weight = self._compute_weight(event)
            max_weight = np.maximum(max_weight, weight)
            strength = (
                weight
                * scale.compute_multiplier(event.confidence, scale.default_confidence)
                * scale.compute_multiplier(event.value, scale.default_value)
            )
            strengths[event.kind] = np.maximum(strengths.get(event.kind, 0.0), strength)
        return max_weight, strengths
