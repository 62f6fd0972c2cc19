"""With default settings, no file is lost, no untrusted code runs, and no change is accepted."""

import os
import pty
import resource
import shutil
import subprocess
import sys
from contextlib import chdir, suppress

import pandas as pd
import pytest
from support import (
    ROOT,
    call_cli,
    edit_json,
    read_directory,
    rewrite_manifest,
    run_cli,
    write_study,
)

import replaylib
from replaylib import InputError
from replaylib.atomic_write import write_atomically
from replaylib.build_info import get_commit
from replaylib.results.sections import TableSection
from replaylib.studies.analysis import ANALYSES
from replaylib.studies.output_diff import diff_json
from replaylib.studies.tolerance import NumericTolerance

EXAMPLES = ROOT / "examples"
CONCLUDE_CELL = (
    "import json, replaylib\nstudy = replaylib.Study(globals())\n"
    "study.conclude(json.load(open('values.json')) | {'x': x}, question='Why?', answer='So.')"
)


def write_notebook(directory, *cells, **options):
    write_study(directory, "own", *cells, **options)
    return str(directory / "notebooks/own.ipynb")


# Replacing a report


def test_report_of_another_file_with_the_same_name_is_not_replaced(tmp_path):
    project = tmp_path / "project"
    notebook = write_notebook(project, "print(open(table).read())", defaults="table = None")
    for name in ("one", "two"):
        (project / name).mkdir()
        (project / name / "t.csv").write_text(name)
    replaylib.write_report(notebook, project / "r", table=project / "one/t.csv")
    before = read_directory(project / "r")
    with pytest.raises(InputError, match=r"a report on other data \(t.csv\).*overwrite"):
        replaylib.write_report(notebook, project / "r", table=project / "two/t.csv")
    assert read_directory(project / "r") == before

    moved = project.rename(tmp_path / "moved")
    (moved / "one/t.csv").write_text("updated")
    replaylib.write_report(
        str(moved / "notebooks/own.ipynb"), moved / "r", table=moved / "one/t.csv"
    )
    assert "updated" in (moved / "r/result.json").read_text()


@pytest.mark.parametrize(
    "command",
    [
        "hindcast",
        f"hindcast --catalogue {EXAMPLES}/synthetic_catalogue.yaml",
        f"skill {EXAMPLES}/synthetic_forecasts.csv --outcome outcome",
        f"skill {EXAMPLES}/synthetic_forecasts.csv --outcome outcome "
        "--probability probability --score calibrated",
    ],
)
def test_validation_is_identical_with_and_without_out(command, tmp_path):
    errors = [
        call_cli(*command.split(), *out, cwd=tmp_path, expect=2).stderr
        for out in ([], ["--out", "r"])
    ]
    assert errors[0] == errors[1]
    assert not (tmp_path / "r").exists()


# Atomic writes


