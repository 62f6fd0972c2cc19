"""Map a table's unordered rows to regular time steps for each site."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from replaylib.hindcast.forcing.series import MAX_STEPS
from replaylib.inputs import time_utils
from replaylib.inputs.cell_methods import resolve_period_ends
from replaylib.inputs.column_specs import TIME, VALID_FROM, VALID_TO
from replaylib.inputs.tables import Table
from replaylib.inputs.times import RowTimestamps, find_date_columns, find_times, read_times

_MAX_GAP_S = 60 * 365 * time_utils.DAY


class StepIndex(NamedTuple):
    """Row indices of one site in time order, and the step index of each row."""

    rows: np.ndarray
    step_indices: np.ndarray
    start: int
    step: int

    def scatter_values(self, values: np.ndarray) -> np.ndarray:
        """Scatter ``values`` into a regular series, with NaN in steps that have no row."""
        series = np.full(self.step_indices[-1] + 1, np.nan)
        series[self.step_indices] = values
        return series


class RowPeriods(NamedTuple):
    """What a table states of the period of each row.

    Attributes:
        times: each row's timestamp, which is its start unless ``ends_at_stamp``.
        ends_at_stamp: whether ``times`` is a column ``valid_to``.
        length_s: each period's length, if the table has both bounds.
    """

    times: RowTimestamps
    ends_at_stamp: bool = False
    length_s: np.ndarray | None = None

    @classmethod
    def from_table(cls, table: Table) -> RowPeriods:
        """Read ``valid_from`` and ``valid_to``, or ``valid_to`` alone, or else the time column."""
        if TIME not in table and VALID_FROM in table and VALID_TO in table:
            # Elsewhere, ``start`` and ``end`` may describe the station's whole record.
            for spec in (VALID_FROM, VALID_TO):
                if table.get_header(spec) in find_date_columns(table):
                    table.bind_column(spec)
        bounds = [name for name in (VALID_TO.name, VALID_FROM.name) if name in table]
        columns = [read_times(table, name) for name in bounds]
        columns = columns or [find_times(table, is_time_series=True)]
        for times in columns:
            cause = "is empty; every row needs a time"
            table.reject_rows(np.isnat(times.utc), times.columns[0], cause)
        if len(columns) == 1:
            return cls(times, ends_at_stamp=VALID_TO.name in bounds and not times.is_date_column)
        end, start = (time_utils.to_epoch_seconds(column.utc) for column in columns)
        end = resolve_period_ends(
            start, end, are_dates=columns[0].is_date_column, source=table.name
        )
        return cls(times, length_s=end - start)

    def validate_lengths(self, table: Table, steps: StepIndex, *, has_totals: bool) -> None:
        """Reject a period that is longer than its step or, if ``has_totals``, only part of it."""
        if self.length_s is None:
            return
        length_s = self.length_s[steps.rows]
        tolerance_s = time_utils.HOUR if steps.step == time_utils.DAY else 0  # Daylight saving.
        is_partial = has_totals & (length_s > 0) & (length_s < steps.step - tolerance_s)
        is_invalid = is_partial | (length_s > steps.step + tolerance_s)
        if is_invalid.any():
            index = is_invalid.argmax()
            table.raise_cell_error(
                steps.rows[index],
                VALID_TO.name,
                f"ends a period of {length_s[index] / time_utils.HOUR:g} h, but the rows are "
                f"{steps.step / time_utils.HOUR:g} h apart; each must cover one step",
            )


def build_step_indices(
    table: Table,
    times: RowTimestamps,
    site_codes: np.ndarray,
    values: Iterable[np.ndarray],
    *,
    has_totals: bool,
) -> list[StepIndex]:
    """Build each site's step index. Exact duplicates are dropped; conflicting ``values`` raise.

    Rows with dates only may be sparse, like satellite passes, unless ``has_totals`` is true.
    """
    seconds = time_utils.to_epoch_seconds(times.utc)
    sort_key = site_codes.astype(np.int64) * (np.ptp(seconds) + 1) + seconds
    rows = np.argsort(sort_key, kind="stable")
    if not np.diff(sort_key[rows]).all():
        is_duplicate = table.find_duplicate_rows({"site": site_codes, "time": seconds}, values)
        rows = rows[~is_duplicate[rows]]
    is_date_only = not has_totals and bool(times.is_date_only.all())

    steps = []
    for site_rows in np.split(rows, np.bincount(site_codes[rows]).cumsum()[:-1]):
        starts = _remove_dst_shift(seconds[site_rows])
        step = _infer_step(table, times.columns[0], site_rows, starts, is_date_only=is_date_only)
        steps.append(StepIndex(site_rows, (starts - starts[0]) // step, int(starts[0]), step))
    return steps


def _remove_dst_shift(starts: np.ndarray) -> np.ndarray:
    """Remove the daylight saving shift from daily ``starts`` by using the later hour for all."""
    # Measured from 12 h before the first row's time, so that 23:00 and 00:00 are adjacent.
    time_of_day = (starts - starts[0] + time_utils.DAY // 2) % time_utils.DAY
    if np.ptp(time_of_day) == time_utils.HOUR and np.diff(starts).min() >= 23 * time_utils.HOUR:
        return starts + (time_of_day.max() - time_of_day)
    return starts


def _infer_step(
    table: Table, column: str, rows: np.ndarray, starts: np.ndarray, *, is_date_only: bool
) -> int:
    """Return the most frequent interval in ``starts``; raise unless all are multiples of it."""
    if len(rows) < 2:
        table.raise_cell_error(rows[0], column, "is the only time of its site")
    gaps = np.diff(starts)
    step = time_utils.DAY if is_date_only else _compute_mode(gaps)
    step_text = f"steps of {step / time_utils.HOUR:g} h"
    if time_utils.DAY % step != 0:
        table.raise_cell_error(rows[0], column, f"starts {step_text}; a step must divide a day")
    invalid_gaps_by_cause = {
        f"breaks this site's regular {step_text}": gaps % step != 0,
        "comes after a gap of over 60 years; years of two digits mean 1969 to 2068": (
            gaps > _MAX_GAP_S
        ),
        f"is over {MAX_STEPS:,} steps after the first time": gaps.cumsum() >= MAX_STEPS * step,
    }
    for cause, is_invalid in invalid_gaps_by_cause.items():
        if is_invalid.any():
            table.raise_cell_error(rows[is_invalid.argmax() + 1], column, cause)
    return step


def _compute_mode(gaps: np.ndarray) -> int:
    if 2 * np.count_nonzero(gaps == gaps[0]) > len(gaps):  # The usual case needs no sort.
        return int(gaps[0])
    lengths, counts = np.unique(gaps, return_counts=True)
    return int(lengths[counts.argmax()])
