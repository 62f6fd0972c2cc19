"""Derivation of a command's options from the parameters of the public function that it calls.

Each parameter gives an option with its name, type, default and docstring entry. ``Option`` states
the exceptions: by parameter type, by parameter name in all commands, or in one command.
"""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypedDict, get_origin

import typer
from typer.core import TyperCommand

from replaylib.errors import require
from replaylib.studies.analysis import Analysis, Arguments
from replaylib.studies.signatures import REQUIRED, Parameter, read_parameters


class Option(TypedDict, total=False):
    """The properties of a command-line option that replace those of its function parameter."""

    flags: list[str]
    is_positional: bool
    type: Any  # As Typer parses it. A list makes the option repeatable.
    metavar: str
    help: str
    default: Any  # The argument if the option is absent, or ``REQUIRED``.
    parse: Callable[[Any], Any]  # Converts the value that was given to the argument.
    is_omitted_if_absent: bool  # An absent option then adds no parameter to a report's hash.


type Options = Mapping[str, Option | None]  # By parameter name. None omits the option.
type Handler = Callable[..., None]


class Command(TyperCommand):
    """A command whose help has a complete summary, and no Python types or braces."""

    def get_short_help_str(self, limit: int = 45) -> str:
        """Return the first paragraph of the help. The list of commands wraps it."""
        return inspect.cleandoc(self.help or "").partition("\n\n")[0]

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """Return the words of the usage line."""
        arguments = [item for item in self.params if item.param_type_name == "argument"]
        return [
            "[OPTIONS]",
            *(str(item.metavar) if item.required else f"[{item.metavar}]" for item in arguments),
        ]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Write the sections of arguments and options. An argument is shown by its placeholder."""
        sections: dict[str, list[tuple[str, str]]] = {}
        for item in self.get_params(ctx):
            label, help_text = item.get_help_record(ctx) or ("", "")
            if item.param_type_name == "argument":
                sections.setdefault("Arguments", []).append((str(item.metavar), help_text))
            else:
                sections.setdefault("Options", []).append((label, help_text))
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl(rows)


def parse_pairs(arguments: list[str], flag: str) -> dict[str, str]:
    """Parse the NAME=VALUE ``arguments`` of the repeatable option ``flag``."""
    values: dict[str, str] = {}
    for pair in arguments:
        require("=" in pair, f"{flag} takes NAME=VALUE", pair)
        key, _, value = pair.partition("=")
        is_consistent = values.setdefault(key.strip(), value.strip()) == value.strip()
        require(is_consistent, f"{flag} takes one value for each name", pair)
    return values


def parse_path_if_file(text: str) -> str | Path:
    """Return ``text`` unchanged, or as a path if it names a file."""
    return Path(text) if Path(text).is_file() else text


# The first member of a parameter's annotation that is listed here gives the option's type.
_OPTIONS_BY_TYPE: dict[str, Option] = {
    "bool": Option(type=bool),
    "int": Option(type=int, metavar="N"),
    "float": Option(type=float, metavar="X"),
    "str": Option(type=str, metavar="NAME"),
    "list[int]": Option(type=list[int], metavar="N"),
    "list[float]": Option(type=list[float], metavar="X"),
    "list[str]": Option(type=list[str], metavar="NAME"),
    "dict[str]": Option(type=dict, metavar="NAME=VALUE"),
    "Column": Option(type=str, metavar="COL"),
    "PathLike": Option(type=Path, metavar="FILE"),
    "list[PathLike]": Option(type=list[Path], metavar="FILE"),
}
_OPTIONS_BY_NAME: dict[str, Option] = {
    "blocks": Option(flags=["--block"]),
    "rivals": Option(flags=["--rival"]),
    "distractors": Option(flags=["--distractor"]),
    "latency_h": Option(flags=["--latency"]),
    "holdout_sites": Option(flags=["--holdout-site"], metavar="SITE"),
    "predictors": Option(flags=["--predictor"], metavar="COL"),
    "quantiles": Option(flags=["--quantile"], metavar="LEVEL"),
    "thresholds": Option(
        flags=["--threshold", "--thresholds"],
        type=list[str],
        metavar="X",
        default=[],
        parse=lambda texts: list(map(parse_path_if_file, texts)),
    ),
    "by": Option(
        type=list[str],
        metavar="KEY",
        parse=lambda keys: keys[0] if len(keys) == 1 else keys,
        is_omitted_if_absent=True,
    ),
    "levels": Option(metavar="A,B,C"),
    "period": Option(type=tuple[str, str], metavar="START END"),
    "geoid_height": Option(metavar="METRES"),
    **{name: Option(metavar="SECONDS") for name in ("max_gap", "scan_interval", "time_offset")},
    "columns": Option(
        flags=["--column"], metavar="OURS=YOURS", help="Read a column by another name."
    ),
    "missing": Option(
        type=list[str], metavar="[COLUMN=]CODE", help="A code for no value, such as -999."
    ),
    "day_first": Option(flags=["--day-first/--month-first"]),
    "units": Option(
        flags=["--unit"], metavar="NAME=UNIT", help="A column's unit, as in temp_c=degF."
    ),
    "timezone": Option(metavar="ZONE"),
    "cell_methods": Option(
        flags=["--cell-method"],
        metavar="NAME=METHOD",
        help="What a column's values are: point, or the mean, sum, max or min of a period.",
    ),
}
# A parameter whose name ends in a unit has that unit as its placeholder.
_OPTIONS_BY_SUFFIX: dict[str, Option] = {
    "h": Option(metavar="HOURS"),
    "s": Option(metavar="SECONDS"),
    "km": Option(metavar="KM"),
    "years": Option(metavar="YEARS"),
}
# Fields of ``Reading`` that a command offers only if it has an ``Option`` for them.
_SPECIFIC_READING_FIELDS = {"area_km2", "cell_methods", "accumulated"}


def get_flags(name: str) -> list[str]:
    """Return the flags of the parameter ``name``, unless a command has its own."""
    return _OPTIONS_BY_NAME.get(name, {}).get("flags", [f"--{name.replace('_', '-')}"])


def _resolve_option(parameter: Parameter, overrides: Option) -> Option:
    """Return all properties of the option for ``parameter``."""
    type_name = next((name for name in parameter.types if name in _OPTIONS_BY_TYPE), "")
    option = Option(
        flags=get_flags(parameter.name),
        help=parameter.description[:1].upper() + parameter.description[1:],
        default=parameter.default,
        is_positional=parameter.is_positional,
    )
    option |= _OPTIONS_BY_TYPE.get(type_name, {})
    option |= _OPTIONS_BY_SUFFIX.get(parameter.name.rpartition("_")[2], {})
    option |= _OPTIONS_BY_NAME.get(parameter.name, {})
    if parameter.is_positional:
        option["metavar"] = parameter.name.upper()
    option |= overrides
    flag = option["flags"][0]
    if "type" not in option:
        raise TypeError(f"{flag} needs an Option with a type; its annotation is {parameter.types}")
    if option["type"] is dict:
        option |= Option(type=list[str], parse=partial(parse_pairs, flag=flag))
    if option["type"] is bool and option["default"] is not False and "/" not in flag:
        option["flags"] = [f"{flag}/--no-{flag.removeprefix('--')}"]
    return option


def _format_help(parameter: Parameter, options: dict[str, Option]) -> str:
    """Return the help of ``parameter``, with each other parameter named as on the command line.

    Other literals are quoted. The description of an input file lists its columns, so a name there
    is not taken for the option of that name.
    """

    def format_literal(match: re.Match[str]) -> str:
        other = options.get(match[1]) if match[1] != parameter.name else None
        if other and other["is_positional"]:
            return other["metavar"]
        return other["flags"][0] if other and not parameter.is_input else f"'{match[1]}'"

    return re.sub(r'``"?(.+?)"?``', format_literal, options[parameter.name]["help"])


def _to_typer_parameter(name: str, option: Option, help_text: str) -> inspect.Parameter:
    is_list = get_origin(option["type"]) is list
    default = None if is_list and option["default"] is not REQUIRED else option["default"]
    if option["is_positional"]:
        default, declaration = REQUIRED, typer.Argument(help=help_text)
    else:
        help_text += " Repeatable." if is_list else ""
        declaration = typer.Option(*option["flags"], help=help_text)
    declaration.metavar = option.get("metavar")
    annotation: Any = Annotated[option["type"], declaration]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _parse_value(option: Option, value: Any) -> Any:
    if value is None:
        return option["default"]
    return option["parse"](value) if "parse" in option else value


def build_command(analysis: Analysis, handler: Handler, overrides: Options) -> Any:
    """Build the Click command that calls ``handler(analysis, arguments, **own_options)``.

    ``arguments`` has a value for every derived option, so that none is left to a notebook's
    example. The options for the fields of ``Reading`` form the mapping ``arguments["reading"]``.
    The handler's further parameters are Typer options, which replace derived ones of their name.
    """
    own_parameters = dict(list(inspect.signature(handler).parameters.items())[2:])
    overrides = {"reading": None, **overrides, **dict.fromkeys(own_parameters)}
    reading_fields = read_parameters("Reading") if "reading" in analysis.parameters else []
    parameters = analysis.parameters | {
        field.name: field
        for field in reading_fields
        if field.name not in analysis.parameters
        and (field.name in overrides or field.name not in _SPECIFIC_READING_FIELDS)
    }
    options = {
        name: _resolve_option(parameter, override)
        for name, parameter in parameters.items()
        if (override := overrides.get(name, Option())) is not None
    }

    def call_handler(**values: Any) -> None:
        arguments: Arguments = {"reading": {}} if reading_fields else {}
        for name, option in options.items():
            if values[name] is None and option.get("is_omitted_if_absent"):
                del values[name]
                continue
            value = _parse_value(option, values.pop(name))
            if name in analysis.parameters:
                arguments[name] = value
            elif value is not None:
                arguments["reading"][name] = value
        handler(analysis, arguments, **values)

    typer_parameters = [
        _to_typer_parameter(name, option, _format_help(parameters[name], options))
        for name, option in options.items()
    ]
    typer_parameters += [
        parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in own_parameters.values()
    ]
    call_handler.__signature__ = inspect.Signature(typer_parameters)  # type: ignore[attr-defined]
    call_handler.__annotations__ = {item.name: item.annotation for item in typer_parameters}
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command(cls=Command, help=handler.__doc__)(call_handler)
    return typer.main.get_command(app)


def derive_command(
    app: typer.Typer, analysis: Analysis, /, **overrides: Option | None
) -> Callable[[Handler], Handler]:
    """Return a decorator that adds a handler to ``app``, as the command for ``analysis``.

    The command has the handler's name and docstring. It is built only when it is invoked, so that
    ``replaylib --help`` reads no signature.
    """

    def register(handler: Handler) -> Handler:
        class LazyCommand(Command):
            def make_context(self, *args: Any, **kwargs: Any) -> Any:
                return build_command(analysis, handler, overrides).make_context(*args, **kwargs)

        app.command(handler.__name__, cls=LazyCommand, help=handler.__doc__)(lambda: None)
        return handler

    return register
