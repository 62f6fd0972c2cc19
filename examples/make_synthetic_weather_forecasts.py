"""Write synthetic_weather_forecasts.csv: the observed Fulda rain with added noise and bias."""

from pathlib import Path

import numpy as np
import pandas as pd

directory = Path(__file__).parent
rain = pd.read_csv(directory / "fulda_forcing.csv", index_col="time")["precip_mm"]
rng = np.random.default_rng(0)
leads = []
for day in (1, 2, 3):
    observed = rain.shift(1 - day)["1987":].dropna()
    forecast = 1.5 * (np.sqrt(observed) + rng.normal(0, 0.3 * day, len(observed))).clip(0) ** 2
    leads.append(pd.DataFrame({"lead_h": 24 * day, "precip_mm": forecast.round(1)}))
table = pd.concat(leads).rename_axis("issue_time").sort_index(kind="stable")
table["arrival_time"] = table.index + "T00:00"  # No model had to run, so there is no delay.
table.to_csv(directory / "synthetic_weather_forecasts.csv")
