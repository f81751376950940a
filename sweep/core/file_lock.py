"""The operating system's lock on a file, which ends with the process that holds it."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def file_lock(descriptor: int, wait: bool) -> Iterator[None]:
    """Hold the lock on an open file.

    Raises:
        BlockingIOError: If another process holds it, and this one is not to `wait`.
        OSError: If there are no locks. Lustre says ENOSYS, NFS says ENOLCK, and Cray's DVS 524.
    """
    try:
        import fcntl
    except ImportError:
        raise OSError("this system has no flock") from None
    fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    try:
        yield
    finally:
        # Closing the file would not release it while a process that this one has forked is alive.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
