"""Render a coastal map as a PNG, for the CLI and the HTTP API."""

import io
import warnings
from threading import Lock

from matplotlib.figure import Figure

from replaylib.coastal.heatmap import Heatmap
from replaylib.report.plot import map_plots
from replaylib.report.style import use_plot_style

_DPI = 150
_render_lock = Lock()  # All threads share matplotlib's settings.


def render_map_png(grid: Heatmap) -> bytes:
    """Render ``plot.heatmap(grid)`` as PNG bytes, without a display."""
    with _render_lock, use_plot_style(), warnings.catch_warnings():
        # A user's label may be in a script that the font lacks.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure(figsize=map_plots.FIGURE_INCHES)
        map_plots.heatmap(grid, ax=figure.subplots())
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=_DPI)
    return png.getvalue()
