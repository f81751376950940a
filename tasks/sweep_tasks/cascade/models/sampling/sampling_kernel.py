"""The compiled loops that write the elements of a `Sample`.

Both samplers find live arcs by geometric jumps, so their cost grows with the live arcs and not with
all arcs. Where probabilities differ, they jump at the largest, and then keep an arc with the chance
that its own probability bears to that. Both stop early when the buffers could overflow.

A reverse search gives each node a *role*, which is a chance with a sign:

    +c  With chance c, the node is listed. That is for one that could be chosen, and takes part.
    -c  With chance c, the search stops, and the set counts as covered. That is for an active node.

Above the percolation threshold many reverse sets are huge, and alike. They are *thinned*: a search
that outgrows a size goes on only by chance, and its set then weighs 1 / that chance.
"""

from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import float64, int64, uint32, uint64, void
from numba.cpython.unsafe.numbers import leading_zeros
from numba.types import UniTuple
from numpy.typing import NDArray

from sweep_tasks.cascade.arrays import Kernel, named_tuple_type
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes
from sweep_tasks.numerics.simd import GENERATOR, kernel, prefetch, readonly

NO_ROOT = 2**32 - 1
SIZE_CLASSES = 33  # Class c has the sizes from 2^(c - 1) up to 2^c - 1.
WAVE = 256  # A search looks up the sources of its live arcs once it has this many.
_THINNING = 4  # Each time that a large set doubles, one in this many goes on.
# All that a search reads of a node, side by side so that it costs one fetch from memory.
NODE_RECORD = np.dtype(
    [("first_arc", "u4"), ("mean_gap", "f4"), ("role", "f4"), ("last_seen_in", "u4")], align=True
)
# Under SIR, what a search knows of a node that could infect one of its members. `rounds_left` is
# the most that the search will have left on reaching it, or -1 if it is not on its way there.
SPELL_RECORD = np.dtype([("drawn_in", "u4"), ("period", "f4"), ("rounds_left", "i4")], align=True)
_MOST_TIMED_ROUNDS = 2**31 - 1  # More than this stand for no limit.


class Request(NamedTuple):
    """The reverse-reachable sets that are wanted."""

    roots: Nodes
    repeats: Integers  # The sets that each root still needs. The sampler counts them down.
    rounds: int  # How many steps back a search goes.
    largest_whole: int  # A search that has more nodes than this is thinned.
    heaviest: int  # Thinning ends at this weight. With 0, no larger set is kept at all.


class Buffers(NamedTuple):
    """Where a sampler writes. The names are those of a `Sample`."""

    solo_weights: Integers
    active_weights: Integers
    lengths: Nodes  # The number of nodes in each element.
    weights: Integers
    roots: Nodes
    members: Nodes  # It has room for all nodes, and more.
    # The number of reverse searches, with shape (2, 2, SIZE_CLASSES): by whether they were thinned,
    # by whether they stopped at an active node, and by the size that they had reached.
    searches: Integers


class Search(NamedTuple):
    """The graph and the work space of reverse searches."""

    records: NDArray[Any]  # (nodes + 1,) of NODE_RECORD. The last one counts the searches.
    sources: Nodes  # By arc. The arcs into a node lie together, from its `first_arc`.
    # By arc, or empty if the arcs into a node are all alike. It has the chance to keep each arc
    # or, with `one_per_target`, the end of each arc's interval of [0, 1).
    by_arc: Floats
    queue: Nodes  # (nodes + 1,)
    live: Nodes  # (WAVE + the largest in-degree,)
    # The rest is for `lasting` infections, where `by_arc` has each arc's mean gap.
    recovery_gap: float  # The mean gap of recovery.
    spells: NDArray[Any]  # (nodes,) of SPELL_RECORD.
    delayed: Nodes  # (nodes,): the sources that the search is on its way to.


