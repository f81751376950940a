"""The compiled loops that write the elements of a `Sample`.

Both samplers find live arcs by geometric jumps, so their cost grows with the live arcs and not with
all arcs. Where probabilities differ, they jump at the largest, and then keep an arc with the chance
that its own probability bears to that. Both stop early when the buffers could overflow.
"""

from functools import cache
from typing import NamedTuple

import numba
import numpy as np
from numba import float64, int64, uint32, uint64, void
from numba.types import UniTuple

from sweep_tasks.cascade.arrays import Kernel, named_tuple_type
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes
from sweep_tasks.numerics.simd import GENERATOR, kernel, readonly


class Buffers(NamedTuple):
    """Where a sampler writes."""

    solo_weights: Integers  # (nodes,): an element of one node is only counted here.
    lengths: Nodes  # The number of nodes in each larger element.
    members: Nodes  # Their nodes, one element after another. It has room for all nodes, and more.


_BUFFERS_TYPE = named_tuple_type(
    Buffers, solo_weights=int64[::1], lengths=uint32[::1], members=uint32[::1]
)


@cache
def reverse_kernel(one_per_target: bool) -> Kernel:
    arc_types = (readonly(int64), readonly(uint32), readonly(float64), readonly(float64))

    @kernel(
        UniTuple(int64, 3)(*arc_types, GENERATOR, readonly(uint32), _BUFFERS_TYPE), one_per_target
    )
    def reverse_reachable_sets(
        indptr: Integers,
        sources: Nodes,
        mean_gaps: Floats,
        by_arc: Floats,
        rng: np.random.Generator,
        roots: Nodes,
        buffers: Buffers,
    ) -> tuple[int, int, int]:
        """Search backwards from each root over live arcs. An element lists its root first.

        The result is the number of roots done, and those of the elements and members written.

        Args:
            indptr, sources: The arcs into node v come from `sources[indptr[v]:indptr[v + 1]]`.
            mean_gaps: (nodes,). The scale of the jumps among the arcs into each node. It is not
                used with `one_per_target`.
            by_arc: (arcs,), or empty if the arcs into a node are all alike. It has the chance to
                keep each arc or, with `one_per_target`, the end of each arc's interval of [0, 1).
        """
        solo_weights, lengths, members = buffers.solo_weights, buffers.lengths, buffers.members
        nodes = len(solo_weights)
        last_seen_in = np.full(nodes, -1, np.int32)
        done = elements = 0
        used = uint64(0)
        while done < len(roots) and int64(used) + nodes < len(members):
            # The element's own stretch of `members` serves as the queue of the search.
            head = used
            tail = used + uint64(1)
            members[head] = roots[done]
            last_seen_in[roots[done]] = done
            while head < tail:
                node = members[head]
                head += uint64(1)
                arc, stop = indptr[node], indptr[node + 1]
                if one_per_target:  # Narrow the range to the one live arc, or to none.
                    drawn = rng.random()
                    if len(by_arc):
                        arc += np.searchsorted(by_arc[arc:stop], drawn, side="right")
                    else:
                        arc += int64(drawn * (stop - arc))
                    stop = min(arc + 1, stop)
                while arc < stop:
                    jump = 0.0 if one_per_target else rng.standard_exponential() * mean_gaps[node]
                    if not jump < stop - arc:  # Also if it is NaN, as a probability of 0 can give.
                        break
                    arc += int64(jump)
                    if one_per_target or not len(by_arc) or rng.random() < by_arc[arc]:
                        source = sources[uint64(arc)]
                        members[tail] = source
                        tail += uint64(last_seen_in[source] != done)  # This avoids a branch.
                        last_seen_in[source] = done
                    arc += 1
            if tail == used + uint64(1):
                solo_weights[roots[done]] += 1
            else:
                lengths[elements] = tail - used
                elements += 1
                used = tail
            done += 1
        return done, elements, int64(used)

    return reverse_reachable_sets


@numba.njit(inline="always")
def _representative(parents: Nodes, node: int) -> int:
    """Return the node that stands for this node's component, and shorten the path to it."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@cache
def components_kernel() -> Kernel:
    edge_types = (readonly(uint32), readonly(uint32), float64, readonly(float64))

    @kernel(UniTuple(int64, 3)(GENERATOR, *edge_types, int64, _BUFFERS_TYPE))
    def live_components(
        rng: np.random.Generator,
        sources: Nodes,
        targets: Nodes,
        mean_gap: float,
        keep: Floats,
        cascades: int,
        buffers: Buffers,
    ) -> tuple[int, int, int]:
        """Draw the live edges of each cascade, and write their components, found by union-find.

        The result is the number of cascades done, and those of the elements and members written.

        Args:
            sources, targets: (edges,). The two ends of each edge.
            mean_gap: The scale of the jumps from one edge to the next.
            keep: (edges,), or empty if all edges are alike. The chance to keep each edge.
        """
        solo_weights, lengths, members = buffers.solo_weights, buffers.lengths, buffers.members
        nodes = len(solo_weights)
        parents, next_member = np.arange(nodes).astype(np.uint32), np.empty(nodes, np.uint32)
        # A node's size stays 0 until a live edge touches it.
        sizes, touched = np.zeros(nodes, np.uint32), np.empty(nodes, np.uint32)
        done = elements = used = 0
        while done < cascades and used + nodes < len(members):
            next_edge = touches = 0
            while True:
                jump = rng.standard_exponential() * mean_gap
                if not jump < len(sources) - next_edge:
                    break
                edge = next_edge + int64(jump)
                next_edge = edge + 1
                if len(keep) and rng.random() >= keep[edge]:
                    continue
                for end in (sources[edge], targets[edge]):
                    if not sizes[end]:
                        sizes[end], next_member[end], touched[touches] = 1, end, end
                        touches += 1
                large = _representative(parents, sources[edge])
                small = _representative(parents, targets[edge])
                if large != small:
                    if sizes[large] < sizes[small]:
                        large, small = small, large
                    parents[small] = large
                    sizes[large] += sizes[small]
                    # Members form a ring, and swapping two links joins two rings.
                    next_member[large], next_member[small] = next_member[small], next_member[large]
            for node in touched[:touches]:
                if parents[node] == node:
                    lengths[elements] = sizes[node]
                    elements += 1
                    for _ in range(sizes[node]):
                        members[used] = node
                        node = next_member[node]
                        used += 1
            for node in touched[:touches]:
                parents[node], sizes[node] = node, 0
                solo_weights[node] -= 1
            done += 1
        solo_weights += done  # So each node gains the cascades in which no edge touched it.
        return done, elements, used

    return live_components


@cache
def invert_kernel() -> Kernel:
    @kernel(void(readonly(int64), readonly(uint32), readonly(uint32), int64[::1], uint32[::1]))
    def invert(
        starts: Integers, members: Nodes, order: Nodes, node_starts: Integers, elements: Nodes
    ) -> None:
        """Fill the last two arrays as `Sample.by_node` says. `node_starts` comes as zeros."""
        for node in members:
            node_starts[node + 1] += 1
        node_starts[:] = np.cumsum(node_starts)
        cursors = node_starts.copy()
        for new_number, element in enumerate(order):
            for position in range(uint64(starts[element]), uint64(starts[element + 1])):
                node = members[position]
                elements[uint64(cursors[node])] = new_number
                cursors[node] += 1

    return invert
