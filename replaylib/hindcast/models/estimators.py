"""Safe use of a scikit-learn estimator in a replay: seeded clones and independent rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from replaylib.hindcast.known import MAX_BATCH_SIZE

type RowPredictor = Callable[[np.ndarray], np.ndarray]


def describe_estimator(estimator: Any) -> str:
    """Return the class and the non-default parameters of ``estimator``, on one line."""
    return " ".join(repr(estimator).split())


def clone_estimator(estimator: Any, *, seed: int) -> Any:
    """Return an unfitted copy of ``estimator``, in which each unset random state is ``seed``."""
    from sklearn.base import clone  # Slow to import, and needed by no other model.

    estimator = clone(estimator)
    for name, value in estimator.get_params().items():
        if name.endswith("random_state") and value is None:
            estimator.set_params(**{name: seed})
    return estimator


def predict_padded(predict: RowPredictor, features: np.ndarray) -> np.ndarray:
    """Predict on a fixed-size table, so that rounding is independent of the row count."""
    return predict(np.resize(features, (MAX_BATCH_SIZE, features.shape[1])))[: len(features)]


def predict_independent_rows(predict: RowPredictor, features: np.ndarray) -> np.ndarray:
    """Predict a value for each row of ``features`` that depends on no other row.

    A pipeline that scales or smooths its input table would leak later rows into earlier forecasts.
    Unless random halves, and the top row alone, reproduce the batch's result, each row is
    predicted separately.
    """
    if len(features) > 1:
        values = predict_padded(predict, features)
        shuffled = np.random.default_rng(0).permutation(len(features))
        samples = [*np.array_split(shuffled, 2), np.array([values.argmax()])]
        if all(
            np.allclose(predict(features[rows]), values[rows], rtol=1e-9, atol=1e-12)
            for rows in samples
        ):
            return values
    return np.concatenate([predict(row[np.newaxis]) for row in features])
