"""False-positive rate and power of the verdict of ``evaluate``, in synthetic worlds.

Each world is a monotone transform of a Gaussian AR(1) process, so the exact distribution of an
observation given the date, the hour and the last observation is known.

    python -m benchmarks.skill_verdict [--first-seed N] [--seed-count N] [WORLD ...]
"""

import argparse
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

import replaylib

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
MEMBER_COUNT = 40
KINDS = ("single", "ensemble", "quantiles")
# The fraction of the innovation variance that each system knows: 0.2 lowers the CRPS by about 10%.
KNOWN_FRACTIONS = {"ideal": 0, "fitted": 0, "naive": 0, "skill 5%": 0.1, "skill 10%": 0.2}


class World(NamedTuple):
    """``transform(day, latent)`` is the observation; ``autocorrelation(day)`` is for one step."""

    transform: Callable
    autocorrelation: Callable
    day_counts: tuple[int, int] = (730, 3650)
    step_h: int = 24
    lead_steps: tuple[int, ...] = (1, 2, 3)
    site_count: int = 1
    site_correlation: float = 0.0


def compute_wave(day, period=365.25):
    return np.sin(2 * np.pi * day / period)


def compute_pulse(day, centre, width, period=365.25):
    return np.exp(-0.5 * (((day - centre + period / 2) % period - period / 2) / width) ** 2)


def compute_temperature(day, latent):
    cycle = (4 + 2 * compute_wave(day)) * compute_wave(day, 1) + compute_wave(day, 0.5)
    return 10 + 8 * compute_wave(day) + cycle + (2 + 0.7 * compute_wave(day, 1)) * latent


def compute_snowmelt(day, latent):
    melt = compute_pulse(day, 140, 18)
    return 5 * np.exp(2.5 * melt + (0.15 + 0.35 * melt) * latent)


def compute_irradiance(day, latent):
    elevation = np.maximum(compute_wave(day - 0.25, 1) + 0.3 * compute_wave(day - 80), 0)
    return 800 * elevation / (1 + np.exp(-1.5 * latent))


def compute_demand(day, latent):
    peaks = compute_pulse(day, 0.33, 0.05, 1) + 1.5 * compute_pulse(day, 0.75, 0.07, 1)
    return (50 + 20 * peaks) * np.exp(0.05 * latent)


def compute_traffic(day, latent):
    return (20 + 60 * (day % 7 < 5) * compute_pulse(day, 0.35, 0.08, 1)) * np.exp(0.15 * latent)


SNOWMELT = World(compute_snowmelt, lambda day: 0.95 - 0.2 * compute_pulse(day, 140, 25))
DEVELOPMENT_WORLDS = {
    "hourly": World(compute_temperature, lambda day: 0.95, (30, 365), 1, (1, 6, 12)),
    "snowmelt": SNOWMELT,
    "correlated": SNOWMELT._replace(day_counts=(365, 1460), site_count=6, site_correlation=0.6),
    "stationary": World(lambda day, latent: 20 + latent, lambda day: 0.7, (365, 1825)),
    "ephemeral": World(
        lambda day, latent: np.maximum(latent + 1.5 * compute_wave(day), 0),
        lambda day: 0.8,
        (730, 1825),
        site_count=3,
    ),
    "step": World(lambda day, latent: 10 + 4 * (day % 365.25 > 150) + latent, lambda day: 0.7),
    "weekly": World(
        lambda day, latent: 50 + 3 * compute_wave(day) - 2 * (day % 7 >= 5) + latent,
        lambda day: 0.7,
    ),
    "monsoon": World(
        lambda day, latent: np.maximum(latent - 1 + 1.8 * compute_pulse(day, 200, 30), 0) ** 1.5,
        lambda day: 0.5,
    ),
    "solar": World(compute_irradiance, lambda day: 0.9, (45, 240), 1, (1, 3, 24)),
}
# The method was not changed in response to these.
HELD_OUT_WORLDS = {
    "demand": World(compute_demand, lambda day: 0.9, (20, 120), 1, (1, 4, 8), 3, 0.4),
    "trend": World(
        lambda day, latent: 50 + day / 500 + 2 * compute_wave(day, 182.625) + latent,
        lambda day: 0.6,
    ),
    "regulated": World(
        lambda day, latent: (
            (10 + 15 * (compute_wave(day) > 0.5)) * np.exp(0.2 * np.sinh(latent.clip(-4, 4)))
        ),
        lambda day: 0.8,
    ),
    "network": World(
        lambda day, latent: 30 + (1.2 + compute_wave(day)) * latent,
        lambda day: 0.6 + 0.35 * compute_wave(day + 90),
        (365, 1095),
        site_count=12,
    ),
    "traffic": World(compute_traffic, lambda day: 0.8, (42, 180), 1, (1, 2, 6)),
}
WORLDS = DEVELOPMENT_WORLDS | HELD_OUT_WORLDS


