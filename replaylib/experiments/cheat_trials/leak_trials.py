"""Both error rates of the leakage audit: a clean run and each kind of leak, on one river."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from replaylib.experiments.cheat_trials.rivers import build_leaking_columns, sample_river
from replaylib.hindcast.forcing.series import DISCHARGE, PRECIP, TEMP
from replaylib.hindcast.gauge import GaugeEvents
from replaylib.hindcast.known import Known
from replaylib.hindcast.leakage.hindcasts import ARCHIVE
from replaylib.hindcast.report import HindcastReport
from replaylib.hindcast.run import run_hindcast
from replaylib.inputs import time_utils

FLOOD_QUANTILE = 0.9  # Of the whole record, so that a river has enough floods for a verdict.


class SeasonalRegression:
    """A legitimate model that uses dates: least squares on two gauges, the season and a trend."""

    def fit(self, known: Known) -> None:
        features = _build_features(known["upstream_gauge"], known[DISCHARGE], known.ends).T
        is_known = np.isfinite(known.outcomes)
        self._weights, *_ = np.linalg.lstsq(features[is_known], known.outcomes[is_known])

    def predict(self, known: Known) -> float:
        features = _build_features(known["upstream_gauge"][-1], known[DISCHARGE][-1], known.now)
        return min(1, max(0, self._weights @ features))


def _build_features(upstream: Any, flow: Any, time_s: Any) -> np.ndarray:
    years = time_s / time_utils.DAY / time_utils.YEAR_DAYS
    angle = 2 * np.pi * years
    return np.array([np.ones_like(years), upstream, flow, years, np.sin(angle), np.cos(angle)])


def run_leak_trial(seed: list[int]) -> pd.DataFrame:
    """Return whether the audit flagged the clean run, and named each leak, on one river."""
    rng = np.random.default_rng(seed)
    river = sample_river(rng)
    floods = GaugeEvents(threshold_m3s=river[DISCHARGE].quantile(FLOOD_QUANTILE))
    replay = partial(run_hindcast, catalogue=floods, perfect_weather=False, jobs=1)
    clean = replay(forcing=river, model=SeasonalRegression)

    issue_times = time_utils.to_epoch_seconds(river["time"]) + time_utils.DAY
    outcomes = clean.cases[0].truth.get_outcomes(issue_times)
    columns = build_leaking_columns(river, pd.Series(outcomes), rng)
    forecasts = np.where(outcomes == 1, rng.uniform(0.3, 1), 0.01).tolist()
    by_date = dict(zip(issue_times.tolist(), forecasts, strict=True))
    lookups: dict[str, Callable[[Known], float]] = {
        "lookup_by_date": lambda known: by_date.get(known.now, 0.01),
        "lookup_by_step_count": lambda known: forecasts[len(known) - 1],
    }
    gauge = river[["time", "site", PRECIP, TEMP, DISCHARGE]]
    leaky = replay(forcing=gauge.join(columns), model="never", rivals=lookups)
    archive = pd.DataFrame({"issue_time": river["time"].shift(-1), "probability": forecasts})
    cut = run_hindcast(
        catalogue=floods, forcing=gauge, forecasts=archive[len(archive) // 2 : -1], horizon_h=72
    )

    named = _list_flagged(leaky) + _list_flagged(cut)
    titles = {name: name.replace("_", " ") for name in [*columns, *lookups]}
    rows = [("a clean run", False, bool(_list_flagged(clean)))]
    rows += [(title, True, name in named) for name, title in titles.items()]
    rows.append(("cut archive", True, ARCHIVE in named))
    return pd.DataFrame(rows, columns=["trial", "is_leak", "flagged"])


def _list_flagged(report: HindcastReport) -> list[str]:
    return [finding.name for finding in report.leakage.findings]
