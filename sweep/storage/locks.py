"""Locks that let one run at a time write to a folder. A run that has died keeps nobody out."""

import contextlib
import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock

from sweep.core.errors import UserError
from sweep.storage.directory import Directory

LOCK = ".sweep-lock"
# S3 has no locks. The writer there renews a lease, and one that stands still has been given up.
RENEWAL_SECONDS = 1.0
_MISSED_RENEWALS = 10

Check = Callable[[], None]  # Raises UserError if the lock has been lost.


def _busy(directory: Directory) -> UserError:
    return UserError(f"another run is writing to {directory}. Wait for it.")


@contextlib.contextmanager
def _file_lock(directory: Directory) -> Iterator[Check]:
    Path(directory.path).mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(Path(directory.path, LOCK))
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise _busy(directory) from None
    locked = Path(lock.lock_file).stat()

    def check() -> None:
        with contextlib.suppress(FileNotFoundError):
            if os.path.samestat(Path(lock.lock_file).stat(), locked):
                return
        raise UserError(f"{directory} was deleted or moved during the run. Run it again.")

    try:
        yield check
    finally:
        lock.release()


@contextlib.contextmanager
def _lease(directory: Directory) -> Iterator[Check]:
    """Hold the lock by rewriting its file every second. One that stands still has been given up."""
    owner, done, lost = secrets.token_hex(16).encode(), threading.Event(), threading.Event()

    def renew() -> None:
        directory.write_checked(LOCK, b"%s %f" % (owner, time.time()))

    def still_ours() -> bool:
        if not (directory.read(LOCK) or b"").startswith(owner):
            lost.set()
        return not lost.is_set()

    def keep_renewing() -> None:
        while not (done.wait(RENEWAL_SECONDS) or lost.is_set()):
            with contextlib.suppress(OSError, UserError):  # The next attempt may get through.
                if still_ours():
                    renew()

    def check() -> None:
        if lost.is_set():
            raise UserError(f"this run stalled, and another has taken over {directory}.")

    if seen := directory.read(LOCK):
        for _ in range(_MISSED_RENEWALS):
            time.sleep(RENEWAL_SECONDS)
            if directory.read(LOCK) not in (seen, None):
                raise _busy(directory)
    renew()
    time.sleep(RENEWAL_SECONDS / 2)  # Of two that start together, the later write wins.
    if not still_ours():
        raise _busy(directory)
    renewer = threading.Thread(target=keep_renewing, daemon=True)
    renewer.start()
    try:
        yield check
    finally:
        done.set()
        renewer.join()
        with contextlib.suppress(OSError):
            if still_ours():
                directory.remove(LOCK)


def lock(directory: Directory) -> contextlib.AbstractContextManager[Check]:
    """Return a context manager that holds the lock, and gives a function to check that it does."""
    return _file_lock(directory) if directory.is_local else _lease(directory)
