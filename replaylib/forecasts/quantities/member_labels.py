"""Tell ensemble members, quantiles and summaries apart by their labels.

A label is a cell of the column ``member`` or ``quantile``, or the header of a column of values.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from replaylib.inputs.names import normalize_column_name

_NUMBER = r"(?P<number>\d+([._,]\d+)?|\.\d+)"
_UNIT_SUFFIX = r"([\s_(\[].*)?"
_QUANTILE_PATTERNS = [
    re.compile(
        rf"(.*[\W_])?(q|p|(?P<word>pct|perc|percentile|quantile))[\W_]?{_NUMBER}{_UNIT_SUFFIX}"
    ),
    re.compile(rf"(.*?[\s_])??{_NUMBER}\s?(?P<word>%|th|st|nd|rd){_UNIT_SUFFIX}"),
    re.compile(rf"(?P<word>x){_NUMBER}\."),  # R saves the header 10% as X10.
    re.compile(r"(?P<number>0?[.,]\d+)(?P<word>)"),
]
_CENTRE = r"mean|avg|average|median"
_CENTRE_PATTERN = re.compile(rf"(^|_)(ens|ge)?({_CENTRE})($|_)")
_SUMMARY_PATTERN = re.compile(
    rf"(^|_)(ens|ge)?({_CENTRE}|spr(ead)?|std(ev|dev)?|sd|deviation|var(iance)?|iqr|range|obs(erved)?|"
    r"(min|max)(imum)?)($|_)"
)
_CONTROL_PATTERN = re.compile(r"(^|_)(control|ctrl|cf|(ge)?c0+)($|_)")


class LabelRoles(NamedTuple):
    """The labels that are scored.

    Attributes:
        used: their indices, in the order of ``quantile_levels`` if they are quantiles.
        quantile_levels: ascending; empty unless they are quantiles.
    """

    used: list[int]
    quantile_levels: tuple[float, ...] = ()


def is_control(label: str) -> bool:
    """Return whether ``label`` names the unperturbed member of an ensemble."""
    return bool(_CONTROL_PATTERN.search(normalize_column_name(label)))


def is_summary(label: str) -> bool:
    """Return whether ``label`` names a statistic of the members, such as their mean or spread."""
    return bool(_SUMMARY_PATTERN.search(normalize_column_name(label)))


def classify_labels(labels: Sequence[str], *, are_quantiles: bool = False) -> LabelRoles:
    """Select the members among ``labels``; without any, the quantiles; or else the mean.

    With ``are_quantiles``, bare numbers are quantile levels too, and nothing is a member.

    >>> classify_labels(["1", "2", "mean", "spread", "q0.9"])
    LabelRoles(used=[0, 1], quantile_levels=())
    >>> classify_labels(["p90", "median", "p10"])
    LabelRoles(used=[2, 1, 0], quantile_levels=(0.1, 0.5, 0.9))
    >>> classify_labels(["c00", "p01", "p02"])
    LabelRoles(used=[0, 1, 2], quantile_levels=())
    """
    names = [normalize_column_name(label) for label in labels]
    summaries = {index for index, label in enumerate(labels) if is_summary(label)}
    candidates = {
        index: f"pct{label}" if are_quantiles and _is_number(label) else label
        for index, label in enumerate(labels)
        if index not in summaries and not is_control(label)
    }
    if sorted(names[index] for index in candidates) == ["q1", "q3"]:  # Quartiles.
        candidates = {index: f"pct{25 * int(names[index][1])}" for index in candidates}
    levels = _parse_levels(candidates)
    members = [i for i in range(len(labels)) if i not in levels and i not in summaries]
    if members and not are_quantiles:
        return LabelRoles(members)
    if not levels:
        return LabelRoles([i for i in sorted(summaries) if _CENTRE_PATTERN.search(names[i])][:1])
    medians = {index: 0.5 for index in summaries if "median" in names[index].split("_")}
    by_level = {level: index for index, level in (medians | levels).items() if 0 < level < 1}
    return LabelRoles([by_level[level] for level in sorted(by_level)], tuple(sorted(by_level)))


def _is_number(label: str) -> bool:
    return bool(re.fullmatch(_NUMBER, label))


def _parse_levels(labels: Mapping[int, str]) -> dict[int, float]:
    """Return the level of each quantile among ``labels``, by index.

    Members may be named ``p1``, ``p2`` and so on. Such labels are quantiles only if they have
    decimals, or their numbers are far from consecutive.
    """
    matches = {
        index: match
        for index, label in labels.items()
        for pattern in _QUANTILE_PATTERNS
        if (match := pattern.fullmatch(label.strip().lower()))
    }
    texts = {index: re.sub("[_,]", ".", match["number"]) for index, match in matches.items()}
    numbers = [float(text) for text in texts.values()]
    if not numbers or max(numbers) >= 1000:
        return {}
    is_explicit = any(matches[i]["word"] is not None or "." in text for i, text in texts.items())
    is_sparse = np.ptp(numbers) >= 2 * len(numbers) or len(numbers) == 1 < numbers[0]
    if not (is_explicit or is_sparse):
        return {}

    def get_scale(text: str) -> int:
        is_per_mille = max(numbers) > 100 and re.fullmatch(r"\d{3}", text)  # As q025 beside q975.
        return 1000 if is_per_mille else 100 if max(numbers) > 1 else 1

    return {index: round(float(text) / get_scale(text), 6) for index, text in texts.items()}
