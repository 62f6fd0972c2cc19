"""Reader for the time series of the Delft-FEWS Published Interface (PI-XML)."""

import math
import re
import sys
from array import array
from datetime import timedelta, timezone
from pathlib import Path
from typing import Any
from xml.sax import ContentHandler, SAXParseException

import numpy as np
import pandas as pd
from defusedxml import DefusedXmlException, sax

from replaylib.errors import InputError
from replaylib.inputs.files import read_file_head
from replaylib.inputs.formats.variable_records import pivot_variables
from replaylib.inputs.headers import get_header_keys
from replaylib.inputs.raw_table import ColumnSelection, RawTable
from replaylib.inputs.time_utils import DAY, HOUR

_METHOD_BY_TYPE = {"instantaneous": "point", "accumulative": "sum", "mean": "mean"}
_SECONDS_PER_UNIT = {"second": 1, "minute": 60, "hour": HOUR, "day": DAY, "week": 7 * DAY}
_MONTHS_PER_UNIT = {"month": 1, "year": 12}
_UNUSABLE_FLAGS = {"6", "7", "8", "9"}  # Unreliable or missing.


def is_pi_xml(file: Path) -> bool:
    """Return whether the root element of ``file`` is ``TimeSeries``."""
    root = re.search(rb"<(\w+:)?(\w+)", re.sub(rb"(?s)<!--.*?-->", b"", read_file_head(file)))
    return root is not None and root[2] == b"TimeSeries"


def read_pi_xml(file: Path, selection: ColumnSelection) -> RawTable:
    """Read ``file`` with a column for each parameter. A period is one step, and ends at its event.

    Raises:
        InputError: if ``file`` is malformed, declares entities or has an invalid value.
    """
    handler = _SeriesHandler()
    try:
        with file.open("rb") as stream:
            sax.parse(stream, handler)
    except DefusedXmlException:
        raise InputError(f"{file}: XML entities are not expanded; remove the DOCTYPE") from None
    except SAXParseException as error:
        location = f"line {error.getLineNumber()}"
        raise InputError(f"{file}, {location}: invalid XML ({error.getMessage()})") from None
    except (ValueError, LookupError, ArithmeticError) as error:
        raise InputError(f"{file}, line {handler.line_number}: {error}") from None
    if not handler.values:
        raise InputError(
            f"{file}: the file contains no events; if they are in a .bin file, export as XML"
        )
    records, notes = _build_records(file, handler), []
    is_forecast_input = "issue_time" in selection.names
    # If a forecast and an observed variable are both named, each input selects that of its kind.
    own_names = records["variable"][records["issue_time"].notna() == is_forecast_input].unique()
    own_keys = {key for name in own_names for key in get_header_keys(name)} & {*selection.names}
    selection = selection._replace(names=own_keys or selection.names)
    if not is_forecast_input:
        records = records.drop(columns="issue_time")
    elif past_events := _find_past_events(records):
        records = records.drop(past_events)
        notes = [f"events before their forecastDate not read: {len(past_events):,}"]
    lines = handler.lines
    table = pivot_variables(file, records, selection, lambda record: f"line {lines[record]}")
    table.notes += notes
    return table


class _SeriesHandler(ContentHandler):
    """Collects each series' header, and each event's series index, time, value and line."""

    def __init__(self) -> None:
        super().__init__()
        self.zone: timezone | None = None
        self.series: list[dict[str, Any]] = []
        self.times: list[str] = []
        self.series_indices, self.lines, self.values = array("q"), array("q"), array("d")
        self._fields: dict[str, Any] = {}
        self._text: list[str] = []
        self._missing_value = math.nan

    @property
    def line_number(self) -> int:
        """The line that is being parsed."""
        return self._locator.getLineNumber()  # type: ignore[attr-defined]

    def startElement(self, name: str, attrs: Any) -> None:
        name, self._text = name.rpartition(":")[2], []
        if name == "event":
            if not self.series:
                raise ValueError("an event comes before any header")
            value = _parse_number(attrs.get("value", "NaN"), "value")
            is_missing = value == self._missing_value or attrs.get("flag") in _UNUSABLE_FLAGS
            self.values.append(math.nan if is_missing else value)
            self.times.append(_join_date_and_time(attrs))
            self.series_indices.append(len(self.series) - 1)
            self.lines.append(self.line_number)
        elif name == "header":
            self._fields = {}
        elif name in {"timeStep", "forecastDate"}:
            self._fields[name] = dict(attrs)

    def characters(self, content: str) -> None:
        self._text.append(content)

    def endElement(self, name: str) -> None:
        name, text = name.rpartition(":")[2], "".join(self._text).strip()
        if name == "header":
            self._missing_value = _parse_number(self._fields.get("missVal") or "NaN", "missVal")
            self.series.append(_parse_header(self._fields))
        elif name == "timeZone":
            self.zone = timezone(timedelta(hours=_parse_number(text or "0", name)))
        elif name == "daylightSavingObservingTimeZone":
            raise ValueError(f"{name} is not supported; export with a fixed timeZone")
        elif name == "qualifierId":
            self._fields.setdefault(name, []).append(text)
        elif name != "event":
            self._fields.setdefault(name, text)