def simulate_latent(world, days, known_fraction, rng):
    """Return the latent process by time and site, and the known part of each innovation."""
    shape = (2, len(days), world.site_count)
    shocks = (1 - world.site_correlation) ** 0.5 * rng.normal(size=shape)
    shocks += world.site_correlation**0.5 * rng.normal(size=(*shape[:2], 1))
    coefficient = np.broadcast_to(world.autocorrelation(days), len(days))[:, None]
    known = (known_fraction * (1 - coefficient**2)) ** 0.5 * shocks[0]
    latent = known + ((1 - known_fraction) * (1 - coefficient**2)) ** 0.5 * shocks[1]
    latent[0] = shocks[1, 0]
    for step in range(1, len(days)):
        latent[step] += coefficient[step] * latent[step - 1]
    return latent, known, coefficient


def infer_latent(world, days, latent):
    """Return the mean and variance of ``latent`` given the observation, which hides it if 0."""
    grid = ndtri(np.linspace(0.005, 0.995, 100))
    is_censored = world.transform(days, latent) == 0
    weights = (world.transform(days, grid + 0 * days) == 0) + 1e-9
    mean = weights @ grid / weights.sum(axis=1)
    variance = weights @ grid**2 / weights.sum(axis=1) - mean**2
    return np.where(is_censored, mean[:, None], latent), is_censored * variance[:, None]


def simulate_case(world, system, kind, day_count, seed):
    """Return the forecasts of ``system``, as ``kind``, and the observations.

    The ``ideal`` system is the true conditional distribution. The ``fitted`` one estimates the
    latent autoregression from 100 other steps, and the ``naive`` one persists the latent anomaly.
    """
    rng = np.random.default_rng(seed)
    issue_count, known_fraction = day_count * 24 // world.step_h, KNOWN_FRACTIONS[system]
    hours = 24 * rng.integers(365) + world.step_h * np.arange(issue_count + max(world.lead_steps))
    days = hours / 24
    latent, known, coefficient = simulate_latent(world, days, known_fraction, rng)
    if system == "fitted":
        sample = simulate_latent(world, days[:100], 0, rng)[0][:, 0]
        coefficient = np.full_like(coefficient, np.corrcoef(sample[1:], sample[:-1])[0, 1])
    mean, variance = infer_latent(world, days[:issue_count, None], latent[:issue_count])
    by_lead = []
    for lead in range(1, max(world.lead_steps) + 1):
        valid = slice(lead, lead + issue_count)
        mean = mean if system == "naive" else coefficient[valid] * mean + known[valid]
        variance = 1 - known_fraction + coefficient[valid] ** 2 * (variance - 1 + known_fraction)
        if lead in world.lead_steps:
            deviates = ndtri(LEVELS) if kind == "quantiles" else np.zeros(1)
            if kind == "ensemble":
                deviates = rng.normal(size=(*mean.shape, MEMBER_COUNT))
            members = mean[..., None] + variance[..., None] ** 0.5 * deviates
            by_lead.append(world.transform(days[valid, None, None], members))
    times = pd.Timestamp("2001-01-01") + pd.to_timedelta(hours, "h")
    sites = [f"S{index}" for index in range(world.site_count)]
    axes = {
        "lead_h": world.step_h * np.array(world.lead_steps),
        "issue_time": times[:issue_count],
        "site": sites,
        **({"quantile": LEVELS} if kind == "quantiles" else {"member": range(members.shape[-1])}),
    }
    observed = world.transform(days[:, None], latent)
    return (
        xr.DataArray(np.array(by_lead), axes, name="value"),
        xr.DataArray(observed, {"time": times, "site": sites}, name="value"),
    )


def is_called_skilful(world, system, kind, day_count, seed):
    forecasts, observed = simulate_case(world, system, kind, day_count, seed)
    return bool(replaylib.evaluate(forecasts, observed=observed).find_skilful_leads())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", choices=list(WORLDS))
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--seed-count", type=int, default=3)
    options = parser.parse_args()
    print(f"Skilful verdicts of {options.seed_count} each, as {'/'.join(KINDS)}")
    for name in options.worlds or WORLDS:
        for day_count in WORLDS[name].day_counts:
            counts = {system: dict.fromkeys(KINDS, 0) for system in KNOWN_FRACTIONS}
            cases = product(range(options.seed_count), KINDS)
            for seed, (_, kind) in enumerate(cases, options.first_seed):
                for system, by_kind in counts.items():
                    by_kind[kind] += is_called_skilful(WORLDS[name], system, kind, day_count, seed)
            cells = [f"{key} {'/'.join(map(str, row.values()))}" for key, row in counts.items()]
            print(f"{name:>10} {day_count:>4} days", *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
