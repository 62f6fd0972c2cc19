"""The layout of the tidy table of scores, as a DataFrame and as an xarray Dataset."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from replaylib.errors import InputError

_IDENTITY_COLUMNS = ["model", "reference", "metric"]
_VALUE_DTYPES = {"value": float, "lower": float, "upper": float, "sample_size": "Int64"}
_VALUE_COLUMNS = [*_VALUE_DTYPES, "note"]


def build_score_frame(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Build the table of ``rows``, with the group keys first. A repeated row is dropped."""
    frame, fixed_columns = pd.DataFrame(rows), [*_IDENTITY_COLUMNS, *_VALUE_COLUMNS]
    keys = [name for name in frame if name not in fixed_columns]
    frame = frame.reindex(columns=[*keys, *fixed_columns]).astype(_VALUE_DTYPES)
    return frame.drop_duplicates([*keys, *_IDENTITY_COLUMNS], ignore_index=True)


def convert_to_dataset(frame: pd.DataFrame) -> Any:
    """Convert ``frame`` to a Dataset with one dimension, ``row``, that all key columns index."""
    try:
        import xarray as xr
    except ImportError:
        raise InputError("to_xarray needs xarray, which is in the grid extra") from None

    keys = frame.drop(columns=_VALUE_COLUMNS)
    text_columns = keys.columns[keys.isna().all()].union(
        keys.select_dtypes(exclude="number").columns
    )
    keys = keys.assign(
        **{name: keys[name].astype(object).fillna("").map(str) for name in text_columns}
    )
    values = frame.astype({"sample_size": float}).fillna({"note": ""})
    index = pd.MultiIndex.from_frame(keys.astype(dict.fromkeys(text_columns, object)))
    return xr.Dataset(
        {name: ("row", values[name].to_numpy()) for name in _VALUE_COLUMNS},
        xr.Coordinates.from_pandas_multiindex(index, "row"),
    )
