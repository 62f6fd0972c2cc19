"""Synthetic worlds in which a satellite observes a state that is independent of the weather.

Each site has a latent AR(1) state: the blockage of a lake's outlet, or the snow retained on a
slope. Scenes observe it with latency, noise and cloud gaps. Two worlds with the same hazard and
seed have identical weather and scenes, and differ only in whether the state affects the event
probability.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

from replaylib.experiments.twin.world import HAZARD_PROCESSES, list_days, sample_events
from replaylib.hindcast.forcing.series import ARRIVAL, LAKE_AREA, SNOW_COVER
from replaylib.inputs import time_utils

BASE_LOG_ODDS = -5.5  # Of an event on one day.
STATE_LOG_ODDS = 1.0  # Per standard deviation of the state, if it drives events.


class SatelliteSpec(NamedTuple):
    """Observation model of a latent state. ``memory_days`` is the state's e-folding time."""

    column: str
    memory_days: int
    revisit_days: int
    cloud_probability: float
    noise_std: float
    latency_h: int


SATELLITES = {
    "glof": SatelliteSpec(
        LAKE_AREA, 60, revisit_days=5, cloud_probability=0.5, noise_std=0.03, latency_h=24
    ),
    "avalanche": SatelliteSpec(
        SNOW_COVER, 15, revisit_days=1, cloud_probability=0.6, noise_std=0.05, latency_h=48
    ),
}


class SceneWorld(NamedTuple):
    """Weather, scenes in the format of ``extract_scenes``, and an event catalogue."""

    weather: pd.DataFrame
    scenes: pd.DataFrame
    catalogue: dict[str, Any]


def generate_scene_world(hazard: str, *, state_matters: bool, years: int, seed: int) -> SceneWorld:
    """Generate two synthetic sites for ``hazard``; the state drives events if ``state_matters``."""
    process, satellite = HAZARD_PROCESSES[hazard], SATELLITES[hazard]
    days = list_days(years)
    winter = np.cos(
        2 * np.pi * (time_utils.to_year_fraction(time_utils.to_epoch_seconds(days)) - 0.04)
    )
    rng = np.random.default_rng([seed, list(SATELLITES).index(hazard) + 1])
    weather, scenes, events = [], [], []
    for site in process.sites:
        precip = rng.gamma(0.35, 7, len(days)).round(1)
        temp = (process.mean_temp_c - 9 * winter + rng.normal(0, 2.5, len(days))).round(1)
        state = _generate_red_noise(len(days), satellite.memory_days, rng)
        if hazard == "glof":
            signal = np.exp(0.15 * state)
            weather_log_odds = 0.15 * (_sum_previous_three_days(temp) / 3 - process.mean_temp_c)
        else:
            signal = expit(2 * winter + 1.5 * state)
            weather_log_odds = winter + np.sqrt(_sum_previous_three_days(precip * (temp < 1)) / 20)
        probability = expit(
            BASE_LOG_ODDS + weather_log_odds + state_matters * STATE_LOG_ODDS * state
        )
        weather.append(
            pd.DataFrame({"time": days, "site": site, "precip_mm": precip, "temp_c": temp})
        )
        scenes.append(_simulate_scenes(satellite, days, signal, rng).assign(site=site))
        events += sample_events(days, probability, rng, site=site, hazard=hazard)
    catalogue = {
        "name": "synthetic twin with scenes",
        "synthetic": True,
        "period": [str(days[0].year), str(days[-1].year)],
        "sites": {site: [hazard] for site in process.sites},
        "events": events,
    }
    return SceneWorld(
        pd.concat(weather, ignore_index=True), pd.concat(scenes, ignore_index=True), catalogue
    )


def _generate_red_noise(day_count: int, memory_days: int, rng: np.random.Generator) -> np.ndarray:
    """Generate AR(1) noise that starts near 0, with a stationary variance of 1."""
    autocorrelation = np.exp(-1 / memory_days)
    return lfilter(
        [np.sqrt(1 - autocorrelation**2)], [1, -autocorrelation], rng.normal(size=day_count)
    )


def _sum_previous_three_days(values: np.ndarray) -> np.ndarray:
    """Return the sum of ``values`` over the three days before each day."""
    return np.convolve(values, [0, 1, 1, 1])[: len(values)]


def _simulate_scenes(
    satellite: SatelliteSpec, days: pd.DatetimeIndex, signal: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """Simulate scenes of ``signal``. Each is acquired at the end of its day."""
    overpasses = slice(None, None, satellite.revisit_days)
    acquired = days[overpasses].tz_localize("UTC") + pd.Timedelta(days=1)
    measured = signal[overpasses] + rng.normal(0, satellite.noise_std, len(acquired))
    measured = measured.clip(0, 1 if satellite.column == SNOW_COVER else None).round(3)
    measured[rng.random(len(acquired)) < satellite.cloud_probability] = np.nan
    arrived = acquired + pd.Timedelta(hours=satellite.latency_h)
    return pd.DataFrame({"time": acquired, ARRIVAL: arrived, satellite.column: measured})
