"""Bias correction of weather forecasts, and a wrapper that runs models on the result.

For each lead day, observations are regressed on past forecasts (precipitation in square roots).
This removes bias and shrinks a poor forecast towards climatology. Residuals of similar past
forecasts are then added to generate weather sequences.
"""

import copy
from typing import Any, NamedTuple

import numpy as np

from replaylib.hindcast.forcing.series import PRECIP, TEMP, WEATHER_COLUMNS
from replaylib.hindcast.known import (
    ArraysByName,
    BatchModel,
    BatchPrediction,
    FutureWeather,
    IssueBatch,
    Known,
    aggregate_by_day,
)
from replaylib.hindcast.models.series import aggregate_trailing_day

REFIT_DAYS = 30
MIN_TRAINING_DAYS = 30  # With fewer verified days, weather forecasts are not used.
MAX_PAIRS = 5_000  # The most recent are kept.
SIMILAR_FRACTION = 0.25
_MIN_RESIDUAL_FRACTION = 0.25  # Of the residual variance, whatever the ensemble spread.


class BiasCorrectedModel(BatchModel):
    """Wrapper that runs a built-in model on corrected weather forecasts, where available."""

    def __init__(self, model: BatchModel) -> None:
        self._fallback_model, self._forecast_model = model, copy.deepcopy(model)
        self._corrections: dict[tuple[str, int], BiasCorrection | None] = {}

    def fit(self, known: Any) -> None:
        """Fit both models to ``known``, which for a pooled model is a list of ``Known``."""
        sites = known if isinstance(known, list) else [known]
        empty_series = dict.fromkeys(_list_variables(sites[0]), np.empty(0))
        placeholder = FutureWeather(empty_series, empty_series, np.zeros(()))
        for model, ahead in [(self._fallback_model, None), (self._forecast_model, placeholder)]:
            inputs: Any = [site.with_ahead(ahead) for site in sites]
            model.fit(inputs if isinstance(known, list) else inputs[0])

    def predict_batch(self, batch: IssueBatch) -> BatchPrediction:
        known, parts = batch.known, []
        refit_steps = REFIT_DAYS * known.steps_per_day
        fit_steps = batch.rows // refit_steps * refit_steps
        needs_fallback = np.ones(len(batch.rows), bool)
        has_forecast = ~needs_fallback if batch.ahead is None else ~np.isnan(batch.ahead.issued)
        for fit_step in np.unique(fit_steps[has_forecast]).tolist():
            key = known.site, fit_step
            if key not in self._corrections:
                self._corrections = {key: BiasCorrection.fit(known, fit_step)}
            correction = self._corrections[key]
            if correction is not None:
                issues = has_forecast & (fit_steps == fit_step)
                needs_fallback &= ~issues
                corrected = self._predict_corrected(batch.select_issues(issues), correction)
                parts.append((issues, corrected))
        if needs_fallback.any():
            fallback_batch = IssueBatch(known, batch.rows[needs_fallback], None)
            parts.append((needs_fallback, self._fallback_model.predict_batch(fallback_batch)))
        return BatchPrediction.from_parts(len(batch.rows), parts)

    def _predict_corrected(self, batch: IssueBatch, correction: BiasCorrection) -> BatchPrediction:
        model = self._forecast_model
        ahead = correction.sample_sequences(batch, model.n_sequences)
        if model.accepts_ensemble:
            return model.predict_batch(batch._replace(ahead=ahead))
        total = np.zeros(len(batch.rows))
        for index in range(model.n_sequences):
            member = {name: values[:, index : index + 1] for name, values in ahead.members.items()}
            member_batch = batch._replace(ahead=FutureWeather.from_sequences(member, ahead.issued))
            total += model.predict_batch(member_batch).probability
        return BatchPrediction(total / model.n_sequences)


def _list_variables(known: Known) -> list[str]:
    """List the variables to correct. Missing precipitation or temperature uses persistence."""
    return [
        name
        for name in WEATHER_COLUMNS
        if name in known and (name in known.foreseen or name in {PRECIP, TEMP})
    ]


def _transform_values(name: str, values: np.ndarray) -> np.ndarray:
    return np.sqrt(values) if name == PRECIP else values


def _build_predictor(
    known: Known, name: str, rows: np.ndarray, predicted: np.ndarray | None
) -> np.ndarray:
    """Return the forecast for each lead day, or the last day's weather where it is missing."""
    past_values = known[name][: rows.max() + 1]
    last_day = aggregate_trailing_day(name, past_values, known.steps_per_day)[rows, None]
    if predicted is None:
        return _transform_values(name, last_day.repeat(known.setup.horizon_days, axis=1))
    return _transform_values(name, np.where(np.isnan(predicted), last_day, predicted))


class _LeadRegression(NamedTuple):
    """One variable's regression for each lead day, and its residuals by (day, past forecast)."""

    intercept: np.ndarray
    slope: np.ndarray
    residuals: np.ndarray

    @classmethod
    def fit(cls, predicted: np.ndarray, observed: np.ndarray) -> _LeadRegression:
        x, y = predicted - predicted.mean(axis=0), observed - observed.mean(axis=0)
        slope = np.maximum((x * y).sum(axis=0), 0) / ((x * x).sum(axis=0) + 1e-9)
        return cls(observed.mean(axis=0) - slope * predicted.mean(axis=0), slope, (y - slope * x).T)


