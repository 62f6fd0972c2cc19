format_version: 1
notebook: coastal_decay
parameters:
  scenario: examples/storm_and_carcass.yaml
