"""Find the forecast and observation columns of a table, and their units."""

import fnmatch
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from replaylib.errors import InputError, format_argument
from replaylib.forecasts.quantities.key_columns import KEY_NAMES
from replaylib.forecasts.quantities.member_labels import classify_labels, is_control, is_summary
from replaylib.inputs import date_columns, unit_detection, units
from replaylib.inputs.cell_methods import is_water_rate
from replaylib.inputs.column_specs import LATITUDE, LONGITUDE, TIMEZONE
from replaylib.inputs.names import normalize_column_name
from replaylib.inputs.reading import format_reading_hint
from replaylib.inputs.tables import Table
from replaylib.inputs.time_utils import DAY
from replaylib.inputs.unit_detection import UnitRequirement

VALUE, OBSERVED = "value", "observed"
FORECAST_NAMES = ("value", "forecast", "level", "danger_level", "danger_rating")
OBSERVED_NAMES = ("observed", "obs", "observation", "observed_level")
_NON_VALUE_NAMES = {
    *KEY_NAMES,
    *date_columns.COMPONENT_NAMES,
    *TIMEZONE.names,
    *LATITUDE.names,
    *(set(LONGITUDE.names) - {"long"}),  # "long" may name a long-range forecast.
}
_LEAD_PATTERN = re.compile(r"(^|_)(lead|step|days?|d|t|h|hours?)_?0|0_?(h|hr|hours?|d|days?)($|_)")
_UNIT_REQUIREMENTS = [UnitRequirement(unit) for unit in ("m3/s", "mm", "mm/day", "degC", "m/s")]


class ForecastColumns(NamedTuple):
    """The header of a single value, of each member, or of each of ``quantile_levels``."""

    headers: list[str]
    quantile_levels: tuple[float, ...] = ()


def list_unused_headers(table: Table, used_headers: Collection[str]) -> list[str]:
    """List the numeric columns of ``table`` that are neither keys nor in ``used_headers``."""
    keys = {header for name in _NON_VALUE_NAMES for header in table.find_headers(name)}
    skipped = {*keys, *used_headers, *table.raw_table.coordinates}
    return [h for h in table.get_dtype_kinds() if h not in skipped and table.is_mostly_numeric(h)]


def find_forecast_columns(table: Table, members: str | None) -> ForecastColumns:
    """Find the value column, or numbered columns of members (m1, control) or quantiles (p10)."""
    headers = list(table.get_dtype_kinds())
    if members is not None:
        candidates = list_unused_headers(table, [])
        matches = [
            h
            for h in headers
            if fnmatch.fnmatchcase(h.lower(), members.lower()) and h in candidates
        ]
        if not matches:
            raise InputError(
                f"{table.name}: no column matches members={members!r}; found {', '.join(headers)}"
            )
        return ForecastColumns([h for h in matches if not is_summary(h)] or matches)
    named = [table.get_header(name) for name in FORECAST_NAMES if name in table][:1]
    if named and VALUE in map(normalize_column_name, table.reading.columns or ()):
        return ForecastColumns(named)
    numeric = [
        header for header in list_unused_headers(table, []) if not _is_observed(table, header)
    ]
    if len(named or numeric) == 1 and not _list_numbered_headers(numeric):
        return ForecastColumns(named or numeric)
    if not named and (columns := select_numbered_columns(table, numeric)):
        return columns
    raise InputError(
        f"{table.name}: cannot identify the forecast columns in {', '.join(headers[:30])}. Pass "
        f"{format_reading_hint(columns={'value': 'HEADER'})} or, for members, "
        f"{format_argument('members', 'm*')}"
    )


def select_numbered_columns(table: Table, headers: Sequence[str]) -> ForecastColumns | None:
    """Select the members or the quantiles among ``headers``; ``None`` if they have neither."""
    numbered = _list_numbered_headers(headers)
    if not numbered:
        return None
    labels = [h for h in headers if h in numbered or is_summary(h)]
    used, levels = classify_labels(labels)
    if not levels and len(used) < 2:  # Numbered like members, as in max_temp_1, max_temp_2.
        labels, used = numbered, list(range(len(numbered)))
    selected = [labels[index] for index in used]
    if levels:
        return ForecastColumns(selected, levels)
    if len({_get_stem(header) for header in selected if not is_control(header)}) != 1:
        return None
    _validate_member_headers(table, selected, _get_stem(selected[-1]))
    return ForecastColumns([h for h in headers if h in selected or is_control(h)])


