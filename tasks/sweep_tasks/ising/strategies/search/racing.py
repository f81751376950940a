"""A race between controls, on simulated chains of the cell's own lengths.

Belief propagation proposes candidates. In the first stage they meet the rivals, which are the
paper's controls and the uniform one. The leaders, their blends and the rivals then meet in a final.
A stage is several trial runs, each of which simulates every control with the same random numbers.
The stages have random streams of their own, so the winner is scored on chains it has not seen.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sweep.task import Paused, Source, Step, step
from sweep_tasks.ising.solvers.belief import Arcs, arcs_of
from sweep_tasks.ising.solvers.metropolis import Dynamics, Lattice
from sweep_tasks.ising.solvers.population import (
    Field,
    PackedCondition,
    Population,
    Setup,
    UnitSetup,
)
from sweep_tasks.ising.solvers.runs import Resumed, chain_memory, simulate
from sweep_tasks.ising.strategies.common.ascent import plan_ascent
from sweep_tasks.ising.strategies.common.controls import Control, plan_uniform, share_of
from sweep_tasks.ising.strategies.common.gradient import plan_gradient
from sweep_tasks.ising.strategies.search import allocation
from sweep_tasks.ising.system.coarse import stand_in_blocks
from sweep_tasks.ising.system.system import Stream, System
from sweep_tasks.numerics.arrays import Floats

# A stage has as many trial runs as make about this many attempted flips together.
_FLIPS_PER_STAGE = 60_000_000
_FEWEST_TRIAL_RUNS, _MOST_TRIAL_RUNS = 2, 16
_LEADERS = 6  # Those of the first stage that reach the final.
_SINGLE_BLOCKS = 24  # The most entrants that put the whole budget on one block.
_MOST_ENTRANTS = 64  # For the estimate of a trial run's memory.

# Controls as fields per unit of budget, shaped (blocks,) in a race by block and otherwise (nodes,).
Shares = list[Floats]


def setup_by_node(population: Population, condition: PackedCondition, by_block: bool) -> UnitSetup:
    """Return the system on the nodes of the graph that candidates are found on."""
    setup, blocks = population.setup(condition), population.blocks
    if not by_block:
        return population.for_solver(setup, blocks.by_node)
    # The graph is a look-alike, whose nodes each have their block's mean field.
    block_of_node = stand_in_blocks(blocks.people).of_node
    return population.for_solver(setup, lambda field: blocks.means(field)[block_of_node])


def as_shares(population: Population, controls: Sequence[Control], by_block: bool) -> Shares:
    by_unit = population.blocks.means if by_block else population.blocks.by_node
    return [by_unit(share) for control in controls if (share := share_of(control))]


@step("ising.candidates", version=2, stored=False, memory=lambda size: 60 * size.arcs)
def candidates(
    *,
    arcs: Arcs,
    population: Population,
    condition: PackedCondition,
    budget: float,
    surrogate: allocation.Surrogate,
    by_block: bool,
) -> Shares:
    """Return the controls that an ascent on one surrogate passes through."""
    setup = setup_by_node(population, condition, by_block)
    surrogate = allocation.Surrogate(*surrogate)
    if not by_block:
        return allocation.node_controls(arcs, setup, budget, surrogate)
    blocks = stand_in_blocks(population.blocks.people)
    return allocation.block_controls(arcs, blocks, setup, budget, surrogate)


@step("ising.entrants", stored=False)
def entrants(
    *, population: Population, rivals: list[Control], found: list[Shares], by_block: bool
) -> Shares:
    """Return the controls of the first stage: the rivals, and then the candidates `found`.

    By block, the whole budget on one block is often the best. That is tried too, for the blocks
    that the first rival targets most.
    """
    shares = [*as_shares(population, rivals, by_block), *itertools.chain(*found)]
    if by_block:
        likeliest = np.argsort(-shares[0], kind="stable")
        if population.eligible:
            likeliest = likeliest[population.blocks.means(population.eligible)[likeliest] > 0]
        shares += [
            allocation.all_on_block(population.blocks, block)
            for block in likeliest[:_SINGLE_BLOCKS]
        ]
    return shares


@step(
    "ising.heat", version=2, memory=lambda size: chain_memory(size._replace(lanes=_MOST_ENTRANTS))
)
def trial_run(
    *,
    lattice: Lattice,
    population: Population,
    condition: PackedCondition,
    budget: float,
    shares: Shares,
    by_block: bool,
    burn_in: int,
    steps: int,
    seed: list[int],
    dynamics: Dynamics,
    members: int = 1,
    resume: Resumed = None,
) -> Floats | Paused:
    """Return each control's mean magnetisation over a group of chains, shaped (len(shares),)."""
    blocks, by_node = population.blocks, not by_block
    by_unit = blocks.by_node if by_node else blocks.means
    beta, ambient, first, *_ = population.setup(condition).by_unit(by_unit)
    start = first if isinstance(first, str) else Field(first, by_node)
    fields = [Field(ambient + budget * share, by_node) for share in shares]
    setups = [Setup(beta, field, start, member) for field in fields for member in range(members)]
    # A look-alike may have fewer nodes. Its chains attempt as many flips per node as the real ones.
    scale = len(lattice.blocks.of_node) / len(blocks.of_node)
    chains = simulate(
        lattice,
        setups,
        burn_in=round(burn_in * scale),
        steps=max(1, round(steps * scale)),
        seed=seed,
        dynamics=dynamics,
        resume=resume,
    )
    if paused := [chain.state for chain in chains if isinstance(chain, Paused)]:
        return Paused(paused)  # They run side by side, so all have paused.
    found = [chain["magnetisation"] for chain in chains if not isinstance(chain, Paused)]
    return np.reshape(found, (len(shares), members)).mean(axis=1)


