"""Users' own functions, named as `file.py:function`.

The file and the local modules that it imports travel to workers as source text.
"""

import ast
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import inspect
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from sweep import codec
from sweep.errors import UserError, suggestion
from sweep.steps import Input

_Sources = Mapping[str, tuple[str, bytes]]  # Module name -> its path and its source.
# Each version of a user's code keeps its own modules, out of sys.modules while it is not running.
_imported: dict[bytes, dict[str, ModuleType]] = {}


def names_a_function(name: str) -> bool:
    return bool(re.fullmatch(r".+\.py:\w+", name))


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    def __init__(self, sources: _Sources) -> None:
        self._sources = sources

    def find_spec(self, fullname: str, *_: Any, **__: Any) -> importlib.machinery.ModuleSpec | None:
        return (
            importlib.util.spec_from_loader(fullname, self) if fullname in self._sources else None
        )

    def get_filename(self, fullname: str) -> str:
        return self._sources[fullname][0]

    def get_data(self, path: str) -> bytes:
        return dict(self._sources.values())[path]


@dataclass(frozen=True)
class UserFunction:
    module: str
    name: str
    sources: _Sources
    version: bytes  # A hash of the code, without comments, docstrings or layout.

    @contextmanager
    def imported(self) -> Iterator[ModuleType]:
        others = {name: sys.modules.pop(name) for name in self.sources if name in sys.modules}
        sys.modules.update(own := _imported.setdefault(self.version, {}))
        sys.meta_path.insert(0, importer := _Importer(self.sources))
        try:
            yield importlib.import_module(self.module)
        finally:
            sys.meta_path.remove(importer)
            own.update(
                {name: sys.modules.pop(name) for name in self.sources if name in sys.modules}
            )
            sys.modules.update(others)

    def __call__(self, graph: Any, rng: Any, /, **keywords: Any) -> Any:
        with self.imported() as module:
            return getattr(module, self.name)(graph, rng, **keywords)


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def _without_docstrings(tree: ast.AST) -> str:
    for node in ast.walk(tree):
        documented = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
        if isinstance(node, documented) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.dump(tree)


def _gather(file: Path) -> tuple[_Sources, bytes]:
    """The file, and whatever it imports from its own folder, however indirectly."""
    sources: dict[str, tuple[str, bytes]] = {}
    code: dict[str, str] = {}

    def add(name: str, path: Path) -> None:
        sources[name] = (str(path), path.read_bytes() if path.is_file() else b"")
        tree = ast.parse(sources[name][1], str(path))
        package = name if path.name == "__init__.py" else name.rpartition(".")[0]
        for imported in _imports(tree, package):
            parts = imported.split(".")
            for depth in range(1, len(parts) + 1):
                module, stem = ".".join(parts[:depth]), file.parent.joinpath(*parts[:depth])
                found = [p for p in (stem / "__init__.py", stem.with_suffix(".py")) if p.is_file()]
                # A plain folder is a package only if a module is imported from it.
                if not found and depth < len(parts) and (stem / f"{parts[depth]}.py").is_file():
                    found = [stem / "__init__.py"]
                if not found or parts[0] in ("sweep", "sweep_tasks"):
                    break
                if module not in sources:
                    add(module, found[0])
        code[name] = _without_docstrings(tree)

    add(file.stem.replace(".", "_"), file)
    return sources, codec.digest(codec.encode(sorted(code.items())))


@dataclass(frozen=True)
class LoadedFunction:
    input: Input  # Steps that are given this receive a `UserFunction`.
    keywords: Mapping[str, inspect.Parameter]  # Its parameters after `graph` and `rng`.


def load_function(reference: str, folder: Path) -> LoadedFunction:
    name_of_file, _, name = reference.rpartition(":")
    file = (folder / name_of_file).resolve()
    if not file.is_file():
        raise UserError(f"there is no file {file}. A path is relative to the config file.")
    try:
        sources, version = _gather(file)
        function = UserFunction(next(iter(sources)), name, sources, version)
        with function.imported() as module:
            defined = {key: each for key, each in vars(module).items() if callable(each)}
            signature = inspect.signature(defined[name], eval_str=True) if name in defined else None
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(file)]
        where = f" at line {frames[-1].lineno}" if frames else ""
        raise UserError(
            f"importing {file} failed{where}: {type(error).__name__}: {error}"
        ) from None
    if signature is None:
        raise UserError(f"{file} has no function {name!r}. {suggestion(name, defined)}")
    parameters = list(signature.parameters.values())
    if len(parameters) < 2 or parameters[1].kind > inspect.Parameter.POSITIONAL_OR_KEYWORD:
        raise UserError(f"{reference} should be defined as `def {name}(graph, rng, *, ...)`.")
    named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    keywords = {each.name: each for each in parameters[2:] if each.kind in named}
    return LoadedFunction(Input(function, content=["function", name, version]), keywords)
