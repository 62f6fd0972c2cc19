"""The tidy table of scores, from which every report derives its grouped tables and JSON records."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from replaylib.results.score_frame import build_score_frame
from replaylib.stats.estimate import Estimate
from replaylib.stats.metrics import Metric, Output, ScoreSet

type Record = dict[str, Any]
# A column of a pivoted table: a metric, or any function of a group's ``ScoreSet``.
type Columns = Mapping[str, MetricColumn | Callable[[Any], Any]]


class MetricColumn(NamedTuple):
    """The column of metric ``name``. By default a cell is the value with its interval, as text."""

    name: str
    format_estimate: Callable[[Estimate], Any] = str


def build_text_columns(*metrics: Metric) -> Columns:
    """Build a column of values with intervals for each of ``metrics``, under its title."""
    return {metric.title: MetricColumn(metric.name) for metric in metrics}


def build_score_row(
    keys: Record, metric: str, estimate: Estimate, sample_size: int, reference: str | None = None
) -> Record:
    """Build the tidy row of ``metric`` in the group with ``keys``."""
    return {
        **keys,
        "reference": reference,
        "metric": metric,
        "value": estimate.value,
        "lower": estimate.lower,
        "upper": estimate.upper,
        "sample_size": sample_size,
        "note": estimate.note,
    }


class ScoreTable[Scores: ScoreSet](NamedTuple):
    """One row for each group and metric. A value is computed only when a view includes it.

    Attributes:
        groups: the keys of each group, such as ``{"site": "A", "lead_h": 24}``, and its scores.
        model: the model that was scored, unless ``model`` is a group key.
    """

    groups: Iterable[tuple[Record, Scores]]
    model: str | None = None

    @classmethod
    def from_groups(
        cls, key: str, groups: Mapping[Any, Scores], model: str | None = None
    ) -> ScoreTable[Scores]:
        """Build a table with the single group key ``key``, whose values index ``groups``."""
        return cls([({key: label}, scores) for label, scores in groups.items()], model)

    def to_rows(self, output: Output = Output.SUMMARY) -> list[Record]:
        """Return the tidy rows. ``reference`` is empty unless the metric is relative to one."""
        return [
            build_score_row(
                {"model": self.model, **keys},
                name,
                score.estimate,
                score.metric.sample_size(score.sample),
                score.sample.reference_name if score.metric.is_relative else None,
            )
            for keys, scores in self.groups
            for name, score in scores.select_scores(output).items()
        ]

    def to_frame(self) -> pd.DataFrame:
        """Return the tidy table."""
        return build_score_frame(self.to_rows())

    def to_report_frame(self) -> pd.DataFrame:
        """Return the tidy table with the columns that a hindcast's ``to_frame`` documents."""
        frame = self.to_frame().drop(columns=["model", "reference", "sample_size"])
        return frame.rename(columns={"metric": "score", "lower": "low", "upper": "high"})

    def to_records(self, serialize: Callable[[Scores], Record]) -> list[Record]:
        """Return a JSON record for each group: its keys, and then ``serialize(scores)``."""
        return [keys | serialize(scores) for keys, scores in self.groups]

    def to_mapping(self, serialize: Callable[[Scores], Record]) -> dict[str, Record]:
        """Return ``serialize(scores)`` for each group, by the value of its last key."""
        return {[*keys.values()][-1]: serialize(scores) for keys, scores in self.groups}

    def pivot(
        self,
        columns: Columns,
        *,
        format_keys: Callable[[Record], Record] = dict,
        build_appended: Callable[[Metric], Columns] | None = build_text_columns,
    ) -> pd.DataFrame:
        """Return one row for each group: its keys, ``columns``, and the appended metrics.

        Args:
            columns: the layout, by header. A metric that the group does not list is omitted.
            format_keys: maps a group's keys to its leading cells.
            build_appended: builds the columns of each applicable ``Output.APPENDED`` metric.
                ``None`` appends nothing.
        """
        rows = []
        for keys, sample in self.groups:
            row, layout, scores = format_keys(keys), dict(columns), sample.get_scores()
            for score in scores.values():
                if (
                    build_appended
                    and Output.APPENDED in score.metric.outputs
                    and score.is_applicable
                ):
                    layout |= build_appended(score.metric)
            for header, column in layout.items():
                if not isinstance(column, MetricColumn):
                    row[header] = column(sample)
                elif column.name in scores:
                    row[header] = column.format_estimate(scores[column.name].estimate)
            rows.append(row)
        return pd.DataFrame(rows)
