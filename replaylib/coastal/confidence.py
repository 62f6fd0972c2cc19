"""Confidence score from the coverage, freshness and completeness of the inputs.

A source is one kind of input, such as weather, and is missing, stale or present. Coverage is the
weighted fraction of sources that are not missing. Freshness decreases from 1 with each stale
source, and completeness with each missing source. Confidence is a weighted sum of the three.
"""

from typing import Any

import numpy as np

from replaylib.coastal.conditions import CoastalConditions
from replaylib.coastal.geometry import ScalarOrArray
from replaylib.coastal.rules import CoastalRules


def compute_confidence(rules: CoastalRules, conditions: CoastalConditions) -> dict[str, Any]:
    """Compute the confidence, its three components, and the contribution of each source.

    ``base`` plus the contributions equals the confidence. If ``conditions`` has several times, each
    value is a list with one element per time.
    """
    rule = rules.confidence
    by_source = _compute_decay_weights(rules, conditions)
    decay_weights = np.stack(np.broadcast_arrays(*map(by_source.get, rule.sources)), axis=-1)
    source_weights = np.array(list(rule.sources.values())) / sum(rule.sources.values())
    missing = np.isnan(decay_weights)
    stale = decay_weights < rule.stale_under
    statuses = np.where(missing, "missing", np.where(stale, "stale", "present"))

    coverage = ~missing @ source_weights
    freshness = np.maximum(1 - rule.per_stale * stale.sum(axis=-1), 0)
    completeness = np.maximum(1 - rule.per_missing * missing.sum(axis=-1), 0)
    value = rule.coverage * coverage + rule.freshness * freshness + rule.completeness * completeness
    contributions = (
        rule.coverage * source_weights * ~missing
        - rule.freshness * rule.per_stale * stale
        - rule.completeness * rule.per_missing * missing
    )
    return {
        "confidence": value.tolist(),
        "coverage": coverage.tolist(),
        "freshness": freshness.tolist(),
        "completeness": completeness.tolist(),
        "base": (value - contributions.sum(axis=-1)).tolist(),
        "sources": {
            source: {
                "weight": float(source_weights[index]),
                "status": statuses[..., index].tolist(),
                "decay_weight": decay_weights[..., index].tolist(),
                "contribution": contributions[..., index].tolist(),
            }
            for index, source in enumerate(rule.sources)
        },
    }


def _compute_decay_weights(
    rules: CoastalRules, conditions: CoastalConditions
) -> dict[str, ScalarOrArray]:
    """Return each source's decay weight: NaN if missing, 1 if present and non-decaying."""
    scenario, compute_freshness = conditions.scenario, conditions.items.compute_newest_freshness
    return {
        "weather_observations": compute_freshness("weather_rainfall"),
        "ocean_observations": np.fmax(
            compute_freshness("ocean_sst"), compute_freshness("sst_anomaly")
        ),
        "biological_events": _fill_if_listed(
            compute_freshness("biological_event"), scenario.biological_events
        ),
        "recent_interactions": _encode_presence(scenario.recent_interactions is not None),
        "vessel_activity": compute_freshness("vessel_activity"),
        "human_exposure_estimates": _encode_presence(conditions.weights["human_exposure_index"]),
        "sighting_reports": _fill_if_listed(
            compute_freshness("sighting"), scenario.sighting_reports
        ),
        "reef_features": _encode_presence(
            (scenario.reef_habitat is not None) | (conditions.reef > 0)
        ),
        "regional_risk_profiles": _encode_presence(conditions.region != rules.no_region_index),
    }


def _encode_presence(is_present: ScalarOrArray) -> ScalarOrArray:
    return np.where(is_present, 1.0, np.nan)


def _fill_if_listed(freshness: ScalarOrArray, reports: list[Any] | None) -> ScalarOrArray:
    """Replace NaN in ``freshness`` with 1 if ``reports`` is given: an empty list is data."""
    return np.where(np.isnan(freshness), _encode_presence(reports is not None), freshness)