def _get_stem(header: str) -> str:
    return re.sub(r"\d+(_\d+)?", "0", normalize_column_name(header))


def _list_numbered_headers(headers: Sequence[str]) -> list[str]:
    """List the ``headers`` that differ from another only in their numbers."""
    stem_counts = Counter(map(_get_stem, headers))
    return [header for header in headers if stem_counts[_get_stem(header)] > 1]


def _validate_member_headers(table: Table, headers: Sequence[str], stem: str) -> None:
    """Reject numbered columns that may be leads, or quantiles without a prefix."""
    prefix = f"{table.name}: the columns {headers[0]} to {headers[-1]}"
    members_hint = f"If they are members, pass {format_argument('members', headers[0][0] + '*')}"
    if _LEAD_PATTERN.search(stem):
        raise InputError(f"{prefix} look like leads; give each a row, with lead_h. {members_hint}")
    numbers = [int(header) for header in headers if header.isdecimal()]
    if numbers and np.ptp(numbers) >= 2 * len(numbers):
        raise InputError(f"{prefix} look like quantiles; name each like p10. {members_hint}")


def _is_observed(table: Table, header: str) -> bool:
    return any(header in table.find_headers(name) for name in OBSERVED_NAMES)


def find_observed_header(table: Table, *, is_forecast_table: bool) -> str:
    """Return the observation header. A separate table may use ``value`` or its only column."""
    generic_names = [
        name for name in FORECAST_NAMES if name != "forecast" and not is_forecast_table
    ]
    for name in (*OBSERVED_NAMES, *generic_names):
        if name in table:
            return table.get_header(name)
    headers, numeric = list(table.get_dtype_kinds()), list_unused_headers(table, [])
    prefixed_headers = [
        header
        for header in numeric
        if normalize_column_name(header).partition("_")[0] in OBSERVED_NAMES
    ]
    matches = prefixed_headers if is_forecast_table else prefixed_headers or numeric
    if len(matches) == 1:
        return matches[0]
    file_hint = f", or {format_argument('observed', 'FILE')}" if is_forecast_table else ""
    raise InputError(
        f"{table.name}: cannot identify the observation column in {', '.join(headers[:30])}. "
        f"Pass {format_reading_hint(columns={'observed': 'HEADER'})}{file_hint}"
    )


def get_column_unit(table: Table, header: str, role: str) -> str:
    """Return the user's unit for ``role``, or else the table's unit of ``header``, or empty."""
    by_role = {
        normalize_column_name(name): unit for name, unit in (table.reading.units or {}).items()
    }
    unit = by_role.get(role) or table.get_unit(header)
    if unit and not unit_detection.NON_UNIT_PATTERN.fullmatch(unit):
        return unit
    if re.search(r"\d$", header) and normalize_column_name(header)[-2:] not in {
        "_1",
        "m3",
    }:  # A member's number.
        header = ""
    matches = (
        unit_detection.detect_unit(table.raw_table, header, requirement)
        for requirement in _UNIT_REQUIREMENTS
        if header
    )
    return next(filter(None, matches), "")


def convert_values(
    values: np.ndarray, unit: str, target_unit: str, *, source: str, is_total: bool
) -> np.ndarray:
    """Convert ``values`` from ``unit`` to ``target_unit``, if both are known.

    Between two totals or two rates of precipitation, 1 kg/m² is 1 mm.
    """
    if (
        not unit
        or not target_unit
        or normalize_column_name(unit) == normalize_column_name(target_unit)
    ):
        return values
    rate_count = sum(map(is_water_rate, (unit, target_unit)))
    is_water = rate_count == 2 or (is_total and not rate_count)
    try:
        return units.convert_units(values, unit, target_unit, step_s=DAY if is_water else None)
    except units.UnitError as error:
        raise InputError(
            f"{source}: the unit {unit!r} {error}, and the observations are in {target_unit!r}; "
            "state "
            f"both, as in {format_reading_hint(units={'value': 'm3/s', 'observed': 'cfs'})}"
        ) from None


def get_convertible_unit(unit: str) -> str:
    """Return ``unit`` if it is a valid conversion target, or else an empty string."""
    parsed = units.parse_unit(unit)
    return unit if parsed is not None and parsed.is_common else ""


def format_unit(unit: str) -> str:
    """Format ``unit`` for display."""
    parsed = units.parse_unit(unit)
    return "m³/s" if parsed is not None and parsed == units.parse_unit("m3/s") else unit
