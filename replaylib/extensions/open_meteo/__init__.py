"""Download daily forcing at a catalogue's sites from Open-Meteo's archive API.

The modules, in data-flow order:

    fetch              the entry point, ``fetch_open_meteo``
    models             the available data sets, their date ranges and attribution
    plan               resolves the positions, period and time zone for a catalogue
    archive            builds the requests, one per site and year
    cache              the on-disk response cache
    client             the HTTP client, with retries on transient errors
    response           validates a response and converts it to replaylib's units
    daily_aggregation  aggregates hours to local days
    result             the download result, as JSON and text
    forcing_file       writes the CSV file with its provenance
"""

from replaylib.extensions.open_meteo.fetch import fetch_open_meteo

__all__ = ["fetch_open_meteo"]
