"""A command's options and its notebook's parameters derive from one function signature."""

import ast
import json
import re
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
import typer
from support import ROOT

import replaylib
from replaylib.cli import app, forecasts
from replaylib.cli.options import build_command
from replaylib.inputs.files import compute_sha256
from replaylib.studies import runner, signatures
from replaylib.studies.analysis import ANALYSES
from replaylib.studies.job_spec import build_job, parse_declared_parameters
from replaylib.studies.signatures import REQUIRED

TABLE = ROOT / "examples/synthetic_forecasts.csv"
EXTENDED_EVALUATE = '''
def evaluate(forecasts: PathLike, *, window_h: float = 24, mask: PathLike | None = None):
    """Score forecasts.

    Args:
        window_h: the aggregation window,
            in hours.
    """
'''


@pytest.fixture
def extended_analysis(monkeypatch):
    """Return the analysis of an ``evaluate`` with parameters that no other file names."""
    analysis = replace(ANALYSES["evaluate"])
    with monkeypatch.context() as patch:
        patch.setattr(signatures, "_parse_module", lambda _: ast.parse(EXTENDED_EVALUATE).body)
        assert list(analysis.parameters) == ["forecasts", "window_h", "mask"]
    monkeypatch.setitem(ANALYSES, "evaluate", analysis)
    return analysis


def read_notebook_defaults(analysis):
    notebook = ROOT / f"notebooks/{analysis.notebook}.ipynb"
    return parse_declared_parameters(notebook.read_text(), notebook)


def test_new_parameter_becomes_option_with_help_and_default(extended_analysis, monkeypatch, capsys):
    def evaluate(**arguments):
        return SimpleNamespace(to_dict=lambda: {"window_h": arguments["window_h"]}, passed=True)

    monkeypatch.setattr(replaylib, "evaluate", evaluate)
    command = build_command(extended_analysis, forecasts.evaluate, {})
    for options, expected in [([], 24), (["--window-h", "6"], 6)]:
        command([str(ROOT / "README.md"), "--json", *options], standalone_mode=False)
        assert json.loads(capsys.readouterr().out) == {"window_h": expected}
    command(["--help"], standalone_mode=False)
    assert "The aggregation window, in hours. [default: 24]" in " ".join(
        capsys.readouterr().out.split()
    )


def test_new_parameter_reaches_notebook_and_its_file_is_hashed(extended_analysis):
    parameters = {"window_h": 6, "mask": str(TABLE)}
    job = build_job("study", ROOT / "notebooks/evaluate.ipynb", parameters, [ROOT])
    study = replaylib.Study(dict(job.arguments))
    assert study.bind_arguments(replaylib.evaluate) == {"window_h": 6, "mask": TABLE}
    assert study.inputs == {TABLE.name: compute_sha256(TABLE)}
    with pytest.raises(replaylib.InputError, match="did you mean 'window_h'"):
        build_job("study", ROOT / "notebooks/evaluate.ipynb", {"window": 6}, [ROOT])


@pytest.mark.parametrize("name", typer.main.get_command(app).commands)
def test_every_derived_option_has_help(name):
    command = typer.main.get_command(app).commands[name]
    built_command = command.make_context(name, [], resilient_parsing=True).command
    if built_command is not command:
        assert [option.name for option in built_command.params if not option.help] == []


def get_help(capsys, *command):
    app([*command, "--help"], standalone_mode=False)
    return " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("command", [*typer.main.get_command(app).commands, "forcing open-meteo"])
def test_help_has_no_python_syntax(command, capsys):
    assert re.findall(r"<[a-z%].*?>|[{}]|``", get_help(capsys, *command.split())) == []


def test_help_has_whole_summaries_units_and_option_names(capsys):
    assert "..." not in get_help(capsys).partition("Commands:")[2]
    text = get_help(capsys, "coverage")
    assert "--max-gap SECONDS" in text
    assert "the clock of --truth" in text
    assert "with 'sigma'," in text  # A column, not the option of that name.


@pytest.mark.parametrize("analysis", ANALYSES.values(), ids=ANALYSES)
def test_notebook_defaults_equal_function_defaults(analysis):
    examples = {"data", "severity", "cutoff", "catalogue", "reading"}
    defaults = read_notebook_defaults(analysis)
    values = {
        name: defaults[key] for name, key in analysis.notebook_names.items() if key in defaults
    }
    for name, value in (values | defaults.get(analysis.group, {})).items():
        default = analysis.parameters[name].default
        if default is not REQUIRED and name not in examples:
            assert value == default or (value == [] and not default), name


def test_absent_option_overrides_notebook_example(monkeypatch, tmp_path):
    received = {}

    def run_report(notebook, out, parameters, *_, **__):
        received.update(parameters)
        return {"json": {}, "passed": True, "text": "", "sha256": ""}

    monkeypatch.setattr(runner, "run_report", run_report)
    app(["tracks", str(TABLE), str(TABLE), f"--out={tmp_path}"], standalone_mode=False)
    assert read_notebook_defaults(ANALYSES["tracks"])["cutoff"] == "usual"
    assert received["cutoff"] is None


def test_skill_notebook_rejects_both_probability_and_score():
    defaults = read_notebook_defaults(ANALYSES["skill"])

    def run_skill(**parameters):
        study = replaylib.Study(defaults | parameters | {"resamples": 0})
        return replaylib.skill(**study.bind_arguments(replaylib.skill))

    with pytest.raises(replaylib.InputError, match="either a probability or a score"):
        run_skill(probability="probability", score="calibrated")
    assert run_skill().brier.value is not None
    assert run_skill(score="calibrated").brier.value is None


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"settings": {"radius": 5}}, "settings has no key 'radius'; did you mean 'radius_km'"),
        ({"reading": {"unit": {}}}, "reading has no key 'unit'; did you mean 'units'"),
        ({"settings": 5}, "settings must be a mapping; got 5"),
    ],
)
def test_invalid_parameter_mapping_is_input_error(parameters, message):
    with pytest.raises(replaylib.InputError, match=message):
        replaylib.Study(parameters).bind_arguments(replaylib.incidents)


def test_rivals_by_name_are_hashed():
    study = replaylib.Study({"rivals": {"other": str(TABLE)}})
    assert study.bind_arguments(replaylib.evaluate) == {"rivals": {"other": TABLE}}
    assert list(study.inputs) == [TABLE.name]


def test_building_a_command_imports_no_analysis():
    command = [sys.executable, "-X", "importtime", "-m", "replaylib", "hindcast", "--help"]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "--train-years" in process.stdout
    assert "numpy" not in process.stderr
