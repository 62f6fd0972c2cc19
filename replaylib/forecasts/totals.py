"""Aggregates that a report stores so that another report can later be paired with it.

A *case* is one scored item: a forecast, or a frame of a track audit. Cases are aggregated into a
few hundred *partitions*, each a time span within one group. A partition stores each score's total
and two hashes: of its case keys, and of their ground truth. Individual cases are not stored.

Span lengths are powers of two and the hashes are additive, so two reports' partitions can be merged
until they align, regardless of their periods and row order.
"""

import math
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from replaylib.forecasts.scorecard import POOLED_GROUP
from replaylib.inputs.names import normalize_label
from replaylib.results.serialization import JsonSerializable, to_jsonable
from replaylib.stats.metrics import Output, ScoreOrientation, ScoreSet
from replaylib.stats.scores import BinaryScores
from replaylib.stats.serial_correlation import assign_time_blocks

MAX_PARTITIONS, MIN_SPANS, MAX_GROUPS = 500, 64, 32
_MAX_POWER = 1_200  # Exceeds the exponent of any float.
MIN_SITE_SPANS, MAX_SITE_GROUPS = 32, 200

SplitAxis = Literal["time", "block", "row"]


class PerCase(NamedTuple):
    """A score defined as ``sum(values) / sum(over)``, or the mean of ``values`` without ``over``.

    ``needs_all`` is true if a case's value depends on the other cases, as a rank does. The score is
    raised to ``exponent``: 0.5 for a root mean square.
    """

    values: np.ndarray
    better: ScoreOrientation = "lower"
    over: np.ndarray | None = None
    needs_all: bool = False
    exponent: float = 1


@dataclass(frozen=True)
class PartitionedScore(JsonSerializable):
    """A ``PerCase`` score summed by partition, under its name in the report's JSON."""

    name: str
    better: ScoreOrientation
    values: list[float]
    over: list[float] | None
    needs_all: bool
    exponent: float = 1

    def to_dict(self) -> dict[str, Any]:
        """Return the score under its keys in ``totals.json``."""
        return to_jsonable(
            {
                "name": self.name,
                "better": self.better,
                "values": self.values,
                "over": self.over,
                "needs_all": self.needs_all,
            }
            | ({} if self.exponent == 1 else {"exponent": self.exponent})
        )


