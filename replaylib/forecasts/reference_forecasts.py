"""Reference forecasts, fitted to the outcome record only.

``ClimatologyModel`` conditions on the time of year, and ``PersistenceModel`` on the current state.
The constant reference is a record's ``base_rate``, and "never" is 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from replaylib.forecasts.horizon import DEFAULT_HORIZON_DAYS
from replaylib.inputs import time_utils

BINS_PER_YEAR = 73  # Five-day bins.
# Hyperparameter grids. The first value is used for a one-year record, and wins ties.
BANDWIDTHS_DAYS = (40.0, 20.0, 10.0, 5.0, 80.0, 1000.0)
SITE_SEASON_WEIGHTS = (0.0, 0.5, 0.95)
HALF_LIVES_YEARS = (np.inf, 4, 2, 1)
# Pseudo-counts that shrink each rate towards a pooled rate.
PRIOR_EVENTS = 2
SITE_SEASON_PRIOR_DAYS = 0.25
PERSISTENCE_PRIOR_DAYS = 10


@dataclass(frozen=True, eq=False)
class OutcomeRecord:
    """Binary outcomes at regularly spaced ``times``; NaN where unknown.

    The outcome is 1 at every time within ``horizon_days`` before an event.
    """

    times: np.ndarray
    outcomes: np.ndarray
    steps_per_day: float
    horizon_days: float = DEFAULT_HORIZON_DAYS

    @cached_property
    def is_observed(self) -> np.ndarray:
        return np.isfinite(self.outcomes)

    @cached_property
    def base_rate(self) -> float:
        """The fraction of positive outcomes, with a pseudo-count of half an event."""
        return float((np.nansum(self.outcomes) + 0.5) / (self.is_observed.sum() + 1))

    @property
    def warning_threshold(self) -> float:
        """The warning threshold of every model: twice the event rate, capped at 0.5.

        A pseudo-count of half an event day makes it independent of the time step when the record
        has no event.
        """
        days = self.is_observed.sum() / self.steps_per_day
        event_days = np.nansum(self.outcomes) / self.steps_per_day + 0.5 * min(1, self.horizon_days)
        return min(0.5, float(2 * event_days / (days + 1)))


class _SeasonalCounts(NamedTuple):
    """Positive-outcome days and observed days, indexed by site, year and seasonal bin."""

    events: np.ndarray
    days: np.ndarray
    horizon_days: float

    def smooth_bins(self, bandwidth_days: float) -> _SeasonalCounts:
        return self._replace(
            events=self.events @ _build_kernel(bandwidth_days),
            days=self.days @ _build_kernel(bandwidth_days),
        )

    def sum_all_years(self) -> _SeasonalCounts:
        return self._replace(
            events=self.events.sum(axis=1, keepdims=True), days=self.days.sum(axis=1, keepdims=True)
        )

    def sum_other_years(self) -> _SeasonalCounts:
        total = self.sum_all_years()
        return self._replace(events=total.events - self.events, days=total.days - self.days)


class ClimatologyModel:
    """Seasonal climatology: event rate = site level * seasonal cycle * drift.

    A noisy climatology would be a weak reference. So the pooling of the seasonal cycle across
    sites, its smoothing bandwidth and the half-life of year weights are each selected by
    cross-validation on held-out years of the record.

    Args:
        records: one hazard's outcomes at each site.
        end: the time from which year indices count backwards.
    """

    def __init__(self, records: Sequence[OutcomeRecord], *, end: int) -> None:
        self._end, self._horizon_days = end, records[0].horizon_days
        counts = self._count_outcomes(records)
        bandwidth, site_weight = _select_hyperparameters(counts)
        [rates] = _compute_seasonal_rates(
            counts.smooth_bins(bandwidth).sum_all_years(), [site_weight]
        )
        self._rates = rates[:, 0]
        self._events_by_year = counts.events.sum(axis=(0, 2))
        self._expected_by_year = (counts.days * rates).sum(axis=(0, 2))

    def predict(self, site: int, times: np.ndarray) -> np.ndarray:
        """Predict the event probability at site index ``site`` for ``times`` after the record."""
        return (self._interpolate_rate(site, times) * self._recent_drift).clip(0, 1)

    def predict_in_sample(self, site: int, times: np.ndarray) -> np.ndarray:
        """Predict for ``times`` within the record, using each year's observed drift."""
        drift = compute_shrunk_event_ratio(
            self._events_by_year, self._expected_by_year, self._horizon_days
        )
        years = self._get_year_index(times).clip(0, len(drift) - 1)
        return (self._interpolate_rate(site, times) * drift[years]).clip(0, 1)

    def _interpolate_rate(self, site: int, times: np.ndarray) -> np.ndarray:
        bin_centres = (np.arange(BINS_PER_YEAR) + 0.5) / BINS_PER_YEAR
        return np.interp(
            time_utils.to_year_fraction(times), bin_centres, self._rates[site], period=1
        )

    @cached_property
    def _recent_drift(self) -> float:
        """The ratio of the recent reported event rate to that of the whole record."""
        events, expected = self._events_by_year, self._expected_by_year

        def estimate_drift(half_life: float, years_ago: int) -> float:
            """Estimate the drift without the last ``years_ago`` years of the record."""
            weights = 0.5 ** (np.arange(len(events) - years_ago) / half_life)
            return float(
                compute_shrunk_event_ratio(
                    weights @ events[years_ago:], weights @ expected[years_ago:], self._horizon_days
                )
            )

        def compute_error(half_life: float) -> float:
            years = range(len(events) - 1)
            predicted = (
                np.array([estimate_drift(half_life, year + 1) for year in years]) * expected[:-1]
            )
            return round(float(((predicted - events[:-1]) ** 2).sum()), 9)

        return estimate_drift(min(HALF_LIVES_YEARS, key=compute_error), 0)

    def _get_year_index(self, times: np.ndarray) -> np.ndarray:
        return ((self._end - times) / time_utils.DAY / time_utils.YEAR_DAYS).astype(int)

    def _count_outcomes(self, records: Sequence[OutcomeRecord]) -> _SeasonalCounts:
        times = [record.times[record.is_observed] for record in records]
        years = 1 + max(self._get_year_index(site_times[:1]).max(initial=0) for site_times in times)
        events, days = np.zeros((2, len(records), years * BINS_PER_YEAR))
        for site, (record, observed_times) in enumerate(zip(records, times, strict=True)):
            cell = self._get_year_index(observed_times) * BINS_PER_YEAR + (
                time_utils.to_year_fraction(observed_times) * BINS_PER_YEAR
            ).astype(int)
            outcomes = record.outcomes[record.is_observed]
            events[site] = np.bincount(cell, outcomes, years * BINS_PER_YEAR) / record.steps_per_day
            days[site] = np.bincount(cell, minlength=years * BINS_PER_YEAR) / record.steps_per_day
        return _SeasonalCounts(
            events.reshape(-1, years, BINS_PER_YEAR),
            days.reshape(-1, years, BINS_PER_YEAR),
            self._horizon_days,
        )


