"""Evaluation of the rules on historical incidents, against matched quiet (control) days.

days.py       incident parsing, and selection of each incident's quiet days
readings.py   point-in-time lookup of the conditions on those days
matched.py    those days as arrays, with their scores and ranks
report.py     the matched AUC and the report
run.py        ``incidents``, the entry point
"""
