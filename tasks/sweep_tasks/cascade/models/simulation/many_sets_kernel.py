"""The compiled loop that scores many seed sets at once, one simulation at a time.

Each node has one bit per seed set, which says that this set reaches it. A seed starts with the bits
of the sets that hold it, and bits flow along the live arcs until nothing changes:

    reachers[target] |= reachers[source]    for every live arc

Counting each set's bit over all nodes then gives the size of its cascade. One OR serves all the
sets, so sets whose cascades overlap, as those of a front do, cost little more than one does.
`spread_kernel` makes the opposite choice: a bit per simulation, and one set at a time. It also
works out which arcs are live.
"""

from functools import cache

import numba
import numpy as np
from numba import boolean, float64, int8, int32, int64, uint32, uint64, void
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from sweep_tasks.cascade.arrays import CACHE_LINE, MOST_IN_A_BYTE, Counts, Kernel, Sizes, Words
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes
from sweep_tasks.numerics.simd import (
    any_lane,
    convert,
    full,
    kernel,
    load,
    load_bits,
    load_from,
    nonzero_lanes,
    prefetch,
    readonly,
    store,
    where,
)

# A kernel's *width* is the number of 64-bit words on each node. It must be a power of two, as LLVM
# would pad the vector to one. Each width is compiled separately, so there are only two.
WIDTHS = (4, 16)
MOST_SETS = 64 * max(WIDTHS)
ARCS_AT_ONCE = 16  # The arcs that one vector tests for being live.
ENDLESS = -1  # In place of a number of rounds.
_PART = 128  # The sets that one vector counts.
_WAVE = 64  # The nodes that leave the queue together.
_NODES_AHEAD = 16  # How far ahead the counting fetches.
_LINES_OF_ARCS = 4  # The cache lines of `live` that are fetched for a node. They hold 32 arcs.


@numba.njit(inline="always")
def _empty_tallies(tallies: NDArray[np.int8], counts: Counts, block: int, parts: int) -> None:
    """Add a block's one-byte tallies to its `counts`, and clear them. Both are (blocks, sets)."""
    for part in range(block * parts, (block + 1) * parts):
        store(counts, part, load(counts, part, _PART) + convert(load(tallies, part, _PART), int32))
        store(tallies, part, full(int8(0), _PART))


