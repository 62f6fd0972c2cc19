"""Known forcing quantities, detection of the column that holds each, and reading of values."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from replaylib.errors import InputError
from replaylib.hindcast.forcing.series import DISCHARGE, PRECIP, TEMP, WIND
from replaylib.inputs import unit_detection
from replaylib.inputs.cell_methods import VariableMeaning, describe_meaning
from replaylib.inputs.column_specs import ColumnSpec
from replaylib.inputs.column_summary import ColumnSegment, ColumnSummary, get_source_name
from replaylib.inputs.names import normalize_column_name
from replaylib.inputs.reading import format_reading_hint
from replaylib.inputs.tables import Table
from replaylib.inputs.time_utils import CellMethod
from replaylib.inputs.unit_detection import UnitRequirement

TEMP_MIN, TEMP_MAX = "temp_min_c", "temp_max_c"
_EXTREMES = {"max", "min"}
_AIR_TEMPERATURE_PATTERN = (
    r"(2m_)?(air_)?(temp|temperature?|t|t2m|tas|tair)(_air)?(_2m|_at_2_meters)?"
)


class QuantitySpec(NamedTuple):
    """Unit, valid range and header patterns of a forcing quantity.

    Attributes:
        header_patterns: regexes for a normalized header without its unit, in order of preference.
        needs_unit: whether a matching header must state a unit, as no check detects a wrong one.
        synonyms: other canonical names of the quantity.
        standard_names: its CF standard names, which identify a column that no pattern matches.
        cell_method: how a value summarizes its step, unless the table states that.
    """

    unit_requirement: UnitRequirement
    min_value: float
    max_value: float
    header_patterns: tuple[str, ...]
    needs_unit: bool = False
    synonyms: tuple[str, ...] = ()
    standard_names: tuple[str, ...] = ()
    cell_method: CellMethod = "mean"


def _build_temperature_spec(
    statistic: str, abbreviation: str, *extra_patterns: str, method: CellMethod
) -> QuantitySpec:
    header_patterns = (
        rf"{_AIR_TEMPERATURE_PATTERN}_?({statistic})|({statistic})_?(daily_)?{_AIR_TEMPERATURE_PATTERN}|{abbreviation}",
        *extra_patterns,
    )
    synonyms = (f"t{method}_c", f"temp_{method}", f"temp_c_{method}") if method != "mean" else ()
    return QuantitySpec(
        UnitRequirement("degC"),
        min_value=-95,
        max_value=60,
        header_patterns=header_patterns,
        synonyms=synonyms,
        standard_names=("air_temperature",),
        cell_method=method,
    )


QUANTITIES = {
    PRECIP: QuantitySpec(
        UnitRequirement("mm", is_water=True),
        # Packing leaves tiny negative totals, and -0.1 may mark a trace. They become 0.
        min_value=-0.1,
        max_value=2000,
        header_patterns=(
            r"(total_|daily_)?(precip(itation)?|prcp|prec|ppt|prectot(corr)?|niederschlag)"
            r"(_(sum|total|amount|increment|corrected))?|tp|pr|rrr?",
            r"(total_|daily_)?rain(fall)?(_(sum|total|amount))?",
        ),
        standard_names=(
            "precipitation_amount",
            "precipitation_flux",
            "lwe_thickness_of_precipitation_amount",
            "lwe_precipitation_rate",
        ),
        cell_method="sum",
    ),
    TEMP: _build_temperature_spec(
        "mean|avg|ave|average", "tg", rf"(?!t$){_AIR_TEMPERATURE_PATTERN}|t2", method="mean"
    ),
    TEMP_MIN: _build_temperature_spec("min|minimum", "tn", method="min"),
    TEMP_MAX: _build_temperature_spec("max|maximum", "tx", method="max"),
    DISCHARGE: QuantitySpec(
        UnitRequirement("m3/s", is_water=True),
        min_value=0,
        max_value=1e6,
        header_patterns=(
            r"(river_|mean_|observed_)?(discharge|(stream_?)?flow|abfluss|q_?(obs)?)(_mean)?",
        ),
        needs_unit=True,
        standard_names=("water_volume_transport_in_river_channel",),
    ),
    WIND: QuantitySpec(
        UnitRequirement("m/s"),
        min_value=0,
        max_value=120,
        header_patterns=(
            r"(mean_)?wind(_?speed)?(_10m|_at_10_meters)?(_mean|_avg)?|ws(10m)?|awnd|sfcwind",
        ),
        needs_unit=True,
        standard_names=("wind_speed",),
    ),
}


def alias_quantity_columns(table: Table, *, allow_unitless_flow: bool = False) -> None:
    """Alias each quantity's column in ``table`` to its canonical name.

    Data providers' names are recognised, except in a table that has both ``precip_mm`` and
    ``temp_c``: there, a ``q`` or ``wind`` column stays an extra column. With
    ``allow_unitless_flow``, so does a ``flow`` that states no unit.
    """
    has_canonical_names = PRECIP in table and TEMP in table
    for name, quantity in QUANTITIES.items():
        spec = ColumnSpec(name, quantity.synonyms)
        only_flow = has_canonical_names and quantity.needs_unit
        header = table.get_header(spec) if spec in table else _find_header(table, name, only_flow)
        if header is not None:
            for alias in spec.names:
                table.map_column(alias, header)
    if DISCHARGE not in table:
        _resolve_discharge_column(table, allow_unitless_flow)


def _find_header(table: Table, name: str, only_flow: bool) -> str | None:
    """Return the header of the quantity ``name``: by its patterns, else its standard names."""
    quantity, requirement = QUANTITIES[name], QUANTITIES[name].unit_requirement
    user_has_unit = name in map(normalize_column_name, table.reading.units or {})
    mapped_headers = {
        header for column in table.reading.columns or {} for header in table.find_headers(column)
    }
    headers = [
        header
        for header in table.get_dtype_kinds()
        if header not in mapped_headers
        and (not only_flow or user_has_unit or _is_flow_header(header))
    ]
    for pattern in quantity.header_patterns:
        matches = [h for h in headers if _matches_header_pattern(table, h, pattern, requirement)]
        if quantity.needs_unit and not user_has_unit:
            matches = [
                header
                for header in matches
                if table.get_user_unit(header)
                or unit_detection.detect_unit(table.raw_table, header, requirement)
            ]
        if len(matches) > 1 and name not in {TEMP_MIN, TEMP_MAX, WIND}:
            raise table.create_ambiguity_error(name, matches)
        if len(matches) == 1:
            return matches[0]
    matches = [header for header in headers if _matches_standard_name(table, header, quantity)]
    return matches[0] if len(matches) == 1 else None


def _matches_standard_name(table: Table, header: str, quantity: QuantitySpec) -> bool:
    """Match the standard name of ``header``. The cell method tells a maximum from a mean."""
    standard_name = table.raw_table.attributes.get(header, {}).get("standard_name")
    if standard_name not in quantity.standard_names:
        return False
    method = describe_meaning(table, header, role=header, unit="").cell_method
    return method == quantity.cell_method or _EXTREMES.isdisjoint({method, quantity.cell_method})


def _matches_header_pattern(
    table: Table, header: str, pattern: str, unit_requirement: UnitRequirement
) -> bool:
    """Match ``pattern`` to ``header`` or its description; prefix first, to avoid loading pint."""
    texts = [(header, unit_detection.split_header)]
    texts += [
        (text, unit_detection.split_description)
        for text in unit_detection.iter_descriptions(table.raw_table, header)
    ]
    return any(
        re.match(pattern, normalize_column_name(text))
        and re.fullmatch(pattern, split(text, unit_requirement)[0])
        for text, split in texts
    )


def _is_flow_header(header: str) -> bool:
    return normalize_column_name(header).startswith(("dischar", "flow"))


def _resolve_discharge_column(table: Table, allow_unitless_flow: bool) -> None:
    """Alias the only flow-like header as the discharge; raise unless it has a flow unit."""
    flow_headers = [
        header
        for header in table.get_dtype_kinds()
        if _is_flow_header(header) and table.is_mostly_numeric(header)
    ]
    unit_requirement = UnitRequirement("m3/s")
    if len(flow_headers) == 1 and unit_requirement.accepts_unit(
        unit_detection.detect_unit(table.raw_table, flow_headers[0], unit_requirement)
    ):
        table.map_column(DISCHARGE, flow_headers[0])
    elif flow_headers and not allow_unitless_flow:
        hint = format_reading_hint(columns={DISCHARGE: flow_headers[0]}, units={DISCHARGE: "UNIT"})
        raise InputError(
            f"{table.name}: is {flow_headers[0]!r} the discharge, and in what unit? If it is, pass "
            f"{hint}. "
            "If it is not, give it another name"
        )


def describe_column(table: Table, header: str) -> VariableMeaning:
    """Resolve the meaning of column ``header``, as it is after any unit conversion.

    Raises:
        InputError: if precipitation is stated to be a maximum or a minimum.
    """
    role = next((name for name in QUANTITIES if header in table.find_headers(name)), None)
    unit = table.get_unit(header) if role is None else ""
    meaning = describe_meaning(table, header, role=role or normalize_column_name(header), unit=unit)
    if role is None:
        return meaning
    method = meaning.cell_method
    if role == PRECIP and method in _EXTREMES:
        raise InputError(
            f"{table.name}: {header} has the cell method {method}, but {PRECIP} must be a total "
            "or a rate; map another column to it"
        )
    # Unit conversion turns a rate of precipitation into a total, and a depth of runoff into a rate.
    if role == PRECIP or method in {None, "sum"}:
        method = QUANTITIES[role].cell_method
    return meaning._replace(cell_method=method, is_direction=False)


def find_extra_headers(table: Table, used_headers: Collection[str]) -> dict[str, str]:
    """Return the other numeric columns' headers, by normalized name."""
    headers: dict[str, str] = {}
    for header in table.get_dtype_kinds():
        name = normalize_column_name(header)
        if name and header not in used_headers and table.is_mostly_numeric(header):
            headers.setdefault(name, header)
    return headers


