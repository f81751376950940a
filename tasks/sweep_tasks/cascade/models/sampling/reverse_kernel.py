"""The compiled loop that draws reverse-reachable sets.

It finds live arcs by geometric jumps, so its cost grows with the live arcs and not with all arcs.
Where probabilities differ, it jumps at the largest, and then keeps an arc with the chance that its
own probability bears to that. It stops early when the buffers could overflow.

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
from numba import float64, int64, uint32, uint64
from numba.cpython.unsafe.numbers import leading_zeros
from numba.types import UniTuple
from numpy.typing import NDArray

from sweep_tasks.cascade.arrays import Kernel, named_tuple_type
from sweep_tasks.cascade.models.sampling.buffers import BUFFERS_TYPE, Buffers
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes
from sweep_tasks.numerics.simd import GENERATOR, kernel, prefetch, readonly

# Most searches are short and narrow, so one at a time would leave the processor waiting for memory.
# This many share one queue, each in a *lane*. A node's `seen_by` has a bit for each.
LANES = 32
# An entry of the queue is node << _NODE_SHIFT | _LISTED if it is listed | lane. That leaves room
# for 67 million nodes, which is more than a graph may have.
_LISTED, _NODE_SHIFT = LANES, 6
WAVE = 256  # The sources of live arcs are looked up once there are this many.
_THINNING = 4  # Each time that a large set doubles, one in this many goes on.
# All that a search reads of a node, side by side so that it costs one fetch from memory.
NODE_RECORD = np.dtype(
    [("first_arc", "u4"), ("mean_gap", "f4"), ("role", "f4"), ("seen_by", "u4")], align=True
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


class Search(NamedTuple):
    """The graph and the work space of reverse searches."""

    records: NDArray[Any]  # (nodes + 1,) of NODE_RECORD. The last one counts the batches.
    sources: Nodes  # By arc. The arcs into a node lie together, from its `first_arc`.
    # By arc, or empty if the arcs into a node are all alike. It has the chance to keep each arc
    # or, with `one_per_target`, the end of each arc's interval of [0, 1).
    by_arc: Floats
    queue: Nodes  # (LANES * nodes + 1,)
    live: Integers  # (WAVE + the largest in-degree,): each is arc << _NODE_SHIFT | lane.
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
_SEARCH_TYPE = named_tuple_type(
    Search,
    records=numba.from_dtype(NODE_RECORD)[::1],
    sources=readonly(uint32),
    by_arc=readonly(float64),
    queue=uint32[::1],
    live=int64[::1],
    recovery_gap=float64,
    spells=numba.from_dtype(SPELL_RECORD)[::1],
    delayed=uint32[::1],
)
_RECORD_BYTES = NODE_RECORD.itemsize


@cache
def reverse_kernel(one_per_target: bool, lasting: bool = False) -> Kernel:
    """Return the sampler for arcs that are live independently, or one per target.

    With `lasting`, an arc is live if it succeeds within its source's infectious period, and takes
    as many rounds as it has trials. Jumps cannot find such arcs, so each one is tried. That needs
    notes by node, and so the searches run one at a time.
    """
    most_lanes = 1 if lasting else LANES

    @kernel(
        UniTuple(int64, 3)(_SEARCH_TYPE, GENERATOR, _REQUEST_TYPE, BUFFERS_TYPE),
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
        # By lane: the nodes that it has met and listed, its weight, the size at which it is thinned
        # next, and where its members go.
        sizes, listed = np.empty(LANES, np.int64), np.empty(LANES, np.int64)
        weight_of, size_limits = np.empty(LANES, np.int64), np.empty(LANES, np.int64)
        cursors, first_clocks = np.empty(LANES, np.int64), np.empty(LANES, np.float64)
        done = elements = used = 0
        while done < len(roots) and used + LANES < len(lengths):
            # A search's trials form one sequence, and a *clock* runs down to the next success. So
            # it takes one random number per live arc, and none for a node that has no live arc.
            lanes, clock = 0, 0.0
            while done < len(roots) and lanes < most_lanes:
                root, clock = roots[done], rng.standard_exponential()
                prefetch(records, roots[min(done + 8, len(roots) - 1)] * _RECORD_BYTES)
                role = records[root].role
                if (
                    not (one_per_target or lasting)
                    and repeats[done] > 1
                    and (role == 0 or role == 1)
                ):
                    # Pass over all the sets in which no arc into the root is live.
                    arcs = records[root + 1].first_arc - records[root].first_arc
                    per_set = arcs / float64(records[root].mean_gap)
                    lonely = int64(min(clock / max(per_set, 1e-300), repeats[done]))
                    clock = max(clock - lonely * per_set, 0.0)
                    solo_weights[root] += lonely * int64(role)
                    searches[0, 0, 1] += lonely
                    repeats[done] -= lonely
                if repeats[done]:
                    repeats[done] -= 1
                    queue[lanes], first_clocks[lanes] = root << _NODE_SHIFT | lanes, clock
                    sizes[lanes], listed[lanes], weight_of[lanes] = 1, 0, 1
                    size_limits[lanes] = largest_whole
                    records[root].seen_by |= 1 << lanes
                    lanes += 1
                done += not repeats[done]

            records[nodes].seen_by += 1
            batch, delayed_count = records[nodes].seen_by, 0
            head, tail, end_of_round, rounds_left = uint64(0), uint64(lanes), uint64(0), rounds + 1
            covered = thinned = ended = 0  # Each has a bit per lane.
            while head < tail:
                if head == end_of_round:
                    end_of_round, rounds_left = tail, rounds_left - 1
                for lane in range(lanes if heaviest != 1 else 0):
                    weight = weight_of[lane]
                    if (
                        sizes[lane] > size_limits[lane]
                        and weight != heaviest
                        and not ended >> lane & 1
                    ):
                        heavier = min(_THINNING * weight, heaviest)
                        weight_of[lane] = heavier if rng.random() * heavier < weight else 0
                        size_limits[lane] *= 2
                        thinned |= 1 << lane
                        ended |= int64(not weight_of[lane]) << lane
                # A wave has three stages. Each starts to fetch what the next one reads, so that the
                # waits for memory overlap. First, nodes play their roles and draw their live arcs.
                live_arcs = 0
                while head < end_of_round and live_arcs < WAVE:
                    place, head = head, head + uint64(1)
                    node, lane = (
                        uint64(queue[place] >> _NODE_SHIFT),
                        int64(queue[place]) & LANES - 1,
                    )
                    if ended >> lane & 1:
                        continue
                    if place < uint64(lanes):
                        clock = first_clocks[lane]
                    role = records[node].role
                    if role == 1 or (role != 0 and rng.random() < abs(role)):
                        queue[place] |= _LISTED
                        listed[uint64(lane)] += 1
                        covered |= int64(role < 0) << lane
                        ended |= covered
                    arc = int64(records[node].first_arc)
                    stop = int64(records[node + uint64(1)].first_arc)
                    if not rounds_left:
                        continue
                    if one_per_target:
                        drawn = rng.random()
                        if len(by_arc):
                            arc += np.searchsorted(by_arc[arc:stop], drawn, side="right")
                        else:
                            arc += int64(drawn * (stop - arc))
                        prefetch(sources, 4 * arc)
                        live[live_arcs] = arc << _NODE_SHIFT | lane
                        live_arcs += arc < stop
                        continue
                    mean_gap = float64(records[node].mean_gap)
                    if lasting:
                        for tried in range(arc, stop):
                            if records[sources[tried]].seen_by:
                                continue
                            spell = spells[sources[tried]]
                            if spell.drawn_in != batch:
                                spell.period = int64(rng.standard_exponential() * recovery_gap) + 1
                                spell.drawn_in, spell.rounds_left = batch, -1
                            gap = by_arc[tried] if len(by_arc) else mean_gap
                            failures = rng.standard_exponential() * gap
                            if failures >= min(spell.period, rounds_left):
                                continue
                            if failures < 1 or rounds > _MOST_TIMED_ROUNDS:
                                live[uint64(live_arcs)] = tried << _NODE_SHIFT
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
                            live[uint64(live_arcs)] = arc << _NODE_SHIFT | lane
                            live_arcs += 1
                        arc += 1
                        clock = rng.standard_exponential()
                    clock = max(clock - (stop - arc) / mean_gap, 0.0)
                for position in range(live_arcs):  # Second, each arc gives way to its source.
                    found = int64(sources[uint64(live[position] >> _NODE_SHIFT)])
                    live[position] = found << _NODE_SHIFT | live[position] & LANES - 1
                    prefetch(records, found * _RECORD_BYTES)
                for position in range(live_arcs):  # Third, the new sources join the queue.
                    entry = queue[tail] = live[position]
                    record, lane = records[uint64(entry >> _NODE_SHIFT)], entry & LANES - 1
                    is_new = ~record.seen_by >> lane & 1  # Adding it avoids a branch.
                    record.seen_by |= 1 << lane
                    sizes[uint64(lane)] += is_new
                    tail += uint64(is_new)
                # Delayed sources join when their round comes. Rounds in which none does are passed.
                while lasting and delayed_count and head == end_of_round and not ended:
                    still_delayed, next_arrival = 0, 0
                    for position in range(delayed_count):
                        source = delayed[position]
                        if records[source].seen_by:
                            continue
                        if spells[source].rounds_left == rounds_left - 1:
                            queue[tail], records[source].seen_by = source << _NODE_SHIFT, 1
                            tail += uint64(1)
                            sizes[0] += 1
                        else:
                            delayed[still_delayed] = source
                            still_delayed += 1
                            next_arrival = max(next_arrival, spells[source].rounds_left)
                    delayed_count = still_delayed
                    if head < tail:
                        break
                    rounds_left = next_arrival + 1

            # Count each search, and make room for the members of those that become elements.
            kept = 0
            for lane in range(lanes):
                root, weight = queue[lane] >> _NODE_SHIFT, weight_of[lane]
                is_thinned, is_covered = thinned >> lane & 1, covered >> lane & 1
                searches[is_thinned, is_covered, 64 - leading_zeros(sizes[lane])] += 1
                if is_covered:
                    active_weights[root] += weight
                elif listed[lane] == 1 and queue[lane] & _LISTED and not is_thinned:
                    solo_weights[root] += 1
                elif listed[lane] and weight:
                    lengths[elements], weights[elements] = listed[lane], weight
                    roots_of[elements], cursors[lane] = root, used
                    elements, used, kept = elements + 1, used + listed[lane], kept | 1 << lane
            for place in range(tail):
                node, lane = uint64(queue[place] >> _NODE_SHIFT), int64(queue[place]) & LANES - 1
                records[node].seen_by = 0
                is_member = kept >> lane & int64(queue[place] & _LISTED != 0)
                members[uint64(cursors[uint64(lane)] if is_member else used)] = (
                    node  # That place is spare.
                )
                cursors[uint64(lane)] += is_member
        return done, elements, used

    return reverse_reachable_sets
