"""Read an archive of quantity forecasts from a long table, or one with a column per member."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from replaylib.errors import InputError
from replaylib.forecasts.forecast_set import (
    ForecastSet,
    ModelForecasts,
)
from replaylib.forecasts.quantities import archive_grid
from replaylib.forecasts.quantities.archive_rows import KeyReader
from replaylib.forecasts.quantities.key_columns import KEY_NAMES, KeyColumns
from replaylib.forecasts.quantities.member_labels import LabelRoles, classify_labels
from replaylib.forecasts.quantities.member_pivot import (
    assign_member_columns,
    encode_rows,
    pivot_lines,
)
from replaylib.inputs import time_utils
from replaylib.inputs.cell_methods import PERIOD_LENGTH_HINT, is_stated_instant
from replaylib.inputs.column_specs import LATITUDE, LONGITUDE, SITE
from replaylib.inputs.column_summary import ColumnSegment, ColumnSummary, add_reader_notes
from replaylib.inputs.formats import open_if_dataset
from replaylib.inputs.reading import Reading
from replaylib.inputs.schema import TableSchema, read_table
from replaylib.inputs.sources import CfDataset, TableSource
from replaylib.inputs.tables import Table

MAX_QUANTILES = 1_000

ColumnReader = Callable[[Table, str], np.ndarray]


class ParsedForecasts(NamedTuple):
    """The content of a forecast source.

    Attributes:
        variables: each variable's forecasts, as one model without valid periods, unless the
            source states them. All have one row per site, ``model``, issue time and lead.
        model: each row's label in the model column, if the source has one.
        key_columns: how the key columns were parsed.
        unused_labels: the labels in the column of members or quantiles that are neither.
    """

    variables: dict[str, ForecastSet]
    model: pd.Categorical | None
    key_columns: list[ColumnSummary]
    unused_labels: list[str]


def describe_variable(
    forecasts: ForecastSet, *, name: str, header: str, description: str, unit: str
) -> ColumnSummary:
    """Build the column record of variable ``name``: one member at the shortest lead."""
    members = forecasts.tested.value
    rows = np.flatnonzero(forecasts.lead_s == forecasts.lead_s.min())
    levels = forecasts.tested.quantile_levels
    column = len(levels) // 2
    sample = ColumnSegment(
        members[rows, column].astype(float), time_utils.to_datetime64(forecasts.valid_end[rows])
    )
    if levels:
        description += f"; level {levels[column]:g} of {len(levels)} quantiles"
    elif forecasts.tested.kind == "ensemble":
        description += f"; first of {members.shape[1]} members"
    return ColumnSummary(
        source=Path(forecasts.clock.source).name,
        header=str(header),
        name=name,
        description=f"{description}; shortest lead".removeprefix("; "),
        segments=[sample],
        unit=unit,
    )


class ForecastSource(NamedTuple):
    """An opened forecast source. For a grid, ``table`` is a small sample, used for names."""

    table: Table
    grid: Any
    keys: KeyColumns
    lead_h: float | None

    @classmethod
    def open(
        cls,
        source: TableSource,
        reading: Reading,
        *,
        name: str,
        expected: Iterable[str],
        lead_h: float | None = None,
    ) -> ForecastSource:
        """Open ``source``. ``lead_h`` is required if it has only an issue or a valid time."""
        source, grid = open_if_dataset(source, name), None
        # With one axis, as in a ragged array, a dataset is already a long table.
        if isinstance(source, CfDataset) and len(source.dataset.sizes) > 1:
            grid = archive_grid.label_axes(source.dataset)
            source = replace(source, dataset=grid.isel(dict.fromkeys(grid.dims, slice(2))))
        table = read_table(source, TableSchema(name, [*KEY_NAMES, *expected]), reading)
        if not len(table):
            raise InputError(f"{table.name}: the table contains no forecasts")
        return cls(table, grid, KeyColumns.from_table(table, has_lead=lead_h is not None), lead_h)

    def get_site_table(self) -> Table:
        """Return a table that has every site, with its position if the source states one."""
        specs = [spec for spec in (SITE, LATITUDE, LONGITUDE) if spec in self.table]
        if self.grid is None:
            return self.table
        columns = {spec.name: self.grid[str(self.table.get_header(spec))] for spec in specs}
        return Table(columns, [], name=self.table.name)

    def get_value_headers(self) -> list[str]:
        """Return the names of the non-key columns or grid variables."""
        key_headers = [*self.keys, *KEY_NAMES, *self.table.raw_table.coordinates]
        return [header for header in self.table.get_dtype_kinds() if header not in key_headers]

    def read_variables(
        self, variables: Mapping[str, Sequence[str]], read_column: ColumnReader
    ) -> ParsedForecasts:
        """Read ``variables``, which maps each name to its header, or to one header per member."""
        keys = self.keys
        has_instants = all(is_stated_instant(self.table, names[0]) for names in variables.values())
        if has_instants and (keys.valid_time or keys.lead):
            keys = keys._replace(valid_from=None, valid_to=None)
        axes, reader = None, KeyReader(self.table, keys, lambda _: self.table, lambda _, x: x)
        if self.grid is not None:
            axes = archive_grid.GridAxes.from_grid(self.grid, self.table, keys, variables)
            reader = KeyReader(self.table, keys, axes.get_coordinate_table, axes.broadcast_to_rows)
        rows, model = reader.read_rows(self.lead_h), reader.read_labels("model")
        member, roles, unused_labels = _read_member_labels(self.keys, reader.get_table)
        if axes:
            values = {
                name: axes.read_members(headers, member) for name, headers in variables.items()
            }
        else:
            columns = {
                name: np.column_stack([read_column(self.table, header) for header in headers])
                for name, headers in variables.items()
            }
            first_lines, values = _pivot_members(self.table, rows, model, member, roles, columns)
            rows, model = rows.take(first_lines), None if model is None else model[first_lines]
        forecasts = {
            name: rows.with_model(
                self.table.name, ModelForecasts.from_members(members, roles.quantile_levels)
            )
            for name, members in values.items()
        }
        records = add_reader_notes(reader.records, self.table)
        return ParsedForecasts(forecasts, model, records, unused_labels)


def _read_member_labels(
    keys: KeyColumns, get_table: Callable[[str], Table]
) -> tuple[np.ndarray | None, LabelRoles, list[str]]:
    """Return each cell's member or quantile number (-1 if unused), the roles and unused labels."""
    header = keys.member or keys.quantile
    if header is None:
        return None, LabelRoles([0]), []
    table = get_table(header)
    cells = table.read_labels(header)
    if header == keys.member:  # Beside quantiles, a row without a level is a point forecast.
        table.reject_rows(cells.codes < 0, header, "is empty")
    labels = [str(label) for label in cells.categories]
    roles = classify_labels(labels, are_quantiles=header == keys.quantile)
    if not roles.used:
        table.raise_cell_error(0, header, "is not a member, a mean, or a quantile between 0 and 1")
    numbers = np.full(len(labels), -1)
    numbers[roles.used] = np.arange(len(roles.used))
    unused = [f"{header} {labels[index]}" for index in np.flatnonzero(numbers < 0)]
    if (cells.codes < 0).any():
        unused.append(f"rows without a {header}")
    return np.append(numbers, -1)[cells.codes], roles, unused


