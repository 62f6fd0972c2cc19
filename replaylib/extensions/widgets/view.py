"""Building blocks of views: controls, and a figure that redraws only its dynamic artists."""

import io
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image


class ControlSpec(NamedTuple):
    """Specification of a control widget.

    Attributes:
        label: The text beside the widget.
        value: The initial value.
        choices: For a slider or a menu, the ordered mapping from label to value.
        kind: ``frames`` is an integer slider over ``range(frame_count)``, with a play button.
        frame_count: The number of frames.
    """

    label: str
    value: Any
    choices: Mapping[str, Any] = {}
    kind: Literal["slider", "menu", "frames"] = "slider"
    frame_count: int = 0


class RenderedView(NamedTuple):
    """A view rendered for given control values: numeric ``values``, ``html`` and ``png``."""

    values: dict[str, Any]
    html: str
    png: bytes


class ExplorerView(Protocol):
    """Protocol of an interactive view of a result."""

    description: str
    controls: dict[str, ControlSpec]

    def render(self, settings: dict[str, Any]) -> RenderedView: ...


class CachedFigure:
    """A figure whose static layer is rendered once and composited over ``dynamic_artists``.

    A full redraw is too slow for a slider.
    """

    def __init__(self, figure: Figure, dynamic_artists: Sequence[Artist]) -> None:
        self._canvas, self._dynamic_artists = FigureCanvasAgg(figure), dynamic_artists
        for artist in dynamic_artists:
            artist.set_visible(False)
        for background in [figure.patch, *(ax.patch for ax in figure.axes)]:
            background.set_visible(False)
        with _suppress_glyph_warnings():
            self._canvas.draw()
        self._static_layer = self._get_canvas_image().copy()
        for artist in dynamic_artists:
            artist.set_visible(True)

    def _get_canvas_image(self) -> Image.Image:
        return Image.fromarray(np.asarray(self._canvas.buffer_rgba()))

    def render_png(self, extra_artists: Iterable[Artist] = ()) -> bytes:
        """Render the current dynamic artists and ``extra_artists`` under the static layer."""
        renderer = self._canvas.get_renderer()
        np.asarray(self._canvas.buffer_rgba())[:] = 255
        with _suppress_glyph_warnings():
            for artist in [*self._dynamic_artists, *extra_artists]:
                artist.draw(renderer)
        buffer = io.BytesIO()
        image = Image.alpha_composite(self._get_canvas_image(), self._static_layer).convert("RGB")
        image.save(buffer, "PNG", compress_level=1)
        return buffer.getvalue()


def _suppress_glyph_warnings() -> warnings.catch_warnings:
    """Suppress missing-glyph warnings, since labels may use scripts that the font lacks."""
    return warnings.catch_warnings(action="ignore", category=UserWarning)
