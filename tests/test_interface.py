"""Every public name is typed and documented, for editors and for ``?`` in Jupyter."""

import inspect
import re
import subprocess
import sys

import pytest
from support import ROOT

import replaylib

PUBLIC = {name: getattr(replaylib, name) for name in replaylib.__all__}
PUBLIC |= {f"plot.{name}": getattr(replaylib.plot, name) for name in replaylib.plot.__all__}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if inspect.isfunction(value)}


@pytest.mark.parametrize("module", [replaylib, replaylib.plot])
def test_module_docstring_lists_exports(module):
    assert set(module.__all__) - set(re.findall(r"\w+", module.__doc__)) == set()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_docstring_has_args_returns_and_example(name):
    text, signature = inspect.getdoc(FUNCTIONS[name]), inspect.signature(FUNCTIONS[name])
    assert ">>>" in text
    assert "Returns:" in text or signature.return_annotation in (None, "None")
    for argument in signature.parameters.values():
        assert re.search(rf"(?m)^    [\w*, ]*\b{argument.name}\b[\w, ]*:", text), argument.name
        assert str(argument.annotation) not in {"Any", "typing.Any"}, argument.name


def test_mypy_types_every_export_and_rejects_invalid_calls(tmp_path):
    lines = ["import replaylib", *(f"reveal_type(replaylib.{name})" for name in PUBLIC)]
    lines += [
        "replaylib.skill(probability=[0.1], outcome=[1], bins='ten')",
        "replaylib.run_hindcast(catalogue='c.yaml', train_year=3)",
        "replaylib.skill(probability=[0.1], outcome=[1]).auk",
    ]
    (tmp_path / "user.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", tmp_path / "user.py"]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    revealed = re.findall(r'Revealed type is "(.*)"', output)
    assert len(revealed) == len(PUBLIC)
    assert "Any" not in revealed
    errors = re.findall(r"user.py:(\d+): error", output)
    assert list(map(int, errors)) == [len(lines) - 2, len(lines) - 1, len(lines)]
