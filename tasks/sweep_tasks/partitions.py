"""The blocks of a network, as its config asks for them."""

from functools import lru_cache

import numpy as np

from sweep.task import Graph, Input, Network, Partition, Source, step


@step("leiden")
def leiden(*, graph: Graph, seed: int) -> Partition:
    """Communities by modularity, named 0, 1, ... from the largest."""
    import igraph
    import leidenalg

    arcs = np.column_stack([graph.sources, graph.indices])
    edges = arcs if graph.directed else arcs[arcs[:, 0] < arcs[:, 1]]
    found = leidenalg.find_partition(
        igraph.Graph(graph.nodes, edges.astype(np.int64), directed=graph.directed),
        leidenalg.ModularityVertexPartition,
        seed=seed % 2**31,
    )
    labels = [str(number) for number in range(len(found))]
    return Partition(labels=labels, of_node=np.array(found.membership, np.uint32))


@lru_cache(maxsize=8)
def plan_partition(network: Network) -> Source:
    """A `Partition`. Without blocks in the config, every node is in one named "all"."""
    if network.block_rule == "leiden":
        # The seed is fixed, so that blocks mean the same in runs with different random seeds.
        return leiden(graph=network.graph, seed=0)
    if network.block_rule:
        return Input(network.partition(network.block_rule))
    return Input(Partition(labels=["all"], of_node=np.zeros(len(network.ids), np.uint32)))
