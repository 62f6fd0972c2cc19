"""Features of recent weather and satellite scenes, and the base class of models that use them."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from replaylib.hindcast.forcing.series import LAKE_AREA, PRECIP, SCENE_COLUMNS, SNOW_COVER, TEMP
from replaylib.hindcast.known import ArraysByName, BatchModel, IssueBatch, Known
from replaylib.hindcast.models.series import forward_fill, get_trailing_windows, shift_series
from replaylib.inputs import time_utils

MEMORY_DAYS = 30
MAX_SCENE_AGE_DAYS = {SNOW_COVER: 30, LAKE_AREA: 90}
GROWTH_DAYS = 30
_ANOMALY_SCALE_SD = 2  # Standard deviations.
_MIN_RELATIVE_SD = 0.05  # Of the mean. Smaller variation is measurement error.
_MAX_ABS_FEATURE = 2  # Limits the influence of one erroneous scene.


class FeatureModel(BatchModel):
    """Model that uses one feature function for both training and prediction.

    The season is appended. With future weather, so are the features at the end of the horizon.
    """

    n_sequences = 12

    @abstractmethod
    def compute_features(self, weather: ArraysByName, steps_per_day: int) -> list[np.ndarray]:
        """Compute causal feature series from ``weather``, with a lookback of at most 30 days."""

    def build_training_data(self, known: Known) -> tuple[np.ndarray, np.ndarray]:
        """Return the feature matrix and the outcomes of the past steps with a known outcome."""
        weather, steps_per_day = _FilledColumns(known), known.steps_per_day
        columns = self.compute_features(weather, steps_per_day)
        if known.ahead is not None:
            future_features = self.compute_features(
                {name: weather[name] for name in known.ahead}, steps_per_day
            )
            columns += [
                shift_series(series, -known.setup.horizon_steps) for series in future_features
            ]
        usable = get_training_mask(known)
        return _append_season(columns, known.ends)[usable], known.outcomes[usable]

    def build_prediction_features(self, batch: IssueBatch) -> np.ndarray:
        """Return the feature matrix for the issues of ``batch``."""
        weather, steps_per_day = _FilledColumns(batch.known), batch.known.steps_per_day
        start = max(0, batch.rows[0] - MEMORY_DAYS * steps_per_day)
        recent_weather = _FilledColumns(batch.known, start)
        columns = [
            series[batch.rows - start]
            for series in self.compute_features(recent_weather, steps_per_day)
        ]
        if batch.ahead is not None:
            columns += self._compute_horizon_features(
                weather, batch.rows, batch.ahead, steps_per_day
            )
        return _append_season(columns, batch.issue_times)

    def _compute_horizon_features(
        self, weather: ArraysByName, rows: np.ndarray, ahead: ArraysByName, steps_per_day: int
    ) -> list[np.ndarray]:
        """Compute features at the horizon, concatenating each issue's weather into one series."""
        concatenated = {}
        for name, future_values in ahead.items():
            segments = np.hstack(
                [
                    get_trailing_windows(weather[name], rows, MEMORY_DAYS * steps_per_day),
                    future_values,
                ]
            )
            concatenated[name] = fill_gaps(name, segments.ravel())
        return [
            series.reshape(len(rows), -1)[:, -1]
            for series in self.compute_features(concatenated, steps_per_day)
        ]


def get_training_mask(known: Known) -> np.ndarray:
    """Return whether each step of ``known`` has weather data and a known outcome."""
    return np.isfinite(
        known.outcomes + sum(known[name] for name in (PRECIP, TEMP) if name in known)
    )


def fill_gaps(name: str, values: np.ndarray) -> np.ndarray:
    """Forward-fill ``values``, except precipitation, whose gaps count as 0 in sums."""
    return values if name == PRECIP else forward_fill(values)


def list_predictor_columns(known: Known) -> list[str]:
    """List the columns of ``known``, without the target if some forecast sites lack it."""
    setup = known.setup
    return [name for name in known.columns if not (setup.is_ungauged and name == setup.target)]


@dataclass(eq=False)
class _FilledColumns(Mapping[str, np.ndarray]):
    """The gap-filled columns from step ``start``, except scene columns, which have own features.

    Each is read on request, so that an unreadable column stops only a model that uses it.
    """

    known: Known
    start: int = 0

    def __getitem__(self, name: str) -> np.ndarray:
        return fill_gaps(name, self.known[name])[self.start :]

    def __iter__(self) -> Iterator[str]:
        return (name for name in list_predictor_columns(self.known) if name not in SCENE_COLUMNS)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _append_season(columns: list[np.ndarray], times: np.ndarray) -> np.ndarray:
    angle = 2 * np.pi * time_utils.to_year_fraction(times)
    return np.array([*columns, np.sin(angle), np.cos(angle)]).T


def compute_scene_features(known: Known, columns: Collection[str]) -> np.ndarray:
    """Return the anomaly of each of ``columns``, and lake growth, with axes (feature, step).

    The anomaly is that of the latest satellite scene relative to the site's scenes so far. It is 0
    where no scene is recent, so that the forecast then depends on the weather alone.
    """
    steps_per_day, features = known.steps_per_day, []
    for name in columns:
        if name not in known:
            continue
        latest, mean, scale = _compute_running_statistics(
            known[name], MAX_SCENE_AGE_DAYS[name] * steps_per_day
        )
        features.append((latest - mean) / scale)
        if name == LAKE_AREA:
            features.append((latest - shift_series(latest, GROWTH_DAYS * steps_per_day)) / scale)
    return (
        np.nan_to_num(features)
        .clip(-_MAX_ABS_FEATURE, _MAX_ABS_FEATURE)
        .reshape(len(features), len(known))
    )


def _compute_running_statistics(
    values: np.ndarray, max_age_steps: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each step's latest value (NaN once stale), running mean and anomaly scale."""
    steps, is_observed = np.arange(len(values)), ~np.isnan(values)
    latest_step = np.maximum.accumulate(np.where(is_observed, steps, 0))
    latest = np.where(steps - latest_step < max_age_steps, values[latest_step], np.nan)
    count, observed = is_observed.cumsum().clip(1), np.where(is_observed, values, 0)
    mean = observed.cumsum() / count
    standard_deviation = np.sqrt(
        np.maximum((observed * observed).cumsum() / count - mean * mean, 0)
    )
    return (
        latest,
        mean,
        _ANOMALY_SCALE_SD
        * np.maximum(standard_deviation, _MIN_RELATIVE_SD * np.abs(mean)).clip(1e-9),
    )
