"""Merge the series of one site from several tables into one series in one time zone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from replaylib.errors import InputError, format_argument
from replaylib.hindcast.forcing.arrivals import IrregularObservations, add_irregular_observations
from replaylib.hindcast.forcing.columns import QUANTITIES
from replaylib.hindcast.forcing.series import MAX_STEPS, Forcing, infer_utc_offset
from replaylib.inputs import time_utils
from replaylib.inputs.cell_methods import VariableMeaning
from replaylib.inputs.cells import natural_sort_key
from replaylib.inputs.names import normalize_label
from replaylib.stats.aggregation import SUM_DECIMALS

_MIN_COVERAGE = 0.75  # Fraction of fine steps per coarse step. A sum needs all.


def join_forcings(
    tables: Sequence[list[Forcing]],
    irregular_tables: Sequence[list[IrregularObservations]],
    column_errors: Mapping[str, str],
) -> tuple[list[Forcing], dict[int, int]]:
    """Merge ``tables`` and ``irregular_tables`` by site.

    Return the series and, by table index, the UTC offset assumed for dates that state none. All
    sites get the same columns: those in which at least one site has a value. A column of
    ``column_errors`` is omitted even where another table has it, as it would have gaps.
    """
    by_site: dict[str, list[tuple[int, Forcing]]] = {}
    for table_index, series in enumerate(tables):
        quantities = series[0].columns.keys() & QUANTITIES
        others = [other for other in tables if other[0].columns.keys() & QUANTITIES != quantities]
        _check_site_is_shared(series, [*chain(*others)])
        for site in series:
            by_site.setdefault(normalize_label(site.site), []).append((table_index, site))

    joined, assumed_offsets = [], {}
    for name in sorted(by_site, key=natural_sort_key):
        stated_timezones = [part.clock for _, part in by_site[name] if part.clock.offsets]
        parts = []
        for table_index, part in by_site[name]:
            if stated_timezones and not part.clock.offsets:
                offset = min(infer_utc_offset(part.clock, other) for other in stated_timezones)
                part, assumed_offsets[table_index] = part.localize(offset), offset
            parts.append(part)
        joined.append(merge_site_series(parts))
    for observations in irregular_tables:
        _check_site_is_shared(observations, joined)
    all_observations = [*chain(*irregular_tables)]
    joined = [add_irregular_observations(site, all_observations) for site in joined]
    return _align_columns(joined, column_errors), assumed_offsets


def _check_site_is_shared(
    parts: Sequence[Forcing | IrregularObservations], others: Sequence[Forcing]
) -> None:
    """Raise if there are ``others``, and none of them is at a site of ``parts``."""
    sites = {normalize_label(part.site) for part in parts}
    if others and sites.isdisjoint(normalize_label(other.site) for other in others):
        raise InputError(
            f"{parts[0].clock.source} has the site {parts[0].site!r} and {others[0].clock.source} "
            f"{others[0].site!r}, and they share none; give them the same names or, for tables "
            f"without a column 'site', pass {format_argument('site', 'NAME')}"
        )


def _align_columns(series: list[Forcing], column_errors: Mapping[str, str]) -> list[Forcing]:
    names = [
        name
        for name in dict.fromkeys(name for site in series for name in site.columns)
        if name not in column_errors
        and not all(np.isnan(site.columns.get(name, np.nan)).all() for site in series)
    ]
    if not names:
        empty_error = f"{series[0].clock.source}: every numeric column is empty"
        raise InputError(next(iter(column_errors.values()), empty_error))
    return [replace(_select_columns(site, names), column_errors=column_errors) for site in series]


def _select_columns(site: Forcing, names: Sequence[str]) -> Forcing:
    all_nan = np.full(len(site), np.nan)
    return replace(site, columns={name: site.columns.get(name, all_nan) for name in names})


def merge_site_series(parts: list[Forcing]) -> Forcing:
    """Merge ``parts`` at their longest step.

    Each value goes to the step in which its own step ends, so none becomes available earlier.
    """
    if len(parts) == 1:
        return parts[0]
    step = max(part.step for part in parts)
    coarse = [part for part in parts if part.step == step]
    reference = min(
        coarse,
        key=lambda candidate: max((candidate.start - other.start) % step for other in coarse),
    )
    first_steps = [(part.start + part.step - 1 - reference.start) // step for part in parts]
    start = reference.start + step * min(first_steps)
    positions = [(part.times + part.step - 1 - start) // step for part in parts]
    step_count = max(int(part_positions[-1]) for part_positions in positions) + 1
    if step_count > MAX_STEPS:
        raise InputError(f"{reference.site}: together the tables span over {MAX_STEPS:,} steps")

    meanings = {name: meaning for part in parts for name, meaning in part.meanings.items()}
    joined = replace(
        reference, site=parts[0].site, start=start, columns={}, delays_s={}, meanings=meanings
    )
    source_by_column: dict[str, str] = {}
    for part, position in zip(parts, positions, strict=True):
        if step % part.step:
            raise InputError(
                f"{part.clock.source} has steps of {part.step / time_utils.HOUR:g} h, which do not "
                f"divide those of {reference.clock.source}, {step / time_utils.HOUR:g} h"
            )
        for name, values in part.columns.items():
            aggregated = _aggregate_steps(
                values, part.meanings[name], position, step_count, per_step=step // part.step
            )
            joined_name = _add_column(joined, name, aggregated, source_by_column, part.clock.source)
            if name in part.delays_s:  # A coarse step arrives when its last value does.
                delays_s = joined.delays_s.setdefault(joined_name, np.zeros(step_count))
                arrival = part.times + part.step + part.delays_s[name]
                step_end = start + (position + 1) * step
                np.maximum.at(delays_s, position, np.where(np.isnan(values), 0, arrival - step_end))
    return joined


def _aggregate_steps(
    values: np.ndarray,
    meaning: VariableMeaning,
    positions: np.ndarray,
    step_count: int,
    *,
    per_step: int,
) -> np.ndarray:
    """Aggregate ``values`` into coarser steps by their cell method, or else by their mean."""
    has_value, method = ~np.isnan(values), meaning.cell_method
    values, positions = values[has_value], positions[has_value]
    count = np.bincount(positions, minlength=step_count)
    if method in {"max", "min"}:
        aggregated = np.full(step_count, np.nan)
        (np.fmax if method == "max" else np.fmin).at(aggregated, positions, values)
    elif meaning.is_direction and per_step > 1:
        vectors = np.zeros(step_count, complex)
        np.add.at(vectors, positions, np.exp(1j * np.radians(values)))
        aggregated = np.angle(vectors, deg=True).round(SUM_DECIMALS) % 360
    else:
        total = np.bincount(positions, values, step_count)
        aggregated = total if method == "sum" else total / count.clip(1)
    min_count = per_step if method == "sum" else _MIN_COVERAGE * per_step
    return np.where(count >= min_count, aggregated, np.nan)


def _add_column(
    joined: Forcing, name: str, values: np.ndarray, source_by_column: dict[str, str], source: str
) -> str:
    """Add column ``name`` to ``joined``, and return the name under which it is stored.

    Two tables with the same quantity fill each other's gaps, and must agree where they overlap.
    """
    existing = joined.columns.get(name, values)
    differs = np.abs(existing - values) > 1e-6 * np.abs(values) + 1e-9
    if differs.any() and name in QUANTITIES:
        step = int(differs.argmax())
        raise InputError(
            f"{source_by_column[name]} and {source} both give {name} for {joined.site} at "
            f"{time_utils.format_time(joined.start + step * joined.step)}: {existing[step]:g} and "
            f"{values[step]:g}; remove it from one table, or rename one of the columns"
        )
    if differs.any():  # Unrelated columns with one name, such as each station's elevation.
        return _add_column(joined, f"{name}_2", values, source_by_column, source)
    joined.columns[name] = np.where(np.isnan(existing), values, existing)
    source_by_column.setdefault(name, source)
    return name
