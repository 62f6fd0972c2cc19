"""The forecast table, pairing with outcomes, reference forecasts, scoring and calibration."""
