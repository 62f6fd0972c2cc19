"""Tracking of the parameters and input files that a study's result depends on."""

import sys
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from IPython import get_ipython

from replaylib.errors import InputError
from replaylib.inputs.files import compute_sha256, is_input_path
from replaylib.studies import cell_code, cell_history
from replaylib.studies.analysis import list_bound_parameters
from replaylib.studies.context import RunContext
from replaylib.studies.parameters import encode_parameter_compact
from replaylib.studies.project import find_project_root, map_strings, redact_local_path

# Code that contains one of these forwards parameters without naming them.
_FORWARDING_MARKERS = ("parameters_except", ".parameters", "**globals()", "globals()[")
_INPUT_MARKERS = (".input(", ".bind_arguments(")


class OpenedInput(NamedTuple):
    """An input opened by a cell. ``cell_index`` is that cell's index in the execution history."""

    name: str
    digest: str
    cell_index: int
    file: Path | None = None


class Provenance:
    """Reconstructs, in a live kernel, the parameters and inputs of a top-to-bottom execution.

    Attributes:
        is_live: whether the cells may run in any order, and their history is kept.
        arguments: the parameter values in the notebook's namespace.
        parameters: their hashed form.
    """

    def __init__(
        self, namespace: dict[str, Any], run_context: RunContext | None, owner: object
    ) -> None:
        self._namespace = namespace
        self._run_context = run_context
        self._owner = owner
        self._opened_inputs: list[OpenedInput] = []
        self._first_result_input_count: int | None = None  # Set by the first conclude.
        cells = cell_history.get_executed_cells(namespace)
        self._initial_cell_count = len(cells)
        self.is_live = run_context is None and bool(cells)
        cell = cell_history.get_current_cell(namespace)
        saved = cell_history.find_saved_cells(cell) if cell and run_context is None else None
        self._following_cells = saved.following_cells if saved else []
        if self.is_live:
            names = cell_history.find_parameter_names(namespace, cells, saved)
        else:
            names = cell_history.get_initial_variables(namespace)
        self.parameters = self._encode_variables(names)
        self.arguments = {name: namespace[name] for name in self.parameters}
        self._parameter_changes = (
            cell_history.track_parameter_changes(namespace, cells, self.parameters)
            if self.is_live
            else {}
        )
        if cell and run_context is not None:
            self._check_unused_parameters(run_context.cell_sources, cell)
        elif saved is not None:
            self._check_unused_parameters(
                [saved.parameters, *saved.preceding_cells, cell, *saved.following_cells], cell
            )

    def _encode_variables(self, names: set[str]) -> dict[str, Any]:
        """Return the hashed form of the user variables in ``names`` that hold data."""
        shell_variables = getattr(get_ipython(), "user_ns_hidden", {})
        values = {}
        for name, value in self._namespace.items():
            is_shell_variable = name in shell_variables and shell_variables[name] is value
            if name in names and not name.startswith("_") and not is_shell_variable:
                with suppress(TypeError):
                    values[name] = map_strings(
                        encode_parameter_compact(value, _format_path), self._redact_path
                    )
        return values

    def _redact_path(self, text: str) -> str:
        """Return the published form of the parameter ``text``, without a local path."""
        if self._run_context is not None:
            for published_name, path in reversed(self._run_context.files.items()):
                if path == text:
                    return published_name
        return redact_local_path(text) if is_input_path(text) else text

    def _check_unused_parameters(self, sources: list[str], cell: str) -> None:
        """Warn of parameters that no cell in ``sources`` uses. For a bundled notebook, raise."""
        if any(marker in source for source in sources for marker in _FORWARDING_MARKERS):
            return
        used = set().union(
            *map(cell_code.find_loaded_names, sources), *map(list_bound_parameters, sources)
        )
        unused = ", ".join(name for name in self.parameters if name not in used)
        if not unused:
            return
        message = (
            f"no cell of the saved notebook uses {unused}, so the result would not depend on it"
        )
        if not cell_history.is_template_cell(cell):
            print(f"Warning: {message}.", file=sys.stderr)  # Identical in every kernel.
            return
        has_settings = isinstance(self.parameters.get("settings"), dict)
        raise InputError(f"{message}; {'move it into settings' if has_settings else 'remove it'}")

    def record_file(self, name: str | Path, file: Path) -> dict[str, str]:
        """Record the input ``file``, and return its hash keyed by its published name."""
        digest = (
            compute_sha256(file)
            if self._run_context is None
            else self._run_context.hash_input(file)
        )
        published_name = self._redact_path(str(name))
        self._opened_inputs.append(
            OpenedInput(published_name, digest, self._get_cell_index(), file.absolute())
        )
        return {published_name: digest}

    def record_public_files(self, hashes: dict[str, str]) -> dict[str, str]:
        """Record the ``hashes`` of public data files, and return them."""
        self._opened_inputs += [
            OpenedInput(name, digest, self._get_cell_index()) for name, digest in hashes.items()
        ]
        return hashes

    def _get_cell_index(self) -> int:
        return len(cell_history.get_executed_cells(self._namespace)) - 1

    def get_inputs(self) -> list[OpenedInput]:
        """Return the inputs that the current cell depends on.

        In a top-to-bottom execution, that is every input so far. A live kernel also holds inputs of
        later cells and of since-edited cells, which are excluded.
        """
        if not self.is_live:
            return self._opened_inputs
        cells = cell_history.get_executed_cells(self._namespace)
        dependency_cells = cell_history.find_dependency_cells(
            self._namespace, cells, self._get_study_names()
        )
        # The cells that the saved notebook has below the current one.
        later_cells = list(dropwhile(lambda code: code != cells[-1], self._following_cells))[1:]
        valid_inputs = [
            opened
            for opened in self._opened_inputs[: self._first_result_input_count]
            if not cell_history.is_superseded(cells, opened.cell_index, self._following_cells)
            and cells[opened.cell_index] not in later_cells
        ]
        return [
            opened
            for opened in self._opened_inputs
            if opened.cell_index in dependency_cells or opened in valid_inputs
        ]

    def _get_study_names(self) -> set[str]:
        """Return the names of the variables that hold the Study and its parameters."""
        study_names = {name for name, value in self._namespace.items() if value is self._owner}
        return study_names | self.parameters.keys()

    def select_result_inputs(self, hashes: dict[str, str]) -> dict[str, str]:
        """Return the entries of ``hashes`` that the result depends on."""
        included = {opened.name: opened.digest for opened in self.get_inputs()}
        excluded = {opened.name for opened in self._opened_inputs} - included.keys()
        if self._first_result_input_count is None:
            self._first_result_input_count = len(self._opened_inputs)
        return {name: hashes[name] for name in hashes if name not in excluded} | included

    def require_unchanged(self) -> None:
        """Raise ``InputError`` if the result may be stale relative to its parameters or inputs."""
        if not self.is_live:
            return
        for opened in {opened.name: opened for opened in self.get_inputs()}.values():
            if (
                opened.file
                and opened.file.exists()
                and compute_sha256(opened.file) != opened.digest
            ):
                raise InputError(f"{opened.name} has changed since it was opened; run all cells")
        cells = cell_history.get_executed_cells(self._namespace)
        recent_cells = set(cells[self._initial_cell_count : -1]) - set(self._following_cells)
        current_values = self._encode_variables(
            set().union(*map(cell_code.find_rebound_names, recent_cells)) & self.parameters.keys()
        )
        changed = [
            name
            for name in current_values
            if repr(current_values[name]) != repr(self.parameters[name])
        ]
        if changed:
            raise InputError(
                f"{', '.join(changed)} changed after the Study was made; run all cells"
            )

        for index in cell_history.find_defining_cells(cells, self._get_study_names()):
            free_names = cell_code.find_free_names(cells[index])
            stale = [
                name
                for name, changed_at in self._parameter_changes.items()
                if name in free_names and index < changed_at
            ]
            if stale:
                raise InputError(
                    f"the result was computed before {', '.join(stale)} changed; run all cells"
                )
            opens_inputs = any(marker in cells[index] for marker in _INPUT_MARKERS)
            if index < self._initial_cell_count - 1 and opens_inputs:
                raise InputError(
                    "the result's inputs were opened by an earlier Study; run all cells"
                )


def _format_path(path: PurePath) -> str:
    """Format ``path`` independently of the project's location."""
    if path.is_relative_to(find_project_root()):
        path = path.relative_to(find_project_root())
    return redact_local_path(path.as_posix())
