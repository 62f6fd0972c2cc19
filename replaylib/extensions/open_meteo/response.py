"""Validate an archive response and convert it to hourly UTC values in replaylib's units."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, tzinfo
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, ValidationError

from replaylib.extensions.open_meteo.client import RequestError, TransientRequestError
from replaylib.hindcast.forcing.columns import QUANTITIES
from replaylib.hindcast.forcing.series import PRECIP, TEMP, WIND
from replaylib.inputs import timezones
from replaylib.inputs.time_utils import HOUR
from replaylib.inputs.units import UnitError, convert_units

VARIABLES = {PRECIP: "precipitation", TEMP: "temperature_2m", WIND: "wind_speed_10m"}


class _HourlySchema(BaseModel, strict=True):
    time: list[str]
    precipitation: list[float | None]
    temperature_2m: list[float | None]
    wind_speed_10m: list[float | None]


class _ResponseSchema(BaseModel, strict=True):
    latitude: float
    longitude: float
    elevation: float | None = None
    utc_offset_seconds: Annotated[int, Field(ge=-14 * HOUR, le=14 * HOUR)]
    timezone: str = ""
    hourly_units: dict[str, str]
    hourly: _HourlySchema


@dataclass(frozen=True)
class ArchiveResponse:
    """Hourly weather at one position over a date range.

    Attributes:
        body: the raw response body.
        cell: the latitude and longitude of the grid cell that the service chose.
        elevation_m: the elevation to which the service corrected the temperature.
        zone: the time zone of the response's timestamps.
        hours: a row for each hour in UTC, with NaN for null. Precipitation is the total of the
            preceding hour.
    """

    body: bytes
    cell: tuple[float, float]
    elevation_m: float | None
    zone: tzinfo
    hours: pd.DataFrame


def parse_response(body: bytes, first_day: date, last_day: date) -> ArchiveResponse:
    """Parse ``body``, which must hold every hour from ``first_day`` to ``last_day``."""
    fields = _parse_json(body)
    hours = {name: _extract_values(fields, name) for name in VARIABLES}
    expected_times = np.arange(
        np.datetime64(first_day, "h"), np.datetime64(last_day, "h") + np.timedelta64(1, "D")
    )
    local_times = pd.to_datetime(fields.hourly.time, format="%Y-%m-%dT%H:%M", errors="coerce")
    # In a zone such as India's, timestamps may fall on the half hour.
    if (
        len(local_times) != len(expected_times)
        or not (abs(local_times - expected_times) < pd.Timedelta(hours=1)).all()
    ):
        raise TransientRequestError(
            f"the response's {len(local_times):,} timestamps are not the {len(expected_times):,} "
            "hours requested"
        )
    utc_times = local_times - pd.Timedelta(seconds=fields.utc_offset_seconds)
    return ArchiveResponse(
        body=body,
        cell=(fields.latitude, fields.longitude),
        elevation_m=fields.elevation,
        zone=_resolve_timezone(fields),
        hours=pd.DataFrame(hours, index=utc_times),
    )


def _parse_json(body: bytes) -> _ResponseSchema:
    try:
        return _ResponseSchema.model_validate_json(body)
    except ValidationError as validation_error:
        error = validation_error.errors()[0]
    if error["type"] == "json_invalid":
        raise TransientRequestError(
            "the response is truncated or is not JSON; if it is HTML, check the URL and any proxy"
        )
    field_path = ".".join(map(str, error["loc"])) or "top level"
    raise RequestError(f"the response violates the archive schema ({field_path}: {error['msg']})")


def _extract_values(fields: _ResponseSchema, name: str) -> np.ndarray:
    variable, quantity = VARIABLES[name], QUANTITIES[name]
    values = np.array(getattr(fields.hourly, variable), dtype=float)
    if len(values) != len(fields.hourly.time):
        raise TransientRequestError(
            f"the response has {len(values):,} values of {variable} for "
            f"{len(fields.hourly.time):,} times"
        )
    if np.isnan(values).all():  # Its unit may then be "undefined".
        return values
    unit = fields.hourly_units.get(variable, "")
    if not unit.strip():
        raise RequestError(f"the response states no unit for {variable}")
    try:
        step_s = HOUR if name == PRECIP else None
        converted = convert_units(values, unit, quantity.unit_requirement.unit, step_s=step_s)
    except UnitError as error:
        raise RequestError(f"the unit of {variable}, {unit!r}, {error}") from None
    out_of_range = np.flatnonzero(
        (converted < quantity.min_value) | (converted > quantity.max_value)
    )
    if out_of_range.size:
        row = out_of_range[0]
        raise RequestError(
            f"{variable} is {values[row]:g} {unit} at {fields.hourly.time[row]!r}, "
            "which is out of range"
        )
    return np.maximum(converted, 0) if name == PRECIP else converted


def _resolve_timezone(fields: _ResponseSchema) -> tzinfo:
    """Return the named zone if valid. The offset applies only to the day of the request."""
    with suppress(timezones.TimezoneError):
        return timezones.parse_timezone(fields.timezone)
    return timezones.create_fixed_timezone(fields.utc_offset_seconds)
