"""The scorecard's speed against ``scores``, and its false discovery rate in simulations.

``python -m benchmarks.scorecard`` runs the simulations.
"""

import time

import numpy as np
import pandas as pd
import xarray as xr
from scipy.signal import lfilter
from scipy.stats import false_discovery_control, norm

import replaylib
from benchmarks.timing import print_row, print_speedup

METRICS = ["crps", "mae", "rmse", "nse", "kge", "kge_r"]


def simulate_field(rng, shape, serial, spatial):
    """Simulate unit-variance values by site, issue time and lead."""
    noise = rng.normal(size=shape) * (1 - spatial) ** 0.5
    noise += rng.normal(size=shape[1:]) * spatial**0.5
    noise[:, 1:] *= (1 - serial**2) ** 0.5
    return lfilter([1], [1, -serial], noise, axis=1)


def simulate_systems(rng, shape, *, serial=0.7, spatial=0.5, error_ratio=1.0):
    """Return the observations and two systems' forecasts, on rivers of very different sizes."""
    site_count, day_count, lead_count = shape
    size = np.geomspace(1, 1000, site_count)[:, None]
    flow = 10 + 2 * simulate_field(rng, (site_count, day_count + lead_count), serial, spatial)
    days = pd.date_range("2000-01-01", periods=flow.shape[1])
    sites = [f"site {index}" for index in range(site_count)]
    observed = xr.DataArray(size * flow, {"site": sites, "time": days}, name="value")
    truth = np.lib.stride_tricks.sliding_window_view(flow[:, 1:], lead_count, axis=1)
    axes = {
        "site": sites,
        "issue_time": days[:day_count],
        "lead_h": 24 * np.arange(lead_count) + 24,
    }
    errors = [simulate_field(rng, shape, serial, spatial) * scale for scale in (1, error_ratio)]
    paired = [size[..., None] * (truth + error) for error in (*errors, 0)]
    return observed, *(xr.DataArray(values, axes, name="value") for values in paired)


def build_peer_scorecard(model, rival, truth, *, block_length, resamples, chunk_size=10):
    """Return each cell's skill and adjusted p-value, from ``scores`` and its block bootstrap."""
    import scores

    def compute_losses(forecast, observed):
        options = {"reduce_dims": ["issue_time"]}
        mae = scores.continuous.mae(forecast, observed, **options)  # It is also the CRPS.
        rmse = scores.continuous.rmse(forecast, observed, **options)
        nse = scores.continuous.nse(forecast, observed, **options)
        kge = scores.continuous.kge(forecast, observed, include_components=True, **options)
        return xr.concat([mae, mae, rmse, 1 - nse, 1 - kge["kge"], 1 - kge["rho"]], "metric")

    def compute_skill(first, second, observed):
        return 1 - compute_losses(first, observed) / compute_losses(second, observed)

    skill, chunks = compute_skill(model, rival, truth), []
    for _ in range(resamples // chunk_size):  # All resamples at once would need 88 GB.
        resampled = scores.processing.block_bootstrap(
            [model, rival, truth], blocks={"issue_time": block_length}, n_iteration=chunk_size
        )
        chunks.append(compute_skill(*resampled))
    p_values = 2 * norm.sf(abs(skill / xr.concat(chunks, "iteration").std("iteration")))
    return skill, false_discovery_control(p_values, axis=None)


def main(site_count=1000, timed_resamples=20):
    rng = np.random.default_rng(0)
    observed, model, rival, truth = simulate_systems(rng, (site_count, 365, 10))
    report = replaylib.evaluate(model, observed=observed, rivals={"rival": rival})
    start = time.process_time()
    frame = report.build_scorecard("site", "lead").to_frame()
    replaylib_s = time.process_time() - start
    peer_s = []
    for resamples in (timed_resamples // 2, timed_resamples * 3 // 2):
        start = time.process_time()
        skill, _ = build_peer_scorecard(model, rival, truth, block_length=45, resamples=resamples)
        peer_s.append(time.process_time() - start)
    actual = frame.set_index(["metric", "site", "lead"])["skill"]
    cells = [METRICS, model["site"].values, [f"{lead} h" for lead in model["lead_h"].values]]
    np.testing.assert_allclose(
        actual[pd.MultiIndex.from_product(cells)],
        skill.transpose("metric", "site", "lead_h").values.ravel(),
        atol=1e-6,
    )
    print_speedup(
        f"Scorecard of {site_count:,} sites, 10 leads and 365 days (CPU time)",
        replaylib_s,
        f"scores, extrapolated from {timed_resamples} to 1,000 resamples",
        1000 * (peer_s[1] - peer_s[0]) / timed_resamples,
        20,
    )


def measure_error_rates(run_count, day_count, serial, spatial, worse_site_count=0, site_count=10):
    """Print the false discovery rate, the power, and the error rate of the pooled test."""
    rng, runs = np.random.default_rng(1), []
    ratio = np.where(np.arange(site_count) < worse_site_count, 1.3, 1)[:, None, None]
    for _ in range(run_count):
        observed, model, rival, _ = simulate_systems(
            rng, (site_count, day_count, 1), serial=serial, spatial=spatial, error_ratio=ratio
        )
        report = replaylib.evaluate(model, observed=observed, rivals={"rival": rival})
        frame = report.scorecard.to_frame()
        is_real = frame["group"].isin(["all", *model["site"].values[:worse_site_count]])
        is_real &= worse_site_count > 0
        is_found = frame["better"].notna()
        false_fraction = (is_found & ~is_real).sum() / max(1, is_found.sum())
        runs.append((false_fraction, is_found[is_real].mean(), frame["p_value"][0] < 0.05))
    job = f"{day_count} days, lag-1 {serial}, between sites {spatial}, {worse_site_count} differ"
    print_row(job, *(f"{rate:.1%}" for rate in np.mean(runs, axis=0)))


if __name__ == "__main__":
    print_row("Simulation", "False discovery rate", "Power", "Pooled test rejects")
    for case in [(365, 0, 0), (365, 0.7, 0.5), (365, 0.9, 0.5)]:
        measure_error_rates(200, *case)
    measure_error_rates(60, 2000, 0.7, 0.5, worse_site_count=5)
