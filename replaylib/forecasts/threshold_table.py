"""Parse user thresholds: literals, or a table of per-site thresholds."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from replaylib.errors import InputError, require
from replaylib.forecasts.thresholds import (
    ALL_SITES,
    NamedThreshold,
    ThresholdKind,
    ThresholdRule,
    split_operator,
)
from replaylib.inputs.column_specs import SITE, ColumnSpec
from replaylib.inputs.names import normalize_column_name, normalize_label
from replaylib.inputs.quantities import UnitConversion
from replaylib.inputs.schema import TableSchema, read_column, read_table
from replaylib.inputs.sources import TableSource
from replaylib.inputs.tables import Table
from replaylib.inputs.unit_detection import UnitRequirement

type ThresholdSource = float | str | TableSource | Sequence[float | str | TableSource]

MAX_THRESHOLDS = 10
_SITE = replace(SITE, dtype="name")
_NAME = ColumnSpec("name", ("level", "category", "label"), "text")
_OPERATOR = ColumnSpec("operator", ("comparison",), "text")
_RULE_COLUMNS: dict[str, ThresholdKind] = {
    **dict.fromkeys(["threshold", "threshold_m3s", "value", "flow", "discharge"], "value"),
    "discharge_m3s": "value",
    "quantile": "quantile",
    "return_period": "return_period",
    "return_period_years": "return_period",
}
_SCHEMA = TableSchema("the thresholds", [_SITE, _NAME, _OPERATOR, *_RULE_COLUMNS])
_SITE_METADATA_PATTERN = re.compile(
    r"(^|_)(id|no|code|name|lat|latitude|lon|longitude|easting|northing|area|elevation|altitude|"
    r"elev|datum|river|year|years|units?|notes?|source|comments?)($|_)"
)


def read_thresholds(source: ThresholdSource | None, *, unit: str = "") -> list[NamedThreshold]:
    """Read the thresholds of ``source`` in order, converting values to ``unit`` if given."""
    if source is None:
        return []
    is_list = isinstance(source, list | tuple | np.ndarray)
    is_rows = is_list and len(source) and all(isinstance(row, Mapping) for row in source)  # type: ignore[arg-type, union-attr]
    thresholds = []
    for item in source if is_list and not is_rows else [source]:  # type: ignore[union-attr]
        rule = ThresholdRule.parse(item) if np.isscalar(item) else None
        if rule is not None:
            thresholds.append(NamedThreshold.from_rule(rule))
        elif np.isscalar(item) and not os.path.isfile(str(item)):  # noqa: PTH113
            forms = (
                "a value, a quantile such as q0.95 or a return period such as 2y, each after any "
                "of >, >=, < and <=; or a file of those"
            )
            raise InputError(f"a threshold is {forms}; got {item!r}, and there is no such file")
        else:
            thresholds += _read_threshold_table(item, unit)
    by_name = {threshold.name: threshold for threshold in thresholds}
    require(len(by_name) <= MAX_THRESHOLDS, f"at most {MAX_THRESHOLDS} thresholds", len(by_name))
    return list(by_name.values())


def _read_threshold_table(source: TableSource, unit: str) -> list[NamedThreshold]:
    """Read long format (a row per site and threshold) or wide (a column per threshold)."""
    table = read_table(source, _SCHEMA)
    kinds = {table.get_header(name): kind for name, kind in _RULE_COLUMNS.items() if name in table}
    known_headers = {table.get_header(name) for name in _SCHEMA.column_names if name in table}
    other_headers = [header for header in table.get_dtype_kinds() if header not in known_headers]
    sites = _read_sites(table, other_headers)
    other_headers = [
        header
        for header in other_headers
        if not _SITE_METADATA_PATTERN.search(normalize_column_name(header))
    ]
    if kinds:
        rows = _read_long_format(table, kinds, other_headers, sites, unit)
    else:
        columns = {
            str(header): _parse_rule_column(table, header, "value", unit)
            for header in other_headers
        }
        rows = [{name: rules[row] for name, rules in columns.items()} for row in range(len(table))]

    by_name: dict[str, dict[str, ThresholdRule]] = {}
    for row, (site, rules_by_name) in enumerate(zip(sites, rows, strict=True)):
        for name, rule in rules_by_name.items():
            if rule and by_name.setdefault(name, {}).setdefault(site, rule) != rule:
                table.raise_cell_error(
                    row, next(iter(kinds), name), f"is a conflicting {name!r} for its site"
                )
    if not by_name:
        raise InputError(f"{table.name}: the table contains no threshold")
    for name, by_site in by_name.items():
        operators = sorted({rule.operator.value for rule in by_site.values()})
        rule_text = f"{table.name}: the threshold {name!r} must have one operator at all sites"
        require(len(operators) == 1, rule_text, operators)
    return [
        NamedThreshold(name, dict.fromkeys(sites) | by_site) for name, by_site in by_name.items()
    ]


def _read_sites(table: Table, other_headers: Sequence[str]) -> list[str]:
    if _SITE in table:
        return [normalize_label(site) for site in read_column(table, _SITE)]
    for header in other_headers:
        names = set(table.read_strings(header))
        is_text = not table.is_mostly_numeric(header) and not any(_parse_cells(table, header))
        if len(names) > 1 and (
            is_text or _SITE_METADATA_PATTERN.search(normalize_column_name(header))
        ):
            raise InputError(
                f"{table.name}: if {header} names the site, rename it to site; if not, remove it"
            )
    return [ALL_SITES] * len(table)


def _read_long_format(
    table: Table,
    kinds: dict[str, ThresholdKind],
    other_headers: Sequence[str],
    sites: Sequence[str],
    unit: str,
) -> list[dict[str, ThresholdRule | None]]:
    """Read one threshold per row. A return period or quantile beside a value only names it."""
    if "value" not in kinds.values():
        numeric = [header for header in other_headers if table.is_mostly_numeric(header)]
        if len(numeric) > 1:
            raise InputError(f"{table.name}: rename one of {', '.join(numeric)} to threshold")
        kinds = {numeric[0]: "value", **kinds} if numeric else kinds
    values = [header for header, kind in kinds.items() if kind == "value"]
    if len(values) > 1:
        raise table.create_ambiguity_error("threshold", values)
    columns = [_parse_rule_column(table, header, kind, unit) for header, kind in kinds.items()]
    rows: list[dict[str, ThresholdRule | None]] = []
    count_by_site: Counter[str] = Counter()
    for site, name, *cells in zip(sites, read_column(table, _NAME), *columns, strict=True):
        rules = [rule for rule in cells if rule]
        count_by_site[site] += 1
        is_named_by_rule = len(rules) > 1 or (rules and rules[0].kind == "return_period")
        if not name and is_named_by_rule:
            name = str(rules[-1]._replace(explicit_operator=rules[0].explicit_operator))
        name = name or f"threshold {count_by_site[site]}"
        rows.append({name: next(iter(rules), None)})
    return rows


def _parse_cells(table: Table, header: str) -> list[ThresholdRule | None]:
    """Parse each cell of column ``header``; ``None`` if it has no rule syntax."""
    rules = []
    for row, cell in enumerate(table.read_strings(header)):
        try:
            rules.append(ThresholdRule.parse(cell))
        except InputError as error:
            table.raise_cell_error(row, header, f"is not a valid threshold: {error}")
    return rules


def _parse_rule_column(
    table: Table, header: str, kind: ThresholdKind, unit: str
) -> list[ThresholdRule | None]:
    """Parse column ``header`` to rules. A cell may use any rule syntax, such as ``<q0.05``."""
    rules = _parse_cells(table, header)
    operators = [rule.explicit_operator if rule else None for rule in rules]
    is_number = np.array(
        [
            bool(cell) and (rule is None or rule.kind == "value")
            for cell, rule in zip(table.read_strings(header), rules, strict=True)
        ],
        dtype=bool,
    )
    has_operator = np.array([operator is not None for operator in operators], dtype=bool)
    numbers = np.where(
        has_operator,
        [rule.number if rule else np.nan for rule in rules],
        table.read_numbers_in_rows(header, is_number & ~has_operator),
    )
    if kind == "value" and unit:
        numbers = UnitConversion.from_column(table, header, UnitRequirement(unit)).convert_values(
            numbers
        )
    for row in np.flatnonzero(is_number).tolist():
        try:
            rules[row] = ThresholdRule.from_number(kind, numbers[row])
        except InputError as error:
            table.raise_cell_error(row, header, f"is not a valid threshold: {error}")
    for row, text in enumerate(read_column(table, _OPERATOR)):
        operator, remainder = split_operator(text or "")
        if remainder:
            table.raise_cell_error(row, _OPERATOR.name, "is not one of >, >=, < and <=")
        if operator and operators[row] not in (None, operator):
            table.raise_cell_error(row, header, f"conflicts with the row's operator {operator}")
        if rule := rules[row]:
            rules[row] = rule._replace(explicit_operator=operator or operators[row])
    return rules
