"""Find dated scenes in paths, globs, URLs and STAC items, without reading pixels."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from replaylib.errors import InputError
from replaylib.extensions.scenes.acquisition_time import (
    parse_acquisition_end,
    to_period_end,
    to_utc,
)
from replaylib.extensions.scenes.locations import (
    is_url,
    normalize_path,
    open_file_system,
    redact_url,
    resolve_href,
)
from replaylib.extensions.scenes.measures import BandMetadata, SceneMeasure
from replaylib.extensions.scenes.stac_pages import StacPage, fetch_next_pages, find_link, read_page
from replaylib.inputs.files import PathLike, create_not_found_error

type SingleSceneSource = PathLike | Mapping[str, Any]
type SceneSource = SingleSceneSource | Sequence[SingleSceneSource]

_TIFF_SUFFIXES, _JSON_SUFFIXES = (".tif", ".tiff"), (".json", ".geojson")
_STAC_API_ENDPOINT = re.compile(r"https?://.*/(search|items(/[^/]+)?)")
_RESOLUTION_PATTERN = r"[-_/]r?[126]0m(?![a-z])"
_UNSUPPORTED_MODIS_PRODUCT = re.compile(r"(?i)M[OY]D10(A2|C[12M])")


class Scene(NamedTuple):
    """A scene's acquisition end time, its name, and the file of each required band.

    ``assets`` holds every file that its STAC item references, and ``metadata`` what that item
    states of each band.
    """

    acquired: datetime
    name: str
    files: dict[str, str]
    assets: Collection[PurePosixPath] = ()
    metadata: Mapping[str, BandMetadata] = {}


def find_scenes(sources: SceneSource, measure: SceneMeasure) -> list[Scene]:
    """Return the scenes in ``sources`` for ``measure``, sorted by acquisition time."""
    source_list = [sources] if isinstance(sources, str | os.PathLike | Mapping) else sources
    pages: list[StacPage] = []
    images: list[str] = []
    for source in source_list:
        if isinstance(source, Mapping):
            pages.append(StacPage(source, ""))
            continue
        files = _list_files(os.fspath(source))
        for file in files:
            if not _is_json(file):
                images.append(file)
                continue
            page = read_page(file)
            if len(files) == 1 or _has_stac_items(page.content):
                pages.append(page)
    scenes = _build_scenes_from_pages(pages, measure)
    item_assets = {file for scene in scenes for file in scene.assets}
    scenes += _build_scenes_from_images(
        [file for file in images if normalize_path(file) not in item_assets], measure
    )
    if not scenes:
        layer_hint = f"; by its name, {redact_url(images[0])} is another layer" if images else ""
        raise InputError(
            f"found no scene with the band {measure.band_sets[-1][0].upper()}{layer_hint}"
        )
    for scene in scenes:
        if product := _UNSUPPORTED_MODIS_PRODUCT.search(scene.name):
            raise InputError(f"{scene.name}: {product[0]} holds no NDSI; give MOD10A1 or MYD10A1")
    return sorted(scenes, key=lambda scene: (scene.acquired, scene.name))


def _is_json(file: str) -> bool:
    suffix = normalize_path(file).suffix.lower()
    is_endpoint = _STAC_API_ENDPOINT.fullmatch(redact_url(file)) and suffix not in _TIFF_SUFFIXES
    return bool(is_endpoint) or suffix in _JSON_SUFFIXES


def _list_files(source: str) -> list[str]:
    """Expand ``source`` (a file, glob or directory tree) to GeoTIFF and JSON files."""
    source = source.removeprefix("file://")
    if is_url(source):
        pattern = f"{source}**" if source.endswith("/") and "?" not in source else source
        if "*" not in redact_url(pattern):
            return [source]
        with open_file_system(pattern, "listed") as (file_system, path):
            files = [file_system.unstrip_protocol(file) for file in file_system.glob(path)]
    elif Path(source).is_file():
        return [source]
    elif Path(source).is_dir():
        files = [str(file) for file in Path(source).rglob("[!.]*")]
    elif not (files := glob.glob(source, recursive=True)):  # noqa: PTH207
        raise create_not_found_error(source)
    files = sorted(file for file in files if file.lower().endswith(_TIFF_SUFFIXES + _JSON_SUFFIXES))
    if not files:
        raise InputError(f"{redact_url(source)}: holds no GeoTIFF and no STAC item")
    return files


# Scenes from file names


def _compile_word_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<![a-z0-9])(?:{pattern})(?![a-z0-9])")


def _is_band_name(name: str, band_pattern: str) -> bool:
    """Return whether ``name`` is only a band's name, with or without a resolution."""
    return bool(re.fullmatch(rf"(?i)(?:{band_pattern})(?:{_RESOLUTION_PATTERN})?", name))


