"""The figure of all input columns that an analysis read."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from replaylib.errors import InputError
from replaylib.inputs.column_summary import ColumnSummary
from replaylib.report.plot.axes import (
    create_panels,
    draw_empty_message,
    set_date_axis,
)
from replaylib.report.style import BLUE, LIGHT_GREY, SKY, apply_plot_style, escape_label
from replaylib.results.base import Report

MAX_PANELS = 8
MAX_TIME_BINS = 400  # Per panel.


@apply_plot_style
def record(report: Report) -> Figure:
    """Plot each input column of ``report`` in full, in the unit and time scale it was parsed to.

    Each time bin shows its mean, and the range of its values over all sites. Grey marks bins
    without a value. At most eight columns are drawn, those in use first.

    Args:
        report: the result of an analysis of a table.

    Returns:
        A new Figure, with a panel for each column of numbers.

    Raises:
        InputError: if ``report`` was not read from a table.

    Example:
        >>> import replaylib
        >>> report = replaylib.skill(probability=[0.1, 0.2, 0.3, 0.4], outcome=[0, 1, 0, 1])
        >>> len(record(report).axes)
        2
    """
    numeric_columns = [column for column in report.read if column.is_series and column.has_values]
    series = [column for column in numeric_columns if column.is_plotted]
    if not report.read:
        raise InputError("plot.record requires numeric input columns; report has none")
    if not series:
        figure, [ax] = create_panels(1, width=7.2, row_height=0.5, margin=0.5)
        draw_empty_message(ax, "the inputs have only times and labels").axis("off")
        return figure
    selected_columns = sorted(series, key=lambda column: not column.is_known)[:MAX_PANELS]
    points = [_get_finite_points(column) for column in selected_columns]
    figure, panels = create_panels(len(points), width=7.2, row_height=1.05, margin=0.5, sharex=True)
    all_x_values = np.concatenate([x_values for x_values, _ in points])
    start, end = (all_x_values.min(), all_x_values.max()) if len(all_x_values) else (0, 0)
    for ax, column, (x_values, values) in zip(panels, selected_columns, points, strict=True):
        _draw_binned_series(ax, _compute_bin_edges(x_values, start, end), x_values, values)
        ax.set_title(_format_title(column), fontsize=9)
    is_gps = any(column.is_gps_time for column in report.read)
    _configure_time_axis(panels[-1], selected_columns[0], "GPS time" if is_gps else "Time (UTC)")
    return figure


def _format_title(column: ColumnSummary) -> str:
    unit = f" ({escape_label(column.unit, 18)})" if column.unit else ""
    if not unit and not column.is_known:
        unit = " (unit not stated)"
    source = escape_label(column.source, 30)
    if column.header == column.name:
        return f"{escape_label(column.name, 50)}{unit}, from {source}"
    return f"{escape_label(column.name, 30)}{unit}, from {escape_label(column.header)} in {source}"


def _get_finite_points(column: ColumnSummary) -> tuple[np.ndarray, np.ndarray]:
    """Return the x coordinates and values of the finite points of ``column``."""
    x_values = []
    for segment in column.segments:
        if segment.times is None:
            x_values.append(np.arange(1.0, len(segment.values) + 1))
        elif segment.times.dtype.kind == "M":
            x_values.append((segment.times - np.datetime64(0, "s")) / np.timedelta64(1, "D"))
        else:
            x_values.append(segment.times)
    x = np.concatenate(x_values)
    values = np.concatenate([segment.values for segment in column.segments])
    is_finite = np.isfinite(x) & np.isfinite(values)
    return x[is_finite], values[is_finite]


def _compute_bin_edges(x_values: np.ndarray, start: float, end: float) -> np.ndarray:
    """Return the edges of equal bins, each a multiple of the median step of ``x_values``."""
    gaps = np.diff(np.unique(x_values[:10_000]))
    step = float(np.median(gaps)) if len(gaps) else 1.0
    width = step * max(1, np.ceil((end - start) / step / MAX_TIME_BINS))
    return start - step / 2 + width * np.arange((end - start + step / 2) // width + 2)


def _draw_binned_series(
    ax: Axes, edges: np.ndarray, x_values: np.ndarray, values: np.ndarray
) -> None:
    bin_count = len(edges) - 1
    bin_indices = (
        ((x_values - edges[0]) // (edges[1] - edges[0])).astype(int).clip(0, bin_count - 1)
    )
    count = np.bincount(bin_indices, minlength=bin_count)
    minima, maxima = np.full((2, bin_count), np.nan)
    np.fmin.at(minima, bin_indices, values)
    np.fmax.at(maxima, bin_indices, values)
    means = np.where(count, np.bincount(bin_indices, values, bin_count) / count.clip(1), np.nan)

    edge_x = edges.repeat(2)[1:-1]  # Each bin is drawn at both of its edges.
    transform = ax.get_xaxis_transform()
    ax.fill_between(edge_x, 0, 1, count.repeat(2) == 0, color=LIGHT_GREY, lw=0, transform=transform)
    ax.fill_between(edge_x, minima.repeat(2), maxima.repeat(2), color=SKY, lw=0, alpha=0.7)
    ax.plot(edge_x, means.repeat(2), color=BLUE, lw=0.8)
    ax.set_xlim(edges[0], edges[-1])
    ax.locator_params(axis="y", nbins=3)
    ax.ticklabel_format(axis="y", style="plain", useOffset=False)


def _configure_time_axis(ax: Axes, column: ColumnSummary, label: str) -> None:
    times = column.segments[0].times
    if times is not None and times.dtype.kind == "M":
        set_date_axis(ax)
        ax.set_xlabel(label)
    else:
        ax.set_xlabel("Row" if times is None else "Time")
