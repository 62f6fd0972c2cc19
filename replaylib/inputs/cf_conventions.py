"""Normalization of an xarray object by the CF conventions, without reading its data variables."""

from dataclasses import replace
from typing import Any

import numpy as np

from replaylib.errors import InputError
from replaylib.extras import require_extra
from replaylib.inputs import date_numbers, time_utils
from replaylib.inputs.column_specs import ISSUE_TIME, LEAD, SITE, TIME, VALID_TIME
from replaylib.inputs.sources import CfDataset

with require_extra("grid"):
    import cf_xarray  # noqa: F401  Registers the accessor ``Dataset.cf``.
    import xarray as xr

# The column name for each standard name or ``cf_role``. ``station`` yields to the user's site, and
# ``forecast_period`` implies no unit.
_ROLE_BY_CF_NAME = {
    "timeseries_id": "station",
    "platform_id": "station",
    "platform_name": "station",
    "trajectory_id": "track_id",
    "realization": "member",
    "forecast_reference_time": "issue_time",
    "forecast_period": "forecast_period",
    "time": "time",
    "latitude": "lat",
    "longitude": "lon",
}
_UNDECODED_ATTRIBUTES = {"calendar", "scale_factor", "add_offset", "_FillValue", "missing_value"}
_MAX_FIXED_PERIOD = np.timedelta64(1, "D")


def normalize_dataset(data: Any, name: str, *, is_decoded: bool = True) -> CfDataset:
    """Normalize the Dataset or DataArray ``data``, which errors call ``name``.

    In the result, ragged arrays are expanded, identifiers are text, times are datetime64, bounds of
    time are the coordinates ``valid_from`` and ``valid_to``, and every variable that only describes
    others is a coordinate. ``data`` is not modified. It is decoded first unless ``is_decoded`` and
    no attribute contradicts that.

    Raises:
        InputError: if the metadata is inconsistent, or a date is not in the Gregorian calendar.
    """
    dataset = data.copy(deep=False)
    if not hasattr(dataset, "data_vars"):
        dataset = dataset.to_dataset(name=dataset.name or "value")
    try:
        for variable in dataset.variables.values():
            # cftime counts calendar months only in this calendar, and its dates are kept.
            if str(variable.attrs.get("units")).startswith("months since"):
                variable.attrs["calendar"] = "360_day"
        attributes = {key for variable in dataset.variables.values() for key in variable.attrs}
        if not is_decoded or attributes & _UNDECODED_ATTRIBUTES:
            dataset = xr.decode_cf(dataset, decode_timedelta=False)
        dataset = _expand_ragged_arrays(dataset)
        source = _add_calendar_valid_times(CfDataset(name, dataset, _find_roles(dataset)))
        dataset = _assign_coordinates(source).assign_coords(_read_valid_periods(source))
        dataset = dataset.assign(
            {key: _decode_variable(v) for key, v in dataset.variables.items() if _is_encoded(v)}
        )
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        raise InputError(f"{name}: not readable by the CF conventions: {error}") from None
    time_axes = {f"{source.find_variable(spec)}:" for spec in (VALID_TIME, TIME, LEAD)}
    for variable in dataset.variables.values():
        if words := str(variable.attrs.get("cell_methods", "")).split():
            variable.attrs["cell_methods"] = " ".join(
                "time:" if w in time_axes else w for w in words
            )
    roles = {role: key for role, key in source.roles.items() if key in dataset.variables}
    return CfDataset(name, dataset, roles)


def _expand_ragged_arrays(dataset: xr.Dataset) -> xr.Dataset:
    """Repeat each station's variables along the samples of a contiguous or indexed ragged array."""
    for key, variable in dataset.variables.items():
        if "sample_dimension" in variable.attrs:
            [instance_axis], sample_axis = variable.dims, variable.attrs["sample_dimension"]
            index = np.repeat(np.arange(variable.size), variable.to_numpy().astype(int))
        elif "instance_dimension" in variable.attrs:
            instance_axis, [sample_axis] = variable.attrs["instance_dimension"], variable.dims
            index = variable.to_numpy().astype(int)
        else:
            continue
        indexer = xr.Variable(sample_axis, index)
        return _expand_ragged_arrays(dataset.drop_vars([key]).isel({instance_axis: indexer}))
    return dataset


