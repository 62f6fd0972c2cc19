"""Write synthetic_warnings.geojson and synthetic_reports.csv: invented storms of one summer."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

DIRECTORY = Path(__file__).parent
OUTLINE = np.array([[-0.3, -0.1], [0.3, -0.15], [0.35, 0.2], [-0.3, 0.1], [-0.3, -0.1]])

rng = np.random.default_rng(0)
features, reports = [], []
for day in pd.date_range("2021-05-01 13:00Z", periods=20, freq="6D"):
    for _ in range(rng.integers(1, 5)):
        hazard = str(rng.choice(["hail", "wind"]))
        centre = rng.uniform([8, 48], [13, 51])
        start = day + pd.Timedelta(minutes=rng.integers(420))
        end = start + pd.Timedelta(minutes=45)
        features.append(
            {
                "type": "Feature",
                "properties": {
                    "hazard": hazard,
                    "start": start.isoformat(),
                    "end": end.isoformat(),
                },
                "geometry": {
                    "type": "Polygon",
                    "coordinates": [(centre + OUTLINE).round(2).tolist()],
                },
            }
        )
        for _ in range(rng.poisson(1.5)):
            lon, lat = (centre + rng.normal(0, [0.15, 0.07])).round(2)
            time = start + pd.Timedelta(minutes=rng.integers(-5, 48))
            reports.append((time.isoformat(), hazard, lat, lon, "invented spotter;invented radar"))

lines = ",\n".join(map(json.dumps, features))
(DIRECTORY / "synthetic_warnings.geojson").write_text(
    f'{{"type": "FeatureCollection", "synthetic": true, "features": [\n{lines}\n]}}\n'
)
table = pd.DataFrame(sorted(reports), columns=["time", "hazard", "lat", "lon", "sources"])
table.to_csv(DIRECTORY / "synthetic_reports.csv", index=False)
