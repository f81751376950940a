"""How a long step hands in its state, so that a crash loses little of its work.

Such a step has a keyword `resume=None`. It asks `should_pause()` now and then, and if so returns
`Paused(state)`. It is then called again with `resume=state`, or with a list of states and Nones if
it has lanes. Its result must not depend on where it paused.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

_deadline = ContextVar("deadline", default=math.inf)


@dataclass(frozen=True)
class Paused:
    """What a step returns in place of its result, with the state that it will resume from."""

    state: Any


def should_pause() -> bool:
    """Return whether the running step has used up its time, and should hand in its state."""
    return time.monotonic() > _deadline.get()


@contextmanager
def after(seconds: float) -> Iterator[None]:
    """Make `should_pause` true once this many seconds have passed."""
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)