def _find_roles(dataset: xr.Dataset) -> dict[str, str]:
    """Map column names to the variables that the metadata identifies without ambiguity."""
    bounds = _list_referenced_names(dataset, "bounds")
    axes = {"time": [key for key, v in dataset.variables.items() if v.attrs.get("axis") == "T"]}
    positions = {key: names for key, names in dataset.cf.coordinates.items() if key != "time"}
    standard_names = dataset.cf.standard_names
    declared = axes | positions | standard_names | dataset.cf.cf_roles
    roles: dict[str, str] = {}
    for cf_name, role in _ROLE_BY_CF_NAME.items():
        keys = [str(key) for key in declared.get(cf_name, ()) if key not in bounds]
        if len(keys) == 1 and keys[0] not in roles.values():
            roles.setdefault(role, keys[0])
    is_forecast = roles.keys() & {"issue_time", "forecast_period"}
    if is_forecast and "time" in roles and "time" in standard_names:
        roles["valid_time"] = roles.pop("time")
    return {r: key for r, key in roles.items() if r == "station" or r == key or r not in dataset}


def _add_calendar_valid_times(source: CfDataset) -> CfDataset:
    """Add ``valid_time`` to cftime issue times, as a lead counts the days of their calendar."""
    issue, lead, valid = _find_time_variables(source)
    if valid is not None or issue is None or lead is None or issue.dtype.kind != "O":
        return source
    unit = _get_attribute(lead, "units") or str(source.find_variable(LEAD)).rpartition("_")[2]
    if not _is_encoded(issue) or not (
        lead.dtype.kind == "m" or date_numbers.get_seconds_per_unit(unit)
    ):
        return source
    durations = _convert_to_durations(lead.to_base_variable(), unit)
    valid = xr.apply_ufunc(
        lambda dates, lengths: dates + lengths.astype("m8[us]").astype(object),
        issue.to_base_variable(),
        durations,
        keep_attrs=False,
    )
    valid.encoding["units"] = issue.encoding.get("units", "")  # Holds the time zone.
    return replace(source, dataset=source.dataset.assign_coords(valid_time=valid))


def _find_time_variables(source: CfDataset) -> tuple[Any, Any, Any]:
    """Return the variables of the issue time, the lead and the valid time; ``None`` if absent."""
    issue, lead, valid, time = (
        source.dataset.variables.get(source.find_variable(spec))
        for spec in (ISSUE_TIME, LEAD, VALID_TIME, TIME)
    )
    # As in a table, a generic time is the missing one of the two times.
    if issue is None and (valid is not None or lead is not None):
        issue = None if time is valid else time
    elif valid is None and time is not issue:
        valid = time
    return issue, lead, valid


def _list_referenced_names(dataset: xr.Dataset, *attributes: str) -> set[str]:
    """Return the names of the variables to which any of ``attributes`` refers."""
    return {
        word
        for variable in dataset.variables.values()
        for attribute in attributes
        for word in _get_attribute(variable, attribute).split()
    }


def _get_attribute(variable: xr.Variable, attribute: str) -> str:
    """Return ``attribute``, which xarray may have moved to the encoding, or ""."""
    return str(variable.attrs.get(attribute, variable.encoding.get(attribute, "")))


def _assign_coordinates(source: CfDataset) -> xr.Dataset:
    """Drop bounds and grid mappings, and make the other descriptive variables coordinates."""
    dataset, site = source.dataset, source.find_variable(SITE)
    mappings = [key for key, v in dataset.variables.items() if "grid_mapping_name" in v.attrs]
    bounds = _list_referenced_names(dataset, "bounds", "climatology")
    site_axes = dataset[site].dims if site else ()
    dataset = dataset.drop_vars([*bounds, *mappings], errors="ignore")
    described = {*source.roles.values(), *_list_referenced_names(dataset, "ancillary_variables")}
    static = {key for key, v in dataset.variables.items() if set(v.dims) <= set(site_axes)}
    if set(dataset.data_vars) - described - static:
        described |= static
    dataset = dataset.set_coords([key for key in dataset.data_vars if key in described])
    data_axes = {axis for variable in dataset.data_vars.values() for axis in variable.dims}
    return dataset.squeeze([a for a, n in dataset.sizes.items() if n == 1 and a not in data_axes])