def _select_hyperparameters(counts: _SeasonalCounts) -> tuple[float, float]:
    """Select the bandwidth and the site-specific weight by leave-one-year-out Brier score."""
    sites, years, _ = counts.days.shape
    if years == 1:
        return BANDWIDTHS_DAYS[0], SITE_SEASON_WEIGHTS[0]
    weights = SITE_SEASON_WEIGHTS if sites > 1 else SITE_SEASON_WEIGHTS[:1]
    losses = {}
    for bandwidth in BANDWIDTHS_DAYS:
        training_counts = counts.smooth_bins(bandwidth).sum_other_years()
        for weight, rates in zip(
            weights, _compute_seasonal_rates(training_counts, weights), strict=True
        ):
            # The Brier score, without its forecast-independent term.
            loss = (rates * (counts.days * rates - 2 * counts.events)).sum()
            losses[bandwidth, weight] = round(float(loss), 9)
    return min(losses, key=losses.__getitem__)


def _compute_seasonal_rates(
    smoothed_counts: _SeasonalCounts, site_weights: Sequence[float]
) -> list[np.ndarray]:
    """Compute each site's rate per bin, with its own cycle given each of ``site_weights``."""
    events, days, horizon_days = smoothed_counts
    overall = (events.sum(axis=(0, 2)) + 0.5) / (days.sum(axis=(0, 2)) + 1)
    # Uniform pseudo-counts shrink the shared seasonal cycle towards a constant rate.
    pseudo_count = PRIOR_EVENTS * horizon_days / BINS_PER_YEAR
    shared = (events.sum(axis=0) + pseudo_count) / (
        days.sum(axis=0) + pseudo_count / overall[:, None]
    )
    level = compute_shrunk_event_ratio(
        events.sum(axis=2), (days * shared).sum(axis=2), horizon_days
    )
    pooled = shared * level[..., None]
    site_rates = (events + SITE_SEASON_PRIOR_DAYS * pooled) / (days + SITE_SEASON_PRIOR_DAYS)
    return [pooled + weight * (site_rates - pooled) for weight in site_weights]


def compute_shrunk_event_ratio(
    events: np.ndarray, expected: np.ndarray, horizon_days: float
) -> np.ndarray:
    """Compute ``events / expected``, shrunk towards 1 when the counts are small."""
    prior = PRIOR_EVENTS * horizon_days
    return (events + prior) / (expected + prior)


@cache
def _build_kernel(bandwidth_days: float) -> np.ndarray:
    """Build the matrix of a circular Gaussian kernel over the year."""
    bin_distance = np.abs(np.subtract.outer(np.arange(BINS_PER_YEAR), np.arange(BINS_PER_YEAR)))
    day_distance = (
        np.minimum(bin_distance, BINS_PER_YEAR - bin_distance)
        * time_utils.YEAR_DAYS
        / BINS_PER_YEAR
    )
    weights = np.exp(-0.5 * (day_distance / bandwidth_days) ** 2)
    return weights / weights.sum(axis=0)


class PersistenceModel:
    """Event frequency conditional on a discrete state. States are numbered from 0."""

    def __init__(self, record: OutcomeRecord, states: np.ndarray, *, n_states: int) -> None:
        states, outcomes = states[record.is_observed], record.outcomes[record.is_observed]
        prior = PERSISTENCE_PRIOR_DAYS * record.steps_per_day
        events = np.bincount(states, outcomes, n_states) + prior * record.base_rate
        self._rate_by_state = events / (np.bincount(states, minlength=n_states) + prior)

    def predict(self, states: np.ndarray) -> np.ndarray:
        """Predict the event probability for each of ``states``."""
        return self._rate_by_state[states]
