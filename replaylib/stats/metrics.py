"""Metric declarations, and the base class of the samples that they score.

A metric is one decorated method of a ``ScoreSet``. Reports select metrics by ``Output``, so the
declaration alone adds a metric to their JSON, tables and totals.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from enum import Flag, auto
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, overload

import numpy as np

from replaylib.stats.bootstrap import Resampler
from replaylib.stats.estimate import Estimate

ScoreOrientation = Literal["lower", "higher", "neither"]


class Output(Flag):
    """The outputs in which a metric appears. By default it appears in all of them."""

    SUMMARY = auto()  # ``estimates``, ``to_frame`` and every full JSON record.
    GROUPS = auto()  # The abridged JSON records: of a ``skill`` group, or of a site at one lead.
    TOTALS = auto()  # totals.json, and therefore ``compare``. It requires ``RowValues``.
    APPENDED = auto()  # After the metrics that a layout, such as a table's columns, names itself.


class RowValues(NamedTuple):
    """The per-row terms of ``sum(numerator) / sum(denominator)``, or of the numerator's mean.

    That ratio is raised to ``exponent``: 0.5 for a root mean square.
    """

    numerator: np.ndarray
    denominator: np.ndarray | None = None
    undefined_reason: str = "its denominator is 0"
    exponent: float = 1


class Precondition(NamedTuple):
    """A predicate on a ``ScoreSet``, and the undefined estimate to report if it is false."""

    is_met: Callable[[Any], bool]
    fallback: Estimate


@dataclass(eq=False)
class Metric:
    """Decorator that declares a method of a ``ScoreSet`` as a metric, under the method's name.

    The method returns ``RowValues``, which the sample's resampler turns into an ``Estimate``, or
    its own ``Estimate``. Reading the attribute computes the estimate once.

    Attributes:
        title: the display name; by default the name, with spaces for underscores.
        better: the direction in which the metric improves.
        outputs: where it appears.
        requires: the condition under which it applies to a sample.
        is_listed: whether a sample's reports include it; by default always.
        is_relative: whether it is measured against the sample's reference forecast.
        is_main: whether it is first in totals.json, where it decides the verdict of ``compare``.
        rows: computes the ``RowValues`` for totals.json, if the method returns an ``Estimate``.
        needs_all_rows: whether a row's value depends on the other rows, as a rank does.
        has_skill_score: whether scorecards include it. They take a perfect score as 0 if lower is
            better and 1 if higher is. It is false without a direction, and if ``is_relative``.
        sample_size: computes the sample size, if that is not the row count.

    Example:
        >>> class ErrorScores(ScoreSet):
        ...     errors, resampler = np.array([1, -2, 3, -6]), Resampler(4, resamples=0)
        ...
        ...     @Metric("MAE", better="lower")
        ...     def mae(self):
        ...         return RowValues(np.abs(self.errors))
        >>> ErrorScores().mae, ErrorScores().estimates
        (3, {'mae': 3})
    """

    title: str = ""
    _: KW_ONLY
    better: ScoreOrientation
    outputs: Output = ~Output(0)
    requires: Precondition | None = None
    is_listed: Callable[[Any], bool] | None = None
    is_relative: bool = False
    is_main: bool = False
    rows: Callable[[Any], RowValues | None] | None = None
    needs_all_rows: bool = False
    has_skill_score: bool = True
    sample_size: Callable[[Any], int] = lambda scores: scores.n

    def __call__(self, method: Callable[[Any], RowValues | Estimate]) -> Self:
        self.method, self.name, self.__doc__ = method, method.__name__, method.__doc__
        self.title = self.title or self.name.replace("_", " ")
        self.has_skill_score &= self.better != "neither" and not self.is_relative
        return self

    @overload
    def __get__(self, scores: ScoreSet, owner: type) -> Estimate: ...
    @overload
    def __get__(self, scores: object, owner: type) -> Self: ...
    def __get__(self, scores: object, owner: type) -> Self | Estimate:
        if not isinstance(scores, ScoreSet):
            return self
        if self.requires and not self.requires.is_met(scores):
            return self.requires.fallback
        if self.name not in vars(scores):  # A cache, as in ``cached_property``.
            result = self.method(scores)
            estimate = scores.estimate_rows(result) if isinstance(result, RowValues) else result
            vars(scores)[self.name] = estimate
        return vars(scores)[self.name]


class Score(NamedTuple):
    """A ``metric`` bound to the ``sample`` that it scores. Creating one computes nothing."""

    metric: Metric
    sample: ScoreSet

    @property
    def estimate(self) -> Estimate:
        return self.metric.__get__(self.sample, type(self.sample))

    @property
    def is_applicable(self) -> bool:
        """Whether the sample meets the metric's precondition."""
        return self.metric.requires is None or self.metric.requires.is_met(self.sample)

    def compute_rows(self) -> RowValues | None:
        """Compute the per-row terms; ``None`` if the metric has none on this sample."""
        compute = self.metric.rows or self.metric.method
        rows = compute(self.sample) if self.is_applicable else None
        return rows if isinstance(rows, RowValues) else None


class ScoreSet:
    """Base class of a sample of ``n`` rows with a ``resampler``, whose methods declare metrics."""

    if TYPE_CHECKING:

        @property
        def resampler(self) -> Resampler: ...
        @property
        def reference_name(self) -> str: ...

    @classmethod
    @cache
    def list_metrics(cls) -> list[Metric]:
        """List the metrics of this class and its base classes, in declaration order."""
        members = (member for base in reversed(cls.__mro__) for member in vars(base).values())
        return [member for member in members if isinstance(member, Metric)]

    def get_scores(self) -> dict[str, Score]:
        """Return this sample's scores by name, in report order."""
        return {
            metric.name: Score(metric, self)
            for metric in self.list_metrics()
            if metric.is_listed is None or metric.is_listed(self)
        }

    def select_scores(self, output: Output) -> dict[str, Score]:
        """Return the scores that appear in ``output``."""
        scores = self.get_scores().items()
        return {name: score for name, score in scores if output in score.metric.outputs}

    def compute_estimates(self, output: Output) -> dict[str, Estimate]:
        """Compute the scores that appear in ``output``, and no others."""
        return {name: score.estimate for name, score in self.select_scores(output).items()}

    @property
    def estimates(self) -> dict[str, Estimate]:
        """The scores that a report lists, by JSON key."""
        return self.compute_estimates(Output.SUMMARY)

    def estimate_rows(self, rows: RowValues) -> Estimate:
        """Estimate the mean or the ratio of totals that ``rows`` defines, with its interval."""
        resampler = self.resampler
        numerator = resampler.compute_totals(rows.numerator)
        denominator, reason = resampler.row_counts, "there are no rows"
        if rows.denominator is not None:
            denominator, reason = resampler.compute_totals(rows.denominator), rows.undefined_reason
        return resampler.estimate_ratio(
            numerator**rows.exponent, denominator**rows.exponent, reason
        )
