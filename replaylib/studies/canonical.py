"""File names of a study directory, and the canonical serialization that a result's hash covers."""

import csv
import json
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rfc8785

from replaylib.atomic_write import write_atomically
from replaylib.errors import InputError
from replaylib.precision import DECIMALS, SIGNIFICANT_DIGITS

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
_MAX_JSON_INTEGER = 2**53 - 1

RESULT_FILE = "result.json"
RUN_FILE = "run.json"
NOTEBOOK_FILE = "report.ipynb"
HTML_FILE = "report.html"
SCORES_FILE = "scores.csv"
# Written to the staging directory for the CLI to print; never published.
SUMMARY_FILE = ".summary.json"

DATA_LABELS = {
    "real": "Real data",
    "synthetic": "Synthetic data",
    "illustrative": "Illustrative inputs, not observations",
    "unstated": "Origin of the data not stated",
}


def _normalize_numbers(value: Any, *, exact: bool) -> Any:
    if isinstance(value, float) and exact:
        return value if math.isfinite(value) else str(value)
    if isinstance(value, float):
        return float(f"{round(value, DECIMALS):.{SIGNIFICANT_DIGITS}g}")
    if isinstance(value, dict):
        return {name: _normalize_numbers(item, exact=exact) for name, item in value.items()}
    if isinstance(value, list):
        return [_normalize_numbers(item, exact=exact) for item in value]
    if isinstance(value, int) and abs(value) > _MAX_JSON_INTEGER:
        return str(value)
    return value


def to_canonical_json(value: Any) -> bytes:
    """Serialize ``value`` as RFC 8785 JSON, with numbers rounded to ten significant digits.

    >>> to_canonical_json({"b": 0.1 + 0.2, "a": [1.0, None]})
    b'{"a":[1,null],"b":0.3}'
    """
    return rfc8785.dumps(_normalize_numbers(value, exact=False))


def serialize_result(record: dict[str, Any]) -> bytes:
    """Serialize ``record`` as ``result.json``. Parameters are inputs, so they are not rounded."""
    sections = {
        name: _normalize_numbers(section, exact=name == "parameters")
        for name, section in record.items()
    }
    return rfc8785.dumps(sections)


def build_result_record(
    *,
    question: str,
    parameters: dict[str, Any],
    inputs: dict[str, str],
    result: dict[str, Any],
    answer: str = "",
    verdict: str | None = None,
    data_kind: str = "unstated",
    data_description: str = "",
    read: list[dict[str, str]] | None = None,
) -> dict[str, Any]:
    """Build the content of ``result.json``. The ``read`` key is present only for table inputs."""
    record = {
        "format_version": FORMAT_VERSION,
        "question": question,
        "answer": answer,
        "verdict": verdict,
        "data": {"kind": data_kind, "description": data_description},
        "parameters": parameters,
        "inputs": inputs,
        "result": result,
    }
    return {**record, "read": read} if read else record


def read_record(file: Path) -> dict[str, Any]:
    """Read a JSON ``file`` written by replaylib, and validate its ``format_version``."""
    try:
        record = json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{file}: cannot be read ({error})") from None
    version = record.get("format_version") if isinstance(record, dict) else None
    if version != FORMAT_VERSION:
        raise InputError(f"{file}: format version {version}; this replaylib reads {FORMAT_VERSION}")
    return record


def _escape_formula(value: Any) -> Any:
    """Prefix ``value`` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value):
        return f"'{value}"
    return value


def write_csv(frame: pd.DataFrame, file: Path) -> None:
    """Write ``frame`` to ``file`` atomically, serialized by ``format_csv``."""
    write_atomically(file, format_csv(frame))


def format_csv(frame: pd.DataFrame) -> bytes:
    """Serialize ``frame`` as CSV, with spreadsheet formulas escaped and timestamps in UTC."""
    escaped = frame.rename(columns=_escape_formula)
    for name in escaped.select_dtypes("category"):
        escaped[name] = escaped[name].astype(object).infer_objects()
    for name in escaped.select_dtypes("datetimetz"):
        escaped[name] = escaped[name].dt.tz_convert(None)
    for name in escaped.select_dtypes(exclude=["number", "bool", "datetime"]):
        escaped[name] = escaped[name].map(
            {text: _escape_formula(text) for text in escaped[name].unique()}
        )
    time_columns = escaped.select_dtypes("datetime")
    has_fractions = any(times.dt.microsecond.any() for _, times in time_columns.items())
    return escaped.to_csv(
        index=False,
        lineterminator="\n",
        quoting=csv.QUOTE_MINIMAL,
        float_format=f"%.{SIGNIFICANT_DIGITS}g",
        date_format="%Y-%m-%dT%H:%M:%S.%fZ" if has_fractions else "%Y-%m-%dT%H:%M:%SZ",
    ).encode()
