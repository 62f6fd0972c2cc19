"""Read the inputs of ``evaluate``, each in one unit and with its valid periods."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from replaylib.errors import InputError, format_argument
from replaylib.forecasts.forecast_set import ForecastSet, ModelForecasts
from replaylib.forecasts.lead_times import are_month_starts
from replaylib.forecasts.levels import OrdinalScale
from replaylib.forecasts.observation_set import MIN_MONTH_S, ObservationSet
from replaylib.forecasts.periods import (
    assign_periods,
    find_reset_interval,
    has_monthly_leads,
    resolve_running_total,
)
from replaylib.forecasts.quantities import value_columns
from replaylib.forecasts.quantities.archive import ColumnReader, ForecastSource, describe_variable
from replaylib.forecasts.quantities.observations import (
    assign_observed_periods,
    read_observations,
    reject_running_total,
)
from replaylib.forecasts.quantities.reference_forecasts import BASELINES
from replaylib.forecasts.quantities.value_columns import OBSERVED, VALUE, format_unit
from replaylib.forecasts.rescaling import extract_observations
from replaylib.forecasts.time_scale import TimeScale
from replaylib.inputs import units
from replaylib.inputs.cell_methods import VariableMeaning, describe_meaning, is_water_rate
from replaylib.inputs.column_summary import ColumnSummary, summarize_columns
from replaylib.inputs.reading import format_reading_hint
from replaylib.inputs.tables import Table
from replaylib.inputs.time_utils import DAY, CellMethod
from replaylib.stats.aggregation import SUM_DECIMALS


class EvaluationInputs(NamedTuple):
    """The systems by name, with the tested one first, and the observations, all in ``unit``.

    Attributes:
        time_scales: what the tested ``forecast`` and the ``observed`` values are, as given.
        unused: the numeric columns, and the labels of rows, that are not scored.
        read: how each input column was parsed.
    """

    systems: dict[str, ForecastSet]
    observations: ObservationSet
    unit: str
    time_scales: dict[str, TimeScale]
    unused: list[str]
    read: list[ColumnSummary]


@dataclass(frozen=True)
class _Variable:
    """The value columns of one input, with their unit and meaning."""

    table: Table
    headers: list[str]
    unit: str
    meaning: VariableMeaning

    @classmethod
    def from_headers(cls, table: Table, headers: list[str], role: str) -> _Variable:
        unit = value_columns.get_column_unit(table, headers[0], role)
        return cls(table, headers, unit, describe_meaning(table, headers[0], role=role, unit=unit))

    def resolve_method(self, shared_method: CellMethod, *, has_periods: bool) -> CellMethod:
        """Return the stated cell method, or else ``shared_method`` if it has periods."""
        if self.meaning.cell_method:
            return self.meaning.cell_method
        if shared_method == "sum":
            return "mean" if is_water_rate(self.unit) else "sum"
        return shared_method if has_periods else "point"

    def convert_to_totals(self, values: np.ndarray, period_s: np.ndarray) -> np.ndarray:
        """Convert mean rates of precipitation over ``period_s`` to totals in mm."""
        if not is_water_rate(self.unit):
            raise InputError(
                f"{self.table.name}: {self.headers[0]} is neither a total nor a mean rate, but the "
                "other input is a total. State what each is, as in "
                f"{format_reading_hint(cell_methods={VALUE: 'sum', OBSERVED: 'sum'})}"
            )
        daily_totals = units.convert_units(values.astype(float), self.unit, "mm", step_s=DAY)
        return (daily_totals.T * (period_s / DAY)).T.round(SUM_DECIMALS)


def make_unique_name(name: str, existing_names: Mapping[str, object]) -> str:
    """Append a number to ``name`` if one of ``existing_names``, or a baseline, has it."""
    candidate, number = name, 1
    while candidate in existing_names or candidate in BASELINES:
        number += 1
        candidate = f"{name} {number}"
    return candidate


@dataclass
class InputReader:
    """Reads the forecast ``sources``, and the observations from ``observed_table`` or the first.

    Attributes:
        members: a glob pattern for the member columns.
        scale: the ordinal scale, if the values are levels.
        circular: whether the values are directions; by default, their names decide.
    """

    sources: Mapping[str, ForecastSource]
    observed_table: Table | None
    members: str | None
    scale: OrdinalScale | None
    circular: bool | None

    def __post_init__(self) -> None:
        self._read_column: ColumnReader = self.scale.read_column if self.scale else _read_numbers
        self._first_name = next(iter(self.sources))
        is_shared = self.observed_table is None
        table = (
            self.sources[self._first_name].table
            if self.observed_table is None
            else self.observed_table
        )
        header = value_columns.find_observed_header(table, is_forecast_table=is_shared)
        self._observed = _Variable.from_headers(table, [header], OBSERVED)
        self._columns = {
            name: value_columns.find_forecast_columns(source.table, self.members)
            for name, source in self.sources.items()
        }
        self._variables = {
            name: _Variable.from_headers(self.sources[name].table, columns.headers, VALUE)
            for name, columns in self._columns.items()
        }
        # The inputs are of one quantity, so what is known of one holds for the others.
        meanings = [variable.meaning for variable in (*self._variables.values(), self._observed)]
        methods = [item.cell_method for item in meanings if item.cell_method not in {None, "point"}]
        is_sum = "sum" in methods or table.reading.accumulated
        default_method: CellMethod = "max" if self.scale else "mean"
        self._method: CellMethod = "sum" if is_sum else next(filter(None, methods), default_method)
        self._is_circular = any(item.is_direction for item in meanings)
        if self.circular is not None:
            self._is_circular = self.circular
        self._records: list[ColumnSummary] = []
        self._unused: list[str] = []

    def read(self) -> EvaluationInputs:
        """Read every input."""
        record = None if self.observed_table is None else self._read_record(self.observed_table)
        systems: dict[str, ForecastSet] = {}
        variables: dict[str, _Variable] = {}
        for name, variable in self._variables.items():
            for label, forecasts in self._read_systems(name, record).items():
                unique_name = make_unique_name(label, systems)
                systems[unique_name], variables[unique_name] = forecasts, variable
        tested_name, tested = next(iter(systems.items()))
        observations = replace(
            self._extract_column(list(systems.values()))
            if record is None
            else self._assign_periods(record, tested),
            is_circular=self._is_circular,
        )
        time_scales = {
            "forecast": TimeScale.from_rows(
                tested, is_running_total=bool(_is_running_total(variables[tested_name], tested))
            ),
            OBSERVED: TimeScale.from_rows(observations),
        }

        unit = self._observed.unit
        if self._method == "sum" and observations.cell_method not in {"sum", "point"}:
            totals = self._observed.convert_to_totals(observations.value, observations.period_s)
            observations, unit = replace(observations, value=totals, cell_method="sum"), "mm"
        for name, forecasts in systems.items():
            values, source_unit = forecasts.tested.value, variables[name].unit
            if self._method == "sum" and forecasts.cell_method not in {"sum", "point"}:
                values = variables[name].convert_to_totals(values, forecasts.period_s)
                forecasts, source_unit = replace(forecasts, cell_method="sum"), "mm"
            values = value_columns.convert_values(
                values,
                source_unit,
                unit,
                source=forecasts.clock.source,
                is_total=self._method == "sum",
            )
            systems[name] = replace(forecasts, models={name: forecasts.with_members(values).tested})
            unit = unit or source_unit
        if self._is_circular:
            _validate_directions(observations.value, unit, source=observations.clock.source)
            for forecasts in systems.values():
                _validate_directions(forecasts.tested.value, unit, source=forecasts.clock.source)
        return EvaluationInputs(
            systems, observations, unit, time_scales, self._unused, self._records
        )

    def _read_record(self, table: Table) -> ObservationSet:
        [header] = self._observed.headers
        values = self._read_column(table, header)
        if np.isnan(values).all():
            raise InputError(f"{table.name}: the column {header} is empty")
        record = read_observations(table, header, values)
        if self._observed.meaning.is_running_total:
            reject_running_total(record, header)
        if self._observed.meaning.ends_at_stamp:
            record = replace(record, has_dates=False)
        table.record_column(header, values, format_unit(self._observed.unit))
        self._records += summarize_columns(table, {OBSERVED: header})
        self._unused += value_columns.list_unused_headers(table, [header])
        return record

    def _assign_periods(self, record: ObservationSet, tested: ForecastSet) -> ObservationSet:
        is_monthly = record.step_s >= MIN_MONTH_S and (
            has_monthly_leads(tested)
            or (record.has_dates and are_month_starts(record.valid_end, record.clock))
        )
        has_periods = bool(record.has_dates or is_monthly or record.period_s.any())
        method = self._observed.resolve_method(self._method, has_periods=has_periods)
        if self._observed.meaning.period_s and not has_periods:
            record = replace(record, valid_start=record.valid_end - self._observed.meaning.period_s)
        default_s = int(tested.period_s.min()) or DAY
        return assign_observed_periods(record, method, default_s=default_s, is_monthly=is_monthly)

    def _read_systems(self, name: str, record: ObservationSet | None) -> dict[str, ForecastSet]:
        """Read each system of source ``name``. An observed column follows as a second model."""
        source, variable = self.sources[name], self._variables[name]
        headers = {VALUE: variable.headers}
        if record is None and name == self._first_name:
            headers = {OBSERVED: self._observed.headers} | headers
        parsed = source.read_variables(headers, self._read_column)
        forecasts = parsed.variables[VALUE]
        levels = forecasts.tested.quantile_levels or self._columns[name].quantile_levels
        forecasts = replace(
            forecasts, models={VALUE: ModelForecasts.from_members(forecasts.tested.value, levels)}
        )
        if OBSERVED in headers:
            cells = parsed.variables[OBSERVED].tested.value
            column = ModelForecasts.from_members(np.fmax.reduce(cells, axis=1, keepdims=True))
            self._records.append(
                self._describe(forecasts.with_model(VALUE, column), self._observed, OBSERVED)
            )
            forecasts = forecasts.with_model(OBSERVED, ModelForecasts.from_members(cells))
        self._records += [*parsed.key_columns, self._describe(forecasts, variable, VALUE)]
        used_headers = [header for names in headers.values() for header in names]
        self._unused += [
            *value_columns.list_unused_headers(source.table, used_headers),
            *parsed.unused_labels,
        ]

        is_running_total = _is_running_total(variable, forecasts)
        ends_at_lead = is_running_total or variable.meaning.ends_at_stamp
        if not ends_at_lead and _is_stamped_with_dates(forecasts, record, self._method):
            forecasts = replace(forecasts, has_daily_valid_times=True)
        has_periods = (
            forecasts.has_bounds or forecasts.has_daily_valid_times or has_monthly_leads(forecasts)
        )
        # A rival's times are read as those of the tested forecasts.
        has_periods |= self._variables[self._first_name].meaning.cell_method not in {None, "point"}
        method = variable.resolve_method(self._method, has_periods=has_periods)
        rows_by_label = {name: forecasts}
        if parsed.model is not None:
            rows_by_label = {
                label: forecasts.take(np.flatnonzero(parsed.model == label))
                for label in parsed.model.unique()
            }
        return {
            label: assign_periods(
                rows,
                method,
                is_running_total=is_running_total,
                is_contiguous=self._method == "sum",
                period_s=variable.meaning.period_s,
            )
            for label, rows in rows_by_label.items()
        }

    def _describe(self, forecasts: ForecastSet, variable: _Variable, role: str) -> ColumnSummary:
        """Summarize ``variable`` as given, and name any unit to which it is converted."""
        unit, target_unit = format_unit(variable.unit), format_unit(self._observed.unit)
        is_converted = unit and target_unit and unit.lower() != target_unit.lower()
        return describe_variable(
            forecasts,
            name=role,
            header=" to ".join(dict.fromkeys([variable.headers[0], variable.headers[-1]])),
            description=f"{unit} → {target_unit}" if is_converted else unit,
            unit=unit or target_unit,
        )

    def _extract_column(self, systems: list[ForecastSet]) -> ObservationSet:
        """Extract the observed column, whose values are for the periods of their rows."""
        column = ForecastSet.concat(
            [
                replace(rows, models={OBSERVED: rows.models[OBSERVED]})
                for rows in systems
                if OBSERVED in rows.models
            ]
        )
        is_deaccumulated = (
            _is_running_total(self._variables[self._first_name], column)
            and not systems[0].tested.quantile_levels
        )
        if is_deaccumulated and find_reset_interval(column) is not None:
            raise InputError(
                f"{column.clock.source}: {self._observed.headers[0]} looks like a running total, "
                "but must be the total since the previous lead"
            )
        if self._method == "sum":
            column = replace(
                column, cell_method=self._observed.resolve_method("sum", has_periods=True)
            )
        return extract_observations(column)


def _validate_directions(values: np.ndarray, unit: str, *, source: str) -> None:
    if unit.lower().startswith("rad"):
        raise InputError(f"{source}: directions must be in degrees, not {unit}")
    codes = values[np.abs(values) > 360]
    if len(codes):
        raise InputError(
            f"{source}: the direction {codes[0]:g} is over 360°. If it is a code, as for a calm "
            f"wind, pass {format_reading_hint(missing=float(codes[0]))}; if the values are not "
            f"directions, {format_argument('circular', False)}"
        )


def _is_running_total(variable: _Variable, forecasts: ForecastSet) -> bool | None:
    return resolve_running_total(forecasts, variable.meaning, variable.table.reading)


def _is_stamped_with_dates(
    forecasts: ForecastSet, record: ObservationSet | None, method: CellMethod
) -> bool:
    """Return whether an issue date plus a lead in days is a valid date.

    It is if the observations are in days too. Beside others, stored midnights are instants, and a
    total ends at its lead.
    """
    if record is None or record.has_dates:
        return forecasts.time_format != "times"
    return forecasts.time_format == "dates" and method != "sum"


def _read_numbers(table: Table, header: str) -> np.ndarray:
    if not table.is_mostly_numeric(header):
        first_cells = list(table.preview_column(header, row_count=20))
        if first_cells and all(cell.replace(" ", "").isalpha() for cell in first_cells):
            raise InputError(
                f"{table.name}: {header} contains text, such as {first_cells[0]!r}. If they are "
                f"levels, pass {format_argument('levels', 'avalanche')}, or your own in order"
            )
    return table.read_numbers(header, is_measurement=True)
