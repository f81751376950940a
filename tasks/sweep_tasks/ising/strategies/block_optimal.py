"""Search for the best field on each block, without seeing the graph's edges.

Each trial run has a look-alike graph of its own, drawn from the blocks' sizes, couplings and
degrees.
"""

from typing import Any

import numpy as np

from sweep.task import Graph, Input, Network, Partition, SettingError, Settings, Source, step
from sweep_tasks.ising.solvers.mean_field import Coupling
from sweep_tasks.ising.solvers.metropolis import Lattice
from sweep_tasks.ising.solvers.population import Blocks, Field, Population
from sweep_tasks.ising.strategies.common.strategy import Problem, Strategy
from sweep_tasks.ising.strategies.search.hedged_racing import plan_hedged_race
from sweep_tasks.ising.strategies.search.racing import Course, plan_race, trial_runs_per_stage
from sweep_tasks.ising.system.coarse import degree_histograms, draw_graph, stand_in_blocks
from sweep_tasks.ising.system.system import Stream, Structure
from sweep_tasks.numerics.arrays import Integers


@step("ising.degree_histograms")
def histograms_of(*, graph: Graph, partition: Partition) -> list[Integers]:
    """Return an array for each block, whose rows are a degree and its count of nodes."""
    return degree_histograms(graph, Blocks.numbered(partition["of_node"]))


@step("ising.look_alike", stored=False)
def look_alike(*, coupling: Coupling, histograms: list[Integers] | None, seed: list[int]) -> Graph:
    """Return a random graph with these couplings, and with these degrees if they are known."""
    blocks = stand_in_blocks(coupling.sizes)
    return draw_graph(coupling, histograms, blocks, np.random.default_rng(seed))


@step("ising.look_alike_lattice", version=2, stored=False)
def look_alike_lattice(
    *, graph: Graph, coupling: Coupling, population: Population | None = None
) -> Lattice:
    """Return a look-alike graph, laid out for simulation. A node has its block's mean value."""
    value = None
    if population and population.value:
        value = Field(population.blocks.means(population.value), by_node=False)
    return Lattice.of(graph, stand_in_blocks(coupling.sizes), value)


def _plan_histograms(structure: Structure) -> Source | None:
    if not structure.summary:
        return histograms_of(graph=structure.graph, partition=structure.partition)
    given = structure.summary.value["degrees"]
    return Input(given) if given else None


def course(problem: Problem[Settings]) -> Course:
    system = problem.system
    coupling, histograms = system.structure.block_coupling, _plan_histograms(system.structure)
    # Twice as many trial runs as on a known graph, because the graphs add noise of their own.
    seeds = [system.seed(n, Stream.LOOK_ALIKE) for n in range(2 * trial_runs_per_stage(system))]
    graphs = [look_alike(coupling=coupling, histograms=histograms, seed=seed) for seed in seeds]
    valued = system.structure.population if system.structure.value else None
    lattices = [
        look_alike_lattice(graph=graph, coupling=coupling, population=valued) for graph in graphs
    ]
    return Course(system, problem.budget, graphs[0], lattices, by_block=True)


def resolve(given: Settings, network: Network) -> dict[str, Any]:
    if network.weights is not None:
        raise SettingError(
            "strategy",
            f"block-optimal draws graphs without weights, and {network.name!r} has them.",
        )
    return {}


STRATEGY = Strategy(
    name="block-optimal",
    description="Searches as optimal does, for a field on each block, on random graphs with the "
    "blocks' couplings and degrees. It takes no weights.",
    resolve=resolve,
    plan=lambda problem: plan_race(course(problem)),
    hedge=lambda problems, hedge: plan_hedged_race([*map(course, problems)], hedge),
    needs_blocks=True,
    uses_couplings=True,
)
