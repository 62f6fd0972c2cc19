"""Normalize a dataset to short variable names over time, latitude and longitude."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import xarray as xr

from replaylib.errors import InputError
from replaylib.extensions.era5.variables import SHORT_NAMES

type TimeRange = tuple[pd.Timestamp, pd.Timestamp]

TIME_NAMES = ["valid_time", "time", "date"]  # In order of precedence.

_SYNONYMS = {"lat": "latitude", "lon": "longitude", **SHORT_NAMES}
_AXES = {"time", "latitude", "longitude"}
_FIRST_YEAR = 1940  # Of ERA5.


def normalize_variable_name(variable_name: str) -> str:
    """Return the short name of a variable or coordinate."""
    return _SYNONYMS.get(variable_name, variable_name)


def normalize_layout(file_name: str, dataset: xr.Dataset, variables: Collection[str]) -> xr.Dataset:
    """Select and normalize ``variables`` in ``dataset``. Only ``expver`` may be an extra axis."""
    renamed = {
        synonym: standard
        for synonym, standard in _SYNONYMS.items()
        if synonym in dataset.variables and standard not in dataset.variables
    }
    grid = dataset.rename(renamed)
    labels = [*TIME_NAMES, "latitude", "longitude", "expver"]
    grid = grid.set_coords([label for label in labels if label in grid.variables])
    grid = grid[[variable for variable in variables if variable in grid.data_vars]]
    if not grid.data_vars:
        return grid
    grid = _normalize_time_axis(file_name, grid)
    singleton_dims = [axis for axis, size in grid.sizes.items() if size == 1 and axis != "time"]
    grid = grid.squeeze(singleton_dims)  # A single row or point then always has scalar coordinates.
    for axis in ("latitude", "longitude"):
        if axis not in grid.coords or grid[axis].size == 0:
            raise InputError(f"{file_name}: no {axis} coordinate, so its position is unknown")
    for variable, field in grid.data_vars.items():
        if set(field.dims) - {"expver"} != _AXES & set(grid.dims):
            raise InputError(
                f"{file_name}: expected {variable} over time, latitude and longitude; "
                f"got {list(field.dims)}"
            )
    return grid


def select_time_range(grid: xr.Dataset, first: pd.Timestamp, last: pd.Timestamp) -> xr.Dataset:
    """Return ``grid`` from the time ``first`` to the time ``last``, inclusive."""
    times = grid.indexes["time"]
    mask = (times >= first) & (times <= last)
    stop = grid.attrs.get("valid_time_stop_era5t") or grid.attrs.get("valid_time_stop")
    if stop and times.min().year < _FIRST_YEAR:  # ARCO pads its axis with decades of empty hours.
        mask &= (times.year >= _FIRST_YEAR) & (times.floor("D") <= pd.Timestamp(stop))
    return grid.isel(time=np.flatnonzero(mask))


def _normalize_time_axis(file_name: str, grid: xr.Dataset) -> xr.Dataset:
    time_names = [label for label in TIME_NAMES if label in grid.coords]
    if not time_names or grid[time_names[0]].ndim > 1:
        raise InputError(
            f"{file_name}: expected one axis of time or valid_time; got {list(grid.dims)}"
        )
    timestamps = grid[time_names[0]]
    times = _parse_timestamps(file_name, timestamps)
    _reject_monthly_data(file_name, times)
    grid = grid.drop_vars(time_names)
    if timestamps.ndim == 0:
        grid = grid.expand_dims("time")
    elif timestamps.dims != ("time",):
        grid = grid.rename_dims({timestamps.dims[0]: "time"})
    return grid.assign_coords(time=times)


def _parse_timestamps(file_name: str, timestamps: xr.DataArray) -> pd.DatetimeIndex:
    """Convert ``timestamps`` to timezone-naive UTC."""
    values = np.atleast_1d(timestamps.to_numpy())
    if timestamps.name == "date" and values.dtype.kind == "i":  # As in 19840101.
        return pd.to_datetime(values.astype(str), format="%Y%m%d")
    if pd.api.types.infer_dtype(values) not in {"datetime64", "datetime"}:
        raise InputError(
            f"{file_name}: {timestamps.name} does not hold dates of the standard calendar"
        )
    return pd.to_datetime(values, utc=True).tz_localize(None)


def _reject_monthly_data(file_name: str, times: pd.DatetimeIndex) -> None:
    step = times.sort_values().diff().median()
    if len(times) > 2 and pd.Timedelta(days=28) <= step <= pd.Timedelta(days=31):
        raise InputError(
            f"{file_name}: holds one value a month ({len(times)} months, {times.min():%Y-%m} to "
            f"{times.max():%Y-%m}), but daily forcing needs hourly data; download the hourly "
            "product, not the monthly means"
        )
