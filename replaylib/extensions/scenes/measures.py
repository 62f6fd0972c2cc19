"""Classify each satellite's pixels, and decide whether enough of a site was observed."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from replaylib.errors import format_argument
from replaylib.hindcast.forcing.series import LAKE_AREA, SNOW_COVER

BandArrays = Mapping[str, np.ma.MaskedArray]  # The same cells in each band, with nodata masked.

_MODIS_MIN_FLAG = 200
_MODIS_WATER = (237, 239)
_SCL_LAND, _SCL_WATER, _SCL_UNCLASSIFIED, _SCL_LAST = (4, 5), 6, 7, 11
_MIN_VALID_DB = -90  # Lower values are nodata codes.
_MAX_AMPLITUDE_DARK_FRACTION = 0.01  # Of amplitudes that would be water as powers: under -36 dB.
_POWER_UNIT = re.compile(r"(?i)power|intensity")
_L2A_SCALE, _L2A_OFFSET = 1e-4, -0.1  # The offset applies from processing baseline 04.00.
_CLAMPED_REFLECTANCE = 1.5e-4  # Providers clamp a negative reflectance to 0 or 0.0001.
_MAX_DARK_WATER_INFRARED = 0.02


class BandMetadata(NamedTuple):
    """What is stated of a band, whose physical value is ``scale * pixel + offset``.

    ``amplitude`` is the user's argument, which overrides ``unit``.
    """

    scale: float | None = None
    offset: float | None = None
    unit: str = ""
    amplitude: bool | None = None


type MetadataByBand = Mapping[str, BandMetadata]


class CoverClass(IntEnum):
    """The class of a ground cell. Open water is ``EXCLUDED`` from the snow-cover fraction.

    ``PRESENT_IF_AMPLITUDE`` is absent, in radar that is assumed to be power.
    """

    UNOBSERVED = 0
    PRESENT = 1
    ABSENT = 2
    EXCLUDED = 3
    PRESENT_IF_AMPLITUDE = 4


class PixelError(ValueError):
    """A file's pixel values are invalid for the band that it was identified as."""


def _assign_cover_classes(is_observed: np.ndarray, is_present: np.ndarray) -> np.ndarray:
    return np.where(
        is_observed,
        np.where(is_present, CoverClass.PRESENT, CoverClass.ABSENT),
        CoverClass.UNOBSERVED,
    )


def _classify_snow(bands: BandArrays, _: MetadataByBand, threshold: float) -> np.ndarray:
    ndsi = np.ma.filled(bands["ndsi_snow_cover"].astype(float), 255)
    is_flag = (ndsi >= _MODIS_MIN_FLAG) & (ndsi <= 255)
    is_invalid = (ndsi != ndsi.round()) | (ndsi < 0) | ((ndsi > 100) & ~is_flag)
    if is_invalid.any():
        raise PixelError(
            f"holds {ndsi[is_invalid][0]:g}, but NDSI_Snow_Cover must be an integer from 0 to 100, "
            "or a flag from 200 to 255"
        )
    if bands["ndsi_snow_cover"].fill_value == 0:
        raise PixelError("declares 0 to be no data, which would hide all bare ground; declare 255")
    cover = _assign_cover_classes(~is_flag, ndsi / 100 >= threshold)
    return np.where(np.isin(ndsi, _MODIS_WATER), CoverClass.EXCLUDED, cover)


def _classify_optical_water(bands: BandArrays, metadata: MetadataByBand, _: float) -> np.ndarray:
    """Classify water as green > infrared: a water index above 0 at any shared scale and offset.

    Over dark water that index is noise, as atmospheric correction leaves green at or below 0.
    """
    classes = bands["scl"].filled(0)
    is_invalid = ~np.isin(classes, range(_SCL_LAST + 1))
    if is_invalid.any():
        raise PixelError(f"holds {classes[is_invalid][0]:g}, but SCL must be a class from 0 to 11")
    if "green" not in bands:
        return _assign_cover_classes(
            np.isin(classes, [*_SCL_LAND, _SCL_WATER]), classes == _SCL_WATER
        )
    names = "green", "swir" if "swir" in bands else "nir"
    green, infrared = (bands[name].filled(0) for name in names)
    green_reflectance, infrared_reflectance = (
        _compute_reflectance(bands[name].filled(0), metadata[name]) for name in names
    )
    is_dark = (green_reflectance <= _CLAMPED_REFLECTANCE) & (
        infrared_reflectance <= _MAX_DARK_WATER_INFRARED
    )
    is_scl_water, has_data = classes == _SCL_WATER, (green != 0) & (infrared != 0)
    # With an assumed offset, a dark pixel needs the confirmation of SCL.
    is_offset_known = metadata["green"].offset is not None or green.dtype.kind == "f"
    may_be_water = is_scl_water | ((classes == _SCL_UNCLASSIFIED) & is_offset_known)
    is_clear = np.isin(classes, [*_SCL_LAND, _SCL_UNCLASSIFIED])
    return _assign_cover_classes(
        is_scl_water | (is_clear & has_data),
        (green > infrared) | (may_be_water & (is_dark | ~has_data)),
    )


