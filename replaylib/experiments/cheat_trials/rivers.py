"""Synthetic rivers for the leakage trials, with legitimate predictors and leaking columns."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from replaylib.experiments.cheat_trials.worlds import FIRST_YEAR
from replaylib.hindcast.forcing.series import DISCHARGE, PRECIP, TEMP

YEARS = 4
_MELT_MM_PER_DEGREE_DAY = 3

# The disguises of a leaking column, one of which is drawn for each.
DISGUISES: dict[str, Callable[[pd.Series, np.random.Generator], pd.Series]] = {
    "none": lambda leak, _: leak,
    "rounded": lambda leak, _: (leak / leak.std()).round(1),
    "5% noise": lambda leak, rng: leak * rng.lognormal(0, 0.05, len(leak)),
    "gaps": lambda leak, rng: leak.mask(rng.random(len(leak)) < 0.3),
    "rescaled": lambda leak, _: 40 - 3.7 * leak,
    "logarithm": lambda leak, _: np.log1p(leak),
}


def sample_river(rng: np.random.Generator) -> pd.DataFrame:
    """Sample daily weather and discharge, followed by the legitimate predictors.

    Rain follows low pressure by a day, and runoff follows rain by a day. From 60% to 90% of the
    discharge passed the upstream gauge one or two days earlier. Each gauge has a 2% error.
    """
    days = pd.date_range(f"{FIRST_YEAR}-01-01", f"{FIRST_YEAR + YEARS - 1}-12-31")
    steps = np.arange(len(days))

    def sample_anomaly(persistence: float) -> pd.Series:
        anomaly = pd.Series(rng.normal(size=len(days))).ewm(alpha=1 - persistence).mean()
        return anomaly / anomaly.std()

    pressure, season = sample_anomaly(0.7), np.cos(2 * np.pi * steps / 365.25)
    temperature = 8 - 9 * season + 3 * sample_anomaly(0.7)
    wetness = 0.6 * sample_anomaly(0.1) - 0.8 * pressure.shift(1, fill_value=0)
    precipitation = 9 * (wetness - 0.2).clip(lower=0) ** 1.5
    snowfall = precipitation * (temperature < 0)
    balance = (snowfall - _MELT_MM_PER_DEGREE_DAY * temperature.clip(lower=0)).cumsum()
    snowpack = balance - balance.cummin().clip(upper=0)
    water = (precipitation - snowpack.diff().fillna(0)).clip(lower=0)

    def sample_flow() -> pd.Series:
        runoff = water.shift(1, fill_value=0) * rng.lognormal(0, 0.3, len(days))
        return 2 + 8 * runoff.ewm(alpha=rng.uniform(0.15, 0.6)).mean()

    upstream, share = sample_flow(), rng.uniform(0.6, 0.9)
    flow = share * upstream.shift(rng.integers(1, 3), fill_value=2) + (1 - share) * sample_flow()
    flow, upstream = (gauge * rng.lognormal(0, 0.02, len(days)) for gauge in (flow, upstream))
    tide = np.cos(2 * np.pi * steps / 14.77) + 0.3 * np.cos(2 * np.pi * steps / 27.55)
    return pd.DataFrame(
        {
            "time": days,
            "site": "invented",
            PRECIP: precipitation,
            TEMP: temperature,
            DISCHARGE: flow,
            "upstream_gauge": upstream,
            "pressure": 1013 + 8 * pressure,
            "snowpack": snowpack,
            "trend": steps / 365.25,
            "season": season,
            "tide": tide,
            "tide_tomorrow": pd.Series(tide).shift(-1),
            "trailing_mean": flow.rolling(rng.integers(2, 15)).mean(),
            "lagged_copy": flow.shift(rng.integers(1, 4)),
        }
    )


def build_leaking_columns(
    river: pd.DataFrame, outcomes: pd.Series, rng: np.random.Generator
) -> pd.DataFrame:
    """Build one column for each kind of leak, with a random window and a random disguise.

    ``outcomes`` is that of the forecast issued after each row of ``river``.
    """
    flow, reach = river[DISCHARGE], int(rng.integers(1, 8))
    leaks = {
        "centred_mean": flow.rolling(2 * reach + 1, center=True).mean(),
        "shifted_copy": flow.shift(-rng.integers(1, 8)),
        "future_maximum": flow.rolling(reach + 1).max().shift(-reach - 1),
        "future_rain": river[PRECIP].rolling(reach).sum().shift(-reach),
        "outcome_label": outcomes,
    }
    disguises = rng.choice(list(DISGUISES), len(leaks))
    return pd.DataFrame(
        {
            name: DISGUISES[disguise](leak, rng)
            for (name, leak), disguise in zip(leaks.items(), disguises, strict=True)
        }
    )