def _parse_number(text: str, name: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{name} {text[:60]!r} is not a number") from None


def _join_date_and_time(attributes: Any) -> str:
    return sys.intern(f"{attributes.get('date', '')}T{attributes.get('time', '00:00:00')}")


def _parse_header(fields: dict[str, Any]) -> dict[str, Any]:
    """Convert the elements of a series' header to the columns of its records."""
    for name in ("type", "locationId", "parameterId"):
        if not fields.get(name):
            raise ValueError(f"the header has no {name}")
    method = _METHOD_BY_TYPE.get(fields["type"])
    if method is None:
        raise ValueError(f"the type {fields['type']!r} is not {' or '.join(_METHOD_BY_TYPE)}")
    step = {} if method == "point" else fields.get("timeStep", {})
    count = _parse_number(step.get("multiplier", "1"), "multiplier")
    count /= _parse_number(step.get("divider", "1"), "divider")
    issue = fields.get("forecastDate")
    return {
        "site": fields["locationId"],
        "issue_time": issue and _join_date_and_time(issue),
        "model": fields.get("ensembleId"),
        "member": fields.get("ensembleMemberIndex") or fields.get("ensembleMemberId"),
        **{name: _parse_number(fields.get(name) or "NaN", name) for name in ("lat", "lon")},
        "variable": "_".join([fields["parameterId"], *fields.get("qualifierId", ())]),
        "unit": fields.get("units", ""),
        "cell_method": method,
        "step": pd.Timedelta(seconds=count * _SECONDS_PER_UNIT.get(step.get("unit", ""), 0)),
        "step_months": round(count * _MONTHS_PER_UNIT.get(step.get("unit", ""), 0)),
    }


def _build_records(file: Path, handler: _SeriesHandler) -> pd.DataFrame:
    """Join each event with its series' header, and give it its period."""

    def parse_times(text: pd.Series, name: str) -> pd.Series:
        times = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
        for record, value in text[times.isna() & text.notna()].items():
            location = f"line {handler.lines[record]}"
            raise InputError(f"{file}, {location}: {name} {value[:60]!r} is not a date and time")
        return times.dt.tz_localize(None).dt.tz_localize(handler.zone)

    series = pd.DataFrame(handler.series)
    if series.groupby("variable")["model"].nunique(dropna=False).max() == 1:
        series["model"] = None
    for name in ("model", "member"):  # A deterministic run beside an ensemble has neither.
        is_required = series[name].notna().groupby(series["variable"]).transform("any")
        series[name] = series[name].mask(is_required & series[name].isna(), "deterministic")
    records = series.take(np.asarray(handler.series_indices)).reset_index(drop=True)
    end = parse_times(pd.Series(handler.times), "the event's time")
    step, step_months = records.pop("step"), records.pop("step_months")
    start = (end - step).where(step > pd.Timedelta(0))
    for months in step_months[step_months > 0].unique():
        start = start.mask(step_months == months, end - pd.DateOffset(months=int(months)))
    return records.assign(
        issue_time=parse_times(records["issue_time"], "the forecastDate of the series,"),
        valid_time=end,
        valid_from=start,
        valid_to=end,
        value=np.asarray(handler.values),
    )


def _find_past_events(records: pd.DataFrame) -> list[int]:
    """Return the indices of the events that precede their issue time, as a model's warm-up does."""
    issue, end = records["issue_time"], records["valid_to"]
    is_past = (end < issue) | ((end == issue) & (records["cell_method"] != "point"))
    return records.index[is_past].tolist()
