"""Match the peaks of each site's observations with those of its forecasts at each lead."""

import numpy as np

from replaylib.forecasts.observation_set import ObservationSet
from replaylib.stats.indexing import sort_into_groups
from replaylib.stats.peaks import PeakErrors, compute_peak_errors, find_peak_windows


def match_peaks(
    observations: ObservationSet, *, position: np.ndarray, lead: np.ndarray, forecast: np.ndarray
) -> PeakErrors:
    """Compute the peak errors. A peak counts at a lead that has a forecast for its whole window.

    Args:
        observations: the whole observed record. Peaks are found among the paired values.
        position: each forecast's index in ``observations``.
        lead: each forecast's zero-based lead index.
        forecast: each forecast's central value.
    """
    errors = PeakErrors(*np.full((2, len(position)), np.nan))
    series_by_row, lead_count = observations.series_index[position], lead.max() + 1
    order, slices = sort_into_groups(series_by_row)
    for series, group in slices.items():
        rows, span = order[group], observations.get_series_slice(series)
        times, values = observations.valid_end[span], observations.value[span]
        index = position[rows] - span.start
        paired = np.flatnonzero(np.bincount(index))
        windows = paired[find_peak_windows(times[paired], values[paired])]

        # Tabulate the forecast rows by lead and by observation in a window; -1 if there is none.
        needed = np.unique(windows)
        column_by_index = np.full(len(times), len(needed))
        column_by_index[needed] = np.arange(len(needed))
        row_grid = np.full((lead_count, len(needed) + 1), -1)
        row_grid[lead[rows], column_by_index[index]] = rows
        window_rows = row_grid[:, column_by_index[windows]].reshape(-1, windows.shape[1])
        has_forecast = (window_rows >= 0) & ~np.isnan(forecast[window_rows])
        window_rows = window_rows[has_forecast.all(axis=1)]

        peak_rows = window_rows[:, windows.shape[1] // 2]
        errors.timing_s[peak_rows], errors.relative_size[peak_rows] = compute_peak_errors(
            forecast=forecast[window_rows],
            observed=observations.value[position[window_rows]],
            times=observations.valid_end[position[window_rows]],
        )
    return errors
