"""The per-case totals that a hindcast report stores for ``compare``."""

import numpy as np
import pandas as pd

from replaylib.forecasts.totals import Totals, compute_event_shares, compute_per_case_scores
from replaylib.hindcast.run_scores import RunScores
from replaylib.inputs import time_utils
from replaylib.stats.bootstrap import Resampler
from replaylib.stats.metrics import ScoreSet
from replaylib.stats.scores import BinaryScores
from replaylib.stats.serial_correlation import count_episodes


def compute_run_totals(run: RunScores) -> Totals:
    """Compute the totals of the issue-based and event-based scores of ``run``."""
    table = run.paired.scored
    keys = {"site": table.site, "hazard": table.hazard, "lead_h": table.lead_h}
    return _build_totals(run, run.continuous, table.issue_time, keys)


def compute_forecast_totals(rows: pd.DataFrame) -> Totals:
    """Compute totals from the ``forecasts.csv`` ``rows`` of a report that stored none."""
    times = time_utils.to_epoch_seconds(
        pd.to_datetime(rows["issue_time"], utc=True).dt.tz_localize(None)
    )
    outcome, is_probability = rows["outcome"].to_numpy() == 1, "level" not in rows
    scores = BinaryScores(
        forecast=rows["probability" if is_probability else "level"].to_numpy(float),
        outcome=outcome,
        resampler=Resampler(len(rows), resamples=0),
        is_probability=is_probability,
        known_events=count_episodes(times, outcome),
    )
    keys = {name: rows[name].to_numpy() for name in ("site", "hazard", "lead_h")}
    return _build_totals(scores, scores, times, keys)


def _build_totals(
    scores: ScoreSet, issues: BinaryScores, times: np.ndarray, keys: dict[str, np.ndarray]
) -> Totals:
    return Totals.of(
        compute_per_case_scores(scores),
        place=times,
        truth=issues.outcome,
        keys=list(keys.values()),
        group=keys["site"] + ", " + keys["hazard"],
        site=keys["site"],
        events=compute_event_shares(issues),
    )
