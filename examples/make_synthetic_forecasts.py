"""Write synthetic_forecasts.csv: simulated forecasts whose true probability is known."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

rng = np.random.default_rng(0)
dates = pd.date_range("2020-01-01", "2021-12-31")
frames = []
for site in ("Synthetic A", "Synthetic B", "Synthetic C"):
    logit = -1.5 + lfilter([1], [1, -0.7], rng.normal(size=len(dates)))
    columns = {"calibrated": expit(logit), "probability": expit(2 * logit + 1.5)}
    event = (rng.random(len(dates)) < columns["calibrated"]).astype(int)
    frames.append(pd.DataFrame({"date": dates, "site": site, **columns, "outcome": event}))
pd.concat(frames).round({"calibrated": 3, "probability": 3}).to_csv(
    Path(__file__).with_name("synthetic_forecasts.csv"), index=False, lineterminator="\n"
)
