"""Observing the files and packages that a user's function uses while it runs."""

import contextlib
import importlib.util
import os
import sys
import threading
import time
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from sweep.core.installed import is_in_a_library_folder, requirements_of
from sweep.user.dependencies import Dependency, Fingerprint, Observations, fingerprint
from sweep.user.folder_watch import FolderWatch

# These describe the machine, or are caches that libraries keep for themselves.
_NOT_INPUT = (
    *("/proc/", "/sys/", "/dev/", "/etc/", "/run/"),
    *(f"{Path.home()}/{name}/" for name in (".cache", ".config")),
    *(f"{Path(__file__).parent.parent}{suffix}/" for suffix in ("", "_tasks")),
)
_REPLACES_CONTENT = os.O_WRONLY | os.O_TRUNC | os.O_CREAT
_real_stat = os.stat


class Observer:
    """A context manager that gathers the `observations` of one function, over all its calls."""

    _active: "Observer | None" = None  # Python's audit hooks belong to the whole process.

    def __init__(self, folder: str) -> None:
        """`folder` is that of the function's file."""
        self.observations = Observations()
        self._roots = (folder, str(Path.cwd()))
        self._watch: FolderWatch | None = None
        self._created = self._call_began = time.time()
        self._to_check: set[Dependency] = set()  # When the call ends.
        self._file_digests: dict[str, tuple[tuple[int, int, int], Fingerprint]] = {}
        self._own_work = threading.local()  # What the observer itself reads does not count.
        _install_audit_hook()

    def __enter__(self) -> None:
        if self._watch:
            self._watch.opened()  # Those were not this call's.
        self._call_began, self._outer = time.time(), (Observer._active, os.stat)
        Observer._active, os.stat = self, _observed_stat

    def __exit__(self, *exception: object) -> None:
        Observer._active, os.stat = self._outer
        for path in self._watch.opened() if self._watch else ():
            self._to_check.add(Dependency("file", path))
            if (folder := str(Path(path).parent)) not in self._roots:
                self._to_check.add(Dependency("folder", folder))  # A data set may gain a file.
        while self._to_check:
            self._notice(self._to_check.pop())

    def _notice(self, dependency: Dependency) -> None:
        """Record a dependency at the end of a call, unless it was written during this run."""
        if dependency in self.observations.noticed or dependency in self.observations.read:
            return
        if dependency.kind == "folder" or not _changed_since(dependency.name, self._created):
            self.observations.noticed[dependency] = fingerprint(dependency)

    def watch_folders(self) -> None:
        """From now on, also see the files that are opened without Python."""
        if not self._watch:
            with self.looking_away():
                self._watch = FolderWatch(self._roots)

    def uses_packages(self, names: Iterable[str]) -> None:
        """Record the versions of these packages, and of all that they require."""
        waiting = [*names]
        while waiting:
            dependency = Dependency("package", waiting.pop().lower().replace("_", "-"))
            if dependency not in self.observations.noticed:
                self.observations.noticed[dependency] = fingerprint(dependency)
                waiting += requirements_of(dependency.name)

    def looking_away(self) -> contextlib.ExitStack:
        """Return a context manager inside which nothing is observed in this thread."""
        stack = contextlib.ExitStack()
        stack.callback(setattr, self._own_work, "busy", getattr(self._own_work, "busy", False))
        self._own_work.busy = True
        return stack

    def _input_path(self, given: Any) -> str | None:
        """Return the path as the function gave it, or None if it cannot be the function's input."""
        if not isinstance(given, str | bytes | os.PathLike):
            return None
        path = os.path.normpath(os.fsdecode(given))
        if "__pycache__" in path:
            try:
                path = importlib.util.source_from_cache(path)
            except ValueError:
                return None
        absolute = str(Path(path).absolute())
        if is_in_a_library_folder(f"{absolute}/") or f"{absolute}/".startswith(_NOT_INPUT):
            return None
        # A relative path means another file when the next run starts from another folder.
        return path if str(Path.cwd()) == self._roots[1] else absolute

    def reads(self, path: str) -> None:
        """Record the content of a file that the function is about to read."""
        if path in self.observations.written:
            return
        dependency = Dependency("file", path)
        if not Path(path).is_file():
            self._to_check.add(dependency)
        elif not (self._watch and _changed_since(path, self._call_began)):  # By its child process.
            status = Path(path).stat()
            state = (status.st_ino, status.st_size, status.st_ctime_ns)
            if self._file_digests.get(path, (None,))[0] != state:
                self._file_digests[path] = (state, fingerprint(dependency))
            self.observations.read[dependency] = self._file_digests[path][1]

    def handle(self, event: str, arguments: tuple[Any, ...], caller: str) -> None:
        """Take in one of Python's audit events. `caller` is the file of the code that raised it."""
        if getattr(self._own_work, "busy", False):
            return
        with self.looking_away(), contextlib.suppress(OSError, ValueError):
            if event in ("subprocess.Popen", "os.system"):
                self.watch_folders()
                for word in arguments[1] if event == "subprocess.Popen" else ():
                    if (path := self._input_path(word)) and Path(path).is_file():
                        self._to_check.add(Dependency("file", path))
            elif not (path := self._input_path(arguments[1 if event == "os.rename" else 0])):
                return
            elif event == "os.rename" or (event == "open" and arguments[2] & _REPLACES_CONTENT):
                self.observations.written.add(path)
            elif event == "open":
                self.reads(path)
            elif event == "os.mkdir":
                if not Path(path).exists():
                    self.observations.written.add(path)
            elif "importlib" not in caller:  # The import system lists every folder on its path.
                self._to_check.add(Dependency(_CHECKED_LATER[event], path))


def _changed_since(path: str, moment: float) -> bool:
    """Whether a file was written after this moment, and so is more likely output than input."""
    try:
        status = _real_stat(path)
    except (OSError, ValueError):
        return False
    return Path(path).is_file() and moment < status.st_mtime <= time.time()


_CHECKED_LATER: dict[str, Any] = {
    "os.listdir": "folder",
    "os.scandir": "folder",
    "os.stat": "path",
    "sqlite3.connect": "file",
}
_EVENTS = {*_CHECKED_LATER, "open", "os.rename", "os.mkdir", "subprocess.Popen", "os.system"}


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if Observer._active and event in _EVENTS:
        if event in ("os.listdir", "os.scandir") and arguments[0] is None:
            arguments = (".",)
        Observer._active.handle(event, arguments, sys._getframe(1).f_code.co_filename)


def _observed_stat(path: Any, **options: Any) -> os.stat_result:
    """Python raises no audit event when a function asks whether a file exists."""
    _on_event("os.stat", (path,))
    return _real_stat(path, **options)


@cache
def _install_audit_hook() -> None:
    sys.addaudithook(_on_event)
