import os
import platform
import sys
from importlib import import_module

from benchmarks.timing import print_row

BENCHMARK_MODULES = [
    "reading",
    "skill",
    "ensembles",
    "quantities",
    "scorecard",
    "coastal",
    "tracking",
    "hindcast",
    "warning_polygons",
    "backtest",
    "studies",
    "scale",
]

print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
print_row("Job", "replaylib", "Peer", "Ratio", "Target")
print_row(*["---"] * 5)
for name in sys.argv[1:] or BENCHMARK_MODULES:
    import_module(f"benchmarks.{name}").main()
