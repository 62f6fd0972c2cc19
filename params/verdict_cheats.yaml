format_version: 1
notebook: cheats
parameters:
  runs: 20
  seed: 0
