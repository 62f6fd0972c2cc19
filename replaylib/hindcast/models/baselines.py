"""Reference forecasts with the model interface, so that they replay like any other model."""

from dataclasses import dataclass, field

import numpy as np

from replaylib.forecasts.horizon import DEFAULT_HORIZON_DAYS
from replaylib.forecasts.reference_forecasts import PersistenceModel
from replaylib.hindcast.forcing.series import DISCHARGE
from replaylib.hindcast.known import BatchModel, BatchPrediction, IssueBatch, Known
from replaylib.hindcast.models.series import compute_trailing_sum

FLOW_QUANTILES = (0.5, 0.8, 0.9, 0.95, 0.98)
N_STATES = 2 * (len(FLOW_QUANTILES) + 2)


@dataclass
class FixedModel(BatchModel):
    """A constant forecast: 1 always warns, and 0 never does."""

    probability: float
    version = "1"

    def predict_batch(self, batch: IssueBatch) -> BatchPrediction:
        return BatchPrediction(np.full(len(batch.rows), self.probability))


@dataclass
class ClimatologyReplayModel(BatchModel):
    """Lookup of one site's climatology forecasts, which are precomputed from all sites."""

    issue_times: np.ndarray = field(default_factory=lambda: np.empty(0))
    forecasts: np.ndarray = field(default_factory=lambda: np.empty(0))
    version = "2"

    def predict_batch(self, batch: IssueBatch) -> BatchPrediction:
        return BatchPrediction(self.forecasts[self.issue_times.searchsorted(batch.issue_times)])


class PersistenceReplayModel(BatchModel):
    """The past event frequency, conditional on the current state."""

    version = "1"

    def fit(self, known: Known) -> None:
        self._edges = compute_flow_edges(_get_signed_discharge(known))
        states = self._classify_states(known, slice(None))
        self._persistence = PersistenceModel(known.record, states, n_states=N_STATES)

    def predict_batch(self, batch: IssueBatch) -> BatchPrediction:
        states = self._classify_states(batch.known, batch.rows)
        return BatchPrediction(self._persistence.predict(states))

    def _classify_states(self, known: Known, rows: np.ndarray | slice) -> np.ndarray:
        steps = max(known.setup.horizon_steps, DEFAULT_HORIZON_DAYS * known.steps_per_day)
        had_event = compute_trailing_sum(known.onsets, steps)[rows] > 0
        return classify_states(_get_signed_discharge(known)[rows], had_event, self._edges)


def _get_signed_discharge(known: Known) -> np.ndarray:
    """Return the discharge, negated for low flows, so that the narrow classes are near events."""
    return -get_discharge(known) if known.setup.is_low_flow else get_discharge(known)


def compute_flow_edges(flow: np.ndarray) -> np.ndarray:
    """Return the upper edges of the discharge classes of ``flow``."""
    measured = np.sort(flow[np.isfinite(flow)])  # Faster than partitioning at each quantile.
    edges = np.quantile(measured, FLOW_QUANTILES) if measured.size else np.empty(0)
    return np.append(edges, np.inf)  # NaN sorts after inf, so gaps form a separate class.


def classify_states(flow: np.ndarray, had_event: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return a state index that combines the discharge class and ``had_event``."""
    return 2 * edges.searchsorted(flow) + had_event


def get_discharge(known: Known) -> np.ndarray:
    """Return the discharge in ``known``; all NaN if the forcing has none."""
    return known[DISCHARGE] if DISCHARGE in known else np.full(len(known), np.nan)