def _compute_reflectance(pixels: np.ndarray, metadata: BandMetadata) -> np.ndarray:
    """Scale ``pixels``. Integers default to the current Level-2A encoding, and floats to none."""
    scale, offset = (1, 0) if pixels.dtype.kind == "f" else (_L2A_SCALE, _L2A_OFFSET)
    if metadata.offset is not None:
        scale, offset = 1, metadata.offset
    return pixels.astype(float) * (metadata.scale or scale) + offset


def _classify_radar_water(
    bands: BandArrays, metadata: MetadataByBand, threshold: float
) -> np.ndarray:
    scale, offset, unit, amplitude = metadata["vv"]
    if bands["vv"].dtype.kind != "f" and scale in {None, 1}:
        raise PixelError(
            "holds integers, as a raw GRD product does; give terrain-corrected backscatter (RTC), "
            "as power or in dB"
        )
    pixels = bands["vv"].filled(0)
    values = pixels.astype(float) * (scale or 1) + (offset or 0)
    is_observed = (pixels != 0) & (values > _MIN_VALID_DB)
    # Noise removal can leave a power slightly below 0, so only values below -1 indicate dB.
    if (values[is_observed] < -1).any():
        return _assign_cover_classes(is_observed, values < threshold)
    as_power = _assign_cover_classes(is_observed, values < 10 ** (threshold / 10))
    as_amplitude = _assign_cover_classes(is_observed, values < 10 ** (threshold / 20))
    if amplitude is not None:
        return as_amplitude if amplitude else as_power
    if "amplitude" in unit.lower():
        dark_count = (as_power == CoverClass.PRESENT).sum()
        if dark_count > _MAX_AMPLITUDE_DARK_FRACTION * is_observed.sum():
            raise PixelError(
                "its metadata says amplitude, but its values are as low as powers; pass "
                f"{format_argument('amplitude', False)} if they were squared, or else "
                f"{format_argument('amplitude', True)}"
            )
        return as_amplitude
    if _POWER_UNIT.search(unit):
        return as_power
    return np.where(as_power == as_amplitude, as_power, CoverClass.PRESENT_IF_AMPLITUDE)


def sum_cover_areas(km2: np.ndarray) -> tuple[float, float, float]:
    """Return the unobserved, present and absent areas in ``km2``, the area per class."""
    unobserved, present, absent, _, present_if_amplitude = km2
    return unobserved, present, absent + present_if_amplitude


@dataclass(frozen=True, kw_only=True)
class SceneMeasure:
    """The definition of one forcing column derived from one satellite product.

    Attributes:
        bands: for each band, a pattern of its names as a STAC asset or in a file's name.
        band_sets: the usable band combinations, best first. A set's first band defines the grid.
        other_layers: a pattern for the names of auxiliary files delivered with those bands.
        threshold: the classification threshold.
        threshold_range: its valid range; ``None`` if the measure takes no threshold.
        max_unseen: the maximum unobserved fraction.
        never_present_message: the error if no scene shows the class; empty to skip that check.
    """

    column: str
    classify: Callable[[BandArrays, MetadataByBand, float], np.ndarray]
    bands: Mapping[str, str]
    band_sets: tuple[tuple[str, ...], ...]
    other_layers: str
    threshold: float = 0
    threshold_range: tuple[float, float] | None = None
    max_unseen: float
    never_present_message: str = ""

    def compute_value(self, km2: np.ndarray) -> float:
        """Compute the value from ``km2``, the area per class; NaN if ``max_unseen`` is exceeded.

        Any unobserved area may be lake, so it is compared with the lake area, not the site area.
        """
        unobserved, present, absent = sum_cover_areas(km2)
        reference_area = present if self.column == LAKE_AREA else present + absent
        if not present + absent or unobserved > self.max_unseen * (reference_area + unobserved):
            return np.nan
        return float(present if self.column == LAKE_AREA else present / reference_area)


MEASURES = {
    "snow_modis": SceneMeasure(
        column=SNOW_COVER,
        classify=_classify_snow,
        bands={"ndsi_snow_cover": "(?:cgf_)?ndsi_snow_cover"},
        band_sets=(("ndsi_snow_cover",),),
        other_layers=r"qa|albedo|pnt|class|persistence|(?:\d{13}|\d{3})_ndsi(?!_snow)",
        threshold=0.4,
        threshold_range=(0.01, 1),
        max_unseen=0.5,
    ),
    "lake_sentinel2": SceneMeasure(
        column=LAKE_AREA,
        classify=_classify_optical_water,
        bands={"scl": "scl", "green": "b0?3|green", "swir": "b11|swir16", "nir": "b0?8|nir"},
        band_sets=(("green", "swir", "scl"), ("green", "nir", "scl"), ("scl",)),
        other_layers=r"b\d\d?|b8a|aot|wvp|tci|pvi|visual|preview|coastal|blue|red|rededge\d"
        r"|nir0\d|swir22|cld|snw|cldprb|snwprb",
        max_unseen=0.02,
    ),
    "lake_sentinel1": SceneMeasure(
        column=LAKE_AREA,
        classify=_classify_radar_water,
        bands={"vv": "vv"},
        band_sets=(("vv",),),
        other_layers="vh|hh|hv|(?:mask|ls_map|inc_map|dem|rgb|area|angle)$",
        threshold=-18,
        threshold_range=(-40, -1),
        never_present_message="water never covers 0.1% of a site; draw the circles closer or raise "
        "the threshold",
        max_unseen=0.02,
    ),
}