@dataclass(frozen=True, repr=False)
class Totals(JsonSerializable):
    """The content of ``totals.json``. Each list has one value per partition.

    Attributes:
        split: the axis of the spans: time, or the hashes of blocks or of row numbers.
        power: the base-2 logarithm of the span length.
        group: the partition's site, lead or other group.
        span: its span index.
        n: its case count.
        cases: the hash of its case keys.
        truth: the hash of their ground truth.
        events: its share of the independent events, for event-based scores.
        scores: the main score first.
        format_version: 2. Version 1 lacks the attributes below, and each score's ``exponent``.
        block_length: for time spans, the duration of a block that covers the serial dependence.
        by_site: the same cases, partitioned by site too and in longer spans; for several sites.
        site: the partition's site, in ``by_site`` only.
    """

    split: SplitAxis
    power: int
    group: list[str]
    span: list[int]
    n: list[int]
    cases: list[int]
    truth: list[int]
    events: list[float] | None
    scores: list[PartitionedScore]
    format_version: Literal[1, 2] = 1
    block_length: float | None = None
    by_site: Totals | None = None
    site: list[str] | None = None

    def __post_init__(self) -> None:
        lists: list[Sized | None] = [
            self.group,
            self.span,
            self.n,
            self.cases,
            self.truth,
            self.events,
            self.site,
        ]
        lists += [column for score in self.scores for column in (score.values, score.over)]
        if len({len(column) for column in lists if column is not None}) > 1:
            raise ValueError("the per-partition lists differ in length")
        if not self.scores or min(self.n, default=0) < 1:
            raise ValueError("scores must not be empty, and every n must be at least 1")
        if self.block_length is not None and not 0 <= self.block_length < math.inf:
            raise ValueError(f"block_length must be finite, and 0 or more; got {self.block_length}")
        if abs(self.power) > _MAX_POWER:
            raise ValueError(f"abs(power) must be at most {_MAX_POWER}; got {self.power}")

    def to_dict(self) -> dict[str, Any]:
        """Return the content of ``totals.json``."""
        optional = {"block_length": self.block_length, "by_site": self.by_site, "site": self.site}
        return to_jsonable(
            {
                "split": self.split,
                "power": self.power,
                "group": self.group,
                "span": self.span,
                "n": self.n,
                "cases": self.cases,
                "truth": self.truth,
                "events": self.events,
                "scores": self.scores,
                "format_version": self.format_version,
            }
            | {key: value for key, value in optional.items() if value}
        )

    @classmethod
    def of(
        cls,
        scores: Mapping[str, PerCase],
        *,
        place: np.ndarray | pd.Categorical,
        truth: np.ndarray,
        split: SplitAxis = "time",
        keys: Sequence[np.ndarray | pd.Categorical] = (),
        group: np.ndarray | pd.Categorical | None = None,
        events: np.ndarray | None = None,
        site: np.ndarray | pd.Categorical | None = None,
    ) -> Totals:
        """Aggregate cases into partitions. Every array has one value per case.

        Args:
            scores: by name, the main one first.
            place: each case's time, as a number; or, by ``split``, its block or its row number.
            truth: the ground truth, as a number or a label. It must not depend on any model.
            split: ``time``, ``block`` or ``row``.
            keys: further columns that identify a case, such as its site and lead.
            group: labels to also compare separately. More than 32 are pooled.
            events: each case's share of the independent events, for event-based scores.
            site: each case's site, to pool by skill score. It must also be one of ``keys``.

        Returns:
            The totals. Save them with ``study.save("totals.json", totals)``.

        Example:
            >>> errors = {"mae": PerCase(np.array([1.0, 2.0, 4.0]))}
            >>> totals = Totals.of(errors, place=np.array([0, 0, 60]), truth=np.array([7, 8, 9]))
            >>> totals.n, totals.scores[0].values
            ([2, 1], [3.0, 4.0])
        """
        codes, names = _encode_groups(group, len(truth))
        positions = np.asarray(
            place if split == "time" else _truncate_hashes(hash_rows(place)), dtype=float
        )
        cases = hash_rows(place, *keys)
        truth_hashes = _mix_bits(cases + hash_rows(truth))
        block_length = None
        if split == "time":
            # Only the first two, such as Brier and AUC, so that adding a score moves no interval.
            main_scores = list(scores.values())[:2]
            blocks = assign_time_blocks(positions, *(score.values for score in main_scores))
            block_length = float(np.ptp(positions) / (blocks.max() + 1))

        def sum_partitions(
            codes: np.ndarray, names: list[str], min_spans: int, sites: list[str] | None = None
        ) -> Totals:
            """Partition by span and by ``codes``, which index ``names`` and any ``sites``."""
            power = _select_span_power(positions, max(min_spans, MAX_PARTITIONS // len(names)))
            span_codes, spans = pd.factorize(np.floor(positions / 2.0**power), sort=True)
            partition_index, cells = pd.factorize(codes * len(spans) + span_codes, sort=True)

            def sum_values(values: np.ndarray) -> list[float]:
                return np.bincount(partition_index, values).tolist()

            def sum_hashes(hashes: np.ndarray) -> list[int]:
                sums = np.zeros(len(cells), dtype=np.uint32)
                np.add.at(sums, partition_index, _truncate_hashes(hashes))
                return sums.tolist()

            return cls(
                split=split,
                power=power,
                group=[names[code] for code in cells // len(spans)],
                site=sites and [sites[code] for code in cells // len(spans)],
                span=spans[cells % len(spans)].astype(np.int64).tolist(),
                n=np.bincount(partition_index).tolist(),
                cases=sum_hashes(cases),
                truth=sum_hashes(truth_hashes),
                events=None if events is None else sum_values(events),
                scores=[
                    PartitionedScore(
                        name=name,
                        better=score.better,
                        values=sum_values(score.values),
                        over=None if score.over is None else sum_values(score.over),
                        needs_all=score.needs_all,
                        exponent=score.exponent,
                    )
                    for name, score in scores.items()
                    if not sites or score.better != "neither" or name == next(iter(scores))
                ],
                format_version=2,
                block_length=block_length,
            )

        totals = sum_partitions(codes, names, MIN_SPANS)
        if site is None:
            return totals
        site_codes, sites = pd.factorize(site, sort=True, use_na_sentinel=False)
        if len(sites) < 2:
            return totals
        pair_codes, pairs = pd.factorize(site_codes * len(names) + codes, sort=True)
        if len(pairs) > MAX_SITE_GROUPS:
            pair_codes, pairs, names = site_codes, np.arange(len(sites)), [POOLED_GROUP]
        by_site = sum_partitions(
            pair_codes,
            [names[pair % len(names)] for pair in pairs],
            MIN_SITE_SPANS,
            [str(sites[pair // len(names)]) for pair in pairs],
        )
        return replace(totals, by_site=by_site)


def compute_per_case_scores(scores: ScoreSet) -> dict[str, PerCase]:
    """Compute each ``Output.TOTALS`` metric that has row values, the main one first."""
    selected = scores.select_scores(Output.TOTALS).values()
    return {
        score.metric.name: PerCase(
            rows.numerator,
            score.metric.better,
            rows.denominator,
            score.metric.needs_all_rows,
            rows.exponent,
        )
        for score in sorted(selected, key=lambda score: not score.metric.is_main)
        if (rows := score.compute_rows())
    }


def compute_event_shares(scores: BinaryScores) -> np.ndarray:
    """Divide the independent event count equally among the rows with a positive outcome."""
    return scores.outcome * (scores.n_independent_events / max(1, scores.n_events))


def hash_rows(*columns: np.ndarray | pd.Categorical) -> np.ndarray:
    """Hash each row to 64 bits, portably. Numbers hash by value, and text after normalization."""
    hashes = np.zeros(len(columns[0]), dtype=np.uint64)
    for column in columns:
        if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
            bits = (column.astype(float) + 0.0).view(np.uint64)  # Adding 0 turns -0 into 0.
        else:
            codes, labels = pd.factorize(column)
            digests = [
                blake2b(normalize_label(str(label)).encode(), digest_size=8) for label in labels
            ]
            numbers = [int(digest.hexdigest(), 16) for digest in digests]
            bits = np.array([*numbers, 0], np.uint64)[codes]  # An empty cell has the code -1.
        hashes = _mix_bits(hashes + _mix_bits(bits))
    return hashes


def _mix_bits(bits: np.ndarray) -> np.ndarray:
    """Apply one SplitMix64 step: each input bit flips about half of the output bits."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)


def _truncate_hashes(hashes: np.ndarray) -> np.ndarray:
    return (hashes >> 32).astype(np.uint32)


def _encode_groups(
    group: np.ndarray | pd.Categorical | None, n: int
) -> tuple[np.ndarray, list[str]]:
    """Return each case's group code, and the group names."""
    if group is not None:
        codes, names = pd.factorize(group, sort=True)
        if len(names) <= MAX_GROUPS:
            return codes, [str(name) for name in names]
    return np.zeros(n, dtype=np.int64), [POOLED_GROUP]


def _select_span_power(positions: np.ndarray, max_spans: int) -> int:
    """Find the smallest ``power`` for which ``positions`` occupy at most ``max_spans`` spans."""
    _, exponent = math.frexp(np.abs(positions).max())
    power = exponent - 48  # Keeps span indices exactly representable in JSON.
    spans = np.floor(np.sort(pd.unique(positions)) / 2.0**power)
    while True:
        spans = spans[np.append(True, spans[1:] != spans[:-1])]
        if len(spans) <= max_spans:
            return power
        spans, power = np.floor(spans / 2), power + 1
