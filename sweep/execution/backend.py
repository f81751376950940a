"""Where batches run."""

import gc
from collections.abc import Sequence
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

from sweep.core.graph import Edges
from sweep.core.steps import StepKind
from sweep.execution.batch import Batch, Outcome, run_batch

_USUAL_GC_THRESHOLD = 700  # Python's own. The driver collects far more rarely.
COLLECT_SECONDS = 0.2


class Cause(Enum):
    """What went wrong with a batch, other than an error in one of its steps."""

    WORKER_DIED = auto()  # Perhaps because of one of the batch's steps.
    NODE_DIED = auto()
    NOT_STARTED = auto()  # And taken back, in case it was sent to a node that has died.
    VALUE_LOST = auto()  # One that the batch needs went with its node.
    SERVER_DIED = auto()  # The actor that was to serve one of the batch's graphs.


class Mishap(NamedTuple):
    """Why a batch gave no reports."""

    cause: Cause
    summary: str
    details: str


class Outlook(NamedTuple):
    """The work that is left of a run."""

    seconds: float | None  # On one worker. None while most of it is of kinds that have not run.
    waiting: int  # How many calls could start now.
    kinds: Sequence[StepKind] = ()  # Of the steps that are left, in the order of their first ones.


class Submitted(NamedTuple):
    ticket: Any  # For the batch's outcome.
    values: Sequence[Any]  # A handle for each of its `unstored_keys`.


class Backend(Protocol):
    """Runs batches. A *handle* stands for a value that workers can read, until it is dropped."""

    @property
    def workers(self) -> int: ...

    def foresee(self, outlook: Outlook) -> None:
        """Take on more workers, if that is possible and the work that is left repays it."""
        return

    def hold(self, value: Any) -> Any:
        """Make a value available to the workers, and return a handle on it."""

    def hold_graph(self, edges: Edges) -> Any:
        """Return a handle on the `Graph` of these edges."""

    def has_room(self, in_flight: int) -> bool:
        """Return whether another batch may be submitted, with this many under way."""

    def submit(self, batch: Batch, handles: Sequence[Any], memory: float) -> Submitted:
        """Start a batch."""

    def collect(self, tickets: Sequence[Any]) -> dict[Any, Outcome | Mishap]:
        """Return the outcome of each batch that has finished, after a short wait at most."""


def run_here(batch: Batch, held: Sequence[Any]) -> tuple[Outcome, list[Any]]:
    """Run a batch in the driver's process, with garbage collected as usual."""
    thresholds = gc.get_threshold()
    gc.set_threshold(min(thresholds[0], _USUAL_GC_THRESHOLD))
    try:
        return run_batch(batch, held, expendable=False)
    finally:
        gc.set_threshold(*thresholds)


class InlineBackend(Backend):
    """Runs each batch at once, in this process."""

    workers = 1

    def __init__(self) -> None:
        self._outcome = Outcome([])

    def hold(self, value: Any) -> Any:
        return value

    def hold_graph(self, edges: Edges) -> Any:
        return edges.graph()

    def has_room(self, in_flight: int) -> bool:
        return not in_flight

    def submit(self, batch: Batch, handles: Sequence[Any], memory: float) -> Submitted:
        self._outcome, values = run_here(batch, handles)
        return Submitted(object(), values)

    def collect(self, tickets: Sequence[Any]) -> dict[Any, Outcome | Mishap]:
        return {tickets[0]: self._outcome}
