"""Steps that are ready, gathered into calls, and calls into batches."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence

from sweep.steps import Step, StepKind

# Long enough to hide the cost of a Ray task, short enough to keep workers evenly loaded.
BATCH_SECONDS = 0.2
MAX_BATCH_STEPS = 10_000

Lanes = list[Step]


class ReadyQueue:
    def __init__(self, steps: Sequence[Step]) -> None:
        self._calls: dict[StepKind, deque[Lanes]] = {}
        self._alone: deque[Lanes] = deque()
        self._gathering: dict[tuple[StepKind, bytes], Lanes] = defaultdict(list)
        self._expected = Counter((step.kind, step.shared) for step in steps if step.kind.lanes)
        self.seconds_per_step: dict[StepKind, float] = {}

    def add(self, step: Step, cancelled: bool = False) -> None:
        """Take a step whose needs are met, or learn that it will never come.

        A step with lanes waits until its call is full, or no other step can join it.
        """
        if not step.kind.lanes:
            if not cancelled:
                self.put_back([[step]])
            return
        group = (step.kind, step.shared)
        lanes = self._gathering[group]
        if not cancelled:
            lanes.append(step)
        self._expected[group] -= 1
        if len(lanes) == step.kind.lanes or not self._expected[group]:
            self.put_back([self._gathering.pop(group)])

    def stop_gathering(self) -> None:
        """For when all else is done: the steps still expected need the ones that wait for them."""
        self.put_back(self._gathering.values())
        self._gathering.clear()

    def put_back(self, calls: Iterable[Lanes]) -> None:
        for lanes in calls:
            if lanes:
                self._calls.setdefault(lanes[0].kind, deque()).append(lanes)

    def isolate(self, steps: Iterable[Step]) -> None:
        """Give each step a batch of its own."""
        self._alone.extend([step] for step in steps)

    def record_time(self, kind: StepKind, seconds_per_step: float) -> None:
        earlier = self.seconds_per_step.get(kind, seconds_per_step)
        self.seconds_per_step[kind] = (earlier + 3 * seconds_per_step) / 4

    def take_batch(self, workers: int) -> list[Lanes]:
        """Calls of one kind, or none if nothing is ready. Kinds take turns."""
        if self._alone:
            return [self._alone.popleft()]
        if not self._calls:
            return []
        # Unstored results fill the object store, so they wait until there is nothing else to do.
        kind = min(self._calls, key=lambda each: not each.stored)
        calls = self._calls.pop(kind)
        batch = [calls.popleft()]
        if kind.stored and kind in self.seconds_per_step:
            room = min(BATCH_SECONDS / max(self.seconds_per_step[kind], 1e-9), MAX_BATCH_STEPS)
            fair_share = math.ceil((len(calls) + 1) / workers)
            steps = len(batch[0])
            while calls and len(batch) < fair_share and steps + len(calls[0]) <= room:
                steps += len(calls[0])
                batch.append(calls.popleft())
        if calls:
            self._calls[kind] = calls
        return batch
