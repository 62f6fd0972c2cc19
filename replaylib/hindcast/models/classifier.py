"""Adapter from a scikit-learn classifier to a warning model."""

from typing import Any, Protocol

import numpy as np

from replaylib.hindcast.forcing.series import PRECIP, SCENE_COLUMNS, TEMP
from replaylib.hindcast.known import (
    ArraysByName,
    BatchPrediction,
    IssueBatch,
    Known,
)
from replaylib.hindcast.models.estimators import (
    clone_estimator,
    describe_estimator,
    predict_independent_rows,
)
from replaylib.hindcast.models.features import (
    MEMORY_DAYS,
    FeatureModel,
    compute_scene_features,
    get_training_mask,
)
from replaylib.hindcast.models.series import compute_trailing_sum, shift_series


class Estimator(Protocol):
    """The required methods of a scikit-learn classifier or pipeline."""

    def get_params(self) -> dict[str, Any]: ...

    def predict_proba(self, features: Any, /) -> Any: ...


def _append_site_features(features: np.ndarray, known: Known, rows: np.ndarray) -> np.ndarray:
    """Append any satellite scene features and static attributes."""
    columns = [
        *compute_scene_features(known, SCENE_COLUMNS)[:, rows],
        *(np.full(len(features), value) for value in known.attributes.values()),
    ]
    return np.column_stack([features, *columns]) if columns else features


class ClassifierModel(FeatureModel):
    """Warning model that fits a new clone of ``estimator`` at each refit.

    The features are precipitation and temperature over 1, 3, 7 and 30 days, each other column's
    latest value and one-day change, the season, and any satellite scene features and static
    attributes.
    """

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator
        self.version = describe_estimator(estimator)

    def compute_features(self, weather: ArraysByName, steps_per_day: int) -> list[np.ndarray]:
        window_sizes = [days * steps_per_day for days in (1, 3, 7, MEMORY_DAYS)]
        features = []
        if PRECIP in weather:
            features += [compute_trailing_sum(weather[PRECIP], steps) for steps in window_sizes]
        if TEMP in weather:
            features += [
                compute_trailing_sum(weather[TEMP], steps) / steps for steps in window_sizes
            ]
        for name in sorted(weather.keys() - {PRECIP, TEMP}):
            features += [weather[name], weather[name] - shift_series(weather[name], steps_per_day)]
        return features

    def fit(self, known: Known | list[Known]) -> None:
        sites, tables, labels = known if isinstance(known, list) else [known], [], []
        for site in sites:
            features, outcomes = self.build_training_data(site)
            tables.append(_append_site_features(features, site, get_training_mask(site)))
            labels.append(outcomes)
        outcomes = np.concatenate(labels)
        self._fitted: Any = None
        self._base_rate = np.mean([site.base_rate for site in sites])
        if len(np.unique(outcomes)) > 1:  # With one class, predict the base rate.
            estimator = clone_estimator(self.estimator, seed=sites[0].setup.seed)
            features = tables[0] if len(tables) == 1 else np.vstack(tables)
            self._fitted = estimator.fit(features, outcomes.astype(int))

    def predict_batch(self, batch: IssueBatch) -> BatchPrediction:
        if self._fitted is None:
            return BatchPrediction(np.full(len(batch.rows), self._base_rate))
        features = _append_site_features(
            self.build_prediction_features(batch), batch.known, batch.rows
        )
        return BatchPrediction(predict_independent_rows(self._predict_rows, features))

    def _predict_rows(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(self._fitted.predict_proba(features), dtype=float)[:, 1]
