"""The command that builds a catalogue."""

from pathlib import Path
from typing import Annotated

from replaylib.cli.common import Json, OutOption, Overwrite, app, make_option, run_analysis
from replaylib.cli.options import Option, derive_command, parse_pairs, parse_path_if_file
from replaylib.studies.analysis import ANALYSES, Analysis, Arguments


def _parse_sources(records: list[str]) -> list[Path] | dict[str, list[Path]]:
    """Return the files; or, if any is written NAME=FILE, the files of each name."""
    if all(Path(text).exists() or "=" not in text for text in records):
        return list(map(Path, records))
    by_name: dict[str, list[Path]] = {}
    for text in records:
        name, _, file = ("", "", text) if Path(text).exists() else text.rpartition("=")
        by_name.setdefault(name or Path(file).stem, []).append(Path(file))
    return by_name


def _parse_covers(texts: list[str]) -> dict[str, list[str]]:
    return {name: period.split("..") for name, period in parse_pairs(texts, "--covers").items()}


@derive_command(
    app,
    ANALYSES["build_catalogue"],
    records=Option(
        type=list[str],
        metavar="[NAME=]FILE...",
        parse=_parse_sources,
        help="Tables of events, or gauges. Files with one NAME are one source.",
    ),
    hazard=Option(metavar="NAME=HAZARD", default={}),
    same_hazard=Option(
        metavar="ONE=OTHER", default={}, help="A hazard to count as another: landslide=flood."
    ),
    threshold=Option(type=str, metavar="X", parse=lambda text: parse_path_if_file(text) or None),
    covers=Option(type=list[str], metavar="NAME=START..END", default={}, parse=_parse_covers),
    seed=Option(help="The seed of the time shifts that estimate chance matches."),
    name=None,
    shuffles=None,
)
def catalogue(
    analysis: Analysis,
    arguments: Arguments,
    out: Annotated[Path | None, make_option("The YAML file to write.", metavar="FILE")] = None,
    report: OutOption = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Build a catalogue from independent records of events."""
    result = analysis.call(arguments)
    if out is not None:
        result.save(out)
    run_analysis(
        analysis, arguments, report, overwrite=overwrite, as_json=as_json, compute=lambda: result
    )
    if out is not None and not as_json:
        print(f"\nCatalogue: {out}")
