"""Open paths and URLs as datasets. The format comes from magic bytes, as suffixes can be wrong."""

import glob
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

import fsspec
import xarray as xr

from replaylib.errors import InputError
from replaylib.extensions.era5.point_csv import read_points
from replaylib.inputs.files import PathLike, create_not_found_error

Era5Source = PathLike | Iterable[PathLike] | xr.Dataset
NamedDataset = tuple[str, xr.Dataset]  # The name is for error messages.

_FORMAT_BY_MAGIC_BYTES = {b"\x89HDF": "h5netcdf", b"CDF": "scipy", b"PK": "zip", b"GRIB": "grib"}
_ZARR_SUFFIX = re.compile(r"\.zarr([-_.]?v?\d+)?/*$", re.IGNORECASE)
_ZARR_MARKERS = ("zarr.json", ".zgroup")


def open_datasets(
    source: Era5Source, storage_options: Mapping[str, object]
) -> Generator[NamedDataset]:
    """Yield each dataset in ``source``. It stays open until the next one is requested."""
    if isinstance(source, xr.Dataset):
        yield "the grid", source
        return
    locations = [source] if isinstance(source, str | os.PathLike) else list(source)
    if not locations:
        raise InputError("source must name at least one ERA5 file")
    for location in map(str, locations):
        if "://" in location or "::" in location:
            yield from _open_remote(location, dict(storage_options))
        else:
            for path in _expand_local_glob(location):
                yield from _open_local(path)


@contextmanager
def translate_read_errors(name: str) -> Iterator[None]:
    """Convert exceptions to an InputError for ``name``, omitting text that may hold a secret."""
    try:
        yield
    except InputError:
        raise
    except ImportError as error:  # fsspec names the package that the protocol needs.
        raise InputError(f"{name}: cannot be opened: {error}") from None
    except FileNotFoundError:
        raise InputError(f"{name}: no such file") from None
    except Exception as error:  # Exception types vary by file system and format.
        error_type = type(error).__name__
        raise InputError(
            f"{name}: cannot be opened or read ({error_type}); it may be truncated or unreachable"
        ) from None


def _expand_local_glob(pattern: str) -> list[Path]:
    path = Path(pattern).expanduser()
    # Path.glob rejects an absolute pattern.
    matches = [str(path)] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
    if not matches:
        raise create_not_found_error(path)
    return sorted(map(Path, matches))


def _open_local(path: Path) -> Iterator[NamedDataset]:
    name = str(path)
    with translate_read_errors(name):
        if not path.is_dir():
            with path.open("rb") as file:
                yield from _open_file(name, file)
        elif any((path / marker).exists() for marker in _ZARR_MARKERS):
            yield name, xr.open_zarr(path, chunks=None)
        else:
            raise InputError(f"{name}: directory is not Zarr; pass a glob such as {path / '*.nc'}")


def _open_remote(location: str, storage_options: dict[str, object]) -> Iterator[NamedDataset]:
    name = _redact_url(location)
    with translate_read_errors(name):
        if _ZARR_SUFFIX.search(name):
            yield name, xr.open_zarr(location, chunks=None, storage_options=storage_options or None)
            return
        matches = fsspec.open_files(location, **storage_options)
        if not matches:
            raise InputError(f"{name}: no such file")
    for match in matches:
        file_name = _redact_url(match.path) if len(matches) > 1 else name
        with translate_read_errors(file_name), match as file:
            yield from _open_file(file_name, file)


def _redact_url(location: str) -> str:
    """Strip the query (after ``?``) and the credentials (before ``@``) from ``location``."""
    without_query, _, _ = location.partition("?")
    _, _, host_and_path = without_query.rpartition("@")
    return host_and_path


def _detect_format(file: IO[bytes]) -> str | None:
    prefix = file.read(4)
    file.seek(0)
    for magic_bytes, file_format in _FORMAT_BY_MAGIC_BYTES.items():
        if prefix.startswith(magic_bytes):
            return file_format
    return None


def _open_file(name: str, file: IO[bytes], *, in_zip: bool = False) -> Iterator[NamedDataset]:
    file_format = _detect_format(file)
    if file_format == "grib":
        raise InputError(f"{name}: GRIB is not read; ask the Climate Data Store for NetCDF")
    if file_format == "zip" and in_zip:
        raise InputError(f"{name}: a zip within a zip; unpack the outer one")
    if file_format == "zip":
        yield from _open_zip(name, file)
    elif file_format is None:
        for point in read_points(name, file):
            yield name, point
    else:
        with xr.open_dataset(file, engine=file_format, cache=False) as dataset:
            yield name, dataset


def _open_zip(name: str, file: IO[bytes]) -> Iterator[NamedDataset]:
    with zipfile.ZipFile(file) as archive:
        members = [member for member in archive.infolist() if _is_data_member(archive, member)]
        if not members:
            raise InputError(f"{name}: a zip with no NetCDF or CSV file in it")
        for member in members:
            member_name = f"{name} ({member.filename})"
            # NetCDF needs random access, which is very slow in a compressed stream.
            with translate_read_errors(member_name), tempfile.TemporaryFile() as extracted:
                with archive.open(member) as compressed:
                    shutil.copyfileobj(compressed, extracted)
                extracted.seek(0)
                yield from _open_file(member_name, extracted, in_zip=True)


def _is_data_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    """Return whether ``member`` is data, rather than a directory, licence or hidden file."""
    path = PurePosixPath(member.filename)
    if member.is_dir() or path.name.startswith("."):
        return False
    with archive.open(member) as compressed:
        return path.suffix.lower() in {".nc", ".csv"} or _detect_format(compressed) is not None
