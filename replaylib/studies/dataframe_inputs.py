"""Storage of in-memory DataFrame parameters as files, so that their report can be checked.

The files are in a sibling of the report directory, because a report holds no copy of its inputs.
"""

import hashlib
import sys
from pathlib import Path
from typing import Any

from replaylib.atomic_write import write_atomically
from replaylib.inputs.names import normalize_column_name

_HASH_PREFIX_LENGTH = 12


def get_inputs_directory(report_directory: Path) -> Path:
    """Return the directory that stores the DataFrame parameters of ``report_directory``."""
    report_directory = report_directory.resolve()
    return report_directory.parent / f"{report_directory.name}_inputs"


def store_dataframes(value: Any, name: str, report_directory: Path) -> Any:
    """Replace each DataFrame in ``value`` with a Parquet file's path; keep other values.

    File names are content-addressed, so no other file is replaced.
    """
    if isinstance(value, list | tuple):
        return [store_dataframes(item, name, report_directory) for item in value]
    pd = sys.modules.get("pandas")  # If pandas is not loaded, skip its slow import.
    if pd is None or not isinstance(value, pd.DataFrame):
        return value
    has_times = not {"time", "date", "issue_time", "timestamp"}.isdisjoint(
        map(normalize_column_name, value.columns)
    )
    if isinstance(value.index, pd.DatetimeIndex) and value.index.name is None and not has_times:
        value = value.rename_axis("time")
    levels = [item for item in value.index.names if item is not None and item not in value.columns]
    table = (value.reset_index(levels) if levels else value).rename(columns=str)
    object_columns = [
        column for column, dtype in table.dtypes.items() if pd.api.types.is_object_dtype(dtype)
    ]
    content = table.astype(dict.fromkeys(object_columns, "str")).to_parquet(index=False)
    digest = hashlib.sha256(content).hexdigest()[:_HASH_PREFIX_LENGTH]
    file = (
        get_inputs_directory(report_directory) / f"{normalize_column_name(name)}-{digest}.parquet"
    )
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, content)
    return file
