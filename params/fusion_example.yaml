format_version: 1
notebook: fusion
parameters:
  seed: 0
  seeds: 200
  save_frames: true