def _pivot_members(
    table: Table,
    lines: ForecastSet,
    model: pd.Categorical | None,
    member: np.ndarray | None,
    roles: LabelRoles,
    columns: Mapping[str, np.ndarray],
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Group the table's ``lines`` into forecasts, leaving out those whose ``member`` is -1.

    Return the index of each forecast's first line, and each variable's (forecast, member) array.
    """
    run_keys = {"issue time": lines.issue_time}
    if lines.sites is not None:
        run_keys["site"] = lines.site_index
    if model is not None:
        run_keys["model"] = model.codes
    numbers = np.zeros(len(table), np.int64) if member is None else member
    used = np.flatnonzero(numbers >= 0)
    run = encode_rows(*(keys[used] for keys in run_keys.values()))
    row, column = encode_rows(run, lines.valid_end[used]), numbers[used]
    if not roles.quantile_levels:
        column = assign_member_columns(table, column, [run, row])
    width = len(roles.quantile_levels) or int(column.max()) + 1
    if len(roles.quantile_levels) > min(MAX_QUANTILES, 10 * np.bincount(row).max()):
        raise InputError(
            f"{table.name}: it has {width:,} quantile levels, which must be the same in every "
            f"forecast, and at most {MAX_QUANTILES:,}. If the column holds no levels, rename it"
        )
    if np.bincount(row * width + column).max() > 1:
        keys = {"issue time": lines.issue_time, "lead": lines.valid_end} | run_keys
        if member is not None:
            keys["member"] = np.where(member < 0, np.nan, member)
        hint = (
            ". If they are members or quantiles, add a column 'member' or 'quantile'"
            if member is None
            else ""
        )
        value_columns = [values for array in columns.values() for values in array.T]
        hint = PERIOD_LENGTH_HINT + hint if lines.has_bounds else hint
        table.find_duplicate_rows(keys, [lines.valid_start, *value_columns], hint=hint)
    values = pivot_lines({name: array[used] for name, array in columns.items()}, row, column, width)
    return used[np.maximum.accumulate(row).searchsorted(np.arange(row.max() + 1))], values
