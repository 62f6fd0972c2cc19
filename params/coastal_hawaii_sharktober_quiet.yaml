format_version: 1
notebook: coastal_scenario
parameters:
  scenario: hawaii_sharktober_quiet
  question: Does the warning stay low on a quiet day in Hawaii, when the month is October?
