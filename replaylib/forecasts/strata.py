"""Stratification: the one group-by behind ``by``, and its tables, notes and JSON.

A command supplies each row's labels and a function that scores any subset of its rows.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from replaylib.errors import InputError
from replaylib.forecasts.score_table import Columns, Record, ScoreTable
from replaylib.forecasts.stratum_keys import KeyColumn, StratumKey
from replaylib.results.sections import Section, TableSection, TextSection
from replaylib.stats.metrics import ScoreSet
from replaylib.stats.serial_correlation import MIN_BLOCKS

MAX_STRATA = 10_000
MAX_DISPLAYED_STRATA = 100
# A key that is named like a column of the tidy table gets the prefix ``by_``.
_RESERVED_NAMES = {"reference", "threshold", "metric", "value", "lower", "upper", "sample_size"}
_RESERVED_NAMES |= {"note", "n", "row"}
_SAMPLE_SIZE = 10_000


@dataclass(frozen=True)
class Strata[Scores: ScoreSet]:
    """The scores of the strata of each key alone and, with several keys, of their combinations.

    Attributes:
        tables: the scores, by the names of the keys that define their groups.
        labels: each scored row's label, by key.
        unassigned: the number of rows that are in no stratum, by key.
        conditioned: the keys that depend on the observation.
        display_columns: the default layout of the displayed tables.

    Example:
        >>> import replaylib
        >>> table = {"p": [0.1, 0.3, 0.8], "y": [0, 0, 1], "time": ["2024-01-01", "2024-02-01",
        ...     "2024-07-01"]}
        >>> report = replaylib.skill(table, probability="p", outcome="y", by="season")
        >>> round(report.strata.get_scores(season="DJF").brier.value, 3)
        0.05
    """

    tables: dict[tuple[str, ...], ScoreTable[Scores]]
    labels: dict[str, pd.Categorical]
    unassigned: dict[str, int]
    conditioned: list[str]
    display_columns: Columns | None

    @classmethod
    def from_columns(
        cls,
        keys: Sequence[StratumKey],
        columns: Mapping[str, KeyColumn],
        score_rows: Callable[[np.ndarray], Scores],
        *,
        max_count: int = MAX_STRATA,
        display_columns: Columns | None = None,
    ) -> Strata[Scores]:
        """Group the rows by ``keys``. ``score_rows`` receives each group's ascending indices."""
        keys_by_name = {get_column_name(key): key for key in keys}
        labels = {
            name: pd.Categorical(columns[key.name].labels) for name, key in keys_by_name.items()
        }
        all_rows = np.arange(len(next(iter(labels.values()))))

        def split_rows(names: tuple[str, ...]) -> list[tuple[Record, np.ndarray]]:
            groups: list[tuple[Record, np.ndarray]] = [({}, all_rows)]
            for name in names:
                groups = [
                    (record | {name: label}, part)
                    for record, rows in groups
                    for label, part in keys_by_name[name].split_rows(labels[name], rows).items()
                ]
                if not 0 < len(groups) <= max_count and (groups or len(names) == 1):
                    raise InputError(
                        f"by: {' and '.join(names)} gives {len(groups):,} strata that have scored "
                        f"rows, and must give 1 to {max_count:,}. A number can be grouped in "
                        "ranges, as in NAME=0-10,10-inf"
                    )
            return groups

        groupings = {
            names: split_rows(names) for names in dict.fromkeys([*zip(labels), tuple(labels)])
        }
        unassigned = {}
        for name in labels:
            assigned = np.concatenate([rows for _, rows in groupings[name,]])
            unassigned[name] = len(all_rows) - int(np.count_nonzero(np.bincount(assigned)))
        tables = {
            names: ScoreTable([(record, score_rows(rows)) for record, rows in groups])
            for names, groups in groupings.items()
        }
        conditioned = [name for name, key in keys_by_name.items() if columns[key.name].is_observed]
        return cls(tables, labels, unassigned, conditioned, display_columns)

    @property
    def groups(self) -> list[tuple[Record, Scores]]:
        """The labels and the scores of every stratum."""
        return [group for table in self.tables.values() for group in table.groups]

    def get_scores(self, **labels: object) -> Scores:
        """Return the scores of the stratum with ``labels``, such as ``season="JJA"``.

        Raises:
            InputError: if there is no such stratum.
        """
        for record, scores in self.groups:
            if record == labels:
                return scores
        example = self.groups[0][0]
        raise InputError(f"no stratum has the labels {labels}; the first has {example}")

    @property
    def notes(self) -> list[str]:
        """A sentence for each key that is conditioned on the observation, or omits rows."""
        notes = [
            f"The strata of {name} are conditioned on the observation, which biases their scores: "
            "a forecast that always predicts a stratum's outcome is best in it."
            for name in self.conditioned
        ]
        return notes + [
            f"In no stratum of {name}, but in the pooled scores: {count:,} of "
            f"{len(self.labels[name]):,} rows."
            for name, count in self.unassigned.items()
            if count
        ]

    def build_sections(self, columns: Columns | None = None) -> list[Section]:
        """Build the notes, and a table with ``columns`` for each grouping."""
        sections: list[Section] = list(map(TextSection, self.notes))
        for names, table in self.tables.items():
            groups = list(table.groups)
            caption = f"By {' and '.join(names)}, with 95% intervals"
            if len(groups) > MAX_DISPLAYED_STRATA:
                caption += f": the first {MAX_DISPLAYED_STRATA} of {len(groups):,} strata"
            frame = ScoreTable(groups[:MAX_DISPLAYED_STRATA]).pivot(
                columns or self.display_columns or {},
                format_keys=_format_labels,
                build_appended=None,
            )
            sections += [TableSection(frame, caption)] if groups else []
        return sections

    def serialize(self, serialize_scores: Callable[[Scores], Record]) -> dict[str, Any]:
        """Return the JSON value of ``strata``, with ``serialize_scores`` of each stratum."""
        return {
            "by": list(self.labels),
            "conditioned_on_observation": self.conditioned,
            "n_unassigned": self.unassigned,
            "notes": self.notes,
            "groups": [
                {"labels": record, **serialize_scores(scores)} for record, scores in self.groups
            ],
        }


