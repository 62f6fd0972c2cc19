"""Frozen files of each released format version, which must always remain readable."""

import shutil

from support import ROOT, edit_json

import replaylib
from replaylib import CalibrationTable, ReplayRunner
from replaylib.hindcast.catalogue_file import read_catalogue
from replaylib.report.validation import SiteEntry, render_validation_page
from replaylib.studies.canonical import read_record, to_canonical_json
from replaylib.studies.job_spec import read_jobs
from replaylib.studies.publish import list_owned_files

V1_DIRECTORY = ROOT / "tests/formats/v1"


def test_version_1_files_are_readable():
    assert read_jobs(V1_DIRECTORY / "params.yaml")[0].parameters["settings"]["train_years"] == 3
    assert read_catalogue(V1_DIRECTORY / "catalogue.yaml").events[0].magnitude_high == 510
    assert (
        len(
            ReplayRunner(rules=V1_DIRECTORY / "rules.yaml")
            .decay_analysis(V1_DIRECTORY / "scenario.yaml")
            .arrivals
        )
        == 10
    )
    table = CalibrationTable.load(V1_DIRECTORY / "calibration.json")
    assert table.apply(1.0) == table.calibrated[-1]
    assert (
        to_canonical_json(read_record(V1_DIRECTORY / "result.json"))
        == (V1_DIRECTORY / "result.json").read_bytes()
    )
    assert "report.ipynb" in list_owned_files(V1_DIRECTORY)


def test_version_1_report_verifies_renders_and_reproduces(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.unpack_archive(V1_DIRECTORY / "report.zip", "report")
    assert replaylib.verify_outputs("report")
    with edit_json(tmp_path / "report/report.ipynb") as notebook:  # As JupyterLab saves it.
        notebook["metadata"]["language_info"]["version"] = "3.13.1"
    assert replaylib.verify_outputs("report")
    replaylib.build_site("report", out="site")
    assert "A little after." in (tmp_path / "site/study-report.html").read_text(encoding="utf-8")
    # Its result.json stores the parameter rounded; its notebook has the exact value.
    findings = replaylib.check(out="report", trust=True)
    assert repr(findings).startswith("The library differs: report came from replaylib 0.1.0;")
    result_changes = [line for line in findings.problems if "result.json" in line]
    assert result_changes == ["report: result.json: parameters.start: 1700000000 -> 1700000000.25"]


def test_version_1_hindcast_renders_its_stored_gates():
    record = read_record(V1_DIRECTORY / "hindcast_result.json")
    page = render_validation_page([SiteEntry("old", record, "0" * 64, "", {})])
    assert "beats the calendar (Brier)" in page
    assert "quiet time under warning" not in page
