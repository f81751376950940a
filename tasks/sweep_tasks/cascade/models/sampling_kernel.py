"""The compiled loops that sample cascades once, for an optimiser to score seed sets on.

Both samplers write *elements*: sets of nodes, any one of which reaches the element. Those of one
node are only counted, in `own`. A sampler stops early when its buffers could overflow.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
from numba import float64, int64, uint32, uint64, void
from numba.types import UniTuple

from sweep_tasks.numerics.simd import GENERATOR, kernel, readonly

_OUTPUT = (int64[::1], uint32[::1], uint32[::1])  # own, lengths, members.


@cache
def reverse_kernel(threshold: bool) -> Any:
    arcs = (readonly(int64), readonly(uint32), readonly(float64), readonly(float64))

    @kernel(UniTuple(int64, 3)(GENERATOR, *arcs, readonly(uint32), *_OUTPUT), threshold)
    def reverse_reachable_sets(
        rng: Any,
        indptr: Any,
        sources: Any,
        mean_gaps: Any,
        keep: Any,
        roots: Any,
        own: Any,
        lengths: Any,
        members: Any,
    ) -> tuple[int, int, int]:
        """Returns the numbers of roots done, of elements and of members.

        Live arcs into a node are found by geometric jumps at its largest probability. Each is then
        kept with probability `keep[arc]`, unless `keep` is empty.

        Under the `threshold` model one arc at most is live: the first whose `keep` is over a
        uniform number or, if `keep` is empty, any one.
        """
        last_seen_in = np.full(len(own), -1, np.int32)
        done = elements = 0
        used = uint64(0)
        while done < len(roots) and int64(used) + len(own) < len(members):
            head = used
            tail = used + uint64(1)
            members[head] = roots[done]
            last_seen_in[roots[done]] = done
            while head < tail:
                node = members[head]
                head += uint64(1)
                arc, stop = indptr[node], indptr[node + 1]
                if threshold:
                    drawn = rng.random()
                    if len(keep):
                        arc += np.searchsorted(keep[arc:stop], drawn, side="right")
                    else:
                        arc += int64(drawn * (stop - arc))
                    stop = min(arc + 1, stop)
                while arc < stop:
                    jump = 0.0 if threshold else rng.standard_exponential() * mean_gaps[node]
                    if not jump < stop - arc:
                        break
                    arc += int64(jump)
                    if threshold or not len(keep) or rng.random() < keep[arc]:
                        source = sources[uint64(arc)]
                        members[tail] = source
                        tail += uint64(last_seen_in[source] != done)
                        last_seen_in[source] = done
                    arc += 1
            if tail == used + uint64(1):
                own[roots[done]] += 1
            else:
                lengths[elements] = tail - used
                elements += 1
                used = tail
            done += 1
        return done, elements, int64(used)

    return reverse_reachable_sets


@numba.njit(inline="always")
def _find(parents: Any, node: Any) -> Any:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@cache
def components_kernel() -> Any:
    edges = (readonly(uint32), readonly(uint32), float64, readonly(float64))

    @kernel(UniTuple(int64, 3)(GENERATOR, *edges, int64, *_OUTPUT))
    def live_components(
        rng: Any,
        sources: Any,
        targets: Any,
        mean_gap: float,
        keep: Any,
        worlds: int,
        own: Any,
        lengths: Any,
        members: Any,
    ) -> tuple[int, int, int]:
        """The components of each world's live edges. Returns as `reverse_reachable_sets` does."""
        nodes = len(own)
        parents, next_member = np.arange(nodes).astype(np.uint32), np.empty(nodes, np.uint32)
        sizes, touched = np.zeros(nodes, np.uint32), np.empty(nodes, np.uint32)
        done = elements = used = 0
        while done < worlds and used + nodes < len(members):
            edge = touches = 0
            while True:
                jump = rng.standard_exponential() * mean_gap
                if not jump < len(sources) - edge:
                    break
                edge += int64(jump) + 1
                if len(keep) and rng.random() >= keep[edge - 1]:
                    continue
                for end in (sources[edge - 1], targets[edge - 1]):
                    if not sizes[end]:
                        sizes[end], next_member[end], touched[touches] = 1, end, end
                        touches += 1
                large, small = _find(parents, sources[edge - 1]), _find(parents, targets[edge - 1])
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
                own[node] -= 1
            done += 1
        own += done
        return done, elements, used

    return live_components


@cache
def invert_kernel() -> Any:
    @kernel(void(readonly(int64), readonly(uint32), readonly(uint32), int64[::1], uint32[::1]))
    def invert(starts: Any, members: Any, order: Any, node_starts: Any, elements: Any) -> None:
        """List each node's elements, by position in `order`. `node_starts` comes as zeros."""
        for node in members:
            node_starts[node + 1] += 1
        node_starts[:] = np.cumsum(node_starts)
        cursors = node_starts.copy()
        for name, element in enumerate(order):
            for position in range(uint64(starts[element]), uint64(starts[element + 1])):
                node = members[position]
                elements[uint64(cursors[node])] = name
                cursors[node] += 1

    return invert