def get_column_name(key: StratumKey) -> str:
    """Return the name of ``key`` in tables and JSON."""
    is_builtin = key.normalized_name in {"season", "month", "year", "site", "lead_h", "lead_day"}
    name = key.normalized_name if is_builtin else key.name
    return f"by_{name}" if name in _RESERVED_NAMES else name


def select_blocks(pooled_blocks: np.ndarray, assign_blocks: Callable[[], np.ndarray]) -> np.ndarray:
    """Return a subset's ``pooled_blocks`` or, if they are too few, ``assign_blocks()``.

    A short subset, such as one year or a new site, may lie within one block of the whole record.
    """
    has_enough = np.count_nonzero(np.bincount(pooled_blocks)) >= MIN_BLOCKS
    return pooled_blocks if has_enough else assign_blocks()


def flag_observed(column: KeyColumn, observed: np.ndarray) -> KeyColumn:
    """Mark an input ``column`` as observed if its labels partition the range of ``observed``.

    That is so for a class that was derived from the observation, such as low and high flow.
    """
    for rows in (slice(_SAMPLE_SIZE), slice(None)):  # Most columns overlap in the sample already.
        values = pd.Series(observed[rows], dtype=float).groupby(column.labels[rows])
        ranges = values.agg(["min", "max", "size"]).sort_values("min")
        if not (ranges["min"].to_numpy()[1:] > ranges["max"].to_numpy()[:-1]).all():
            return column
    # Labels that are all distinct are trivially disjoint, so they must follow the observation.
    is_informative = ranges["size"].max() > 1 or ranges.index.is_monotonic_increasing
    is_partition = len(ranges) > 1 and is_informative
    return KeyColumn(column.labels, column.is_observed or bool(is_partition))


def _format_labels(record: Record) -> Record:
    """Format labels as text, so that a year has no thousands separator."""
    return {name: str(label) for name, label in record.items()}
