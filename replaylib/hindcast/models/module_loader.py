"""Loading of a model from the user's Python files, reimporting them if they have changed."""

import ast
import hashlib
import importlib
import os
import pkgutil
import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import cache_from_source, find_spec, resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

_MAX_LISTED_MODULES = 3  # More imported modules than this share one hash.
# Each module loaded here, with its source files and their hashes at load time.
_loaded_modules: dict[str, tuple[ModuleType, dict[str, Path], dict[str, str]]] = {}


def load_model(path: str) -> tuple[Any, list[str]]:
    """Import ``package.module:name``. Return the object, and hash labels for its source files.

    The current directory is searched too, as it is by ``python -m``.
    """
    if "" not in sys.path:
        sys.path.append("")
    importlib.invalidate_caches()
    module = path.partition(":")[0].strip()
    files = _find_user_sources(module)
    hashes = {name: _hash_source(file) for name, file in files.items()}
    if _loaded_modules.get(module) != (sys.modules.get(module), files, hashes):
        _unload_modules(files)
    model = pkgutil.resolve_name(path)
    _loaded_modules[module] = (sys.modules[module], files, dict(hashes))

    module_file = getattr(sys.modules[module], "__file__", None)
    if module not in files and module_file:
        hashes[module] = _hash_source(Path(module_file))
    if module_file and not _is_installed(Path(module_file)):  # A remote worker lacks these files.
        for name in hashes.keys() & sys.modules.keys():
            cloudpickle.register_pickle_by_value(sys.modules[name])
    hash_labels = [f"source SHA-256 {hashes.pop(module)}"] if module in hashes else []
    imported = [f"{name} SHA-256 {hashes[name]}" for name in sorted(hashes)]
    if len(imported) > _MAX_LISTED_MODULES:
        digest = hashlib.sha256("\n".join(imported).encode()).hexdigest()
        imported = [f"{len(imported)} imported modules SHA-256 {digest}"]
    return model, hash_labels + imported


def _hash_source(file: Path) -> str:
    """Hash ``file`` with normalized line endings, which git may change and Python ignores."""
    return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def _is_installed(file: Path) -> bool:
    is_stdlib = file.is_relative_to(Path(os.__file__).parent)
    return is_stdlib or "site-packages" in file.parts or "dist-packages" in file.parts


def _unload_modules(files: dict[str, Path]) -> None:
    """Unload the modules in ``files``, so that the next import reads their source."""
    for name, file in files.items():
        if sys.modules.pop(name, None):
            package, _, child_name = name.rpartition(".")
            with suppress(KeyError, AttributeError):  # Or `from package import last` finds it.
                delattr(sys.modules[package], child_name)
        # Python reuses cached bytecode if the file's size and mtime (in seconds) are unchanged.
        with suppress(OSError):
            Path(cache_from_source(str(file))).unlink()


def _find_user_sources(module: str) -> dict[str, Path]:
    """Return the source files of ``module`` and of the user modules it imports, transitively."""
    files: dict[str, Path] = {}
    pending, seen = [module], set()
    while pending:
        name = pending.pop()
        if not name or name in seen:
            continue
        seen.add(name)
        pending.append(name.rpartition(".")[0])
        file = _find_user_source(name)
        if file is not None:
            files[name] = file
            package = name if file.stem == "__init__" else name.rpartition(".")[0]
            pending += _list_imports(file, package)
    return files


def _find_user_source(name: str) -> Path | None:
    """Locate the source of module ``name`` without running it; ``None`` if not a user module."""
    top_level, *submodules = name.split(".")
    if top_level in {"replaylib", "__main__", *sys.builtin_module_names}:
        return None
    try:
        spec = PathFinder.find_spec(top_level) or find_spec(top_level)
    except ValueError:  # An in-memory module without a spec.
        return None
    if spec is None:
        return None
    candidates = [Path(spec.origin)] if spec.origin and not submodules else []
    for directory in spec.submodule_search_locations or [] if submodules else []:
        stem = Path(directory, *submodules)
        candidates += [stem / "__init__.py", stem.with_suffix(".py")]
    for file in candidates:
        if file.suffix == ".py" and file.is_file() and not _is_installed(file):
            return file.absolute()
    return None


def _list_imports(file: Path, package: str) -> list[str]:
    """List every name in the import statements of ``file`` that may be a module."""
    names = []
    for node in ast.walk(ast.parse(file.read_bytes(), file.name)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            source = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{source}.{alias.name}" for alias in node.names]
    return names
