"""Figures of warnings with a start and an end."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from replaylib.errors import InputError
from replaylib.hindcast.warning_verification.scores import WarningScores
from replaylib.report.plot.axes import (
    add_figure_legend,
    create_panels,
    draw_empty_message,
    finish_axes,
    get_or_create_axes,
)
from replaylib.report.style import (
    BLUE,
    COLOURS,
    GREY,
    LIGHT_GREY,
    NEAR_BLACK,
    ORANGE,
    RED,
    SKY,
    apply_plot_style,
    escape_label,
)

if TYPE_CHECKING:
    from replaylib.hindcast.polygon_warnings.report import PolygonWarningReport
    from replaylib.hindcast.report import HindcastReport

MAX_HAZARDS, MAX_MAP_POLYGONS, MAX_MAP_EVENTS = 6, 2_000, 10_000
_CSI_LEVELS, _BIAS_LEVELS = np.arange(1, 10) / 10, (0.25, 0.5, 1, 2, 4)


def _get_scores(report: HindcastReport | PolygonWarningReport) -> WarningScores:
    scores = getattr(report, "warning_verification", None)
    if scores is None:
        raise InputError("this plot requires a hindcast of warnings with a start and an end")
    return scores


def _group_by_hazard(scores: WarningScores) -> dict[str, WarningScores]:
    """Return the scores of the ``MAX_HAZARDS`` hazards with most events, by display name."""
    groups = sorted(scores.group_by("hazard").items(), key=lambda item: -item[1].event_count)
    return {escape_label(name.replace("_", " "), 24): group for name, group in groups[:MAX_HAZARDS]}


@apply_plot_style
def performance_diagram(
    report: HindcastReport | PolygonWarningReport, *, ax: Axes | None = None
) -> Axes:
    """Plot POD against the success ratio, 1 - FAR, with 95% intervals, overall and by hazard.

    Curves have equal CSI, and straight lines equal frequency bias, POD / (1 - FAR).

    Args:
        report: the result of ``run_hindcast`` for warnings with a start and an end.
        ax: the Axes to draw on; by default those of a new figure.

    Returns:
        The Axes.

    Raises:
        InputError: if ``report`` is not of such warnings.

    Example:
        >>> from replaylib import run_hindcast
        >>> report = run_hindcast(
        ...     forecasts="examples/synthetic_warnings.geojson",
        ...     catalogue="examples/synthetic_reports.csv",
        ... )
        >>> performance_diagram(report, ax=Figure().subplots()).get_xlabel()
        'Success ratio (1 − FAR)'
    """
    scores = _get_scores(report)
    ax = get_or_create_axes(
        ax,
        5.6,
        5.8,
        title="Performance diagram",
        xlabel="Success ratio (1 − FAR)",
        ylabel="Probability of detection (POD)",
    )
    if scores.pod.value is None or scores.far.value is None:
        return draw_empty_message(
            ax, scores.pod.reason if scores.event_count == 0 else scores.far.reason
        )
    for csi in _CSI_LEVELS:
        success = np.linspace(csi, 1, 100)
        label = "equal CSI (right edge)" if csi == _CSI_LEVELS[0] else None
        ax.plot(success, 1 / (1 / csi - 1 / success + 1), color=LIGHT_GREY, lw=1, label=label)
        ax.text(1.015, csi, f"{csi:g}", color=GREY, fontsize=8, va="center")
    for bias in _BIAS_LEVELS:
        x, y = min(1, 1 / bias), min(1, bias)
        label = "equal frequency bias" if bias == 1 else None
        ax.plot([0, x], [0, y], ":", color=GREY, linewidth=0.8, label=label)
        ax.text(0.93 * x, 0.93 * y, f"×{bias:g}", color=GREY, fontsize=8, ha="right", va="bottom")
    hazards = _group_by_hazard(scores)
    groups = {"all warnings": scores} | (hazards if len(hazards) > 1 else {})
    for (name, group), colour, marker in zip(
        groups.items(), (NEAR_BLACK, *COLOURS), "os^Dv<>", strict=False
    ):
        pod, far = group.pod, group.far
        if pod.value is not None and far.value is not None:
            ax.plot(
                1 - np.array(far.interval or ()),
                [pod.value] * len(far.interval or ()),
                color=colour,
                lw=1,
            )
            ax.plot(
                [1 - far.value] * len(pod.interval or ()), pod.interval or (), color=colour, lw=1
            )
            ax.plot(1 - far.value, pod.value, marker, color=colour, label=name, clip_on=False)
    return finish_axes(ax, xlim=(0, 1), ylim=(0, 1), legend_columns=2)


@apply_plot_style
def warning_leads(report: HindcastReport | PolygonWarningReport, *, ax: Axes | None = None) -> Axes:
    """Plot a histogram of the lead times of hits, with their median.

    Args:
        report: the result of ``run_hindcast`` for warnings with a start and an end.
        ax: the Axes to draw on; by default those of a new figure.

    Returns:
        The Axes.

    Raises:
        InputError: if ``report`` is not of such warnings.

    Example:
        >>> from replaylib import run_hindcast
        >>> report = run_hindcast(
        ...     forecasts="examples/synthetic_warnings.geojson",
        ...     catalogue="examples/synthetic_reports.csv",
        ... )
        >>> warning_leads(report, ax=Figure().subplots()).get_xlabel()
        'Lead time (min)'
    """
    scores = _get_scores(report)
    title = f"Lead times of the {scores.hit_count:,} hits, of {scores.event_count:,} events"
    ax = get_or_create_axes(ax, height=3.6, title=title, ylabel="Events")
    median_h = scores.median_lead_h.value
    if median_h is None:
        return draw_empty_message(ax, scores.median_lead_h.reason)
    lead_h = scores.event_rows.loc[scores.event_rows["result"] == "hit", "lead_h"].to_numpy()
    unit, scale = ("min", 60) if lead_h.max() < 4 else ("h", 1)
    leads = (scale * lead_h).round(6)  # A lead on a bin edge must not fall just under it.
    edges = MaxNLocator(20, steps=[1, 2, 5, 10]).tick_values(0, max(1, 1.001 * leads.max()))
    ax.hist(leads, edges, color=SKY, edgecolor="white")
    ax.axvline(scale * median_h, color=NEAR_BLACK, label=f"median, {scale * median_h:.3g} {unit}")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    return finish_axes(ax, xlabel=f"Lead time ({unit})", legend_columns=1)


@apply_plot_style
def warning_map(report: PolygonWarningReport) -> Figure:
    """Map the polygons and the events by their results, with a panel for each hazard.

    A panel draws an evenly spaced sample of at most 2,000 polygons and 10,000 events.

    Args:
        report: the result of ``run_hindcast`` for warnings with polygons.

    Returns:
        A new Figure.

    Raises:
        InputError: if the warnings of ``report`` have no polygons.

    Example:
        >>> import matplotlib.pyplot as plt
        >>> from replaylib import run_hindcast
        >>> report = run_hindcast(
        ...     forecasts="examples/synthetic_warnings.geojson",
        ...     catalogue="examples/synthetic_reports.csv",
        ... )
        >>> plt.close(warning_map(report))
    """
    scores = _get_scores(report)
    if "geometry" not in scores.warning_rows:
        raise InputError("plot.warning_map requires warnings with polygons; these have sites")
    hazards = _group_by_hazard(scores)
    figure, panels = create_panels(len(hazards), width=7.2, row_height=4.6, margin=0.6)
    for ax, (name, group) in zip(panels, hazards.items(), strict=True):
        _draw_map(ax, name, group)
    add_figure_legend(figure, columns=4)
    return figure


def _draw_map(ax: Axes, hazard: str, scores: WarningScores) -> None:
    import shapely

    warnings = scores.warning_rows[:: math.ceil(scores.warning_count / MAX_MAP_POLYGONS) or 1]
    events = scores.event_rows[:: math.ceil(scores.event_count / MAX_MAP_EVENTS) or 1]
    for result, colour, style in [("false", ORANGE, "--"), ("verified", SKY, "-")]:
        polygons = warnings.loc[warnings["result"] == result, "geometry"].to_numpy()
        rings = map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(polygons)))
        ax.add_collection(
            LineCollection(list(rings), color=colour, lw=0.6, ls=style, label=f"{result} warning")
        )
    is_hit = events["result"] == "hit"
    for rows, marker, colour, label in [
        (events[is_hit], ".", BLUE, "hit"),
        (events[~is_hit], "x", RED, "late or missed"),
    ]:
        ax.plot(rows["lon"], rows["lat"], marker, color=colour, markersize=4.5, label=label)
    title = f"{hazard} (warnings: {scores.warning_count:,}; events: {scores.event_count:,})"
    if len(warnings) + len(events) < scores.n:
        title += ", of which a sample is drawn"
    ax.set(title=title, xlabel="Longitude (°E)", ylabel="Latitude (°N)")
    middle_lat = np.clip(np.mean(ax.get_ylim()), -85, 85)
    ax.set_aspect(1 / math.cos(math.radians(middle_lat)), adjustable="datalim")
