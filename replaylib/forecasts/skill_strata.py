"""The keys of ``skill``'s ``by``, and the labels of its rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from replaylib.errors import InputError, format_argument, require
from replaylib.forecasts.input_rows import SITE_COLUMN, RoleArrays
from replaylib.forecasts.lead_times import read_leads
from replaylib.forecasts.strata import flag_observed
from replaylib.forecasts.stratum_keys import (
    CALENDAR_KEYS,
    KeyColumn,
    StratumKey,
    compute_lead_days,
    parse_keys,
    resolve_columns,
)
from replaylib.inputs.column_specs import ISSUE_TIME, LEAD, TIME, VALID_TIME
from replaylib.inputs.tables import Table
from replaylib.inputs.times import find_times, read_times


def parse_skill_keys(by: object, *, has_table: bool) -> list[StratumKey]:
    """Parse ``by``. It has no keys if it is an array of labels, which only arrays can have."""
    texts = [by] if isinstance(by, str) else by
    is_text = isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts)
    if not isinstance(texts, list | tuple) or not is_text:
        return []
    if has_table or all(text.partition("=")[0] in CALENDAR_KEYS for text in texts):
        return parse_keys(texts)
    rule = f"without a table, by must be an array, or of {', '.join(CALENDAR_KEYS)}"
    require(not isinstance(by, str), rule, by)
    return []


def read_key_columns(
    keys: Sequence[StratumKey],
    table: Table,
    rows: RoleArrays,
    *,
    time_column: str | None,
    index: object,
) -> dict[str, KeyColumn]:
    """Return the labels of ``rows``. Dates come from ``time_column``, ``table`` or ``index``."""
    lines = rows["source_index"]

    def join_column(table: Table, header: str) -> KeyColumn:
        return flag_observed(KeyColumn(table.read_labels(header)[lines]), rows["outcome"])

    def read_lead_days() -> KeyColumn:
        days = compute_lead_days(read_leads(table, table.get_header(LEAD))[lines])
        return KeyColumn(pd.Categorical(pd.array(days, dtype="Int64")))

    def get_local_time() -> np.ndarray:
        if "local_time" in rows:
            return rows["local_time"]
        if time_column is not None:
            return read_times(table, time_column).local_time[lines]
        if table.time_column is None and isinstance(index, pd.DatetimeIndex):
            return index.tz_localize(None).to_numpy()[lines]
        try:
            times = find_times(table, (*VALID_TIME.names, *ISSUE_TIME.names, *TIME.names))
        except InputError as error:
            hint = format_argument("time", "COLUMN")
            raise InputError(f"by needs each row's date, as in {hint}. {error}") from None
        return times.local_time[lines]

    derived_columns = {
        "site": lambda: KeyColumn(table.read_labels(table.get_header(SITE_COLUMN))[lines]),
        "lead_day": read_lead_days,
    }
    return resolve_columns(
        keys,
        known_columns={name: read for name, read in derived_columns.items() if name not in table},
        tables=[(table, join_column)],
        get_local_time=get_local_time,
    )
