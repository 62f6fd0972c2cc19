"""Installation outside the checkout, without any extras."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest
from support import ROOT

import replaylib
from replaylib.build_info import get_commit

UV = Path(sys.executable).with_name("uv")


def run_command(*command, cwd, expected_status=0):
    # PYTHONPATH could expose the checkout, and without bytecode every command compiles pandas.
    excluded = ("REPLAYLIB_", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
    env = {name: value for name, value in os.environ.items() if not name.startswith(excluded)}
    process = subprocess.run(
        list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True
    )
    assert process.returncode == expected_status, process.stdout + process.stderr
    return process


def run_in_new_project(directory, *studies):
    """Run ``studies`` with the installation in ``directory``, and return the first's run record."""
    executable, project = directory / "env/bin/replaylib", directory / "study"
    run_command(executable, "init", "study", cwd=directory)
    output = run_command(executable, "run", *studies, cwd=project).stdout
    assert output.count(": new") == len(studies)
    run_command(executable, "verify", cwd=project)
    run_record = json.loads((project / "outputs" / studies[0] / "run.json").read_text())
    assert run_record["versions"]["replaylib"] == replaylib.__version__
    return run_record


def test_install_from_git_records_its_commit(tmp_path):
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("this is not a git checkout")
    run_command(UV, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    package = f"git+{ROOT.as_uri()}"
    run_command(UV, "pip", "install", "--python", "env", "--no-deps", package, cwd=tmp_path)
    # The wheel's test installs the dependencies. This one reuses those that are already compiled.
    [site_packages] = tmp_path.glob("env/lib/*/site-packages")
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    commit = run_command("git", "rev-parse", "HEAD", cwd=ROOT).stdout.strip()
    assert run_in_new_project(tmp_path, "skill_example")["commit"] == commit


def test_clean_install_of_wheel_runs_studies_and_commands(tmp_path):
    python = "3.15"
    find_python = [UV, "python", "find", "--no-project", python]
    if subprocess.run(find_python, cwd=tmp_path, capture_output=True).returncode:
        pytest.skip(f"Python {python} is not installed")
    run_command(UV, "build", "--out-dir", tmp_path, cwd=ROOT)
    [wheel] = tmp_path.glob("*.whl")
    run_command(UV, "venv", "--python", python, "env", cwd=tmp_path)
    options = ["--python", "env", "--only-binary", ":all:", "-c", ROOT / "requirements.lock"]
    run_command(UV, "pip", "install", *options, wheel, cwd=tmp_path)
    run_record = run_in_new_project(tmp_path, "fulda_floods", "coastal_overview")
    assert run_record["versions"]["python"].startswith(f"{python}.")
    assert run_record["commit"] == get_commit()

    executable, project = tmp_path / "env/bin/replaylib", tmp_path / "study"
    run_command(executable, "site", cwd=project)
    shutil.copytree(project / "examples", examples_copy := tmp_path / "elsewhere")
    # Without --out, because fulda_floods has run the same notebook on the same file.
    run_command(executable, "hindcast", "--forcing", "fulda_forcing.csv", cwd=examples_copy)
    for index, command in enumerate(
        [
            "skill synthetic_forecasts.csv --probability probability --outcome outcome",
            "coverage synthetic_positions.csv",
            "tracks synthetic_tracks.csv synthetic_truth.csv --cutoff 500",
            "scenario storm_and_carcass.yaml",
        ]
    ):
        run_command(executable, *command.split(), "--out", index, cwd=examples_copy)
        assert (examples_copy / f"{index}/report.html").is_file()
    for command, missing_package in [
        ("serve", "fastapi"),
        ("anchor 0", "web3"),
        ("forcing a.nc --catalogue c --out o", "xarray"),
    ]:
        line = run_command(
            executable, *command.split(), cwd=examples_copy, expected_status=2
        ).stderr.splitlines()[-1]
        assert "-m pip install" in line
        assert missing_package in line


def test_make_reports_required_python_version(tmp_path):
    for name in ("Makefile", "pyproject.toml", "requirements.lock"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / ".python-version").write_text("3.99\n")
    assert "needs Python 3.99" in run_command("make", cwd=tmp_path, expected_status=2).stderr
    assert not (tmp_path / ".venv").exists()


def test_configuration_agrees_with_python_version_file():
    version = (ROOT / ".python-version").read_text().strip()
    config = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert config["project"]["requires-python"] == f">={version}"
    assert config["project"]["version"] == replaylib.__version__
    assert config["tool"]["mypy"]["python_version"] == version
    assert config["tool"]["ruff"]["target-version"] == f"py{version.replace('.', '')}"
    assert f"python={version}\n" in (ROOT / "environment.yml").read_text()
    assert f"\nversion: {replaylib.__version__}\n" in (ROOT / "CITATION.cff").read_text()
