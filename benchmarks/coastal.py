"""Coastal engine. It has no peer library, so a sweep is compared with a loop of single calls."""

import numpy as np
import pandas as pd

import replaylib
from benchmarks.timing import measure_min_time, print_limit_check, print_speedup

N_SINGLE_CALLS = 500


def generate_variations(scenario_count):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "lat": rng.uniform(-40, 40, scenario_count),
            "lon": rng.uniform(-180, 180, scenario_count),
            "rainfall_72h_mm": rng.gamma(1, 30, scenario_count),
            "sea_surface_temp_c": rng.uniform(12, 33, scenario_count),
            "human_exposure_index": rng.random(scenario_count),
            "activity_context": rng.choice(["swimming", "diving", "spearfishing"], scenario_count),
        }
    )


def benchmark_sweep(runner, base, scenario_count):
    variations = generate_variations(scenario_count)
    rows = variations.head(N_SINGLE_CALLS).to_dict("records")
    scenarios = [base.model_copy(update=row) for row in rows]

    def run_sequentially():
        return [runner.run_scenario(single).surveillance_priority_score for single in scenarios]

    sweep_s, sweep_result = measure_min_time(lambda: runner.sweep(base, variations))
    loop_s, loop_result = measure_min_time(run_sequentially)
    np.testing.assert_allclose(
        sweep_result.surveillance_priority_score.head(N_SINGLE_CALLS), loop_result
    )
    peer = f"single calls, scaled from {N_SINGLE_CALLS}"
    print_speedup(
        f"A sweep of {scenario_count:,} scenarios",
        sweep_s,
        peer,
        loop_s * scenario_count / N_SINGLE_CALLS,
        100,
    )


def main(scenario_count=100_000):
    runner = replaylib.ReplayRunner()
    base = runner.find("wa_spearfishing_reef_white")
    scenario_s, _ = measure_min_time(lambda: runner.run_scenario(base))
    print_limit_check("One scenario", 1000 * scenario_s, "ms", maximum=1.5)
    cells_s, _ = measure_min_time(lambda: runner.heatmap(base, grid_points=1000).cells)
    print_limit_check("A heatmap of 1 million cells", cells_s, "s", maximum=1)
    fjords = {"lat": 61, "lon": 6, "month": 7, "radius_km": 100}
    fjords_s, _ = measure_min_time(lambda: runner.heatmap(grid_points=1000, **fjords).cells)
    print_limit_check("The same among Norway's fjords", fjords_s, "s", maximum=1)
    benchmark_sweep(runner, base, scenario_count)
