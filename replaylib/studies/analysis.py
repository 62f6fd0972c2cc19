"""``Analysis``: a public function, and the notebook that writes its report.

The function's signature and docstring are the only declaration of its options. Derived from them:

- the command's options, with their help and defaults, in ``cli/options.py``;
- the names that a params file may set, in ``job_spec.build_job``;
- the notebook's call, with each input file hashed, in ``Study.bind_arguments``.

A notebook's parameters cell lists the common options, with example inputs. It need not list all.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import replaylib
from replaylib.errors import InputError, format_suggestion
from replaylib.studies.project import EXAMPLE_FORCING
from replaylib.studies.signatures import REQUIRED, Parameter, read_parameters

type Arguments = dict[str, Any]
type InputOpener = Callable[..., Any]  # ``Study.input``.

_BINDING_PATTERN = re.compile(r"\.bind_arguments\((?:\w+\.)?(\w+)\)")


@dataclass(frozen=True)
class Analysis:
    """The mapping between a public function's arguments and a notebook's parameters.

    Attributes:
        function: the function's name in ``replaylib``.
        notebook: the bundled notebook's name, if the function has one.
        aliases: the notebook's name for a function parameter, where it differs.
        group: the notebook parameter, a mapping, that holds all options except the input files,
            ``reading`` and those in ``ungrouped``. Without it, each is a notebook parameter.
        ungrouped: further options that stay outside ``group``.
        settings_class: the name and module of the class whose fields ``**settings`` accepts.
        alternatives: function parameters of which a report needs at least one.
        apply_fallbacks: fills in the notebook's defaults that depend on other arguments.
    """

    function: str
    notebook: str = ""
    aliases: Mapping[str, str] = field(default_factory=dict)
    group: str = ""
    ungrouped: Collection[str] = ()
    settings_class: tuple[str, str] | None = None
    alternatives: Sequence[str] = ()
    apply_fallbacks: Callable[[Arguments, InputOpener], None] | None = None

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """The function's parameters, by name."""
        settings = read_parameters(*self.settings_class) if self.settings_class else []
        return {item.name: item for item in [*read_parameters(self.function), *settings]}

    @cached_property
    def notebook_names(self) -> dict[str, str]:
        """The notebook's name for each function parameter outside ``group``."""
        return {
            name: self.aliases.get(name, name)
            for name, parameter in self.parameters.items()
            if not self.group or parameter.is_input or name in ("reading", *self.ungrouped)
        }

    def call(self, arguments: Arguments) -> Any:
        """Call the function with ``arguments``, in which ``reading`` is a mapping."""
        return getattr(replaylib, self.function)(**_convert_reading(arguments))

    def to_notebook_parameters(self, arguments: Arguments) -> dict[str, Any]:
        """Convert the function's ``arguments`` to the notebook's parameters."""
        parameters: dict[str, Any] = {}
        for name, value in arguments.items():
            if self.group and name not in self.notebook_names:
                parameters.setdefault(self.group, {})[name] = value
            else:
                parameters[self.aliases.get(name, name)] = value
        return parameters

    def require_inputs(self, parameters: Mapping[str, Any]) -> None:
        """Raise ``InputError`` if the notebook would use an example for lack of ``parameters``."""
        for name, key in self.notebook_names.items():
            parameter = self.parameters[name]
            is_required = parameter.is_positional or parameter.default is REQUIRED
            if is_required and parameter.is_input and key not in parameters:
                raise InputError(f"{self.notebook} needs {key}")
        if self.alternatives and all(parameters.get(name) is None for name in self.alternatives):
            raise InputError(f"{self.notebook} needs {' or '.join(self.alternatives)}")

    def bind_arguments(self, parameters: Mapping[str, Any], open_input: InputOpener) -> Arguments:
        """Convert the notebook's ``parameters`` to the function's arguments, opening its inputs."""
        names, grouped = self.notebook_names, parameters.get(self.group, {})
        _validate_keys(self.group, grouped, self.parameters.keys() - names.keys())
        arguments = {name: parameters[key] for name, key in names.items() if key in parameters}
        for name, value in arguments.items():
            types = self.parameters[name].types
            if isinstance(value, dict) and "dict[PathLike]" in types:
                arguments[name] = {key: open_input(item) for key, item in value.items()}
            elif self.parameters[name].is_input:
                # A string such as the threshold "q0.99" need not name a file.
                arguments[name] = open_input(value, optional="str" in types)
        if self.apply_fallbacks:
            self.apply_fallbacks(arguments, open_input)
        return _convert_reading(arguments | grouped)


def _validate_keys(name: str, mapping: object, known_keys: Collection[str]) -> None:
    if not isinstance(mapping, Mapping):
        raise InputError(f"{name} must be a mapping; got {mapping!r}")
    for key in mapping:
        if key not in known_keys:
            raise InputError(f"{name} has no key {key!r}; {format_suggestion(key, known_keys)}")


def _convert_reading(arguments: Arguments) -> Arguments:
    if "reading" not in arguments:
        return arguments
    _validate_keys("reading", arguments["reading"], replaylib.Reading.__dataclass_fields__)
    return arguments | {"reading": replaylib.Reading(**arguments["reading"])}


def _apply_default_probability(arguments: Arguments, _: InputOpener) -> None:
    if arguments.get("probability") is None and arguments.get("score") is None:
        arguments["probability"] = "probability"


def _apply_default_cutoff(arguments: Arguments, _: InputOpener) -> None:
    from replaylib.tracking.audit import usual_cutoff

    if arguments.get("cutoff") == "usual":
        arguments["cutoff"] = usual_cutoff(arguments["truth"])


def _apply_example_forcing(arguments: Arguments, open_input: InputOpener) -> None:
    if all(arguments.get(name) is None for name in ("forcing", "forecasts")):
        arguments["forcing"] = open_input(EXAMPLE_FORCING)


# The analyses whose notebooks call ``Study.bind_arguments``, by function name.
ANALYSES = {
    analysis.function: analysis
    for analysis in (
        Analysis(
            "skill",
            "skill",
            {"data": "table"},
            alternatives=("probability", "score"),
            apply_fallbacks=_apply_default_probability,
        ),
        Analysis("evaluate", "evaluate"),
        Analysis("run_backtest", "backtest"),
        Analysis("calibrate", "calibration", {"data": "table"}),
        Analysis("coverage", "coverage", {"data": "table"}),
        Analysis("tracks", "tracks", apply_fallbacks=_apply_default_cutoff),
        Analysis("incidents", "incidents", group="settings"),
        Analysis("build_catalogue", "records", group="rules"),
        Analysis("compare", "compare"),
        Analysis(
            "run_hindcast",
            "hindcast",
            group="settings",
            ungrouped=("model", "rivals"),
            settings_class=("HindcastSettings", "replaylib.hindcast.settings"),
            alternatives=("forcing", "forecasts"),
            apply_fallbacks=_apply_example_forcing,
        ),
    )
}


def list_bound_parameters(source: str) -> set[str]:
    """List the notebook parameters that ``source`` passes on through ``Study.bind_arguments``."""
    analyses = [ANALYSES[name] for name in _BINDING_PATTERN.findall(source) if name in ANALYSES]
    return {
        name
        for analysis in analyses
        for name in (*analysis.notebook_names.values(), analysis.group)
        if name
    }
