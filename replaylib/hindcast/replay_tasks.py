"""Parallel replay of each model and baseline at each site, producing hindcast cases."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from replaylib.errors import InputError, format_argument
from replaylib.forecasts.forecast_set import ForecastSet
from replaylib.hindcast.cases import (
    CALENDAR,
    NO_WEATHER_FORECAST,
    PERFECT_WEATHER,
    PERSISTENCE,
    HindcastCase,
)
from replaylib.hindcast.forcing.series import DISCHARGE, PRECIP, WEATHER_COLUMNS, Forcing
from replaylib.hindcast.known import BatchModel, BatchPrediction, WarningModel
from replaylib.hindcast.models.baselines import ClimatologyReplayModel
from replaylib.hindcast.models.classifier import ClassifierModel
from replaylib.hindcast.models.lookup import ModelSpec, resolve_model
from replaylib.hindcast.plan import HindcastPlan
from replaylib.hindcast.pooling import Pooling, SiteRole
from replaylib.hindcast.reference_forecasts import add_in_sample_baselines, replay_climatologies
from replaylib.hindcast.replay import ModelRun, SiteReplay, WarningSite, predict_warnings
from replaylib.hindcast.replay_inputs import ReplayInputs
from replaylib.hindcast.settings import HindcastSettings
from replaylib.hindcast.truth import SiteTruth
from replaylib.hindcast.weather.sources import WeatherForecasts, WeatherSource
from replaylib.inputs import time_utils
from replaylib.parallel import limit_native_threads, map_parallel
from replaylib.progress import track_progress

MIN_STEPS_FOR_POOL = 30_000  # Steps of forcing.
MIN_SITES_FOR_SITE_TASKS = 16


def replay_cases(
    plan: HindcastPlan,
    model_specs: Mapping[str, ModelSpec],
    inputs: ReplayInputs,
    pooling: Pooling,
    *,
    jobs: int | None,
    scheduler: str | None,
) -> tuple[list[HindcastCase], pd.DataFrame]:
    """Replay ``model_specs`` and the reference forecasts.

    Args:
        plan: the ground truth of each site and hazard.
        model_specs: the model under test and then its rivals, by name.
        inputs: the forcing, weather forecasts and settings.
        pooling: the sites' roles in the fits of pooled models.
        jobs: the number of worker processes.
        scheduler: the address of a Dask scheduler.

    Returns:
        A case for each scorable site and hazard that the first model forecasts, and the table of
        the events that were not replayed.

    Raises:
        InputError: if a model lacks a hazard or a column, or no forecast can be scored.
    """
    plan.validate_time_resolution(inputs.settings.horizon_h)
    hazards = next(iter(model_specs.values())).filter_hazards(plan.hazards)
    for name, model_spec in model_specs.items():
        for column in model_spec.list_required_columns(plan.hazards):
            inputs.forcings.require_column(column, needed_by=f"the model {name}")
        if not hazards or model_spec.filter_hazards(hazards) != hazards:
            raise InputError(
                f"{name} does not forecast the hazards {sorted(hazards or plan.hazards)}"
            )
    replays = create_scorable_replays(plan, hazards, inputs)
    baselines = {
        name: resolve_model(name) for name in (CALENDAR, PERSISTENCE) if name not in model_specs
    }
    climatology = replay_climatologies(replays)
    scored = [replay for replay in replays if pooling.is_scored(replay.truth.site)]
    if not scored:
        raise InputError(f"no held-out site has a forecast that can be scored in {plan.period}")
    all_specs = {**model_specs, **baselines}
    tasks = list(_list_tasks(replays, all_specs, climatology, pooling))
    has_classifier = any(isinstance(run.model, ClassifierModel) for task in tasks for run in task)
    is_large = has_classifier or sum(len(replay.forcing) for replay in replays) > MIN_STEPS_FOR_POOL
    results = map_parallel(_run_task, tasks, is_large=is_large, jobs=jobs, scheduler=scheduler)
    runs: dict[SiteReplay, dict[str, ModelRun]] = {replay: {} for replay in scored}
    for task, task_runs in zip(
        tasks, track_progress(results, "Runs", total=len(tasks)), strict=True
    ):
        for run_spec, site_runs in zip(task, task_runs, strict=True):
            sites = [replay for replay, _, role in run_spec.sites if role.is_scored]
            for replay, (rows, prediction) in zip(sites, site_runs, strict=True):
                runs[replay][run_spec.run_name] = replay.build_run(rows, prediction)
    run_order = [*all_specs, NO_WEATHER_FORECAST, PERFECT_WEATHER]
    cases = add_in_sample_baselines(
        [
            _build_case(replay, {name: by_name[name] for name in run_order if name in by_name})
            for replay, by_name in runs.items()
        ]
    )
    return cases, plan.list_unreplayed_events(
        cases, input_name="forcing", modelled_hazards=hazards, is_scored=pooling.is_scored
    )


def create_scorable_replays(
    plan: HindcastPlan, hazards: set[str], inputs: ReplayInputs
) -> list[SiteReplay]:
    """Create a replay for each truth of ``hazards`` that gives some forecast an outcome."""
    forcings = {forcing.site: forcing for forcing in inputs.forcings.series}
    settings, weather = inputs.settings, inputs.weather_forecasts
    replays = [
        _create_replay(forcings[truth.site], truth, settings, weather.get(truth.site))
        for truth in plan.truths
        if truth.hazard in hazards
    ]
    replays = [replay for replay in replays if replay.truth.can_score(replay.issue_times)]
    if not replays:
        has_arrival_times = any(forcing.delays_s for forcing in forcings.values())
        raise InputError(
            "no forecast can be scored: the forcing must overlap the catalogue's period, "
            f"{plan.period}, by more than its training, "
            f"{format_argument('train_years', settings.train_years)}"
            + (", and so must the weather forecasts" if weather else "")
            + (". Rows count only from their arrival_time" if has_arrival_times else "")
        )
    return replays


def _create_replay(
    forcing: Forcing, truth: SiteTruth, settings: HindcastSettings, weather: WeatherForecasts | None
) -> SiteReplay:
    """Create a site's replay. With ``weather``, it ends at the last forecast's horizon."""
    if settings.horizon_s % forcing.step:
        raise InputError(
            f"{forcing.site}: the horizon must be a whole number of the forcing's steps of "
            f"{forcing.step / time_utils.HOUR:g} h; got {settings.horizon_h:g}"
        )
    start, end = truth.period
    if weather is not None:
        last_arrival = int(weather.arrival_time.max()) + forcing.step - 1
        end = min(end, last_arrival + settings.horizon_s)
    truth = replace(truth, horizon_s=settings.horizon_s, period=(start, end))
    return SiteReplay(
        forcing,
        truth.shift_coarse_onsets(forcing.times, forcing.step, truth.horizon_s),
        settings,
        weather,
    )


class _RunSpec(NamedTuple):
    """One run's name, and the arguments of ``predict_warnings``."""

    run_name: str
    model_name: str
    model: WarningModel
    sites: list[WarningSite]
    is_pooled: bool


