"""Generate a figure's alt text from its titles, axes, ranges and legend."""

import re
from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.category import StrCategoryLocator
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator

_MAX_PANELS = 8
_MAX_LISTED_NAMES = 12
# The directory part of a path. A report is published, so its text must hold no local path.
_DIRECTORY_PATTERN = re.compile(r"(?<![\w./)])(?:[A-Za-z]:)?(?:[\\/][^\s\\/]+)+[\\/]")


def build_alt_text(figure: Figure) -> str:
    """Describe ``figure``, which must have been drawn so that its tick labels exist.

    >>> figure = Figure()
    >>> ax = figure.subplots()
    >>> lines = ax.plot([0, 10], [0, 4], label="Fulda")
    >>> texts = ax.set(title="Flow", xlabel="day", ylabel="m³/s"), ax.legend()
    >>> figure.draw_without_rendering()
    >>> build_alt_text(figure)
    'Flow. Across: day, marked 0 to 10. Up: m³/s, marked 0.0 to 4.0. Legend: Fulda.'
    """
    all_axes = [
        candidate
        for ax in figure.axes
        for candidate in (ax, *ax.child_axes)
        if isinstance(candidate, Axes)
    ]
    panels = [sentences for sentences in map(_describe_panel, all_axes) if sentences]
    # The title comes first, as it may say that the data is synthetic.
    title = figure.get_suptitle()
    sentences = _get_visible_texts(sorted(figure.texts, key=lambda text: text.get_text() != title))
    if len(panels) > 1:
        sentences.append(f"{len(panels)} panels")
    for panel in panels[:_MAX_PANELS]:
        sentences += panel
    if len(panels) > _MAX_PANELS:
        sentences.append(f"And {len(panels) - _MAX_PANELS} more panels")
    for ax in all_axes:
        if _is_colour_bar(ax):
            sentences += _describe_axis("Colour", ax.xaxis) + _describe_axis("Colour", ax.yaxis)
    legends = [*figure.legends, *filter(None, (ax.get_legend() for ax in all_axes))]
    legend_labels = _get_visible_texts(text for legend in legends for text in legend.get_texts())
    if legend_labels:
        sentences.append(f"Legend: {_format_name_list(legend_labels)}")
    return " ".join(text if text[-1] in ".?!" else f"{text}." for text in sentences)


def _is_colour_bar(ax: Axes) -> bool:
    return hasattr(ax, "_colorbar")  # matplotlib has no public API to detect an inset colorbar.


def _describe_panel(ax: Axes) -> list[str]:
    if not ax.get_visible() or _is_colour_bar(ax):
        return []
    titles = [_strip_markup(ax.get_title(location)) for location in ("left", "center", "right")]
    sentences = list(filter(None, titles))
    if ax.axison:
        sentences += _describe_axis("Across", ax.xaxis) + _describe_axis("Up", ax.yaxis)
    # A purely numeric annotation labels a marker, and is meaningless without its position.
    annotations = [
        annotation
        for annotation in _get_visible_texts(ax.texts)
        if any(map(str.isalpha, annotation))
    ]
    if annotations:
        sentences.append(f"Labels: {_format_name_list(annotations)}")
    return sentences


def _describe_axis(direction: str, axis: Axis) -> list[str]:
    """Describe ``axis`` by its label and its numeric range or category names."""
    if not axis.get_visible():
        return []
    low, high = sorted(axis.get_view_interval())
    margin = (high - low) * 1e-9
    coordinate_index = 0 if axis.axis_name == "x" else 1  # type: ignore[attr-defined]
    labels = axis.get_majorticklabels()
    ticks = _get_visible_texts(
        tick_label
        for tick_label in labels
        if low - margin <= tick_label.get_position()[coordinate_index] <= high + margin
    )
    parts = _get_visible_texts([axis.label])
    if ticks:
        is_range = len(ticks) > 1 and not _has_category_ticks(axis, ticks)
        tick_text = f"marked {ticks[0]} to {ticks[-1]}" if is_range else _format_name_list(ticks)
        offset = _strip_markup(axis.get_offset_text().get_text())
        parts.append(f"{tick_text} ({offset})" if offset else tick_text)
    return [f"{direction}: {', '.join(parts)}"] if parts else []


def _has_category_ticks(axis: Axis, ticks: list[str]) -> bool:
    """Return whether ``ticks`` were set explicitly and are not all numbers or dates."""
    has_fixed_ticks = isinstance(axis.get_major_locator(), FixedLocator | StrCategoryLocator)
    return has_fixed_ticks and not all(re.match(r"[-−+]?\d", tick) for tick in ticks)


def _format_name_list(names: list[str]) -> str:
    omitted_count = len(names) - _MAX_LISTED_NAMES
    return "; ".join(names[:_MAX_LISTED_NAMES]) + (
        f"; and {omitted_count} more" if omitted_count > 0 else ""
    )


def _get_visible_texts(texts: Iterable[Text]) -> list[str]:
    """Return the distinct, non-empty strings of the visible ``texts``."""
    labels = (_strip_markup(text.get_text()) for text in texts if text.get_visible())
    return list(dict.fromkeys(filter(None, labels)))


def _strip_markup(label: str) -> str:
    r"""Return ``label`` on one line, without matplotlib markup or directory names.

    >>> _strip_markup(r"$\mathdefault{10^{-2}}$"), _strip_markup("/home/me/a.csv in mm/day")
    ('10^-2', 'a.csv in mm/day')
    """
    label = re.sub(r"\$\\mathdefault\{(.*?)\}\$", lambda match: re.sub("[{}]", "", match[1]), label)
    label = label.replace(r"\$", "$").replace("\N{ZERO WIDTH SPACE}", "")
    return " ".join(_DIRECTORY_PATTERN.sub("", label).split())
