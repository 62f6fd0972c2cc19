"""Write synthetic beach conditions, and incidents five times as likely after heavy rain."""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
output_directory = Path(__file__).parent
days = pd.date_range("2018-01-01", "2021-12-31")
rain = pd.Series(rng.gamma(0.25, 20, len(days))).rolling(3, min_periods=1).sum().round()
summer = np.cos(2 * np.pi * (days.day_of_year - 40) / 365)
sea_temp_c = (21 + 3 * summer + rng.normal(0, 0.7, len(days))).round(1)
conditions = {
    "time": days + pd.Timedelta(hours=6),
    "rainfall_72h_mm": rain,
    "sea_surface_temp_c": sea_temp_c,
}
pd.DataFrame(conditions).to_csv(output_directory / "synthetic_conditions.csv", index=False)

odds = (np.where(rain >= 25, 5, 1) * (1.5 + summer)).to_numpy()
incident_days = np.sort(rng.choice(days, 60, replace=False, p=odds / odds.sum()))
activity = rng.choice(["surfing", "swimming", "snorkelling"], len(incident_days))
incidents = pd.DataFrame({"time": incident_days, "lat": -34.5, "lon": 151.0, "activity": activity})
incidents.to_csv(output_directory / "synthetic_incidents.csv", index=False)
