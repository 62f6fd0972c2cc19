"""Satellite scenes as forcing: snow cover and lake area at each site, with arrival times.

extract.py           builds the forcing table from scenes and sites
measures.py          classifies each satellite's pixels
discovery.py         finds scenes in paths, URLs and STAC items
stac_pages.py        reads STAC documents, and follows a search result's pages
locations.py         resolves and redacts paths and URLs
acquisition_time.py  parses the acquisition time from a file name
raster.py            samples the pixels within a site's area
"""

from replaylib.extensions.scenes.extract import extract_scenes

__all__ = ["extract_scenes"]
