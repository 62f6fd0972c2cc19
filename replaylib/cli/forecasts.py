"""Commands on any table of forecasts and outcomes."""

import re
from typing import Annotated

from replaylib.cli.common import (
    Json,
    OutOption,
    Overwrite,
    PairsOption,
    app,
    make_option,
    run_analysis,
)
from replaylib.cli.options import Option, derive_command
from replaylib.studies.analysis import ANALYSES, Analysis, Arguments

_TABLE_FILE = Option(metavar="FILE", help="A CSV, Excel or Parquet file.")


def _parse_reference(text: str) -> float | str:
    """Parse ``text`` as a probability, or else return it unchanged, as a column name."""
    return float(text) if re.fullmatch(r"\d+\.?\d*|\.\d+", text) else text


@derive_command(
    app,
    ANALYSES["skill"],
    data=_TABLE_FILE,
    event=Option(metavar="LABEL", help="Of two outcome labels, the one that is the event."),
    time=Option(help="Times, to form blocks from without --block. Default: the table's dates."),
    reference=Option(parse=_parse_reference),
    auc_method=Option(help="The AUC interval without blocks: delong or bootstrap."),
    by=Option(is_omitted_if_absent=False),
    columns=None,
)
def skill(
    analysis: Analysis,
    arguments: Arguments,
    out: OutOption = None,
    pairs: PairsOption = None,
    overwrite: Overwrite = False,
    gated: Annotated[
        bool, make_option("Exit with 1 unless it beats the reference.", "--gate")
    ] = False,
    as_json: Json = False,
) -> None:
    """Score a table of forecasts and outcomes."""
    run_analysis(
        analysis, arguments, out, overwrite=overwrite, as_json=as_json, gated=gated, pairs=pairs
    )


@derive_command(
    app,
    ANALYSES["evaluate"],
    rivals=Option(help="Another system's forecasts, to compare on the same rows."),
    members=Option(metavar="PATTERN"),
    aggregate=Option(metavar="DURATION"),
    cell_methods=Option(),
    accumulated=Option(),
)
def evaluate(
    analysis: Analysis,
    arguments: Arguments,
    out: OutOption = None,
    pairs: PairsOption = None,
    overwrite: Overwrite = False,
    gated: Annotated[bool, make_option("Exit with 1 unless it has skill.", "--gate")] = False,
    as_json: Json = False,
) -> None:
    """Score single values, ensembles or quantiles against observations, by lead."""
    run_analysis(
        analysis, arguments, out, overwrite=overwrite, as_json=as_json, gated=gated, pairs=pairs
    )


@derive_command(app, ANALYSES["calibrate"], data=_TABLE_FILE, severity=None, columns=None)
def calibrate(
    analysis: Analysis,
    arguments: Arguments,
    out: OutOption = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Watch calibration through time, and refit it."""
    run_analysis(analysis, arguments, out, overwrite=overwrite, as_json=as_json)
