"""The steps that find metastable states from many starts (Supplement 4)."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypedDict

import numpy as np

from sweep.task import Graph, Paused, Rows, step
from sweep_tasks.ising.solvers import mean_field
from sweep_tasks.ising.solvers.belief import Arcs, Beliefs
from sweep_tasks.ising.solvers.level import Level
from sweep_tasks.ising.solvers.mean_field import Coupling, Susceptibility
from sweep_tasks.ising.solvers.metropolis import Dynamics, Lattice
from sweep_tasks.ising.solvers.population import Blocks, Condition, Field, Lane, Population, Setup
from sweep_tasks.ising.solvers.runs import Resumed, Schedule, chain_memory, observe
from sweep_tasks.numerics.arrays import Floats, Integers
from sweep_tasks.numerics.estimates import mean_and_error

# Of a chain's states, for its fluctuations. They start halfway through burn-in, because a short
# measurement would miss the slow ones.
_SAMPLES = 200
# Chains in one state lie within this many of a typical chain's standard deviations of each other.
_DEVIATIONS = 5.0
_SOLVED_AT_ONCE = 16
_NO_STATE = -1


def block_start(number: int, blocks: int, seed: list[int]) -> Field:
    """All up, all down, and then uniform magnetisations by block (Eqs. 47 and 48)."""
    if number < 2:
        return Field(np.full(blocks, 1.0 - 2 * number), by_node=False)
    return Field(np.random.default_rng([number, *seed]).uniform(-1, 1, blocks), by_node=False)


def group(points: Floats, radius: float, usable: Any) -> Integers:
    """A group for each usable row: those within `radius`, in every column, of the most central."""
    groups = np.full(len(points), _NO_STATE)
    close = np.array([np.all(np.abs(points - point) <= radius, axis=1) for point in points])
    free = np.array(usable)
    while free.any():
        centre = np.argmax(close[:, free].sum(axis=1) * free)
        groups[close[centre] & free] = groups.max() + 1
        free &= ~close[centre]
    return groups


def _rows(
    population: Population,
    ends: Floats,
    groups: Integers,
    gains: Sequence[Floats],
    starts: int,
    simulated: bool,
) -> Rows:
    """`ends` has each run's block magnetisations, and `gains` each group's estimates by block."""
    blocks, labels = population.blocks, [*population.labels]
    overall = blocks.overall(ends * blocks.sizes)
    members = [groups == number for number in range(len(gains))]
    order = np.argsort([overall[each].mean() for each in members], kind="stable").tolist()

    def columns(name: str, draws: Sequence[Floats]) -> dict[str, Any]:
        found = [mean_and_error(name, draws[number]) for number in order]
        nulls = [np.full(np.shape(each[name]), None) for each in found]
        means = [each[name] for each in found]
        errors = [each.get(f"{name}_se", null) for each, null in zip(found, nulls, strict=True)]
        flat = {name: means, f"{name}_se": errors if simulated else nulls}
        return {
            key: [v for each in parts for v in np.ravel(each).tolist()]
            for key, parts in flat.items()
        }

    state_of = {number: state for state, number in enumerate(order)}
    return {
        "states": {
            "state": [*range(len(order))],
            **columns("magnetisation", [overall[each] for each in members]),
            "share": [members[number].mean() for number in order],
        },
        "state_blocks": {
            "state": np.repeat(np.arange(len(order)), len(labels)),
            **population.listed(
                columns("magnetisation", [ends[each] for each in members])
                | columns("susceptibility", gains),
                repeats=len(order),
            ),
        },
        "outcomes": {
            "replicate": np.arange(len(ends)) // starts,
            "start": np.arange(len(ends)) % starts,
            "magnetisation": overall,
            "state": [state_of.get(number) for number in groups.tolist()],
        },
    }


# Whether it converged, each unit's magnetisation, and a way to get its susceptibility.
_Solution = tuple[bool, Floats, Callable[[], Susceptibility]]


def _by_mean_field(coupling: Coupling, lanes: list[Lane]) -> Iterator[_Solution]:
    for lane, state in zip(lanes, mean_field.solve(coupling, lanes), strict=True):
        yield (
            state.converged,
            state.magnetisations,
            partial(mean_field.susceptibility, coupling, lane, state),
        )


def _by_beliefs(arcs: Arcs, lanes: list[Lane]) -> Iterator[_Solution]:
    for lane in lanes:
        beliefs = Beliefs(arcs, lane)
        yield beliefs.propagate(lane.field), np.tanh(beliefs.local_fields), beliefs.susceptibility


@step("ising.fixed_points", version=2, memory=lambda size: mean_field.memory(size) + 40 * size.arcs)
def fixed_points(
    *,
    links: Graph | Coupling | Arcs,
    population: Population,
    beta: float,
    g: float,
    starts: int,
    resolution: float,
    seed: list[int],
) -> Rows:
    """By belief propagation on `Arcs`, and else by mean field. Only stable ones are states."""
    level, blocks = (
        Level(links.graph if isinstance(links, Arcs) else links, population),
        population.blocks,
    )
    solve = (
        partial(_by_beliefs, links)
        if isinstance(links, Arcs)
        else partial(_by_mean_field, level.coupling)
    )
    ends, gains = np.empty((starts, len(blocks.sizes))), list[Floats]()
    field = population.ambient.times(g)
    groups, firsts = np.full(starts, _NO_STATE), list[int]()
    for first in range(0, starts, _SOLVED_AT_ONCE):
        numbers = range(starts)[first : first + _SOLVED_AT_ONCE]
        firsts_by_block = (block_start(number, len(blocks.sizes), seed) for number in numbers)
        lanes = [level.lane(Setup(beta, field, start)) for start in firsts_by_block]
        for number, (converged, values, susceptibility) in zip(numbers, solve(lanes), strict=True):
            ends[number] = blocks.means(level.field(values))
            distances = np.abs(ends[firsts] - ends[number]).max(axis=1)
            if distances.min(initial=np.inf) <= resolution:
                groups[number] = distances.argmin()
            elif converged and (gain := susceptibility()).valid:
                groups[number] = len(firsts)
                firsts.append(number)
                gains.append(blocks.means(level.field(np.exp(gain.log_gains)))[None])
    return _rows(population, ends, groups, gains, starts, simulated=False)


class Sampled(TypedDict):
    """One chain. Each array has a value per block."""

    means: Floats
    deviations: Floats
    shifts: Floats  # From the first quarter of the samples to the last.
    gains: Floats  # Susceptibilities, from the covariance with the total magnetisation.


def _sampled(blocks: Blocks, lane: Setup, mean_sums: Floats, sums: Integers) -> Sampled:
    values, quarter = sums / blocks.sizes, len(sums) // 4
    centred = values - values.mean(axis=0)
    return Sampled(
        means=mean_sums / blocks.sizes,
        deviations=values.std(axis=0),
        shifts=values[-quarter:].mean(axis=0) - values[:quarter].mean(axis=0),
        gains=lane.beta
        * np.mean(centred * np.sum(centred * blocks.sizes, axis=1)[:, None], axis=0),
    )


@step(
    "ising.sampled_chain",
    shared=("lattice", "population", "burn_in", "steps", "seed", "dynamics", "start", "start_seed"),
    lanes=256,
    memory=chain_memory,
)
def sampled_chain(
    *,
    lattice: Lattice,
    population: Population,
    burn_in: int,
    steps: int,
    seed: list[int],
    dynamics: Dynamics,
    start: int,
    start_seed: list[int],
    condition: list[Condition],
    resume: Resumed = None,
) -> list[Sampled | Paused]:
    first = block_start(start, len(population.labels), start_seed)
    lanes = [Setup(beta, population.ambient.times(g), first) for beta, g, _ in condition]
    times = np.linspace(burn_in // 2, burn_in + steps, _SAMPLES).round().astype(np.int64)
    schedule, conclude = (
        Schedule(burn_in, steps, times, np.asarray),
        partial(_sampled, population.blocks),
    )
    return observe(
        lattice, lanes, schedule, conclude, seed=[start, *seed], dynamics=dynamics, resume=resume
    )


@step("ising.sampled_states", version=2)
def sampled_states(
    *, population: Population, chains: list[Sampled], starts: int, resolution: float
) -> Rows:
    """Chains are in one state if the fluctuations of one would cover the distance between them."""
    means, deviations, shifts, gains = (
        np.array([dict(chain)[name] for chain in chains]) for name in Sampled.__annotations__
    )
    radius = max(resolution, _DEVIATIONS * np.median(deviations.max(axis=1)))
    groups = group(means, radius, usable=np.all(np.abs(shifts) <= radius, axis=1))
    by_group = [gains[groups == number] for number in range(groups.max() + 1)]
    return _rows(population, means, groups, by_group, starts, simulated=True)
