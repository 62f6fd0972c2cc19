"""Commands that make a forcing table: from ERA5's files, or from Open-Meteo."""

import json
import shlex
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

import replaylib
from replaylib.cli.common import Json, app, make_option
from replaylib.cli.error_formatting import replace_arguments_with_options
from replaylib.cli.options import Command, Option, Options, build_command
from replaylib.studies.analysis import Analysis, Arguments
from replaylib.studies.signatures import REQUIRED

OPEN_METEO = "open-meteo"

Start = Annotated[
    datetime | None, typer.Option(help="The first day.", metavar="YYYY-MM-DD", formats=["%Y-%m-%d"])
]
End = Annotated[
    datetime | None, typer.Option(help="The last day.", metavar="YYYY-MM-DD", formats=["%Y-%m-%d"])
]
CsvFile = Annotated[Path, make_option("The CSV file to write.", metavar="FILE")]

_ERA5_OPTIONS: Options = {
    "source": Option(
        type=list[str],
        metavar="GRIDS...",
        help="NetCDF, CSV, zip or Zarr: paths, patterns or addresses.",
    ),
    "catalogue": Option(default=REQUIRED),
    "sites": None,
    "storage_options": None,
}
_OPEN_METEO_OPTIONS: Options = {
    "catalogue": Option(is_positional=False, metavar="FILE"),
    "cache": Option(metavar="DIR"),
    "url": Option(metavar="ADDRESS"),
    "timezone": Option(help="The time zone of the catalogue's days, if it states none."),
    "units": None,
}


class _ForcingCommand(Command):
    """Dispatches ``forcing open-meteo``. It is not a group, as ``forcing`` takes any file name."""

    def make_context(
        self, info_name: str | None, args: list[str], parent: Any = None, **extra: Any
    ) -> Any:
        if args[:1] == [OPEN_METEO]:
            command = build_command(Analysis("fetch_open_meteo"), open_meteo, _OPEN_METEO_OPTIONS)
            return command.make_context(f"{info_name} {OPEN_METEO}", args[1:], parent, **extra)
        command = build_command(Analysis("extract_era5"), forcing, _ERA5_OPTIONS)
        return command.make_context(info_name, args, parent, **extra)


def forcing(
    analysis: Analysis, arguments: Arguments, out: CsvFile, start: Start = None, end: End = None
) -> None:
    """Extract daily forcing from ERA5 or ERA5-Land, or download it.

    To download it, see: replaylib forcing open-meteo --help
    """
    from replaylib.studies.canonical import write_csv

    if OPEN_METEO in arguments["source"] and not Path(OPEN_METEO).exists():
        raise replaylib.InputError(f"to download, put {OPEN_METEO} straight after forcing")
    if out.exists():
        raise replaylib.InputError(f"{out} exists; choose another name")
    table = analysis.call(arguments | {"start": start, "end": end})
    write_csv(table, out)
    site_count = table["site"].nunique()
    print(f"Wrote {len(table):,} days for {site_count} site(s) to {out}")


def open_meteo(
    analysis: Analysis,
    arguments: Arguments,
    out: CsvFile,
    start: Start = None,
    end: End = None,
    as_json: Json = False,
) -> None:
    """Download daily weather for a catalogue's sites from Open-Meteo. This uses the network."""
    weather = analysis.call(arguments | {"out": out, "start": start, "end": end})
    if as_json:
        print(json.dumps(weather.to_dict(), indent=1, allow_nan=False))
        return
    catalogue, reading = arguments["catalogue"], arguments["reading"]
    hindcast = ["replaylib", "hindcast", f"--forcing={out}", f"--catalogue={catalogue}"]
    hindcast += [f"--column={name}={header}" for name, header in reading.get("columns", {}).items()]
    hindcast += [f"--missing={code}" for code in reading.get("missing", [])]
    if "day_first" in reading:
        hindcast.append("--day-first" if reading["day_first"] else "--month-first")
    if reading.get("timezone"):
        hindcast.append(f"--timezone={reading['timezone']}")
    print(
        f"{replace_arguments_with_options(repr(weather))}\n\nWrote {out}. Next: "
        f"{shlex.join(hindcast)}"
    )


app.command("forcing", cls=_ForcingCommand, help=forcing.__doc__)(lambda: None)
