"""Vectorized scoring rules, shared by single scenarios, time series, sweeps and grids.

An unknown input is NaN. Every comparison with NaN is false, and ``fmax`` maps NaN to 0 points.
Points are masked by multiplying them with a boolean condition.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from replaylib.coastal.conditions import CoastalConditions
from replaylib.coastal.geometry import ScalarOrArray
from replaylib.coastal.names import ACTIVITIES
from replaylib.coastal.rules import (
    SCORE_TOLERANCE,
    CoastalRegion,
    CoastalRules,
    RegionalBonus,
    StepTable,
)


@dataclass(frozen=True)
class LayerScore:
    """A score and the named factors that sum to it. The deduction by the cap is one factor."""

    value: ScalarOrArray
    factors: dict[str, ScalarOrArray]

    @classmethod
    def from_factors(cls, factors: dict[str, ScalarOrArray], cap: float) -> Self:
        """Sum ``factors``, and limit the total to ``cap``."""
        total = sum(factors.values())
        value = np.minimum(total, cap)
        return cls(value, {**factors, "cap": value - total})


def score_comparisons(excess: ScalarOrArray) -> np.ndarray:
    """Map each score difference in ``excess`` to 1 if positive, 0 if negative, 0.5 for a tie."""
    return np.where(np.abs(excess) <= SCORE_TOLERANCE, 0.5, excess > 0)


def _select_step_points(
    value: ScalarOrArray, steps: Sequence[Sequence[float]], is_match: Callable[..., Any]
) -> ScalarOrArray:
    """Return the points of the first of ``steps`` for which ``is_match(value, *limits)``, or 0."""
    result: ScalarOrArray = 0.0
    for *limits, points in reversed(steps):
        result = np.where(is_match(value, *limits), points, result)
    return result


def _fill_nan(amount: ScalarOrArray) -> ScalarOrArray:
    """Replace NaN in the non-negative ``amount`` with 0."""
    return np.fmax(amount, 0)


def _is_between(value: ScalarOrArray, low: ScalarOrArray, high: ScalarOrArray) -> bool | np.ndarray:
    return (value >= low) & (value <= high)


@dataclass(frozen=True)
class ScoreLayers:
    """The four scores for one set of conditions, each computed lazily."""

    rules: CoastalRules
    conditions: CoastalConditions

    def get_score(self, layer: str) -> LayerScore:
        """Return the score named ``layer``, one of ``LAYERS``."""
        return getattr(self, layer)

    @cached_property
    def warning(self) -> LayerScore:
        """Score of the environment and current conditions."""
        rule, conditions = self.rules.warning, self.conditions
        factors = {
            "rain": self._rain,
            "runoff": self._score_runoff(),
            "river_mouth": self._score_river_distance(rule.river_within_km),
            "sea_temperature": self._score_sea_temperature(),
            "anomaly": self._score_anomaly(),
            "regional_temperature": self._score_regional_temperature(),
            "vessels": rule.vessels
            * self._get_amount("vessel_activity_index")
            * conditions.weights["vessel_activity_index"],
            "biological_event": self._score_strongest_event(rule.events),
            "exposure": rule.exposure * self._get_amount("human_exposure_index"),
        }
        factors["exposure_amplifier"] = self._score_exposure_amplifier(factors)
        season_factor = self.rules.season_factor[conditions.region, conditions.month]
        factors["season"] = sum(factors.values()) * (season_factor - 1)
        return LayerScore.from_factors(factors, self.rules.cap)

    @cached_property
    def activity_hazard(self) -> LayerScore:
        """Score of the person's activity."""
        rule, conditions = self.rules.activity, self.conditions
        factors = {
            "activity": self._score_activity(rule.base),
            "reef": self._score_activity(rule.on_reef) * conditions.reef,
            "biological_event": rule.event * conditions.event_weight,
            "regional_context": self._sum_regional_bonuses(lambda region: region.activity),
        }
        return LayerScore.from_factors(factors, self.rules.cap)

    @cached_property
    def surveillance_priority(self) -> LayerScore:
        """Score that ranks locations for surveillance."""
        rule = self.rules.surveillance
        factors = {
            "interactions": self._score_interactions(),
            "sightings": self._score_sightings(),
            "reef": (rule.reef + self._score_activity(rule.on_reef)) * self.conditions.reef,
            "river_mouth": self._score_river_distance(rule.river_within_km),
            "activity": self._score_activity(rule.activity),
            "activity_hazard": rule.share_of_activity_hazard * self.activity_hazard.value,
            "regional_context": self._score_regional_surveillance(),
            "warning": self._score_warning_share(),
            "biological_event": self._score_strongest_event(rule.events),
            "exposure": rule.exposure * self._get_amount("human_exposure_index"),
        }
        return LayerScore.from_factors(factors, self.rules.cap)

    @cached_property
    def baseline_risk(self) -> LayerScore:
        """Score of the location's long-term characteristics."""
        rule, values = self.rules.baseline, self.conditions.values
        factors = {
            "past_incidents": rule.incidents.apply_cap(
                rule.incidents.each * values["past_incidents"]
            ),
            "river_mouth": self._score_river_distance(self.rules.warning.river_within_km),
            "sea_temperature": self._score_sea_temperature(),
            "fishing": rule.per_index * self._get_amount("fishing_index"),
            "prey": rule.per_index * self._get_amount("prey_index"),
            "human_activity": rule.per_index * self._get_amount("human_exposure_index"),
            "visibility": _select_step_points(
                values["water_visibility_m"], rule.visibility_under_m, operator.lt
            ),
        }
        return LayerScore.from_factors(factors, self.rules.cap)

    # Factors of the warning score.

    @cached_property
    def _rain(self) -> ScalarOrArray:
        rain_mm, weight = self._get_reading("rainfall_72h_mm")
        return _select_step_points(rain_mm, self.rules.warning.rain_from_mm, operator.ge) * weight

    def _score_runoff(self) -> ScalarOrArray:
        rule = self.rules.warning.runoff
        near_river = self.conditions.river_km <= rule.river_within_km
        return rule.apply_cap(rule.share_of_rain * self._rain + rule.river * near_river)

    def _score_sea_temperature(self) -> ScalarOrArray:
        sea_c, weight = self._get_reading("sea_surface_temp_c")
        return _select_step_points(sea_c, self.rules.warning.sea_between_c, _is_between) * weight

    def _score_anomaly(self) -> ScalarOrArray:
        rule = self.rules.warning.anomaly
        anomaly_c, weight = self._get_reading("sst_anomaly_c")
        return rule.apply_cap(rule.per_degree * np.abs(anomaly_c)) * weight

    def _score_regional_temperature(self) -> ScalarOrArray:
        """Add the regional sea temperature bonus, and one point per degree of anomaly."""
        rule, region = self.rules.warning.regional_temperature, self.conditions.region
        sea_c, sea_weight = self._get_reading("sea_surface_temp_c")
        anomaly_c, anomaly_weight = self._get_reading("sst_anomaly_c")
        low_c, high_c, bonus = self.rules.temperature_bonus[:, region]
        degrees = np.minimum(_fill_nan(np.abs(anomaly_c)), rule.anomaly_cap)
        points = bonus * _is_between(sea_c, low_c, high_c) + degrees * anomaly_weight
        return rule.apply_cap(points) * sea_weight * (region != self.rules.no_region_index)

    def _score_exposure_amplifier(self, factors: Mapping[str, ScalarOrArray]) -> ScalarOrArray:
        """Add points for each of four conditions, where exposure is at least ``from_index``."""
        rule, exposure = self.rules.warning.amplifier, self._get_amount("human_exposure_index")
        triggers = [
            factors["rain"] + factors["runoff"] > 0,
            factors["sea_temperature"] + factors["regional_temperature"] > 0,
            factors["biological_event"] > 0,
            self.rules.in_season[self.conditions.region, self.conditions.month],
        ]
        points = rule.apply_cap(rule.per_condition * exposure * sum(triggers))
        return points * (exposure >= rule.from_index)

    # Factors of the surveillance priority.

    def _score_interactions(self) -> ScalarOrArray:
        rule, fatal = self.rules.surveillance.interactions, self.conditions.fatal_interactions
        recent = fatal + self.conditions.nonfatal_interactions
        return rule.apply_cap(rule.each * recent + rule.fatal * fatal)

    def _score_sightings(self) -> ScalarOrArray:
        rule, conditions = self.rules.surveillance.sightings, self.conditions
        points = (
            rule.verified * conditions.verified_sightings
            + rule.unverified * conditions.unverified_sightings
        )
        return rule.apply_cap(points)

    def _score_regional_surveillance(self) -> ScalarOrArray:
        rule = self.rules.surveillance.regional
        bonuses = self._sum_regional_bonuses(lambda region: region.surveillance)
        return rule.apply_cap(rule.species * self.conditions.species_listed + bonuses)

    def _score_warning_share(self) -> ScalarOrArray:
        rule, warning = self.rules.surveillance.warning, self.warning.value
        meets_threshold = warning + SCORE_TOLERANCE >= rule.from_score
        return rule.apply_cap(rule.share * warning) * meets_threshold

    # Terms shared by several scores.

    def _get_reading(self, field: str) -> tuple[ScalarOrArray, ScalarOrArray]:
        """Return the value of ``field``, and the weight of its points."""
        return self.conditions.values[field], self.conditions.weights[field]

    def _get_amount(self, field: str) -> ScalarOrArray:
        """Return the value of the non-negative ``field``; 0 where it is unknown."""
        return _fill_nan(self.conditions.values[field])

    def _score_activity(self, points: Mapping[str, float]) -> ScalarOrArray:
        points_by_index = np.array([points.get(activity, 0.0) for activity in ACTIVITIES])
        return points_by_index[self.conditions.activity]

    def _score_strongest_event(self, points: Mapping[str, float]) -> ScalarOrArray:
        strengths = self.conditions.event_strengths
        event_points = [points.get(kind, 0) * strength for kind, strength in strengths.items()]
        return reduce(np.maximum, event_points, 0.0)

    def _score_river_distance(self, steps: StepTable) -> ScalarOrArray:
        return _select_step_points(self.conditions.river_km, steps, operator.le)

    def _sum_regional_bonuses(
        self, get_bonuses: Callable[[CoastalRegion], list[RegionalBonus]]
    ) -> ScalarOrArray:
        """Sum the bonuses that ``get_bonuses`` returns for each location's region."""
        used_indices = np.flatnonzero(np.bincount(np.ravel(self.conditions.region)))
        bonus_points = (
            self._score_bonus(bonus, index)
            for index in used_indices
            for bonus in get_bonuses(self.rules.indexed_regions[index])
        )
        return sum(bonus_points, 0.0)

    def _score_bonus(self, bonus: RegionalBonus, region_index: int) -> ScalarOrArray:
        conditions = self.conditions
        points = bonus.points * (conditions.region == region_index)
        if bonus.on_reef:
            points = points * conditions.reef
        if bonus.activities is not None:
            points = points * self._score_activity(dict.fromkeys(bonus.activities, 1))
        if bonus.months is not None:
            points = points * np.isin(conditions.month, bonus.months)
        if bonus.river_within_km is not None:
            points = points * (conditions.river_km <= bonus.river_within_km)
        return points
