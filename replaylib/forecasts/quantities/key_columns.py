"""The key columns of a forecast table: site, model, member or quantile, times and lead."""

from typing import NamedTuple

from replaylib.errors import InputError, format_argument
from replaylib.inputs.column_specs import (
    ARRIVAL_TIME,
    ISSUE_TIME,
    LEAD,
    MODEL,
    SITE,
    TIME,
    VALID_FROM,
    VALID_TIME,
    VALID_TO,
    ColumnSpec,
)
from replaylib.inputs.tables import Table
from replaylib.inputs.times import find_date_columns

_SPEC_BY_ROLE = {
    "site": SITE,
    "model": MODEL,
    "member": ColumnSpec(
        "member", ("number", "realization", "realisation", "ensemble_member", "ensemble")
    ),
    "quantile": ColumnSpec("quantile", ("quantile_level", "percentile")),
    "valid_from": VALID_FROM,
    "valid_to": VALID_TO,
    "issue_time": ISSUE_TIME,
    "valid_time": VALID_TIME.extend("valid", "target_time", "target_date"),
    "lead": LEAD,
    "arrival_time": ARRIVAL_TIME,
}
KEY_NAMES = tuple(name for spec in (*_SPEC_BY_ROLE.values(), TIME) for name in spec.names)


class KeyColumns(NamedTuple):
    """The header of each key column, or None if the table lacks it."""

    site: str | None
    model: str | None
    member: str | None
    quantile: str | None
    valid_from: str | None
    valid_to: str | None
    issue_time: str | None
    valid_time: str | None
    lead: str | None
    arrival_time: str | None

    @classmethod
    def from_table(cls, table: Table, *, has_lead: bool) -> KeyColumns:
        """Find the key columns of ``table``. ``has_lead`` is true if the user passed ``lead_h``.

        A generic ``time`` column is the missing one of the two times, by default the valid time.
        """
        headers_by_role = {
            role: table.get_header(spec) if spec in table else None
            for role, spec in _SPEC_BY_ROLE.items()
        }
        if not (headers_by_role["valid_from"] and headers_by_role["valid_to"]):
            headers_by_role["valid_from"] = headers_by_role["valid_to"] = None
        if headers_by_role["member"] and headers_by_role["quantile"]:
            raise InputError(f"{table.name}: it has both members and quantiles; keep one of them")
        time_headers = [table.get_header(name) for name in TIME.names if name in table]
        time_headers = [
            header
            for header in time_headers or find_date_columns(table)
            if header not in headers_by_role.values()
        ]
        if (
            time_headers
            and headers_by_role["issue_time"] is None
            and (headers_by_role["lead"] or headers_by_role["valid_time"])
        ):
            headers_by_role["issue_time"] = time_headers[0]
        elif (
            time_headers
            and headers_by_role["valid_time"] is None
            and headers_by_role["lead"] is None
        ):
            headers_by_role["valid_time"] = time_headers[0]
        keys = cls(**headers_by_role)
        valid_time = keys.valid_time or keys.valid_to
        if has_lead and (keys.lead or (keys.issue_time and valid_time)):
            raise InputError(f"{table.name}: the table has lead times; omit lead_h (--lead-h)")
        n_known = sum(map(bool, (keys.issue_time, valid_time, keys.lead or has_lead)))
        if n_known < 2:
            raise InputError(
                f"{table.name}: a forecast needs two of issue_time, lead_h and valid_time; found "
                f"{', '.join(table.headers[:30])}. For one lead throughout, pass "
                f"{format_argument('lead_h', 24)}. If each lead is a column, make it a row"
            )
        return keys
