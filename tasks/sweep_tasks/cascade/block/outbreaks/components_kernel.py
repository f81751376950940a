"""The compiled loops of `ComponentSample`.

A *world* is one draw of which edges are live. An outbreak in it is the connected component of its
source among the open nodes, which are those that are not blocked. So a component of s nodes that
are worth v in all adds s * v to the sum of the outbreaks from all sources.
"""

from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import boolean, float32, float64, int64, uint32, uint64, void

from sweep_tasks.cascade.arrays import Chances, Flags, Kernel, Words, named_tuple_type
from sweep_tasks.numerics.arrays import Floats, Floats32, Integers, Nodes
from sweep_tasks.numerics.simd import GOLDEN_GAMMA, kernel, readonly, scramble


class Worlds(NamedTuple):
    """World w is a graph in compressed rows: `indptr[w]` and `neighbours[first[w]:]`."""

    first: Integers  # (worlds + 1,)
    indptr: Nodes  # (worlds, nodes + 1)
    neighbours: Nodes


class Components(NamedTuple):
    """What is known of each node in each world. All arrays have shape (worlds, nodes)."""

    root: Nodes  # One node of its component, which stands for it.
    size: Nodes  # Of its component. It is 0 for a blocked node.
    value: Floats32  # Of its component.
    worth: Floats32  # How much lower the sum of the outbreaks is with it blocked than with it open.


_WORLDS = named_tuple_type(Worlds, first=int64[::1], indptr=uint32[:, ::1], neighbours=uint32[::1])
_COMPONENTS = named_tuple_type(
    Components,
    root=uint32[:, ::1],
    size=uint32[:, ::1],
    value=float32[:, ::1],
    worth=float32[:, ::1],
)


@cache
def draw_kernel() -> Kernel:
    @kernel(int64(*[readonly(uint32)] * 3, readonly(uint64), int64, _WORLDS))
    def draw_worlds(
        ends: Nodes, other_ends: Nodes, chances: Chances, keys: Words, done: int, worlds: Worlds
    ) -> int:
        """Draw a world for each key after those `done`. Return how many are done when room ends."""
        nodes = worlds.indptr.shape[1] - 1
        live = np.empty(len(chances) + 1, np.uint32)
        for world in range(done, len(keys)):
            count = np.uint64(0)
            for edge in range(len(chances)):
                live[count] = edge
                bits = scramble(keys[world] + np.uint64(edge) * GOLDEN_GAMMA) >> np.uint64(32)
                count += np.uint64(bits < chances[edge])
            first = worlds.first[world]
            last = first + 2 * np.int64(count)
            if last > len(worlds.neighbours):
                return world
            indptr, neighbours = worlds.indptr[world], worlds.neighbours[first:last]
            for edge in live[:count]:
                indptr[ends[edge]] += 1
                indptr[other_ends[edge]] += 1
            for node in range(nodes):
                indptr[node + 1] += indptr[node]
            for edge in live[:count]:  # Each node's list is filled from its end.
                one, other = ends[edge], other_ends[edge]
                indptr[one] -= 1
                neighbours[indptr[one]] = other
                indptr[other] -= 1
                neighbours[indptr[other]] = one
            worlds.first[world + 1] = last
        return len(keys)

    return draw_worlds


# What the depth-first search knows of a node.
_VISIT = np.dtype(
    [
        ("clock", np.int64),  # When it was found. The clock runs on from world to world.
        ("low", np.int64),  # The earliest clock that its subtree has an edge to.
        ("size", np.float64),  # Of its subtree.
        ("value", np.float64),
        ("cut_size", np.float64),  # Of the subtrees that blocking it would cut off.
        ("cut_value", np.float64),
        ("cut_outbreaks", np.float64),  # The sum of size * value over those.
        ("parent", np.uint32),
        ("next_arc", np.uint32),
    ]
)


