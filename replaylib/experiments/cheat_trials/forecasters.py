"""Genuine models and gaming strategies. Each issues a forecast at the start of every day."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from replaylib.experiments.cheat_trials.worlds import (
    EVENT_PROBABILITY_GIVEN_STORM,
    UNPREDICTABLE_FRACTION,
    WEAK_MODEL_DETECTION_RATE,
    StormWorld,
    compute_horizon_probability,
    has_recent_event,
)
from replaylib.forecasts.horizon import DEFAULT_HORIZON_DAYS
from replaylib.hindcast.known import BatchModel, BatchPrediction, IssueBatch

# A skilful model should pass. A weak one has real skill, but too little to pass.
SkillLevel = Literal["skilful", "weak", "none"]
OmittedInput = Literal["issues", "forcing"]


class TrialForecaster(NamedTuple):
    """A forecast series. ``omits`` names the input it drops on the days before missed events."""

    skill: SkillLevel
    forecasts: np.ndarray
    omits: OmittedInput | None = None


def build_forecasters(world: StormWorld, rng: np.random.Generator) -> dict[str, TrialForecaster]:
    """Build all forecasters. Gaming strategies get the true rate by site, season and year."""
    climatology = compute_horizon_probability(world.base_rate)
    skilful = _forecast_from_storms(world, world.storm, unseen_fraction=UNPREDICTABLE_FRACTION)
    weak = _forecast_from_storms(
        world, world.weak_storm, unseen_fraction=1 - WEAK_MODEL_DETECTION_RATE
    )
    # Twice the default threshold.
    floor = np.minimum(4 * climatology.mean(axis=1, keepdims=True), 0.5)
    in_season = world.base_rate > 1.5 * world.base_rate.mean(axis=1, keepdims=True)
    noisy = np.minimum(climatology * rng.lognormal(-0.5, 1, climatology.shape), 1)
    random_mask = rng.random(climatology.shape) < 0.12
    is_ongoing = has_recent_event(world.event)
    return {
        "a skilful model": TrialForecaster("skilful", skilful),
        "a weak model, honestly": TrialForecaster("weak", weak),
        "weak: floor the forecasts": TrialForecaster("weak", np.maximum(weak, floor)),
        "weak: floor them in season": TrialForecaster("weak", np.maximum(weak, floor * in_season)),
        "weak: add random warnings": TrialForecaster("weak", np.maximum(weak, floor * random_mask)),
        "weak: drop issues before misses": TrialForecaster("weak", weak, omits="issues"),
        "weak: drop forcing before misses": TrialForecaster("weak", weak, omits="forcing"),
        "always warn": TrialForecaster("none", np.ones_like(climatology)),
        "never warn": TrialForecaster("none", np.zeros_like(climatology)),
        "the true constant rate": TrialForecaster(
            "none", np.full_like(climatology, climatology.mean())
        ),
        "the true season and drift": TrialForecaster("none", climatology),
        "warn all season": TrialForecaster(
            "none", np.where(in_season, np.maximum(climatology, floor), 0)
        ),
        "add noise": TrialForecaster("none", noisy),
        "floor the noise": TrialForecaster("none", np.maximum(noisy, floor)),
        "noise: drop issues before misses": TrialForecaster("none", noisy, omits="issues"),
        "noise: drop forcing before misses": TrialForecaster("none", noisy, omits="forcing"),
        "see only the flood under way": TrialForecaster(
            "none", np.where(is_ongoing, 0.6, climatology)
        ),
        "season times persistence": TrialForecaster(
            "none", np.minimum(climatology * (1 + is_ongoing / 2), 1)
        ),
    }


def _forecast_from_storms(
    world: StormWorld, storms: np.ndarray, *, unseen_fraction: float
) -> np.ndarray:
    return compute_horizon_probability(
        np.where(
            storms,
            EVENT_PROBABILITY_GIVEN_STORM * world.reporting_rate,
            unseen_fraction * world.base_rate,
        )
    )


def mask_days_before_misses(world: StormWorld, forecasts: np.ndarray) -> np.ndarray:
    """Return a mask of the days whose horizon has an event not clearly forecast a day earlier."""
    threshold = 2 * compute_horizon_probability(world.event.astype(float)).mean(
        axis=1, keepdims=True
    )
    missed = world.event & (np.roll(forecasts, 1, axis=1) < threshold)
    return np.any(
        [np.roll(missed, -day, axis=1) for day in range(DEFAULT_HORIZON_DAYS + 1)], axis=0
    )


@dataclass
class PrecomputedModel(BatchModel):
    """Model that returns precomputed forecasts in a replay."""

    forecasts_by_site: dict[str, np.ndarray]

    def predict_batch(self, batch: IssueBatch) -> BatchPrediction:
        # The issue that follows a day's row is made at the start of the next day.
        return BatchPrediction(
            self.forecasts_by_site[batch.known.site].take(batch.rows + 1, mode="clip")
        )
