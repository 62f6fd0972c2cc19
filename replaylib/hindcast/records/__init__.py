"""Build an event catalogue from several independent records.

read.py           reads a record's reports from an event table or a gauge
matching.py       clusters reports into events, and estimates chance matches
joined.py         joins the reports of all sources, and computes their coverage
serialization.py  converts the events to catalogue fields and YAML
report.py         reports the agreement between records
build.py          ``build_catalogue``, the entry point
"""
