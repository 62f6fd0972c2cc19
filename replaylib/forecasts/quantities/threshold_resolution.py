"""Resolve threshold rules to a value for each forecast."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from replaylib.forecasts.levels import OrdinalScale
from replaylib.forecasts.pairing import QuantityPairs
from replaylib.forecasts.thresholds import NamedThreshold
from replaylib.stats.exceedance import Operator


class ResolvedThresholds(NamedTuple):
    """The fields of an ``Evaluation`` that describe its thresholds, in ascending order."""

    thresholds: dict[str, np.ndarray]
    operators: dict[str, Operator]
    level_names: list[str]
    water_year_starts: dict[str, dict[str, str]]


def resolve_thresholds(
    pairing: QuantityPairs, thresholds: Sequence[NamedThreshold], scale: OrdinalScale | None
) -> ResolvedThresholds:
    """Compute ``thresholds`` from each site's record, or take the boundaries of ``scale``."""
    observations, n_rows = pairing.observations, len(pairing.position)
    if scale is not None:
        upper_levels = enumerate(scale.names[1:], start=scale.first_number + 1)
        values = {name: np.full(n_rows, float(number)) for number, name in upper_levels}
        return ResolvedThresholds(values, {}, list(scale.names), {})
    series, names = observations.series_index[pairing.position], pairing.table.site_names
    used_series = np.flatnonzero(np.bincount(series))
    by_series = np.full((len(thresholds), used_series[-1] + 1), np.nan)
    water_year_starts: dict[str, dict[str, str]] = {}
    for number in used_series.tolist():
        rows, site = observations.get_series_slice(number), names[number % len(names)]
        record = observations.valid_time[rows], observations.value[rows]
        for index, threshold in enumerate(thresholds):
            if rule := threshold.get_rule(site):
                by_series[index, number], year_start = rule.compute_threshold(*record, site=site)
                if year_start:
                    water_year_starts.setdefault(threshold.name, {})[site] = year_start
    bounds = by_series[:, used_series]
    for index, threshold in enumerate(thresholds):
        bounds[index] = threshold.operator.compute_bound(bounds[index])
    order = np.argsort(bounds[:, np.isnan(bounds).sum(axis=0).argmin()], kind="stable")
    is_ascending = len(thresholds) > 0 and (np.diff(bounds[order], axis=0) > 0).all()
    operators = {thresholds[index].name: thresholds[index].operator for index in order}
    return ResolvedThresholds(
        {thresholds[index].name: by_series[index, series] for index in order},
        operators,
        _name_levels(operators) if is_ascending else [],
        water_year_starts,
    )


def _name_levels(operators: dict[str, Operator]) -> list[str]:
    """Name the intervals between ascending thresholds; none if low and high events overlap."""
    lower = [name for name, operator in operators.items() if operator.is_lower_tail]
    upper = [name for name in operators if name not in lower]
    if [*lower, *upper] != list(operators):
        return []
    if lower:
        return [*lower, "neither" if upper else f"not {lower[-1]}", *upper]
    is_plain_name = operators[upper[0]] is Operator.GREATER_EQUAL and upper[0][0] != ">"
    return [f"{'under' if is_plain_name else 'not'} {upper[0]}", *upper]
