"""Whole chains, from their start to the end of their measurement. A long one pauses."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict, TypeVar

import numpy as np

from sweep.task import Demand, Paused, should_pause
from sweep_tasks.ising.solvers.metropolis import Chains, Dynamics, Lattice
from sweep_tasks.ising.solvers.population import Setup
from sweep_tasks.numerics.arrays import Floats, Integers

TRACE_POINTS = 17
STEPS_BETWEEN_PAUSES = 2**24
Result = TypeVar("Result")


def chain_memory(demand: Demand) -> float:
    """A field by node for each lane: as given, and in the kernel's layout."""
    return demand.nodes * (13 * demand.lanes + 200)


class Schedule(NamedTuple):
    burn_in: int
    steps: int
    times: Integers  # To look at the chains.
    look: Callable[[Integers], Any]  # Takes the sums of spins, shaped (lanes, blocks).


class _Progress(TypedDict):
    """Of one lane."""

    time: int
    spins: Any
    total: Floats  # Of the sums of spins by block, over the measured steps so far.
    seen: Any


Resumed = Sequence[_Progress | None] | None


def _run(chains: Chains, schedule: Schedule, begun: Sequence[_Progress]) -> list[Any]:
    burn_in, end = schedule.burn_in, schedule.burn_in + schedule.steps
    times, positions = np.unique(schedule.times, return_inverse=True)
    total, seen, now = np.zeros(chains.block_sums().T.shape), [], -1
    if begun:
        chains.restore(now := begun[0]["time"], [each["spins"] for each in begun])
        total += [each["total"] for each in begun]
        seen = [np.array(looks) for looks in zip(*(each["seen"] for each in begun), strict=True)]
    while now < end:
        coming = times[len(seen) :][:1].tolist()
        now = min(*coming, now + STEPS_BETWEEN_PAUSES, burn_in if now < burn_in else end)
        if now <= burn_in:
            chains.advance_to(now)
        else:
            total += chains.total_until(now).T
        if coming == [now]:
            seen.append(schedule.look(np.ascontiguousarray(chains.block_sums().T)))
        if now < end and should_pause():
            looks = np.stack(seen, axis=1) if seen else np.empty((len(total), 0))
            return [
                Paused(_Progress(time=now, spins=spins, total=own_total, seen=own_looks))
                for spins, own_total, own_looks in zip(chains.spins(), total, looks, strict=True)
            ]
    means = total / max(schedule.steps, 1)
    return [*zip(means, np.stack(seen, axis=1)[:, positions], strict=True)]


def observe(
    lattice: Lattice,
    lanes: Sequence[Setup],
    schedule: Schedule,
    conclude: Callable[[Setup, Floats, Any], Result],
    *,
    seed: Sequence[int],
    dynamics: Dynamics,
    resume: Resumed,
) -> list[Result | Paused]:
    """`conclude` gets a lane's sums by block, averaged over the measured steps, and its looks."""
    states, by_time = resume or [None] * len(lanes), defaultdict(list)
    for number, state in enumerate(states):  # An earlier run may have grouped the lanes otherwise.
        by_time[state and state["time"]].append(number)
    results: list[Any] = [None] * len(lanes)
    for numbers in by_time.values():
        chains = Chains(lattice, [lanes[number] for number in numbers], seed, dynamics)
        begun = [state for number in numbers if (state := states[number])]
        for number, ended in zip(numbers, _run(chains, schedule, begun), strict=True):
            results[number] = (
                ended if isinstance(ended, Paused) else conclude(lanes[number], *ended)
            )
    return results


class Chain(TypedDict):
    magnetisation: float  # Averaged over every step after burn-in.
    blocks: Floats  # The same, by block.
    trace: Floats  # At TRACE_POINTS even times over the second half of burn-in.
    history: NotRequired[Floats]  # At `history_times`.


def history_times(length: int, points: int) -> Integers:
    return np.unique(np.linspace(0, length, points).round().astype(np.int64))


def simulate(
    lattice: Lattice,
    lanes: Sequence[Setup],
    *,
    burn_in: int,
    steps: int,
    seed: Sequence[int],
    dynamics: Dynamics = "metropolis",
    trace_points: int | None = None,
    resume: Resumed = None,
) -> list[Chain | Paused]:
    """One chain per lane. A step is one attempted flip, at a random site."""
    blocks = lattice.blocks

    def conclude(_: Setup, mean_sums: Floats, seen: Floats) -> Chain:
        magnetisation, trace = float(blocks.overall(mean_sums)), seen[:TRACE_POINTS]
        chain = Chain(magnetisation=magnetisation, blocks=mean_sums / blocks.sizes, trace=trace)
        if trace_points:
            chain["history"] = seen[TRACE_POINTS:]
        return chain

    times = np.linspace(burn_in // 2, burn_in, TRACE_POINTS).round().astype(np.int64)
    times = np.append(times, history_times(burn_in + steps, trace_points or 0))
    schedule = Schedule(burn_in, steps, times, blocks.overall)
    return observe(lattice, lanes, schedule, conclude, seed=seed, dynamics=dynamics, resume=resume)
