"""Sites as circles on the sphere. A site with several rows is the union of its circles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from replaylib.inputs.column_specs import ANY_SITE, LATITUDE, LONGITUDE, SITE, ColumnSpec
from replaylib.inputs.names import normalize_label
from replaylib.inputs.reading import Reading
from replaylib.inputs.schema import TableSchema, read_column, read_positions, read_table
from replaylib.inputs.sources import TableSource
from replaylib.inputs.tables import validate_reading_columns

EARTH_RADIUS_KM = 6371.0
_HALF_CIRCUMFERENCE_KM = np.pi * EARTH_RADIUS_KM
_SITE = replace(ANY_SITE.prefer(*SITE.names, "name"), dtype="name", required=True)
_POSITION = [replace(spec, required=True) for spec in (LATITUDE, LONGITUDE)]


def compute_great_circle_km(
    lat: np.ndarray, lon: np.ndarray, other_lat: np.ndarray, other_lon: np.ndarray
) -> np.ndarray:
    """Return the distance between positions in degrees, by the haversine formula."""
    lat_difference, lon_difference = np.radians(lat - other_lat), np.radians(lon - other_lon)
    cos_lat_product = np.cos(np.radians(lat)) * np.cos(np.radians(other_lat))
    haversine = np.sin(lat_difference / 2) ** 2 + cos_lat_product * np.sin(lon_difference / 2) ** 2
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(haversine.clip(0, 1)))


@dataclass(frozen=True)
class SiteCircles:
    """The site, centre and radius of each circle."""

    site: list[str]
    lat: np.ndarray
    lon: np.ndarray
    radius_km: np.ndarray

    @classmethod
    def read(
        cls,
        source: TableSource,
        reading: Reading | None = None,
        *,
        max_radius_km: float = _HALF_CIRCUMFERENCE_KM,
    ) -> SiteCircles:
        """Read circles from a table of ``site``, ``lat``, ``lon`` and ``radius_km``."""
        radius = ColumnSpec(
            "radius_km", ("radius",), "number", unit="km", bounds=(0, max_radius_km), required=True
        )
        schema = TableSchema(
            "the sites", [_SITE, *_POSITION, radius], allow_empty=False, max_rows=10_000
        )
        table = read_table(source, schema, reading)
        validate_reading_columns([table])
        names, (lat, lon) = read_column(table, _SITE), read_positions(table)
        radius_km = read_column(table, radius)
        table.reject_rows([not name for name in names], _SITE, "is empty")
        table.reject_rows(np.isnan(lat), _SITE, "lacks its lat or lon")
        table.reject_rows(~(radius_km > 0), radius, "is not above 0")
        first_spelling: dict[str, str] = {}
        return cls(
            [first_spelling.setdefault(normalize_label(n), n) for n in names], lat, lon, radius_km
        )

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.site))

    def find_circles(self, sites: Sequence[str]) -> np.ndarray:
        """Return the index of the first circle of each of ``sites``; -1 for an unknown site."""
        first = {normalize_label(site): index for index, site in reversed([*enumerate(self.site)])}
        return np.array([first.get(normalize_label(site), -1) for site in sites])

    def compute_distances_km(self, circle: int, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """Return the great-circle distance from the centre of ``circle`` to each position."""
        return compute_great_circle_km(lat, lon, self.lat[circle], self.lon[circle])

    def assign_positions(
        self, lat: np.ndarray, lon: np.ndarray, *, within_radii: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each position's circle, and its distance from that centre in radii.

        That is the containing circle with the nearest centre, or else the circle that is closest
        in radii. Beyond ``within_radii``, the index is -1 and the distance infinite.
        """
        best_circle = np.full(len(lat), -1)
        best_radii, best_rank = np.full((2, len(lat)), np.inf)
        lat_order = np.argsort(lat)
        sorted_lats = lat[lat_order]
        for circle in np.argsort(self.site, kind="stable").tolist():  # Break ties by name.
            degrees = 180 * within_radii * self.radius_km[circle] / _HALF_CIRCUMFERENCE_KM
            band = self.lat[circle] - degrees, self.lat[circle] + degrees
            rows = lat_order[slice(*sorted_lats.searchsorted(band))]
            distance_km = self.compute_distances_km(circle, lat[rows], lon[rows])
            radii = distance_km / self.radius_km[circle]
            rank = np.where(radii <= 1, distance_km, _HALF_CIRCUMFERENCE_KM + radii)
            is_better = (rank < best_rank[rows]) & (radii <= within_radii)
            rows = rows[is_better]
            best_circle[rows] = circle
            best_rank[rows], best_radii[rows] = rank[is_better], radii[is_better]
        return best_circle, best_radii
