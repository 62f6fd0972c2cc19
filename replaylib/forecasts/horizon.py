"""The horizon: how far ahead a forecast looks. Every window, model and label takes it from here."""

HORIZON_H = 72  # It must be a whole number of days.
HORIZON_DAYS = HORIZON_H // 24
HORIZON_S = HORIZON_H * 3600
