"""Forecast scores. replaylib's times include its input checks."""

import numpy as np
import pandas as pd
import xarray as xr
import xskillscore
from model_diagnostics.scoring import SquaredError, decompose
from scipy.stats import bootstrap
from scores.probability import brier_score, roc_auc
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss, roc_auc_score

import replaylib
from benchmarks.timing import compare_with_peer, measure_min_time, print_speedup


def generate_forecasts(row_count):
    rng = np.random.default_rng(row_count)
    p = rng.beta(1, 3, row_count)
    return p, (rng.random(row_count) < p**1.2).astype(int)


def benchmark_scores(row_count, target):
    p, y = generate_forecasts(row_count)
    px, yx = xr.DataArray(p, dims="case"), xr.DataArray(y, dims="case")
    edges = np.linspace(0, 1, 11)

    def run_replaylib():
        skill_report = replaylib.skill(probability=p, outcome=y, resamples=0)
        decomposition = [skill_report.mcb.value, skill_report.dsc.value, skill_report.unc.value]
        return [
            skill_report.auc.value,
            skill_report.brier.value,
            skill_report.binned["frequency"][:5],
            decomposition,
        ]

    peers = [
        [lambda: roc_auc_score(y, p), lambda: roc_auc(px, yx)],
        [lambda: brier_score_loss(y, p), lambda: brier_score(px, yx)],
        [
            lambda: calibration_curve(y, p, n_bins=10, strategy="uniform")[0][:5],
            lambda: xskillscore.reliability(yx == 1, px, "case", edges)[:5],
        ],
        [lambda: decompose(y, p, scoring_function=SquaredError()).row(0)[:3]],
    ]
    replaylib_s, results = measure_min_time(run_replaylib)
    fastest_total_s = 0
    for actual, peer_functions in zip(results, peers, strict=True):
        timings = [measure_min_time(peer_function, 1) for peer_function in peer_functions]
        for _, expected in timings:
            np.testing.assert_allclose(actual, expected, atol=1e-9)
        fastest_total_s += min(seconds for seconds, _ in timings)
    job = f"AUC, Brier, binned reliability and CORP, {row_count:,} rows"
    print_speedup(job, replaylib_s, "the fastest peer for each, summed", fastest_total_s, target)


def benchmark_bootstrap(row_count=100_000):
    p, y = generate_forecasts(row_count)
    blocks = np.arange(row_count) * 300 // row_count
    block_rows = np.split(np.arange(row_count), np.flatnonzero(np.diff(blocks)) + 1)
    options = {
        "n_resamples": 1000,
        "method": "percentile",
        "vectorized": False,
        "batch": 20,
        "rng": 0,
    }
    seeds = iter(range(10**6))  # A new seed each time, so that no resamples are reused.

    def run_replaylib(**skill_options):
        return replaylib.skill(
            probability=p, outcome=y, seed=next(seeds), **skill_options
        ).auc.interval

    def compute_block_auc(sampled_blocks):
        rows = np.concatenate([block_rows[block] for block in sampled_blocks])
        return roc_auc_score(y[rows], p[rows])

    peer = "scipy.stats.bootstrap with scikit-learn"
    compare_with_peer(
        f"1,000 resamples of AUC, {row_count:,} rows",
        lambda: run_replaylib(auc_method="bootstrap"),
        peer,
        lambda: bootstrap((y, p), roc_auc_score, paired=True, **options).confidence_interval,
        target=25,
        tolerance=1e-3,
    )
    compare_with_peer(
        "The same, by 300 blocks",
        lambda: run_replaylib(blocks=blocks),
        peer,
        lambda: bootstrap((np.arange(300),), compute_block_auc, **options).confidence_interval,
        target=100,
        tolerance=1e-3,
    )


def benchmark_grouped_scores(row_count=1_000_000):
    p, y = generate_forecasts(row_count)
    sites = np.array([f"site {i:04}" for i in range(1000)])
    data = pd.DataFrame({"p": p, "y": y, "site": np.random.default_rng(1).choice(sites, row_count)})

    def run_replaylib():
        report = replaylib.skill(data, probability="p", outcome="y", by="site", resamples=0)
        return report.by_group()[["auc", "brier"]]

    def run_peer():
        return [
            (roc_auc_score(group.y, group.p), brier_score_loss(group.y, group.p))
            for _, group in data.groupby("site")
        ]

    job = f"AUC and Brier for 1,000 sites, {row_count:,} rows"
    compare_with_peer(job, run_replaylib, "pandas groupby with scikit-learn", run_peer, target=20)


def main():
    benchmark_scores(1_000_000, 5)
    benchmark_scores(1_000, 10)
    benchmark_bootstrap()
    benchmark_grouped_scores()
