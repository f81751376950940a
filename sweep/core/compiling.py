"""The time that this process spends on making kernels ready, which is no step's own cost."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

# Compiled code lives as long as the process, and so does this record. The second item is the time
# at which the compiling that is now under way began. Another thread reads both at once.
_spent: tuple[float, float | None] = (0.0, None)


def seconds_so_far() -> float:
    return _spent[0]


def clock_without() -> float:
    """Return the seconds on a clock that stands still while kernels are made ready."""
    seconds, began = _spent
    return (began or time.perf_counter()) - seconds


@contextmanager
def compiling(lock_file: Path) -> Iterator[None]:
    """Mark a block that compiles a kernel, or loads it from the cache.

    Another process that needs the same kernel waits at the `lock_file`, and then finds it cached.
    """
    global _spent
    _spent = seconds, began = _spent[0], time.perf_counter()
    try:
        with ExitStack() as stack:
            with suppress(OSError):  # Without locks, a kernel is at worst compiled twice.
                fcntl.flock(stack.enter_context(lock_file.open("w")), fcntl.LOCK_EX)
            yield
    finally:
        _spent = seconds + time.perf_counter() - began, None
