"""Reading the inputs of a hindcast: its settings, events, forcing and weather forecasts."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from replaylib.errors import InputError
from replaylib.forecasts.threshold_table import ThresholdSource, read_thresholds
from replaylib.forecasts.thresholds import NamedThreshold
from replaylib.hindcast.catalogue import Catalogue
from replaylib.hindcast.catalogue_file import CatalogueSource, LoadedCatalogue, load_catalogue
from replaylib.hindcast.forcing.read import ForcingSet, ForcingSource, list_tables, read_forcing
from replaylib.hindcast.forcing.series import DISCHARGE
from replaylib.hindcast.gauge import GaugeEvents, compute_default_train_years
from replaylib.hindcast.plan import HindcastPlan
from replaylib.hindcast.settings import HindcastSettings
from replaylib.hindcast.timezone_alignment import align_forcing_to_catalogue
from replaylib.hindcast.weather.sources import WeatherForecasts
from replaylib.inputs.column_summary import ColumnSummary
from replaylib.inputs.formats import open_if_dataset
from replaylib.inputs.grid_sampling import locate_sites, sample_grid
from replaylib.inputs.reading import Reading
from replaylib.inputs.sources import TableSource, is_grid
from replaylib.inputs.yaml_file import validate_model
from replaylib.stats.bootstrap import validate_resampling_options


class EventSource(NamedTuple):
    """The ``origin`` of the observed events, and for a gauge the thresholds that define floods."""

    origin: LoadedCatalogue | GaugeEvents
    flood_thresholds: list[NamedThreshold]

    @property
    def catalogue(self) -> Catalogue | None:
        """The catalogue; ``None`` if the events come from a gauge."""
        return self.origin.catalogue if isinstance(self.origin, LoadedCatalogue) else None


class ReplayInputs(NamedTuple):
    """All that a replay needs, apart from its models.

    Attributes:
        settings: the settings, with the defaults that depend on the inputs.
        plans: the ground truth, by flood threshold. A catalogue gives one, with an empty name.
        forcings: the forcing of every site.
        weather_forecasts: any weather forecasts, by site.
        columns_read: how each input column was interpreted.
        input_warnings: warnings about the inputs.
        assumed: the assumptions made about the weather forecasts.
    """

    settings: HindcastSettings
    plans: dict[str, HindcastPlan]
    forcings: ForcingSet
    weather_forecasts: Mapping[str, WeatherForecasts]
    columns_read: list[ColumnSummary]
    input_warnings: list[str]
    assumed: str = ""


def is_gauge_source(catalogue: object) -> bool:
    """Return whether the argument ``catalogue`` defines the events by a gauge."""
    if isinstance(catalogue, Mapping):
        return set(catalogue) == {"gauge"}
    return catalogue is None or isinstance(catalogue, GaugeEvents)


def read_event_source(
    catalogue: CatalogueSource | GaugeEvents | None,
    thresholds: ThresholdSource | None,
    reading: Reading | None,
) -> EventSource:
    """Read the arguments of ``run_hindcast`` that define the observed events."""
    if catalogue is None:
        catalogue = GaugeEvents()
    elif isinstance(catalogue, Mapping) and is_gauge_source(catalogue):
        catalogue = validate_model(GaugeEvents, catalogue["gauge"] or {}, location="gauge")
    flood_thresholds = read_thresholds(thresholds, unit="m3/s")
    if isinstance(catalogue, GaugeEvents):
        return EventSource(catalogue, flood_thresholds or [catalogue.threshold])
    if flood_thresholds:
        raise InputError(
            "thresholds define floods from the gauge record and cannot be combined with a catalogue"
        )
    return EventSource(load_catalogue(catalogue, reading.where_present() if reading else None), [])


def read_settings(keywords: Mapping[str, Any], catalogue: Catalogue | None) -> HindcastSettings:
    """Validate ``keywords``. ``None`` selects a default, which a catalogue may override."""
    values = {name: value for name, value in keywords.items() if value is not None}
    if catalogue is not None and catalogue.min_sources is not None:
        values.setdefault("min_sources", catalogue.min_sources)
    settings = validate_model(HindcastSettings, values, location="settings")
    validate_resampling_options(resamples=settings.resamples, seed=settings.seed)
    return settings


def read_replay_inputs(
    forcing: ForcingSource | None,
    weather_forecasts: TableSource | None,
    events: EventSource,
    reading: Reading | None,
    settings: HindcastSettings,
) -> ReplayInputs:
    """Read ``forcing`` and ``weather_forecasts``, and derive each site's truth from ``events``."""
    if forcing is None:
        raise InputError("a hindcast needs forcing to replay a model on, or issued forecasts")
    settings.validate_tolerances(has_intervals=False, has_polygons=False)
    settings, origin, weather = settings.apply_horizon(settings.horizon_h), events.origin, None
    if weather_forecasts is not None:
        from replaylib.hindcast.weather.archive import detect_timing_shift
        from replaylib.hindcast.weather.read import read_weather_forecasts

        weather_forecasts = _sample_if_grid(weather_forecasts, "the weather forecasts", origin)
        weather = read_weather_forecasts(weather_forecasts, reading)
    other_names = [*(weather.reading_names if weather else ()), *getattr(origin, "columns", ())]
    tables = [_sample_if_grid(table, "the forcing", origin) for table in list_tables(forcing)]
    forcings = read_forcing(tables, reading, site=settings.site, other_names=other_names)

    if isinstance(origin, GaugeEvents):
        forcings.require_column(DISCHARGE, needed_by="finding floods without a catalogue")
        if not settings.is_explicit("train_years"):
            years = compute_default_train_years(forcings.series, events.flood_thresholds)
            settings = settings.model_copy(update={"train_years": years})
        plans = {
            threshold.name: HindcastPlan.from_gauges(
                origin, forcings.series, threshold, settings.train_years, settings.period
            )
            for threshold in events.flood_thresholds
        }
    else:
        forcings, day_offsets = align_forcing_to_catalogue(origin.catalogue, forcings)
        plans = {"": HindcastPlan.from_catalogue(origin.catalogue, day_offsets, settings)}
    if settings.flow_members:
        forcings.require_column(DISCHARGE, needed_by="flow_members")

    columns_read = [*forcings.parsed_columns, *getattr(origin, "columns_read", ())]
    weather_by_site, input_warnings, assumed = {}, [], ""
    if weather is not None:
        columns_read += weather.parsed_columns
        delay_h = settings.stated_weather_delay_h
        weather_by_site = weather.split_by_site(forcings.series, delay_h)
        input_warnings = [*filter(None, map(detect_timing_shift, weather_by_site.values()))][:1]
        first_runs = next(iter(weather_by_site.values()))
        assumed = weather.describe_assumptions(first_runs, delay_h, settings.horizon_s)
        settings = settings.model_copy(update={"weather_delay_h": weather.resolve_delay_h(delay_h)})
    return ReplayInputs(
        settings, plans, forcings, weather_by_site, columns_read, input_warnings, assumed
    )


def _sample_if_grid(
    source: TableSource, name: str, origin: LoadedCatalogue | GaugeEvents
) -> TableSource:
    """Sample a latitude-longitude grid at the median position of each site's events."""
    source = open_if_dataset(source, name)
    if not is_grid(source):
        return source
    events = origin.catalogue.events if isinstance(origin, LoadedCatalogue) else []
    columns = ([getattr(event, field) for event in events] for field in ("site", "lat", "lon"))
    remedy = "a catalogue, or extract site series with `replaylib forcing`"
    return sample_grid(source, locate_sites(*columns), origin=remedy)
