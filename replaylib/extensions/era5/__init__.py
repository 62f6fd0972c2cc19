"""Extract daily forcing at a catalogue's sites from ERA5 or ERA5-Land.

The variables are ``t2m`` (2 m temperature, K), ``tp`` (total precipitation, m), and ``u10`` and
``v10`` (10 m wind, m/s). The modules, in data-flow order:

    extract            the entry point, ``extract_era5``
    sources            opens paths, URLs and zips as datasets, detecting the format from content
    point_csv          reads a CSV file as one dataset per point
    variables          names the variables, and the statistic over time that each holds
    layout             normalizes a dataset's variable names and dimensions
    collector          reads each file once, and selects a site's segments
    cells              finds a site's grid cell and reads it in the standard units
    merge              merges the segments from all files into one series per site
    accumulation       resolves whether a variable holds running totals or hourly amounts
    daily_aggregation  aggregates a series to complete UTC days
"""

from replaylib.extras import require_extra

with require_extra("grid"):
    from replaylib.extensions.era5.extract import extract_era5

__all__ = ["extract_era5"]
