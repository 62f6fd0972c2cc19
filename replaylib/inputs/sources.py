"""Types of the table and column arguments of public functions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeGuard

import pandas as pd
from numpy.typing import ArrayLike

from replaylib.errors import InputError
from replaylib.inputs.column_specs import LATITUDE, LONGITUDE, SITE, ColumnSpec
from replaylib.inputs.files import PathLike
from replaylib.inputs.names import normalize_column_name


class XarrayLike(Protocol):
    """An xarray Dataset or DataArray, typed structurally to avoid importing xarray."""

    def to_dataframe(self) -> pd.DataFrame: ...


@dataclass(frozen=True)
class CfDataset:
    """An xarray Dataset that ``cf_conventions.normalize_dataset`` has normalized.

    Attributes:
        name: identifies it in error messages.
        dataset: the Dataset, which may be lazy.
        roles: maps a column name to the variable that its metadata identifies as that column.
        notes: how it was derived from its source, for the report.
    """

    name: str
    dataset: Any
    roles: Mapping[str, str]
    notes: Sequence[str] = ()

    def find_variable(self, spec: ColumnSpec) -> str | None:
        """Return the name of the variable for ``spec``, by its role or else its name."""
        names = {normalize_column_name(key): key for key in self.dataset.variables} | {**self.roles}
        return next((names[name] for name in spec.names if name in names), None)


def is_grid(source: object) -> TypeGuard[CfDataset]:
    """Return whether ``source`` is a dataset of several cells on axes of latitude and longitude.

    Raises:
        InputError: if it is a projected or curvilinear grid.
    """
    if not isinstance(source, CfDataset):
        return False
    lat, lon = (
        source.dataset.variables.get(source.find_variable(spec)) for spec in (LATITUDE, LONGITUDE)
    )
    if lat is None or lon is None:
        return False
    has_fields = any(variable.ndim > 2 for variable in source.dataset.data_vars.values())
    if lat.ndim == 2 and min(lat.shape) > 1 and has_fields and not source.find_variable(SITE):
        raise InputError(
            f"{source.name}: a projected grid (latitude varies along {' and '.join(lat.dims)}), "
            "which is not sampled; regrid it to latitude and longitude, as `cdo remapnn` does"
        )
    return lat.dims != lon.dims and max(lat.ndim, lon.ndim) == 1 and lat.size * lon.size > 1


# A file, a DataFrame, an xarray object, columns by name, or a list of rows.
type TableSource = (
    PathLike
    | pd.DataFrame
    | XarrayLike
    | CfDataset
    | Mapping[str, ArrayLike]
    | Sequence[Mapping[str, Any]]
)
# A column name or, if no table is given, the column's values.
type Column = str | ArrayLike
