"""``ForecastSet``: forecasts of one variable by site, issue time and valid period.

The file readers, the replay and the verification of issued forecasts each produce one. Downstream
code depends only on the set, not on its origin.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from replaylib.inputs import time_utils
from replaylib.inputs.time_utils import CellMethod
from replaylib.inputs.times import TimezoneInfo
from replaylib.stats.decisions import is_warning

ForecastKind = Literal["deterministic", "ensemble", "quantile", "probability", "level"]
# How a source wrote its times: all as dates, as stored midnights without a zone, or otherwise.
TimeFormat = Literal["dates", "midnights", "times"]

UTC_TIMEZONE = TimezoneInfo("the replay", offsets=(0,), is_date_only=False)
DEFAULT_SITE = "all"  # The site name of an input without a site column.


@dataclass(frozen=True, eq=False)
class ModelForecasts:
    """One model's forecast for each row of a ``ForecastSet``.

    Attributes:
        value: the forecast. For a quantity, it has a column for each member or quantile.
        threshold: the minimum value that counts as a warning.
        peak: the predicted event magnitude; NaN if the model predicts none.
        kind: ``deterministic``, ``ensemble`` or ``quantile`` for a quantity such as a flow;
            ``probability`` or an ordinal ``level`` for an event.
        quantile_levels: for the kind ``quantile``, the ascending level of each column.
    """

    value: np.ndarray
    threshold: np.ndarray
    peak: np.ndarray
    kind: ForecastKind = "probability"
    quantile_levels: tuple[float, ...] = ()

    @classmethod
    def from_values(
        cls, value: np.ndarray, *, threshold: float, kind: ForecastKind = "probability"
    ) -> Self:
        """Build forecasts from ``value`` with a constant ``threshold`` and no peak."""
        return cls(value, np.full(len(value), threshold), np.full(len(value), np.nan), kind)

    @classmethod
    def from_members(cls, members: np.ndarray, quantile_levels: tuple[float, ...] = ()) -> Self:
        """Build forecasts of a quantity from a (row, member) or a (row, quantile) array."""
        all_nan = np.broadcast_to(np.nan, len(members))
        kind: ForecastKind = "ensemble" if members.shape[1] > 1 else "deterministic"
        kind = "quantile" if quantile_levels else kind
        return cls(members, all_nan, all_nan, kind, quantile_levels)

    @property
    def is_warning(self) -> np.ndarray:
        return is_warning(self.value, self.threshold)


@dataclass(frozen=True, eq=False, kw_only=True)
class ForecastSet:
    """One row for each site, hazard, issue time and valid period. Times are Unix seconds.

    All models share the rows, so every comparison is paired. Every array field has one value per
    row, and ``take`` and ``concat`` apply to all of them.

    Attributes:
        sites: the site names; ``None`` if the source has no sites.
        site_index: each row's index in ``sites``.
        hazard: the forecast event type; empty if the source has none.
        issue_time: when the forecast was issued.
        valid_start: the start of the period that the forecast is for.
        valid_end: its end. For the cell method ``point``, it equals ``valid_start``.
        lead_s: the nominal time from the issue to ``valid_time``, without issue-time jitter.
            A calendar month counts as ``time_utils.MONTH``.
        cell_method: how a value summarizes its valid period.
        models: each model's forecasts by name. The first is the model under test.
        arrival_time: when the forecast became available, if the source states that.
        observed_until: in a replay, the end of the last observation that had arrived by the issue.
        source_index: each row's first line in its table, or its position in its grid.
        clock: the source's name and time zone information.
        has_daily_valid_times: whether the valid times are dates, which start their periods.
        time_format: how the source wrote its times; ``times`` unless all leads are whole days.
        has_bounds: whether the source states the start and end of each period.

    Example:
        >>> forecasts = ForecastSet.from_horizon(
        ...     sites=["A"],
        ...     hazard="runoff",
        ...     issue_time=np.array([0, 86400]),
        ...     horizon_s=72 * 3600,
        ...     models={"mine": ModelForecasts.from_values(np.array([0.1, 0.7]), threshold=0.5)},
        ... )
        >>> forecasts.to_frame()
          site  hazard model issue_time  lead_h  member  value
        0    A  runoff  mine 1970-01-01      72       0    0.1
        1    A  runoff  mine 1970-01-02      72       0    0.7
    """

    sites: Sequence[Any] | None
    site_index: np.ndarray
    hazard: np.ndarray
    issue_time: np.ndarray
    valid_start: np.ndarray
    valid_end: np.ndarray
    lead_s: np.ndarray
    cell_method: CellMethod
    models: Mapping[str, ModelForecasts]
    arrival_time: np.ndarray | None = None
    observed_until: np.ndarray | None = None
    source_index: np.ndarray | None = None
    clock: TimezoneInfo = UTC_TIMEZONE
    has_daily_valid_times: bool = False
    time_format: TimeFormat = "times"
    has_bounds: bool = False

    @classmethod
    def from_horizon(
        cls,
        *,
        sites: Sequence[Any],
        site_index: np.ndarray | int = 0,
        hazard: str,
        issue_time: np.ndarray,
        horizon_s: np.ndarray | int,
        models: Mapping[str, ModelForecasts],
    ) -> Self:
        """Build forecasts of whether ``hazard`` begins within ``horizon_s`` of each issue time.

        That is the maximum of the event indicator over the valid period.
        """
        return cls(
            sites=sites,
            site_index=np.broadcast_to(site_index, len(issue_time)),
            hazard=repeat_label(hazard, len(issue_time)),
            issue_time=issue_time,
            valid_start=issue_time,
            valid_end=issue_time + horizon_s,
            lead_s=np.broadcast_to(horizon_s, len(issue_time)),
            cell_method="max",
            models=models,
        )

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """Concatenate the rows of ``parts``, which must have the same models and cell method."""
        if len(parts) == 1:
            return parts[0]
        sites = pd.Index([site for part in parts for site in part.site_names]).unique()
        site_index = [sites.get_indexer(part.site_names)[part.site_index] for part in parts]
        return replace(
            _concat_rows(parts),
            sites=sites.tolist(),
            site_index=np.concatenate(site_index),
            models={
                name: _concat_rows([part.models[name] for part in parts])
                for name in parts[0].models
            },
        )

    def __len__(self) -> int:
        return len(self.issue_time)

    @property
    def tested_model(self) -> str:
        """The name of the model under test."""
        return next(iter(self.models))

    @property
    def tested(self) -> ModelForecasts:
        """The forecasts of the model under test."""
        return self.models[self.tested_model]

    @property
    def site_names(self) -> Sequence[Any]:
        """``sites``, or the default name if the source has no sites."""
        return self.sites or [DEFAULT_SITE]

    @cached_property
    def site(self) -> np.ndarray:
        """The site name of each row."""
        return np.array(self.site_names, dtype=object)[self.site_index]

    @cached_property
    def lead_h(self) -> np.ndarray:
        """The lead in hours, as integers if all are whole."""
        is_fractional = (self.lead_s % time_utils.HOUR).any()
        return self.lead_s / time_utils.HOUR if is_fractional else self.lead_s // time_utils.HOUR

    @property
    def period_s(self) -> np.ndarray:
        """The length of each valid period, in seconds."""
        return self.valid_end - self.valid_start

    @property
    def valid_time(self) -> np.ndarray:
        """The timestamp of each period: its start if that is a date, and otherwise its end."""
        return self.valid_start if self.has_daily_valid_times else self.valid_end

    def take(self, rows: np.ndarray | slice) -> Self:
        """Select ``rows``, a slice or an array of indices."""
        models = {name: _take_rows(forecasts, rows) for name, forecasts in self.models.items()}
        return replace(_take_rows(self, rows), models=models)

    def with_model(self, name: str, forecasts: ModelForecasts) -> Self:
        """Return a copy with the ``forecasts`` of model ``name`` added or replaced."""
        return replace(self, models={**self.models, name: forecasts})

    def with_members(self, members: np.ndarray) -> Self:
        """Return a copy in which the model under test has the (row, member) array ``members``."""
        forecasts = ModelForecasts.from_members(members, self.tested.quantile_levels)
        return self.with_model(self.tested_model, forecasts)

    def sort_by_run(self) -> Self:
        """Sort the rows by site, issue time and period end."""
        return self.take(np.lexsort((self.valid_end, self.issue_time, self.site_index)))

    @cached_property
    def continues_run(self) -> np.ndarray:
        """Whether each row has the site and issue time of the row before it."""
        is_same = (np.diff(self.issue_time) == 0) & (np.diff(self.site_index) == 0)
        return np.append(False, is_same)

    def convert_times(self, convert: Callable[[np.ndarray], np.ndarray]) -> Self:
        """Return a copy with ``convert`` applied to every time, as for a change of time zone."""
        return replace(
            self,
            issue_time=convert(self.issue_time),
            valid_start=convert(self.valid_start),
            valid_end=convert(self.valid_end),
            arrival_time=None if self.arrival_time is None else convert(self.arrival_time),
        )

    def to_frame(self) -> pd.DataFrame:
        """Convert to long format, with one row per member of each model's forecasts.

        A single value is member 0.
        """
        frames = []
        for name, forecasts in self.models.items():
            members = forecasts.value.reshape(len(self), -1)
            rows, member = np.divmod(np.arange(members.size), members.shape[1])
            columns = {
                "site": self.site[rows],
                "hazard": self.hazard[rows],
                "model": name,
                "issue_time": time_utils.to_datetime64(self.issue_time[rows]),
                "lead_h": self.lead_h[rows],
                "member": member,
                "value": members.ravel(),
            }
            frames.append(pd.DataFrame(columns))
        return pd.concat(frames, ignore_index=True)


def repeat_label(label: str, row_count: int) -> np.ndarray:
    """Return a read-only array of ``row_count`` times ``label``, which needs no memory per row."""
    return np.broadcast_to(np.array(label, dtype=object), row_count)


def encode_sites(
    labels: pd.Categorical | None, row_count: int
) -> tuple[list[str] | None, np.ndarray]:
    """Split a site column into ``sites`` and ``site_index``. Without one, every index is 0."""
    if labels is None:
        return None, np.zeros(row_count, np.int8)
    return labels.categories.tolist(), labels.codes


def _get_row_arrays(container: ForecastSet | ModelForecasts) -> dict[str, np.ndarray]:
    values = {field.name: getattr(container, field.name) for field in fields(container)}
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def _take_rows[Rows: ForecastSet | ModelForecasts](
    container: Rows, rows: np.ndarray | slice
) -> Rows:
    arrays = _get_row_arrays(container)
    return replace(container, **{name: _take(array, rows) for name, array in arrays.items()})


def _take(array: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    """Index ``array`` with ``rows``. A broadcast constant stays one, to save memory."""
    if array.strides == (0,) and isinstance(rows, np.ndarray) and rows.dtype != bool:
        return np.broadcast_to(array[:1], len(rows))
    return array[rows]


def _concat_rows[Rows: ForecastSet | ModelForecasts](parts: Sequence[Rows]) -> Rows:
    arrays = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in _get_row_arrays(parts[0])
    }
    return replace(parts[0], **arrays)
