"""Whole chains, from their start to the end of their measurement. A long one can pause.

Time is counted in attempted flips.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict, TypeVar

import numpy as np
from numpy.typing import NDArray

from sweep.task import Demand, Paused, should_pause
from sweep_tasks.ising.solvers.metropolis import Chains, Dynamics, Lattice
from sweep_tasks.ising.solvers.population import Setup
from sweep_tasks.numerics.arrays import Bytes, Floats, Integers

TRACE_POINTS = 17
STEPS_BETWEEN_PAUSES = 2**24
Result = TypeVar("Result")


def chain_memory(demand: Demand) -> float:
    """Return the bytes for a field by node in each lane, as given and in the kernel's layout."""
    return demand.nodes * (13 * demand.lanes + 200)


class Schedule(NamedTuple):
    """How long chains run, and what is recorded on the way."""

    burn_in: int
    steps: int  # Measured after burn-in.
    times: Integers  # When to make a record. They may repeat, and come in any order.
    # Takes the sums, shaped (lanes, blocks + 1), and returns a record for each lane.
    record: Callable[[Floats], NDArray[Any]]


def block_sums(sums: Floats) -> Integers:
    """Return each lane's sum of the spins in each block, as a record."""
    return sums[:, :-1].astype(np.int64)


class Observed(NamedTuple):
    """What one chain did."""

    setup: Setup
    magnetisation: float  # Averaged over the measured steps.
    mean_sums: Floats  # Each block's sum of spins, averaged over the measured steps.
    records: NDArray[Any]  # One for each of the schedule's times, along the first axis.


class _Progress(TypedDict):
    """The state of one paused chain."""

    time: int
    spins: Bytes  # A bit per node.
    total: Floats  # The sums, added up over the measured steps so far.
    seen: NDArray[Any]  # The records so far.


# For each lane, where it paused, or None if it has not begun.
Resumed = Sequence[_Progress | None] | None


def even_times(first: int, last: int, count: int) -> Integers:
    """Return evenly spaced whole times, the first and the last included."""
    return np.linspace(first, last, count).round().astype(np.int64)


def _run(
    lattice: Lattice,
    chains: Chains,
    setups: Sequence[Setup],
    schedule: Schedule,
    begun: Sequence[_Progress],
) -> Sequence[Observed | Paused]:
    """Run chains from their start, or from the one time at which all were paused."""
    burn_in, end = schedule.burn_in, schedule.burn_in + schedule.steps
    times, positions = np.unique(schedule.times, return_inverse=True)
    totals = np.zeros(chains.sums().shape)
    records: list[NDArray[Any]] = []  # For each time so far, the records of all lanes.
    now = -1  # Before time 0, at which a record may be due.
    if begun:
        now = begun[0]["time"]
        chains.restore(now, [each["spins"] for each in begun])
        totals += [each["total"] for each in begun]
        records = [np.array(at) for at in zip(*(each["seen"] for each in begun), strict=True)]
    while now < end:
        record_due = len(records) < len(times)
        next_record = int(times[len(records)]) if record_due else end
        now = min(next_record, now + STEPS_BETWEEN_PAUSES, burn_in if now < burn_in else end)
        if now <= burn_in:
            chains.advance_to(now)
        else:
            totals += chains.total_until(now)
        if record_due and now == next_record:
            records.append(schedule.record(chains.sums()))
        if now < end and should_pause():
            by_lane = np.stack(records, axis=1) if records else np.empty((len(totals), 0))
            return [
                Paused(_Progress(time=now, spins=spins, total=total, seen=seen))
                for spins, total, seen in zip(chains.spins(), totals, by_lane, strict=True)
            ]
    means, by_lane = totals / max(schedule.steps, 1), np.stack(records, axis=1)[:, positions]
    if not len(lattice.values):  # The blocks' totals are exact, however the steps were cut up.
        means[:, -1] = lattice.blocks.overall(means[:, :-1])
    lanes = zip(setups, means[:, -1].tolist(), means[:, :-1], by_lane, strict=True)
    return [Observed(*lane) for lane in lanes]


def observe(
    lattice: Lattice,
    setups: Sequence[Setup],
    schedule: Schedule,
    conclude: Callable[[Observed], Result],
    *,
    seed: Sequence[int],
    dynamics: Dynamics,
    resume: Resumed,
) -> list[Result | Paused]:
    """Run a chain for each setup, and return what `conclude` makes of each, or where it paused."""
    progress = resume or [None] * len(setups)
    # An earlier run may have grouped the lanes otherwise, and paused them at different times.
    lanes_by_time = defaultdict(list)
    for lane, paused in enumerate(progress):
        lanes_by_time[paused["time"] if paused else None].append(lane)
    results: dict[int, Result | Paused] = {}
    for lanes in lanes_by_time.values():
        together = [setups[lane] for lane in lanes]
        begun = [paused for lane in lanes if (paused := progress[lane])]
        ends = _run(lattice, Chains(lattice, together, seed, dynamics), together, schedule, begun)
        for lane, end in zip(lanes, ends, strict=True):
            results[lane] = end if isinstance(end, Paused) else conclude(end)
    return [results[lane] for lane in range(len(setups))]


def where_needed(
    compute: Callable[[list[Setup], Resumed], Sequence[Result]],
    setups: Sequence[Setup | None],
    resume: Resumed = None,
) -> list[Result | None]:
    """Compute the lanes that have a setup, in one call, and return None for the others."""
    needed = [setup for setup in setups if setup]
    if resume:
        resume = [paused for paused, setup in zip(resume, setups, strict=True) if setup]
    results = iter(compute(needed, resume) if needed else ())
    return [next(results) if setup else None for setup in setups]


class Chain(TypedDict):
    """The magnetisations of one simulated chain."""

    magnetisation: float  # Averaged over every step after burn-in.
    blocks: Floats  # The same, by block.
    trace: Floats  # At TRACE_POINTS even times over the second half of burn-in.
    history: NotRequired[Floats]  # At `history_times`.


def history_times(length: int, points: int) -> Integers:
    """Return the times of the table `traces`. A very short chain has fewer than `points`."""
    return np.unique(even_times(0, length, points))


def simulate(
    lattice: Lattice,
    setups: Sequence[Setup],
    *,
    burn_in: int,
    steps: int,
    seed: Sequence[int],
    dynamics: Dynamics = "metropolis",
    trace_points: int | None = None,
    resume: Resumed = None,
) -> list[Chain | Paused]:
    """Return a chain for each setup, measured for `steps` attempted flips after `burn_in`."""
    blocks = lattice.blocks

    def conclude(observed: Observed) -> Chain:
        chain = Chain(
            magnetisation=observed.magnetisation,
            blocks=observed.mean_sums / blocks.sizes,
            trace=observed.records[:TRACE_POINTS],
        )
        if trace_points:
            chain["history"] = observed.records[TRACE_POINTS:]
        return chain

    times = even_times(burn_in // 2, burn_in, TRACE_POINTS)
    times = np.append(times, history_times(burn_in + steps, trace_points or 0))
    schedule = Schedule(burn_in, steps, times, lambda sums: sums[:, -1])
    return observe(lattice, setups, schedule, conclude, seed=seed, dynamics=dynamics, resume=resume)
