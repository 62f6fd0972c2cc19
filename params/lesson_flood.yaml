format_version: 1
notebook: lesson_flood
parameters:
  train_years: 3
  quantile: 0.95
