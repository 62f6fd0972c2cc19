"""``replaylib compare``: the differences between two reports.

stored_report.py   loads a report's result and totals
run.py             compares two reports
report.py          renders the comparison as text, tables and JSON
"""
