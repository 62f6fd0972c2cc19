"""Join a column of a replay's input to its scored rows, as the labels of strata."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from replaylib.forecasts.stratum_keys import KeyColumn, StratumKey
from replaylib.hindcast.forcing.read import list_tables
from replaylib.hindcast.forcing.steps import RowPeriods
from replaylib.inputs.column_specs import ANY_SITE, ColumnSpec
from replaylib.inputs.names import normalize_label
from replaylib.inputs.reading import Reading
from replaylib.inputs.schema import TableSchema, read_table
from replaylib.inputs.tables import Table
from replaylib.inputs.time_utils import to_epoch_seconds
from replaylib.inputs.times import TIME_HEADERS, RowTimestamps

# Returns the timestamps of a table's rows, and whether each is the end of its step.
type TimeReader = Callable[[Table], tuple[RowTimestamps, bool]]

_SITE = ANY_SITE.prefer("site", "station", "site_no", "station_id", "gauge_id", "location_id")


class RowLocator(NamedTuple):
    """The site and the step at which each scored row takes its labels.

    Attributes:
        site: each row's site name.
        time: the start of each row's step, in Unix seconds.
        step_s: the length of a step. An input row that is this much older gives no label.
        utc_offset: for each row, the UTC offset of an input that states no time zone.
        is_observed: whether the step is in the period that is forecast.
    """

    site: np.ndarray
    time: np.ndarray
    step_s: np.ndarray | int
    utc_offset: np.ndarray
    is_observed: bool = False

    def open_tables(
        self,
        keys: Sequence[StratumKey],
        sources: object,
        reading: Reading | None,
        read_times: TimeReader | None,
    ) -> list[tuple[Table, Callable[[Table, str], KeyColumn]]]:
        """Open ``sources`` for ``resolve_columns``. Without ``read_times``, a row is a site."""
        names: list[ColumnSpec | str] = [
            _SITE,
            *TIME_HEADERS,
            "issue_time",
            *(key.name for key in keys),
        ]
        schema, reading = TableSchema("the input", names), (reading or Reading()).where_present()
        join_column = partial(self._join_column, read_times=read_times)
        tables = [] if sources is None else list_tables(sources)
        return [(read_table(source, schema, reading), join_column) for source in tables]

    def _join_column(self, table: Table, header: str, read_times: TimeReader | None) -> KeyColumn:
        labels = table.read_labels(header)
        lines = pd.DataFrame({"site": "", "time": 0, "code": labels.codes})
        rows = pd.DataFrame({"site": "", "time": np.zeros_like(self.time)})
        if _SITE in table:
            lines["site"] = _normalize_sites(table.read_labels(table.get_header(_SITE)))
            rows["site"] = _normalize_sites(pd.Categorical(self.site))
        if read_times:
            times, ends_at_stamp = read_times(table)
            lines = lines.assign(time=to_epoch_seconds(times.utc))[~np.isnat(times.utc)]
            offset = 0 if times.has_timezone else self.utc_offset
            rows["time"] = self.time + offset + ends_at_stamp * self.step_s
        lines = lines.drop_duplicates()
        if (is_repeated := lines.duplicated(["site", "time"])).any():
            cause = "differs from an earlier row of the same site and time, so by cannot use it"
            table.raise_cell_error(int(is_repeated.idxmax()), header, cause)
        rows = rows.sort_values("time")
        lines = lines.assign(line_time=lines["time"]).sort_values("time")
        joined = pd.merge_asof(rows, lines, on="time", by="site").set_index(rows.index).sort_index()
        codes = joined["code"].where(joined["time"] - joined["line_time"] < self.step_s, -1)
        return KeyColumn(
            pd.Categorical.from_codes(codes.astype(int), dtype=labels.dtype),
            self.is_observed and read_times is not None,
        )


def _normalize_sites(sites: pd.Categorical) -> np.ndarray:
    return np.array([*map(normalize_label, sites.categories), ""], dtype=object)[sites.codes]


def read_forcing_times(table: Table) -> tuple[RowTimestamps, bool]:
    """Read the timestamps of a forcing ``table``, as a ``TimeReader``."""
    periods = RowPeriods.from_table(table)
    return periods.times, periods.ends_at_stamp
