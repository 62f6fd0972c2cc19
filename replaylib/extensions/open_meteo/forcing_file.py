"""Write the forcing CSV file atomically: provenance comments, then the table."""

import math
import re
import tempfile
from itertools import batched
from pathlib import Path
from urllib.parse import quote

from replaylib.atomic_write import write_atomically
from replaylib.errors import InputError
from replaylib.extensions.open_meteo.result import DownloadedForcing, SiteWeather
from replaylib.studies.canonical import format_csv

_MAX_SITE_LINES = 100  # A reader looks for the header in the first 200 lines.
_UNSAFE_CHARACTERS = re.compile(r'[,;|"\x00-\x1f\x7f-\x9f\u2028\u2029]')


def validate_output_path(output_path: Path) -> None:
    """Raise InputError before a long download if ``output_path`` cannot be written."""
    if output_path.exists():
        raise InputError(f"{output_path} exists; choose another name")
    if output_path.suffix.lower() not in {".csv", ".txt", ""}:
        raise InputError(f"{output_path}: the forcing is written as CSV; end its name with .csv")
    try:
        tempfile.TemporaryFile(dir=output_path.parent).close()
    except OSError as error:
        raise InputError(
            f"{output_path}: cannot be written in {output_path.parent} ({error.strerror})"
        ) from None


def write_forcing(weather: DownloadedForcing, output_path: Path) -> None:
    """Write ``weather`` to ``output_path``. Identical responses give identical bytes."""
    sites_per_line = math.ceil(len(weather.sites) / _MAX_SITE_LINES)
    site_lines = batched(map(_describe_site, weather.sites), sites_per_line, strict=False)
    comments = [  # Each has a fixed prefix, so none is parsed as a column's unit.
        f"Credit: {weather.credit}",
        f"Request: {weather.request}",
        f"Period: {weather.start} to {weather.end}. replaylib made local days of hourly values.",
        *map(" ".join, site_lines),
    ]
    preamble = "".join(f"# {_escape_comment(comment)}\n" for comment in comments)
    validate_output_path(output_path)
    write_atomically(output_path, preamble.encode() + format_csv(weather.to_frame()))


def _describe_site(weather: SiteWeather) -> str:
    (lat, lon), (cell_lat, cell_lon) = weather.position, weather.cell
    elevation_text = "" if weather.elevation_m is None else f" elevation={weather.elevation_m:g}"
    return (
        f"Place: {weather.site} (latitude={lat:.5f} longitude={lon:.5f} "
        f"cell={cell_lat:g}/{cell_lon:g}{elevation_text} days={weather.zone})."
    )


def _escape_comment(comment: str) -> str:
    """Percent-encode delimiters and line breaks, which could start a header or a formula."""
    return _UNSAFE_CHARACTERS.sub(lambda match: quote(match[0], safe=""), comment)
