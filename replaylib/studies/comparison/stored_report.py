"""Loading of one report for comparison: its result and its stored per-case totals."""

import json
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pydantic

from replaylib.errors import InputError
from replaylib.forecasts.totals import Totals
from replaylib.hindcast.totals import compute_forecast_totals
from replaylib.inputs.files import PathLike, compute_sha256, create_not_found_error
from replaylib.results.base import Report
from replaylib.studies.canonical import (
    RESULT_FILE,
    build_result_record,
    read_record,
    to_canonical_json,
)

TOTALS_FILE, FORECASTS_FILE = "totals.json", "forecasts.csv"
_REQUIRED_FIELD_TYPES = {
    "question": str,
    "data": dict,
    "parameters": dict,
    "inputs": dict,
    "result": dict,
}

type ReportSource = PathLike | Sequence[PathLike] | Report


class StoredReport(NamedTuple):
    """A loaded report.

    Attributes:
        record: the content of its ``result.json``.
        sha256: that file's hash; ``None`` for a result in memory.
        totals: the aggregated scores of its cases, or None.
    """

    record: dict[str, Any]
    sha256: str | None
    totals: Totals | None


def list_report_files(report: PathLike) -> list[Path]:
    """Return the result file of ``report``, followed by its totals or forecasts file, if any."""
    path = Path(report)
    if not path.exists():
        raise create_not_found_error(path)
    if path.is_dir() and not (path / RESULT_FILE).is_file():
        raise InputError(f"{path}: no {RESULT_FILE} here; pass the directory of one report")
    result = path / RESULT_FILE if path.is_dir() else path
    if result.name == RESULT_FILE:  # A renamed result may be next to another report's files.
        for name in (TOTALS_FILE, FORECASTS_FILE):
            if result.with_name(name).is_file():
                return [result, result.with_name(name)]
    return [result]


def load_report(source: ReportSource) -> StoredReport:
    """Load ``source``: a directory, a ``result.json``, a ``list_report_files`` list or a result."""
    if isinstance(source, Report):
        record = build_result_record(
            question="",
            verdict=getattr(source, "verdict", None),
            data_kind=getattr(source, "data_kind", None) or "unstated",
            parameters={},
            inputs={},
            result={key: value for key, value in source.to_dict().items() if key != "generated_at"},
        )
        rounded = json.loads(to_canonical_json(record))  # Round like a stored result.
        return StoredReport(rounded, None, getattr(source, "totals", None))
    if isinstance(source, str | os.PathLike):
        source = list_report_files(source)
    if not isinstance(source, list | tuple) or not source:
        raise InputError(
            f"a report must be a directory, a {RESULT_FILE} or a result; got {source!r:.60}"
        )
    file, *sidecar_files = map(Path, source)
    if file.name == TOTALS_FILE:
        raise InputError(f"{file}: not a report's {RESULT_FILE}; pass its directory")
    record = read_record(file)
    for name, expected_type in _REQUIRED_FIELD_TYPES.items():
        if not isinstance(record.get(name), expected_type):
            raise InputError(f"{file}: not a report's {RESULT_FILE}, as it has no {name!r}")
    totals = _read_totals(sidecar_files[0], record["result"]) if sidecar_files else None
    return StoredReport(record, compute_sha256(file), totals)


def _read_totals(file: Path, result: dict[str, Any]) -> Totals | None:
    if file.suffix == ".csv":
        totals = _read_forecast_totals(file)
        return totals if totals and _describe_mismatch(totals, result) is None else None
    try:
        totals = pydantic.TypeAdapter(Totals).validate_json(file.read_bytes())
    except pydantic.ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"]))
        raise InputError(f"{file}: cannot be read ({location} {first_error['msg']})") from None
    mismatch = _describe_mismatch(totals, result)
    if mismatch:
        raise InputError(f"{file} does not match the {RESULT_FILE} next to it: {mismatch}")
    return totals


def _read_forecast_totals(file: Path) -> Totals | None:
    """Compute totals from the forecasts ``file``, or return None if it is not a hindcast's."""
    try:
        dtypes = {"site": str, "hazard": str}
        return compute_forecast_totals(pd.read_csv(file, dtype=dtypes, keep_default_na=False))
    except KeyError, ValueError, IndexError:
        return None


def _describe_mismatch(totals: Totals, result: dict[str, Any]) -> str | None:
    """Describe how ``totals`` disagree with the main score of ``result``, or return None."""
    main_score = totals.scores[0]
    reported, denominator = result.get(main_score.name), sum(main_score.over or totals.n)
    if not isinstance(reported, int | float) or not denominator:
        return None
    computed = float(np.power(sum(main_score.values) / denominator, main_score.exponent))
    if math.isclose(computed, reported, rel_tol=1e-6, abs_tol=1e-9):
        return None
    return f"it gives {main_score.name} {computed:.7g}, and the result {reported:.7g}"
