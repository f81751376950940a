"""The time that this process spends on making kernels ready, which is no step's own cost."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sweep.core.file_lock import file_lock

# Compiled code lives as long as the process, and so do these records. Another thread reads them.
_count = 0
# The seconds so far, and the time at which the compiling that is now under way began.
_spent: tuple[float, float | None] = (0.0, None)


def count() -> int:
    """Return a number that grows whenever this process finds that the cache lacks a kernel."""
    return _count


def clock_without() -> float:
    """Return the seconds on a clock that stands still while kernels are made ready."""
    seconds, began = _spent
    return (began or time.perf_counter()) - seconds


def _note_miss() -> None:
    global _count
    _count += 1


@contextmanager
def compiling(lock_file: Path) -> Iterator[Callable[[], None]]:
    """Mark a block that loads a kernel from the cache, or else compiles it.

    Another process that needs the same kernel waits at the `lock_file`, and then finds it cached.
    The block gets a function, which it calls if it has to compile.
    """
    global _spent
    _spent = seconds, began = _spent[0], time.perf_counter()
    try:
        with ExitStack() as stack:
            with suppress(OSError):  # Without locks, a kernel is at worst compiled twice.
                file = stack.enter_context(lock_file.open("w"))
                stack.enter_context(file_lock(file.fileno(), wait=True))
            yield _note_miss
    finally:
        _spent = seconds + time.perf_counter() - began, None