@cache
def update_kernel() -> Kernel:
    inputs = (readonly(float64), readonly(boolean), readonly(uint32))

    @kernel(numba.types.Tuple((float64, int64))(_WORLDS, _COMPONENTS, *inputs, float64[::1]))
    def update_components(
        worlds: Worlds,
        known: Components,
        values: Floats,
        blocked: Flags,
        changed: Nodes,
        total_worth: Floats,
    ) -> tuple[float, int]:
        """Bring `known` and its sum `total_worth` up to date, now that these nodes have changed.

        Only the components that they touch are searched again. Each open node's worth follows from
        the parts that its component would fall into, which one depth-first search finds for all
        (Hopcroft and Tarjan's articulation points).

        Returns:
            The change in the sum of the outbreaks, and the number of nodes and arcs looked at.
        """
        nodes = len(values)
        visits: Any = np.empty(nodes, _VISIT)
        for node in range(nodes):
            visits[node].clock = 0
        members, bordering = np.empty(nodes, np.uint32), np.empty(nodes, np.uint32)
        counted_for = np.zeros(nodes, np.int64)
        clock, turn, change, work = 0, 0, 0.0, 0
        for world in range(len(worlds.indptr)):
            indptr, neighbours = worlds.indptr[world], worlds.neighbours[worlds.first[world] :]
            roots, sizes = known.root[world], known.size[world]
            component_values, worths = known.value[world], known.worth[world]
            began, borders = clock, 0
            for origin in changed:
                if blocked[origin]:
                    change -= values[origin] * sizes[origin]
                    sizes[origin] = 0
                # A search starts from the node itself, and from each of its neighbours.
                for arc in range(np.int64(indptr[origin]) - 1, np.int64(indptr[origin + 1])):
                    root = origin if arc < indptr[origin] else neighbours[arc]
                    if visits[root].clock > began:
                        continue
                    if blocked[root]:
                        clock += 1
                        visits[root].clock = clock
                        bordering[borders] = root
                        borders += 1
                        continue
                    node, parent, size, is_new = root, root, 0, True
                    while True:
                        visit = visits[node]
                        if is_new:
                            clock += 1
                            visit.clock = visit.low = clock
                            visit.size, visit.value = 1.0, values[node]
                            visit.cut_size = visit.cut_value = visit.cut_outbreaks = 0.0
                            visit.parent, visit.next_arc = parent, indptr[node]
                            members[size] = node
                            size += 1
                            work += 4 + indptr[node + 1] - indptr[node]
                        is_new = False
                        for onward in range(visit.next_arc, indptr[node + 1]):
                            other = neighbours[onward]
                            seen_at = visits[other].clock
                            if blocked[other]:
                                if seen_at <= began:
                                    clock += 1
                                    visits[other].clock = clock
                                    bordering[borders] = other
                                    borders += 1
                            elif seen_at > began:
                                visit.low = min(visit.low, seen_at)
                            else:
                                visit.next_arc = onward + 1
                                parent, node, is_new = node, other, True
                                break
                        if is_new:
                            continue
                        if node == root:
                            break
                        node = visit.parent
                        above = visits[node]
                        above.size += visit.size
                        above.value += visit.value
                        above.low = min(above.low, visit.low)
                        if visit.low >= above.clock:
                            above.cut_size += visit.size
                            above.cut_value += visit.value
                            above.cut_outbreaks += visit.size * visit.value
                    value = visits[root].value
                    for node in members[:size]:
                        visit = visits[node]
                        rest_size = size - 1 - visit.cut_size
                        rest_value = value - values[node] - visit.cut_value
                        left = visit.cut_outbreaks + rest_size * rest_value
                        worth = np.float32(size * value - left)
                        total_worth[node] += np.float64(worth) - worths[node]
                        change += values[node] * (size - np.int64(sizes[node]))
                        roots[node], sizes[node] = root, size
                        component_values[node], worths[node] = value, worth

            for node in bordering[:borders]:  # Opening one would join the components around it.
                turn += 1
                joined_size, joined_value, apart = 1.0, values[node], 0.0
                for other in neighbours[indptr[node] : indptr[node + 1]]:
                    if not blocked[other] and counted_for[roots[other]] != turn:
                        counted_for[roots[other]] = turn
                        joined_size += sizes[other]
                        joined_value += component_values[other]
                        apart += sizes[other] * np.float64(component_values[other])
                worth = np.float32(joined_size * joined_value - apart)
                total_worth[node] += np.float64(worth) - worths[node]
                worths[node] = worth
                work += 4 + indptr[node + 1] - indptr[node]
            work += 20
        return change, work

    return update_components


