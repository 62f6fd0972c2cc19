"""Detection of sentinel values: numbers that data producers write for missing data."""

import re

import numpy as np

# These count as sentinels whenever they are isolated from the other values.
_COMMON_SENTINELS = {-99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.9, -99999, 9999, 99999}
_INTEGER_LIMITS = {2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1}
_MIN_FILL_VALUE = 1e19  # NetCDF's are 1e20 and 9.97e36.
_ISOLATION_RADIUS = 0.5  # As a fraction of the sentinel's magnitude.
_ISOLATION_RADIUS_IF_REPEATED = 0.05


def _is_sentinel_like(value: float, *, min_digits: int) -> bool:
    """Return whether ``value`` is a repeated 9, 8 or 7, an integer limit or a fill value."""
    if value in _COMMON_SENTINELS or abs(value) in _INTEGER_LIMITS or abs(value) >= _MIN_FILL_VALUE:
        return bool(np.isfinite(value))
    digits = f"{abs(value):.10g}".replace(".", "")
    return abs(value) >= 99 and bool(re.fullmatch(rf"9{{{min_digits},}}|8{{4,}}|7{{4,}}", digits))


def find_undeclared_sentinel(
    values: np.ndarray, minimum: float, maximum: float, *, is_measurement: bool
) -> float | None:
    """Return ``minimum`` or ``maximum`` if it looks like a sentinel and is isolated in ``values``.

    A real measurement has nearby values, and a real extreme rarely repeats. If ``is_measurement``
    (weather or flow), 999 and 99.9 are candidates too.

    >>> find_undeclared_sentinel(np.array([3, 40, 999.9]), 3, 999.9, is_measurement=True)
    999.9
    >>> find_undeclared_sentinel(np.array([980, 995.2, 999.9]), 980, 999.9, is_measurement=True)
    """
    min_digits = 3 if is_measurement else 4
    for candidate in (min(minimum, 0), max(maximum, 0)):
        if not _is_sentinel_like(float(str(candidate)), min_digits=min_digits):
            continue
        is_candidate = values == candidate
        radius = abs(candidate) * (
            _ISOLATION_RADIUS if is_candidate.sum() == 1 else _ISOLATION_RADIUS_IF_REPEATED
        )
        neighbours = np.unique(values[~is_candidate & (np.abs(values - candidate) < radius)])
        if all(_is_sentinel_like(value, min_digits=min_digits) for value in neighbours):
            return float(str(candidate))
    return None
