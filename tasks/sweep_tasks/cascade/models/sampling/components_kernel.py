"""The compiled loop that draws connected components. It jumps as `reverse_kernel` does."""

from functools import cache

import numba
import numpy as np
from numba import float64, int64, uint32, uint64
from numba.types import UniTuple

from sweep_tasks.cascade.arrays import Kernel
from sweep_tasks.cascade.models.sampling.buffers import BUFFERS_TYPE, NO_ROOT, Buffers
from sweep_tasks.cascade.models.sampling.reverse_kernel import WAVE
from sweep_tasks.numerics.arrays import Floats, Nodes
from sweep_tasks.numerics.simd import GENERATOR, kernel, prefetch, readonly

# The columns of a node's row in the search for components. The fourth only pads it.
_PARENT, _SIZE, _NEXT_MEMBER = 0, 1, 2


@numba.njit(inline="always")
def _representative(forest: Nodes, node: int) -> int:
    """Return the node that stands for this node's component, and shorten the path to it."""
    while forest[node, _PARENT] != node:
        forest[node, _PARENT] = forest[forest[node, _PARENT], _PARENT]
        node = forest[node, _PARENT]
    return node


@cache
def components_kernel() -> Kernel:
    edge_types = (readonly(uint32, 2), float64, readonly(float64))

    @kernel(UniTuple(int64, 3)(GENERATOR, *edge_types, int64, BUFFERS_TYPE))
    def live_components(
        rng: np.random.Generator,
        ends: Nodes,
        mean_gap: float,
        keep: Floats,
        cascades: int,
        buffers: Buffers,
    ) -> tuple[int, int, int]:
        """Draw the live edges of each cascade, and write their components, found by union-find.

        The result is the number of cascades done, and those of the elements and members written.

        Args:
            ends: (edges, 2). The two ends of each edge.
            mean_gap: The scale of the jumps from one edge to the next.
            keep: (edges,), or empty if all edges are alike. The chance to keep each edge.
        """
        solo_weights, lengths, members = buffers.solo_weights, buffers.lengths, buffers.members
        nodes = len(solo_weights)
        # A node's size stays 0 until a live edge touches it.
        forest, touched = np.zeros((nodes, 4), np.uint32), np.empty(nodes + 1, np.uint32)
        wave, pairs = np.empty(WAVE, np.int64), np.empty((WAVE, 2), np.uint32)
        for number in range(nodes):
            forest[number, _PARENT] = forest[number, _NEXT_MEMBER] = number
        done = elements = used = 0
        while done < cascades and used + nodes < len(lengths):
            edge, touches = -1, 0
            while edge < len(ends):
                # A wave has three stages, as in a reverse search.
                live_edges = 0
                while live_edges < WAVE:
                    edge += 1 + int64(min(rng.standard_exponential() * mean_gap, len(ends)))
                    if edge >= len(ends):
                        break
                    if not len(keep) or rng.random() < keep[edge]:
                        prefetch(ends, 8 * edge)
                        wave[live_edges] = edge
                        live_edges += 1
                for position in range(live_edges):
                    for side in range(2):
                        end = pairs[position, side] = ends[uint64(wave[position]), side]
                        prefetch(forest, 16 * end)
                for position in range(live_edges):
                    for side in range(2):
                        end = touched[touches] = pairs[position, side]
                        is_new = not forest[end, _SIZE]
                        touches += is_new  # Adding the test avoids a branch.
                        forest[end, _SIZE] += is_new
                    large = _representative(forest, pairs[position, 0])
                    small = _representative(forest, pairs[position, 1])
                    if large != small:
                        if forest[large, _SIZE] < forest[small, _SIZE]:
                            large, small = small, large
                        forest[small, _PARENT] = large
                        forest[large, _SIZE] += forest[small, _SIZE]
                        # Members form a ring, and swapping two links joins two rings.
                        after_large = forest[large, _NEXT_MEMBER]
                        forest[large, _NEXT_MEMBER] = forest[small, _NEXT_MEMBER]
                        forest[small, _NEXT_MEMBER] = after_large
            for node in touched[:touches]:
                if forest[node, _PARENT] == node:
                    lengths[elements] = buffers.weights[elements] = forest[node, _SIZE]
                    buffers.roots[elements] = NO_ROOT
                    elements += 1
                    for _ in range(forest[node, _SIZE]):
                        members[used] = node
                        node = forest[node, _NEXT_MEMBER]
                        used += 1
            for node in touched[:touches]:
                forest[node, _PARENT], forest[node, _SIZE], forest[node, _NEXT_MEMBER] = (
                    node,
                    0,
                    node,
                )
                solo_weights[node] -= 1
            done += 1
        for number in range(nodes):  # So each gains the cascades in which no edge touched it.
            solo_weights[number] += done
        return done, elements, used

    return live_components
