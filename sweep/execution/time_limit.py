"""Stopping a call that runs too long."""

import ctypes
import faulthandler
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Compiled code does not see the alarm until it returns to Python. It gets this much longer.
GRACE_SECONDS = 3.0


class OutOfTime(BaseException):
    """Not an Exception, so that a user's `except Exception` does not swallow it."""


def _ring(*_: object) -> None:
    raise OutOfTime


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    earlier = signal.signal(signal.SIGALRM, _ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


def interrupt(thread: threading.Thread, error: type[BaseException]) -> None:
    """Raise an error in another thread, when that next runs Python code."""
    target = ctypes.c_ulong(thread.ident or 0)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(target, ctypes.py_object(error))


@contextmanager
def _timer(seconds: float) -> Iterator[None]:
    """Stand in for the alarm, since only the main thread gets signals."""
    timer = threading.Timer(seconds, interrupt, (threading.current_thread(), OutOfTime))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


@contextmanager
def time_limit(seconds: float, expendable: bool) -> Iterator[None]:
    """Raise OutOfTime in the code inside, after this many seconds.

    An `expendable` process is ended if that has not stopped the code soon afterwards.
    """
    stopping = _alarm if threading.current_thread() is threading.main_thread() else _timer
    try:
        if expendable:
            faulthandler.dump_traceback_later(max(seconds, 0) + GRACE_SECONDS, exit=True, file=2)
        with stopping(max(seconds, 1e-6)):
            yield
    finally:
        if expendable:
            faulthandler.cancel_dump_traceback_later()
