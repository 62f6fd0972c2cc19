"""Reader for Parquet files."""

from pathlib import Path

from pyarrow import ArrowException, parquet, types

from replaylib.errors import InputError
from replaylib.inputs.headers import get_header_keys
from replaylib.inputs.raw_table import ColumnSelection, RawTable, validate_cell_count


def read_parquet(file: Path, selection: ColumnSelection) -> RawTable:
    """Read the columns of ``file`` that are in ``selection``, and those of timestamps.

    Raises:
        InputError: if ``file`` is unreadable or has too many cells.
    """
    try:
        source = parquet.ParquetFile(file)
        names = source.schema_arrow.names
        selected_columns = [
            column.name
            for column in source.schema_arrow
            if selection.load_all_columns
            or get_header_keys(column.name).intersection(selection.names)
            or types.is_temporal(column.type)
        ]
        validate_cell_count(file, source.metadata.num_rows * len(selected_columns))
        # These options transfer the columns to pandas one at a time, without a second copy.
        cells = source.read(selected_columns, use_threads=False).to_pandas(
            ignore_metadata=True, split_blocks=True, self_destruct=True
        )
    except ArrowException as error:
        raise InputError(f"{file}: not a readable Parquet file ({error})") from None
    raw_table = RawTable.from_dataframe(cells)
    # Error messages list the headers of the other columns too.
    raw_table.headers += [name for name in names if name not in selected_columns]
    return raw_table
