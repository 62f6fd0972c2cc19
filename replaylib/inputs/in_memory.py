"""Conversion of DataFrames, arrays and xarray objects to a ``RawTable``."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo
from typing import Any

import numpy as np
import pandas as pd

from replaylib.errors import InputError
from replaylib.inputs import timezones
from replaylib.inputs.dates import parse_timestamp
from replaylib.inputs.raw_table import ColumnArray, RawTable, validate_cell_count
from replaylib.inputs.sources import CfDataset
from replaylib.inputs.valid_range import mask_invalid_values


def to_raw_table(source: Any, name: str) -> RawTable:
    """Convert the in-memory ``source``. ``name`` identifies it in error messages.

    Raises:
        InputError: if ``source`` is not a table, or its columns cannot be paired.
    """
    if isinstance(source, CfDataset):
        return convert_dataset(source)
    if hasattr(source, "to_dataframe"):
        source = source.to_dataframe()
    if isinstance(source, pd.Series) and isinstance(source.index, pd.DatetimeIndex):
        source = source.rename_axis(source.index.name or "time").to_frame(source.name or "value")
    if isinstance(source, pd.DataFrame):
        return _convert_dataframe(source)
    if isinstance(source, list) and all(isinstance(row, Mapping) for row in source):
        return RawTable.from_dataframe(pd.DataFrame(source))
    if isinstance(source, Mapping):
        return _convert_columns(source)
    raise InputError(f"{name} must be a file, a DataFrame or columns; got {type(source)}")


def convert_dataset(source: CfDataset) -> RawTable:
    """Convert ``source`` to one row for each combination of its axes.

    Raises:
        InputError: if it has no axes or too many cells.
    """
    data = source.dataset
    if not data.sizes:
        raise InputError(f"{source.name}: the dataset has no dimensions, so no time series")
    validate_cell_count(source.name, math.prod(data.sizes.values()) * len(data.variables))
    variables = dict(data.variables)
    frame = data.to_dataframe()
    if site := source.roles.get("station"):  # An axis without labels only numbers the sites.
        unlabelled = [axis for axis in data[site].dims if axis not in variables]
        frame.index.names = [None if name in unlabelled else name for name in frame.index.names]
    raw_table = replace(
        _convert_dataframe(frame),
        units=_collect_unit_attributes(variables),
        coordinates=[*map(str, data.coords)],
        attributes={str(name): variable.attrs for name, variable in variables.items()},
        roles=dict(source.roles),
        notes=list(source.notes),
    )
    for index, name in enumerate(raw_table.headers):
        if name in variables:
            raw_table.columns[index] = decode_values(raw_table.columns[index], variables[name])
    lines = [
        f"{name}: {v.attrs['long_name']}" for name, v in variables.items() if "long_name" in v.attrs
    ]
    for name, value in data.attrs.items():
        is_multiline = "\n" in str(value).strip()
        lines += str(value).splitlines() if is_multiline else [f"{name}: {value}"]
    raw_table.preamble = [[line] for line in lines]
    return raw_table


def decode_values(values: ColumnArray, variable: Any) -> ColumnArray:
    """Apply the time zone or the valid range of the xarray ``variable`` to its flat ``values``."""
    zone = _get_encoded_timezone(variable)
    if zone is None:
        return mask_invalid_values(values, variable)
    return pd.DatetimeIndex(values, tz="UTC").tz_convert(zone).array


def _get_encoded_timezone(variable: Any) -> tzinfo | None:
    """Return the zone in "hours since 2020-01-01 00:00 +05:30", which xarray decodes to UTC."""
    since = re.search(r"since (.+)", str(variable.encoding.get("units", "")))
    if since is not None and variable.dtype.kind == "M":
        with suppress(ValueError):
            offset = parse_timestamp(since[1]).offset
            return None if offset is None else timezones.create_fixed_timezone(offset)
    return None


def _collect_unit_attributes(columns: Mapping[Any, Any]) -> dict[str, str]:
    attributes = {name: getattr(column, "attrs", {}) for name, column in columns.items()}
    return {
        str(name): str(attrs["units"]) for name, attrs in attributes.items() if "units" in attrs
    }


def _convert_dataframe(frame: pd.DataFrame) -> RawTable:
    """Convert ``frame``. Named index levels become columns, and rows are numbered by position."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return RawTable.from_dataframe(frame.reset_index(levels).reset_index(drop=True))


def _convert_columns(columns: Mapping[str, Any]) -> RawTable:
    """Flatten ``columns`` of equal shape. Labelled columns are outer-joined on their labels."""
    paired = _align_series_columns(_align_xarray_columns(columns))
    arrays = {name: _to_array(column) for name, column in paired.items()}
    shapes = {name: array.shape for name, array in arrays.items()}
    if len(set(shapes.values())) > 1:
        raise InputError(f"columns must have one shape; got {shapes}")
    flat = [array.ravel() if isinstance(array, np.ndarray) else array for array in arrays.values()]
    row_count = len(flat[0]) if flat else 0
    headers = [str(name) for name in columns]
    return RawTable(
        headers, flat, record_indices=range(row_count), units=_collect_unit_attributes(columns)
    )


def _align_xarray_columns(columns: Mapping[str, Any]) -> Mapping[str, Any]:
    """Align and broadcast the xarray ``columns`` to common coordinates."""
    grids = {name: column for name, column in columns.items() if hasattr(column, "dims")}
    if not grids:
        return columns
    import xarray

    aligned = xarray.broadcast(*xarray.align(*grids.values(), join="outer"))
    return {**columns, **dict(zip(grids, aligned, strict=True))}


def _align_series_columns(columns: Mapping[str, Any]) -> Mapping[str, Any]:
    """Align the pandas ``columns`` to a common index."""
    series = {name: column for name, column in columns.items() if isinstance(column, pd.Series)}
    indexes = [column.index for column in series.values()]
    if all(index.equals(indexes[0]) for index in indexes):
        return columns
    all_labelled = len(series) == len(columns)
    if not (all_labelled and all(index.is_unique for index in indexes)):
        raise InputError(f"the indexes of {', '.join(series)} differ, so rows cannot be paired")
    return dict(pd.DataFrame(series).items())


def _to_array(column: object) -> ColumnArray:
    if isinstance(column, np.ma.MaskedArray):
        return np.asarray(np.ma.filled(column.astype(float), np.nan))
    if isinstance(column, pd.Series):
        return column.array
    return np.asarray(column)
