"""Readers for NetCDF and Zarr: lazy datasets, and time series with a row per time and site."""

import os
import weakref
from pathlib import Path
from typing import Any, BinaryIO

from replaylib.errors import InputError
from replaylib.extras import require_extra
from replaylib.inputs.cf_conventions import normalize_dataset
from replaylib.inputs.files import create_not_found_error, read_file_head
from replaylib.inputs.formats.unsupported import reject_unsupported_format
from replaylib.inputs.in_memory import convert_dataset
from replaylib.inputs.raw_table import ColumnSelection, RawTable
from replaylib.inputs.sources import CfDataset, is_grid

with require_extra("grid"):
    import xarray as xr


def open_dataset(path: Path) -> CfDataset:
    """Open the NetCDF file or Zarr directory at ``path`` lazily."""
    if not path.exists():
        raise create_not_found_error(path)
    try:
        is_hdf5 = path.is_file() and read_file_head(path).startswith(b"\x89HDF")
        store = _open_stream(path) if is_hdf5 else path
        options: dict[str, Any] = {"engine": "zarr", "consolidated": False} if path.is_dir() else {}
        # Times are decoded with the other conventions, so that an error there names its cause.
        dataset = xr.open_dataset(store, decode_times=False, cache=False, **options)
    except (OSError, ValueError, IndexError) as error:
        if path.is_file():
            reject_unsupported_format(path)
        raise InputError(
            f"{path}: not readable as NetCDF or Zarr ({type(error).__name__})"
        ) from None
    return normalize_dataset(dataset, str(path), is_decoded=False)


def _open_stream(file: Path) -> BinaryIO:
    """Open ``file`` for as long as a lazy variable refers to the stream.

    xarray shares one HDF5 handle for each path. While it lives, the file cannot be overwritten,
    and a file that replaces it is read as the old one.
    """
    descriptor = os.open(file, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    stream = os.fdopen(descriptor, "rb", closefd=False)
    weakref.finalize(stream, os.close, descriptor)
    return stream


def read_netcdf(path: Path, _selection: ColumnSelection) -> RawTable:
    """Read the time series in ``path``, with units from the attributes. A grid is rejected.

    Raises:
        InputError: if ``path`` is unreadable, is a grid or has too many cells.
    """
    source = open_dataset(path)
    if is_grid(source):
        raise InputError(f"{path}: a grid; extract site series with `replaylib forcing`")
    return convert_dataset(source)
