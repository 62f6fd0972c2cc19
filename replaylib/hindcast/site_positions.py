"""Site coordinates, from a catalogue's events or from a table of sites."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
import pandas as pd

from replaylib.hindcast.catalogue import CatalogueEvent
from replaylib.inputs.column_specs import ANY_SITE, LATITUDE, LONGITUDE
from replaylib.inputs.names import normalize_label
from replaylib.inputs.reading import Reading
from replaylib.inputs.schema import TableSchema, read_column, read_table
from replaylib.inputs.sources import TableSource

_SITE = replace(ANY_SITE, dtype="name", required=True)
_POSITION = [replace(spec, required=True) for spec in (LATITUDE, LONGITUDE)]
_SCHEMA = TableSchema("the table of sites", [_SITE, *_POSITION], load_all_columns=False)


class SitePosition(NamedTuple):
    """Latitude and longitude in degrees north and east."""

    lat: float
    lon: float


def compute_site_positions(events: Iterable[CatalogueEvent]) -> dict[str, SitePosition | None]:
    """Return the median position of each site's ``events``; ``None`` if none has a position."""
    return _compute_centres([(event.site, event.lat, event.lon) for event in events], median)


def read_site_positions(source: TableSource, reading: Reading | None) -> dict[str, SitePosition]:
    """Read each site's mean position from a table of ``site``, ``lat`` and ``lon``.

    >>> table = {"site": ["A", "a"], "lat": [33, 34], "lon": [76, 77]}
    >>> [(site, *position) for site, position in read_site_positions(table, None).items()]
    [('A', 33.5, 76.5)]
    """
    table = read_table(source, _SCHEMA, reading)
    names = [" ".join(name.split()) for name in read_column(table, _SITE)]
    table.reject_rows([not name for name in names], _SITE, "is empty; every row needs a site")
    lats, lons = (read_column(table, spec) for spec in _POSITION)
    for spec, values in zip(_POSITION, (lats, lons), strict=True):
        table.reject_rows(np.isnan(values), spec, "is empty; every row needs a position")
    centres = _compute_centres([*zip(names, lats, lons, strict=True)], fmean)
    return {site: centre for site, centre in centres.items() if centre is not None}


def _compute_centres(
    points: list[tuple[str, float | None, float | None]], average: Callable[[list[float]], float]
) -> dict[str, SitePosition | None]:
    """Return each site's ``average`` position, sorted by site and keyed by its first spelling."""
    frame = pd.DataFrame(points, columns=["site", "lat", "lon"])
    centres: dict[str, SitePosition | None] = {}
    for _, rows in frame.groupby(frame["site"].map(normalize_label)):
        spellings, lats, lons = (rows[name].dropna().tolist() for name in frame)
        centres[spellings[0]] = _compute_centre(lats, lons, average) if lats and lons else None
    return centres


def _compute_centre(
    lats: list[float], lons: list[float], average: Callable[[list[float]], float]
) -> SitePosition:
    # Unwrap longitudes, so that the mean of 179° E and 179° W is 180° and not 0°.
    lon = average([_wrap_longitude(longitude, reference=lons[0]) for longitude in lons])
    return SitePosition(average(lats), _wrap_longitude(lon, reference=0))


def _wrap_longitude(lon: float, *, reference: float) -> float:
    return lon - 360 * round((lon - reference) / 360)
