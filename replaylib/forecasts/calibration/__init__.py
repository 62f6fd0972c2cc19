"""Monitor reliability over time, and recalibrate only later forecasts.

``run`` validates the options and reads the input. ``history`` iterates over the days, using
``monitor`` to test them and ``fit`` to fit each ``table``. ``report`` renders the result.
"""
