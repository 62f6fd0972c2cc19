"""Forcing: the weather and discharge that drive a replay, as a regular series per site.

series.py       ``Forcing``, the series of one site
read.py         parses one or more tables into those series
columns.py      maps table columns to known quantities, and reads their values and cell methods
unit_checks.py  checks that values are plausible in their assumed unit
steps.py        reads each row's period, and maps unordered rows to regular time steps
join.py         merges the series of one site from several tables
arrivals.py     handles arrival times: delays of regular steps, and irregular observations
"""
