"""Reader for the CSV format of NOAA's Water Resources Evaluation Service (WRES)."""

from pathlib import Path

import pandas as pd

from replaylib.errors import InputError
from replaylib.inputs.files import read_file_head
from replaylib.inputs.formats.delimited import read_delimited
from replaylib.inputs.formats.variable_records import pivot_variables
from replaylib.inputs.names import normalize_column_name
from replaylib.inputs.raw_table import ColumnSelection, RawTable

_REQUIRED = ("value_date", "variable_name", "location", "measurement_unit", "value")
_OPTIONAL = (
    *("ensemble_name", "qualifier_id", "timescale_in_minutes", "timescale_function"),
    *("location_description", "location_srid", "location_wkt"),
)
_ROLES = {"issue_time": "start_date", "valid_time": "value_date", "member": "ensemblemember_id"}
_METHOD_BY_FUNCTION = {
    **{"mean": "mean", "total": "sum", "maximum": "maximum", "minimum": "minimum"},
    **dict.fromkeys(["unknown", ""], ""),
}
_MAX_INSTANT_MINUTES = 1
_MAX_PERIOD_MINUTES = 1e7
_GEOGRAPHIC_SRIDS = ("4326", "4269", "")  # WGS 84, NAD83, or not stated.
_POINT = r"(?i)^POINT\s*\(\s*(?P<lon>\S+)\s+(?P<lat>[^\s)]+)"


def is_wres_csv(file: Path) -> bool:
    """Return whether a line near the start of ``file`` is a WRES header."""
    lines = read_file_head(file).lower().splitlines()
    return any(all(name.encode() in line for name in _REQUIRED) for line in lines[:200])


def read_wres(file: Path, selection: ColumnSelection) -> RawTable:
    """Read ``file`` with a column for each ``variable_name``. A time scale ends at ``value_date``.

    Raises:
        InputError: if a variable's name or time scale is invalid.
    """
    text = read_delimited(file, ColumnSelection(_REQUIRED, load_all_columns=True))
    columns = dict(zip(map(normalize_column_name, text.headers), text.columns, strict=True))
    if not columns.keys() >= set(_REQUIRED):
        return read_delimited(file, selection)
    cells = pd.DataFrame(dict.fromkeys(_OPTIONAL, "") | columns, text.record_indices, copy=False)

    def reject_rows(is_invalid: pd.Series, header: str, cause: str) -> None:
        for record, value in cells[header][is_invalid].items():
            location = text.format_location(record)
            raise InputError(f"{file}, {location}, column {header}: {value!r} {cause}")

    reject_rows(cells["variable_name"] == "", "variable_name", "is empty")
    method = cells["timescale_function"].str.lower().map(_METHOD_BY_FUNCTION)
    reject_rows(method.isna(), "timescale_function", "is not MEAN, TOTAL, MAXIMUM or MINIMUM")
    has_scale = cells["timescale_in_minutes"] != ""
    minutes = pd.to_numeric(cells["timescale_in_minutes"][has_scale], errors="coerce")
    minutes = minutes.reindex(cells.index).astype(float)
    is_duration = minutes.between(0, _MAX_PERIOD_MINUTES)
    reject_rows(has_scale & ~is_duration, "timescale_in_minutes", "is not a number of minutes")
    has_period = minutes > _MAX_INSTANT_MINUTES
    dates = cells["value_date"] if has_period.any() else cells["value_date"][:0]
    end = pd.to_datetime(dates, format="ISO8601", utc=True, errors="coerce").reindex(cells.index)
    reject_rows(has_period & end.isna(), "value_date", "is not a time such as 2024-07-01T06:00:00Z")

    records = cells.drop(columns=[*_OPTIONAL, ""], errors="ignore")
    records = records.rename(columns={"variable_name": "variable", "measurement_unit": "unit"})
    for header in records.columns.intersection(["start_date", "ensemblemember_id"]):
        records[header] = records[header].mask(records[header] == "")
    records = records.assign(
        cell_method=method.mask(minutes <= _MAX_INSTANT_MINUTES, "point"),
        valid_from=end - pd.to_timedelta(minutes.where(has_period), unit="min"),
        valid_to=end,
        **_read_positions(cells),
    )
    system = (cells["ensemble_name"] + " " + cells["qualifier_id"]).str.strip()
    if system.groupby(cells["variable_name"]).nunique().max() > 1:
        records["model"] = system
    table = pivot_variables(file, records, selection, text.format_location)
    table.roles |= {role: header for role, header in _ROLES.items() if header in table.headers}
    table.coordinates = set(table.coordinates).difference(columns.keys() - set(_ROLES.values()))
    table.notes += text.notes
    return table


def _read_positions(cells: pd.DataFrame) -> dict[str, pd.Series]:
    """Return ``lat`` and ``lon`` of the locations that are points in degrees; NaN for others."""
    geometry = cells["location_wkt"].where(cells["location_srid"].isin(_GEOGRAPHIC_SRIDS), "")
    distinct = geometry.unique()
    points = pd.Series(distinct, distinct).str.extract(_POINT)
    return {
        name: geometry.map(pd.to_numeric(points[name], errors="coerce")) for name in ("lat", "lon")
    }
