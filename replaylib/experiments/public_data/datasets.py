"""Registry and download of the public data sets. Only ``download_files`` uses the network.

A parameter names a data set as ``data:NAME`` or ``data:DIRECTORY/FILE``.
``registry.txt`` pins each file's hash and URL.
"""

import os
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from replaylib.errors import InputError, format_suggestion
from replaylib.inputs.files import PathLike, compute_sha256
from replaylib.plugins import PUBLIC_DATA_PREFIX as PREFIX
from replaylib.studies.project import find_project_root, get_data_directory

REGISTRY = Path(__file__).with_name("registry.txt")
DOWNLOAD_HINT = "get it with `make data` or `replaylib data`"


class DatasetRecipe(NamedTuple):
    """A derived table or catalogue: the loader ``function`` in this package and its ``files``."""

    function: str
    files: list[str]


_HIMALAYAN_RECORDS = [
    *("india_floods/floods.csv", "nasa_landslides/landslides.csv", "dfo_floods/FloodArchive.xlsx"),
    *("indus_rim_flows/riverflow.csv", "hmaglofdb/HMAGLOFDB.csv", "hiaval/HiAVALDB.csv"),
]
DERIVED_DATASETS = {
    "sitter_forcing": DatasetRecipe(
        "field_forcing.load_sitter_forcing", ["sitter/meteo.csv", "sitter/discharge.csv"]
    ),
    "kyzylsuu_forcing": DatasetRecipe(
        "field_forcing.load_kyzylsuu_forcing", ["kyzylsuu/era5.csv", "kyzylsuu/runoff.csv"]
    ),
    "kullu_forcing": DatasetRecipe(
        "field_forcing.load_kullu_forcing", ["kullu_weather/weather.csv"]
    ),
    "davos_forcing": DatasetRecipe("field_forcing.load_davos_forcing", ["sitter/meteo.csv"]),
    "tien_shan_forcing": DatasetRecipe(
        "field_forcing.load_tien_shan_forcing", ["kyzylsuu/era5.csv"]
    ),
    "kullu_events": DatasetRecipe("field_events.load_kullu_events", ["india_floods/floods.csv"]),
    "davos_events": DatasetRecipe(
        "field_events.load_davos_events", ["davos_avalanches/avalanches.csv"]
    ),
    "tien_shan_events": DatasetRecipe(
        "field_events.load_tien_shan_events", ["hmaglofdb/HMAGLOFDB.csv"]
    ),
    "hmaglofdb": DatasetRecipe("field_events.load_hmaglofdb_events", ["hmaglofdb/HMAGLOFDB.csv"]),
    "hiaval": DatasetRecipe("field_events.load_hiaval_events", ["hiaval/HiAVALDB.csv"]),
    "sydney_incidents": DatasetRecipe("sydney.load_incidents", ["shark_incidents/incidents.txt"]),
    "sydney_rain": DatasetRecipe("sydney.load_rainfall", ["sydney_rain/rain.csv"]),
    "himalaya_sites": DatasetRecipe("himalaya.build_sites", []),
    "himalaya_records": DatasetRecipe("himalaya.load_records", _HIMALAYAN_RECORDS),
    "himalaya_events": DatasetRecipe("himalaya.build_events", _HIMALAYAN_RECORDS),
    "himalaya_forcing": DatasetRecipe("himalaya.load_forcing", ["kullu_weather/weather.csv"]),
    "marala_forcing": DatasetRecipe(
        "himalaya.load_marala_forcing",
        ["kullu_weather/weather.csv", "indus_rim_flows/riverflow.csv"],
    ),
}


class OpenedDataset(NamedTuple):
    """The content of a ``data:`` name (a path, table or catalogue), and its files' hashes."""

    content: object
    hashes: dict[str, str]


def _read_pinned_hashes(registry: Path = REGISTRY) -> dict[str, str]:
    rows = (line.split() for line in registry.read_text(encoding="utf-8").splitlines())
    return {file: digest for file, digest, _url in rows}


def list_source_files(name: str) -> list[str]:
    """Return the public files that the data set ``name`` depends on; none if it is unknown."""
    name = name.removeprefix(PREFIX)
    if name in DERIVED_DATASETS:
        return list(DERIVED_DATASETS[name].files)
    is_zarr = name.endswith(".zarr")
    return [
        path
        for path in _read_pinned_hashes()
        if path == name or (is_zarr and path.startswith(f"{name}/"))
    ]


def is_known(name: str) -> bool:
    """Return whether ``name`` is a registered public file or a derived data set."""
    return name.removeprefix(PREFIX) in DERIVED_DATASETS or bool(list_source_files(name))


def open_dataset(name: str, directory: Path) -> OpenedDataset:
    """Open the data set ``name`` from ``directory``, after verifying the hash of each file."""
    name, pinned = name.removeprefix(PREFIX), _read_pinned_hashes()
    if not is_known(name):
        hint = format_suggestion(name, [*DERIVED_DATASETS, *pinned])
        raise InputError(f"no public data set {name!r}; {hint}")
    files = list_source_files(name)
    for file in sorted(files):
        if not (directory / file).is_file():
            raise InputError(f"the public file {file} is not here; {DOWNLOAD_HINT}")
        if compute_sha256(directory / file) != pinned[file]:
            raise InputError(f"{directory / file} is not the pinned file; {DOWNLOAD_HINT}")
    hashes = {PREFIX + file: pinned[file] for file in files}
    if name not in DERIVED_DATASETS:
        return OpenedDataset(directory / name, hashes)
    loader = resolve_name(f"{__package__}.{DERIVED_DATASETS[name].function}")
    return OpenedDataset(loader(*(directory / file for file in files)), hashes)


def fetch_data(folder: PathLike | None = None) -> list[Path]:
    """Download the public data of the field studies, and check each file's hash.

    Args:
        folder: the destination directory. The default is ``REPLAYLIB_DATA``, or else the
            project's ``data/``. An existing file with the pinned hash is not downloaded again.

    Returns:
        The path of every file.

    Raises:
        InputError: if a download fails, or a file's hash differs from the pinned one.

    Example:
        >>> import replaylib
        >>> files = replaylib.fetch_data()  # doctest: +SKIP
    """
    return download_files(folder or get_data_directory(find_project_root()))


def _get_default_file_mode() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return 0o666 & ~mask


def download_files(directory: PathLike, *, registry: Path = REGISTRY) -> list[Path]:
    """Download each file of ``registry`` that ``directory`` lacks, and verify its hash."""
    import pooch

    store = pooch.create(path=directory, base_url="", registry={})
    store.load_registry(registry)
    files = []
    for name, pinned_hash in _read_pinned_hashes(registry).items():
        file = Path(directory, name)
        try:
            if not (file.is_file() and compute_sha256(file) == pinned_hash):  # It may be read-only.
                store.fetch(name)
                file.chmod(_get_default_file_mode())  # Pooch's temporary file is owner-only.
        except (OSError, ValueError) as error:
            raise InputError(f"could not fetch {name}: {error}") from None
        files.append(file)
    return files
