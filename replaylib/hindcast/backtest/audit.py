"""The leakage audit of a backtest: of its columns, and of each model that is the user's code."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from replaylib.hindcast.backtest.adapter import BatchForecaster, QuantityPrediction
from replaylib.hindcast.backtest.inputs import BacktestInputs
from replaylib.hindcast.backtest.models import get_forecaster
from replaylib.hindcast.backtest.replay import SiteBacktest, replay_forecasters
from replaylib.hindcast.leakage.columns import audit_columns
from replaylib.hindcast.leakage.models import DateShiftedModel, ShiftedRun, SiteLosses, audit_model
from replaylib.hindcast.leakage.result import LeakageAudit, resolve_declarations
from replaylib.hindcast.models.lookup import ANY_HAZARD, ModelSpec
from replaylib.hindcast.pooling import Pooling
from replaylib.stats.circular import wrap_difference


def audit_backtest(
    inputs: BacktestInputs,
    scored: Sequence[SiteBacktest],
    model_specs: Mapping[str, ModelSpec],
    predictions: Mapping[str, QuantityPrediction],
    pooling: Pooling,
    *,
    jobs: int | None,
    scheduler: str | None,
) -> LeakageAudit:
    """Audit the columns of the ``scored`` sites, and the models that made ``predictions``.

    A built-in model or a regressor uses a date only for its season, and is not replayed again.
    """
    settings, first = inputs.settings, scored[0].forcing
    declarations = resolve_declarations(settings.legitimate, {*first.columns, *model_specs})
    if not settings.leakage_audit:
        return LeakageAudit(is_enabled=False)
    column_names, findings = audit_columns(
        [site.forcing for site in scored], horizon_s=settings.horizon_s, target=inputs.target.name
    )
    all_rows = [site.rows for site in scored]

    def compute_losses(values: np.ndarray, rows: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Return each site's absolute error for each of its ``rows``, over members and steps."""
        observed = np.concatenate([*map(_get_observed, scored, rows, strict=True)])
        errors = values - observed[:, np.newaxis]
        errors = wrap_difference(errors) if inputs.target.is_circular else errors
        losses = np.ma.masked_invalid(np.abs(errors)).mean(axis=(1, 2)).filled(np.nan)
        return np.split(losses, np.cumsum([*map(len, rows)])[:-1])

    def replay_shifted(name: str, runs: list[ShiftedRun]) -> list[np.ndarray]:
        model = DateShiftedModel(get_forecaster(model_specs[name]), runs)
        shifted = replay_forecasters(
            inputs.sites,
            {name: replace(model_specs[name], models={ANY_HAZARD: model})},
            pooling,
            jobs=jobs,
            scheduler=scheduler,
            issues={scored[run.site_index].forcing.site: run.issues for run in runs},
        )
        rows = [all_rows[run.site_index][run.issues] for run in runs]
        return compute_losses(shifted[name].values, rows)

    model_names = [
        name
        for name, model_spec in model_specs.items()
        if not isinstance(get_forecaster(model_spec), BatchForecaster)
    ]
    for name in model_names:
        persistence = np.concatenate([*map(_get_last_arrived, scored)])[:, None, None]
        losses = [
            compute_losses(item, all_rows) for item in (predictions[name].values, persistence)
        ]
        sites = [
            SiteLosses(model, reference, first.step, settings.horizon_s)
            for model, reference in zip(*losses, strict=True)
        ]
        findings += audit_model(name, sites, partial(replay_shifted, name))
    return LeakageAudit({"column": column_names, "model": model_names}, findings, declarations)


def _get_observed(site: SiteBacktest, rows: np.ndarray) -> np.ndarray:
    """Return the target in each step of the horizon after each of ``rows``."""
    padded = np.append(site.forcing.columns[site.target], np.full(site.horizon_steps, np.nan))
    return padded[rows[:, None] + np.arange(1, site.horizon_steps + 1)]


def _get_last_arrived(site: SiteBacktest) -> np.ndarray:
    return np.append(site.forcing.columns[site.target], np.nan)[site.find_last_arrived()]
