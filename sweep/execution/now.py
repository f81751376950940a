"""Computing steps in this process, without a results folder. The plain functions do this."""

from collections.abc import Iterable
from typing import Any

from sweep.config.config import CellLimits
from sweep.core import codec
from sweep.core.errors import UserError
from sweep.core.steps import Input, Source, Step, upstream
from sweep.execution.backend import InlineBackend
from sweep.execution.batch import Failure
from sweep.execution.scheduler import Scheduler
from sweep.execution.values import Values
from sweep.storage.store import MemoryStore
from sweep.user.dependencies import Ledger


def _raise(step: Step, failure: Failure) -> None:
    kind, _, message = failure.error.partition(": ")
    if kind in ("UserError", "SettingError"):
        raise UserError(message)
    raise RuntimeError(failure.traceback)


def compute_now(
    ends: Iterable[Step], ledger: Ledger | None = None, reusable: dict[bytes, Any] | None = None
) -> MemoryStore:
    """Compute these steps, and return a store that holds their results. A failure is raised.

    Args:
        ledger: That of the plan, if it has users' functions.
        reusable: The values of steps that are not stored, by key. A caller that passes the same
            dict each time has them kept from one call to the next, for as long as they are needed.
    """
    ends, store = [*ends], MemoryStore()
    if reusable:
        for key in reusable.keys() - {step.key for step in upstream(ends)}:
            del reusable[key]
    values = Values(store, reusable)
    scheduler = Scheduler(
        store, values, None, ledger or Ledger(), CellLimits(), InlineBackend, _raise
    )
    scheduler.admit(ends)
    while scheduler.unmet_needs:
        scheduler.advance()
    return store


def value_now(source: Source, reusable: dict[bytes, Any] | None = None) -> Any:
    """Return the value of an input, or the result of a stored step."""
    if isinstance(source, Input):
        return source.value
    return codec.decode(compute_now([source], None, reusable).read([source.key])[source.key])
