"""Synthetic data sets in which events depend on the weather."""

import pandas as pd
from support import make_events, make_weather


def make_wet_world(hazard="runoff", years=4):
    """Return forcing and a catalogue with an event two days after each day above 22 mm."""
    forcing = make_weather(years).assign(wind_ms=3.0)
    days = forcing.time[forcing.precip_mm > 22] + pd.Timedelta(days=2)
    return {"forcing": forcing, "catalogue": make_events(*days, hazard=hazard, severity="watch")}


class StepwiseModel:
    """Wrapper that hides ``predict_batch``, so ``model`` is called with future values absent."""

    def __init__(self, model):
        self.model = model

    def fit(self, known):
        if hasattr(self.model, "fit"):
            self.model.fit(known)

    def predict(self, known):
        return self.model.predict(known)
