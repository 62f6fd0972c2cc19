"""The ``avalanche`` and ``glof`` models: logistic regressions on weather features.

Satellite scene features are added where the forcing has them.
"""

import numpy as np
from scipy.special import expit

from replaylib.hindcast.forcing.series import LAKE_AREA, PRECIP, SNOW_COVER, TEMP
from replaylib.hindcast.known import ArraysByName, BatchPrediction, IssueBatch, Known
from replaylib.hindcast.models.catchment import MELT_MM_PER_DEGREE_DAY, compute_snow_fraction
from replaylib.hindcast.models.features import (
    MEMORY_DAYS,
    FeatureModel,
    compute_scene_features,
    get_training_mask,
)
from replaylib.hindcast.models.logistic import NormalPrior, fit_logistic
from replaylib.hindcast.models.series import compute_trailing_sum, compute_weighted_sum

_SCENE_PRIOR = NormalPrior(0.5, sd=0.5)


class PriorLogisticModel(FeatureModel):
    """Logistic model with positive priors, on features scaled so that 1 is a large value.

    Attributes:
        scene_columns: the satellite scene columns that it uses if they are present.
    """

    version = "1"
    columns_needed = (PRECIP, TEMP)
    scene_columns: tuple[str, ...] = ()

    def fit(self, known: Known) -> None:
        features, outcomes = self.build_training_data(known)
        n_rows, n_features = features.shape
        self._feature_means = features.mean(axis=0) if n_rows else np.zeros(n_features)
        rate = known.base_rate
        intercept_prior = NormalPrior(np.log(rate / (1 - rate)), sd=3)
        # With future weather each driver appears twice, so its prior mean is halved.
        driver_prior = NormalPrior(0.5 if known.ahead is None else 0.25, sd=0.5)
        season_priors = [NormalPrior(0, sd=1.5), NormalPrior(0, sd=1.5)]
        driver_priors = [driver_prior for _ in range(n_features - len(season_priors))]
        # All-zero scene features are excluded, so that they do not affect rounding in the fit.
        scene_values = compute_scene_features(known, self.scene_columns)[
            :, get_training_mask(known)
        ]
        is_nonzero = scene_values.any(axis=1)
        coefficients = fit_logistic(
            np.column_stack(
                [np.ones(n_rows), features - self._feature_means, *scene_values[is_nonzero]]
            ),
            outcomes,
            priors=[
                intercept_prior,
                *driver_priors,
                *season_priors,
                *[_SCENE_PRIOR] * is_nonzero.sum(),
            ],
            weight=1 / known.setup.horizon_steps,  # Each event is the outcome of so many issues.
        )
        self._intercept, self._slopes = coefficients[0], coefficients[1 : 1 + n_features]
        self._scene_slopes = np.full(len(scene_values), _SCENE_PRIOR.mean)
        self._scene_slopes[is_nonzero] = coefficients[1 + n_features :]

    def predict_batch(self, batch: IssueBatch) -> BatchPrediction:
        centred = self.build_prediction_features(batch) - self._feature_means
        scene_values = compute_scene_features(batch.known, self.scene_columns)[:, batch.rows]
        log_odds = self._intercept + compute_weighted_sum(self._slopes, centred.T)
        return BatchPrediction(
            expit(log_odds + compute_weighted_sum(self._scene_slopes, scene_values))
        )


class Avalanche(PriorLogisticModel):
    """Avalanche model on new snow, wind loading, warming and rain on snow."""

    hazard = "avalanche"
    scene_columns: tuple[str, ...] = (SNOW_COVER,)

    def compute_features(self, weather: ArraysByName, steps_per_day: int) -> list[np.ndarray]:
        temp = weather["temp_c"]
        snow = weather["precip_mm"] * compute_snow_fraction(temp)
        rain = weather["precip_mm"] - snow
        melt = MELT_MM_PER_DEGREE_DAY / steps_per_day * np.maximum(temp, 0)
        snow_today = np.sqrt(compute_trailing_sum(snow, steps_per_day) / 10)
        new_snow = np.sqrt(compute_trailing_sum(snow, 3 * steps_per_day) / 20)
        snowpack = np.clip(
            compute_trailing_sum(snow - melt, MEMORY_DAYS * steps_per_day) / 50, 0, 1
        )
        temp_today = compute_trailing_sum(temp, steps_per_day) / steps_per_day
        temp_this_week = compute_trailing_sum(temp, 7 * steps_per_day) / (7 * steps_per_day)
        warming_on_snow = snowpack * np.maximum(temp_today - temp_this_week, 0) / 5
        rain_on_snow = snowpack * np.sqrt(compute_trailing_sum(rain, steps_per_day) / 5)
        features = [snow_today, new_snow, snowpack, warming_on_snow, rain_on_snow]
        if "wind_ms" in weather:
            features.append(
                new_snow
                * compute_trailing_sum(weather["wind_ms"], steps_per_day)
                / steps_per_day
                / 8
            )
        return features


class Glof(PriorLogisticModel):
    """Glacial lake outburst flood model on long-term melt, and recent heat and rain."""

    hazard = "glof"
    scene_columns: tuple[str, ...] = (LAKE_AREA,)

    def compute_features(self, weather: ArraysByName, steps_per_day: int) -> list[np.ndarray]:
        degree_days = np.maximum(weather["temp_c"], 0) / steps_per_day
        rain = weather["precip_mm"] * (1 - compute_snow_fraction(weather["temp_c"]))
        return [
            compute_trailing_sum(degree_days, 3 * steps_per_day) / 15,
            compute_trailing_sum(degree_days, MEMORY_DAYS * steps_per_day) / 100,
            np.sqrt(compute_trailing_sum(rain, steps_per_day) / 20),
            np.sqrt(compute_trailing_sum(rain, 7 * steps_per_day) / 50),
        ]