def _build_scenes_from_images(files: list[str], measure: SceneMeasure) -> Iterator[Scene]:
    """Group ``files`` whose paths differ only in band and resolution into scenes."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for file in sorted(set(files)):
        path = normalize_path(file)
        if band := _identify_band(path, measure):
            stem = _compile_word_pattern(measure.bands[band]).sub("", path.stem)
            group_key = re.sub(f"(?i){_RESOLUTION_PATTERN}", "", f"{path.parent}/{stem}")
            groups[group_key].setdefault(band, file)
    for by_band in groups.values():
        first_file = redact_url(next(iter(by_band.values())))
        path = normalize_path(first_file)
        is_band_only = _is_band_name(path.stem, "|".join(measure.bands.values()))
        name = path.parent.name if is_band_only else path.stem
        acquired = parse_acquisition_end(name)
        if acquired is None:
            raise InputError(
                f"{first_file}: its name gives no single time of acquisition; put one in it, as "
                "in 2024-07-31, 20240731T051500 or A2024213, or give its STAC item"
            )
        yield Scene(acquired, name, _select_bands(by_band, measure, first_file))


def _identify_band(path: PurePosixPath, measure: SceneMeasure) -> str | None:
    """Return the band of ``path``, or None for another layer. A sole band need not be named."""
    is_other_layer = _compile_word_pattern(measure.other_layers).search(path.stem)
    if len(measure.bands) == 1:
        return None if is_other_layer else next(iter(measure.bands))
    matched_bands = [
        band
        for band, names in measure.bands.items()
        if _compile_word_pattern(names).search(path.stem)
    ]
    if len(matched_bands) != 1 and not is_other_layer:
        raise InputError(
            f"{path.name}: its name does not say which band it is; put one of B03, B11, B08 and "
            "SCL in it, or give its STAC item"
        )
    return matched_bands[0] if len(matched_bands) == 1 else None


def _select_bands[Source](
    sources: Mapping[str, Source], measure: SceneMeasure, error_prefix: str
) -> dict[str, Source]:
    """Return the entries of ``sources`` for the best combination of bands that it has."""
    for bands in measure.band_sets:
        if all(band in sources for band in bands):
            return {band: sources[band] for band in bands}
    missing_bands = " or ".join(band for band in measure.band_sets[-1] if band not in sources)
    raise InputError(f"{error_prefix}: the scene has no {missing_bands.upper()} band")


# STAC


def _has_stac_items(content: Any) -> bool:
    """Return whether ``content`` has STAC items, rather than a catalogue or other metadata."""
    features = content.get("features", [content]) if isinstance(content, Mapping) else []
    return any("assets" in feature and "properties" in feature for feature in features)


def _build_scenes_from_pages(pages: list[StacPage], measure: SceneMeasure) -> list[Scene]:
    """Parse ``pages``, and add the scenes that only their further pages hold."""
    scenes = [scene for page in pages for scene in _parse_stac(page, measure)]
    given_keys = {(scene.name, scene.acquired) for scene in scenes}
    visited: set[str] = set()
    return scenes + [
        scene
        for page in pages
        for next_page in fetch_next_pages(page, visited)
        for scene in _parse_stac(next_page, measure)
        if (scene.name, scene.acquired) not in given_keys
    ]


def _parse_stac(page: StacPage, measure: SceneMeasure) -> list[Scene]:
    """Parse ``page``: a STAC item, or a FeatureCollection as a search returns it."""
    try:
        items = page.content.get("features", [page.content])
        return [_parse_stac_item(item, page, measure) for item in items]
    except InputError:
        raise
    except AttributeError, KeyError, TypeError, ValueError:
        raise InputError(
            f"{redact_url(page.location) or 'a scene'}: not a STAC item, or a FeatureCollection "
            "of them: each needs properties, and assets with an href"
        ) from None


def _parse_stac_item(item: Mapping[str, Any], page: StacPage, measure: SceneMeasure) -> Scene:
    name = str(item.get("id") or normalize_path(page.location).stem)
    error_prefix = f"{redact_url(page.location)}, item {name}".removeprefix(", ")
    assets = {  # Of several resolutions of a band, the finest sorts first and is kept.
        band: item["assets"][key]
        for key in sorted(item["assets"], reverse=True)
        for band, names in measure.bands.items()
        if _is_band_name(key, names)
    }
    assets = _select_bands(
        assets, measure, f"{error_prefix}, with the assets {', '.join(item['assets'])}"
    )
    ends = [
        _parse_stac_time(fields, error_prefix)
        for fields in [item["properties"], *assets.values()]
        if fields.get("end_datetime") or fields.get("datetime")
    ]
    if not ends:
        raise InputError(f"{error_prefix}: has no datetime and no end_datetime")
    files = {band: _resolve_asset_href(asset["href"], item, page) for band, asset in assets.items()}
    asset_paths = {
        normalize_path(_resolve_asset_href(asset.get("href", ""), item, page))
        for asset in item["assets"].values()
    }
    metadata = {band: _parse_band_metadata(asset) for band, asset in assets.items()}
    if item["properties"].get("earthsearch:boa_offset_applied"):  # Its assets may still state one.
        metadata = {band: stated._replace(offset=0) for band, stated in metadata.items()}
    return Scene(max(ends), name, files, asset_paths, metadata)


def _parse_stac_time(fields: Mapping[str, Any], error_prefix: str) -> datetime:
    """Return the end of acquisition that ``fields`` state, in UTC."""
    end = fields.get("end_datetime") or fields["datetime"]
    try:
        timestamp = datetime.fromisoformat(end.upper())
    except AttributeError, ValueError:
        raise InputError(
            f"{error_prefix}: {end!r} is not a time such as 2024-07-31T05:15:00Z"
        ) from None
    is_range_end = fields.get("end_datetime") and end != fields.get("start_datetime")
    return to_utc(timestamp) if is_range_end and "T" in end.upper() else to_period_end(timestamp)


def _resolve_asset_href(href: str, item: Mapping[str, Any], page: StacPage) -> str:
    """Resolve ``href`` against ``page``, or against the ``self`` link of an item from elsewhere."""
    file = resolve_href(href, page.location)
    is_beside_page = item is page.content if is_url(file) else Path(file).exists()
    self_href = find_link(item, "self").get("href")
    if is_beside_page or not self_href:
        return file
    return resolve_href(href, resolve_href(self_href, page.location))


def _parse_band_metadata(asset: Mapping[str, Any]) -> BandMetadata:
    """Parse the raster extension's fields, as STAC 1.0 or 1.1 lays them out."""
    [band, *_] = asset.get("raster:bands") or asset.get("bands") or [{}]
    fields = {key.removeprefix("raster:"): value for key, value in {**asset, **band}.items()}
    scale, offset = (
        None if fields.get(key) is None else float(fields[key]) for key in ("scale", "offset")
    )
    return BandMetadata(scale, offset, str(fields.get("unit") or ""))
