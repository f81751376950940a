"""The steps that every cell on one network shares, and the system that a cell acts on."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from sweep.task import (
    PARAMETERS,
    BlockSummary,
    Cell,
    Graph,
    Input,
    Network,
    Partition,
    Rows,
    Source,
    Step,
    once_per_plan,
    step,
)
from sweep_tasks.graphs.partitions import plan_partition
from sweep_tasks.ising.solvers import mean_field
from sweep_tasks.ising.solvers.mean_field import Coupling
from sweep_tasks.ising.solvers.metropolis import Dynamics, Lattice
from sweep_tasks.ising.solvers.population import Blocks, Field, Population, by_label
from sweep_tasks.ising.system.coarse import draw_graph, lambda_max_of_summary
from sweep_tasks.ising.system.node_values import (
    LARGEST_VALUE,
    BlockValues,
    NodeValues,
    node_input,
    start_input,
)
from sweep_tasks.numerics.arrays import Floats, Integers


class Purpose(IntEnum):
    """Of a seed. They differ, so that no control is scored on randomness that it has seen."""

    SCORING, SURVEYED, SURVEY_SAMPLE, OWN, DRAWN_GRAPH, STARTS = range(1, 7)
    LOOK_ALIKE, FIRST_ROUND, FINAL = range(7, 10)


@step("ising.lambda_max", memory=lambda size: 250 * size.nodes)
def lambda_max(*, graph: Graph) -> float:
    return mean_field.largest_eigenvalue(graph)


@step("ising.beta")
def scaled_beta(*, factor: float, largest: float) -> float:
    return factor / largest


@step("ising.hotter_beta")
def hotter_beta(*, beta: float, factor: float) -> float:
    return beta / factor


@step("ising.temperature_columns")
def temperature_columns(*, beta: float, factor: float | None, largest: float | None) -> Rows:
    return {PARAMETERS: {"beta": beta, "beta_factor": factor or (largest and beta * largest)}}


@step("ising.population", stored=False)
def population(
    *, partition: Partition, ambient: Floats | None, people: Integers | None = None
) -> Population:
    blocks = Blocks.numbered(partition["of_node"], people)
    no_field = Field(np.zeros(len(blocks.sizes)), by_node=False)
    field = no_field if ambient is None else blocks.field(ambient)
    return Population(blocks, partition["labels"], partition["by_name"], field)


@step("ising.lattice", stored=False, memory=lambda size: 25 * size.arcs)
def lattice(*, graph: Graph, partition: Partition, people: Integers | None = None) -> Lattice:
    return Lattice.of(graph, Blocks.numbered(partition["of_node"], people))


@step("ising.block_coupling", stored=False, memory=lambda size: 25 * size.arcs)
def block_coupling(*, graph: Graph, partition: Partition) -> Coupling:
    return Coupling.of_blocks(graph, Blocks.numbered(partition["of_node"]))


@step("ising.summary_coupling", stored=False)
def summary_coupling(*, summary: BlockSummary) -> Coupling:
    return Coupling.of_summary(summary)


@step("ising.drawn_graph", stored=False)
def drawn_graph(*, summary: BlockSummary, partition: Partition, seed: list[int]) -> Graph:
    coupling, blocks = Coupling.of_summary(summary), Blocks.numbered(partition["of_node"])
    return draw_graph(coupling, summary["degrees"], blocks, np.random.default_rng(seed))


class Structure(NamedTuple):
    """Planned values that depend on the network and the ambient field alone."""

    graph: Source  # Without edges, for a summary.
    summary: Input | None
    people: Input | None  # By block, for a summary.
    partition: Source
    lambda_max: Step | float | None
    block_coupling: Step
    population: Step


@once_per_plan
def plan_structure(network: Network, ambient: NodeValues | None) -> Structure:
    graph, partition, summary = network.weighted_graph, plan_partition(network), network.summary
    field = ambient and node_input(network, ambient, "ambient", LARGEST_VALUE)
    people = summary and Input(summary["sizes"])
    everyone = population(partition=partition, ambient=field, people=people)
    if summary:
        given = Input(summary)
        coupling = summary_coupling(summary=given)
        return Structure(
            graph, given, people, partition, lambda_max_of_summary(network), coupling, everyone
        )
    coupling = block_coupling(graph=graph, partition=partition)
    return Structure(graph, None, None, partition, lambda_max(graph=graph), coupling, everyone)


@once_per_plan
def _plan_graph(structure: Structure, seed: tuple[int, ...] | None) -> tuple[Source, Step]:
    graph, partition = structure.graph, structure.partition
    if structure.summary:
        graph = drawn_graph(summary=structure.summary, partition=partition, seed=seed)
    return graph, lattice(graph=graph, partition=partition, people=structure.people)


class System(NamedTuple):
    """An uncontrolled Ising system, and how it is simulated."""

    structure: Structure
    beta: Step | float
    g: float
    start: str | Input | BlockValues
    burn_in: int
    steps: int
    dynamics: Dynamics | None
    random_seed: int
    replicates: range
    gate: Step | None = None  # Gives the condition, or None if these replicates are not needed.

    def condition(self) -> object:
        """Steps that are given this receive a `Condition`."""
        start = self.start
        by_block = isinstance(start, BlockValues) and dict(sorted(start.root.items()))
        return self.gate or [self.beta, self.g, by_block or start]

    def hotter(self, factor: float) -> "System":
        """Return the same system with its temperature multiplied by this factor."""
        return self._replace(beta=_plan_hotter(self.beta, factor))

    def seed(self, replicate: int, purpose: Purpose) -> list[int]:
        """The same for every cell, which pairs their chains."""
        return [replicate, int(purpose), self.random_seed]

    def graph_and_lattice(self, replicate: int, start: int = 0) -> tuple[Source, Step]:
        """From a summary, each independent chain draws a graph of its own.

        The errors between chains then include the differences between such graphs.
        """
        if not self.structure.summary:
            return _plan_graph(self.structure, None)
        seed = self.seed(replicate, Purpose.DRAWN_GRAPH)
        return _plan_graph(self.structure, (start, *seed) if start else tuple(seed))

    def chain_arguments(self, replicate: int, purpose: Purpose, start: int = 0) -> dict[str, Any]:
        """Those that chains share when they run as lanes."""
        return {
            "lattice": self.graph_and_lattice(replicate, start)[1],
            "population": self.structure.population,
            "burn_in": self.burn_in,
            "seed": self.seed(replicate, purpose),
            "dynamics": self.dynamics,
        }


@once_per_plan
def _plan_beta(structure: Structure, factor: float) -> Step:
    return scaled_beta(factor=factor, largest=structure.lambda_max)


@once_per_plan
def _plan_hotter(beta: Step | float, factor: float) -> Step:
    return hotter_beta(beta=beta, factor=factor)


def plan_system(cell: Cell[Any], start: Any) -> System:
    given = cell.parameters
    structure = plan_structure(cell.network, given.ambient)
    if isinstance(start, NodeValues):
        start = start_input(cell.network, start)
    elif isinstance(start, BlockValues) and isinstance(structure.partition, Input):
        by_label(start.root, structure.partition.value["labels"])  # For its errors.
    return System(
        structure,
        given.beta or _plan_beta(structure, given.beta_factor),
        given.g or 0.0,
        start,
        given.burn_in,
        given.steps,
        given.dynamics,
        cell.random_seed,
        range(cell.replicates),
    )


@once_per_plan
def _plan_columns(beta: Step | float, factor: float | None, largest: Step | float | None) -> Step:
    return temperature_columns(beta=beta, factor=factor, largest=largest)


def plan_temperature_columns(system: System, factor: float | None) -> Step:
    return _plan_columns(system.beta, factor, system.structure.lambda_max)
