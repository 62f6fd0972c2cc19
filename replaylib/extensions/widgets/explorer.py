"""Connects a view to ipywidgets, with a static fallback for use without a kernel."""

import base64
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from replaylib.errors import InputError, format_suggestion
from replaylib.extensions.widgets.view import ControlSpec, ExplorerView, RenderedView
from replaylib.extras import require_extra
from replaylib.inputs.files import is_synthetic_file
from replaylib.report.style import apply_plot_style
from replaylib.results.base import Report
from replaylib.results.formatting import escape_html
from replaylib.results.sections import TextSection
from replaylib.studies import context
from replaylib.studies.canonical import DATA_LABELS

_FRAME_INTERVAL_MS = 150
_WIDGET_MIME_TYPE = "application/vnd.jupyter.widget-view+json"
_JUPYTER_STYLE = 'class="jp-RenderedHTMLCommon" style="line-height:1.4"'
_STATIC_NOTICE = (
    "This is a still. In JupyterLab, with the lab extra, run the cell to get its controls."
)


class Explorer:
    """Result of ``replaylib.explore``. It displays as controls, HTML and an image."""

    def __init__(self, view: ExplorerView, result: Report) -> None:
        self._view = view
        kind = getattr(result, "data_kind", None)
        if any(is_synthetic_file(Path(column.source)) for column in result.read):
            kind = "synthetic"
        label = f"<strong>{DATA_LABELS[kind]}.</strong> " if kind else ""
        self._heading = f"<p>{label}{escape_html(view.description)}</p>"

    @apply_plot_style
    def at(self, **settings: Any) -> RenderedView:
        """Render the view with the controls in ``settings``; the others keep initial values.

        Args:
            **settings: Control values, by control name.

        Returns:
            The view's ``values``, ``html`` and ``png``.

        Raises:
            InputError: If a control name or value is invalid.

        Example:
            >>> import replaylib
            >>> explorer = replaylib.explore(replaylib.scenario("florida_summer_heavy_rain"))
            >>> explorer.at(rainfall_72h_mm=10).values["warning"]["factors"]["rain"]
            5.0
        """
        controls = self._view.controls
        for name in settings.keys() - controls.keys():
            raise InputError(f"unknown control {name!r}; {format_suggestion(name, controls)}")
        return self._view.render(
            {name: control.value for name, control in controls.items()} | settings
        )

    @cached_property
    def controls(self) -> dict[str, Any]:
        """The control widgets by name. Setting a widget's ``value`` updates the view."""
        return {name: _build_widget(control) for name, control in self._view.controls.items()}

    @cached_property
    def widget(self) -> Any:
        """The root widget, for use in a layout with other widgets."""
        rows = [_add_play_button(control) for control in self.controls.values()]
        import ipywidgets

        html_widget = ipywidgets.HTML(layout={"flex": "1 1 300px"})
        image_widget = ipywidgets.Image(layout={"max_width": "100%"})

        def update_view(_change: object = None) -> None:
            try:
                rendered = self.at(
                    **{name: control.value for name, control in self.controls.items()}
                )
            except InputError as error:  # Uncaught callback errors go only to JupyterLab's log.
                html_widget.value = TextSection(str(error)).to_html()
                return
            html_widget.value = f"<div {_JUPYTER_STYLE}>{rendered.html}</div>"
            image_widget.value = rendered.png

        for control in self.controls.values():
            control.observe(update_view, "value")
        update_view()
        wrap_layout = {"flex_flow": "row wrap", "align_items": "flex-start"}
        boxes = [
            ipywidgets.Box(row, layout=wrap_layout) for row in (rows, [image_widget, html_widget])
        ]
        return ipywidgets.VBox([ipywidgets.HTML(self._heading), *boxes])

    def __repr__(self) -> str:
        return f"<Explorer of {', '.join(self._view.controls)}>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, Any]:
        """Return the widget view and a static HTML fallback. A report gets only the fallback."""
        rendered = self.at()
        source = f"data:image/png;base64,{base64.b64encode(rendered.png).decode()}"
        image = f'<img src="{source}" alt="The first view of the explorer, as the table has it.">'
        bundle: dict[str, Any] = {
            "text/plain": repr(self),
            "text/html": f"{self._heading}{image}{rendered.html}<p><em>{_STATIC_NOTICE}</em></p>",
        }
        if context.active_context is None and find_spec("ipywidgets"):
            bundle[_WIDGET_MIME_TYPE] = self.widget._repr_mimebundle_()[_WIDGET_MIME_TYPE]
        return bundle


def _build_widget(control: ControlSpec) -> Any:
    with require_extra("lab"):
        import ipywidgets

    widget_options = {
        "description": control.label,
        "style": {"description_width": "150px"},
        "layout": {"width": "440px", "max_width": "100%"},
    }
    if control.kind == "frames":
        return ipywidgets.IntSlider(
            control.value, min=0, max=control.frame_count - 1, **widget_options
        )
    widget_class = ipywidgets.Dropdown if control.kind == "menu" else ipywidgets.SelectionSlider
    index = list(control.choices.values()).index(control.value)
    return widget_class(options=list(control.choices.items()), index=index, **widget_options)


def _add_play_button(widget: Any) -> Any:
    import ipywidgets

    if not isinstance(widget, ipywidgets.IntSlider):
        return widget
    play = ipywidgets.Play(widget.value, max=widget.max, interval=_FRAME_INTERVAL_MS)
    ipywidgets.jslink((play, "value"), (widget, "value"))
    return ipywidgets.HBox([widget, play])
