"""Locks that let one run at a time write to a folder. A run that has died keeps nobody out."""

import contextlib
import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from sweep.core.errors import UserError
from sweep.core.file_lock import file_lock
from sweep.storage.directory import Directory

LOCK = ".sweep-lock"
# S3 has no locks, and nor have some shared file systems. The writer there renews a lease.
RENEWAL_SECONDS = 1.0
_MISSED_RENEWALS = 10

Check = Callable[[], None]  # Raises UserError if the lock has been lost.


def _busy(directory: Directory) -> UserError:
    return UserError(f"another run is writing to {directory}. Wait for it.")


def _open_lock_file(directory: Directory) -> int:
    return os.open(Path(directory.path, LOCK), os.O_RDWR | os.O_CREAT, 0o666)


def _write_lease(directory: Directory, lease: bytes) -> None:
    if not directory.is_local:
        return directory.write_checked(LOCK, lease)
    # In place, since NFS can go on showing other machines a file that has been replaced. All leases
    # have one length, so the file need not be emptied first, which would make it look free.
    with open(_open_lock_file(directory), "wb") as file:
        file.write(lease)


@contextlib.contextmanager
def _local_lock(directory: Directory) -> Iterator[Check]:
    """Hold the file system's own lock or, if it has none, a lease."""
    Path(directory.path).mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, descriptor := _open_lock_file(directory))

        def check() -> None:
            with contextlib.suppress(FileNotFoundError):
                if os.path.samestat(Path(directory.path, LOCK).stat(), os.fstat(descriptor)):
                    return
            raise UserError(f"{directory} was deleted or moved during the run. Run it again.")

        try:
            stack.enter_context(file_lock(descriptor, wait=False))
        except BlockingIOError:
            raise _busy(directory) from None
        except OSError:
            stack.close()
            held = stack.enter_context(_lease(directory))
        else:
            held = check
        yield held


@contextlib.contextmanager
def _lease(directory: Directory) -> Iterator[Check]:
    """Hold the lock by rewriting its file every second. One that stands still has been given up."""
    owner, done, lost = secrets.token_hex(16).encode(), threading.Event(), threading.Event()

    renewed_at = 0.0

    def renew() -> None:
        nonlocal renewed_at
        _write_lease(directory, b"%s %020.6f" % (owner, now := time.time()))
        renewed_at = now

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
        # After a stall, as when a job is suspended, the other thread may not have looked yet.
        has_stalled = time.time() > renewed_at + RENEWAL_SECONDS * _MISSED_RENEWALS / 2
        if lost.is_set() or (has_stalled and not still_ours()):
            raise UserError(f"another run has taken over {directory}, or it has been deleted.")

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
    return _local_lock(directory) if directory.is_local else _lease(directory)