class BiasCorrection(NamedTuple):
    """Each variable's regression. Past forecasts are sorted by ``wetness`` (precipitation)."""

    regressions: dict[str, _LeadRegression]
    wetness: np.ndarray

    @classmethod
    def fit(cls, known: Known, end_step: int) -> BiasCorrection | None:
        """Fit to the forecasts verified by ``end_step``; return ``None`` if there are too few."""
        setup, names = known.setup, _list_variables(known)
        latency_steps = max(setup.latency_steps.get(name, 0) for name in names)
        n_rows = max(0, end_step - setup.horizon_steps - latency_steps)
        had_forecast = [~np.isnan(array[:n_rows]).all(axis=1) for array in known.foreseen.values()]
        rows = np.flatnonzero(np.any(had_forecast, axis=0))
        rows = rows[:: max(1, known.steps_per_day // 4) | 1][-MAX_PAIRS:]
        observed = {}
        for name in names:
            steps = rows[:, None] + np.arange(1, setup.horizon_steps + 1)
            values = known[name][steps + setup.latency_steps.get(name, 0)]
            observed[name] = _transform_values(
                name, aggregate_by_day(name, values, known.steps_per_day)
            )
        is_complete = ~np.isnan(sum(observed.values())).any(axis=1)
        rows = rows[is_complete]
        if len(np.unique(rows // known.steps_per_day)) < MIN_TRAINING_DAYS:
            return None
        raw_forecasts = {name: array[rows] for name, array in known.foreseen.items()}
        predicted = {
            name: _build_predictor(known, name, rows, raw_forecasts.get(name)) for name in names
        }
        wetness = predicted[names[0]].sum(axis=1)
        order = np.argsort(wetness, kind="stable")
        regressions = {
            variable: _LeadRegression.fit(
                predicted[variable][order], observed[variable][is_complete][order]
            )
            for variable in names
        }
        return cls(regressions, wetness[order])

    def sample_sequences(self, batch: IssueBatch, n_sequences: int) -> FutureWeather:
        """Generate ``n_sequences`` weather sequences for each issue of ``batch``."""
        assert batch.ahead is not None
        known, steps_per_day = batch.known, batch.known.steps_per_day
        raw_forecasts = {
            name: aggregate_by_day(name, values, steps_per_day)
            for name, values in batch.ahead.items()
        }
        predicted = {
            name: _build_predictor(known, name, batch.rows, raw_forecasts.get(name))
            for name in self.regressions
        }
        similar = self._find_similar_forecasts(
            next(iter(predicted.values())).sum(axis=1), n_sequences
        )
        lengths = np.bincount(np.arange(known.setup.horizon_steps) // steps_per_day)

        members: dict[str, np.ndarray] = {}
        for name, regression in self.regressions.items():
            # The axes are the issue, the day and the sequence.
            residuals = np.ascontiguousarray(regression.residuals[:, similar].swapaxes(0, 1))
            spread = regression.slope[:, None] * _compute_member_anomalies(
                batch.ahead.members, name, steps_per_day, n_sequences
            )
            residual_fraction = 1 - np.mean(spread**2, axis=2) / (
                np.mean(residuals**2, axis=2) + 1e-12
            )
            residuals *= np.sqrt(np.maximum(residual_fraction, _MIN_RESIDUAL_FRACTION))[..., None]
            values = (
                (regression.intercept + regression.slope * predicted[name])[..., None]
                + spread
                + residuals
            )
            if name != TEMP:
                values = np.maximum(values, 0)
            if name == PRECIP:
                values = values**2 / lengths[:, None]
            members[name] = values.repeat(lengths, axis=1).swapaxes(1, 2)
        return FutureWeather.from_sequences(members, batch.ahead.issued)

    def _find_similar_forecasts(self, wetness: np.ndarray, n_sequences: int) -> np.ndarray:
        """Return evenly spaced past forecasts from the 25% nearest to each ``wetness``."""
        n_pairs = len(self.wetness)
        width = max(MIN_TRAINING_DAYS, int(SIMILAR_FRACTION * n_pairs))
        lowest, highest = (self.wetness.searchsorted(wetness, side) for side in ("left", "right"))
        first = np.clip((lowest + highest) // 2 - width // 2, 0, n_pairs - width)
        return first[:, None] + np.linspace(0, width - 1, n_sequences).round().astype(int)


def _compute_member_anomalies(
    members: ArraysByName, name: str, steps_per_day: int, n_sequences: int
) -> np.ndarray:
    """Return each member minus the ensemble mean, with axes (issue, day, sequence)."""
    if name not in members:
        return np.zeros((1, 1, 1))
    member_indices = np.linspace(0, members[name].shape[1], n_sequences, endpoint=False).astype(int)
    values = _transform_values(
        name, aggregate_by_day(name, members[name][:, member_indices], steps_per_day)
    )
    values = np.ascontiguousarray(values.swapaxes(1, 2))
    is_present = ~np.isnan(values)
    mean = np.nan_to_num(values).sum(axis=2, keepdims=True) / is_present.sum(
        axis=2, keepdims=True
    ).clip(1)
    return np.where(is_present, values - mean, 0)
