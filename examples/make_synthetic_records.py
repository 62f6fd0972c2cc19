"""Write two synthetic records of the same monsoon floods, each with misses and extra reports."""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
output_directory = Path(__file__).parent
sites = pd.DataFrame(
    {
        "site": ["Upper Nala", "Lower Nala"],
        "lat": [33.0, 32.4],
        "lon": [76.5, 75.9],
        "radius_km": 30,
    }
)
monsoon = pd.date_range("2015-01-01", "2021-12-31")
monsoon = monsoon[monsoon.month.isin([7, 8, 9])]


def sample_floods(count: int) -> pd.DataFrame:
    return sites.sample(count, replace=True, random_state=rng).assign(
        time=rng.choice(monsoon, count)
    )


def generate_record(prefix: str) -> pd.DataFrame:
    reports = pd.concat(
        [true_floods.sample(frac=0.7, random_state=rng), sample_floods(8)], ignore_index=True
    )
    reports["time"] += pd.to_timedelta(rng.integers(0, 2, len(reports)), "D")
    reports[["lat", "lon"]] += rng.normal(0, 0.06, (len(reports), 2))
    reports = reports.sort_values("time", kind="stable").round({"lat": 2, "lon": 2})
    return reports.assign(id=[f"{prefix}{n + 1}" for n in range(len(reports))], hazard="flood")


true_floods = sample_floods(40)
sites.to_csv(output_directory / "synthetic_sites.csv", index=False)
generate_record("N")[["id", "time", "hazard", "lat", "lon"]].to_csv(
    output_directory / "synthetic_press.csv", index=False
)
generate_record("P")[["id", "time", "hazard", "site"]].to_csv(
    output_directory / "synthetic_police.csv", index=False
)
