"""Quantile scores against scoringrules, scores and scikit-learn, and aggregation against pandas."""

from functools import partial

import numpy as np
import pandas as pd
import scores
import scoringrules
import xarray as xr
from scipy.stats import norm
from sklearn.metrics import mean_pinball_loss

import replaylib
from benchmarks.timing import compare_with_peer, measure_min_time, print_limit_check, print_speedup
from replaylib.forecasts.forecast_set import UTC_TIMEZONE
from replaylib.forecasts.observation_set import ObservationSet
from replaylib.inputs.time_utils import DAY, to_epoch_seconds


def measure_quantile_scores(forecast_count, level_count):
    rng = np.random.default_rng(0)
    levels = (np.arange(level_count) + 0.5) / level_count
    signal, noise = rng.normal(size=(2, forecast_count))
    observed, quantiles = signal + noise, signal[:, None] + norm.ppf(levels)
    columns = list(zip(np.ascontiguousarray(quantiles.T), levels, strict=True))

    def run_scoringrules(score, use_numba):
        with scoringrules.config_context(numba=use_numba):
            return score()

    def score_by_level():
        return scoringrules.quantile_score(observed[:, None], quantiles, levels).mean()

    def score_as_crps():
        return scoringrules.crps_quantile(observed, quantiles, levels).mean() / 2

    peers = {
        "scoringrules" + suffix: partial(run_scoringrules, score, use_numba)
        for suffix, score, use_numba in [
            ("", score_by_level, False),
            (" with numba", score_by_level, True),
            ("' crps_quantile with numba", score_as_crps, True),
        ]
    }
    peers["scores"] = lambda: np.mean(
        [
            scores.continuous.quantile_score(xr.DataArray(column), xr.DataArray(observed), level)
            for column, level in columns
        ]
    )
    peers["scikit-learn"] = lambda: np.mean(
        [mean_pinball_loss(observed, column, alpha=level) for column, level in columns]
    )
    replaylib_s, actual = measure_min_time(
        lambda: replaylib.quantile_score(
            quantiles=quantiles, observed=observed, levels=levels
        ).mean()
    )
    times = {}
    for peer, run_peer in peers.items():
        run_peer()  # numba compiles on its first call.
        times[peer], expected = measure_min_time(run_peer, budget_s=1)
        np.testing.assert_allclose(actual, expected, err_msg=peer)
    fastest = min(times, key=times.get)
    job = f"Quantile score of {forecast_count:,} forecasts at {level_count} levels"
    print_speedup(job, replaylib_s, fastest, times[fastest], 2)


def measure_aggregation(site_count=100, year_count=10):
    times = pd.date_range("2000-01-01", periods=96 * 365 * year_count, freq="15min")
    site_index = np.repeat(np.arange(site_count, dtype=np.int16), len(times))
    sites = [f"site {index}" for index in range(site_count)]
    frame = pd.DataFrame(
        {
            "site": pd.Categorical.from_codes(site_index, sites),
            "flow": np.random.default_rng(0).gamma(2, 20, len(site_index)),
        },
        index=np.tile(times, site_count),
    )

    def run_replaylib():
        record = ObservationSet.from_arrays(
            sites=sites,
            site_index=site_index,
            valid_end=to_epoch_seconds(frame.index),
            value=frame.flow.to_numpy(),
            clock=UTC_TIMEZONE,
        )
        record = record.extend_to_steps(is_forward=True, default_s=DAY)
        return record.aggregate(DAY, "mean", end_times=np.zeros(1, int)).value

    compare_with_peer(
        f"Daily means of 15-minute observations, {site_count} sites over {year_count} years",
        run_replaylib,
        "pandas groupby().resample()",
        lambda: frame.groupby("site").flow.resample("D").mean().to_numpy(),
        target=2,
    )


def measure_stratification(site_count=10, day_count=3650, lead_count=5):
    """Compare whole runs, from the table to the JSON values, with and without ``by="season"``."""
    rng = np.random.default_rng(0)
    axes = range(site_count), pd.date_range("2000-01-01", periods=day_count), range(lead_count)
    rows = pd.MultiIndex.from_product(axes, names=["site", "issue_time", "lead_h"]).to_frame(False)
    flows = rng.gamma(2, 20, (site_count, day_count + lead_count))
    day = np.tile(np.arange(day_count).repeat(lead_count), site_count) + rows["lead_h"]
    rows["lead_h"], rows["observed"] = 24 * (rows["lead_h"] + 1), flows[rows["site"], day]
    members = {f"m{n}": rows["observed"] + rng.normal(0, 10, len(rows)) for n in range(1, 11)}
    ensemble = rows.assign(**members)
    events = rows.assign(p=(members["m1"] / 150).clip(0, 1), y=rows["observed"] > 80)
    forcing = "examples/fulda_forcing.csv"
    commands = {
        "evaluate": partial(replaylib.evaluate, ensemble),
        "skill": partial(replaylib.skill, events, probability="p", outcome="y", time="issue_time"),
        "hindcast": partial(replaylib.run_hindcast, forcing=forcing, train_years=3, jobs=1),
        "backtest": partial(
            replaylib.run_backtest, forcing, target="discharge_m3s", model="runoff", jobs=1
        ),
    }
    for name, run in commands.items():
        pooled_s, _ = measure_min_time(lambda run=run: run().to_dict())
        stratified_s, _ = measure_min_time(lambda run=run: run(by="season").to_dict())
        job = f"`{name} --by season`, against the unstratified run"
        print_limit_check(job, stratified_s / pooled_s, "x", maximum=1.5)


def main():
    measure_quantile_scores(1_000_000, 10)
    measure_quantile_scores(100_000, 100)
    measure_aggregation()
    measure_stratification()
