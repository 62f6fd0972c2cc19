"""Recognition of the formats that are not read, each with a way to convert it."""

import re
from pathlib import Path

from replaylib.errors import InputError
from replaylib.inputs.files import read_file_head

_GPSBABEL = "convert it with `gpsbabel -t -i {} -f FILE -o unicsv,utc=0 -F OUT.csv`"
# A pattern for the start of the file, the format, and the remedy. The first match applies.
_SIGNATURES = [
    (
        rb"(?s).{0,80}?GRIB.{0,3}[\x01\x02]",
        "a GRIB file",
        "convert it to NetCDF with `grib_to_netcdf -o OUT.nc FILE` (ecCodes), or open it with "
        "xarray's cfgrib engine and pass the Dataset",
    ),
    (rb"(?s).{0,80}?BUFR.{0,3}[\x02-\x04]", "a BUFR file", "convert it to a table with pdbufr"),
    (rb"(?s)\s*(<[?!].*)?<gpx\b", "a GPX file", _GPSBABEL.format("gpx")),
    (rb"(?s)\s*(<[?!].*)?<kml\b", "a KML file", _GPSBABEL.format("kml")),
    (rb"([^\n]*\n){0,2}\$G[A-Z]{4},", "an NMEA log", _GPSBABEL.format("nmea")),
    (rb"(?i)\s*<(!doctype html|html)\b", "a web page", "download the data file that it links to"),
    (
        rb"\s*<(\?xml|[\w:]+\s+xmlns|\w+>\s*<\w+[^>]*>[^,;]*</)",
        "XML other than Delft-FEWS PI time series named *.xml",
        "convert it to CSV, for example with pandas.read_xml",
    ),
    (rb"\x1f\x8b|PK\x03\x04", "a compressed archive", "extract it, and pass the file inside"),
]


def reject_unsupported_format(file: Path) -> None:
    """Raise ``InputError`` if the content of ``file`` is in a known format that is not read."""
    head = read_file_head(file)[:4096]
    for pattern, description, remedy in _SIGNATURES:
        if re.match(pattern, head):
            raise InputError(f"{file}: {description}, which is not read; {remedy}")
