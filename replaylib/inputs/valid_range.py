"""The CF attributes ``valid_range``, ``valid_min`` and ``valid_max``, which xarray ignores."""

from typing import Any

import numpy as np


def mask_invalid_values(values: np.ndarray, variable: Any) -> np.ndarray:
    """Return the decoded ``values`` of the xarray ``variable``, with NaN outside its range."""
    attributes = variable.attrs
    if not attributes.keys() & {"valid_range", "valid_min", "valid_max"}:
        return values
    stated = np.ravel(attributes.get("valid_range", ()))
    low, high = stated if len(stated) == 2 else map(attributes.get, ("valid_min", "valid_max"))
    low, high = _unpack_limit(low, variable, -1), _unpack_limit(high, variable, 1)
    if variable.encoding.get("scale_factor", 1) < 0:
        low, high = high, low
    if values.dtype.kind not in "iuf" or low > high:
        return values
    is_invalid = (values < low) | (values > high)
    return np.where(is_invalid, np.nan, values) if is_invalid.any() else values


def _unpack_limit(limit: Any, variable: Any, sign: int) -> float:
    """Convert a lower (``sign`` -1) or upper (1) ``limit`` to decoded units; NaN if unknown."""
    stored, encoding = np.ravel(limit), variable.encoding
    if stored.dtype.kind not in "iuf" or len(stored) != 1:
        return np.nan
    if stored.dtype.kind == "i" and str(encoding.get("_Unsigned")).lower() == "true":
        stored = stored.view(f"u{stored.itemsize}")
    if np.dtype(encoding.get("dtype", variable.dtype)).kind == "f":
        # Arithmetic on a packed variable keeps its short integer limits, but drops its packing.
        if stored.dtype.kind != "f" and stored.itemsize <= 2 and "dtype" not in encoding:
            return np.nan
        margin = 0.0
    elif stored.dtype.kind == "f":  # Producers such as NCEP state the limits unpacked.
        return float(stored[0]) + sign * float(encoding.get("scale_factor", 0)) / 2
    else:
        margin = sign / 2  # Keeps a value at the limit, however it was rounded in unpacking.
    scale, offset = float(encoding.get("scale_factor", 1)), float(encoding.get("add_offset", 0))
    return (float(stored[0]) + margin) * scale + offset
