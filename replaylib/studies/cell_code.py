"""Static analysis of a notebook cell's code."""

import ast
import dis
import re
from contextlib import suppress
from types import CodeType
from typing import Any

_MAGIC_PATTERN = re.compile(r"(?m)^([ \t]*)(?:\w+ *= *)?[%!].*$")
_GLOBAL_LOAD_OPCODES = {"LOAD_NAME", "LOAD_GLOBAL"}
_SCOPE_NODE_TYPES = (
    ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda | ast.comprehension
)


def parse_cell(code: str) -> ast.Module:
    """Parse ``code``, replacing each IPython magic with ``pass``."""
    try:
        return ast.parse(code)
    except SyntaxError:
        return ast.parse(_MAGIC_PATTERN.sub(r"\1pass", code))


def parse_statements(code: str) -> list[ast.stmt]:
    """Return the top-level statements of ``code``, or an empty list if it is not valid Python."""
    try:
        return parse_cell(code).body
    except SyntaxError, ValueError:
        return []


def find_assigned_names(*nodes: ast.AST) -> set[str]:
    """Return the global names that ``nodes`` assign, define or import.

    >>> sorted(find_cell_assignments("import numpy as np\\na, b = [n for n in range(2)]"))
    ['a', 'b', 'np']
    """
    names = set()
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif not isinstance(node, _SCOPE_NODE_TYPES):
            names |= find_assigned_names(*ast.iter_child_nodes(node))
        elif hasattr(node, "name"):
            names.add(node.name)
    return names


def find_cell_assignments(code: str) -> set[str]:
    """Return the global names that the cell ``code`` assigns, defines or imports."""
    return find_assigned_names(*parse_statements(code))


def find_rebound_names(code: str) -> set[str]:
    """Return the names that ``code`` assigns without reading their previous values."""
    return {
        name
        for statement in parse_statements(code)
        for name in find_assigned_names(statement) - find_loaded_names(ast.unparse(statement))
    }


def find_loaded_names(code: str) -> set[str]:
    """Return the names that ``code`` may load. If it has magics, return all its words."""
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except SyntaxError, ValueError:
        return set(re.findall(r"\w+", code))
    augmented_ids = {id(node.target) for node in nodes if isinstance(node, ast.AugAssign)}
    names = (node for node in nodes if isinstance(node, ast.Name))
    return {
        name.id for name in names if isinstance(name.ctx, ast.Load) or id(name) in augmented_ids
    }


def find_free_names(code: str) -> set[str]:
    """Return the names that ``code`` takes from earlier cells, excluding its own and its locals.

    >>> sorted(find_free_names("a = b + 1\\nc = [a + n for n in range(d)]"))
    ['b', 'd', 'range']
    """
    names: set[str] = set()
    bound_names: set[str] = set()
    for statement in parse_statements(code):
        if hasattr(statement, "body"):  # A loop, for example, binds its variable before use.
            bound_names.update(find_assigned_names(statement))
        with suppress(SyntaxError):
            code_object = compile(
                ast.unparse(statement), "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            )
            names |= _find_global_reads(code_object) - bound_names
        bound_names.update(find_assigned_names(statement))
    return names


def _find_global_reads(code: CodeType) -> set[str]:
    """Return the global variables that ``code``, or any function or class within it, loads.

    Inspects the bytecode, because ``symtable`` lists a comprehension's variable in the outer scope.
    """
    names = {
        instruction.argval
        for instruction in dis.get_instructions(code)
        if instruction.opname in _GLOBAL_LOAD_OPCODES
    }
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return names.union(*map(_find_global_reads, nested))


def evaluate_literal(expression: ast.expr | None, *, default: Any) -> Any:
    """Evaluate ``expression``, or return ``default`` if it is not a literal or ``float('inf')``."""
    with suppress(TypeError, ValueError):
        return ast.literal_eval(_FloatCallEvaluator().visit(expression)) if expression else default
    return default


class _FloatCallEvaluator(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node:
            case ast.Call(func=ast.Name("float"), args=[ast.Constant(str(text))]):
                return ast.Constant(float(text))
        return node


def parse_literal_assignment(statement: ast.stmt) -> tuple[str, Any] | None:
    """Return the name and value of a ``statement`` such as ``seed = 0``, or None."""
    match statement:
        case ast.Assign([ast.Name(name)], node) | ast.AnnAssign(ast.Name(name), _, node):
            value = evaluate_literal(node, default=NotImplemented)
            return None if value is NotImplemented else (name, value)
    return None
