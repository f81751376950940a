"""Communities by Louvain's method. They are slightly worse than Leiden's, and far quicker to find.

Nodes move between communities while that raises modularity. Each community is then merged into one
node, and the same is done again. `benchmarks/graph_algorithms.py` times this against igraph's.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numba import boolean, float32, float64, int64, uint32, uint64
from numba.types import Tuple

from sweep.task import Edges, Graph
from sweep_tasks.numerics.arrays import Floats, Floats32, Integers, Nodes
from sweep_tasks.numerics.simd import kernel, readonly

# A graph as compressed sparse rows: indptr, indices and weights. Empty weights are all 1.
_Matrix = tuple[Integers, Nodes, Floats32]
_GRAPH = (readonly(int64), readonly(uint32), readonly(float32))
_MOST_VISITS = 10  # Per node, between two merges. The last few moves gain little.


@cache
def _move_kernel() -> Callable[..., Nodes]:
    @kernel(uint32[::1](*_GRAPH, readonly(float64)))
    def move(indptr: Integers, indices: Nodes, weights: Floats32, strengths: Floats) -> Nodes:
        """Return each node's community, once no node gains modularity by joining another.

        Every node starts alone. `strengths` has the nodes' weighted degrees, loops included.
        Joining community c gains links[c] - strength * volumes[c] / total. When a node moves, its
        neighbours in other communities are visited again.
        """
        nodes, total = len(strengths), strengths.sum()
        community = np.arange(nodes).astype(np.uint32)
        volumes = strengths.copy()  # The total strength of each community.
        links = np.zeros(nodes)  # The weight from the visited node to each community.
        near = np.empty(nodes + 1, np.uint32)  # The first `count` are those that it links to.
        queue = np.arange(nodes).astype(np.uint32)  # A ring of the nodes to visit.
        queued = np.ones(nodes, boolean)
        head, tail = 0, nodes
        while head < min(tail, _MOST_VISITS * nodes):
            node = queue[head % nodes]
            head += 1
            queued[node] = False
            count = 0
            arcs = range(uint64(indptr[node]), uint64(indptr[node + 1]))
            for arc in arcs:
                other = near[count] = community[indices[arc]]
                count += links[other] == 0  # Keeps a new one, and avoids a branch.
                links[other] += weights[arc] if len(weights) else 1.0
            best = own = community[node]
            volumes[own] -= strengths[node]
            share = strengths[node] / total
            best_gain = links[own] - share * volumes[own]
            for other in near[:count]:
                if links[other] - share * volumes[other] > best_gain:
                    best, best_gain = other, links[other] - share * volumes[other]
                links[other] = 0
            community[node] = best
            volumes[best] += strengths[node]
            if best != own:
                for arc in arcs:
                    if not queued[indices[arc]] and community[indices[arc]] != best:
                        queue[tail % nodes], queued[indices[arc]] = indices[arc], True
                        tail += 1
        return community

    return move


@cache
def _merge_kernel() -> Callable[..., _Matrix]:
    @kernel(
        Tuple((int64[::1], uint32[::1], float32[::1]))(*_GRAPH, readonly(int64), readonly(int64))
    )
    def merge(
        indptr: Integers, indices: Nodes, weights: Floats32, community: Integers, order: Integers
    ) -> _Matrix:
        """Return the graph between the communities, without loops.

        `community` numbers them from 0 without gaps, and `order` lists the nodes by community.
        """
        count = community[order[-1]] + 1
        starts = np.zeros(count + 1, np.int64)
        slots = np.full(count, -1, np.int64)  # The latest arc into each community.
        targets, sums = np.empty(len(indices), np.uint32), np.empty(len(indices), np.float32)
        used = 0
        for node in order:
            own = community[node]
            for arc in range(uint64(indptr[node]), uint64(indptr[node + 1])):
                other = community[indices[arc]]
                if other != own:
                    if slots[other] < starts[own]:  # There is none from this community yet.
                        slots[other], targets[used], sums[used] = used, other, 0
                        used += 1
                    sums[slots[other]] += weights[arc] if len(weights) else 1.0
            starts[own + 1] = used
        return starts, targets[:used], sums[:used]

    return merge


def louvain_communities(graph: Graph) -> Nodes:
    """Return each node's community, numbered from the largest, ignoring directions and weights."""
    if graph.directed:
        graph = Edges.simple(graph.nodes, graph.sources, graph.indices, directed=False).graph()
    matrix: _Matrix = (graph.indptr, graph.indices, np.empty(0, np.float32))
    strengths, of_node = graph.degrees.astype(np.float64), np.arange(graph.nodes)
    while True:
        moved = _move_kernel()(*matrix, strengths)
        community = (np.cumsum(np.bincount(moved) > 0) - 1)[moved]  # Numbered without gaps.
        if community.max() + 1 == len(community):  # No two nodes have joined.
            break
        matrix = _merge_kernel()(*matrix, community, np.argsort(community, kind="stable"))
        strengths = np.bincount(community, strengths).astype(np.float64)
        of_node = community[of_node]
    ranks = np.argsort(np.argsort(-np.bincount(of_node), kind="stable"))
    return ranks[of_node].astype(np.uint32)
