format_version: 1
notebook: twin
parameters:
  years: 20
  seed: 0
