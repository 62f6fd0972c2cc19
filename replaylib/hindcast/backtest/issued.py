"""Issued forecasts of the target, arranged as an input for a post-processing model."""

import numpy as np

from replaylib.errors import InputError, format_suggestion
from replaylib.forecasts.forecast_set import ForecastSet
from replaylib.forecasts.quantities import value_columns
from replaylib.forecasts.quantities.archive import ForecastSource
from replaylib.forecasts.quantities.inputs import EvaluationInputs, InputReader
from replaylib.hindcast.forcing.series import Forcing, infer_utc_offset
from replaylib.inputs import time_utils
from replaylib.inputs.names import normalize_label
from replaylib.inputs.reading import Reading, format_reading_hint
from replaylib.inputs.schema import TableSchema, read_table
from replaylib.inputs.sources import TableSource

MAX_VALUES = 200_000_000  # Per site, in the array that a model receives.


def read_issued_forecasts(
    source: TableSource, reading: Reading, sample: Forcing, *, unit: str, cell_method: str
) -> EvaluationInputs:
    """Read ``source`` as ``evaluate`` would, against observations like those of ``sample``."""
    names = [*value_columns.FORECAST_NAMES, *value_columns.OBSERVED_NAMES]
    shared = reading.where_present()
    opened = ForecastSource.open(source, shared, name="the forecasts", expected=names)
    times = time_utils.to_datetime64(sample.times[:2])
    stamps = times.astype("M8[D]").astype(str) if sample.step == time_utils.DAY else times
    observed_reading = Reading(
        units={"observed": unit} if unit else None,
        cell_methods={"observed": cell_method},
        accumulated=reading.accumulated,
    )
    observed = read_table(
        {"time": stamps, "observed": [0.0, 0.0]}, TableSchema("the target", names), observed_reading
    )
    inputs = InputReader({"the forecasts": opened}, observed, None, None, None).read()
    if len(inputs.systems) > 1:
        raise InputError(f"{opened.table.name}: keep one of the models {list(inputs.systems)}")
    read = [column for column in inputs.read if column.source != observed.name]
    return inputs._replace(read=read)


def arrange_by_step(
    forecasts: ForecastSet, forcing: Forcing, step_count: int, *, site_count: int
) -> np.ndarray:
    """Return the forecast that arrived in each step of ``forcing``; NaN if none did.

    The axes are (step, member, step of the horizon). Of several, the latest issued is kept.
    """
    source, step = forecasts.clock.source, forcing.step
    rows = _select_site(forecasts, forcing.site, site_count)
    offset = infer_utc_offset(rows.clock, forcing.clock)
    rows = rows.convert_times(lambda times: times - offset)
    arrival = rows.issue_time
    if rows.has_daily_valid_times and rows.time_format != "times":
        arrival = arrival + time_utils.DAY  # An issue date lasts until its end.
    if rows.arrival_time is not None:
        arrival = np.maximum(arrival, rows.arrival_time)

    valid_step, misalignment_s = np.divmod(rows.valid_start - forcing.start, step)
    if misalignment_s.any() or not np.isin(rows.period_s, (0, step)).all():
        raise InputError(
            f"{source}: each forecast must be for one step of the forcing, which lasts "
            f"{time_utils.format_duration(step)} from {time_utils.format_time(forcing.start)}. "
            f"Resample it, or state its periods, as in "
            f"{format_reading_hint(cell_methods={'value': 'mean'})}"
        )
    issue_step = (arrival - forcing.start - 1) // step
    lead_step = valid_step - issue_step - 1
    is_used = (issue_step >= 0) & (issue_step < len(forcing))
    is_used &= (lead_step >= 0) & (lead_step < step_count)
    if not is_used.any():
        raise InputError(
            f"{source}: no forecast for {forcing.site} arrives within the forcing's period, before "
            f"the start of a step of the horizon"
        )
    members = rows.tested.value
    shape = (len(forcing), members.shape[1], step_count)
    if np.prod(shape) > MAX_VALUES:
        raise InputError(f"{source}: steps, members and leads {shape} exceed {MAX_VALUES:,} values")
    by_step, used = np.full(shape, np.nan), np.flatnonzero(is_used)
    used = used[np.argsort(-rows.issue_time[used], kind="stable")]
    used = used[np.unique(issue_step[used] * step_count + lead_step[used], return_index=True)[1]]
    by_step[issue_step[used], :, lead_step[used]] = members[used]
    return by_step


def _select_site(forecasts: ForecastSet, site: str, site_count: int) -> ForecastSet:
    source = forecasts.clock.source
    if forecasts.sites is None:
        if site_count > 1:
            raise InputError(f"{source}: the forcing has several sites; add a column 'site'")
        return forecasts
    labels = [normalize_label(name) for name in forecasts.sites]
    if normalize_label(site) not in labels:
        hint = format_suggestion(site, forecasts.sites[:50])
        raise InputError(f"{source}: no forecast is for {site!r}; {hint}")
    return forecasts.take(
        np.flatnonzero(forecasts.site_index == labels.index(normalize_label(site)))
    )
