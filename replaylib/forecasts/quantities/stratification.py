"""The strata of quantity forecasts: the labels of their rows, and the scores of a subset."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from replaylib.errors import InputError
from replaylib.forecasts.forecast_set import ForecastSet
from replaylib.forecasts.pairing import QuantityPairs, align_timezones
from replaylib.forecasts.quantities.archive import ForecastSource
from replaylib.forecasts.quantities.archive_grid import GridAxes
from replaylib.forecasts.quantities.observations import read_observations
from replaylib.forecasts.strata import flag_observed
from replaylib.forecasts.stratum_keys import (
    KeyColumn,
    StratumKey,
    compute_lead_days,
    resolve_columns,
)
from replaylib.inputs.tables import Table
from replaylib.inputs.time_utils import DAY, to_datetime64

type ColumnJoiner = Callable[[Table, str], KeyColumn]


def resolve_pair_columns(
    keys: Sequence[StratumKey],
    pairing: QuantityPairs,
    tables: Sequence[tuple[Table, ColumnJoiner]],
    *,
    utc_offset: np.ndarray | int,
) -> dict[str, KeyColumn]:
    """Return the labels of the paired forecasts. A date is that of the valid period's midpoint."""
    forecasts, observed = pairing.table, pairing.observations.value[pairing.position]
    sites = forecasts.site_names
    return resolve_columns(
        keys,
        known_columns={
            "site": lambda: KeyColumn(pd.Categorical.from_codes(forecasts.site_index, sites)),
            "lead_h": lambda: KeyColumn(forecasts.lead_h),
            "lead_day": lambda: KeyColumn(compute_lead_days(forecasts.lead_s)),
            "observed": lambda: KeyColumn(observed, is_observed=True),
        },
        tables=tables,
        get_local_time=lambda: to_datetime64(
            (forecasts.valid_start + forecasts.valid_end) // 2 + utc_offset
        ),
    )


def read_input_columns(
    keys: Sequence[StratumKey],
    pairing: QuantityPairs,
    source: ForecastSource,
    observed_table: Table | None,
    *,
    systems: Sequence[ForecastSet],
    shift_s: int,
) -> dict[str, KeyColumn]:
    """Return the labels of ``evaluate``'s pairs, from the tested ``source`` or the observations."""
    forecasts, record, position = pairing.table, pairing.observations, pairing.position

    def join_forecast_column(table: Table, header: str) -> KeyColumn:
        labels = _read_forecast_labels(source, header)[forecasts.source_index]
        return flag_observed(KeyColumn(labels), record.value[position])

    def join_observed_column(table: Table, header: str) -> KeyColumn:
        labels = table.read_labels(header)
        if not len(labels.categories):
            raise InputError(f"{table.name}: the column {header} is empty")
        codes = read_observations(table, header, np.where(labels.codes < 0, np.nan, labels.codes))
        codes, _ = align_timezones(replace(codes, clock=record.clock), systems)
        # A date starts its period, and a time of day ends it.
        period_s = np.maximum(record.period_s[position] - 1, 0)
        end = record.valid_end[position] - shift_s - (record.has_dates & (period_s > 0))
        found = codes.get_values(codes.find_latest(forecasts.site_index, end, within_s=period_s))
        return KeyColumn(
            pd.Categorical.from_codes(np.nan_to_num(found, nan=-1).astype(int), dtype=labels.dtype),
            is_observed=True,
        )

    tables: list[tuple[Table, ColumnJoiner]] = [(source.table, join_forecast_column)]
    tables += [] if observed_table is None else [(observed_table, join_observed_column)]
    # Daily inputs are paired by date, so their times are local already.
    has_local_dates = forecasts.clock.is_date_only and not (forecasts.valid_start % DAY).any()
    clock = record.clock if record.clock.offsets else forecasts.clock
    return resolve_pair_columns(
        keys, pairing, tables, utc_offset=0 if has_local_dates else clock.day_offset
    )


def _read_forecast_labels(source: ForecastSource, header: str) -> pd.Categorical:
    """Read a label for each line of a table, or for each forecast of a grid."""
    table, member = source.table, source.keys.member or source.keys.quantile
    error = InputError(
        f"{table.name}: by needs one label for each forecast, but {header} differs between members"
    )
    if source.grid is not None:
        variables = {name: [name] for name in source.get_value_headers()}
        widest = max(variables, key=lambda name: source.grid[str(name)].ndim)
        axes = GridAxes.from_grid(source.grid, table, source.keys, {widest: [widest]})
        if axes.member_axis in source.grid[str(header)].dims:
            raise error
        labels = axes.get_coordinate_table(header).read_labels(header)
        return labels[axes.broadcast_to_rows(header, np.arange(len(labels)))]
    labels = table.read_labels(header)
    if member:
        keys = [table.get_raw_series(name) for name in source.keys if name and name != member]
        if pd.Series(labels.codes).groupby(keys, dropna=False).nunique().max() > 1:
            raise error
    return labels