def _read_valid_periods(source: CfDataset) -> dict[str, xr.Variable]:
    """Return ``valid_from`` and ``valid_to`` from the bounds of the valid time or of the lead."""
    issue, lead, valid = _find_time_variables(source)
    if valid is not None and valid.dtype.kind == "O":  # Only it counts the days of its calendar.
        issue = None
    origin: Any = valid if issue is None else issue
    if edges := _split_bounds(source.dataset, valid):
        start, end = map(_decode_variable, edges)
        if edges[0].dtype.kind == "O":  # A day in a calendar without 29 February is one day long.
            length = (edges[1] - edges[0]).astype("m8[us]")
            end = end.where(length > _MAX_FIXED_PERIOD, start + length)
        origin = valid
    elif (edges := _split_bounds(source.dataset, lead)) and origin is not None:
        unit = _get_attribute(lead, "units")
        start, end = (
            _add_lead(_decode_variable(origin), edge - lead if issue is None else edge, unit)
            for edge in edges
        )
    else:
        return {}
    # The units hold the time zone, and the epoch of times that are still numbers.
    return {
        key: xr.Variable(
            edge.dims,
            edge.data,
            attrs={"units": origin.attrs["units"]} if "units" in origin.attrs else {},
            encoding={"units": origin.encoding.get("units", "")},
        )
        for key, edge in {"valid_from": start, "valid_to": end}.items()
    }


def _split_bounds(dataset: xr.Dataset, variable: xr.Variable | None) -> list[xr.Variable]:
    """Return the lower and upper bounds of ``variable``; empty if it has none."""
    key = "" if variable is None else _get_attribute(variable, "bounds")
    if variable is None or key not in dataset.variables:
        return []
    bounds = dataset.variables[key]
    if bounds.size != 2 * variable.size:
        raise ValueError(f"{key} must have two bounds for each time")
    values = np.sort(bounds.transpose(*variable.dims, ...).to_numpy(), axis=-1)
    return [xr.Variable(variable.dims, values[..., index]) for index in (0, 1)]


def _add_lead(times: xr.Variable, lead: xr.Variable, unit: str) -> xr.Variable:
    if unit.lower() in {"month", "months"} and not (lead % 1).any():
        return xr.apply_ufunc(_add_months, times, lead)
    return times + _convert_to_durations(lead, unit)


def _convert_to_durations(lead: xr.Variable, unit: str) -> xr.Variable:
    if lead.dtype.kind == "m":
        return lead
    seconds = date_numbers.get_seconds_per_unit(unit)
    if seconds is None:
        raise ValueError(f"the bounds of the lead are not a time or whole months (units {unit!r})")
    return (lead.astype(float) * seconds).round().astype("m8[s]")


def _add_months(times: np.ndarray, months: np.ndarray) -> np.ndarray:
    seconds, months = np.broadcast_arrays(time_utils.to_epoch_seconds(times), months.astype(int))
    shifted = time_utils.add_months(seconds.ravel(), months.ravel())
    return time_utils.to_datetime64(shifted).reshape(seconds.shape)


def _is_encoded(variable: xr.Variable) -> bool:
    """Return whether ``variable`` holds bytes, cftime dates or numbers of foreign byte order."""
    if not isinstance(variable.dtype, np.dtype):
        return False
    if variable.dtype.kind != "O":
        return variable.dtype.kind == "S" or not variable.dtype.isnative
    first_values = variable.isel(dict.fromkeys(variable.dims, slice(1))).to_numpy().ravel()
    return any(isinstance(value, bytes) or hasattr(value, "calendar") for value in first_values)


def _decode_variable(variable: xr.Variable) -> xr.Variable:
    """Decode bytes to text, and the dates of any calendar to the same Gregorian dates."""
    if not _is_encoded(variable):
        return variable
    values = variable.to_numpy().ravel()
    if values.dtype.kind not in "OS":
        values = values.astype(values.dtype.newbyteorder("="))
    elif values.dtype.kind == "S" or isinstance(values[0], bytes):
        values = np.array([_decode_text(value) for value in values], dtype=object)
    else:
        values = np.array([_convert_date(date) for date in values], "M8[us]")
    return xr.Variable(
        variable.dims, values.reshape(variable.shape), variable.attrs, variable.encoding
    )


def _decode_text(value: bytes) -> str:
    value = value.partition(b"\0")[0].strip()
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")


def _convert_date(date: Any) -> np.datetime64:
    try:
        return np.datetime64(date.isoformat())
    except ValueError:
        raise ValueError(
            f"{date} of the {date.calendar} calendar is not a real date; map the dates with "
            "xarray's convert_calendar('standard', align_on='date')"
        ) from None