@step("ising.finalists", stored=False)
def finalists(*, shares: Shares, trial_runs: list[Floats], rivals: int) -> Shares:
    """Return the first `rivals` of the shares, the leaders, and blends of the leaders."""
    order = np.argsort(-np.mean(trial_runs, axis=0), kind="stable")[:_LEADERS]
    leaders = [shares[position] for position in order]
    blends = [(first + second) / 2 for first, second in itertools.combinations(leaders, 2)]
    blends += [np.mean(leaders[:count], axis=0) for count in range(3, len(leaders) + 1)]
    return shares[:rivals] + leaders + blends


@step("ising.winner", version=2)
def winner(*, shares: Shares, trial_runs: list[Floats], by_block: bool) -> Control:
    """Return the control with the highest mean magnetisation over the trial runs."""
    best = Field(shares[np.mean(trial_runs, axis=0).argmax()], by_node=not by_block)
    return Control(share=best, converged=True, note=None)


def trial_runs_per_stage(system: System) -> int:
    affordable = _FLIPS_PER_STAGE // (system.burn_in + system.steps)
    return min(max(affordable, _FEWEST_TRIAL_RUNS), _MOST_TRIAL_RUNS)


class Course(NamedTuple):
    """Where a race is run. Candidates are found on `graph`, and a stage runs on each lattice."""

    system: System
    budget: float
    graph: Source
    lattices: Sequence[Step]
    by_block: bool

    def arguments(self) -> dict[str, Any]:
        return {
            "population": self.system.structure.population,
            "condition": self.system.condition(),
            "budget": self.budget,
            "by_block": self.by_block,
        }

    def stage(self, shares: Step, stream: Stream, members: int = 1) -> list[Step]:
        system = self.system
        return [
            trial_run(
                lattice=lattice,
                shares=shares,
                seed=system.seed(number, stream),
                burn_in=system.burn_in,
                steps=system.steps,
                dynamics=system.dynamics,
                members=members,
                **self.arguments(),
            )
            for number, lattice in enumerate(self.lattices)
        ]


def plan_race(course: Course) -> Step:
    """Plan the winner."""
    system, budget, graph, _, by_block = course
    population = system.structure.population
    links = system.structure.block_coupling if by_block else system.structure.graph
    rivals = [
        plan_gradient(system, links),
        plan_ascent(system, links, budget),
        plan_uniform(system),
    ]
    common = {"arcs": arcs_of(graph=graph), **course.arguments()}
    found = [candidates(surrogate=each, **common) for each in allocation.SURROGATES]
    first = entrants(population=population, rivals=rivals, found=found, by_block=by_block)
    first_runs = course.stage(first, Stream.FIRST_STAGE)
    final = finalists(shares=first, trial_runs=first_runs, rivals=len(rivals))
    return winner(
        shares=final, trial_runs=course.stage(final, Stream.FINAL_STAGE), by_block=by_block
    )