def _list_tasks(
    replays: Sequence[SiteReplay],
    model_specs: Mapping[str, ModelSpec],
    climatology: Mapping[SiteReplay, np.ndarray],
    pooling: Pooling,
) -> Iterator[list[_RunSpec]]:
    """Yield the units of parallel work.

    Each pooled run is one. The other runs at a site form one together, because they share cached
    fits. With too few sites to fill the workers, each extra run of the first model is its own.
    """
    site_tasks: dict[SiteReplay, list[list[_RunSpec]]] = {replay: [[]] for replay in replays}
    tested_name = next(iter(model_specs))
    for name, model_spec in model_specs.items():
        run_names = [PERFECT_WEATHER, NO_WEATHER_FORECAST, name] if name == tested_name else [name]
        for roles in group_replays(replays, pooling, is_pooled=model_spec.is_pooled):
            first = next(iter(roles))
            model = model_spec.get_model(first.truth.hazard)
            if isinstance(model, ClimatologyReplayModel):
                model = ClimatologyReplayModel(first.issue_times, climatology[first])
            for run_name in filter(partial(_has_run, first), run_names):
                sites = [
                    (replay, _select_weather(replay, run_name, model), role)
                    for replay, role in roles.items()
                ]
                run_spec = _RunSpec(run_name, name, model, sites, model_spec.is_pooled)
                if model_spec.is_pooled:
                    yield [run_spec]
                elif run_name == name or len(replays) >= MIN_SITES_FOR_SITE_TASKS:
                    site_tasks[first][-1].append(run_spec)
                else:  # These take longest, so they come first.
                    site_tasks[first].insert(-1, [run_spec])
    yield from filter(None, chain.from_iterable(site_tasks.values()))


def group_replays(
    replays: Sequence[SiteReplay], pooling: Pooling, *, is_pooled: bool
) -> Iterator[dict[SiteReplay, SiteRole]]:
    """Yield the replays, all of one hazard, that share each copy of a model, with their roles."""
    for hazard in sorted({replay.truth.hazard for replay in replays}):
        by_site = {replay.truth.site: replay for replay in replays if replay.truth.hazard == hazard}
        for roles in pooling.group_sites(by_site, is_pooled=is_pooled):
            yield {by_site[site]: role for site, role in roles.items()}


def _has_run(replay: SiteReplay, run_name: str) -> bool:
    if run_name == PERFECT_WEATHER:
        has_weather = bool(replay.forcing.columns.keys() & WEATHER_COLUMNS)
        return replay.settings.perfect_weather and has_weather
    return run_name != NO_WEATHER_FORECAST or replay.weather_forecasts is not None


def _select_weather(replay: SiteReplay, run_name: str, model: WarningModel) -> WeatherSource | None:
    if run_name == PERFECT_WEATHER:
        return replay.perfect_weather
    ignores_weather = isinstance(model, BatchModel) and not model.n_sequences
    return None if ignores_weather or run_name == NO_WEATHER_FORECAST else replay.weather_forecasts


def _run_task(task: Sequence[_RunSpec]) -> list[list[tuple[np.ndarray, BatchPrediction]]]:
    with limit_native_threads():
        return [
            predict_warnings(run.model_name, run.model, run.sites, is_pooled=run.is_pooled)
            for run in task
        ]


def _build_case(replay: SiteReplay, runs: Mapping[str, ModelRun]) -> HindcastCase:
    times, columns = replay.issue_times, replay.forcing.columns
    table = ForecastSet.from_horizon(
        sites=[replay.truth.site],
        hazard=replay.truth.hazard,
        issue_time=times,
        horizon_s=replay.settings.horizon_s,
        models={name: run.forecasts for name, run in runs.items()},
    )
    event_view_forecasts = {name: run.event_view_forecasts for name, run in runs.items()}
    return HindcastCase(
        table=table,
        event_view_table=replace(table, models=event_view_forecasts),
        truth=replay.truth,
        windows=replay.windows,
        first_issue_time=int(times[0]),
        issue_interval_s=replay.forcing.step,
        validity_s=np.broadcast_to(replay.forcing.step, len(times)),
        period_offset_s=np.broadcast_to(0, len(times)),
        max_lead_s=replay.truth.horizon_s,
        forcing=replay.forcing,
        flows={name: run.flows for name, run in runs.items() if run.flows is not None},
        observed={
            name: columns[name][replay.rows] for name in (PRECIP, DISCHARGE) if name in columns
        },
    )
