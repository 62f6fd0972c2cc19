"""The peers' side of ``benchmarks/backtest.py``. It runs in an environment with pandas 2.

Each route fits a ridge regression for each lead on all earlier days, every ``REFIT_DAYS``, and
forecasts after every day. It returns the (issue, lead) forecasts, and is timed with their MAE.
"""

import json
import logging
import sys
import time
import warnings

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import Ridge

LAGS, LEADS, REFIT_DAYS, TRAINING_DAYS = 14, 3, 365, 366


def run_bare_loop(series):
    values, parts = series.to_numpy(), []
    features = sliding_window_view(values, LAGS)
    labels = sliding_window_view(values[LAGS:], LEADS)
    for day in range(TRAINING_DAYS, len(values) - LEADS + 1, REFIT_DAYS):
        row_count = day - LAGS - LEADS + 1
        model = Ridge().fit(features[:row_count], labels[:row_count])
        parts.append(model.predict(features[day - LAGS :][:REFIT_DAYS]))
    return np.concatenate(parts)


def run_skforecast(series):
    from skforecast.direct import ForecasterDirect
    from skforecast.model_selection import TimeSeriesFold, backtesting_forecaster

    folds = TimeSeriesFold(
        steps=LEADS,
        initial_train_size=TRAINING_DAYS,
        fold_stride=1,
        refit=REFIT_DAYS,
        fixed_train_size=False,
        allow_incomplete_fold=False,
        verbose=False,
    )
    forecaster = ForecasterDirect(Ridge(), steps=LEADS, lags=LAGS)
    _, forecasts = backtesting_forecaster(
        forecaster, series, folds, "mean_absolute_error", show_progress=False
    )
    return forecasts["pred"].to_numpy().reshape(-1, LEADS)


def create_darts_inputs(series):
    from darts import TimeSeries
    from darts.models import SKLearnModel

    model = SKLearnModel(lags=LAGS, output_chunk_length=LEADS, model=Ridge())
    return model, TimeSeries.from_series(series)


def run_darts(series):
    model, record = create_darts_inputs(series)
    forecasts = model.historical_forecasts(
        record,
        start=TRAINING_DAYS,
        forecast_horizon=LEADS,
        retrain=REFIT_DAYS,
        last_points_only=False,
    )
    return np.array([forecast.values(copy=False)[:, 0] for forecast in forecasts])


def run_darts_loop(series):
    """Use darts's vectorized path, which needs a fitted model, once for each year."""
    (model, record), parts = create_darts_inputs(series), []
    for day in range(TRAINING_DAYS, len(series) - LEADS + 1, REFIT_DAYS):
        forecasts = model.fit(record[:day]).historical_forecasts(
            record[day - LAGS : day + REFIT_DAYS + LEADS - 1],
            forecast_horizon=LEADS,
            retrain=False,
            last_points_only=False,
        )
        parts += [forecast.values(copy=False)[:, 0] for forecast in forecasts]
    return np.array(parts)


def measure_route(route, series, budget_s=2.0):
    """Return the fastest of at least two calls, so that imports are not timed."""
    observed = sliding_window_view(series.to_numpy()[TRAINING_DAYS:], LEADS)
    times = []
    while len(times) < 2 or sum(times[1:]) < budget_s:
        start = time.perf_counter()
        forecasts = route(series)[: len(observed)]
        mae = np.abs(forecasts - observed).mean()
        times.append(time.perf_counter() - start)
    return {"seconds": min(times), "forecasts": forecasts.tolist(), "mae": mae}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    flow = pd.read_csv(sys.argv[1], index_col="time", parse_dates=True).iloc[:, 0].asfreq("D")
    routes = {
        "skforecast": run_skforecast,
        "darts": run_darts,
        "darts in a yearly loop": run_darts_loop,
        "a bare scikit-learn loop": run_bare_loop,
    }
    print(json.dumps({name: measure_route(route, flow) for name, route in routes.items()}))
