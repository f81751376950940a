"""What a user's function has read, and whether all of that is still as it was.

A step's key is known before the step runs, but what a function reads is known only afterwards. So a
results folder keeps a *trace* of each function: all that its calls were seen to read. Keys hold
the name of the trace. Once anything in it has changed, the function gets a new, empty trace, and
its steps are computed again.
"""

import ast
import hashlib
import importlib.machinery
import os
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from sweep.core.errors import UserError
from sweep.core.installed import installed_version

_TRACES_KEPT = 8  # For each function, so that undoing an edit finds the earlier results.

Fingerprint = str | None  # None stands for something that does not exist.


class Dependency(NamedTuple):
    # The content of a file, the names in a folder, whether a path exists, the version of a package,
    # or whether a module can be imported.
    kind: Literal["file", "folder", "path", "package", "module"]
    name: str


def code_of(source: bytes) -> str:
    """Return Python source in a form that comments, docstrings and layout do not change."""
    tree = ast.parse(source)
    documented = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
    for node in ast.walk(tree):
        if isinstance(node, documented) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.dump(tree)


def is_generated(entry: os.DirEntry[str]) -> bool:
    """Whether this is hidden, a cache, a virtual environment or results, and so is not input."""
    if entry.name.startswith(".") or entry.name == "__pycache__":
        return True
    markers = (Path(entry, name) for name in ("sweep.json", "pyvenv.cfg"))
    return entry.is_dir() and any(marker.exists() for marker in markers)


def _file_digest(path: str) -> str:
    with Path(path).open("rb") as file:
        if path.endswith(".py"):
            try:
                return hashlib.sha256(code_of(file.read()).encode()).hexdigest()
            except (SyntaxError, ValueError):
                file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()


def _folder_digest(path: str) -> str:
    with os.scandir(path) as entries:
        # The default place for results appears during the first run.
        names = sorted(e.name for e in entries if e.name != "results" and not is_generated(e))
    return hashlib.sha256(repr(names).encode()).hexdigest()


def fingerprint(dependency: Dependency) -> Fingerprint:
    """Return a text that changes whenever the dependency does, or None if it does not exist."""
    kind, name = dependency
    if kind == "package":
        return installed_version(name)
    if kind == "module":
        return "importable" if importlib.machinery.PathFinder.find_spec(name) else None
    try:
        if kind == "path":
            return "exists" if Path(name).exists() else None
        if kind == "folder":
            return _folder_digest(name)
        return _file_digest(name) if Path(name).is_file() else None
    except OSError:
        return None


@dataclass
class Observations:
    """What the calls of one function in one process have used."""

    # These must stay the same throughout a run, or its cells would not belong together.
    read: dict[Dependency, Fingerprint] = field(default_factory=dict)
    # These may change during a run: a folder gains files, or another program did the reading.
    noticed: dict[Dependency, Fingerprint] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)  # The function's own output, such as a cache.


@dataclass
class Trace:
    """All that the calls of one function have used, with the fingerprint that each then had."""

    name: str
    folder: str  # Of the function's file, when it ran.
    fingerprints: dict[Dependency, Fingerprint] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)

    def _moved(self, dependency: Dependency, folder: str) -> Dependency:
        """Return where a dependency would be, had it moved to `folder` with the function."""
        if folder == self.folder or not Path(dependency.name).is_absolute():
            return dependency
        relative = os.path.relpath(dependency.name, self.folder)
        return dependency._replace(name=os.path.normpath(Path(folder, relative)))

    def first_change(self, folder: str) -> Dependency | None:
        """Return a dependency that has changed, for a function that is now in `folder`.

        If the function has moved, it may read a file at its old place or at its new one. So each
        of the two that exists must be unchanged.
        """
        for dependency, recorded in self.fingerprints.items():
            places = {dependency, self._moved(dependency, folder)}
            if {*map(fingerprint, places)} - {None} != {recorded} - {None}:
                return dependency
        return None

    def move_to(self, folder: str) -> None:
        """Record that the function is now in `folder`, with the files that moved along."""
        for dependency, recorded in [*self.fingerprints.items()]:
            moved = self._moved(dependency, folder)
            if moved != dependency and fingerprint(moved) == recorded:
                self.fingerprints[moved] = self.fingerprints.pop(dependency)
        self.folder = folder

    def add(self, seen: Observations) -> bool:
        """Take in what a process has observed. Return whether any of it was new."""
        before = (len(self.fingerprints), len(self.written))
        self.written |= seen.written
        for dependency, found in (seen.noticed | seen.read).items():
            if dependency.name in self.written:
                continue
            recorded = self.fingerprints.setdefault(dependency, found)
            if dependency in seen.read and recorded not in (found, None):
                raise UserError(
                    f"{dependency.name} changed during the run, or differs between nodes, so the "
                    "cells that read it would not belong together. Run the same command again."
                )
        if len(self.written) > before[1]:
            for dependency in [each for each in self.fingerprints if each.name in self.written]:
                del self.fingerprints[dependency]
        return before != (len(self.fingerprints), len(self.written))


class Ledger:
    """The traces of all functions that have run in one results folder."""

    def __init__(
        self, stored: dict[str, Any] | None = None, save: Callable[[Any], None] | None = None
    ) -> None:
        self._save, self._unsaved = save, False
        self._traces = {
            function: [
                Trace(name, folder, {Dependency(*key): value for key, value in found}, {*written})
                for name, folder, found, written in traces
            ]
            for function, traces in (stored or {}).items()
        }
        self._in_use: dict[str, Trace] = {}

    def trace_for(
        self, function: str, folder: str, on_import: Observations
    ) -> tuple[Trace, Dependency | None]:
        """Return the trace that still holds, or else a new one and the change that led to it."""
        traces, change = self._traces.setdefault(function, []), None
        for trace in reversed(traces):
            if not (change_here := trace.first_change(folder)):
                trace.move_to(folder)
                change = None
                break
            change = change or change_here
        else:
            # The name is random, so that no stored step is reused once its trace has been lost.
            trace = Trace(secrets.token_hex(8), folder)
            traces[:] = [*traces[1 - _TRACES_KEPT :], trace]
        trace.add(on_import)
        self._in_use[trace.name], self._unsaved = trace, True
        return trace, change

    def record(self, trace_name: str, seen: Observations) -> None:
        """Save what a batch has observed. Call it before the batch's results are stored."""
        self._unsaved |= self._in_use[trace_name].add(seen)
        if self._unsaved and self._save:
            self._save(
                {
                    function: [
                        [each.name, each.folder, [*each.fingerprints.items()], [*each.written]]
                        for each in traces
                    ]
                    for function, traces in self._traces.items()
                }
            )
            self._unsaved = False
