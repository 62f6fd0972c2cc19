"""Validated calls of a model that forecasts a quantity."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from replaylib.hindcast.known import IssueBatch, Known
from replaylib.hindcast.model_adapter import ModelAdapter, ModelError


class QuantityPrediction(NamedTuple):
    """Forecasts with the axes (issue, member or quantile, step), and any quantile levels."""

    values: np.ndarray
    levels: tuple[float, ...] = ()

    @classmethod
    def concat(cls, parts: Sequence[QuantityPrediction], model_name: str) -> QuantityPrediction:
        """Concatenate the issues of ``parts``. Smaller ensembles are padded with NaN."""
        level_sets = {levels for values, levels in parts if levels or not np.isnan(values).all()}
        if len(level_sets) > 1:
            raise ModelError(
                f"model {model_name!r}: the quantile levels must be the same in every forecast; "
                f"got {' and '.join(str(list(levels)) for levels in sorted(level_sets)[:2])}"
            )
        member_count = max(part.values.shape[1] for part in parts)
        arrays = [
            np.pad(values, [(0, 0), (0, missing_count), (0, 0)], constant_values=np.nan)
            if (missing_count := member_count - values.shape[1])
            else values
            for values, _ in parts
        ]
        return cls(np.concatenate(arrays), max(level_sets, default=()))


class BatchForecaster(ABC):
    """Base class of the library's forecasters. As in a ``BatchModel``, no row uses a later one."""

    @abstractmethod
    def predict_batch(self, batch: IssueBatch) -> QuantityPrediction: ...

    def predict(self, known: Known) -> np.ndarray | dict[float, np.ndarray]:
        """Predict one issue time, as a batch of size 1."""
        ahead = None if known.ahead is None else known.ahead.select_issues(np.newaxis)
        [values], levels = self.predict_batch(IssueBatch(known, np.array([len(known) - 1]), ahead))
        return dict(zip(levels, values, strict=True)) if levels else values


class QuantityAdapter(ModelAdapter[QuantityPrediction]):
    """Adapter for a model that returns values, members or quantiles. NaN means no forecast."""

    @property
    def is_batched(self) -> bool:
        return isinstance(self.model, BatchForecaster)

    def _predict_batch(self, batch: IssueBatch) -> QuantityPrediction:
        prediction = self._call(self.model.predict_batch, batch)
        if np.isinf(prediction.values).any():
            raise self._make_error(batch, "a forecast is infinite")
        return prediction

    def _predict_issues(self, issues: Iterator[Known]) -> QuantityPrediction:
        parts: list[QuantityPrediction] = []
        for known in issues:
            output = self._call(self.model.predict, known)
            try:
                parts.append(_parse_prediction(output, known.horizon_steps))
            except (TypeError, ValueError) as error:
                raise self._make_error(known, str(error)) from None
        return QuantityPrediction.concat(parts, self.name)


def _parse_prediction(output: Any, step_count: int) -> QuantityPrediction:
    """Copy and validate the ``output`` of one call of ``predict``."""
    levels: tuple[float, ...] = ()
    if isinstance(output, pd.Series | pd.DataFrame):
        has_levels = [axis.dtype == float for axis in output.axes]
        if any(has_levels):
            output = dict((output.T if has_levels[0] else output).items())
        elif step_count > 1 and output.shape == (step_count, step_count):
            raise ValueError("a square DataFrame is ambiguous; return an array (members, steps)")
    if isinstance(output, Mapping):
        by_level = {float(level): values for level, values in output.items()}
        levels = tuple(sorted(by_level))
        if not levels or not all(0 < level < 1 for level in levels):
            raise ValueError(f"quantile levels must be between 0 and 1; got {list(output)}")
        output = [np.ravel(by_level[level]) for level in levels]
        if (sizes := {len(values) for values in output}) != {step_count}:
            raise ValueError(f"each quantile level needs {step_count} values; got {sorted(sizes)}")
    if output is None:
        raise ValueError("predict returned None; return NaN for a step without a forecast")
    if isinstance(output, np.ma.MaskedArray):
        output = output.astype(float).filled(np.nan)
    values = np.array(output, dtype=float, ndmin=2)
    if values.size and np.isnan(values).all():
        return QuantityPrediction(np.full((1, 1, step_count), np.nan))
    if values.ndim > 2 or values.shape[1] != step_count or not len(values):
        raise ValueError(
            f"predict must return a value for each of the {step_count} steps of the horizon, an "
            f"array of shape (members, {step_count}), or a mapping from quantile levels to values; "
            f"got the shape {np.shape(output)}"
        )
    if np.isinf(values).any():
        raise ValueError("a forecast is infinite")
    return QuantityPrediction(values[np.newaxis], levels)
