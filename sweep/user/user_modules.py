"""Importing a user's own modules, apart from those of any other function or any earlier run."""

import ast
import builtins
import importlib
import importlib.abc
import importlib.util
import sys
from collections.abc import Iterator
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from sweep.core.installed import OUR_PACKAGES, is_in_a_library_folder, packages_that_provide
from sweep.user.dependencies import Dependency
from sweep.user.observing import Observer

# These packages, and the rest of the standard library, open their files through Python.
_READ_THROUGH_PYTHON = {"numpy", "networkx", "numba", "matplotlib", *OUR_PACKAGES}
_STANDARD_BUT_UNSEEN = {"concurrent", "ctypes", "dbm", "multiprocessing", "shelve", "sqlite3"}
_real_import_module = importlib.import_module


class SourceFile(NamedTuple):
    path: str
    text: bytes


def _imports(source: SourceFile, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source.text, source.path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def _source_at(path: Path) -> SourceFile:
    """A plain folder counts as a package with an empty `__init__.py`."""
    return SourceFile(str(path), path.read_bytes() if path.is_file() else b"")


def sources_to_send(file: Path) -> dict[str, SourceFile]:
    """Return this file, and the modules of its folder that its import statements name, by module.

    The nodes of a cluster may need these in a branch that the driver never runs.
    """
    sources: dict[str, SourceFile] = {}

    def add(name: str, path: Path) -> None:
        sources[name] = _source_at(path)
        package = name if path.name == "__init__.py" else name.rpartition(".")[0]
        for imported in _imports(sources[name], package):
            parts = imported.split(".")
            for depth in range(1, len(parts) + 1):
                module, stem = ".".join(parts[:depth]), file.parent.joinpath(*parts[:depth])
                found = [p for p in (stem / "__init__.py", stem.with_suffix(".py")) if p.is_file()]
                # A plain folder is a package only if a module is imported from it.
                if not found and depth < len(parts) and (stem / f"{parts[depth]}.py").is_file():
                    found = [stem / "__init__.py"]
                if not found or parts[0] in OUR_PACKAGES:
                    break
                if module not in sources:
                    add(module, found[0])

    add(file.stem.replace(".", "_"), file)
    return sources


def _location(spec: ModuleSpec | None) -> str | None:
    """Return the folder of a package, or the file of a module."""
    if spec and spec.submodule_search_locations:
        return next(iter(spec.submodule_search_locations))
    return spec.origin if spec and spec.has_location else None


def _is_local(name: str, location: str | None) -> bool:
    """Whether a top-level module is the user's own, which includes an editable install."""
    if not location or name in (*OUR_PACKAGES, "__main__") or is_in_a_library_folder(location):
        return False
    return not packages_that_provide(name, location)


def is_users_own(module: ModuleType) -> bool:
    """Whether a top-level module that is loaded is the user's own, and not a library."""
    return _is_local(module.__name__, _location(getattr(module, "__spec__", None)))


class UserModules(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    """A context manager, inside which imports find these modules and are observed.

    Outside it they are not in `sys.modules`. So two functions can each have their own `helpers`,
    and a notebook's next run imports them afresh. They are always compiled from their source,
    because cached bytecode can miss an edit made within a second.
    """

    def __init__(self, sources: dict[str, SourceFile], folder: str) -> None:
        self.sources, self.observer = sources, Observer(folder)
        self._path = [*sys.path, folder]  # The modules may add to it.
        self._modules: dict[str, ModuleType] = {}
        self._imported: set[str] = set()  # Top-level names, of libraries too.
        # The program's own copies of the user's modules.
        self._shadowed = {name for name in [*sys.modules] if name.partition(".")[0] in sources}

    def __enter__(self) -> None:
        self._hidden = _take_modules({*self.sources, *self._shadowed})
        sys.modules.update(self._modules)
        sys.meta_path.insert(0, self)
        self._outer_path, self._outer_import = sys.path, builtins.__import__
        sys.path, builtins.__import__ = self._path, self._import
        importlib.import_module = _import_module
        self.observer.__enter__()

    def __exit__(self, *exception: object) -> None:
        self._path, sys.path = sys.path, self._outer_path
        builtins.__import__, importlib.import_module = self._outer_import, _real_import_module
        sys.meta_path.remove(self)
        self._modules = _take_modules(set(self.sources))
        sys.modules.update(self._hidden)
        self.observer.__exit__()

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        """Stands in for `builtins.__import__`, because a module that is loaded raises no event."""
        caller = sys._getframe(1).f_globals
        by_user = self.is_users_code(caller)
        # The engine imports on the user's behalf in `graph.to_networkx()`, for one.
        if not level and (by_user or caller["__name__"].startswith("sweep.")):
            self.before_import(name, by_user)
        return self._outer_import(name, globals, locals, fromlist, level)

    def is_users_code(self, namespace: dict[str, Any]) -> bool:
        """Code outside any loaded module is the user's too, as the copy of a function object is."""
        name = namespace.get("__name__", "")
        return (
            name in self.sources
            or getattr(sys.modules.get(name), "__dict__", None) is not namespace
        )

    def before_import(self, name: str, by_user: bool) -> None:
        """Record the package behind an import, and start watching folders if it may read unseen."""
        top = name.partition(".")[0]
        if top in self.sources or (top in OUR_PACKAGES and not by_user):
            return
        is_seen = top in _READ_THROUGH_PYTHON or top in sys.stdlib_module_names
        if by_user and (top in _STANDARD_BUT_UNSEEN or not is_seen):
            self.observer.watch_folders()
        if top in self._imported or top in sys.stdlib_module_names or not top:
            return
        self._imported.add(top)
        with self.observer.looking_away():
            loaded = getattr(sys.modules.get(top), "__spec__", None)
            location = _location(loaded or self._find_on_disk(top, None))
            if top in OUR_PACKAGES:
                self.observer.uses_packages(["influence-sweep"])
            elif not location:
                self.observer.observations.noticed[Dependency("module", top)] = None
            elif not _is_local(top, location):
                self.observer.uses_packages(packages_that_provide(top, location))
            elif loaded:
                self._hide(top)

    def _hide(self, top: str) -> None:
        """Set aside the program's copy of a local module, which may be older than its file."""
        family = {name: each for name, each in sys.modules.items() if name.split(".")[0] == top}
        specs = [spec for each in family.values() if (spec := getattr(each, "__spec__", None))]
        if any(isinstance(spec.loader, ExtensionFileLoader) for spec in specs):
            for spec in specs:  # Compiled code cannot be imported twice.
                self.observer.reads(spec.origin or "")
        else:
            self._shadowed |= family.keys()
            self._hidden |= _take_modules(set(family))

    def _find_on_disk(self, name: str, path: Any) -> ModuleSpec | None:
        finders = (each for each in sys.meta_path if each is not self)
        return next(filter(None, (finder.find_spec(name, path) for finder in finders)), None)

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Take over the import of any module that is the user's own, and leave others to Python."""
        if fullname not in self.sources:
            top = fullname.partition(".")[0]
            if top != fullname and top not in self.sources:
                return None
            with self.observer.looking_away():
                spec = self._find_on_disk(fullname, path)
                location = _location(spec)
                if not (spec and location and (top != fullname or _is_local(top, location))):
                    return None
                file = spec.origin or f"{location}/__init__.py"
                self.observer.reads(file)
                if not file.endswith(".py"):
                    return None
                self.sources[fullname] = _source_at(Path(file))
        return importlib.util.spec_from_loader(fullname, self)

    def get_filename(self, fullname: str) -> str:
        return self.sources[fullname].path

    def get_data(self, path: str) -> bytes:
        text = dict(self.sources.values()).get(path)
        return Path(path).read_bytes() if text is None else text


def _take_modules(names: set[str]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in names if name in sys.modules}


def _import_module(name: str, package: str | None = None) -> ModuleType:
    """Stands in for `importlib.import_module`, and stays valid in a module that keeps it."""
    caller = sys._getframe(1).f_globals
    for modules in [each for each in sys.meta_path if isinstance(each, UserModules)]:
        modules.before_import(name, by_user=modules.is_users_code(caller))
    return _real_import_module(name, package)
