"""Steps that are ready, gathered into calls, and calls into batches."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence

from sweep.core.steps import Step, StepKind

MAX_BATCH_STEPS = 10_000

Lanes = list[Step]  # The steps that one call computes side by side.


def batch_seconds(workers: int) -> float:
    """Return how long a batch should take.

    A Ray task costs the driver about a millisecond, so more workers need longer batches. They stay
    short enough to keep the workers evenly loaded.
    """
    return min(max(0.2, 0.005 * workers), 20)


def fair_seconds(work: float, workers: int) -> float:
    """Return how long a batch should take, if this many seconds of work are to be shared out.

    The driver hands out about one batch a millisecond, so very short ones would finish no sooner.
    """
    longest = batch_seconds(workers)
    return min(max(work / workers, longest / 5), longest)


class ReadyQueue:
    def __init__(self) -> None:
        self._calls: dict[StepKind, deque[Lanes]] = {}
        self._retries: deque[list[Lanes]] = deque()
        self._gathering: dict[tuple[StepKind, bytes], Lanes] = defaultdict(list)
        self._expected: Counter[tuple[StepKind, bytes]] = Counter()
        self.seconds_per_step: dict[StepKind, float] = {}

    def __bool__(self) -> bool:
        return bool(self._calls or self._retries)

    def waiting(self) -> int:
        """Return the number of calls that are ready."""
        return sum(map(len, [*self._calls.values(), *self._retries]))

    def expect(self, steps: Sequence[Step]) -> None:
        """Learn that these steps will come, so that others can wait to share their calls."""
        self._expected.update((step.kind, step.shared) for step in steps if step.kind.lanes)

    def add(self, step: Step, cancelled: bool = False) -> None:
        """Take a step whose needs are met, or learn that it will never come.

        A step with lanes waits until its call is full, or no other step can join it.
        """
        if not step.kind.lanes:
            if not cancelled:
                if step.kind not in self._calls:
                    self._calls[step.kind] = deque()
                self._calls[step.kind].append([step])
            return
        group = (step.kind, step.shared)
        lanes = self._gathering[group]
        if not cancelled:
            lanes.append(step)
        self._expected[group] -= 1
        if len(lanes) == step.kind.lanes or not self._expected[group]:
            self.put_back([self._gathering.pop(group)])
        if not self._expected[group]:
            del self._expected[group]

    def stop_gathering(self) -> None:
        """Release partly filled calls, to avoid a deadlock when nothing is in flight."""
        self.put_back(self._gathering.values())
        self._gathering.clear()

    def put_back(self, calls: Iterable[Lanes]) -> None:
        """Queue these calls behind the others of their kind."""
        for lanes in calls:
            if lanes:
                self._calls.setdefault(lanes[0].kind, deque()).append(lanes)

    def retry(self, batch: list[Lanes]) -> None:
        """Queue a batch that is to be handed out next, as it is."""
        self._retries.append(batch)

    def record_time(self, kind: StepKind, seconds_per_step: float) -> None:
        """Update the running estimate of what a step of this kind costs."""
        earlier = self.seconds_per_step.get(kind, seconds_per_step)
        self.seconds_per_step[kind] = (earlier + 3 * seconds_per_step) / 4

    @property
    def has_retries(self) -> bool:
        return bool(self._retries)

    def take_batch(self, workers: int) -> list[Lanes]:
        """Return calls of one kind, or none if nothing is ready. The kinds take turns."""
        if self._retries:
            return self._retries.popleft()
        if not self._calls:
            return []
        # Unstored results fill the object store, so they wait until there is nothing else to do.
        kind = min(self._calls, key=lambda each: not each.stored)
        calls = self._calls.pop(kind)
        batch = [calls.popleft()]
        if kind.stored and kind in self.seconds_per_step:
            steps, cost = len(batch[0]), max(self.seconds_per_step[kind], 1e-9)
            seconds = fair_seconds(cost * steps * (len(calls) + 1), workers)
            room = min(seconds / cost, MAX_BATCH_STEPS)
            while calls and steps + len(calls[0]) <= room:
                steps += len(calls[0])
                batch.append(calls.popleft())
        if calls:
            self._calls[kind] = calls
        return batch
