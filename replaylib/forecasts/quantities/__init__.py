"""Forecasts of a quantity, such as a flow: deterministic or ensemble, at several lead times.

archive.py              reads forecasts from a table; archive_grid.py from NetCDF or xarray
key_columns.py          finds the key columns; value_columns.py the value columns and units
observations.py         reads observations
evaluate.py             the public functions ``evaluate`` and ``crps``
reference_forecasts.py  climatology and persistence; damped_persistence.py adds a regression
encompassing.py         tests for information beyond the date, the hour and the last observation
baselines.py            applies those three modules to the forecasts of an evaluation
time_shift.py           detects a one-step offset between forecasts and observations
scores.py               every score of a subset of the pairs
evaluation.py           those scores by lead and by site; report.py renders them
"""
