format_version: 1
notebook: coastal_scenario
parameters:
  scenario: florida_summer_heavy_rain
  question: Do heavy summer rain and a river mouth nearby raise the warning in Florida to elevated?
