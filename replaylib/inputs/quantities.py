"""Conversion of a numeric column to a required unit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from replaylib.errors import InputError
from replaylib.inputs import unit_detection, units
from replaylib.inputs.reading import format_reading_hint
from replaylib.inputs.tables import Table
from replaylib.inputs.unit_detection import UnitRequirement

_UNIT_COLUMNS = ("unit", "units", "unit_of_measure")
_DELTA_PREFIX = "delta_"  # As in delta_degC: a rise of 9 °F is one of 5 °C.
_DISPLAY_UNITS = {"degC": "°C", "m3/s": "m³/s", "m2": "m²", "deg": "°"}


@dataclass(frozen=True)
class UnitConversion:
    """The unit conversion of one column.

    Attributes:
        table: the table that contains the column.
        column: the canonical column name.
        requirement: the target unit.
        source_unit: the unit declared by the user or the table; empty if there is none.
        is_user_specified: whether ``source_unit`` comes from the user.
    """

    table: Table
    column: str
    requirement: UnitRequirement
    source_unit: str
    is_user_specified: bool

    @classmethod
    def from_column(cls, table: Table, column: str, requirement: UnitRequirement) -> UnitConversion:
        """Take the source unit from the user, else the column's metadata, else a unit column."""
        user_unit = table.get_user_unit(column)
        unit = user_unit or unit_detection.detect_unit(
            table.raw_table, table.get_header(column), requirement
        )
        return cls(
            table,
            column,
            requirement,
            unit or _read_unit_column(table, requirement),
            bool(user_unit),
        )

    @property
    def display_unit(self) -> str:
        """The target unit, formatted for display."""
        return _DISPLAY_UNITS.get(self.requirement.unit, self.requirement.unit)

    @property
    def is_converted(self) -> bool:
        """Whether the column has a declared unit that differs from the required unit."""
        return bool(self.source_unit) and units.parse_unit(self.source_unit) != units.parse_unit(
            self.requirement.unit
        )

    @property
    def description(self) -> str:
        """The conversion as text, such as "cfs → m³/s"."""
        target_unit = self.display_unit
        if not self.source_unit:
            return f"none stated; taken as {target_unit}"
        return f"{self.source_unit} → {target_unit}" if self.is_converted else target_unit

    def convert_values(
        self, values: np.ndarray, *, step_s: int | None = None, area_km2: float | None = None
    ) -> np.ndarray:
        """Convert ``values`` of the column. Water amounts need the time step ``step_s``.

        Raises:
            InputError: if the source unit cannot be converted, or needs ``area_km2``.
        """
        if not self.source_unit:
            return values
        step_s = step_s if self.requirement.is_water else None
        try:
            return units.convert_units(
                values, self.source_unit, self.requirement.unit, step_s=step_s, area_km2=area_km2
            )
        except units.UnitError as error:
            hint = (
                f"give its area, as in {format_reading_hint(area_km2=503)}"
                if isinstance(error, units.MissingAreaError)
                else f"specify the correct unit, as in {self.format_unit_hint()}"
            )
            raise InputError(
                f"{self.table.name}, column {self.table.get_header(self.column)}: "
                f"the unit {self.source_unit!r} {error}; {hint}"
            ) from None

    def format_unit_hint(self) -> str:
        """Format the option that declares this column's unit, for an error message."""
        return format_reading_hint(units={str(self.column): "UNIT"})

    def validate_range(
        self, values: np.ndarray, low: float, high: float, rows: np.ndarray | None = None
    ) -> None:
        """Reject ``values`` outside ``low`` to ``high``. ``rows`` gives their table rows."""
        is_outside = (values < low) | (values > high)
        if not is_outside.any():
            return
        first_index = int(is_outside.argmax())
        cause = f"is outside {np.round(low):z.0f} to {high:g} {self.display_unit}"
        if self.is_converted:
            cause = f"in {self.source_unit} {cause}"
        cause += f"; if it is in another unit, pass {self.format_unit_hint()}, and if it is a code "
        cause += f"for no value, {format_reading_hint(missing={str(self.column): 'CODE'})}"
        self.table.raise_cell_error(
            first_index if rows is None else rows[first_index], self.column, cause
        )


def _read_unit_column(table: Table, requirement: UnitRequirement) -> str:
    """Return a unit column's value if it meets ``requirement``. All rows must have that unit."""
    for name in _UNIT_COLUMNS:
        if name in table:
            text = table.get_nonmissing_text(name)
            unit = next(filter(requirement.accepts_unit, text.unique()[:100]), "")
            if unit:
                is_different = (text != unit).reindex(range(len(table)), fill_value=False)
                table.reject_rows(
                    is_different, name, f"differs from the unit {unit} of other rows; use one unit"
                )
                return unit
    return ""


def scope_user_units(tables: Sequence[Table]) -> None:
    """Apply a user's unit only to the ``tables`` that declare none, if others do declare one."""
    for name, unit in (tables[0].reading.units or {}).items():
        headers = {
            table: table.get_header(name) for table in tables if len(table.find_headers(name)) == 1
        }
        requirement = UnitRequirement(unit, is_water=True)
        declaring = {
            table: header
            for table, header in headers.items()
            if len(headers) > 1 and unit_detection.detect_unit(table.raw_table, header, requirement)
        }
        if len(declaring) < len(headers):
            for table, header in declaring.items():
                table.user_unit_exemptions.add(header)


def read_quantity(
    table: Table, column: str, unit: str, *, low: float = -np.inf, high: float = np.inf
) -> np.ndarray:
    """Read ``column``, convert it to ``unit``, and check that it is within ``low`` to ``high``.

    Raises:
        InputError: if a cell is invalid or out of range, or the unit cannot be converted.

    Example:
        >>> read_quantity(Table({"x (km)": [1.5]}, ["x"]), "x", "m").tolist()
        [1500.0]
    """
    conversion = UnitConversion.from_column(
        table, column, UnitRequirement(unit.removeprefix(_DELTA_PREFIX))
    )
    values = conversion.convert_values(table.read_numbers(column))
    if unit.startswith(_DELTA_PREFIX):
        values = values - conversion.convert_values(np.zeros(1))
    conversion.validate_range(values, low, high)
    return table.record_column(column, values, conversion.description, unit=conversion.display_unit)
