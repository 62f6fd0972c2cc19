format_version: 1
notebook: coastal_scenario
parameters:
  scenario: queensland_spearfishing_reef
  question: Does the warning stay low on a calm day of spearfishing on a Queensland reef?
