"""Logistic regression with physically motivated normal priors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

MAX_ITERATIONS = 200


class NormalPrior(NamedTuple):
    """The normal prior of a coefficient: its mean and standard deviation."""

    mean: float
    sd: float


def fit_logistic(
    x: np.ndarray,
    y: np.ndarray,
    *,
    priors: Sequence[NormalPrior],
    weight: float,
    initial: np.ndarray | None = None,
) -> np.ndarray:
    """Return the MAP coefficient of each column of ``x``, weighting each row by ``weight``.

    The ``priors`` keep the fit finite with few or no events. Newton's method runs to machine
    precision, so that rounding noise does not reach the forecasts. It starts from ``initial``, by
    default the prior means.
    """
    prior_mean, prior_sd = np.array(priors, dtype=float).T
    precision = prior_sd**-2
    beta = (prior_mean if initial is None else initial).copy()
    terms = np.ascontiguousarray(x.T)
    for _ in range(MAX_ITERATIONS):
        p = expit(beta @ terms)
        gradient = weight * (terms @ (p - y)) + precision * (beta - prior_mean)
        hessian = weight * ((terms * (p * (1 - p))) @ terms.T) + np.diag(precision)
        step = np.linalg.solve(hessian, gradient)
        step_size = np.abs(step).max()
        beta -= step / max(1.0, step_size)  # Damp long steps to avoid overshooting.
        if step_size < 1e-8:  # Convergence is quadratic, so the next step would be near 1e-16.
            break
    return beta
