"""The sections of a report, and their renderers for a terminal, HTML and a notebook.

>>> import pandas as pd
>>> sections = [TextSection("AUC < 1."), TableSection(pd.DataFrame({"lead_h": [24.0]}))]
>>> print(render_text(sections))
AUC < 1.
<BLANKLINE>
lead h
24
>>> render_html(sections[:1])
'<p>AUC &lt; 1.</p>'
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from replaylib.precision import ROUNDING_ERROR
from replaylib.results.formatting import escape_html, format_cell, format_name

if TYPE_CHECKING:
    import pandas as pd


class Section(Protocol):
    """One part of a report. HTML omits a section whose ``to_html`` is empty."""

    def to_text(self) -> str: ...

    def to_html(self) -> str: ...


class TextSection(NamedTuple):
    """A paragraph of plain ``text``, which HTML escapes."""

    text: str

    def to_text(self) -> str:
        return self.text

    def to_html(self) -> str:
        return f"<p>{escape_html(self.text)}</p>"


class StatusSection(TextSection):
    """A last line for a terminal, where the headline may have scrolled out of view."""

    def to_html(self) -> str:
        return ""


class TableSection(NamedTuple):
    """The table ``frame`` without its index, with formatted numbers and an optional ``caption``."""

    frame: pd.DataFrame
    caption: str = ""

    def to_text(self) -> str:
        rows = _format_rows(self.frame)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [self.caption] if self.caption else []
        for row in rows:
            padded = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
            lines.append("  ".join(padded).rstrip())
        return "\n".join(lines)

    def to_html(self) -> str:
        titles, *rows = _format_rows(self.frame)
        head = _render_html_row(titles, "th")
        body = "".join(_render_html_row(row, "td") + "\n" for row in rows)
        caption = f"<caption>{escape_html(self.caption)}</caption>" if self.caption else ""
        return f"<table>{caption}\n<thead>{head}</thead>\n<tbody>\n{body}</tbody></table>"


def render_text(sections: Iterable[Section]) -> str:
    """Render ``sections`` for a terminal, separated by blank lines."""
    return "\n\n".join(section.to_text() for section in sections)


def render_html(sections: Iterable[Section]) -> str:
    """Render ``sections`` as an HTML fragment."""
    return "\n".join(filter(None, (section.to_html() for section in sections)))


def render_mime_bundle(sections: Sequence[Section]) -> dict[str, str]:
    """Render ``sections`` as a notebook output: HTML for a browser, and plain text for nbval."""
    return {"text/html": render_html(sections), "text/plain": render_text(sections)}


def drop_empty_tables(frames: Iterable[pd.DataFrame | None]) -> list[pd.DataFrame]:
    """Return the ``frames`` that exist and have rows."""
    return [frame for frame in frames if frame is not None and len(frame)]


def _format_rows(frame: pd.DataFrame) -> list[Sequence[str]]:
    """Format the column titles of ``frame``, then each of its rows."""
    columns = []
    for _, column in frame.items():
        if column.dtype.kind == "f":
            magnitude = column.abs()
            noise = ROUNDING_ERROR * magnitude[np.isfinite(magnitude)].max()
            column = column.mask(magnitude < noise, 0.0)
        columns.append(map(format_cell, column))
    return [list(map(format_name, frame.columns)), *zip(*columns, strict=True)]


def _render_html_row(cells: Sequence[str], tag: str) -> str:
    tagged = "".join(f"<{tag}>{escape_html(cell)}</{tag}>" for cell in cells)
    return f"<tr>{tagged}</tr>"
