"""Runs steps in the order that their needs allow, and stores each result as it arrives."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, Protocol

from sweep import codec
from sweep.execution.backend import Backend
from sweep.execution.batch import Batch, Call, Failure, Report
from sweep.execution.queue import Lanes, ReadyQueue
from sweep.graph import Edges
from sweep.steps import Input, Source, Step
from sweep.store import Record, Store

# Larger results go to the object store once, instead of travelling with each batch.
_INLINE_BYTES = 32_000


class Observer(Protocol):
    def advanced(self, steps_left: int, seconds_left: float | None) -> None: ...

    def failed(self, step: Step, failure: Failure) -> None:
        """Called for a step that failed, and for each step that needed it."""


class Scheduler:
    def __init__(
        self, steps: Sequence[Step], store: Store, backend: Backend, observer: Observer
    ) -> None:
        """Whatever `steps` need must be among them, in the store, or an input."""
        self._store, self._backend, self._observer = store, backend, observer
        self._queue = ReadyQueue(steps)
        self._left = Counter(step.kind for step in steps)
        self._in_flight: dict[Any, tuple[list[Lanes], Any]] = {}

        self._dependents: dict[bytes, list[Step]] = defaultdict(list)
        for step in steps:
            for need in step.needs:
                self._dependents[need.key].append(step)
        self._uses_left = {key: len(users) for key, users in self._dependents.items()}
        self._unmet_needs = {step.key: 0 for step in steps}
        for step in steps:
            for dependent in self._dependents.get(step.key, ()):
                self._unmet_needs[dependent.key] += 1

        # A value is in one of these two for as long as an unfinished step needs it.
        self._encoded = store.read(self._dependents.keys() - self._unmet_needs.keys())
        self._handles: dict[bytes, Any] = {}
        for step in steps:
            if not self._unmet_needs[step.key]:
                self._queue.add(step)

    def run(self) -> None:
        while self._unmet_needs:
            self._submit_ready()
            if not self._in_flight:
                self._queue.stop_gathering()
                continue
            records: list[Record] = []
            try:
                for ticket, outcome in self._backend.collect(list(self._in_flight)).items():
                    records += self._receive(*self._in_flight.pop(ticket), outcome)
                if self._backend.workers > 1:  # Then workers need not wait for the disk.
                    self._submit_ready()
            finally:
                self._store.add(records)
            self._observer.advanced(self._left.total(), self._seconds_left())

    def _submit_ready(self) -> None:
        while self._backend.has_room(len(self._in_flight)):
            calls = self._queue.take_batch(self._backend.workers)
            if not calls:
                return
            needs = {need.key: need for lanes in calls for step in lanes for need in step.needs}
            held = [key for key, need in needs.items() if self._hold_if_large(need)]
            batch = Batch(
                calls[0][0].kind,
                [Call(lanes[0].shared, [step.arguments for step in lanes]) for lanes in calls],
                {key: self._encoded[key] for key in needs.keys() - held},
                held,
            )
            ticket, handle = self._backend.submit(batch, [self._handles[key] for key in held])
            self._in_flight[ticket] = (calls, handle)

    def _hold_if_large(self, need: Source) -> bool:
        if need.key in self._handles:
            return True
        if isinstance(need, Input):
            hold = self._backend.hold_graph if isinstance(need.value, Edges) else self._backend.hold
            self._handles[need.key] = hold(need.value)
        elif len(self._encoded[need.key]) > _INLINE_BYTES:
            self._handles[need.key] = self._backend.hold(codec.decode(self._encoded.pop(need.key)))
        return need.key in self._handles

    def _receive(
        self, calls: list[Lanes], handle: Any, outcome: list[Report] | Failure
    ) -> list[Record]:
        kind = calls[0][0].kind
        if isinstance(outcome, Failure):
            steps = [step for lanes in calls for step in lanes]
            if len(steps) > 1:
                self._queue.isolate(steps)
            else:
                self._fail(steps[0], outcome._replace(step=kind.name))
            return []

        self._queue.put_back(calls[len(outcome) :])
        records = []
        for lanes, report in zip(calls, outcome, strict=False):
            for step, result in zip(lanes, report.results, strict=True):
                if isinstance(result, Failure):
                    self._fail(step, result)
                else:
                    records.append(Record(step.key, report.seconds / len(lanes), result))
                    self._succeed(step, result, handle)
        step_count = sum(len(report.results) for report in outcome)
        self._queue.record_time(kind, sum(report.seconds for report in outcome) / step_count)
        return records

    def _succeed(self, step: Step, encoded: bytes, handle: Any) -> None:
        self._retire(step)
        if self._uses_left.get(step.key):
            if step.kind.stored:
                self._encoded[step.key] = encoded
            else:
                self._handles[step.key] = handle
        for dependent in self._dependents.pop(step.key, ()):
            if dependent.key in self._unmet_needs:  # Or another of its needs has failed.
                self._unmet_needs[dependent.key] -= 1
                if not self._unmet_needs[dependent.key]:
                    self._queue.add(dependent)

    def _fail(self, cause: Step, failure: Failure) -> None:
        doomed = [cause]
        while doomed:
            step = doomed.pop()
            if step.key in self._unmet_needs:
                self._retire(step)
                if step is not cause:
                    self._queue.add(step, cancelled=True)
                self._observer.failed(step, failure)
                doomed += self._dependents.pop(step.key, ())

    def _retire(self, step: Step) -> None:
        del self._unmet_needs[step.key]
        self._left[step.kind] -= 1
        for need in step.needs:
            self._uses_left[need.key] -= 1
            if not self._uses_left[need.key]:
                self._encoded.pop(need.key, None)
                self._handles.pop(need.key, None)

    def _seconds_left(self) -> float | None:
        """From each kind's recent cost. None while most of what is left has no measured cost."""
        costs = self._queue.seconds_per_step
        measured = {kind: count for kind, count in self._left.items() if kind in costs}
        if 2 * sum(measured.values()) <= self._left.total():
            return None
        return sum(costs[kind] * count for kind, count in measured.items()) / self._backend.workers
