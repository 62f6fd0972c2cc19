"""Statistics on arrays, independent of files, plots and hazard types.

These modules implement formulas only. Callers validate the input once, when it is read.
"""
