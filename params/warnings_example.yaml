format_version: 1
notebook: warnings
parameters:
  about: Invented storm warnings and reports of one summer, from examples/make_synthetic_warnings.py.
  data_kind: synthetic
  forecasts: examples/synthetic_warnings.geojson
  catalogue: examples/synthetic_reports.csv
