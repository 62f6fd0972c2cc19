"""Comparison of values with a threshold, under one rule for ties.

A value ties with a threshold if it lies between that and its float32 rounding, to 12 digits. So
neither float32 storage nor float64 rounding error moves it to one side. Every operator then reduces
to ``value >= bound`` or its complement, which is all that a forecast or a baseline has to compute.
"""

from enum import StrEnum

import numpy as np

_TOLERANCE = 1e-12  # Relative, or absolute at 0.


class Operator(StrEnum):
    """The comparison that defines an event: ``value OPERATOR threshold``."""

    GREATER_EQUAL = ">="
    GREATER = ">"
    LESS_EQUAL = "<="
    LESS = "<"

    @property
    def is_lower_tail(self) -> bool:
        """Whether the events are low values."""
        return self in (Operator.LESS, Operator.LESS_EQUAL)

    @property
    def sign(self) -> int:
        """The factor that maps the events' tail to the upper one."""
        return -1 if self.is_lower_tail else 1

    @property
    def description(self) -> str:
        return {">=": "at or above", ">": "above", "<=": "at or below", "<": "below"}[self]

    def compute_bound(self, threshold: np.ndarray | float) -> np.ndarray:
        """Compute the lowest value on the upper side of ``threshold``."""
        tolerance = _TOLERANCE * np.where(threshold, np.abs(threshold), 1)
        rounded = np.asarray(threshold, dtype=np.float32)
        if self in (Operator.GREATER_EQUAL, Operator.LESS):
            return np.minimum(threshold, rounded, dtype=float) - tolerance
        return np.maximum(threshold, rounded, dtype=float) + tolerance

    def compare(self, values: np.ndarray, threshold: np.ndarray | float) -> np.ndarray:
        """Return whether each of ``values`` is an event. NaN is not.

        >>> Operator("<=").compare(np.array([0.1 + 0.2, 0.31, np.nan]), 0.3).tolist()
        [True, False, False]
        """
        bound = self.compute_bound(threshold)
        return values < bound if self.is_lower_tail else values >= bound

    def compute_probability(self, exceedance_fraction: np.ndarray) -> np.ndarray:
        """Compute the event's probability from that of a value at or above the bound."""
        return 1 - exceedance_fraction if self.is_lower_tail else exceedance_fraction


def is_tie(values: np.ndarray, threshold: np.ndarray | float) -> np.ndarray:
    """Return whether each of ``values`` ties with ``threshold``."""
    is_reached = Operator.GREATER_EQUAL.compare(values, threshold)
    return is_reached & Operator.LESS_EQUAL.compare(values, threshold)
