"""The strata of warnings with a start and an end. Their rows are the events, then the warnings."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter

import numpy as np
import pandas as pd

from replaylib.forecasts.score_table import Columns, MetricColumn
from replaylib.forecasts.strata import Strata
from replaylib.forecasts.stratum_keys import KeyColumn, StratumKey, resolve_columns
from replaylib.hindcast.issued.read import ISSUED_NAMES
from replaylib.hindcast.warning_verification.scores import WarningScores
from replaylib.inputs.reading import Reading
from replaylib.inputs.schema import TableSchema, read_table
from replaylib.inputs.sources import TableSource
from replaylib.inputs.tables import Table
from replaylib.stats.metrics import Score

WARNING_COLUMNS: Columns = {
    "events": attrgetter("event_count"),
    "hits": attrgetter("hit_count"),
    "warnings": attrgetter("warning_count"),
    "verified": attrgetter("verified_count"),
    "POD": MetricColumn("pod"),
    "FAR": MetricColumn("far"),
    "CSI": MetricColumn("csi"),
    "mean lead of hits (h)": MetricColumn("mean_lead_h"),
}


class _PartialScores(WarningScores):
    """The scores of a stratum whose key labels only warnings or only events, so has no CSI."""

    def get_scores(self) -> dict[str, Score]:
        return {name: score for name, score in super().get_scores().items() if name != "csi"}


def stratify_warnings(
    scores: WarningScores, keys: Sequence[StratumKey], source: TableSource, reading: Reading | None
) -> Strata[WarningScores]:
    """Group the events and warnings of ``scores``, which were read from ``source``.

    The date is the storm day, so that a hit and its warning are in one stratum.
    """
    schema = TableSchema("the forecasts", [*ISSUED_NAMES, *(key.name for key in keys)])
    table = read_table(source, schema, reading and reading.where_present())
    events, warnings = scores.event_rows, scores.warning_rows

    def concat_column(name: str) -> KeyColumn:
        return KeyColumn(np.append(events[name].to_numpy(object), warnings[name].to_numpy(object)))

    def get_severities() -> KeyColumn:
        labels = pd.Categorical(events["documented_severity"])
        codes = np.pad(labels.codes, (0, len(warnings)), constant_values=-1)
        return KeyColumn(pd.Categorical.from_codes(codes, dtype=labels.dtype), is_observed=True)

    def join_column(table: Table, header: str) -> KeyColumn:
        labels, ids = table.read_labels(header), table.read_strings("id", is_name=True)
        lines = pd.DataFrame({"id": [name or str(row) for row, name in enumerate(ids, start=1)]})
        lines = lines.assign(code=labels.codes).drop_duplicates()
        if (is_repeated := lines["id"].duplicated()).any():
            cause = "differs from an earlier row of the same id, so by cannot use it"
            table.raise_cell_error(int(is_repeated.idxmax()), header, cause)
        codes = warnings["warning"].map(lines.set_index("id")["code"]).to_numpy(int)
        codes = np.pad(codes, (len(events), 0), constant_values=-1)
        return KeyColumn(pd.Categorical.from_codes(codes, dtype=labels.dtype))

    shared_names = [name for name in ("site", "hazard") if name in events and name in warnings]
    columns = resolve_columns(
        keys,
        known_columns={name: partial(concat_column, name) for name in shared_names}
        | {"severity": get_severities},
        tables=[(table, join_column)],
        get_local_time=lambda: concat_column("storm_day").labels.astype(int).astype("M8[D]"),
    )
    is_partial = any(pd.isna(column.labels).any() for column in columns.values())

    def score_rows(rows: np.ndarray) -> WarningScores:
        is_event = rows < len(events)
        return (_PartialScores if is_partial else WarningScores)(
            events.iloc[rows[is_event]],
            warnings.iloc[rows[~is_event] - len(events)],
            scores.resamples,
            scores.seed,
        )

    return Strata.from_columns(keys, columns, score_rows, display_columns=WARNING_COLUMNS)
