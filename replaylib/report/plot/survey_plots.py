"""The figure of a survey of events."""

import math

from matplotlib.axes import Axes

from replaylib.hindcast.survey import SurveyReport
from replaylib.report.plot.axes import (
    finish_axes,
    get_or_create_axes,
)
from replaylib.report.style import (
    BLUE,
    GREY,
    LIGHT_GREY,
    NEAR_BLACK,
    ORANGE,
    RED,
    apply_plot_style,
    escape_label,
)

# The label, marker and colour of an event, by the number of stages that it passes.
_MARKER_STYLES = {
    0: ("other years or places", ".", LIGHT_GREY),
    1: ("too few sources", "x", GREY),
    2: ("no exact day", "s", ORANGE),
    3: ("no forcing", "^", BLUE),
    4: ("usable", "o", RED),
}


@apply_plot_style
def survey_map(survey: SurveyReport, *, ax: Axes | None = None) -> Axes:
    """Map the events of ``survey``, each marked by the filter that excludes it from a hindcast.

    Args:
        survey: the result of ``replaylib.survey``.
        ax: the Axes to draw on; by default those of a new figure.

    Returns:
        The Axes.

    Example:
        >>> import replaylib
        >>> from matplotlib.figure import Figure
        >>> survey = replaylib.survey(
        ...     ["examples/synthetic_catalogue.yaml"],
        ...     box=[30, 36, 70, 80], years=[2010, 2024], stations={"a": [33, 76]}, within_km=50,
        ... )
        >>> ax = replaylib.plot.survey_map(survey, ax=Figure().subplots())
    """
    ax = get_or_create_axes(ax, width=7.2, height=6.6)
    for passed_stage_count, (label, marker, colour) in _MARKER_STYLES.items():
        events = survey.events[survey.events["passes"] == passed_stage_count]
        if passed_stage_count > 0:  # Only the events in the region and years are counted.
            label += f" ({len(events)})"
        ax.plot(events["lon"], events["lat"], marker, color=colour, markersize=5, label=label)
    for name, (lat, lon) in survey.stations.items():
        label = f"forcing: {escape_label(name, limit=20)}"
        ax.plot(lon, lat, "*", color=NEAR_BLACK, markersize=11, label=label)

    south, north, west, east = survey.box
    outline_lon = [west, east, east, west, west]
    outline_lat = [south, south, north, north, south]
    ax.plot(outline_lon, outline_lat, color=NEAR_BLACK, linewidth=0.8)
    middle_lat = (south + north) / 2
    return finish_axes(
        ax,
        title="Recorded events",
        xlabel="Longitude (°E)",
        ylabel="Latitude (°N)",
        xlim=(west - 1.5, east + 1.5),
        ylim=(south - 1, north + 1),
        aspect=1 / math.cos(math.radians(middle_lat)),  # Equal km scale on both axes.
        legend_columns=3,
    )
