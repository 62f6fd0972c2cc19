"""A synthetic world whose true event probabilities have a closed form.

A trigger day (heavy rain, heavy snowfall or heat) is followed, after a fixed lag, by an event with
a fixed probability. Triggers are independent between days, with a seasonal rate.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from replaylib.errors import require
from replaylib.forecasts.horizon import DEFAULT_HORIZON_DAYS
from replaylib.hindcast.known import Known
from replaylib.inputs import time_utils

# Event probability ``lag_days`` after a trigger, and on any other day.
TRIGGERED_PROBABILITY, BACKGROUND_PROBABILITY = 0.7, 0.002
FIRST_YEAR = 2001


class WeatherTrigger(NamedTuple):
    """A day on which ``column`` reaches ``threshold``. Values are sampled from ``min_value`` up."""

    column: str
    threshold: float
    min_value: float


PRECIP_TRIGGER = WeatherTrigger("precip_mm", threshold=50, min_value=60)
HEAT_TRIGGER = WeatherTrigger("temp_c", threshold=25, min_value=26)


class HazardProcess(NamedTuple):
    """Generating process of one hazard. ``peak_season`` is a fraction of the year."""

    sites: tuple[str, ...]
    mean_temp_c: float
    trigger: WeatherTrigger
    peak_season: float
    lag_days: int

    def compute_trigger_probability(self, times: np.ndarray | int) -> np.ndarray:
        angle = 2 * np.pi * (time_utils.to_year_fraction(times) - self.peak_season)
        return 0.04 * np.exp(2 * (np.cos(angle) - 1))


HAZARD_PROCESSES = {
    "runoff": HazardProcess(
        ("Invented Nala A", "Invented Nala B"), 10, PRECIP_TRIGGER, 0.58, lag_days=2
    ),
    "avalanche": HazardProcess(
        ("Invented Slope A", "Invented Slope B"), -2, PRECIP_TRIGGER, 0.08, lag_days=3
    ),
    "glof": HazardProcess(
        ("Invented Lake A", "Invented Lake B"), 3, HEAT_TRIGGER, 0.54, lag_days=1
    ),
}


def generate_twin_world(*, years: int = 20, seed: int = 0) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Generate forcing and a catalogue. Column ``chance`` is the true daily event probability."""
    is_integer = isinstance(years, int | np.integer)
    require(is_integer and 3 <= years <= 200, "years must be from 3 to 200", years)
    days, rng = list_days(years), np.random.default_rng(seed)
    hazards = {site: name for name, process in HAZARD_PROCESSES.items() for site in process.sites}
    frames, events = [], []
    for site, hazard in hazards.items():
        columns = _simulate_site(HAZARD_PROCESSES[hazard], time_utils.to_epoch_seconds(days), rng)
        frames.append(pd.DataFrame({"time": days, "site": site, **columns}))
        events += sample_events(
            days, columns["chance"], rng, site=site, hazard=hazard, severity="watch"
        )
    catalogue = {
        "name": "synthetic twin",
        "version": "1",
        "synthetic": True,
        "period": [str(days[0].year), str(days[-1].year)],
        "sites": {site: [hazard] for site, hazard in hazards.items()},
        "events": events,
    }
    return pd.concat(frames, ignore_index=True), catalogue


def list_days(years: int) -> pd.DatetimeIndex:
    """Return the days of a record of ``years`` calendar years."""
    return pd.date_range(f"{FIRST_YEAR}-01-01", f"{FIRST_YEAR + years - 1}-12-31")


def sample_events(
    days: pd.DatetimeIndex, probability: np.ndarray, rng: np.random.Generator, **fields: str
) -> list[dict[str, Any]]:
    """Sample catalogue events with ``fields``, on each of ``days`` with its ``probability``."""
    return [
        {"time": str(day), "sources": ["generator", "synthetic"], **fields}
        for day in days[rng.random(len(days)) < probability]
    ]


def _simulate_site(
    process: HazardProcess, times: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    day_count = len(times)
    is_trigger = rng.random(day_count) < process.compute_trigger_probability(times)
    normal_c = process.mean_temp_c - 9 * np.cos(
        2 * np.pi * (time_utils.to_year_fraction(times) - 0.04)
    )
    # Non-trigger days stay below both triggers' thresholds.
    weather = {
        "precip_mm": np.minimum(rng.gamma(0.35, 7, day_count), 45),
        "temp_c": np.minimum(normal_c + rng.normal(0, 2.5, day_count), 24),
    }
    excess = rng.exponential(2, is_trigger.sum()).clip(0, 9)
    weather[process.trigger.column][is_trigger] = process.trigger.min_value + excess
    follows_trigger = np.append(np.zeros(process.lag_days, bool), is_trigger[: -process.lag_days])
    columns = {name: values.round(1) for name, values in weather.items()}
    columns["chance"] = np.where(follows_trigger, TRIGGERED_PROBABILITY, BACKGROUND_PROBABILITY)
    return columns


@dataclass
class TrueProbability:
    """Model that knows the generating processes, using only data available at issue time.

    ``odds`` multiplies the odds of its forecast.
    """

    odds: float = 1
    name = "true probability"
    version = "1"

    def predict(self, known: Known) -> float:
        process, no_event = HAZARD_PROCESSES[known.hazard], 1.0
        for day in range(DEFAULT_HORIZON_DAYS):
            days_back = process.lag_days - day  # To the trigger of that day's event.
            if days_back > 0:
                triggered = known[process.trigger.column][-days_back] >= process.trigger.threshold
            else:
                triggered = process.compute_trigger_probability(
                    known.now - days_back * time_utils.DAY
                )
            no_event *= (
                1
                - BACKGROUND_PROBABILITY
                - (TRIGGERED_PROBABILITY - BACKGROUND_PROBABILITY) * float(triggered)
            )
        weighted = self.odds * (1 - no_event)
        return weighted / (weighted + no_event)
