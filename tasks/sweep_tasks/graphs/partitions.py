"""The blocks of a network, as its config asks for them."""

from typing import Any

import numpy as np

from sweep.task import Graph, Input, Network, Partition, Source, once_per_plan, step
from sweep_tasks.graphs.louvain import louvain_communities
from sweep_tasks.numerics.arrays import Nodes

# Fixed, so that communities mean the same in runs with different random seeds.
_SEED = 0
_MOST_LEIDEN_EDGES = 1_000_000  # It takes about a minute there.


def as_igraph(graph: Graph) -> Any:
    import igraph  # Slow to import, and most runs do not need it.

    arcs = np.column_stack([graph.sources, graph.indices])
    edges = arcs if graph.directed else arcs[arcs[:, 0] < arcs[:, 1]]
    return igraph.Graph(graph.nodes, edges.astype(np.int64), directed=graph.directed)


def _named_by_number(of_node: Nodes) -> Partition:
    numbers = np.arange(of_node.max() + 1)
    return Partition(labels=[*map(str, numbers)], of_node=of_node, by_name=numbers)


@step("leiden", version=2, memory=lambda size: 150 * size.arcs)
def leiden(*, graph: Graph) -> Partition:
    """Communities by modularity, named 0, 1, ... from the largest."""
    import leidenalg

    found = leidenalg.find_partition(
        as_igraph(graph), leidenalg.ModularityVertexPartition, seed=_SEED
    )
    return _named_by_number(np.array(found.membership, np.uint32))


@step("louvain", version=2, memory=lambda size: 20 * size.arcs)
def louvain(*, graph: Graph) -> Partition:
    return _named_by_number(louvain_communities(graph))


COMMUNITIES = {"leiden": leiden, "louvain": louvain}


def default_communities(network: Network) -> str:
    return "leiden" if len(network.edges.codes) <= _MOST_LEIDEN_EDGES else "louvain"


@once_per_plan
def plan_partition(network: Network) -> Source:
    """A `Partition`. Without blocks in the config, every node is in one named "all"."""
    if network.block_rule == "leiden":
        return leiden(graph=network.graph)
    if network.block_rule:
        return Input(network.partition(network.block_rule))
    everyone = _named_by_number(np.zeros(len(network.ids), np.uint32))
    return Input(everyone | {"labels": ["all"]})
