format_version: 1
notebook: coastal_scenario
parameters:
  scenario: red_sea_oceanic_whitetip_feeding
  question: Is a whale carcass enough to raise the warning in the Red Sea to elevated?
