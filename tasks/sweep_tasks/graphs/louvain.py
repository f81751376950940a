"""Communities by Louvain's method. Slightly worse than Leiden's, in a hundredth of the time."""

from functools import cache
from typing import Any

import numpy as np
from numba import boolean, float32, float64, int64, uint32, uint64
from numba.types import Tuple

from sweep.task import Edges, Graph
from sweep_tasks.numerics.arrays import Nodes
from sweep_tasks.numerics.simd import kernel, readonly

_GRAPH = (readonly(int64), readonly(uint32), readonly(float32))  # Empty weights are all 1.
_MOST_VISITS = 10  # Per node and level. The last few moves gain little.


@cache
def _move_kernel() -> Any:
    @kernel(uint32[::1](*_GRAPH, readonly(float64)))
    def move(indptr: Any, indices: Any, weights: Any, strengths: Any) -> Any:
        """Move each node to the community that gains most modularity, until none wants to."""
        nodes, total = len(strengths), strengths.sum()
        community, queue = np.arange(nodes).astype(np.uint32), np.arange(nodes).astype(np.uint32)
        volumes, links = strengths.copy(), np.zeros(nodes)
        queued, near = np.ones(nodes, boolean), np.empty(nodes + 1, np.uint32)
        head, tail = 0, nodes
        while head < min(tail, _MOST_VISITS * nodes):
            node = queue[head % nodes]
            head, queued[node], count = head + 1, False, 0
            arcs = range(uint64(indptr[node]), uint64(indptr[node + 1]))
            for arc in arcs:
                other = near[count] = community[indices[arc]]
                count += links[other] == 0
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
def _merge_kernel() -> Any:
    @kernel(
        Tuple((int64[::1], uint32[::1], float32[::1]))(*_GRAPH, readonly(int64), readonly(int64))
    )
    def merge(indptr: Any, indices: Any, weights: Any, community: Any, order: Any) -> Any:
        """The graph between communities, without loops. `order` lists the nodes by community."""
        count = community[order[-1]] + 1
        starts, slots = np.zeros(count + 1, np.int64), np.full(count, -1, np.int64)
        targets, sums = np.empty(len(indices), np.uint32), np.empty(len(indices), np.float32)
        used = 0
        for node in order:
            own = community[node]
            for arc in range(uint64(indptr[node]), uint64(indptr[node + 1])):
                other = community[indices[arc]]
                if other != own:
                    if slots[other] < starts[own]:
                        slots[other], targets[used], sums[used] = used, other, 0
                        used += 1
                    sums[slots[other]] += weights[arc] if len(weights) else 1.0
            starts[own + 1] = used
        return starts, targets[:used], sums[:used]

    return merge


def louvain_communities(graph: Graph) -> Nodes:
    """Each node's community, numbered from the largest. Directions are ignored."""
    if graph.directed:
        graph = Edges.simple(graph.nodes, graph.sources, graph.indices, directed=False).graph()
    level = (graph.indptr, graph.indices, np.empty(0, np.float32))
    strengths, of_node = graph.degrees.astype(np.float64), np.arange(graph.nodes)
    while True:
        moved = _move_kernel()(*level, strengths)
        community = (np.cumsum(np.bincount(moved) > 0) - 1)[moved]
        if community.max() + 1 == len(community):
            break
        level = _merge_kernel()(*level, community, np.argsort(community, kind="stable"))
        strengths, of_node = (
            np.bincount(community, strengths).astype(np.float64),
            community[of_node],
        )
    ranks = np.argsort(np.argsort(-np.bincount(of_node), kind="stable"))
    return ranks[of_node].astype(np.uint32)
