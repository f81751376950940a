"""The default backend, which starts at once in this process and brings Ray in when that pays."""

import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sweep.core import compiling
from sweep.core.allocation import memory_bytes
from sweep.core.graph import Edges
from sweep.core.installed import OUR_PACKAGES
from sweep.execution.backend import COLLECT_SECONDS, Backend, Mishap, Outlook, Submitted, run_here
from sweep.execution.batch import Batch, Outcome
from sweep.execution.compilers import Compilers
from sweep.execution.time_limit import interrupt
from sweep.user.user_code import UserFunction

RAY_START_SECONDS = 4.0  # With its workers' imports, and stopping it again.
# Until this much work is done, estimates rest on first calls, which are slower than the rest.
_TRIAL_SECONDS = 1.5
_SMALL_BYTES = 2**28


@dataclass(eq=False)
class _Held:
    """A value in this process. It is handed to Ray when a worker first needs it."""

    value: Any = None
    edges: Edges | None = None  # If the value is their graph.
    in_ray: Any = None

    def here(self) -> Any:
        if self.edges and self.value is None:
            self.value = self.edges.graph()
        return self.value

    def handle_in(self, ray: Backend) -> Any:
        if self.in_ray is None:
            self.in_ray = ray.hold_graph(self.edges) if self.edges else ray.hold(self.value)
            self.value = None
        return self.in_ray


class _BatchThread(threading.Thread):
    """Runs a batch beside the driver, which can then start Ray even in the middle of a long one."""

    def __init__(self, batch: Batch, held: Sequence[Any]) -> None:
        super().__init__()
        self._arguments = batch, held
        self.began = compiling.clock_without()
        self.results = [_Held() for _ in batch.unstored_keys()]
        self.ended = threading.Event()  # Unlike `join`, waiting for this survives Ctrl-C.
        self._outcome: Outcome | BaseException = Outcome([])

    def run(self) -> None:
        try:
            self._outcome, values = run_here(*self._arguments)
            for result, value in zip(self.results, values, strict=True):
                result.value = value
        except BaseException as error:
            self._outcome = error
        finally:
            del self._arguments
            self.ended.set()

    def outcome(self) -> Outcome:
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        return self._outcome


def _needs_own_process(batch: Batch, handles: Sequence[_Held], memory: float) -> bool:
    """Return whether the batch could take the driver down with it, or may have to be ended."""
    return (
        batch.kind.__module__.partition(".")[0] not in OUR_PACKAGES
        or any(isinstance(each.value, UserFunction) for each in handles)
        or batch.calls[0].allowed_seconds is not None
        or (memory > _SMALL_BYTES and memory > memory_bytes() / 4)
    )


class GradualBackend(Backend):
    def __init__(self, start_ray: Callable[[], Backend], cpus: int) -> None:
        self._start_ray, self._cpus = start_ray, cpus
        self._ray: Backend | None = None
        self._thread: _BatchThread | None = None
        self._seconds_spent = 0.0
        self._compiled_before = compiling.count()
        self._compilers: Compilers | None = None

    @property
    def workers(self) -> int:
        return self._ray.workers if self._ray else 1

    def _bring_in_ray(self) -> None:
        # Importing Ray lets go of the GIL thousands of times, and would wait 5 ms for it each time.
        usual = sys.getswitchinterval()
        sys.setswitchinterval(usual / 50)
        try:
            self._ray = self._start_ray()
        finally:
            sys.setswitchinterval(usual)

    def foresee(self, outlook: Outlook) -> None:
        if not self._compilers and compiling.count() > self._compiled_before:
            self._compilers = Compilers([kind.name for kind in outlook.kinds], self._cpus - 1)
        running = compiling.clock_without() - self._thread.began if self._thread else 0.0
        spent = self._seconds_spent + running
        if self._ray or spent < _TRIAL_SECONDS:
            return
        seconds, waiting, _ = outlook
        # Work of unknown length is expected to take as long again as it has taken. An estimate
        # counts for less at first, when one slow step can stand for many quick ones of its kind.
        trusted = spent if seconds is None else seconds * spent / (spent + _TRIAL_SECONDS)
        left = max(trusted, running)
        side_by_side = min(self._cpus, waiting + bool(self._thread))
        if side_by_side > 1 and left - left / side_by_side > RAY_START_SECONDS:
            self._bring_in_ray()

    def hold(self, value: Any) -> Any:
        return _Held(value)

    def hold_graph(self, edges: Edges) -> Any:
        return _Held(edges=edges)

    def has_room(self, in_flight: int) -> bool:
        return self._ray.has_room(in_flight) if self._ray else not in_flight

    def submit(self, batch: Batch, handles: Sequence[Any], memory: float) -> Submitted:
        if not self._ray and _needs_own_process(batch, handles, memory):
            self._bring_in_ray()
        if self._ray:
            ticket, values = self._ray.submit(
                batch, [each.handle_in(self._ray) for each in handles], memory
            )
            return Submitted(ticket, [_Held(in_ray=each) for each in values])
        self._thread = _BatchThread(batch, [each.here() for each in handles])
        self._thread.start()
        return Submitted(self._thread, self._thread.results)

    def collect(self, tickets: Sequence[Any]) -> dict[Any, Outcome | Mishap]:
        thread, outcomes = self._thread, {}
        if self._ray and (in_ray := [ticket for ticket in tickets if ticket is not thread]):
            outcomes = self._ray.collect(in_ray)
        elif thread:
            thread.ended.wait(COLLECT_SECONDS)
        if thread and thread.ended.is_set():
            self._seconds_spent += compiling.clock_without() - thread.began
            self._thread, outcomes[thread] = None, thread.outcome()
        return outcomes

    def close(self) -> None:
        """Stop a batch that is still running here. Compiled code first finishes its call."""
        if self._compilers:
            self._compilers.close()
        if self._thread and self._thread.is_alive():
            interrupt(self._thread, KeyboardInterrupt)
            self._thread.ended.wait()
