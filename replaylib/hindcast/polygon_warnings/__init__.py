"""The hindcast of warnings with polygons. ``warning_verification`` matches and scores them.

located_events.py  reads a catalogue with coordinates into columns
run.py             selects the events and warnings on record, and verifies them
report.py          the text, tables and JSON
"""
