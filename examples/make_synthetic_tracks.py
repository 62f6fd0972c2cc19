"""Write one run of the fusion example, with a close crossing, as CSV input files."""

from pathlib import Path

import replaylib

run = replaylib.fusion_example(seed=0, miss_m=40).first
columns = ["time", "id", "x", "y", "cov_xx", "cov_xy", "cov_yy", "truth_x", "truth_y"]
tables = {
    "tracks": run.tracks[["time", "id", "x", "y", "classification", "priority", "reports"]],
    "truth": run.truth[["time", "id", "x", "y", "lat", "lon", "classification", "priority"]],
    "key": run.key,
    "positions": run.paired[columns],
}
for name, table in tables.items():
    file = Path(__file__).with_name(f"synthetic_{name}.csv")
    decimals = dict.fromkeys(table, 2) | {"lat": 8, "lon": 8}
    table.round(decimals).to_csv(file, index=False, lineterminator="\n")
