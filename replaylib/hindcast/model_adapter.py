"""Validated model calls. Errors name the model, the site and the issue time."""

import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from replaylib.errors import InputError
from replaylib.hindcast.known import (
    BatchModel,
    BatchPrediction,
    FutureWeather,
    IssueBatch,
    Known,
    get_issue_weather,
)
from replaylib.hindcast.point_in_time_store import PointInTimeStore
from replaylib.inputs import time_utils

_NUMBER_TYPES: Any = (float, numbers.Real, np.bool_)

type ModelInput = Known | IssueBatch | list[Known]


class ModelError(InputError):
    """A model raised an exception or returned an invalid prediction."""


@dataclass(frozen=True)
class ModelAdapter[Prediction](ABC):
    """Adapter that calls ``model``, and raises ``ModelError`` unless each prediction is valid."""

    name: str
    model: Any
    is_pooled: bool = False

    @property
    @abstractmethod
    def is_batched(self) -> bool:
        """Whether the model is the library's own, and so is trusted with many issues at once."""

    def fit(self, sites: list[Known]) -> None:
        """Call any ``fit`` method with all ``sites`` if the model is pooled, or else the one."""
        if hasattr(self.model, "fit"):
            self._call(self.model.fit, sites if self.is_pooled else sites[0])

    def predict(
        self, store: PointInTimeStore, rows: np.ndarray, ahead: FutureWeather | None
    ) -> Prediction:
        """Advance ``store`` through ``rows``, and predict after each with its weather ``ahead``."""
        if self.is_batched:
            return self._predict_batch(IssueBatch(store.advance_to(int(rows[-1])), rows, ahead))
        return self._predict_issues(
            store.advance_to(row, get_issue_weather(ahead, issue))
            for issue, row in enumerate(rows.tolist())
        )

    @abstractmethod
    def _predict_batch(self, batch: IssueBatch) -> Prediction: ...

    @abstractmethod
    def _predict_issues(self, issues: Iterator[Known]) -> Prediction:
        """Predict each of ``issues`` before requesting the next, which advances the store."""

    def _call(self, method: Any, issues: ModelInput) -> Any:
        try:
            return method(issues)
        except Exception as error:
            raise self._make_error(issues, f"{type(error).__name__}: {error}") from error

    def _make_error(self, issues: ModelInput, cause: str) -> ModelError:
        if isinstance(issues, Known):
            location, times = f"site {issues.site!r}", [issues.now]
        elif isinstance(issues, IssueBatch):
            location = f"site {issues.known.site!r}"
            times = np.unique(issues.issue_times[[0, -1]]).tolist()
        else:
            location = "the pooled fit, which takes a list of Known"
            times = [max(known.now for known in issues)]
        time_range = " to ".join(map(time_utils.format_time, times))
        return ModelError(f"model {self.name!r} at {location}, issue time {time_range}: {cause}")


class WarningAdapter(ModelAdapter[BatchPrediction]):
    """Adapter for a model that predicts the probability of an event."""

    @property
    def is_batched(self) -> bool:
        return isinstance(self.model, BatchModel)

    def _predict_issues(self, issues: Iterator[Known]) -> BatchPrediction:
        return BatchPrediction(*np.array([*map(self._predict_issue, issues)], dtype=float).T)

    def _predict_issue(self, known: Known) -> tuple[float, float]:
        """Return the probability and the peak discharge (NaN if absent) for ``known``."""
        prediction = self._call(self.model.predict, known)
        has_peak = isinstance(prediction, tuple) and len(prediction) == 2
        probability, peak = prediction if has_peak else (prediction, None)
        if not (isinstance(probability, _NUMBER_TYPES) and 0 <= probability <= 1):
            raise self._make_error(known, f"{probability!r} is not a probability from 0 to 1")
        if peak is None:
            return probability, math.nan
        if not (isinstance(peak, _NUMBER_TYPES) and 0 <= peak < math.inf):
            raise self._make_error(known, f"{peak!r} is not a peak discharge")
        return probability, peak

    def _predict_batch(self, batch: IssueBatch) -> BatchPrediction:
        predictions = self._call(self.model.predict_batch, batch)
        is_probability = (predictions.probability >= 0) & (predictions.probability <= 1)
        if not is_probability.all():
            invalid = is_probability.argmin(keepdims=True)
            cause = f"{predictions.probability[invalid].item()!r} is not a probability from 0 to 1"
            raise self._make_error(batch.select_issues(invalid), cause)
        return predictions