@cache
def reach_kernel(width: int, with_values: bool) -> Kernel:
    """Return the kernel for up to 64 * `width` seed sets."""
    graph_types = (readonly(int64), readonly(uint32), readonly(uint64), readonly(uint32))
    seed_types = (readonly(uint32), readonly(uint64, 2), readonly(uint64))
    work_types = (uint64[:, ::1], uint64[:, ::1])
    count_type = (float64 if with_values else int32)[:, :, ::1]

    @kernel(
        void(*graph_types, readonly(float64), *seed_types, int64, *work_types, count_type),
        width,
        with_values,
    )
    def reach(
        indptr: Integers,
        indices: Nodes,
        live: Words,
        block_of: Nodes,
        value: Floats,
        seeds: Nodes,
        holders: Words,
        seeded_in: Words,
        rounds: int,
        reachers: Words,
        senders: Words,
        counts: Sizes,
    ) -> None:
        """Count the nodes that each seed set reaches in each block, for up to 64 simulations.

        Args:
            indptr, indices: Those of the `Graph`.
            live: (arcs + ARCS_AT_ONCE,). Bit s says that the arc is live in simulation s.
            block_of: (nodes,). Each node's block.
            value: (nodes,). What each node counts for. It is read only `with_values`.
            seeds: The nodes that are in any of the sets, once each.
            holders: (seeds, width). A bit for each set that holds this seed.
            seeded_in: (seeds,). A bit for each simulation in which this seed takes part.
            rounds: The most rounds, or ENDLESS.
            reachers: (nodes, width). Work space, which is all zeros before and after.
            senders: The bits that nodes pass on. With `rounds` it is work space like `reachers`,
                for their bits as they were when the round began. Otherwise it is `reachers`.
            counts: (simulations, blocks, 64 * width). The result is added to it.
        """
        nodes, parts, no_sets = len(block_of), width * 64 // _PART, full(uint64(0), width)
        node_bytes, in_rounds = 8 * width, rounds != ENDLESS
        # A ring buffer of the nodes that have bits to pass on. Each may wait for two rounds.
        last_slot = 2 * nodes if in_rounds else nodes
        is_queued, queue = np.zeros(nodes, boolean), np.empty(last_slot + 1, np.uint32)
        # The nodes that any set has reached. Stage 4 writes past them, and counting reads ahead.
        touched = np.zeros(nodes + 1 + _NODES_AHEAD, np.uint32)
        # The nodes of the current wave, and the two ends of their live arcs.
        wave = np.empty(_WAVE, np.uint32)
        most_arcs = 0
        for node in range(nodes):
            most_arcs = max(most_arcs, min(_WAVE * (indptr[node + 1] - indptr[node]), len(indices)))
        targets, sources = np.empty(most_arcs, np.uint32), np.empty(most_arcs, np.uint32)
        tallies = np.zeros(counts.shape[1:], np.int8)
        # By block. It runs on across simulations, which only empties some tallies early.
        tallied_nodes = np.zeros(counts.shape[1], np.int64)

        for simulation in range(len(counts)):
            simulation_bit, touches = uint64(1) << uint64(simulation), 0
            for position, seed in enumerate(seeds):
                if seeded_in[position] & simulation_bit:
                    store(reachers, seed, load(holders, position, width))
                    queue[touches], touched[touches], is_queued[seed] = seed, seed, True
                    touches += 1
            head, tail, end_of_round, rounds_left = 0, touches, 0, rounds

            # Nodes go through four stages in waves. Each stage starts to fetch what the next one
            # reads, so that the waits for memory overlap.
            while head != tail:
                if not in_rounds:
                    end_of_round = tail
                elif head == end_of_round:  # All the nodes in the queue make up the next round.
                    while end_of_round != tail:
                        node = queue[end_of_round]
                        end_of_round = end_of_round + 1 if end_of_round < last_slot else 0
                        store(senders, node, load(reachers, node, width))
                        is_queued[node] = False
                    if not rounds_left:
                        break
                    rounds_left -= 1
                # 1. Take a wave of nodes from the queue.
                wave_size = live_arcs = 0
                while head != end_of_round and wave_size < _WAVE:
                    node = wave[wave_size] = queue[head]
                    head = head + 1 if head < last_slot else 0
                    wave_size += 1
                    if not in_rounds:
                        is_queued[node] = False
                    for line in range(_LINES_OF_ARCS):
                        prefetch(live, indptr[node] * 8 + CACHE_LINE * line)
                # 2. List their live arcs. For now, `targets` holds the arcs' numbers.
                for node in wave[:wave_size]:
                    stop = indptr[node + 1]
                    for first_arc in range(indptr[node], stop, ARCS_AT_ONCE):
                        is_live = load_from(live, first_arc, ARCS_AT_ONCE) & simulation_bit
                        # The last vector may run on into the next node's arcs.
                        own_lanes = (1 << min(stop - first_arc, ARCS_AT_ONCE)) - 1
                        live_lanes = nonzero_lanes(is_live) & own_lanes
                        while live_lanes:
                            targets[live_arcs] = first_arc + trailing_zeros(live_lanes)
                            sources[live_arcs] = node
                            prefetch(indices, targets[live_arcs] * 4)
                            live_arcs += 1
                            live_lanes &= live_lanes - 1  # Clears the lowest bit.
                # 3. Replace each arc's number by its target.
                for position in range(live_arcs):
                    targets[position] = indices[targets[position]]
                    for offset in range(0, node_bytes, CACHE_LINE):
                        prefetch(reachers, targets[position] * node_bytes + offset)
                        prefetch(senders, sources[position] * node_bytes + offset)
                # 4. Pass the bits along, and queue each target that gains any.
                for position in range(live_arcs):
                    target = uint64(targets[position])
                    arriving = load(senders, sources[position], width)
                    before = load(reachers, target, width)
                    store(reachers, target, before | arriving)
                    # The target is always written to the end of both lists, and a list grows by 0
                    # or 1. Adding the tests avoids branches that the CPU could not predict.
                    touched[touches], queue[tail] = target, target
                    touches += not any_lane(before)
                    gained = arriving ^ (arriving & before)
                    joins_queue = any_lane(gained) & (not is_queued[target])
                    is_queued[target] |= joins_queue
                    tail = tail + joins_queue if tail + joins_queue <= last_slot else 0

            # Count each set's nodes, and clear `reachers`. A tally has one byte per set, so that a
            # vector holds many, and is emptied into the counts before it can overflow.
            own_counts = counts[simulation]
            for position in range(touches):
                for offset in range(0, node_bytes, CACHE_LINE):
                    prefetch(reachers, touched[position + _NODES_AHEAD] * node_bytes + offset)
                node = touched[position]
                block = block_of[node]
                if with_values:
                    for word in range(width if value[node] else 0):
                        so_far = load(own_counts, block * width + word, 64)
                        reaches = load_bits(reachers, node * width + word, 64)
                        gained = where(reaches, so_far + value[node], so_far)
                        store(own_counts, block * width + word, gained)
                else:
                    for part in range(parts):
                        tally = load(tallies, block * parts + part, _PART)
                        reaches_node = load_bits(reachers, node * parts + part, _PART)
                        store(tallies, block * parts + part, where(reaches_node, tally + 1, tally))
                    tallied_nodes[block] += 1
                    if tallied_nodes[block] % MOST_IN_A_BYTE == 0:
                        _empty_tallies(tallies, own_counts, block, parts)
                store(reachers, node, no_sets)
            if not with_values:
                for block in range(len(tallied_nodes)):
                    _empty_tallies(tallies, own_counts, block, parts)

    return reach
