"""Conversion of parameter values to their hashed form: exact, and without local paths."""

import hashlib
import inspect
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from datetime import time, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePath
from typing import Any

import numpy as np

import replaylib
from replaylib.results.base import Report
from replaylib.results.serialization import to_jsonable

_MAX_INLINE_VALUES = 1000  # A larger array or table is replaced by its shape and hash.


def encode_parameter(value: Any, format_path: Callable[[PurePath], str]) -> Any:
    """Convert the parameter ``value`` to JSON values, formatting paths with ``format_path``.

    Raises:
        TypeError: if ``value`` is not data, such as a module, a function or a ``Report``.

    >>> encode_parameter({"n": np.int64(3), "file": PurePath("a/b.csv"), "leads": range(2)}, str)
    {'n': 3, 'file': 'a/b.csv', 'leads': [0, 1]}
    """
    if isinstance(value, os.PathLike):
        return format_path(PurePath(value))
    if isinstance(value, timedelta | np.timedelta64 | time | Decimal | Fraction | complex):
        return str(value)
    if isinstance(value, float | np.floating):
        return float(value)  # Including infinities.
    if isinstance(value, Mapping):
        return {str(name): encode_parameter(item, format_path) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [encode_parameter(item, format_path) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((encode_parameter(item, format_path) for item in value), key=repr)
    if isinstance(value, Report) or inspect.isclass(value) or inspect.ismodule(value):
        raise TypeError(f"a value of type {type(value).__name__} is not a valid parameter")
    if isinstance(value, np.ndarray) and value.dtype.kind in "fO":
        return encode_parameter(value.tolist(), format_path)
    if hasattr(value, "get_params"):  # A scikit-learn estimator.
        return {type(value).__name__: _encode_estimator(value, format_path)}
    if is_dataclass(value) and isinstance(value, replaylib.Reading):  # Reading is slow to import.
        return to_jsonable(_get_reading_fields(value))
    return to_jsonable(value)


def _get_reading_fields(reading: replaylib.Reading) -> dict[str, Any]:
    """Return the JSON keys of ``reading``, which are part of a result's hash."""
    # Left out when unset, so that the hashes of results without them stay the same.
    optional = {"cell_methods": reading.cell_methods, "accumulated": reading.accumulated}
    return {name: value for name, value in optional.items() if value is not None} | {
        "columns": reading.columns,
        "missing": reading.missing,
        "day_first": reading.day_first,
        "units": reading.units,
        "timezone": reading.timezone,
        "area_km2": reading.area_km2,
    }


def _encode_estimator(estimator: Any, format_path: Callable[[PurePath], str]) -> dict[str, Any]:
    """Encode the non-default parameters of ``estimator``. Defaults change between releases."""
    declared = inspect.signature(type(estimator)).parameters
    settings = {}
    for name, value in estimator.get_params(deep=False).items():
        if name in declared and repr(value) == repr(declared[name].default):
            continue
        try:
            settings[name] = encode_parameter(value, format_path)
        except TypeError:
            settings[name] = getattr(value, "__name__", type(value).__name__)
    return settings


def encode_parameter_compact(value: Any, format_path: Callable[[PurePath], str]) -> Any:
    """Like ``encode_parameter``, but replace a large array or table with its shape and hash."""
    import pandas as pd

    is_array = isinstance(value, np.ndarray | pd.Index | pd.Series | pd.DataFrame)
    if not is_array or math.prod(value.shape) <= _MAX_INLINE_VALUES:
        return encode_parameter(value, format_path)
    table = pd.DataFrame(value.ravel() if isinstance(value, np.ndarray) else value)
    row_hashes = pd.util.hash_pandas_object(table).to_numpy("<u8")
    digest = hashlib.sha256(repr(list(table.columns)).encode() + row_hashes.tobytes())
    return {"shape": list(value.shape), "sha256": digest.hexdigest()}
