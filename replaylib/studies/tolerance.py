"""Numeric tolerance that ``check`` applies between two runs of a study."""

import math
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from replaylib.inputs.yaml_file import StrictModel
from replaylib.precision import ROUNDING_ERROR

_ROW_INDEX_PATTERN = re.compile(r"\[\d+\]|^line \d+")


class NumericTolerance(StrictModel):
    """The ``tolerance`` of a params file. Two numbers agree if they are within either bound."""

    relative: Annotated[float, Field(ge=0, lt=1)] = 1e-6
    absolute: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0

    def __str__(self) -> str:
        return f"relative {self.relative:g}, absolute {self.absolute:g}"


DEFAULT_TOLERANCE = NumericTolerance()


class NumberComparer:
    """Compares numbers of the JSON value ``document``, each at the scale of its own series.

    A series is a list, a table's column, or one key in a list of records. ``resolution`` is the
    step to which the numbers were rounded when they were stored.

    >>> comparer = NumberComparer({"flow": [250.0, 3e-15], "leak": 3e-15}, DEFAULT_TOLERANCE)
    >>> comparer.is_close(3e-15, -2e-14, "flow[1]"), comparer.is_close(3e-15, -2e-14, "leak")
    (True, False)
    """

    def __init__(self, document: Any, tolerance: NumericTolerance, resolution: float = 0) -> None:
        self._document = document
        self._relative = tolerance.relative
        self._absolute = max(tolerance.absolute, 1.5 * resolution)  # Accepts one step, not two.
        self._scales: dict[str, float] = {}

    def is_close(self, old: Any, new: Any, path: str) -> bool:
        """Return whether ``old`` and ``new``, found at ``path``, are numbers that agree."""
        if not _is_number(old) or not _is_number(new):
            return False
        if math.isclose(old, new, rel_tol=self._relative, abs_tol=self._absolute):
            return True
        if not self._scales:
            for number_path, number in _iter_numbers(self._document, ""):
                series = _ROW_INDEX_PATTERN.sub("", number_path)
                self._scales[series] = max(self._scales.get(series, 0), abs(number))
        return abs(old - new) <= ROUNDING_ERROR * self._scales[_ROW_INDEX_PATTERN.sub("", path)]


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)  # Excludes bool.


def _iter_numbers(value: Any, path: str) -> Iterator[tuple[str, float]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _iter_numbers(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _iter_numbers(item, f"{path}[{index}]")
    elif _is_number(value):
        yield path, value
