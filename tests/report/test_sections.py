"""A report declares its sections and JSON keys once, and every output follows from them."""

import importlib
import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import replaylib
from replaylib.results.base import Report
from replaylib.results.sections import (
    StatusSection,
    TableSection,
    TextSection,
    drop_empty_tables,
    render_mime_bundle,
)
from replaylib.results.serialization import to_jsonable
from replaylib.tracking.anomalies import TrackAnomaly


@dataclass
class Peak:
    flow: float


class PeakReport(Report):
    headline = "Peak < $1."

    def to_frame(self):
        return pd.DataFrame({"lead_h": [24], "flow": [1234.5]})

    def _get_json_fields(self):
        return {"n": np.int64(1), "by_lead": self.to_frame(), "peak": Peak(np.nan)}


class AnnotatedReport(PeakReport):
    def _build_sections(self):
        return [*super()._build_sections(), TextSection("A note."), StatusSection("1 peak")]


def test_one_declaration_gives_text_html_and_json():
    report = PeakReport()
    assert repr(report) == "Peak < $1.\n\nlead h  flow\n24      1,234"
    assert report._repr_html_() == (
        "<p>Peak &lt; <span>$</span>1.</p>\n"
        "<table>\n<thead><tr><th>lead h</th><th>flow</th></tr></thead>\n"
        "<tbody>\n<tr><td>24</td><td>1,234</td></tr>\n</tbody></table>"
    )
    assert json.loads(json.dumps(report.to_dict())) == {
        "n": 1,
        "by_lead": [{"lead_h": 24, "flow": 1234.5}],
        "peak": {"flow": None},
    }


def test_added_section_reaches_every_format_and_status_only_the_terminal():
    report = AnnotatedReport()
    assert repr(report) == f"{PeakReport()!r}\n\nA note.\n\n1 peak"
    assert report._repr_html_() == f"{PeakReport()._repr_html_()}\n<p>A note.</p>"
    assert render_mime_bundle(report._build_sections()) == {
        "text/html": report._repr_html_(),
        "text/plain": repr(report),
    }


def test_table_caption_is_rendered_and_empty_tables_are_dropped():
    [frame] = drop_empty_tables([None, pd.DataFrame({"a": []}), pd.DataFrame({"a": [1]})])
    section = TableSection(frame, "1 < 2")
    assert section.to_text() == "1 < 2\na\n1"
    assert section.to_html().startswith("<table><caption>1 &lt; 2</caption>")


def get_subclasses(base):
    return [cls for child in base.__subclasses__() for cls in [child, *get_subclasses(child)]]


def test_no_library_report_renders_itself():
    for module in ("coastal.runner", "tracking.audit", "tracking.coverage", "hindcast.run"):
        importlib.import_module(f"replaylib.{module}")
    classes = [cls for cls in get_subclasses(Report) if cls.__module__.startswith("replaylib.")]
    assert len(classes) >= 7
    for cls in classes:
        assert (cls.__repr__, cls._repr_html_) == (Report.__repr__, Report._repr_html_), cls


@pytest.mark.parametrize(
    ("convert", "row"),
    [
        (to_jsonable, replaylib.Reading()),
        (pd.DataFrame, replaylib.Reading()),
        (pd.DataFrame, TrackAnomaly(0, "split", "a", "b")),
    ],
)
def test_guard_rejects_library_field_names_as_keys(convert, row):
    with pytest.raises(pytest.fail.Exception, match="declare them explicitly"):
        convert([row])
