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
    state: Any


def should_pause() -> bool:
    return time.monotonic() > _deadline.get()


@contextmanager
def after(seconds: float) -> Iterator[None]:
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)
