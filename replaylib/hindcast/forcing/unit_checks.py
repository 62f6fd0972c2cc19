"""Plausibility checks for forcing columns whose unit is not stated.

Each threshold lies just beyond the extremes of Earth's climates. A unit that the user states is
not checked.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from replaylib.errors import InputError
from replaylib.hindcast.forcing.columns import QUANTITIES, TEMP_MAX, TEMP_MIN
from replaylib.hindcast.forcing.series import PRECIP, TEMP, WIND, Forcing
from replaylib.hindcast.forcing.steps import StepIndex
from replaylib.inputs import time_utils, units
from replaylib.inputs.names import normalize_column_name
from replaylib.inputs.quantities import UnitConversion
from replaylib.inputs.reading import format_reading_hint
from replaylib.inputs.tables import Table

_MIN_WET_DAYS = 20
_MIN_WET_DAY_MEAN_MM = 1.2  # In inches, the wet-day mean is 0.2 to 1.
_MIN_WET_DAY_P99_MM = 7
_MAX_ANNUAL_MM = 6000
_TOLERANCE_MM = 1e-4
_MAX_RISE_RATIO = 0.8  # Of step-to-step changes. Per-step amounts rise and fall equally often.
_MAX_MEAN_C = {"month": 43, "day": 48, "year": 36}
_DAILY_MAXIMUM_MARGIN_C = 7
_MAX_MEAN_WIND_MS = 12


def check_units(
    table: Table, conversions: Mapping[str, UnitConversion], series: Sequence[Forcing]
) -> None:
    """Raise an ``InputError`` that lists every column of ``conversions`` with a suspect unit."""
    if PRECIP in conversions and normalize_column_name(table.get_header(PRECIP)) != PRECIP:
        _check_not_cumulative(table, series)
    # If one column is in inches or tenths, the others are unlikely to be in base metric units.
    mixed_unit_problems = [
        f"states no unit, and {table.get_header(name)} is in {conversion.source_unit}"
        for name, conversion in conversions.items()
        if conversion.source_unit and not _is_unscaled_metric(conversion.source_unit)
    ]
    messages, suggested_units = [], {}
    for name, conversion in conversions.items():
        is_stated = bool(conversion.source_unit)
        if conversion.is_user_specified or all(np.isnan(s.columns[name]).all() for s in series):
            continue
        problems = [text for site in series for text in _find_problems(name, site, is_stated)]
        problems += [] if is_stated else mixed_unit_problems
        if problems:
            messages.append(f"{table.get_header(name)} {problems[0]}")
            option = TEMP if name in {TEMP_MIN, TEMP_MAX} else name
            suggested_units[option] = _suggest_unit(option, series[0].columns[name])
    if messages:
        raise InputError(
            f"{table.name}: {'; '.join(messages)}. State the true unit, metric or not, "
            f"as in {format_reading_hint(units=suggested_units)}"
        )


def check_ranges(
    conversions: Mapping[str, UnitConversion], series: Sequence[Forcing], steps: Sequence[StepIndex]
) -> None:
    """Raise an ``InputError`` that names the first cell outside the range of its quantity."""
    for site, site_steps in zip(series, steps, strict=True):
        for name, conversion in conversions.items():
            values, quantity = site.columns[name][site_steps.step_indices], QUANTITIES[name]
            conversion.validate_range(
                values, quantity.min_value, quantity.max_value, site_steps.rows
            )


def _suggest_unit(name: str, values: np.ndarray) -> str:
    """Return a likely unit of ``values``, for the example in the error message only."""
    mean = pd.Series(values).mean()
    if name == TEMP:
        return "K" if mean > 230 else "0.1 degC" if mean > 85 else "degF"
    if name == PRECIP:
        return "in" if mean < 2 else "0.1 mm"
    return "km/h" if name == WIND else "cfs"


def _is_unscaled_metric(text: str) -> bool:
    unit = units.parse_unit(text)
    return unit is None or unit.is_unscaled_metric


def _find_problems(name: str, site: Forcing, is_stated: bool) -> Iterator[str]:
    """Describe each implausible statistic of column ``name``.

    If the table states the unit (``is_stated``), only 30-day mean temperatures are checked.
    """
    values, steps_per_day = site.columns[name], time_utils.DAY // site.step
    if name in {TEMP, TEMP_MIN, TEMP_MAX}:
        daily = _compute_block_means(values, steps_per_day)
        means = {"month": _compute_block_means(daily, 30)}
        if not is_stated:
            means |= {"day": daily, "year": _compute_block_means(daily, max(len(daily), 365))}
        margin_c = _DAILY_MAXIMUM_MARGIN_C if name == TEMP_MAX else 0
        for period, period_means in means.items():
            if (period_means > _MAX_MEAN_C[period] + margin_c).any():
                yield f"would mean a {period} at {period_means.max():.0f} °C"
    elif name == PRECIP and not is_stated:
        daily = _compute_block_means(values, steps_per_day) * steps_per_day
        wet, years = daily[daily > 0], len(daily) / time_utils.YEAR_DAYS
        if len(wet) >= _MIN_WET_DAYS and not _is_plausible_precip(wet, years):
            yield f"would mean {wet.sum() / years:,.0f} mm a year, {wet.mean():.2g} mm a wet day"
    elif name == WIND and not is_stated and pd.Series(values).mean() > _MAX_MEAN_WIND_MS:
        yield f"would mean an average wind of {np.nanmean(values):.0f} m/s"


def _is_plausible_precip(wet_day_mm: np.ndarray, years: float) -> bool:
    is_too_dry = (
        wet_day_mm.mean() < _MIN_WET_DAY_MEAN_MM
        and np.quantile(wet_day_mm, 0.99) < _MIN_WET_DAY_P99_MM
    )
    return not is_too_dry and wet_day_mm.sum() / max(years, 1) <= _MAX_ANNUAL_MM


def _compute_block_means(values: np.ndarray, block_size: int) -> np.ndarray:
    """Return the mean of each complete block of ``block_size`` values, omitting blocks with NaN."""
    means = values[: len(values) // block_size * block_size].reshape(-1, block_size).mean(axis=1)
    return means[~np.isnan(means)]


def _check_not_cumulative(table: Table, series: Sequence[Forcing]) -> None:
    """Raise if precipitation looks cumulative: it rarely decreases, or resets at a fixed hour."""
    for site in series:
        changes, steps_per_day = np.diff(site.columns[PRECIP]), time_utils.DAY // site.step
        rise_count, falls = (
            (changes > _TOLERANCE_MM).sum(),
            np.flatnonzero(changes < -_TOLERANCE_MM),
        )
        resets_daily = steps_per_day > 2 and len(falls) > 1 and np.ptp(falls % steps_per_day) == 0
        rarely_falls = rise_count > _MAX_RISE_RATIO * (rise_count + len(falls))
        if rise_count >= _MIN_WET_DAYS and (resets_daily or rarely_falls):
            raise InputError(
                f"{table.name}: {table.get_header(PRECIP)} hardly ever falls, so it looks like a "
                f"running total. Give each step's own amount, in a column {PRECIP}; for "
                "ERA5-Land, `replaylib forcing` makes that"
            )
