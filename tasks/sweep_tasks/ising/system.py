"""The steps that every cell on one network shares, and the system that a cell acts on."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sweep.task import PARAMETERS, Graph, Network, Partition, Rows, Source, Step, step
from sweep_tasks.arrays import Floats
from sweep_tasks.ising import mean_field
from sweep_tasks.ising.ambient import Ambient, ambient_input
from sweep_tasks.ising.metropolis import Lattice
from sweep_tasks.ising.population import Blocks, Population, Start
from sweep_tasks.partitions import plan_partition


@step("ising.lambda_max")
def lambda_max(*, graph: Graph) -> float:
    return mean_field.largest_eigenvalue(graph)


@step("ising.beta")
def scaled_beta(*, factor: float, largest: float) -> float:
    return factor / largest


@step("ising.temperature_columns")
def temperature_columns(*, beta: float, factor: float | None, largest: float) -> Rows:
    return {PARAMETERS: {"beta": beta, "beta_factor": factor or beta * largest}}


@step("ising.population", stored=False)
def population(*, partition: Partition, ambient: Floats | None) -> Population:
    blocks = Blocks.numbered(partition["of_node"])
    field = np.zeros(len(blocks.sizes)) if ambient is None else blocks.field(ambient)
    return Population(blocks, partition["labels"], field)


@step("ising.lattice", stored=False)
def lattice(*, graph: Graph, partition: Partition) -> Lattice:
    return Lattice.of(graph, Blocks.numbered(partition["of_node"]))


@step("ising.block_coupling", stored=False)
def block_coupling(*, graph: Graph, partition: Partition) -> mean_field.Coupling:
    return mean_field.Coupling.of_blocks(graph, Blocks.numbered(partition["of_node"]))


@step("ising.graph_rows")
def graph_rows(
    *, graph: Graph, partition: Partition, coupling: mean_field.Coupling, largest: float
) -> Rows:
    labels = partition["labels"]
    rows = np.repeat(np.arange(len(labels)), np.diff(coupling.indptr))
    return {
        "graphs": {
            "nodes": graph.nodes,
            "edges": len(graph.indices) // 2,
            "blocks": len(labels),
            "lambda_max": largest,
            "beta_c": 1 / largest,
        },
        "couplings": {
            "block": [labels[row] for row in rows],
            "other_block": [labels[column] for column in coupling.indices],
            "coupling": coupling.weights,
        },
    }


class Structure(NamedTuple):
    """Planned values that depend on the network and the ambient field alone."""

    graph: Source
    partition: Source
    lambda_max: Step
    block_coupling: Step
    lattice: Step
    population: Step


@lru_cache(maxsize=256)
def plan_structure(network: Network, ambient: Ambient | None) -> Structure:
    graph, partition = network.weighted_graph, plan_partition(network)
    return Structure(
        graph,
        partition,
        lambda_max(graph=graph),
        block_coupling(graph=graph, partition=partition),
        lattice(graph=graph, partition=partition),
        population(partition=partition, ambient=ambient and ambient_input(network, ambient)),
    )


class System(NamedTuple):
    """An uncontrolled Ising system, and how it is simulated."""

    structure: Structure
    beta: Step | float
    g: float
    start: Start
    burn_in: int
    steps: int
    random_seed: int
    replicates: int

    def condition(self) -> list[object]:
        """Steps that are given this receive a `Condition`."""
        return [self.beta, self.g, self.start]

    def seed(self, replicate: int, purpose: int) -> list[int]:
        """The same for every cell, which pairs their chains."""
        return [replicate, purpose, self.random_seed]


@lru_cache(maxsize=1024)
def plan_beta(structure: Structure, factor: float) -> Step:
    return scaled_beta(factor=factor, largest=structure.lambda_max)


def plan_graph_rows(network: Network) -> list[Step]:
    structure = plan_structure(network, None)
    return [
        graph_rows(
            graph=structure.graph,
            partition=structure.partition,
            coupling=structure.block_coupling,
            largest=structure.lambda_max,
        )
    ]
