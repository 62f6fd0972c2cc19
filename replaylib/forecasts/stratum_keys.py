"""The keys of ``by``: their syntax, and the rows that have each label."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from replaylib.errors import InputError, format_suggestion, require
from replaylib.inputs import time_utils
from replaylib.inputs.names import normalize_column_name
from replaylib.inputs.tables import Table
from replaylib.stats.indexing import sort_into_groups

type KeySpec = str | Sequence[str] | None
type Labels = np.ndarray | pd.Categorical

CALENDAR_KEYS = ("season", "month", "year")
SEASONS = ("DJF", "MAM", "JJA", "SON")
MAX_KEYS = 4
_NUMBER = r"\s*(-?(?:\d+\.?\d*|\.\d+|inf))\s*"
_RANGE_PATTERN = re.compile(rf"{_NUMBER}(?:-{_NUMBER})?")


class KeyColumn(NamedTuple):
    """Each row's label, NaN if it has none, and whether the labels depend on the observation."""

    labels: Labels
    is_observed: bool = False


class StratumKey(NamedTuple):
    """The key ``name``, with the inclusive bounds of any ``ranges`` by their labels."""

    name: str
    ranges: dict[str, tuple[float, float]]

    @classmethod
    def parse(cls, text: str) -> StratumKey:
        """Parse ``NAME`` or ``NAME=RANGE,RANGE``.

        >>> StratumKey.parse("lead_day=1-3,4")
        StratumKey(name='lead_day', ranges={'1-3': (1.0, 3.0), '4': (4.0, 4.0)})
        """
        name, has_ranges, range_list = (part.strip() for part in text.partition("="))
        require(name, "each key in by needs a name", text)
        key = cls(name, {})
        for label in range_list.split(",") if has_ranges else []:
            match = _RANGE_PATTERN.fullmatch(label)
            if match is None:
                raise InputError(
                    f"by takes ranges of numbers, as in lead_day=1-3,4-7; got {text!r}"
                )
            low, high = float(match[1]), float(match[2] or match[1])
            is_month = key.normalized_name == "month"
            require(low <= high or is_month, "a range in by must ascend", text)
            require(not is_month or {low, high} <= {*range(1, 13)}, "a month is 1 to 12", text)
            key.ranges[label.strip()] = low, high
        return key

    @property
    def normalized_name(self) -> str:
        return normalize_column_name(self.name)

    def split_rows(self, labels: pd.Categorical, rows: np.ndarray) -> dict[Any, np.ndarray]:
        """Return the ``rows`` that have each of ``labels``, or are in each range, if any do."""
        if labels.codes.min(initial=0) < 0:
            rows = rows[labels.codes[rows] >= 0]
        if not self.ranges:
            order, slices = sort_into_groups(labels.codes[rows])
            names = labels.categories[list(slices)].tolist()
            return {
                name: rows[order[part]] for name, part in zip(names, slices.values(), strict=True)
            }
        numbers = pd.to_numeric(labels.categories, errors="coerce").to_numpy(float)
        rule = f"ranges in by need numbers in {self.name}"
        require(
            not np.isnan(numbers).any(), rule, labels.categories[np.isnan(numbers)][:1].tolist()
        )
        values, groups = numbers[labels.codes[rows]], {}
        for label, (low, high) in self.ranges.items():
            combine = np.logical_and if low <= high else np.logical_or  # Months wrap, as in 11-3.
            groups[label] = rows[combine(values >= low, values <= high)]
        return {label: group for label, group in groups.items() if len(group)}


def parse_keys(by: KeySpec) -> list[StratumKey]:
    """Parse ``by``, which is one key, a list of keys or ``None``."""
    texts = [] if by is None else [by] if isinstance(by, str) else by
    is_text = isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts)
    require(is_text, "by must be a key, such as season, or a list of keys", by)
    require(len(texts) <= MAX_KEYS, f"by takes at most {MAX_KEYS} keys", len(texts))
    keys = list(map(StratumKey.parse, texts))
    is_unique = len({key.normalized_name for key in keys}) == len(keys)
    require(is_unique, "by takes each key once; list ranges as in lead_day=1-3,4-7", by)
    return keys


def compute_calendar_labels(name: str, local_time: np.ndarray) -> Labels:
    """Compute the ``season``, ``month`` or ``year`` of each datetime64 in ``local_time``.

    >>> compute_calendar_labels("season", np.array(["2023-12-01", "2024-03-01"], "M8[s]")).tolist()
    ['DJF', 'MAM']
    """
    codes, distinct = pd.factorize(local_time.view(np.int64))  # Integers hash faster.
    dates = pd.DatetimeIndex(distinct.view(local_time.dtype))
    if name == "season":
        labels = pd.Categorical.from_codes((dates.month % 12 // 3).fillna(-1).astype(int), SEASONS)
    else:
        labels = pd.Categorical(getattr(dates, name).astype("Int64"))
    return labels[codes]


def compute_lead_days(lead_s: np.ndarray) -> np.ndarray:
    """Compute the lead day: 1 for a lead above 0 and up to 24 h, 2 up to 48 h, and so on."""
    return -(-lead_s // time_utils.DAY)


def resolve_columns(
    keys: Sequence[StratumKey],
    *,
    known_columns: Mapping[str, Callable[[], KeyColumn]],
    tables: Sequence[tuple[Table, Callable[[Table, str], KeyColumn]]],
    get_local_time: Callable[[], np.ndarray],
) -> dict[str, KeyColumn]:
    """Return the column of each of ``keys`` by name, from the first argument that has it.

    Args:
        keys: the parsed keys.
        known_columns: the getters of what the command has already read, such as ``site``.
        tables: each input, with the function that joins one of its columns to the scored rows.
        get_local_time: returns the scored rows' times, for the calendar keys.
    """

    def resolve_column(key: StratumKey) -> KeyColumn:
        if key.normalized_name in known_columns:
            return known_columns[key.normalized_name]()
        for table, join_column in tables:
            if key.name in table:
                return join_column(table, table.get_header(key.name))
        if key.normalized_name in CALENDAR_KEYS:
            return KeyColumn(compute_calendar_labels(key.normalized_name, get_local_time()))
        headers: Iterable[str] = (str(h) for table, _ in tables for h in table.headers[:30] if h)
        hint = format_suggestion(key.name, {*CALENDAR_KEYS, *known_columns, *headers})
        raise InputError(f"by: there is no key or column {key.name!r}; {hint}")

    return {key.name: resolve_column(key) for key in keys}
