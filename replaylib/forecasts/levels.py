"""Ordinal scales, such as the five-level avalanche danger scale."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from replaylib.errors import InputError, format_argument, format_suggestion, require
from replaylib.inputs.names import normalize_column_name
from replaylib.inputs.tables import Table

MAX_LEVELS = 20
_SUBLEVEL_SUFFIXES = str.maketrans({"+": " plus", **dict.fromkeys("-−–", " minus")})


def _normalize_level(name: str) -> str:
    """Normalize ``name``. Trailing signs, which mark a sublevel as in "3+", become words."""
    stem = name.rstrip("+-−– )")
    return normalize_column_name(stem + name[len(stem) :].translate(_SUBLEVEL_SUFFIXES))


@dataclass(frozen=True)
class OrdinalScale:
    """An ordinal scale, with levels in ascending order.

    Attributes:
        names: the name of each level.
        first_number: the number of the lowest level.
        warning_level: the lowest level number that counts as a warning, if defined.
        synonyms: the level name for each normalized synonym.
    """

    names: tuple[str, ...]
    first_number: int = 1
    warning_level: int | None = None
    synonyms: Mapping[str, str] = field(default_factory=dict)

    def parse_level(self, text: object) -> int | None:
        """Parse ``text`` (a name, a number or both, as in "3 - High") to a level number.

        >>> [
        ...     AVALANCHE_SCALE.parse_level(text)
        ...     for text in ("Considerable", "4", "5 - Extreme", "2 High")
        ... ]
        [3, 4, 5, None]
        """
        number_by_name = {
            _normalize_level(name): self.first_number + number
            for number, name in enumerate(self.names)
        }
        number_by_name |= {
            synonym: number_by_name[_normalize_level(name)]
            for synonym, name in self.synonyms.items()
        }
        normalized = _normalize_level(str(text).removesuffix(".0"))
        if normalized in number_by_name or any(name.isdigit() for name in number_by_name):
            return number_by_name.get(normalized)
        match = re.fullmatch(r"(?:level_)?(\d+)?_?(\D*?)_?(\d+)?", normalized)
        if match is None:
            return None
        candidates = {int(digits) for digits in (match[1], match[3]) if digits}
        candidates |= {number_by_name.get(match[2], -1)} if match[2] else set()
        return (
            candidates.pop()
            if len(candidates) == 1 and candidates <= set(number_by_name.values())
            else None
        )

    def get_level_name(self, number: float) -> str:
        return self.names[int(number) - self.first_number]

    def read_column(self, table: Table, column: str) -> np.ndarray:
        """Read ``column`` as level numbers; NaN for an empty cell."""
        text = table.get_nonmissing_text(column)
        numbers = text.map({cell: self.parse_level(cell) for cell in text.unique()}).astype(float)
        if numbers.isna().any():
            row = numbers.isna().idxmax()
            levels_hint = format_argument("levels", "lowest,middle,highest")
            cause = (
                f"is no known level; {format_suggestion(text[row], self.names)}, "
                f"or give yours as {levels_hint}"
            )
            table.raise_cell_error(row, column, cause)
        last_number = self.first_number + len(self.names) - 1
        description = (
            f"{self.first_number} for {self.names[0]} to {last_number} for {self.names[-1]}"
        )
        return table.record_column(
            column, numbers.reindex(range(len(table))).to_numpy(), description, unit=""
        )


# European names. Synonyms: the North American name of level 5, and the German names.
AVALANCHE_SCALE = OrdinalScale(
    names=("low", "moderate", "considerable", "high", "very high"),
    warning_level=3,
    synonyms={
        "extreme": "very high",
        **{"gering": "low", "mässig": "moderate", "erheblich": "considerable"},
        **{"gross": "high", "sehr_gross": "very high"},
    },
)


def parse_scale(levels: str | Sequence[str]) -> OrdinalScale:
    """Parse ``levels``: ascending names (a list or comma-separated), or ``avalanche``."""
    if isinstance(levels, str):
        if normalize_column_name(levels) == "avalanche":
            return AVALANCHE_SCALE
        levels = levels.split(",")
    names = tuple(str(name).strip() for name in levels)
    rule = f"levels are 'avalanche', or 2 to {MAX_LEVELS} names from the lowest to the highest"
    require(2 <= len(names) <= MAX_LEVELS and all(map(normalize_column_name, names)), rule, levels)
    if len(set(map(_normalize_level, names))) < len(names):
        raise InputError(f"two of the levels {list(names)} have the same name")
    return OrdinalScale(names, first_number=int(names[0]) if names[0] in {"0", "1"} else 1)
