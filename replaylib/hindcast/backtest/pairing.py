"""Conversion of a backtest's predictions and target to forecast and observation sets."""

from collections.abc import Mapping, Sequence

import numpy as np

from replaylib.errors import InputError
from replaylib.forecasts.forecast_set import (
    UTC_TIMEZONE,
    ForecastSet,
    ModelForecasts,
    repeat_label,
)
from replaylib.forecasts.observation_set import ObservationSet
from replaylib.forecasts.pairing import QuantityPairs
from replaylib.forecasts.quantities.stratification import resolve_pair_columns
from replaylib.forecasts.stratum_keys import KeyColumn, StratumKey
from replaylib.hindcast.backtest.adapter import QuantityPrediction
from replaylib.hindcast.backtest.inputs import Target
from replaylib.hindcast.backtest.models import AS_ISSUED
from replaylib.hindcast.backtest.replay import SiteBacktest
from replaylib.hindcast.input_labels import RowLocator, read_forcing_times
from replaylib.inputs.reading import Reading
from replaylib.inputs.time_utils import CellMethod


def build_forecast_set(
    sites: Sequence[SiteBacktest], predictions: Mapping[str, QuantityPrediction], target: Target
) -> ForecastSet:
    """Build a row for each issue of ``sites`` and each step of the horizon."""
    step, step_count = sites[0].forcing.step, sites[0].horizon_steps
    issue_times = np.concatenate([site.forcing.times[site.rows] + step for site in sites])
    site_index = np.repeat(np.arange(len(sites)), [len(site.rows) for site in sites])
    lead_s = np.tile(step * np.arange(1, step_count + 1), len(issue_times))
    last_starts = [site.forcing.start + step * site.find_last_arrived() for site in sites]
    issue_time = issue_times.repeat(step_count)
    return ForecastSet(
        sites=[site.forcing.site for site in sites],
        site_index=site_index.repeat(step_count),
        hazard=repeat_label("", len(lead_s)),
        issue_time=issue_time,
        valid_start=issue_time + lead_s - step,
        valid_end=issue_time + lead_s,
        lead_s=lead_s,
        observed_until=np.concatenate(last_starts).repeat(step_count) + step,
        cell_method=_get_period_method(target),
        models={
            name: ModelForecasts.from_members(
                values.swapaxes(1, 2).reshape(len(lead_s), -1), levels
            )
            for name, (values, levels) in predictions.items()
        },
    )


def build_observation_set(sites: Sequence[SiteBacktest], target: Target) -> ObservationSet:
    """Build the whole record of the target at ``sites``."""
    step = sites[0].forcing.step
    return ObservationSet.from_arrays(
        sites=[site.forcing.site for site in sites],
        site_index=np.repeat(np.arange(len(sites)), [len(site.forcing) for site in sites]),
        valid_end=np.concatenate([site.forcing.times + step for site in sites]),
        period_s=step,
        cell_method=_get_period_method(target),
        value=np.concatenate([site.forcing.columns[target.name] for site in sites]),
        clock=UTC_TIMEZONE,
        is_circular=target.is_circular,
    )


def read_key_columns(
    keys: Sequence[StratumKey],
    pairs: QuantityPairs,
    sites: Sequence[SiteBacktest],
    forcing: object,
    attributes: object,
    reading: Reading | None,
) -> dict[str, KeyColumn]:
    """Return the labels of ``pairs``. A column of ``forcing`` is read at the valid step."""
    if not keys:
        return {}
    table = pairs.table
    offset = np.array([site.forcing.clock.day_offset for site in sites])[table.site_index]
    locator = RowLocator(
        table.site, table.valid_start, sites[0].forcing.step, offset, is_observed=True
    )
    tables = locator.open_tables(keys, forcing, reading, read_forcing_times)
    tables += locator.open_tables(keys, attributes, reading, None)
    return resolve_pair_columns(keys, pairs, tables, utc_offset=offset)


def _get_period_method(target: Target) -> CellMethod:
    """Return the cell method of a step. A replay treats an instant as the value of its step."""
    return "mean" if target.cell_method == "point" else target.cell_method


def add_issued_rival(
    predictions: Mapping[str, QuantityPrediction],
    sites: Sequence[SiteBacktest],
    levels: tuple[float, ...],
) -> dict[str, QuantityPrediction]:
    """Add any issued forecasts, with the quantile ``levels``, as a rival.

    If the tested model cannot be compared at those levels, their median is the rival.
    """
    issued = [site.issued[site.rows] for site in sites if site.issued is not None]
    if not issued:
        return dict(predictions)
    rival = QuantityPrediction(np.concatenate(issued), levels)
    if not _is_comparable(next(iter(predictions.values())), rival) and 0.5 in levels:
        rival = QuantityPrediction(rival.values[:, [levels.index(0.5)]])
    return {**predictions, AS_ISSUED: rival}


def _is_comparable(tested: QuantityPrediction, rival: QuantityPrediction) -> bool:
    return not rival.levels or bool(tested.levels and set(tested.levels) <= set(rival.levels))


def validate_predictions(
    predictions: Mapping[str, QuantityPrediction], target: Target, *, has_thresholds: bool
) -> None:
    """Raise ``InputError`` unless all ``predictions`` can be scored by the rule of the first."""
    tested_name, tested = next(iter(predictions.items()))
    if target.is_circular and (tested.levels or has_thresholds):
        raise InputError(f"{target.name} is a direction, which has no quantiles or thresholds")
    if tested.levels and has_thresholds:
        raise InputError(f"{tested_name}: quantiles give no probability at a threshold")
    for name, prediction in predictions.items():
        if np.isnan(prediction.values).all():
            raise InputError(
                f"model {name!r} made no forecast: every value is NaN. Its inputs may have gaps, "
                "or train_years may be too short for the lags and the horizon"
            )
        if not _is_comparable(tested, prediction):
            raise InputError(
                f"{name} has only the quantiles {list(prediction.levels)}, so it can only be the "
                "rival of a forecast of some of those"
            )
        steps = np.diff(prediction.values, axis=1) if prediction.levels else np.empty(0)
        if (steps < 0).sum() > (steps > 0).sum():
            raise InputError(f"model {name!r}: the quantiles fall as their levels rise")
