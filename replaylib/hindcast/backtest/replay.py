"""The replay of forecasters of a quantity, at one site or pooled across several."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from replaylib.hindcast.backtest.adapter import QuantityAdapter, QuantityPrediction
from replaylib.hindcast.backtest.models import RUNOFF_MEMBER_COUNT, RunoffForecaster, get_forecaster
from replaylib.hindcast.backtest.settings import BacktestSettings
from replaylib.hindcast.forcing.series import Forcing
from replaylib.hindcast.known import ISSUED, ReplaySetup
from replaylib.hindcast.models.lookup import ModelSpec
from replaylib.hindcast.point_in_time_store import DelayedSeries, PointInTimeStore
from replaylib.hindcast.pooling import Pooling, SiteRole, hide_column
from replaylib.hindcast.replay_loop import SiteSchedule, find_issue_rows, replay_model
from replaylib.hindcast.weather.sources import WeatherForecasts
from replaylib.inputs import time_utils
from replaylib.parallel import limit_native_threads, map_parallel
from replaylib.progress import track_progress

MIN_ISSUES_FOR_POOL = 20_000  # Over all tasks.


@dataclass(frozen=True, eq=False)
class SiteBacktest:
    """The inputs for replaying any forecaster of the column ``target`` at one site.

    Attributes:
        forcing: the site's record, with its latencies.
        issued: any issued forecasts, as in ``Known.issued``.
    """

    forcing: Forcing
    target: str
    settings: BacktestSettings
    weather_forecasts: WeatherForecasts | None = None
    issued: np.ndarray | None = None

    @property
    def horizon_steps(self) -> int:
        return self.settings.horizon_s // self.forcing.step

    @cached_property
    def rows(self) -> np.ndarray:
        """The steps after which a forecast is issued: from training to the last observation.

        With issued forecasts, training starts at the first, and each later one gives an issue.
        """
        forcing, settings = self.forcing, self.settings
        observed_rows = np.flatnonzero(np.isfinite(forcing.columns[self.target]))
        if not len(observed_rows):
            return observed_rows
        if self.issued is None:
            has_input = np.isfinite(np.fmax.reduce([*map(forcing.shift_column, forcing.columns)]))
        else:
            has_input = ~np.isnan(self.issued).all(axis=(1, 2))
        rows = find_issue_rows(
            forcing,
            has_input,
            start=forcing.times[observed_rows[0]],
            train_years=settings.train_years,
            weather_forecasts=self.weather_forecasts,
        )
        if settings.issue_interval_h is not None:  # Counted from 1970, so that all sites agree.
            interval_s = round(settings.issue_interval_h * time_utils.HOUR)
            rows = rows[(forcing.times[rows] + forcing.step) % interval_s < forcing.step]
        return rows[rows < observed_rows[-1]]

    def find_last_arrived(self) -> np.ndarray:
        """Return, for each issue, the latest step whose target had arrived; -1 if none had."""
        forcing = self.forcing
        steps = np.flatnonzero(np.isfinite(forcing.columns[self.target]))
        latency = forcing.latency_steps.get(self.target, 0)
        arrival = steps + np.maximum(forcing.count_delay_steps(self.target)[steps], latency)
        order = np.argsort(arrival, kind="stable")
        newest = np.append(-1, np.maximum.accumulate(steps[order]))
        return newest[arrival[order].searchsorted(self.rows, side="right")]

    def create_schedule(self, role: SiteRole) -> SiteSchedule:
        """Schedule the issues of one run."""
        forcing, weather = self.forcing, self.weather_forecasts
        setup = ReplaySetup(
            site=forcing.site,
            hazard="",
            start=forcing.start,
            step=forcing.step,
            shots=1,
            seed=self.settings.seed,
            flood_m3s=None,
            latency_steps=forcing.latency_steps,
            horizon_s=self.settings.horizon_s,
            flow_members=RUNOFF_MEMBER_COUNT,
            target=self.target,
            is_ungauged=role.is_ungauged,
            attributes=role.attributes,
        )
        forecasts = dict(weather.aggregate_by_day(self.horizon_steps)) if weather else {}
        if self.issued is not None:
            forecasts[ISSUED] = self.issued
        store = PointInTimeStore(
            setup,
            forcing if role.is_training else hide_column(forcing, self.target),
            onsets=DelayedSeries.from_constant(0, len(forcing)),
            outcomes=DelayedSeries.from_constant(np.nan, len(forcing)),
            weather_forecasts=forecasts,
        )
        return SiteSchedule(
            store, role.select_rows(self.rows), weather, is_training=role.is_training
        )


class _Task(NamedTuple):
    """A unit of parallel work: one copy of a model, and its sites."""

    name: str
    model_spec: ModelSpec
    sites: list[tuple[SiteBacktest, SiteRole]]

    @property
    def scored_sites(self) -> list[SiteBacktest]:
        return [site for site, role in self.sites if role.is_scored and len(site.rows)]


def replay_forecasters(
    sites: Sequence[SiteBacktest],
    model_specs: Mapping[str, ModelSpec],
    pooling: Pooling,
    *,
    jobs: int | None,
    scheduler: str | None,
    issues: Mapping[str, slice] | None = None,
) -> dict[str, QuantityPrediction]:
    """Replay each model, and return its forecasts for the issues of the scored sites, in order.

    ``issues`` limits the issues of each site that it names.
    """
    by_name = {site.forcing.site: site for site in sites}

    def limit_issues(site: str, role: SiteRole) -> tuple[SiteBacktest, SiteRole]:
        return by_name[site], replace(role, issues=(issues or {}).get(site, role.issues))

    tasks = [
        _Task(name, model_spec, [limit_issues(*item) for item in roles.items()])
        for name, model_spec in model_specs.items()
        for roles in pooling.group_sites(by_name, is_pooled=model_spec.is_pooled)
    ]
    tasks = [task for task in tasks if task.scored_sites]
    issue_count = sum(
        len(role.select_rows(site.rows)) for task in tasks for site, role in task.sites
    )
    results = map_parallel(
        _run_task, tasks, is_large=issue_count > MIN_ISSUES_FOR_POOL, jobs=jobs, scheduler=scheduler
    )
    runs: dict[str, dict[SiteBacktest, QuantityPrediction]] = {name: {} for name in model_specs}
    for task, predictions in zip(
        tasks, track_progress(results, "Runs", total=len(tasks)), strict=True
    ):
        runs[task.name].update(zip(task.scored_sites, predictions, strict=True))
    return {
        name: QuantityPrediction.concat([by_site[site] for site in sites if site in by_site], name)
        for name, by_site in runs.items()
    }


def _run_task(task: _Task) -> list[QuantityPrediction]:
    first, model = task.sites[0][0], copy.deepcopy(get_forecaster(task.model_spec))
    if isinstance(model, RunoffForecaster):
        model = RunoffForecaster(first.weather_forecasts)
    with limit_native_threads():
        parts = replay_model(
            QuantityAdapter(task.name, model, task.model_spec.is_pooled),
            [site.create_schedule(role) for site, role in task.sites],
            refit_days=first.settings.refit_days,
        )
    return [
        QuantityPrediction.concat([prediction for _, prediction in site_parts], task.name)
        for site_parts in parts
        if site_parts
    ]
