"""Seeing the files that compiled libraries and child processes open, which Python cannot see."""

import contextlib
import os
import sys
import weakref
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from sweep.user.dependencies import is_generated

_MOST_FOLDERS = 2000  # The nearest to the roots. A home folder can hold a million.
# The system does not say who opened a file, and people look at these while a run goes on.
_NOT_DATA = (".toml", ".ipynb", ".log", ".out", ".md")


class FolderWatch:
    """Watches some folders and those inside them, on Linux."""

    def __init__(self, roots: Iterable[str]) -> None:
        self._folder_of: dict[int, str] = {}
        if sys.platform != "linux":
            return
        from inotify_simple import INotify, flags

        # A user may have only so many watchers. Those of the other workers see the same files.
        with contextlib.suppress(OSError):
            self._events, self._is_folder = INotify(closefd=False), flags.ISDIR
            weakref.finalize(self, os.close, self._events.fileno())
            waiting = deque(dict.fromkeys(roots))
            while waiting and len(self._folder_of) < _MOST_FOLDERS:
                folder = waiting.popleft()
                with contextlib.suppress(OSError), os.scandir(folder) as entries:
                    watch = self._events.add_watch(folder, flags.OPEN)
                    if watch not in self._folder_of:
                        self._folder_of[watch] = folder
                        waiting += [e.path for e in entries if e.is_dir() and not is_generated(e)]

    def opened(self) -> set[str]:
        """Return the files that have been opened since this was last called."""
        if not self._folder_of:
            return set()
        return {
            str(Path(self._folder_of[event.wd], event.name))
            for event in self._events.read(timeout=0)
            if event.name
            and not event.mask & self._is_folder
            and not event.name.startswith(".")
            and not event.name.endswith(_NOT_DATA)
        }
