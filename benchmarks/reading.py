"""Read a million CSV rows, against pandas. replaylib also validates and regularizes them."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import format_duration, measure_min_time, print_row
from replaylib.hindcast.forcing.read import read_forcing

ROW_COUNT = 1_000_000


def generate_tables():
    rng = np.random.default_rng(0)
    values = {
        "precip_mm": rng.gamma(0.2, 2, ROW_COUNT).round(1),
        "temp_c": rng.normal(8, 5, ROW_COUNT).round(1),
        "discharge_m3s": rng.gamma(2, 20, ROW_COUNT).round(2),
    }
    hours = pd.date_range("1900-01-01", periods=ROW_COUNT, freq="h")
    days = np.tile(pd.date_range("1990-01-01", periods=ROW_COUNT // 100), 100)
    sites = np.repeat([f"site {index}" for index in range(100)], ROW_COUNT // 100)
    yield "100 sites' days", {"time": days, "site": sites, **values}, "%Y-%m-%d"
    yield "one site's hours", {"time": hours, **values}, "%Y-%m-%d %H:%M"
    yield "the same, day-first", {"time": hours, **values}, "%d.%m.%Y %H:%M"


def main():
    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory, "forcing.csv")
        for name, columns, date_format in generate_tables():
            pd.DataFrame(columns).to_csv(file, index=False, date_format=date_format)
            replaylib_s, forcing = measure_min_time(partial(read_forcing, file, site="A"))
            read_with_dates = partial(
                pd.read_csv, file, parse_dates=["time"], date_format=date_format
            )
            (peer_s, expected), (unparsed_s, _) = (
                measure_min_time(read_with_dates),
                measure_min_time(partial(pd.read_csv, file)),
            )
            temp = np.concatenate([site.columns["temp_c"] for site in forcing.series])
            np.testing.assert_array_equal(temp, expected.temp_c)
            assert forcing.series[-1].times[-1] == expected.time.iloc[-1].timestamp()
            peer = (
                f"pandas.read_csv: {format_duration(peer_s)}; with dates left as text, "
                f"{format_duration(unparsed_s)}"
            )
            time_ratios = [replaylib_s / peer_s, replaylib_s / unparsed_s]
            verdicts = "; ".join(
                "met" if time_ratio < 2 else "MISSED" for time_ratio in time_ratios
            )
            job = f"Reading {ROW_COUNT:,} rows of CSV: {name}"
            print_row(
                job,
                format_duration(replaylib_s),
                peer,
                "{:.2f}; {:.2f} of it".format(*time_ratios),
                f"under 2, {verdicts}",
            )
