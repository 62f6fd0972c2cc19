"""Reading of a public function's parameters from its source code, without importing it.

Importing an analysis loads pandas and SciPy. With ``--out`` only the notebook's kernel needs them,
so ``inspect.signature`` would add their import time to the parent process for nothing.
"""

import ast
import inspect
import re
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, NamedTuple

REQUIRED: Any = inspect.Parameter.empty

_SOURCE_ROOT = Path(__file__).parents[2]
_CONTAINER_TYPES = dict.fromkeys(("list", "Sequence", "Collection", "Iterable"), "list")
_CONTAINER_TYPES |= {"dict": "dict", "Mapping": "dict"}
_DOCSTRING_ENTRY_PATTERN = re.compile(r"^    (\w+): (.*(?:\n {8}.*)*)", re.MULTILINE)


class Parameter(NamedTuple):
    """A parameter of a function, or a field of a class.

    Attributes:
        name: its name.
        types: the members of its annotation. An alias precedes its own members, and a container
            is ``list[ITEM]`` or ``dict[VALUE]``.
        default: its default value, or ``REQUIRED``.
        description: its entry in the docstring.
        is_positional: whether it precedes the ``*`` in the signature.
    """

    name: str
    types: list[str]
    default: Any
    description: str
    is_positional: bool

    @property
    def is_input(self) -> bool:
        """Whether it may name an input file."""
        return any("PathLike" in type_name for type_name in self.types)


def read_parameters(name: str, module: str = "replaylib") -> list[Parameter]:
    """Read the parameters of the function, or the fields of the class, ``name`` in ``module``.

    >>> resamples = read_parameters("compare")[2]
    >>> resamples.name, resamples.types, resamples.default
    ('resamples', ['int'], 2000)
    """
    node, module = _find_definition(name, module)
    declarations: list[tuple[str, Any, Any]]  # Each name, annotation and default.
    if isinstance(node, ast.ClassDef):
        positional = []
        fields: list[Any] = [field for field in node.body if isinstance(field, ast.AnnAssign)]
        declarations = [(field.target.id, field.annotation, field.value) for field in fields]
    else:
        positional = [argument.arg for argument in node.args.args]
        padding = [None] * (len(positional) - len(node.args.defaults))
        arguments = [*node.args.args, *node.args.kwonlyargs]
        defaults = [*padding, *node.args.defaults, *node.args.kw_defaults]
        declarations = [
            (argument.arg, argument.annotation, default)
            for argument, default in zip(arguments, defaults, strict=True)
        ]
    descriptions = dict(_DOCSTRING_ENTRY_PATTERN.findall(ast.get_docstring(node) or ""))
    return [
        Parameter(
            name=parameter_name,
            types=list(_list_types(annotation, module)),
            default=_evaluate_default(default, module),
            description=" ".join(descriptions.get(parameter_name, "").split()),
            is_positional=parameter_name in positional,
        )
        for parameter_name, annotation, default in declarations
    ]


@cache
def _parse_module(module: str) -> list[ast.stmt]:
    """Return the top-level statements of ``module``; none for a module of another package."""
    path = _SOURCE_ROOT.joinpath(*module.split("."))
    files = [path.with_suffix(".py"), path / "__init__.pyi", path / "__init__.py"]
    file = next(filter(Path.is_file, files), None) if module.startswith("replaylib") else None
    return ast.parse(file.read_bytes()).body if file else []


def _find_definition(name: str, module: str) -> tuple[Any, str]:
    """Return the node that ``name`` refers to in ``module``, or None, and the node's module."""
    for node in _parse_module(module):
        # An extension's import is inside `with require_extra(...)`.
        statement = node.body[0] if isinstance(node, ast.With) else node
        match statement:
            case ast.ImportFrom(names=aliases) if name in [alias.name for alias in aliases]:
                source = "." * statement.level + (statement.module or "")
                return _find_definition(name, resolve_name(source, module))
            case ast.FunctionDef(name=target) | ast.ClassDef(name=target) if target == name:
                return statement, module
            case (
                ast.Assign(targets=[ast.Name(id=target)]) | ast.TypeAlias(name=ast.Name(id=target))
            ) if target == name:
                return statement.value, module
    return None, module


def _list_types(annotation: ast.expr, module: str) -> Iterator[str]:
    match annotation:
        case ast.BinOp(left=left, right=right):
            yield from (*_list_types(left, module), *_list_types(right, module))
        case ast.Subscript(value=ast.Name(id=generic), slice=index):
            items = index.elts if isinstance(index, ast.Tuple) else [index]
            if generic == "Annotated":
                yield from _list_types(items[0], module)
            elif generic == "Literal":
                yield type(ast.literal_eval(items[0])).__name__
            elif generic in _CONTAINER_TYPES:
                item_types = _list_types(items[-1], module)
                yield from (f"{_CONTAINER_TYPES[generic]}[{item}]" for item in item_types)
        case ast.Name(id=name):
            yield name
            definition, module = _find_definition(name, module)
            if name != "PathLike" and isinstance(definition, ast.expr):  # Its str is not any str.
                yield from _list_types(definition, module)


def _evaluate_default(default: ast.expr | None, module: str) -> Any:
    """Evaluate a literal or a named constant. A call, such as a default factory, gives None."""
    if isinstance(default, ast.Name):
        return _evaluate_default(*_find_definition(default.id, module))
    if default is None:
        return REQUIRED
    return None if isinstance(default, ast.Call) else ast.literal_eval(default)
