"""Parsing of user input: tables and YAML files.

The entry points are ``schema.py``, through which tables are read, and ``yaml_file.py``.

Registries:
    column_specs.py   the name, aliases, dtype and unit of each shared column
    formats/          the reader of each file format

Used by ``Table`` (``tables.py``):
    formats/, in_memory.py            readers that return a ``RawTable`` (``raw_table.py``)
    cf_conventions.py, valid_range.py normalization of NetCDF, Zarr and xarray
    footer_detection.py               the notes and totals below a table
    header_detection.py, headers.py   header row detection, and column name resolution
    cells.py, sentinels.py            number and label parsing; missing-value sentinels
    names.py                          normalization of labels and column names
    reading.py                        the user's parsing options

Built on ``Table``:
    quantities.py       unit conversion of a column, with ``unit_detection.py`` and ``units.py``
    times.py            timestamps in UTC, with ``dates.py``, ``date_*.py``, ``utc_offsets.py`` and
                        ``timezones.py``
    grid_sampling.py    the values of a latitude-longitude grid at sites, with ``grid_cells.py``
    column_summary.py   a summary of each parsed column, for the report
"""
