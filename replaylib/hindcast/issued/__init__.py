"""Verification of archived operational forecasts, without replaying a model.

read.py           reads a table of probabilities or levels
periods.py        determines each row's valid period
warning_cases.py  builds the case of warnings with a start and an end
cases.py          builds cases from the rows
horizon_check.py  checks that a table without periods fits the default 72-hour horizon
scores.py         scores by lead, and forecast levels against observed levels
"""
