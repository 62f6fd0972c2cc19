"""Compute a site's ground area, and sample the raster pixels within it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from warnings import catch_warnings

import numpy as np
from pyproj import Geod, Transformer
from pyproj.exceptions import ProjError

from replaylib.errors import InputError
from replaylib.extensions.scenes.locations import is_url, redact_url
from replaylib.extensions.scenes.measures import BandMetadata
from replaylib.extras import require_extra
from replaylib.inputs.files import create_not_found_error

if TYPE_CHECKING:
    from affine import Affine

MAX_CELLS = 10_000_000  # In the bounding box of one circle.
_MIN_CELLS_ACROSS = 64  # Coarser pixels are subdivided, to weight them by their overlap.
_LON_LAT, _GEOCENTRIC = "EPSG:4326", "EPSG:4978"
_HYP3_RTC_NAME = re.compile(r"_RTC\d\d_G_[gs]([pa])[uw][nf][ec][dm]_[^/\\]*$")
_HYP3_UNITS = {"p": "power", "a": "amplitude"}
_OPERA_UNIT_TAG = "PROCESSING_INFORMATION_OUTPUT_BACKSCATTER_EXPRESSION_CONVENTION"
_REMOTE_GDAL_OPTIONS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_HTTP_TIMEOUT": 120,
    "GDAL_HTTP_MAX_RETRY": 2,
    "GDAL_HTTP_RETRY_DELAY": 1,
}


class SiteCircle(NamedTuple):
    lat: float
    lon: float
    radius_km: float


class GroundCells(NamedTuple):
    """Ground cells: the centre coordinates and the true area of each."""

    lon: np.ndarray
    lat: np.ndarray
    area_km2: np.ndarray


class RasterGrid(NamedTuple):
    """The georeferencing of an image. The grid extends beyond the image's edges."""

    crs: str
    transform: Affine
    width: int
    height: int
    is_geographic: bool

    def to_pixel_coordinates(
        self, lon: np.ndarray, lat: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the fractional column and row of each ``lon``, ``lat``."""
        x, y = _get_transformer(_LON_LAT, self.crs).transform(lon, lat)
        with np.errstate(invalid="ignore"):  # A projection returns infinity outside its domain.
            if self.is_geographic:  # Longitudes may run from 0 to 360, or past 180.
                centre_x, _ = _apply_affine(self.transform, self.width / 2, self.height / 2)
                x = x - 360 * np.round((x - centre_x) / 360)
            return _apply_affine(~self.transform, x, y)


def _apply_affine(transform: Affine, x: Any, y: Any) -> tuple[Any, Any]:
    return (
        transform.a * x + transform.b * y + transform.c,
        transform.d * x + transform.e * y + transform.f,
    )


@lru_cache(maxsize=256)
def _get_transformer(source: str, target: str) -> Transformer:
    return Transformer.from_crs(source, target, always_xy=True)


def _to_geocentric_km(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """Convert to geocentric x, y, z (last axis) in km, which has no pole or antimeridian case."""
    metres = _get_transformer(_LON_LAT, _GEOCENTRIC).transform(lon, lat, np.zeros_like(lon))
    return np.stack(metres, axis=-1) / 1000


@lru_cache(maxsize=4096)
def compute_pixel_bounds(
    circle: SiteCircle, grid: RasterGrid
) -> tuple[float, float, float, float] | None:
    """Return the pixel bounds (left, right, top, bottom) of ``circle``; None if off the image."""
    bearings = np.arange(0.0, 360, 5)
    lon, lat, radius_m = (
        np.full_like(bearings, value) for value in (circle.lon, circle.lat, 1002 * circle.radius_km)
    )
    columns, rows = grid.to_pixel_coordinates(
        *Geod(ellps="WGS84").fwd(lon, lat, bearings, radius_m)[:2]
    )
    if not np.isfinite([columns, rows]).all():
        return None
    left, right, top, bottom = columns.min(), columns.max(), rows.min(), rows.max()
    overlaps = right > 0 and left < grid.width and bottom > 0 and top < grid.height
    return (left, right, top, bottom) if overlaps else None


def compute_ground_cells(
    circle: SiteCircle, previous_circles: Sequence[SiteCircle], grid: RasterGrid, site: str
) -> GroundCells:
    """Return the cells of ``grid`` inside ``circle`` and outside all ``previous_circles``.

    ``circle`` must overlap the image.
    """
    bounds = compute_pixel_bounds(circle, grid)
    assert bounds is not None
    left, right, top, bottom = bounds
    if (right - left) * (bottom - top) > MAX_CELLS:
        raise InputError(
            f"{site}: a radius of {circle.radius_km:g} km spans over {MAX_CELLS:,} pixels of these "
            "scenes; draw the site as smaller circles"
        )
    subdivisions = np.ceil(_MIN_CELLS_ACROSS / min(right - left, bottom - top))
    columns, rows = np.meshgrid(
        _compute_cell_centres(left, right, subdivisions),
        _compute_cell_centres(top, bottom, subdivisions),
    )
    x, y = _apply_affine(grid.transform, columns, rows)
    lon, lat = _get_transformer(grid.crs, _LON_LAT).transform(x, y)
    points = _to_geocentric_km(lon, lat)
    is_inside = _is_in_circle(points, circle)
    for previous_circle in previous_circles:
        is_inside &= ~_is_in_circle(points, previous_circle)
    edge_vectors = [np.gradient(points, axis=axis)[is_inside] for axis in (0, 1)]
    return GroundCells(
        lon[is_inside], lat[is_inside], np.linalg.norm(np.cross(*edge_vectors), axis=-1)
    )


def _compute_cell_centres(low: float, high: float, subdivisions: float) -> np.ndarray:
    return (
        np.arange(np.floor(low * subdivisions), np.ceil(high * subdivisions)) + 0.5
    ) / subdivisions


def _is_in_circle(points: np.ndarray, circle: SiteCircle) -> np.ndarray:
    centre = _to_geocentric_km(np.array([circle.lon]), np.array([circle.lat]))
    return np.linalg.norm(points - centre, axis=-1) <= circle.radius_km


class BandImage:
    """An open single-band GeoTIFF."""

    def __init__(self, file: str, dataset: Any) -> None:
        name = redact_url(file)
        if dataset.count != 1:
            raise InputError(f"{name}: has {dataset.count} bands; give each in its own file")
        if not dataset.crs or dataset.transform.is_identity or dataset.transform.is_degenerate:
            raise InputError(f"{name}: has no map projection, so no site can be found in it")
        self._file, self._dataset = file, dataset
        self.grid = RasterGrid(
            dataset.crs.to_wkt(),
            dataset.transform,
            dataset.width,
            dataset.height,
            dataset.crs.is_geographic,
        )
        try:
            _get_transformer(_LON_LAT, self.grid.crs)
        except ProjError:
            raise InputError(f"{name}: its CRS cannot be transformed to WGS 84") from None

    def read_metadata(self, stated: BandMetadata) -> BandMetadata:
        """Complete ``stated``, which is from a STAC item, from the file's tags and name."""
        dataset, hyp3_name = self._dataset, _HYP3_RTC_NAME.search(redact_url(self._file))
        unit = stated.unit or dataset.units[0] or dataset.tags().get(_OPERA_UNIT_TAG)
        unit = unit or (_HYP3_UNITS[hyp3_name[1]] if hyp3_name else "")
        file_scaling = dataset.scales[0], dataset.offsets[0]
        if stated.scale is None and stated.offset is None and file_scaling != (1, 0):
            return BandMetadata(*file_scaling, unit)
        return stated._replace(unit=unit)

    def sample_cells(self, cells: GroundCells) -> np.ma.MaskedArray:
        """Return the pixel value at each of ``cells``, with nodata masked.

        Only their bounding window is read. ``fill_value`` is 0 if that is the file's nodata value.
        """
        dataset = self._dataset
        columns, rows = np.floor(self.grid.to_pixel_coordinates(cells.lon, cells.lat))
        is_in_bounds = (
            (columns >= 0) & (columns < dataset.width) & (rows >= 0) & (rows < dataset.height)
        )
        values = np.ma.masked_array(np.zeros(len(is_in_bounds), dataset.dtypes[0]), mask=True)
        if dataset.nodata == 0:
            values.fill_value = 0
        if is_in_bounds.any():
            rows, columns = rows[is_in_bounds].astype(int), columns[is_in_bounds].astype(int)
            top, left = int(rows.min()), int(columns.min())
            window = (top, int(rows.max()) + 1), (left, int(columns.max()) + 1)
            with _translate_read_errors(self._file):
                pixels = dataset.read(1, window=window, masked=True)
            values[is_in_bounds] = pixels[rows - top, columns - left]
        values[~np.isfinite(values.data)] = np.ma.masked
        return values


@contextmanager
def open_band_image(file: str) -> Iterator[BandImage]:
    """Open ``file`` with the GeoTIFF driver only: other formats can make GDAL open more files."""
    with require_extra("scenes"):
        import rasterio
    if not is_url(file) and not Path(file).is_file():
        raise create_not_found_error(file)
    with rasterio.Env(**(_REMOTE_GDAL_OPTIONS if is_url(file) else {})):
        with (
            _translate_read_errors(file),
            catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning),
        ):
            dataset = rasterio.open(file if is_url(file) else Path(file), driver="GTiff")
        with dataset:
            yield BandImage(file, dataset)


@contextmanager
def _translate_read_errors(file: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = str(error.__cause__ or error).replace(file, redact_url(file))
        raise InputError(f"{redact_url(file)}: cannot be read as a GeoTIFF: {cause}") from None