_REQUEST_TYPE = named_tuple_type(
    Request,
    roots=uint32[::1],
    repeats=int64[::1],
    rounds=int64,
    largest_whole=int64,
    heaviest=int64,
)
_BUFFERS_TYPE = named_tuple_type(
    Buffers,
    solo_weights=int64[::1],
    active_weights=int64[::1],
    lengths=uint32[::1],
    weights=int64[::1],
    roots=uint32[::1],
    members=uint32[::1],
    searches=int64[:, :, ::1],
)
_SEARCH_TYPE = named_tuple_type(
    Search,
    records=numba.from_dtype(NODE_RECORD)[::1],
    sources=readonly(uint32),
    by_arc=readonly(float64),
    queue=uint32[::1],
    live=uint32[::1],
    recovery_gap=float64,
    spells=numba.from_dtype(SPELL_RECORD)[::1],
    delayed=uint32[::1],
)
_RECORD_BYTES = NODE_RECORD.itemsize


@cache
def reverse_kernel(one_per_target: bool, lasting: bool = False) -> Kernel:
    """Return the sampler for arcs that are live independently, or one per target.

    With `lasting`, an arc is live if it succeeds within its source's infectious period, and takes
    as many rounds as it has trials. Jumps cannot find such arcs, so each one is tried.
    """

    @kernel(
        UniTuple(int64, 3)(_SEARCH_TYPE, GENERATOR, _REQUEST_TYPE, _BUFFERS_TYPE),
        one_per_target,
        lasting,
    )
    def reverse_reachable_sets(
        search: Search, rng: np.random.Generator, request: Request, buffers: Buffers
    ) -> tuple[int, int, int]:
        """Search backwards from each root over live arcs, a round at a time.

        The result is the number of roots finished, and those of the elements and members written.
        """
        records, sources, by_arc, queue, live, recovery_gap, spells, delayed = search
        roots, repeats, rounds, largest_whole, heaviest = request
        solo_weights, active_weights, lengths, weights, roots_of, members, searches = buffers
        nodes = len(records) - 1
        serial = records[nodes].last_seen_in
        done = elements = used = 0
        # The trials of all arcs form one sequence, and `clock` runs down to the next success. So it
        # takes one random number per live arc, and none for a node that has no live arc.
        clock = rng.standard_exponential()
        while done < len(roots) and used + nodes < len(members):
            root = roots[done]
            prefetch(records, roots[min(done + 2, len(roots) - 1)] * _RECORD_BYTES)
            role = records[root].role
            if not (one_per_target or lasting) and repeats[done] > 1 and (role == 0 or role == 1):
                # Pass over all the sets in which no arc into the root is live.
                arcs = records[root + 1].first_arc - records[root].first_arc
                per_set = arcs / float64(records[root].mean_gap)
                lonely = int64(min(clock / max(per_set, 1e-300), repeats[done]))
                clock = max(clock - lonely * per_set, 0.0)
                solo_weights[root] += lonely * int64(role)
                searches[0, 0, 1] += lonely
                repeats[done] -= lonely
            if not repeats[done]:
                done += 1
                continue
            repeats[done] -= 1
            done += not repeats[done]

            serial += 1
            delayed_count = 0
            queue[0], records[root].last_seen_in = root, serial
            head, tail, end_of_round, rounds_left = uint64(0), uint64(1), uint64(0), rounds + 1
            end, weight, size_limit, is_thinned, is_covered = used, 1, largest_whole, False, False
            while head < tail and not is_covered:
                if head == end_of_round:
                    end_of_round, rounds_left = tail, rounds_left - 1
                if int64(tail) > size_limit and weight != heaviest:
                    heavier = min(_THINNING * weight, heaviest)
                    weight = heavier if rng.random() * heavier < weight else 0
                    size_limit, is_thinned = 2 * size_limit, True
                    if not weight:
                        break
                # A wave has three stages. Each starts to fetch what the next one reads, so that the
                # waits for memory overlap. First, nodes play their roles and draw their live arcs.
                live_arcs = 0
                while head < end_of_round and live_arcs < WAVE:
                    node = queue[head]
                    head += uint64(1)
                    role = records[node].role
                    if role == 1 or (role != 0 and rng.random() < abs(role)):
                        members[uint64(end)] = node
                        end += 1
                        is_covered |= role < 0
                    arc, stop = int64(records[node].first_arc), int64(records[node + 1].first_arc)
                    if not rounds_left:
                        continue
                    if one_per_target:
                        drawn = rng.random()
                        if len(by_arc):
                            arc += np.searchsorted(by_arc[arc:stop], drawn, side="right")
                        else:
                            arc += int64(drawn * (stop - arc))
                        live[live_arcs] = arc
                        live_arcs += arc < stop
                        continue
                    mean_gap = float64(records[node].mean_gap)
                    if lasting:
                        for tried in range(arc, stop):
                            if records[sources[tried]].last_seen_in == serial:
                                continue
                            spell = spells[sources[tried]]
                            if spell.drawn_in != serial:
                                spell.period = int64(rng.standard_exponential() * recovery_gap) + 1
                                spell.drawn_in, spell.rounds_left = serial, -1
                            gap = by_arc[tried] if len(by_arc) else mean_gap
                            failures = rng.standard_exponential() * gap
                            if failures >= min(spell.period, rounds_left):
                                continue
                            if failures < 1 or rounds > _MOST_TIMED_ROUNDS:
                                live[uint64(live_arcs)] = tried
                                live_arcs += 1
                            else:
                                delayed[delayed_count] = sources[tried]
                                delayed_count += spell.rounds_left < 0
                                left_then = rounds_left - int64(failures) - 1
                                spell.rounds_left = max(spell.rounds_left, left_then)
                        continue
                    while clock * mean_gap < stop - arc:  # False for NaN, which p = 0 can give.
                        arc += int64(clock * mean_gap)
                        if not len(by_arc) or rng.random() < by_arc[arc]:
                            prefetch(sources, 4 * arc)
                            live[uint64(live_arcs)] = arc
                            live_arcs += 1
                        arc += 1
                        clock = rng.standard_exponential()
                    clock = max(clock - (stop - arc) / mean_gap, 0.0)
                for position in range(live_arcs):  # Second, each arc gives way to its source.
                    live[position] = sources[live[position]]
                    prefetch(records, live[position] * _RECORD_BYTES)
                for position in range(live_arcs):  # Third, the new sources join the queue.
                    source = queue[tail] = live[position]
                    tail += uint64(records[source].last_seen_in != serial)  # This avoids a branch.
                    records[source].last_seen_in = serial
                # Delayed sources join when their round comes. Rounds in which none does are passed.
                while lasting and delayed_count and head == end_of_round:
                    still_delayed, next_arrival = 0, 0
                    for position in range(delayed_count):
                        source = delayed[position]
                        if records[source].last_seen_in == serial:
                            continue
                        if spells[source].rounds_left == rounds_left - 1:
                            queue[tail], records[source].last_seen_in = source, serial
                            tail += uint64(1)
                        else:
                            delayed[still_delayed] = source
                            still_delayed += 1
                            next_arrival = max(next_arrival, spells[source].rounds_left)
                    delayed_count = still_delayed
                    if head < tail:
                        break
                    rounds_left = next_arrival + 1

            searches[int64(is_thinned), int64(is_covered), 64 - leading_zeros(int64(tail))] += 1
            if is_covered:
                active_weights[root] += weight
            elif end == used + 1 and members[used] == root and not is_thinned:
                solo_weights[root] += 1
            elif end > used and weight:
                lengths[elements], weights[elements], roots_of[elements] = end - used, weight, root
                elements, used = elements + 1, end
        records[nodes].last_seen_in = serial
        return done, elements, used

    return reverse_reachable_sets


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

    @kernel(UniTuple(int64, 3)(GENERATOR, *edge_types, int64, _BUFFERS_TYPE))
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
        while done < cascades and used + nodes < len(members):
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


@cache
def transpose_kernel() -> Kernel:
    @kernel(void(readonly(int64), readonly(uint32), readonly(uint32), int64[::1], uint32[::1]))
    def transpose(
        starts: Integers, members: Nodes, order: Nodes, node_starts: Integers, lists: Nodes
    ) -> None:
        """Fill the last two arrays as `transposed` says. `node_starts` has nodes + 2 zeros.

        A node's start is first written one place late, where it serves as a cursor. That ends at
        the start of the next node, which belongs there.
        """
        for node in members:
            node_starts[node + 2] += 1
        for place in range(2, len(node_starts)):
            node_starts[place] += node_starts[place - 1]
        last = uint64(len(members) - 1)
        for new_number, old_number in enumerate(order):
            for position in range(uint64(starts[old_number]), uint64(starts[old_number + 1])):
                prefetch(node_starts, 8 * members[min(position + uint64(16), last)] + 8)
                cursor = members[position] + uint64(1)
                lists[uint64(node_starts[cursor])] = new_number
                node_starts[cursor] += 1

    return transpose
