"""The command that compares two reports."""

from pathlib import Path

from replaylib.cli.common import Json, OutOption, Overwrite, app, run_analysis
from replaylib.cli.options import Option, derive_command
from replaylib.studies.analysis import ANALYSES, Analysis, Arguments


def _list_files(report: Path) -> list[str]:
    """List the files of ``report`` as strings, which keep a relative path for ``check``."""
    from replaylib.studies.comparison.stored_report import list_report_files

    return list(map(str, list_report_files(report)))


@derive_command(
    app,
    ANALYSES["compare"],
    a=Option(parse=_list_files, help="A report's directory, or its result.json."),
    b=Option(parse=_list_files, help="The other. Differences are B minus A."),
)
def compare(
    analysis: Analysis,
    arguments: Arguments,
    out: OutOption = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Say what differs between two reports, with paired intervals."""
    run_analysis(analysis, arguments, out, overwrite=overwrite, as_json=as_json)
