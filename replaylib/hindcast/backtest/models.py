"""The built-in forecasters, and the resolution of ``model`` and ``rivals`` in a backtest."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol

import numpy as np

from replaylib.errors import InputError
from replaylib.forecasts.quantities.inputs import make_unique_name
from replaylib.hindcast.backtest.adapter import BatchForecaster, QuantityPrediction
from replaylib.hindcast.backtest.regressor import RegressorModel
from replaylib.hindcast.backtest.settings import BacktestSettings
from replaylib.hindcast.forcing.series import DISCHARGE
from replaylib.hindcast.known import IssueBatch, Known
from replaylib.hindcast.models.lookup import ModelRegistry, ModelSpec, resolve_models
from replaylib.hindcast.models.runoff import Runoff
from replaylib.hindcast.replay import wrap_with_bias_correction
from replaylib.hindcast.weather.sources import WeatherSource

RUNOFF_MEMBER_COUNT = 20
AS_ISSUED = "as issued"


class Forecaster(Protocol):
    """An object whose ``predict`` takes a ``Known``, or a scikit-learn regressor."""

    def predict(self, known: Any, /) -> Any: ...


type ForecasterSource = (
    str | Forecaster | type[Forecaster] | Callable[[Known], Any] | Mapping[str, Any]
)


class LastValue(BatchForecaster):
    """Persistence: the newest known value of the target, for every step."""

    version = "1"

    def predict_batch(self, batch: IssueBatch) -> QuantityPrediction:
        target = batch.known.target
        newest = np.maximum.accumulate(np.where(np.isnan(target), 0, np.arange(len(target))))
        last = target[newest[batch.rows], None, None]
        return QuantityPrediction(last.repeat(batch.known.horizon_steps, axis=2))


class RunoffForecaster(BatchForecaster):
    """The ensemble of daily flows from the hindcast's ``runoff`` model."""

    version = Runoff.version
    columns_needed = Runoff.columns_needed

    def __init__(self, weather: WeatherSource | None = None) -> None:
        self._model = wrap_with_bias_correction(Runoff(), weather)

    def fit(self, known: Known) -> None:
        if known.setup.target != DISCHARGE or known.steps_per_day != 1:
            raise ValueError(f"it forecasts only {DISCHARGE}, at daily steps")
        self._model.fit(known)

    def predict_batch(self, batch: IssueBatch) -> QuantityPrediction:
        flows = self._model.predict_batch(batch).flows
        if flows is None:  # The gauge has a gap at every issue.
            flows = np.full((len(batch.rows), batch.known.horizon_steps, 1), np.nan)
        return QuantityPrediction(flows.swapaxes(1, 2))


def _wrap_regressor(estimator: Any, name: str, *, settings: BacktestSettings) -> RegressorModel:
    if hasattr(estimator, "predict_proba") or not hasattr(estimator, "predict"):
        raise InputError(f"{name} is not a regressor. To replay a classifier, use a hindcast")
    return RegressorModel(estimator, settings)


def resolve_forecasters(
    model: Any, rivals: Any, settings: BacktestSettings, *, pooled: bool
) -> dict[str, ModelSpec]:
    """Resolve ``model`` and then ``rivals``, by name. A duplicate name gets a numeric suffix."""
    registry = ModelRegistry(
        {"runoff": RunoffForecaster, "persistence": LastValue},
        partial(_wrap_regressor, settings=settings),
    )
    model_specs: dict[str, ModelSpec] = {}
    for name, model_spec in resolve_models(model, rivals, registry, pooled=pooled):
        is_last_value = isinstance(get_forecaster(model_spec), LastValue)
        name = name or ("last value" if is_last_value else model_spec.name)
        model_specs[make_unique_name(str(name), {AS_ISSUED: None, **model_specs})] = model_spec
    name, tested = next(iter(model_specs.items()))
    if settings.quantiles and not getattr(get_forecaster(tested), "levels", ()):
        raise InputError(
            f"quantiles requires a scikit-learn regressor with a parameter 'quantile', or with "
            f"loss='quantile'; {name} has neither"
        )
    return model_specs


def get_forecaster(model_spec: ModelSpec) -> Any:
    """Return the one model of ``model_spec``. A backtest has no hazards."""
    return next(iter(model_spec.models.values()))
