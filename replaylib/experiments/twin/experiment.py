"""Run a hindcast in the twin world, and compute the scores that it is expected to recover."""

import numpy as np
import pandas as pd

from replaylib.experiments.twin.report import RecoveredValue, TwinReport
from replaylib.experiments.twin.scene_trial import SceneTrial
from replaylib.experiments.twin.world import TrueProbability, generate_twin_world
from replaylib.forecasts.horizon import DEFAULT_HORIZON_DAYS
from replaylib.hindcast.report import HindcastReport
from replaylib.hindcast.run import run_hindcast
from replaylib.stats.estimate import Estimate

WARN_AT = 0.5
OVERFORECAST = "overforecast"


def twin_experiment(*, years: int = 20, seed: int = 0) -> TwinReport:
    """Test whether the hindcast recovers the known skill of a synthetic world.

    Replay the true probability, a forecast with four times its odds, and the built-in models, for
    three hazards at six synthetic sites. The result is no evidence of skill at real sites.

    Args:
        years: the length of the record, from 3 to 200.
        seed: the seed of the world and of the hindcast.

    Returns:
        Each known value beside the measured one, as ``recovered``, and the ``hindcast`` itself.
        ``scenes`` compares the ``glof`` and ``avalanche`` models with and without satellite scenes.

    Raises:
        InputError: if ``years`` is not an integer from 3 to 200.

    Example:
        >>> twin = twin_experiment(years=3)
        >>> known, measured = twin.recovered["AUC"]
        >>> twin.data_kind, known > 0.5
        ('synthetic', True)
    """
    world, catalogue = generate_twin_world(years=years, seed=seed)
    report = run_hindcast(
        forcing=world.drop(columns="chance"),
        catalogue=catalogue,
        model=TrueProbability(),
        rivals={OVERFORECAST: TrueProbability(odds=4), "built-in models": "auto"},
        warn_at=WARN_AT,
        perfect_weather=False,
        seed=seed,
    )
    return TwinReport(report, _compute_recoveries(report, world), SceneTrial(years, seed))


def _compute_recoveries(report: HindcastReport, world: pd.DataFrame) -> dict[str, RecoveredValue]:
    """Pair measured scores with expected values derived from the true probabilities alone."""
    true_scores = report.tested.continuous
    inflated = report.paired.compute_skill(OVERFORECAST, reference=report.tested.name)
    p = true_scores.forecast
    miscalibration = float(np.mean((inflated.forecast - p) ** 2))
    excess = _negate_estimate(inflated.brier_improvement)
    recovered = {
        "AUC": RecoveredValue(_compute_expected_auc(p), true_scores.auc),
        "Brier score": RecoveredValue(float(np.mean(p * (1 - p))), true_scores.brier),
        "overforecast: excess Brier score": RecoveredValue(miscalibration, excess),
        "overforecast: miscalibration (MCB)": RecoveredValue(miscalibration, inflated.mcb),
    }
    for hazard, scores in report.groups["hazard"].items():
        issues = report.forecasts[report.forecasts["hazard"] == hazard]
        lead = RecoveredValue(_compute_expected_lead_h(issues, world), scores.estimates["lead_h"])
        recovered[f"{hazard}: mean lead time (h)"] = lead
    return recovered


def _negate_estimate(estimate: Estimate) -> Estimate:
    assert estimate.value is not None
    interval = None if estimate.interval is None else (-estimate.interval[1], -estimate.interval[0])
    return Estimate(-estimate.value, interval)


def _compute_expected_auc(probability: np.ndarray) -> float:
    """Return the AUC when each forecast p has weight p as an event and 1 - p as a non-event."""
    _, rank = np.unique(probability, return_inverse=True)
    events, non_events = np.bincount(rank, probability), np.bincount(rank, 1 - probability)
    return float(events @ (non_events.cumsum() - non_events / 2) / events.sum() / non_events.sum())


def _compute_expected_lead_h(issues: pd.DataFrame, world: pd.DataFrame) -> float:
    """Return the mean lead time over all days, weighted by each day's true event probability."""
    warned = (issues["probability"] >= WARN_AT).groupby(issues["site"])
    days_before = [
        warned.shift(lag, fill_value=False) for lag in range(1, DEFAULT_HORIZON_DAYS + 1)
    ]
    consecutive_days = np.cumprod(days_before, axis=0).sum(axis=0)
    days = issues.merge(
        world, left_on=["site", "issue_time"], right_on=["site", "time"], how="left"
    )
    return float(np.average(24 * consecutive_days, weights=days["chance"].fillna(0)))
