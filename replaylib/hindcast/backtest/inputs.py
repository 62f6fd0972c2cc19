"""Reading the inputs of a backtest: the forcing with its target, and any forecasts."""

from collections.abc import Sequence
from typing import NamedTuple

from replaylib.errors import InputError, format_suggestion, require
from replaylib.forecasts.quantities.key_columns import KEY_NAMES
from replaylib.forecasts.quantities.value_columns import OBSERVED, VALUE
from replaylib.hindcast.backtest.replay import SiteBacktest
from replaylib.hindcast.backtest.settings import BacktestSettings
from replaylib.hindcast.forcing.read import ForcingSet, ForcingSource, read_forcing
from replaylib.hindcast.forcing.series import Forcing
from replaylib.inputs import time_utils
from replaylib.inputs.column_summary import ColumnSummary
from replaylib.inputs.names import normalize_column_name
from replaylib.inputs.reading import Reading
from replaylib.inputs.sources import TableSource
from replaylib.inputs.time_utils import CellMethod


class Target(NamedTuple):
    """The column to forecast: its name in ``Known``, and what its values are."""

    name: str
    unit: str
    cell_method: CellMethod
    is_circular: bool


class BacktestInputs(NamedTuple):
    """All that a backtest needs, apart from its models.

    Attributes:
        sites: the inputs of each site, of which some may be too short to forecast.
        settings: the settings, with each column under its name in ``Known``.
        issued_levels: the quantile levels of any issued forecasts.
        notes: the warnings and assumptions about any forecasts, as sentences.
    """

    sites: list[SiteBacktest]
    target: Target
    settings: BacktestSettings
    forcings: ForcingSet
    issued_levels: tuple[float, ...]
    columns_read: list[ColumnSummary]
    notes: list[str]


def read_backtest_inputs(
    forcing: ForcingSource,
    target_column: str,
    weather_forecasts: TableSource | None,
    forecasts: TableSource | None,
    site: str | None,
    reading: Reading,
    settings: BacktestSettings,
) -> BacktestInputs:
    """Read the arguments of these names in ``run_backtest``."""
    require(isinstance(target_column, str), "target must be the name of a column", target_column)
    weather, other_names = None, [] if forecasts is None else [VALUE, OBSERVED, *KEY_NAMES]
    if weather_forecasts is not None:
        from replaylib.hindcast.weather.archive import detect_timing_shift
        from replaylib.hindcast.weather.read import read_weather_forecasts

        weather = read_weather_forecasts(weather_forecasts, reading)
        other_names += weather.reading_names
    forcings = read_forcing(
        forcing, reading, site=site, other_names=other_names, target=target_column
    )
    series, columns_read = forcings.series, list(forcings.parsed_columns)
    _validate_steps(series, settings)
    target = _describe_target(forcings, _find_column(forcings, target_column, "target"))
    latency_h = {
        _find_column(forcings, name, "latency_h"): hours
        for name, hours in settings.latency_h.items()
    }
    predictors = settings.predictors and [
        _find_column(forcings, name, "predictors") for name in settings.predictors
    ]
    settings = settings.model_copy(update={"latency_h": latency_h, "predictors": predictors})

    weather_by_site, issued_by_site, notes = {}, {}, []
    issued_levels: tuple[float, ...] = ()
    if weather is not None:
        columns_read += weather.parsed_columns
        delay_h = settings.weather_delay_h
        weather_by_site = weather.split_by_site(series, delay_h)
        runs = list(weather_by_site.values())
        notes += [*filter(None, map(detect_timing_shift, runs))][:1]
        notes += filter(None, [weather.describe_assumptions(runs[0], delay_h, settings.horizon_s)])
    if forecasts is not None:
        from replaylib.hindcast.backtest.issued import arrange_by_step, read_issued_forecasts

        issued = read_issued_forecasts(
            forecasts, reading, series[0], unit=target.unit, cell_method=target.cell_method
        )
        [table], step_count = issued.systems.values(), settings.horizon_s // series[0].step
        issued_by_site = {
            item.site: arrange_by_step(table, item, step_count, site_count=len(series))
            for item in series
        }
        issued_levels = table.tested.quantile_levels
        columns_read += issued.read
        if issued.unused:
            notes.append(f"Not used from the issued forecasts: {', '.join(issued.unused[:20])}.")
    sites = [
        SiteBacktest(
            item.add_latency(latency_h),
            target.name,
            settings,
            weather_by_site.get(item.site),
            issued_by_site.get(item.site),
        )
        for item in series
    ]
    return BacktestInputs(sites, target, settings, forcings, issued_levels, columns_read, notes)


def _validate_steps(series: Sequence[Forcing], settings: BacktestSettings) -> None:
    first = series[0]
    step_text = time_utils.format_duration(first.step)
    for other in series:
        if other.step != first.step:
            raise InputError(
                f"all sites must have the same step: {first.site} has {step_text}, and "
                f"{other.site} {time_utils.format_duration(other.step)}"
            )
    for name in ("horizon_h", "issue_interval_h"):
        if (hours := getattr(settings, name)) is not None:
            step_count, remainder = divmod(round(hours * time_utils.HOUR), first.step)
            rule = f"{name} must be a whole number of the forcing's steps of {step_text}"
            require(step_count and not remainder, rule, hours)


def _find_column(forcings: ForcingSet, column: str, argument: str) -> str:
    """Return the name in ``Known`` of ``column``, which is that name or a table's header."""
    names = list(forcings.series[0].columns)
    by_header = {
        normalize_column_name(summary.header): summary.name
        for summary in forcings.parsed_columns
        if summary.name in names
    }
    name = (by_header | {name: name for name in names}).get(normalize_column_name(column))
    if name is None:
        if error := forcings.series[0].column_errors.get(normalize_column_name(column)):
            raise InputError(error)
        hint = format_suggestion(column, names)
        raise InputError(f"{argument}: the forcing has no column of numbers {column!r}; {hint}")
    return name


def _describe_target(forcings: ForcingSet, name: str) -> Target:
    """Resolve the meaning of column ``name``. By default, each value is its step's mean."""
    unit = next((item.unit for item in forcings.parsed_columns if item.name == name), "")
    meanings = (site.meanings[name] for site in forcings.series if name in site.meanings)
    meaning = next(meanings, None)
    if meaning is None:
        return Target(name, unit, "mean", is_circular=False)
    return Target(name, unit, meaning.cell_method or "mean", meaning.is_direction)
