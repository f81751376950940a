"""Short steps run in the batch of the step that they wait for, and the results are the same."""

import pytest

from sweep.config.config import CellLimits
from sweep.core import codec
from sweep.core.steps import step
from sweep.execution.backend import Cause, InlineBackend, Mishap
from sweep.execution.queue import ReadyQueue
from sweep.execution.scheduler import Scheduler
from sweep.execution.values import Values
from sweep.storage.store import MemoryStore
from sweep.user.dependencies import Ledger

CELLS = range(6)
calls = []


@step("followers.model", stored=False)
def model(*, cell):
    return {cell}


@step("followers.drawn", stored=False)
def drawn(*, model):
    calls.append(("sample", min(model)))
    return model | {10}


def sample(cell):
    return drawn(model=model(cell=cell))


@step("followers.choose")
def choose(*, sample, fails=False):
    calls.append(("choose", min(sample)))
    if fails:
        raise ValueError("no choice")
    return tuple(sorted(sample))


@step("followers.rows")
def rows(*, sample, chosen):
    calls.append(("rows", min(sample)))
    return [type(chosen).__name__, sum(sample) + chosen[0]]


class Recording(InlineBackend):
    def __init__(self):
        super().__init__()
        self.batches = []

    def submit(self, batch, handles, memory):
        self.batches.append(batch)
        return super().submit(batch, handles, memory)


@pytest.fixture
def long_batches(monkeypatch):
    """So that what follows does not depend on how busy the machine is."""
    for module in ("queue", "scheduler"):
        monkeypatch.setattr(f"sweep.execution.{module}.batch_seconds", lambda workers: 1000)


def run(backend, failing=(), limits=None):
    """Return the cells' results, and the steps that failed."""
    calls.clear()
    ends = [
        rows(sample=sample(cell=n), chosen=choose(sample=sample(cell=n), fails=n in failing))
        for n in CELLS
    ]
    store, failed = MemoryStore(), []
    scheduler = Scheduler(
        store,
        Values(store),
        None,
        Ledger(),
        limits or CellLimits(),
        lambda: backend,
        lambda step, failure: failed.append((step.kind, failure.step)),
    )
    scheduler.admit(ends)
    while scheduler.unmet_needs:
        scheduler.advance()
    return [*map(codec.decode, store.read(end.key for end in ends).values())], failed


EXPECTED = [["list", 10 + 2 * cell] for cell in CELLS]


def test_a_cell_takes_one_batch_once_its_steps_have_been_timed(long_batches):
    assert run(backend := Recording()) == (EXPECTED, [])
    assert [len(batch.followers) for batch in backend.batches[-3:]] == [3, 3, 3]
    assert len(calls) == len(set(calls)) == 3 * len(CELLS)


def test_a_follower_that_fails_takes_only_its_own_cell_with_it(long_batches):
    results, failed = run(Recording(), failing=[3])
    assert results == EXPECTED[:3] + EXPECTED[4:]
    assert failed == [(choose, "followers.choose"), (rows, "followers.choose")]
    assert ("rows", 3) not in calls


def test_followers_that_a_batch_had_no_time_for_run_later(long_batches):
    class Hurried(Recording):
        def submit(self, batch, handles, memory):
            return super().submit(batch._replace(max_seconds=-1), handles, memory)

    assert run(backend := Hurried()) == (EXPECTED, [])
    assert any(batch.followers for batch in backend.batches)
    assert len(calls) == len(set(calls))


def test_a_follower_that_ends_its_worker_fails_alone(long_batches):
    deadly = choose(sample=sample(cell=3)).arguments

    class Crashing(Recording):
        def collect(self, tickets):
            batch = self.batches[-1]
            own = [*batch.calls, *(follower.call for follower in batch.followers)]
            if any(deadly in call.arguments for call in own):
                return {tickets[0]: Mishap(Cause.WORKER_DIED, "it died", "")}
            return super().collect(tickets)

    results, failed = run(Crashing())
    assert results == EXPECTED[:3] + EXPECTED[4:]
    assert failed == [(choose, "followers.choose"), (rows, "followers.choose")]


def test_steps_under_a_time_limit_run_one_by_one():
    assert run(backend := Recording(), limits=CellLimits(seconds=100)) == (EXPECTED, [])
    assert not any(batch.followers for batch in backend.batches)


@pytest.mark.parametrize(
    ("workers", "seconds", "size"),
    [(1000, 1e-4, 2000), (1000, 0.5, 2), (1000, 9, 1), (2, 1e-4, 1000)],
)
def test_work_is_not_split_finer_than_the_driver_can_hand_it_out(workers, seconds, size):
    queue = ReadyQueue()
    queue.record_time(choose, seconds)
    queue.put_back([choose(sample=number)] for number in range(2000))
    assert len(queue.take_batch(workers)) == size
