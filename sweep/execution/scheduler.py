"""Runs steps in the order that their needs allow, and stores each result as it arrives."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from sweep.config.config import CellLimits
from sweep.core.errors import UserError
from sweep.core.steps import Source, Step, StepKind, upstream
from sweep.execution.backend import Backend, Cause, Mishap, Outlook
from sweep.execution.batch import (
    Batch,
    Call,
    Checkpoint,
    Delivery,
    Failure,
    Follower,
    Outcome,
    Report,
)
from sweep.execution.followers import followers_of, memory_of_batch
from sweep.execution.queue import Lanes, ReadyQueue, batch_seconds, fair_seconds
from sweep.execution.time_limit import GRACE_SECONDS
from sweep.execution.values import Values
from sweep.storage.checkpoints import Checkpoints
from sweep.storage.parts import Record
from sweep.storage.store import MemoryStore
from sweep.user.dependencies import Ledger

PAUSE_SECONDS = 30.0
# A step fails once it has lost this many workers, or this many nodes or values.
_MOST_CRASHES, _MOST_LOSSES = 3, 20
_MOST_SERVER_DEATHS = 3  # For one graph.


class _Flight(NamedTuple):
    """A batch that has been submitted and has not come back."""

    calls: list[Lanes]
    followers: list[Step]
    needed: dict[bytes, Any]  # Handles on the large values that it needs, by key.
    values: dict[bytes, Any]  # Handles on the results of its steps that are not stored.
    began: float


class Scheduler:
    def __init__(
        self,
        store: MemoryStore,
        values: Values,
        checkpoints: Checkpoints | None,
        ledger: Ledger,
        limits: CellLimits,
        open_backend: Callable[[], Backend],
        on_failure: Callable[[Step, Failure], None],
    ) -> None:
        """`on_failure` is called for a step that failed, and for each step that needed it.

        Without `checkpoints`, long steps do not pause.
        """
        self._store, self._checkpoints, self._limits = store, checkpoints, limits
        self._ledger, self._open_backend, self._on_failure = ledger, open_backend, on_failure
        self._queue, self._values = ReadyQueue(), values
        self.unmet_needs: dict[bytes, int] = {}  # How many each unfinished step waits for.
        self._dependents: dict[bytes, dict[Step, None]] = defaultdict(dict)  # Ordered sets.
        self._left: Counter[StepKind] = Counter()
        self._in_flight: dict[Any, _Flight] = {}
        self._crashes, self._losses = Counter[bytes](), Counter[bytes]()
        self._server_deaths = Counter[bytes]()  # By graph.
        self._paused_seconds: dict[bytes, float] = {}  # Of the time limit, when it paused.
        self._errands: dict[bytes, Callable[[Any], None]] = {}
        self.admitted = 0
        self.has_compiled = False  # Whether any batch had to.

    @cached_property
    def backend(self) -> Backend:
        """Opened when first needed, so that a finished sweep starts no Ray."""
        return self._open_backend()

    def running_workers(self) -> int:
        """Return how many workers there are, without starting any."""
        return self.backend.workers if "backend" in vars(self) else 0

    def send(self, errand: Step, receive: Callable[[Any], None]) -> None:
        """Run an errand, and call `receive` with what it delivers, or with None if it fails."""
        self._errands[errand.key] = receive
        self.admit([errand])

    def admit(self, ends: Iterable[Step]) -> None:
        """Take on these steps, and whatever they need that is not there."""
        unfinished, values = self.unmet_needs, self._values
        steps = upstream(ends, lambda step: step.key in unfinished or values.has(step))
        self.admitted += len(steps)
        self._left.update(step.kind for step in steps)
        for step in steps:
            values.claim(step)
        self._await_needs(steps)

    def _await_needs(self, steps: Sequence[Step]) -> None:
        """Queue each step once its needs are met. Each must come after those that it needs."""
        self._queue.expect(steps)
        unfinished = self.unmet_needs
        for step in steps:
            unmet = 0
            for need in step.needs:
                if need.key in unfinished:
                    self._dependents[need.key][step] = None
                    unmet += 1
            unfinished[step.key] = unmet
            if not unmet:
                self._queue.add(step)

    def is_starved(self) -> bool:
        """Return whether the workers could take more than is ready."""
        return not self._queue and self.backend.has_room(len(self._in_flight))

    def advance(self) -> None:
        """Hand out what is ready, and take in what has finished."""
        self._submit_ready()
        if not self._in_flight:
            self._queue.stop_gathering()
            return
        for ticket, outcome in self.backend.collect(list(self._in_flight)).items():
            flight = self._in_flight.pop(ticket)
            if isinstance(outcome, Mishap):
                self._recover(flight, outcome)
            else:
                for trace_name, observations in outcome.observed.items():
                    self._ledger.record(trace_name, observations)
                self._receive(flight, outcome)
                self.has_compiled |= outcome.has_compiled
        if self.backend.workers > 1:  # Then workers need not wait for the disk.
            self._submit_ready()

    def _submit_ready(self) -> None:
        while self.backend.has_room(len(self._in_flight)):
            # A batch that is tried again goes alone, in case a follower was what ended it.
            goes_alone = self._queue.has_retries or bool(self._limits.seconds)
            if not (calls := self._queue.take_batch(self.backend.workers)):
                return
            steps = [step for lanes in calls for step in lanes]
            needs = {need.key: need for step in steps for need in step.needs}
            if lost := self._values.lost_among(needs.values()):
                self.admit(lost)
                self._await_needs(steps)
            else:
                self._submit(calls, [] if goes_alone else self._followers_of(steps), needs)

    def _followers_of(self, steps: Sequence[Step]) -> list[Step]:
        costs = self._queue.seconds_per_step
        work_left = sum(cost * self._left[kind] for kind, cost in costs.items())
        room = fair_seconds(work_left, self.backend.workers)
        return followers_of(steps, self._dependents, self.unmet_needs, self._values, costs, room)

    def _submit(
        self, calls: list[Lanes], followers: list[Step], needs: dict[bytes, Source]
    ) -> None:
        kind, sent_along = calls[0][0].kind, []
        own = {step.key for lanes in [*calls, followers] for step in lanes} if followers else ()
        for step in followers:
            awaited = [need.key for need in step.needs if need.key in own]
            sent_along.append(Follower(step.kind, self._call([step]), awaited))
            needs |= {need.key: need for need in step.needs if need.key not in own}
        encoded, handles = self._values.for_batch(needs.values(), self.backend)
        seconds = min(5 * batch_seconds(self.backend.workers), PAUSE_SECONDS)
        pause = math.inf if self._checkpoints is None else PAUSE_SECONDS
        batch = Batch(
            kind, [*map(self._call, calls)], encoded, [*handles], seconds, pause, sent_along
        )
        memory = max(memory_of_batch(calls, followers), 1e9 * (self._limits.memory_gb or 0))
        ticket, returned = self.backend.submit(batch, [*handles.values()], memory)
        values = dict(zip(batch.unstored_keys(), returned, strict=True))
        self._in_flight[ticket] = _Flight(calls, followers, handles, values, time.monotonic())

    def _seconds_behind(self, lanes: Lanes) -> float:
        """Return how much of the time limit is used, by steps that had to run before these."""
        if not self._limits.seconds:
            return 0.0
        behind = self._values.seconds_behind
        paths = [behind.get(need.key, 0.0) for step in lanes for need in step.needs]
        return max(paths + [self._paused_seconds.get(step.key, 0.0) for step in lanes])

    def _call(self, lanes: Lanes) -> Call:
        states, limit = None, self._limits.seconds
        if (
            self._checkpoints
            and lanes[0].kind.pauses
            and any(step.key in self._checkpoints for step in lanes)
        ):
            states = self._checkpoints.read([step.key for step in lanes])
        allowed = limit and limit - self._seconds_behind(lanes)
        return Call(lanes[0].shared, [step.arguments for step in lanes], states, allowed)

    def _receive(self, flight: _Flight, outcome: Outcome) -> None:
        """Store what a batch has returned, and queue the calls that it had no time for."""
        self._queue.put_back(flight.calls[len(outcome.reports) :])
        followed = {flight.followers[place]: report for place, report in outcome.followed.items()}
        reported = [*zip(flight.calls, outcome.reports, strict=False)]
        reported += [([step], report) for step, report in followed.items()]
        resumed: list[bytes] = []
        seconds, counts = defaultdict[StepKind, float](float), Counter[StepKind]()
        for lanes, report in reported:
            resumed += self._receive_call(lanes, report, flight.values, followed)
            seconds[lanes[0].kind] += report.seconds
            counts[lanes[0].kind] += len(lanes)
        if resumed and self._checkpoints:
            self._store.flush()
            self._checkpoints.discard(resumed)
        for kind, count in counts.items():
            self._queue.record_time(kind, seconds[kind] / count)

    def _receive_call(
        self, lanes: Lanes, report: Report, values: Mapping[bytes, Any], followed: Container[Step]
    ) -> list[bytes]:
        """Store one call's results. Return the keys of finished steps that had paused before."""
        behind, paused, resumed = self._seconds_behind(lanes) + report.seconds, {}, []
        for step, result in zip(lanes, report.results, strict=True):
            cost = report.seconds / len(lanes)
            if self._checkpoints and step.kind.pauses and step.key in self._checkpoints:
                cost += self._checkpoints.seconds_of(step.key)
                if isinstance(result, bytes):
                    resumed.append(step.key)
            if isinstance(result, bytes):
                self._store.add(Record(step.key, cost, result))
                self._values.keep(step, result, values.get(step.key), behind)
                self._succeed(step, followed)
            elif isinstance(result, Checkpoint):
                paused[step] = Record(step.key, cost, result.state)
            elif isinstance(result, Delivery):
                self._retire(step)
                self._errands.pop(step.key)(result.content)
            else:
                self._fail(step, result)
        if paused:
            self._pause(paused, behind)
        return resumed

    def _pause(self, paused: dict[Step, Record], seconds_behind: float) -> None:
        assert self._checkpoints is not None
        self._checkpoints.save([*paused.values()])
        for step in paused:
            self._paused_seconds[step.key] = seconds_behind
            del self._crashes[step.key], self._losses[step.key]
        self._queue.retry([[*paused]])

    def _recover(self, flight: _Flight, mishap: Mishap) -> None:
        """Queue a lost batch again, or fail its steps if it has been lost too often."""
        steps = [step for lanes in flight.calls for step in lanes]
        failure = Failure(steps[0].kind.name, mishap.summary, mishap.details)
        if mishap.cause is not Cause.WORKER_DIED:
            may_retry = self._count_loss(flight, mishap.cause)
        elif len(steps) > 1:
            return self._isolate_crash(flight.calls, steps)
        elif self._was_ended_at_time_limit(flight):
            may_retry, failure = False, Failure.out_of_time(steps[0].kind, mishap.details)
        else:
            self._crashes[steps[0].key] += 1
            may_retry = self._crashes[steps[0].key] < _MOST_CRASHES
        if may_retry:
            return self._queue.retry(flight.calls)
        for step in steps:
            self._fail(step, failure)

    def _count_loss(self, flight: _Flight, cause: Cause) -> bool:
        """Note a loss that no step caused, and return whether the batch may be tried again."""
        if cause is Cause.VALUE_LOST:
            self._values.forget(flight.needed)
        elif cause is Cause.SERVER_DIED:
            self._count_server_death(self._values.forget(flight.needed))
        key = flight.calls[0][0].key
        if cause is not Cause.NOT_STARTED:
            self._losses[key] += 1
        return self._losses[key] < _MOST_LOSSES

    def _isolate_crash(self, calls: list[Lanes], steps: list[Step]) -> None:
        """Try once more as it was, in case of bad luck, and then by halves."""
        if not self._crashes[steps[0].key]:
            self._crashes.update(step.key for step in steps)
            return self._queue.retry(calls)
        if len(calls) == 1:
            calls = [steps[: len(steps) // 2], steps[len(steps) // 2 :]]
        self._queue.retry(calls[: len(calls) // 2])
        self._queue.retry(calls[len(calls) // 2 :])

    def _was_ended_at_time_limit(self, flight: _Flight) -> bool:
        allowed = self._call(flight.calls[0]).allowed_seconds
        return allowed is not None and time.monotonic() - flight.began > allowed + GRACE_SECONDS

    def _count_server_death(self, keys: Sequence[bytes]) -> None:
        self._server_deaths.update(keys)
        if any(self._server_deaths[key] >= _MOST_SERVER_DEATHS for key in keys):
            raise UserError(
                "the process that serves a graph to the workers keeps dying, most likely for lack "
                "of memory. Use a smaller graph, fewer workers or a larger machine."
            )

    def _succeed(self, step: Step, followed: Container[Step]) -> None:
        self._retire(step)
        unfinished = self.unmet_needs
        for dependent in self._dependents.pop(step.key, ()):
            unfinished[dependent.key] -= 1
            if not unfinished[dependent.key] and dependent not in followed:
                self._queue.add(dependent)

    def _fail(self, cause: Step, failure: Failure) -> None:
        """Give up a step, and every step that needs it."""
        doomed = [cause]
        while doomed:
            step = doomed.pop()
            if step.key in self.unmet_needs:
                self._retire(step)
                if step is not cause:
                    self._queue.add(step, cancelled=True)
                    # A later window may admit it again, and it must not be counted twice then.
                    for need in step.needs:
                        self._dependents.get(need.key, {}).pop(step, None)
                if step.key in self._errands:
                    self._errands.pop(step.key)(None)
                else:
                    self._on_failure(step, failure)
                doomed += self._dependents.pop(step.key, ())

    def _retire(self, step: Step) -> None:
        del self.unmet_needs[step.key]
        self._left[step.kind] -= 1
        self._values.release(step)

    def outlook(self, planned_share: float = 1.0) -> Outlook:
        """Estimate the work left from each kind's recent cost, if this share has been admitted."""
        costs = self._queue.seconds_per_step
        measured = {kind: count for kind, count in self._left.items() if kind in costs}
        seconds = None
        if 2 * sum(measured.values()) > (left := self._left.total()):
            unplanned = self.admitted / planned_share - self.admitted
            seconds = (1 + unplanned / left) * sum(costs[kind] * n for kind, n in measured.items())
        return Outlook(seconds, self._queue.waiting(), [*+self._left])
