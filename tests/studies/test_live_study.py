"""In a live kernel, a study's hash equals that of a top-to-bottom run, for any cell history."""

import json
import os
import shutil

import pytest
from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from jupyter_client.manager import KernelManager
from support import ROOT, call_cli, write_study

from replaylib.inputs.files import compute_sha256

PARAMETERS_CELL = """import numpy as np
from pathlib import Path
years = np.int64(3)
weights = np.array([1, 0.5])
file = Path('real.txt')"""
STUDY_CELL = "import replaylib\nstudy = replaylib.Study(globals(), data_kind='real')\nlater = 1"
ANALYSIS_CELL = "result = {'total': float(study.input(file).read_text()) * years * weights.sum()}"
CONCLUSION_CELL = "study.conclude(result, question='How much?')"
EXTRA_INPUT_CELL = "table = study.input('synthetic.txt')"
ALL_CELLS = [PARAMETERS_CELL, STUDY_CELL, ANALYSIS_CELL, CONCLUSION_CELL, EXTRA_INPUT_CELL]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("live")
    (root / "real.txt").write_text("2")
    (root / "synthetic.txt").write_text("7")
    write_study(root, "s", *ALL_CELLS[1:], defaults=PARAMETERS_CELL)
    call_cli("run", cwd=root)
    return root


@pytest.fixture(scope="module")
def client(root):
    specs = KernelSpecManager(kernel_dirs=[])  # Forces the current interpreter's kernel.
    manager = KernelManager(kernel_name=NATIVE_KERNEL_NAME, kernel_spec_manager=specs)
    environment = {name: text for name, text in os.environ.items() if name != "JPY_SESSION_NAME"}
    manager.start_kernel(cwd=root, env={**environment, "IPYTHONDIR": str(root / ".ipython")})
    client = manager.client()
    client.start_channels()
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.fixture(params=["notebooks", "."], ids=["saved", "unsaved"])
def run_cells(request, root, client):
    """Return a function that executes cells in a reset kernel and returns their output text."""

    def run_cells(*cells, **options):
        messages = []
        for cell in cells:
            client.execute_interactive(cell, output_hook=messages.append, timeout=60, **options)
        parts = [message["content"] for message in messages]
        texts = [part.get("data", {}).get("text/plain") or part.get("text") for part in parts]
        errors = [f"{part['ename']}: {part['evalue']}" for part in parts if "ename" in part]
        return "\n".join(filter(None, [*texts, *errors]))

    client.wait_for_ready(60)
    run_cells(f"%cd {root / request.param}", "get_ipython().reset()", store_history=False)
    return run_cells


@pytest.fixture
def expected(root):
    return f"Real data.\nSHA-256: {compute_sha256(root / 'outputs/s/result.json')}"


def test_numpy_values_and_paths_are_parameters(root):
    record = json.loads((root / "outputs/s/result.json").read_bytes())
    assert record["parameters"] == {"years": 3, "weights": [1, 0.5], "file": "real.txt"}


def test_hash_is_independent_of_execution_history(run_cells, expected):
    assert run_cells("scratch = 1", *ALL_CELLS).endswith(expected)
    assert run_cells(*ALL_CELLS).endswith(expected)
    assert run_cells("other = [2]", *ALL_CELLS[1:]).endswith(expected)
    added = run_cells(PARAMETERS_CELL + "\nseed = 1", STUDY_CELL, "print(list(study.parameters))")
    assert "['years', 'weights', 'file', 'seed']" in added
    assert run_cells(*ALL_CELLS).endswith(expected)


def test_input_of_later_cell_is_excluded_from_result(run_cells, expected):
    run_cells(*ALL_CELLS)
    assert run_cells(CONCLUSION_CELL).endswith(expected)
    assert run_cells(ANALYSIS_CELL, CONCLUSION_CELL).endswith(expected)
    assert "Synthetic data" in run_cells(
        "result = {'total': float(table.read_text())}", CONCLUSION_CELL
    )
    assert "Synthetic data" in run_cells(
        ANALYSIS_CELL.replace("(file)", "('synthetic.txt')"), CONCLUSION_CELL
    )
    assert run_cells(ANALYSIS_CELL, CONCLUSION_CELL).endswith(expected)


def test_conclude_rejects_changed_parameter_or_input(run_cells, root):
    run_cells(*ALL_CELLS)
    output = run_cells(PARAMETERS_CELL.replace("(3)", "(5)"), ANALYSIS_CELL, CONCLUSION_CELL)
    assert "years changed after the Study was made" in output
    shutil.copy(root / "real.txt", root / "edited.txt")
    run_cells(PARAMETERS_CELL.replace("real", "edited"), STUDY_CELL, ANALYSIS_CELL)
    (root / "edited.txt").write_text("3")
    assert "edited.txt has changed since it was opened" in run_cells(CONCLUSION_CELL)


def test_conclude_rejects_stale_result(run_cells, expected):
    edited_parameters = PARAMETERS_CELL.replace("(3)", "(5)")
    run_cells(*ALL_CELLS)
    assert "computed before years changed" in run_cells(
        edited_parameters, STUDY_CELL, CONCLUSION_CELL
    )
    assert "SHA-256" in run_cells(edited_parameters, *ALL_CELLS[1:])
    assert run_cells(*ALL_CELLS).endswith(expected)
    assert "opened by an earlier Study" in run_cells(STUDY_CELL, CONCLUSION_CELL)
    output = run_cells(PARAMETERS_CELL, STUDY_CELL, "years = 5", ANALYSIS_CELL, CONCLUSION_CELL)
    assert "years changed after the Study was made" in output


@pytest.mark.parametrize("run_cells", ["notebooks"], indirect=True)
def test_out_of_order_input_cell_does_not_change_hash(run_cells, expected):
    assert run_cells(
        PARAMETERS_CELL, STUDY_CELL, EXTRA_INPUT_CELL, ANALYSIS_CELL, CONCLUSION_CELL
    ).endswith(expected)


@pytest.mark.parametrize("run_cells", ["notebooks"], indirect=True)
def test_unused_parameter_is_reported(run_cells):
    assert "no cell of the saved notebook uses seed" in run_cells(
        PARAMETERS_CELL + "\nseed = 1", STUDY_CELL
    )
    cells = json.loads((ROOT / "notebooks/hindcast.ipynb").read_bytes())["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    output = run_cells(code[0] + "\ntrain_year = 5", code[1])
    assert "train_year" in output
    assert "InputError" in output
    assert "SHA-256" not in output
