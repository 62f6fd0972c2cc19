"""Backtests: the replay of a forecaster of a quantity. ``run.py`` has the steps."""
