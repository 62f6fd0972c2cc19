"""The runoff model's two regressions: state and water input to peak, and peak to probability."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from replaylib.forecasts.reference_forecasts import OutcomeRecord
from replaylib.hindcast.known import BatchPrediction
from replaylib.hindcast.models.analogues import WeatherAnalogues, stack_lead_days
from replaylib.hindcast.models.catchment import WeatherOutlook
from replaylib.hindcast.models.logistic import NormalPrior, fit_logistic
from replaylib.hindcast.models.series import compute_weighted_sum, shift_series

RIDGE_PENALTY = 1e-4
FLOW_CLASS_QUANTILES = (0.5, 0.8, 0.95)
GOLDEN_RATIO = (1 + 5**0.5) / 2  # Its multiples modulo 1 are a low-discrepancy sequence.
MIN_PEAK_DIVISOR = 100  # Peaks are clipped below at 1% of the flood threshold.
FLOOD_PRIORS = (
    NormalPrior(0, sd=2),  # The intercept: a peak at the threshold floods half the time.
    NormalPrior(5, sd=3),  # The log of the peak over the threshold.
    NormalPrior(-3, sd=3),  # An ongoing flood makes a new onset unlikely.
    NormalPrior(-1, sd=2),  # So does one that has only just ended.
)


class RiverState(NamedTuple):
    """The predictors derived from past data. The last axis is the step.

    Attributes:
        flows: the discharge at lags of 0, 1 and 2 days.
        level_terms: the linear predictors of future discharge.
        response_terms: the terms that scale its response to water input.
        snowpack: the snow in each elevation band.
    """

    flows: np.ndarray
    level_terms: np.ndarray
    response_terms: np.ndarray
    snowpack: np.ndarray

    @property
    def is_complete(self) -> np.ndarray:
        """Whether each step has all of its predictors."""
        return np.isfinite(self.level_terms).all(axis=0)

    def select_issues(self, issues: np.ndarray) -> RiverState:
        """Return the predictors of the issues that the boolean mask ``issues`` selects."""
        return RiverState(*(part.compress(issues, axis=-1) for part in self))

    def get_flood_flags(self, flood_threshold: float) -> tuple[np.ndarray, np.ndarray]:
        """Return whether flow exceeds ``flood_threshold`` now, and at a lag of 1 or 2 days."""
        above = self.flows > flood_threshold
        return above[0], above[1] | above[2]


@dataclass(frozen=True)
class RatingModel:
    """The fitted coefficients. In the first three arrays, the first axis is the lead day.

    Attributes:
        level: the coefficients of the level terms.
        response: those of the cumulative water input times each response term.
        melt: those of each day's degree days.
        flood_threshold: the discharge that counts as a flood.
        link: the logistic coefficients of the terms in ``FLOOD_PRIORS``.
        errors: the discharge error distribution, if a flow ensemble is requested.
    """

    level: np.ndarray
    response: np.ndarray
    melt: np.ndarray
    flood_threshold: float
    link: np.ndarray
    errors: FlowErrors | None

    @classmethod
    def fit(
        cls,
        record: OutcomeRecord,
        state: RiverState,
        weather: WeatherAnalogues,
        *,
        latency_steps: int = 0,
        flood_threshold: float | None = None,
        n_members: int = 0,
        initial_link: np.ndarray | None = None,
    ) -> RatingModel | None:
        """Fit to every usable past step; return ``None`` if there is none.

        The discharge is delayed by ``latency_steps``. ``flood_threshold`` defaults to the fitted
        peak whose exceedance frequency equals the event base rate. ``initial_link``, such as the
        previous fit's, only saves iterations.
        """
        steps_per_day, flow, n_days = (
            int(record.steps_per_day),
            state.flows[0],
            len(weather.outlook.supply),
        )
        water = weather.outlook.compute_water_input(state.snowpack)
        response_terms = (water[:, None] * state.response_terms).reshape(-1, len(flow))
        daily_maximum = np.max([shift_series(flow, step) for step in range(steps_per_day)], axis=0)
        y = stack_lead_days(daily_maximum, steps_per_day, n_days, latency_steps=latency_steps)
        usable = weather.is_complete & state.is_complete & np.isfinite(y).all(axis=0)
        usable[len(usable) - n_days * steps_per_day - latency_steps :] = False
        if not usable.any():
            return None

        variables = np.vstack([state.level_terms, response_terms, weather.outlook.degree_days, y])
        variables[:, np.flatnonzero(~usable)] = 0
        beta = _fit_ridge(variables, target_count=n_days)
        level, response, melt = np.split(beta, [len(state.level_terms), -n_days], axis=1)

        fitted = (beta @ variables[:-n_days]).compress(usable, axis=1)
        peak = fitted.max(axis=0)
        flood_threshold = flood_threshold or max(
            float(np.quantile(peak, 1 - record.base_rate)), 1e-6
        )
        log_peak_ratio = np.log(peak.clip(flood_threshold / MIN_PEAK_DIVISOR) / flood_threshold)
        is_ongoing, has_just_ended = state.get_flood_flags(flood_threshold)
        terms = np.array(
            [np.ones(len(peak)), log_peak_ratio, is_ongoing[usable], has_just_ended[usable]]
        )
        outcomes = record.outcomes[usable]
        is_observed = np.isfinite(outcomes)
        link = fit_logistic(
            terms.compress(is_observed, axis=1).T,
            outcomes[is_observed],
            priors=FLOOD_PRIORS,
            weight=1 / steps_per_day,
            initial=initial_link,
        )
        errors = FlowErrors.fit(fitted, y[:, usable], n_members) if n_members else None
        return cls(level, response.reshape(n_days, n_days, -1), melt, flood_threshold, link, errors)

    def predict(
        self, state: RiverState, weather: Iterable[tuple[np.ndarray, WeatherOutlook]]
    ) -> BatchPrediction:
        """Predict each issue's flood probability and peak, averaged over its weather sequences.

        ``weather`` yields (issue indices, sequences) pairs that cover all issues. The result
        includes a flow ensemble if ``errors`` is set.
        """
        base_flow = compute_weighted_sum(self.level, state.level_terms).T[..., None]
        response = compute_weighted_sum(self.response, state.response_terms)
        # Each issue has its own contiguous matrix, so rounding is independent of the batch size.
        response = np.ascontiguousarray(response.transpose(2, 0, 1))
        melt = np.broadcast_to(self.melt, response.shape)
        coefficients = np.ascontiguousarray(np.concatenate([response, melt, base_flow], axis=2))
        snowpack = state.snowpack[..., None, None]
        intercept, peak_coefficient, ongoing_coefficient, ended_coefficient = self.link
        is_ongoing, has_just_ended = state.get_flood_flags(self.flood_threshold)
        log_odds = intercept + ongoing_coefficient * is_ongoing + ended_coefficient * has_just_ended
        log_odds = log_odds[:, None] - peak_coefficient * np.log(self.flood_threshold)

        parts, min_peak = [], self.flood_threshold / MIN_PEAK_DIVISOR
        for issues, outlook in weather:
            flows = coefficients[issues] @ outlook.terms  # The axes are (issue, day, sequence).
            snowpack_melt = outlook.compute_snowpack_melt(snowpack.take(issues, axis=1))
            if snowpack_melt is not None:
                flows += response[issues] @ snowpack_melt
            peaks = flows.max(axis=1, initial=min_peak)
            probabilities = expit(peak_coefficient * np.log(peaks) + log_odds[issues])
            n_sequences = peaks.shape[1]  # Sum and divide, as ``mean`` has twice the overhead.
            probability, peak = probabilities.sum(1) / n_sequences, peaks.sum(1) / n_sequences
            members = None if self.errors is None else self.errors.perturb_flows(flows)
            parts.append((issues, BatchPrediction(probability, peak, members)))
        return BatchPrediction.from_parts(len(log_odds), parts)


class FlowErrors(NamedTuple):
    """Residuals of the square root of discharge, given observed weather, by flow class.

    The classes are needed because residuals grow with the discharge.

    Attributes:
        edges: for each lead day, the fitted flows that separate the four classes.
        quantiles: for each day and class, one error for each member, in a fixed shuffled order.
    """

    edges: np.ndarray
    quantiles: np.ndarray

    @classmethod
    def fit(cls, fitted: np.ndarray, observed: np.ndarray, n_members: int) -> FlowErrors:
        """Fit ``n_members`` error quantiles to flows with the axes (lead day, step)."""
        probabilities = (np.argsort(np.arange(n_members) * GOLDEN_RATIO % 1) + 0.5) / n_members
        edges = np.quantile(fitted, FLOW_CLASS_QUANTILES, axis=1).T
        quantiles = np.empty((len(fitted), len(FLOW_CLASS_QUANTILES) + 1, n_members))
        for lead_day, errors in enumerate(np.sqrt(observed) - np.sqrt(fitted.clip(0))):
            classes = edges[lead_day].searchsorted(fitted[lead_day])
            for class_index in range(len(FLOW_CLASS_QUANTILES) + 1):
                class_errors = (
                    errors[classes == class_index] if (classes == class_index).any() else errors
                )
                quantiles[lead_day, class_index] = np.quantile(class_errors, probabilities)
        return cls(edges, quantiles)

    def perturb_flows(self, flows: np.ndarray) -> np.ndarray:
        """Add errors to ``flows``, returning an ensemble with axes (issue, day, member)."""
        n_days, _, n_members = self.quantiles.shape
        member_flows = flows[
            ..., np.linspace(0, flows.shape[-1] - 1, n_members).round().astype(int)
        ]
        classes = (member_flows[..., None] > self.edges[:, None]).sum(axis=-1)
        errors = self.quantiles[np.arange(n_days)[:, None], classes, np.arange(n_members)]
        return np.maximum(np.sqrt(member_flows.clip(0)) + errors, 0) ** 2


def _fit_ridge(variables: np.ndarray, *, target_count: int) -> np.ndarray:
    """Regress each of the last ``target_count`` rows of ``variables`` on the other rows."""
    products = (variables @ variables.T)[:-target_count]
    gram, moments = products[:, :-target_count], products[:, -target_count:]
    return np.linalg.solve(gram + np.diag(RIDGE_PENALTY * gram.diagonal() + 1e-9), moments).T
