"""Future weather for a replayed model: archived forecasts, or observations (perfect forcing).

sources.py  both sources, resampled to the forcing's time steps
archive.py  an archive of weather forecasts, split into each site's runs with their arrival times
read.py     reads such an archive: its variables, members, valid periods and units
"""
