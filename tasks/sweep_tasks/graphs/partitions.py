"""The blocks of a network, as its config asks for them."""

from typing import TYPE_CHECKING

import numpy as np

from sweep.task import Graph, Input, Network, Partition, Source, once_per_plan, step
from sweep_tasks.graphs.louvain import louvain_communities
from sweep_tasks.numerics.arrays import Nodes

if TYPE_CHECKING:
    import igraph

# Fixed, so that communities mean the same in runs with different random seeds.
_SEED = 0
_MOST_LEIDEN_EDGES = 1_000_000  # It takes about a minute there.


def as_igraph(graph: Graph) -> "igraph.Graph":
    """Return the graph as igraph's, without weights."""
    import igraph  # Slow to import, and most runs do not need it.

    sources, targets = graph.sources, graph.indices
    if not graph.directed:
        once = sources < targets
        sources, targets = sources[once], targets[once]
    # igraph reads pairs several times faster than an array. Memory views yield them without a copy.
    pairs = zip(sources.data, targets.data, strict=True)
    return igraph.Graph(graph.nodes, pairs, directed=graph.directed)


def _named_by_number(of_node: Nodes) -> Partition:
    numbers = np.arange(of_node.max() + 1)
    return Partition(labels=[*map(str, numbers)], of_node=of_node, by_name=numbers)


@step("leiden", version=2, memory=lambda size: 150 * size.arcs)
def leiden(*, graph: Graph) -> Partition:
    """Return communities by Leiden's method for modularity, named 0, 1, ... from the largest."""
    import leidenalg

    found = leidenalg.find_partition(
        as_igraph(graph), leidenalg.ModularityVertexPartition, seed=_SEED
    )
    return _named_by_number(np.array(found.membership, np.uint32))


@step("louvain", version=2, memory=lambda size: 20 * size.arcs)
def louvain(*, graph: Graph) -> Partition:
    """Return communities by Louvain's method, named 0, 1, ... from the largest."""
    return _named_by_number(louvain_communities(graph))


COMMUNITIES = {"leiden": leiden, "louvain": louvain}


def default_communities(network: Network) -> str:
    """Return the name of the best method in `COMMUNITIES` that is quick enough for the network."""
    return "leiden" if len(network.edges.codes) <= _MOST_LEIDEN_EDGES else "louvain"


@once_per_plan
def plan_partition(network: Network) -> Source:
    """Plan the network's `Partition`. Without blocks in the config, it is one block named "all"."""
    if network.as_recorded:  # A plan by block must mean the same, whichever ties are missing.
        return plan_partition(network.as_recorded)
    if network.block_rule == "leiden":
        return leiden(graph=network.graph)
    if network.block_rule:
        return Input(network.partition(network.block_rule))
    everyone = _named_by_number(np.zeros(len(network.ids), np.uint32))
    return Input(everyone | {"labels": ["all"]})
