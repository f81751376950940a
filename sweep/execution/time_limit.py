"""Stopping a call that runs too long."""

import faulthandler
import signal
from collections.abc import Iterator
from contextlib import contextmanager

# Compiled code does not see the alarm until it returns to Python. It gets this much longer.
GRACE_SECONDS = 3.0


class OutOfTime(BaseException):
    """Not an Exception, so that a user's `except Exception` does not swallow it."""


def _ring(*_: object) -> None:
    raise OutOfTime


@contextmanager
def time_limit(seconds: float, expendable: bool) -> Iterator[None]:
    earlier = signal.signal(signal.SIGALRM, _ring)
    try:
        if expendable:
            faulthandler.dump_traceback_later(max(seconds, 0) + GRACE_SECONDS, exit=True, file=2)
        signal.setitimer(signal.ITIMER_REAL, max(seconds, 1e-6))
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
        if expendable:
            faulthandler.cancel_dump_traceback_later()