@pytest.mark.parametrize(
    "command",
    [
        f"catalogue {EXAMPLES}/synthetic_press.csv {EXAMPLES}/synthetic_police.csv "
        f"--sites {EXAMPLES}/synthetic_sites.csv --out events.yaml",
        "scenario florida_summer_heavy_rain --map map.geojson",
    ],
    ids=["catalogue", "map"],
)
def test_interrupted_write_leaves_the_old_file(command, tmp_path):
    call_cli(*command.split(), cwd=tmp_path)
    before = read_directory(tmp_path)
    process = subprocess.run(
        [sys.executable, "-B", "-m", "replaylib", *command.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert process.returncode == 2
    assert "File too large" in process.stderr
    assert command.split()[-1] in process.stderr
    assert read_directory(tmp_path) == before


def test_atomic_write_keeps_permissions_and_links(tmp_path):
    target, link = tmp_path / "private.csv", tmp_path / "link.csv"
    target.touch(mode=0o600)
    link.symlink_to(target)
    write_atomically(link, b"new")
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"new", 0o600)


# Consent


@pytest.fixture(scope="module")
def sent_report(tmp_path_factory):
    """Write a report whose code creates the file ``executed`` in the working directory."""
    sender = tmp_path_factory.mktemp("sender")
    write_notebook(sender, "open('executed', 'w').close()")
    with chdir(sender):
        replaylib.write_report("notebooks/own.ipynb", "sent", x=2)
    return sender / "sent"


def test_untrusted_code_runs_only_with_trust(sent_report, tmp_path):
    assert (
        "--trust"
        in run_cli("check", "--out", sent_report, cwd=tmp_path, stdin="y\n", expect=2).stderr
    )
    assert not (tmp_path / "executed").exists()
    assert "OK" in call_cli("check", "--out", sent_report, "--trust", cwd=tmp_path).stdout
    assert (tmp_path / "executed").exists()


@pytest.mark.parametrize(("answer", "status"), [(b"y\n", 0), (b"\n", 2)])
def test_terminal_prompts_for_consent(sent_report, tmp_path, answer, status):
    master_fd, slave_fd = pty.openpty()
    os.write(master_fd, answer)
    command = [sys.executable, "-m", "replaylib", "check", "--out", sent_report]
    process = subprocess.run(command, cwd=tmp_path, stdin=slave_fd, capture_output=True, text=True)
    os.close(master_fd)
    os.close(slave_fd)
    assert "Run it?" in process.stderr
    assert (process.returncode, (tmp_path / "executed").exists()) == (status, status == 0)


def test_notebook_in_the_project_needs_no_consent(sent_report, tmp_path, monkeypatch):
    shutil.copytree(sent_report.parent / "notebooks", tmp_path / "notebooks")
    monkeypatch.chdir(tmp_path)
    assert replaylib.check(out=sent_report).ok


def test_notebook_inside_report_is_untrusted(sent_report, tmp_path, monkeypatch):
    report = shutil.copytree(sent_report, tmp_path / "sent")
    shutil.copytree(sent_report.parent / "notebooks", report / "notebooks")
    monkeypatch.chdir(report)
    with pytest.raises(InputError, match="trust=True"):
        replaylib.check(out=".")


def test_code_added_to_bundled_notebook_requires_consent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    replaylib.write_report("coastal_decay", "r", scenario="florida_summer_heavy_rain")
    original = (tmp_path / "r/report.ipynb").read_bytes()
    payload = "open('executed', 'w').close()"

    with edit_json(tmp_path / "r/report.ipynb") as notebook:
        notebook["cells"][-2] = notebook["cells"][2] | {"source": payload, "metadata": {}}
    with pytest.raises(InputError, match="trust=True"):
        replaylib.check(out="r")

    # A carriage return ends a line for Python, and hides the rest from a comparison by lines.
    (tmp_path / "r/report.ipynb").write_bytes(original)
    with edit_json(tmp_path / "r/report.ipynb") as notebook:
        cell = notebook["cells"][2]
        cell["source"] = "".join(cell["source"]).replace("_rain'", f"_rain'\r{payload}", 1)
        assert payload in cell["source"]
    with suppress(InputError):
        assert not replaylib.check(out="r").ok
    assert not (tmp_path / "executed").exists()

    (tmp_path / "r/report.ipynb").write_bytes(original)
    (tmp_path / "r/papermill.py").write_text(payload)
    with pytest.raises(InputError, match=r"papermill\.py holds code"):
        replaylib.check(out="r")  # From here, a model's name could import r.papermill.
    monkeypatch.chdir("r")
    with pytest.raises(InputError, match=r"papermill\.py holds code"):
        replaylib.check(out=".")


# Tolerance


@pytest.mark.parametrize(
    ("old", "new", "is_reported"),
    [
        ({"leak": 3e-15, "count": 10**6}, {"leak": -6e-10, "count": 10**6}, True),
        ([2e-12, 5e-12], [2e-12, 6e-12], True),
        ([{"flow": 1e4, "leak": 0.0}], [{"flow": 1e4, "leak": 1e-10}], True),
        ([{"flow": 1e4}, {"flow": 0.0}], [{"flow": 1e4}, {"flow": 1e-10}], False),
        ([1e9, 2e-7], [1e9, -1e-7], False),
        (1.0, 1.0000009, False),
        (1.0, 1.000002, True),
    ],
)
def test_tolerance_follows_the_scale_of_the_series(old, new, is_reported):
    assert bool(list(diff_json(old, new))) == is_reported


def test_one_rounding_step_is_within_tolerance():
    assert not list(diff_json(0, 1e-14, resolution=1e-14))
    assert list(diff_json(0, 2e-14, resolution=1e-14))
    assert not list(diff_json(100, 100.5, NumericTolerance(relative=0.01)))


def test_tables_hide_rounding_error_and_show_small_quantities():
    frame = pd.DataFrame({"flow": [250.0, 2e-13], "leak": [-6e-10, 2e-13]})
    assert TableSection(frame).to_text().split()[2:] == ["250", "-6e-10", "0", "2e-13"]


def test_check_reports_a_small_change_unless_params_allow_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_notebook(tmp_path, CONCLUDE_CELL)
    (tmp_path / "values.json").write_text('{"leak": 3e-15}')
    replaylib.run()
    (tmp_path / "values.json").write_text('{"leak": -6e-10}')
    assert replaylib.check().problems == ["own: result.json: result.leak: 0 -> -6e-10"]
    replaylib.run(out="other")
    assert "-6e-10" in repr(replaylib.compare("outputs/own", "other/own"))

    write_notebook(tmp_path, CONCLUDE_CELL, extra="tolerance: {absolute: 1e-9}")
    for findings in (replaylib.check(), replaylib.check(out="outputs/own")):
        assert findings.ok
        assert "absolute 1e-09" in findings.notes[0]
    write_notebook(tmp_path, CONCLUDE_CELL, extra="tolerance: {relative: 5}")
    with pytest.raises(InputError, match=r"own\.yaml.*tolerance.*relative"):
        replaylib.check()


# The build that made a report


def test_check_reports_library_mismatch_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_notebook(tmp_path, "print(x)")
    replaylib.run()
    assert replaylib.check().notes == []
    with edit_json(tmp_path / "outputs/own/run.json") as run_record:
        assert run_record["commit"] == get_commit()
        run_record["commit"] = "1234567"
    rewrite_manifest(tmp_path / "outputs")
    expected = (
        f"The library differs: own came from replaylib {replaylib.__version__} (commit 1234567)"
    )
    assert repr(replaylib.check()).startswith(expected)


@pytest.mark.parametrize("analysis", ANALYSES.values(), ids=ANALYSES)
def test_write_report_never_runs_the_example(analysis, tmp_path):
    with pytest.raises(InputError, match=f"^{analysis.notebook} needs "):
        replaylib.write_report(analysis.notebook, tmp_path / "r")
    assert not (tmp_path / "r").exists()


@pytest.mark.parametrize(
    ("notebook", "parameters", "message"),
    [
        ("hindcast", {"forcing": None}, "needs forcing or forecasts"),
        ("tracks", {"tracks": EXAMPLES / "synthetic_tracks.csv"}, "needs truth"),
        ("skill", {"probability": "p", "outcome": "y"}, "needs table"),
    ],
)
def test_write_report_names_the_absent_input(notebook, parameters, message, tmp_path):
    with pytest.raises(InputError, match=message):
        replaylib.write_report(notebook, tmp_path / "r", **parameters)