@numba.njit(inline="always")
def _find(parents: Nodes, node: Any) -> Any:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@cache
def prefixes_kernel() -> Kernel:
    @kernel(void(_WORLDS, readonly(float64), readonly(uint32), readonly(int64), float64[::1]))
    def sums_by_prefix(
        worlds: Worlds, values: Floats, members: Nodes, starts: Integers, sums: Floats
    ) -> None:
        """Add up the outbreaks that are left when each prefix of several orders is blocked.

        Order i is `members[starts[i]:starts[i + 1]]`, and its prefix of k nodes is summed in
        `sums[starts[i] + i + k]`. The nodes are opened from last to first, with a union-find
        forest. The nodes that are in no order are joined only once for all of them.
        """
        nodes = len(values)
        is_listed, is_open = np.zeros(nodes, np.bool_), np.zeros(nodes, np.bool_)
        order_of = np.full(nodes, -1, np.int64)
        listed, listed_count = np.empty(nodes, np.uint32), 0
        for node in members:
            if not is_listed[node]:
                is_listed[node], listed[listed_count] = True, node
                listed_count += 1
        # Row 0 is the forest that all orders start from, and row 1 is the one in use.
        all_parents, all_sizes = np.empty((2, nodes), np.uint32), np.empty((2, nodes), np.uint32)
        all_values = np.empty((2, nodes), np.float64)
        parents, sizes, joined_values = all_parents[1], all_sizes[1], all_values[1]
        for world in range(len(worlds.indptr)):
            indptr, neighbours = worlds.indptr[world], worlds.neighbours[worlds.first[world] :]

            def opened(node: Any, indptr: Nodes, neighbours: Nodes) -> float:
                """Open a node, and return what that adds to the sum of the outbreaks."""
                is_open[node], added, root = True, values[node], node
                for arc in range(indptr[node], indptr[node + 1]):
                    if is_open[neighbours[arc]]:
                        other = _find(parents, neighbours[arc])
                        if other != root:
                            added += sizes[root] * joined_values[other]
                            added += sizes[other] * joined_values[root]
                            if sizes[other] > sizes[root]:
                                root, other = other, root
                            parents[other] = root
                            sizes[root] += sizes[other]
                            joined_values[root] += joined_values[other]
                return added

            for node in range(nodes):
                parents[node], sizes[node], joined_values[node] = node, 1, values[node]
                is_open[node] = False
            shared_sum = 0.0
            for node in range(nodes):
                if not is_listed[node]:
                    shared_sum += opened(np.uint32(node), indptr, neighbours)
            for node in range(nodes):
                all_parents[0, node], all_sizes[0, node] = parents[node], sizes[node]
                all_values[0, node] = joined_values[node]

            for number in range(len(starts) - 1):
                order = members[starts[number] : starts[number + 1]]
                for node in range(nodes):
                    parents[node], sizes[node] = all_parents[0, node], all_sizes[0, node]
                    joined_values[node] = all_values[0, node]
                for node in listed[:listed_count]:
                    is_open[node] = False
                for node in order:
                    order_of[node] = number
                total = shared_sum
                for node in listed[:listed_count]:
                    if order_of[node] != number:
                        total += opened(node, indptr, neighbours)
                for k in range(len(order), -1, -1):
                    sums[starts[number] + number + k] += total
                    if k:
                        total += opened(order[k - 1], indptr, neighbours)

    return sums_by_prefix