@dataclass
class ValueColumns:
    """The numeric columns of ``table``, unconverted. Each mapping is keyed by column name.

    Attributes:
        headers: the header of each column, readable or not.
        quantities: the names of the readable columns that are known quantities.
        values: one value for each row.
        meanings: the cell method of each of ``values``.
        errors: why a column is unreadable. It stops a hindcast only if that uses the column.
    """

    table: Table
    headers: dict[str, str] = field(default_factory=dict)
    quantities: list[str] = field(default_factory=list)
    values: dict[str, np.ndarray] = field(default_factory=dict)
    meanings: dict[str, VariableMeaning] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_table(cls, table: Table, key_headers: Collection[str]) -> ValueColumns:
        """Read the known quantities, and then every other numeric column but ``key_headers``.

        The minimum and maximum temperature are known quantities only if the mean has gaps.
        """
        columns = cls(table)
        for name in (PRECIP, TEMP, DISCHARGE, WIND):
            if name in table:
                columns._read_column(name, name, is_measurement=True)
        has_mean_gaps = np.isnan(columns.values.get(TEMP, np.nan)).any()
        if has_mean_gaps and TEMP_MIN in table and TEMP_MAX in table:
            for name in (TEMP_MIN, TEMP_MAX):
                columns._read_column(name, name, is_measurement=True)
        columns.quantities = [*columns.values]
        used_headers = {*key_headers, *columns.headers.values()}
        for name, header in find_extra_headers(table, used_headers).items():
            if name not in columns.headers:
                columns._read_column(name, header, is_measurement=False)
        return columns

    def _read_column(self, name: str, column: str, *, is_measurement: bool) -> None:
        header = self.headers[name] = self.table.get_header(column)
        try:
            self.meanings[name] = describe_column(self.table, header)
            self.values[name] = self.table.read_numbers(column, is_measurement=is_measurement)
        except InputError as error:
            if is_measurement and name != WIND:  # The issue times and the baselines use these.
                raise
            self.errors[name] = str(error)

    def describe_errors(self) -> list[ColumnSummary]:
        """Describe each unreadable column, for the report."""
        return [
            ColumnSummary(
                source=get_source_name(self.table),
                header=str(self.headers[name]),
                name=name,
                description=error.removeprefix(self.table.name).lstrip(",: ").partition("; ")[0],
                segments=[ColumnSegment(pd.Categorical(["unreadable; not used"]), None)],
            )
            for name, error in self.errors.items()
        ]
