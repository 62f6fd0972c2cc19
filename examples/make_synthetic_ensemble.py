"""Write synthetic_ensemble.csv: reliable five-day forecasts of a synthetic river."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

DAYS, LEADS, MEMBERS, AUTOCORRELATION = 1100, 5, 8, 0.7
rng = np.random.default_rng(0)
# Each day's innovation is split into components; fewer are known at longer leads.
innovations = rng.normal(size=(DAYS + LEADS, LEADS + 1)) * np.sqrt(
    [0.1, 0.2, 0.25, 0.25, 0.15, 0.05]
)
state = lfilter([1], [1, -AUTOCORRELATION], innovations.sum(axis=1))
residual_variance = np.cumsum([0.1, 0.2, 0.25, 0.25, 0.15])


def to_flow(value: np.ndarray) -> np.ndarray:
    return (20 * np.exp(0.35 * value)).round(1)


rows = []
for day in range(0, DAYS, 4):
    members = np.full(MEMBERS, state[day])
    for lead in range(1, LEADS + 1):
        residual = rng.normal(0, residual_variance[lead - 1] ** 0.5, MEMBERS)
        members = AUTOCORRELATION * members + innovations[day + lead, lead:].sum() + residual
        issued = np.datetime64("2020-01-01") + day
        rows.append([issued, 24 * lead, to_flow(state[day + lead]), *to_flow(members)])
columns = ["issue_time", "lead_h", "observed (m3/s)", *(f"m{n + 1}" for n in range(MEMBERS))]
pd.DataFrame(rows, columns=columns).to_csv(
    Path(__file__).with_name("synthetic_ensemble.csv"), index=False
)
