"""Read forecasts from the dimensions of a NetCDF, Zarr or xarray variable.

They are never converted to a long table, which would need many times their memory.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from replaylib.errors import InputError
from replaylib.forecasts.quantities.key_columns import KeyColumns
from replaylib.inputs import sentinels
from replaylib.inputs.grid_sampling import split_into_blocks
from replaylib.inputs.in_memory import decode_values
from replaylib.inputs.reading import format_reading_hint
from replaylib.inputs.tables import Table
from replaylib.inputs.valid_range import mask_invalid_values

MAX_VALUES = 500_000_000


def label_axes(grid: Any) -> Any:
    """Give each axis of the Dataset ``grid`` a coordinate."""
    missing_coordinates = {
        axis: np.arange(size) for axis, size in grid.sizes.items() if axis not in grid.variables
    }
    return grid.assign_coords(missing_coordinates) if missing_coordinates else grid


@dataclass(frozen=True)
class GridAxes:
    """The axes of a grid: ``row_sizes``, whose product enumerates rows, and the member axis.

    ``sample`` is a table of the grid's first values, with the user's names and missing codes.
    """

    grid: Any
    sample: Table
    row_sizes: dict[str, int]
    member_axis: str | None
    _tables: dict[str, Table] = field(default_factory=dict)

    @classmethod
    def from_grid(
        cls, grid: Any, sample: Table, keys: KeyColumns, variables: Mapping[str, Sequence[str]]
    ) -> GridAxes:
        sizes: dict[str, int] = {}
        for headers in reversed([*variables.values()]):  # The last variable sets the order.
            sizes |= grid[str(headers[0])].sizes
        member_header = keys.member or keys.quantile
        member = next(iter(grid[str(member_header)].dims), None) if member_header else None
        rows = {axis: size for axis, size in sizes.items() if axis != member}
        key_axes = {axis for header in keys if header for axis in grid[str(header)].dims}
        for axis in sorted(key_axes - {*sizes, member}):
            raise InputError(f"{sample.name}: the forecasts do not vary along the axis {axis!r}")
        for axis, size in rows.items():
            if size > 1 and axis not in key_axes:
                raise InputError(
                    f"{sample.name}: the axis {axis!r} has no known role. Map it to the site, the "
                    f"member or the lead, as in {format_reading_hint(columns={'site': axis})}"
                )
        if math.prod(sizes.values()) > MAX_VALUES:
            n_values = math.prod(sizes.values())
            raise InputError(f"{sample.name}: {n_values:,} values; the limit is {MAX_VALUES:,}")
        return cls(grid, sample, rows, member if member in sizes else None)

    def get_coordinate_table(self, header: str) -> Table:
        """Return a cached one-column table of coordinate ``header``."""
        if header not in self._tables:
            variable = self.grid.variables[str(header)]
            values = decode_values(variable.to_numpy().ravel(), variable)
            column = {str(header): pd.Series(values, copy=False)}
            table = Table(column, [], self.sample.reading, name=self.sample.name)
            table.raw_table.units, table.raw_table.preamble = (
                self.sample.raw_table.units,
                self.sample.raw_table.preamble,
            )
            self._tables[header] = table
        return self._tables[header]

    def broadcast_to_rows(self, header: str, values: np.ndarray) -> np.ndarray:
        """Broadcast ``values`` of coordinate ``header`` to one value per row."""
        variable = self.grid[str(header)].variable
        reshaped = variable.to_base_variable().copy(data=values.reshape(variable.shape))
        return reshaped.set_dims(self.row_sizes).to_numpy().ravel()

    def read_members(self, headers: Sequence[str], member: np.ndarray | None) -> np.ndarray:
        """Read variables ``headers`` into one row per forecast and one column per member.

        ``member`` numbers the positions on the member axis, with -1 for those to leave out.
        """
        arrays = [self._validate_values(header, self._read_values(header)) for header in headers]
        if self.member_axis and member is not None and (member != np.arange(len(member))).any():
            order = np.argsort(member)[np.count_nonzero(member < 0) :]
            arrays = [array[:, order] if array.shape[1] > 1 else array for array in arrays]
        return arrays[0] if len(arrays) == 1 else np.hstack(arrays)

    def _read_values(self, header: str) -> np.ndarray:
        """Read ``header``, in chunks if file-backed: a full decode would make several copies."""
        variable = self.grid[str(header)].variable
        sizes = self.row_sizes | {
            axis: size for axis, size in variable.sizes.items() if axis == self.member_axis
        }
        n_rows, dtype = (
            math.prod(self.row_sizes.values()),
            np.result_type(variable.dtype, np.float32),
        )
        blocks = split_into_blocks(variable, variable.dims)
        if "source" not in variable.encoding or len(blocks) == 1:
            return variable.set_dims(sizes).to_numpy().astype(dtype, copy=False).reshape(n_rows, -1)
        values = np.empty(tuple(sizes.values()), dtype)
        for block in blocks:
            loaded = variable.isel(block).load()
            index = tuple(block.get(axis, slice(None)) for axis in sizes)
            values[index] = loaded.set_dims(sizes | dict(loaded.sizes)).to_numpy()
        return values.reshape(n_rows, -1)

    def _validate_values(self, header: str, values: np.ndarray) -> np.ndarray:
        values = mask_invalid_values(values, self.grid.variables[str(header)])
        values = self.sample.mask_missing_codes(header, values)
        minimum, maximum = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        if np.isinf([minimum, maximum]).any():
            raise InputError(f"{self.sample.name}: {header} has values that are not finite")
        code = sentinels.find_undeclared_sentinel(values, minimum, maximum, is_measurement=True)
        cause = None if code is None else self.sample.describe_sentinel(header, code)
        if cause:
            raise InputError(f"{self.sample.name}, variable {header}: {code:g} {cause}")
        return values
