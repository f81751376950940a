"""`optimal` and `block-optimal`: candidates from surrogates, raced on simulated chains.

The races have randomness of their own, so the winner is scored on chains that it has not seen.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from sweep.task import Graph, Input, Partition, Paused, Source, Step, stand_in_sizes, step
from sweep_tasks.ising.solvers.belief import Arcs, arcs_of
from sweep_tasks.ising.solvers.mean_field import Coupling
from sweep_tasks.ising.solvers.metropolis import Dynamics, Lattice
from sweep_tasks.ising.solvers.population import Blocks, Condition, Field, Population, Setup
from sweep_tasks.ising.solvers.runs import chain_memory, simulate
from sweep_tasks.ising.strategies import allocation
from sweep_tasks.ising.strategies.controls import Control, share_of
from sweep_tasks.ising.system.coarse import degree_histograms, draw_graph
from sweep_tasks.ising.system.system import Purpose, System
from sweep_tasks.numerics.arrays import Floats, Integers

# A round has as many heats as take about this many steps together.
_ROUND_STEPS, _FEWEST_HEATS, _MOST_HEATS = 60_000_000, 2, 16
_FINALISTS = 6
_WHOLE_BLOCKS = 24
_LANES = 64

Shares = list[Floats]  # Of the budget: all by block or all by node, as the race is.


def _stand_in(counts: Floats | Integers) -> Blocks:
    sizes = stand_in_sizes(people := counts.astype(np.int64))
    return Blocks.numbered(np.repeat(np.arange(len(sizes)), sizes), people)


@step("ising.degree_histograms")
def histograms_of(*, graph: Graph, partition: Partition) -> list[Integers]:
    return degree_histograms(graph, Blocks.numbered(partition["of_node"]))


@step("ising.look_alike", stored=False)
def look_alike(*, coupling: Coupling, histograms: list[Integers] | None, seed: list[int]) -> Graph:
    blocks = _stand_in(coupling.sizes)
    return draw_graph(coupling, histograms, blocks, np.random.default_rng(seed))


@step("ising.look_alike_lattice", stored=False)
def look_alike_lattice(*, graph: Graph, coupling: Coupling) -> Lattice:
    return Lattice.of(graph, _stand_in(coupling.sizes))


@step("ising.candidates", stored=False, memory=lambda size: 60 * size.arcs)
def candidates(
    *,
    arcs: Arcs,
    population: Population,
    condition: Condition,
    budget: float,
    surrogate: allocation.Surrogate,
    by_block: bool,
) -> Shares:
    setup, surrogate = population.setup(condition), allocation.Surrogate(*surrogate)
    if not by_block:
        lane = setup.lane(population.blocks.by_node)
        return allocation.node_controls(arcs, lane, budget, surrogate)
    blocks = _stand_in(population.blocks.people)
    lane = setup.lane(lambda field: population.blocks.means(field)[blocks.of_node])
    return allocation.block_controls(arcs, blocks, lane, budget, surrogate)


@step("ising.entrants", stored=False)
def entrants(
    *, population: Population, rivals: list[Control], found: list[Shares], by_block: bool
) -> Shares:
    """The rivals come first. By block, the whole budget on one block is often the best."""
    by_unit = population.blocks.means if by_block else population.blocks.by_node
    shares = [*map(by_unit, filter(None, map(share_of, rivals))), *itertools.chain(*found)]
    if not by_block:
        return shares
    people = population.blocks.people
    likeliest = np.argsort(-shares[0], kind="stable")[:_WHOLE_BLOCKS]
    return shares + [(np.arange(len(people)) == block) / people for block in likeliest]


@step("ising.heat", memory=lambda size: chain_memory(size._replace(lanes=_LANES)))
def heat(
    *,
    lattice: Lattice,
    population: Population,
    condition: Condition,
    budget: float,
    shares: Shares,
    by_block: bool,
    burn_in: int,
    steps: int,
    seed: list[int],
    dynamics: Dynamics,
    resume: Any = None,
) -> Floats | Paused:
    """The magnetisation under each control, all with the same randomness."""
    blocks, by_node = population.blocks, not by_block
    lane = population.setup(condition).lane(blocks.means if by_block else blocks.by_node)
    start = lane.start if isinstance(lane.start, str) else Field(lane.start, by_node)
    lanes = [Setup(lane.beta, Field(lane.field + budget * each, by_node), start) for each in shares]
    sweeps = len(lattice.blocks.of_node) / len(blocks.of_node)  # As many as the real chains take.
    lengths = {"burn_in": round(burn_in * sweeps), "steps": max(1, round(steps * sweeps))}
    chains: list[Any] = simulate(
        lattice, lanes, seed=seed, dynamics=dynamics, resume=resume, **lengths
    )
    if isinstance(chains[0], Paused):
        return Paused([chain.state for chain in chains])
    return np.array([chain["magnetisation"] for chain in chains])


@step("ising.finalists", stored=False)
def finalists(*, shares: Shares, heats: list[Floats], rivals: int) -> Shares:
    """The rivals, the leaders, and blends of the leaders."""
    order = np.argsort(-np.mean(heats, axis=0), kind="stable")[:_FINALISTS]
    leaders = [shares[position] for position in order]
    blends = [(first + second) / 2 for first, second in itertools.combinations(leaders, 2)]
    blends += [np.mean(leaders[:count], axis=0) for count in range(3, len(leaders) + 1)]
    return shares[:rivals] + leaders + blends


@step("ising.winner", version=2)
def winner(*, shares: Shares, heats: list[Floats], by_block: bool) -> Control:
    best = Field(shares[np.mean(heats, axis=0).argmax()], by_node=not by_block)
    return Control(share=best, converged=True, note=None)


def _plan_look_alike(system: System, number: int) -> Step:
    structure = system.structure
    histograms: Source | None = None
    if not structure.summary:
        histograms = histograms_of(graph=structure.graph, partition=structure.partition)
    elif given := structure.summary.value["degrees"]:
        histograms = Input(given)
    seed = system.seed(number, Purpose.LOOK_ALIKE)
    return look_alike(coupling=structure.block_coupling, histograms=histograms, seed=seed)


def plan_race(system: System, budget: float, rivals: Sequence[Step], by_block: bool) -> Step:
    """By block, every heat has a graph of its own, drawn from the blocks' couplings and degrees."""
    structure = system.structure
    count = int(
        np.clip(_ROUND_STEPS // (system.burn_in + system.steps), _FEWEST_HEATS, _MOST_HEATS)
    )
    graph, lattice = system.graph_and_lattice(0)
    lattices = [lattice] * count
    if by_block:
        graphs = [_plan_look_alike(system, number) for number in range(2 * count)]
        graph, coupling = graphs[0], structure.block_coupling
        lattices = [look_alike_lattice(graph=each, coupling=coupling) for each in graphs]
    problem = {
        "population": structure.population,
        "condition": system.condition(),
        "budget": budget,
        "by_block": by_block,
    }

    def heats(shares: Step, purpose: Purpose) -> list[Step]:
        lengths = {"burn_in": system.burn_in, "steps": system.steps, "dynamics": system.dynamics}
        return [
            heat(
                lattice=each, shares=shares, seed=system.seed(number, purpose), **problem, **lengths
            )
            for number, each in enumerate(lattices)
        ]

    arcs = arcs_of(graph=graph)
    found = [candidates(arcs=arcs, surrogate=each, **problem) for each in allocation.SURROGATES]
    first = entrants(population=structure.population, rivals=rivals, found=found, by_block=by_block)
    second = finalists(shares=first, heats=heats(first, Purpose.FIRST_ROUND), rivals=len(rivals))
    return winner(shares=second, heats=heats(second, Purpose.FINAL), by_block=by_block)
