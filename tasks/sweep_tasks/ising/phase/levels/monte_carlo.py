"""Simulated chains from each start, grouped into states by where they end."""

from functools import partial
from typing import TypedDict

import numpy as np

from sweep.task import Paused, Rows, Step, step
from sweep_tasks.ising.phase.rows import NO_STATE, state_rows
from sweep_tasks.ising.phase.search import Level, Search, block_start
from sweep_tasks.ising.solvers.groups import place_of
from sweep_tasks.ising.solvers.metropolis import Dynamics, Lattice
from sweep_tasks.ising.solvers.population import Blocks, PackedCondition, Population
from sweep_tasks.ising.solvers.runs import (
    Observed,
    Resumed,
    Schedule,
    block_sums,
    chain_memory,
    even_times,
    observe,
)
from sweep_tasks.ising.system.system import Stream
from sweep_tasks.ising.system.system_parameters import ChainParameters
from sweep_tasks.numerics.arrays import Booleans, Floats, Integers

# A chain's state is sampled this many times, for its fluctuations. The samples start halfway
# through burn-in, because a short measurement would miss the slow ones.
_SAMPLES = 200
# Chains in one state lie within this many of a typical chain's standard deviations of each other.
_DEVIATIONS = 5.0


class Sampled(TypedDict):
    """The block magnetisations of one chain. Each array is shaped (blocks,)."""

    means: Floats
    deviations: Floats
    shifts: Floats  # From the first quarter of the samples to the last.
    gains: Floats  # Susceptibilities: beta times the covariance with the sum of all spins.


def _summarise(blocks: Blocks, observed: Observed) -> Sampled:
    samples = observed.records / blocks.sizes  # Shaped (samples, blocks).
    quarter = len(samples) // 4
    centred = samples - samples.mean(axis=0)
    centred_totals = np.sum(centred * blocks.sizes, axis=1, keepdims=True)
    return Sampled(
        means=observed.mean_sums / blocks.sizes,
        deviations=samples.std(axis=0),
        shifts=samples[-quarter:].mean(axis=0) - samples[:quarter].mean(axis=0),
        gains=observed.setup.beta * np.mean(centred * centred_totals, axis=0),
    )


@step(
    "ising.sampled_chain",
    version=3,
    shared=("lattice", "population", "burn_in", "steps", "seed", "dynamics", "group", "start_seed"),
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
    group: int,
    start_seed: list[int],
    start: list[int],
    member: list[int],
    condition: list[PackedCondition],
    resume: Resumed = None,
) -> list[Sampled | Paused]:
    """Return a chain for each lane, from the start with its number."""
    firsts = {each: block_start(each, len(population.labels), start_seed) for each in set(start)}
    setups = [
        population.setup(packed)._replace(start=firsts[own_start], member=own_member)
        for packed, own_start, own_member in zip(condition, start, member, strict=True)
    ]
    times = even_times(burn_in // 2, burn_in + steps, _SAMPLES)
    return observe(
        lattice,
        setups,
        Schedule(burn_in, steps, times, block_sums),
        partial(_summarise, population.blocks),
        seed=[group, *seed],
        dynamics=dynamics,
        resume=resume,
    )


def _group(points: Floats, radius: float, usable: Booleans) -> Integers:
    """Return the number of each row's group, or NO_STATE if it is not usable.

    Rows are close if they lie within `radius` in every column. Of the rows still free, the one that
    is close to the most others forms the next group with them.
    """
    groups = np.full(len(points), NO_STATE)
    close = np.array([np.all(np.abs(points - point) <= radius, axis=1) for point in points])
    free = usable.copy()
    while free.any():
        centre = np.argmax(np.where(free, close[:, free].sum(axis=1), 0))
        groups[close[centre] & free] = groups.max() + 1
        free &= ~close[centre]
    return groups


@step("ising.sampled_states", version=3)
def sampled_states(
    *, population: Population, chains: list[Sampled], starts: int, resolution: float, grouped: bool
) -> Rows:
    """Return a cell's rows, from its chains in order of replicate and then of start.

    Chains are in one state if the fluctuations of one would cover the distance between them. A
    chain that has moved further than that while it was sampled is in no state.
    """
    means = np.array([chain["means"] for chain in chains])
    gains = np.array([chain["gains"] for chain in chains])
    typical_deviation = np.median([chain["deviations"].max() for chain in chains])
    radius = max(resolution, _DEVIATIONS * float(typical_deviation))
    at_rest = np.array([np.all(np.abs(chain["shifts"]) <= radius) for chain in chains])
    groups = _group(means, radius, usable=at_rest)
    by_group = [gains[groups == number] for number in range(groups.max() + 1)]
    replicates, own_starts = np.divmod(np.arange(len(chains)), starts)
    site_orders = replicates * starts + (place_of(own_starts)[0] if grouped else own_starts)
    return state_rows(population, means, groups, by_group, starts, site_orders)


def plan(search: Search) -> Step:
    """Plan the chains. A replicate's starts are dealt to groups, which run as lanes of one call."""
    system = search.system
    places = [*map(system.place_of_chain, range(search.starts))]
    chains = [
        sampled_chain(
            **system.chain_arguments(replicate, Stream.SCORING, start),
            steps=system.steps,
            group=group,
            member=member,
            start=start,
            start_seed=search.start_seed,
            condition=system.condition(),
        )
        for replicate in system.replicates
        for start, (group, member) in enumerate(places)
    ]
    return sampled_states(
        population=system.structure.population,
        chains=chains,
        starts=search.starts,
        resolution=search.resolution,
        grouped=system.has_groups,
    )


LEVEL = Level(
    name="monte-carlo",
    description="Simulates `replicates` chains from each start.",
    parameters=ChainParameters,
    plan=plan,
    starts=25,
    simulates=True,
)
