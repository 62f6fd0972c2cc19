"""The command on satellite scenes."""

import json
from pathlib import Path
from typing import Annotated

import replaylib
from replaylib.cli.common import Json, app, make_option
from replaylib.cli.options import Option, derive_command
from replaylib.studies.analysis import Analysis, Arguments


@derive_command(
    app,
    Analysis("extract_scenes"),
    scenes=Option(
        type=list[str],
        metavar="SCENE...",
        help="Dated GeoTIFFs or STAC items: paths, directories, patterns or addresses.",
    ),
    latency_h=Option(flags=["--latency-h"]),
    day_first=None,
    units=None,
    timezone=None,
)
def scenes(
    analysis: Analysis,
    arguments: Arguments,
    out: Annotated[Path | None, make_option("The CSV file to write.", metavar="FILE")] = None,
    as_json: Json = False,
) -> None:
    """Measure snow cover or lake area in satellite scenes, as forcing."""
    from replaylib.results.sections import TableSection
    from replaylib.results.serialization import to_jsonable
    from replaylib.studies.canonical import write_csv

    if out is not None and out.exists():
        raise replaylib.InputError(f"{out} exists; choose another name")
    if out is not None and not out.parent.is_dir():
        raise replaylib.InputError(f"{out.parent}: no such folder")
    table = analysis.call(arguments)
    if out is not None:
        write_csv(table, out)
    if as_json:
        print(json.dumps({"rows": to_jsonable(table)}, indent=1, allow_nan=False))
    elif out is None:
        print(TableSection(table).to_text())
    else:
        values = table.select_dtypes("number").iloc[:, 0].groupby(table["site"])
        counts = values.agg(rows="size", measured="count", least="min", most="max")
        print(
            f"Wrote {len(table):,} rows to {out}\n\n{TableSection(counts.reset_index()).to_text()}"
        )
