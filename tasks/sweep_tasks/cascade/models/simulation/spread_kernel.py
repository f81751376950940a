"""The compiled loops that run many simulations of one seed set at once.

An arc is *live* in a simulation if it would pass activity on, and a cascade is the set of nodes
that the seeds reach over live arcs. Each node has one bit per simulation, packed into *words* of 64
bits, so one AND or OR acts on 64 simulations. A *vector* holds several words, one in each of its
*lanes*.

    grow_kernel     Spreads new seeds through a batch of simulations, to the end or for one round.
    count_kernel    Adds up, for each simulation, the nodes that this activated.
    value_kernel    Adds up their values instead.
    live_kernel     Writes out which arcs are live, for `many_sets_kernel`.
    rounds_kernel   Spreads seeds round by round, in order to count activation attempts.

`indptr` and `indices` are those of a `Graph`. `trials_kernel` decides which arcs are live, and says
what `chances` and `one_per_target` are.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import boolean, float64, int8, int32, int64, uint32, uint64, void
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.types import UniTuple

from sweep_tasks.cascade.arrays import (
    CACHE_LINE,
    MOST_IN_A_BYTE,
    Chances,
    Counts,
    Flags,
    Kernel,
    Unsigned,
    Words,
    named_tuple_type,
)
from sweep_tasks.cascade.models.simulation.trials_kernel import (
    ARC_LANES,
    ARC_STRIDE,
    live_by_arc,
    live_by_word,
    offsets_of_lanes,
    succeed,
)
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes
from sweep_tasks.numerics.simd import (
    any_lane,
    convert,
    count_bits,
    full,
    kernel,
    load,
    load_bits,
    nonzero_lanes,
    prefetch,
    readonly,
    store,
    where,
)

WORDS = 16  # On each node, so that a batch has 1,024 simulations.
NARROW_WORDS = 4  # For a few simulations on a large graph, where memory counts.
ROUND_WORDS = 2  # On each node in `rounds_kernel`: enough for Cunegatti et al.'s 100 simulations.
_FEW_WORDS = 5  # A node that is newly active in no more words than this uses a lane per arc.
_ARC_BYTES = 4  # In `indices` and in `chances`.
_NODES_AHEAD = 3  # How far ahead in its queue `grow` fetches arcs.
_ARCS_AHEAD = 8  # How far ahead `grow` fetches the state of targets.
_COUNTED_AT_ONCE = 256  # The simulations that one vector counts.
_ARC_TYPES = (readonly(int64), readonly(uint32), readonly(uint32))  # indptr, indices, chances.
_CHANGE_TYPES = (readonly(uint32), readonly(uint64, 2), readonly(uint64, 2))


class Batch(NamedTuple):
    """The state of a batch of simulations. Bit b of word w stands for simulation 64 * w + b."""

    inactive: Words  # (nodes, words): the simulations in which a node is not active.
    pending: Words  # (nodes, words): those in which it is active, but has not tried its arcs yet.
    queue: Nodes  # (nodes + 1,): a ring buffer of the nodes that have pending bits.
    is_queued: Flags  # (nodes,)
    changed: Nodes  # (nodes,): the nodes that the latest call of `grow` activated anywhere.
    is_changed: Flags  # (nodes,): whether a node is listed there. It is cleared after the call.
    inactive_before: Words  # (nodes, words): row i is `inactive[changed[i]]` before that call.


_BATCH_TYPE = named_tuple_type(
    Batch,
    inactive=uint64[:, ::1],
    pending=uint64[:, ::1],
    queue=uint32[::1],
    is_queued=boolean[::1],
    changed=uint32[::1],
    is_changed=boolean[::1],
    inactive_before=uint64[:, ::1],
)


@cache
def grow_kernel(one_per_target: bool, words: int) -> Kernel:
    node_bytes = 8 * words
    seed_types = (readonly(uint32), readonly(uint64, 2))

    @kernel(
        int64(*_ARC_TYPES, readonly(uint64), _BATCH_TYPE, *seed_types, int64, boolean),
        one_per_target,
        words,
    )
    def grow(
        indptr: Integers,
        indices: Nodes,
        chances: Chances,
        keys: Words,
        batch: Batch,
        seeds: Nodes,
        seeded_in: Words,
        carried: int,
        to_the_end: bool,
    ) -> int:
        """Activate `seeds`, let activity spread, and return how many nodes `batch.changed` lists.

        Args:
            keys: (words,).
            seeded_in: (seeds, words). The simulations in which each seed takes part.
            carried: The result of the last call, if the nodes that it activated have not tried
                their arcs yet, and otherwise 0.
            to_the_end: Whether the nodes that this call activates try their arcs. If they do not,
                the call is one round.

        This is a breadth-first search. A node leaves the queue, and tries its arcs in all the
        simulations in which it is pending. A target that it activates becomes pending in those,
        and joins the queue, perhaps not for the first time.
        """
        inactive, pending = batch.inactive, batch.pending
        queue, is_queued = batch.queue, batch.is_queued
        changed, is_changed = batch.changed, batch.is_changed
        inactive_before = batch.inactive_before

        # This is a closure, because numba would count references to arrays that were arguments.
        def enqueue(node: int, tail: int, changes: int) -> tuple[int, int]:
            """Record and queue a node that is about to change. Return `tail` and `changes`."""
            if not is_changed[node]:
                is_changed[node] = True
                changed[changes] = node
                store(inactive_before, changes, load(inactive, node, words))
                changes += 1
            if to_the_end and not is_queued[node]:
                is_queued[node] = True
                queue[tail] = node
                tail = tail + 1 if tail + 1 < len(queue) else 0
            return tail, changes

        all_keys, no_bits = load(keys, 0, words), full(uint64(0), words)
        lane_offsets = offsets_of_lanes()
        pending_words = np.empty(words + 1, np.uint64)  # The positions of a node's nonzero words.
        live_by_lane = np.empty(ARC_LANES, np.uint64)
        last_arc = uint64(len(indices) - 1)
        head = tail = changes = 0
        for change in range(carried):
            node = queue[tail] = changed[change]
            store(pending, node, load(inactive_before, change, words) ^ load(inactive, node, words))
            is_queued[node] = True
            tail += 1
        for position, seed in enumerate(seeds):
            still_inactive = load(inactive, seed, words)
            reached = still_inactive & load(seeded_in, position, words)
            if any_lane(reached):
                tail, changes = enqueue(seed, tail, changes)
                store(inactive, seed, still_inactive ^ reached)
                if to_the_end:
                    store(pending, seed, load(pending, seed, words) | reached)

        while head != tail:
            node = queue[head]
            head = head + 1 if head + 1 < len(queue) else 0
            is_queued[node] = False
            # Start to fetch what later nodes will need: first where their arcs are, then those.
            waiting = tail - head if head <= tail else tail + len(queue) - head
            if waiting:
                far = head + min(2 * _NODES_AHEAD, waiting - 1)
                prefetch(indptr, 8 * queue[far if far < len(queue) else far - len(queue)])
                near = head + min(_NODES_AHEAD, waiting - 1)
                later = queue[near if near < len(queue) else near - len(queue)]
                for offset in range(0, node_bytes, CACHE_LINE):
                    prefetch(pending, later * node_bytes + offset)
                for offset in range(0, 3 * CACHE_LINE, CACHE_LINE):
                    prefetch(indices, indptr[later] * _ARC_BYTES + offset)
                    prefetch(chances, indptr[later] * _ARC_BYTES + offset)
            start, stop = uint64(indptr[node]), uint64(indptr[node + 1])
            word_count = 0
            for word in range(words):
                pending_words[word_count] = word
                word_count += pending[node, word] != 0  # Adding the test avoids a branch.

            if word_count <= _FEW_WORDS:
                # A lane per word would leave most lanes idle, so try several arcs in one word.
                for first_arc in range(start, stop, uint64(ARC_LANES)):
                    for position in range(word_count):
                        word = pending_words[position]
                        by_arc = full(pending[node, word], ARC_LANES)
                        live = live_by_arc(
                            by_arc, keys[word], first_arc, chances, lane_offsets, one_per_target
                        )
                        store(live_by_lane, 0, live)
                        # The last vector may run on into the next node's arcs.
                        own_lanes = (1 << min(int64(stop - first_arc), ARC_LANES)) - 1
                        live_lanes = nonzero_lanes(live) & own_lanes
                        while live_lanes:
                            lane = trailing_zeros(live_lanes)
                            live_lanes &= live_lanes - 1  # Clears the lowest bit.
                            target = indices[first_arc + uint64(lane)]
                            prefetch(pending, target * node_bytes + 8 * word)
                            prefetch(is_changed, target)
                            prefetch(is_queued, target)
                            activated = live_by_lane[lane] & inactive[target, word]
                            if activated:
                                tail, changes = enqueue(target, tail, changes)
                                inactive[target, word] ^= activated
                                if to_the_end:
                                    pending[target, word] |= activated
            else:
                # Try one arc at a time, in all words at once.
                newly_active = load(pending, node, words)
                for arc in range(start, stop):
                    later_target = indices[min(arc + uint64(_ARCS_AHEAD), last_arc)]
                    prefetch(inactive, later_target * node_bytes)
                    prefetch(inactive, later_target * node_bytes + CACHE_LINE)
                    target = indices[arc]
                    still_inactive = load(inactive, target, words)
                    trials = newly_active & still_inactive
                    if not any_lane(trials):
                        continue
                    reached = live_by_word(trials, all_keys, arc, chances, one_per_target)
                    if any_lane(reached):
                        tail, changes = enqueue(target, tail, changes)
                        store(inactive, target, still_inactive ^ reached)
                        if to_the_end:
                            store(pending, target, load(pending, target, words) | reached)
            store(pending, node, no_bits)

        for change in range(changes):
            is_changed[changed[change]] = False
        return changes

    return grow


@cache
def count_kernel(words: int) -> Kernel:
    parts = 64 * words // _COUNTED_AT_ONCE

    @kernel(void(*_CHANGE_TYPES, int32[::1]), words)
    def count(changed: Nodes, inactive_before: Words, inactive: Words, sizes: Counts) -> None:
        """Add to `sizes` how many nodes `grow` activated in each simulation of the batch.

        The other arguments are fields of the `Batch`, with `changed` cut to the length that `grow`
        returned. The counting is done in a vector with one byte per simulation, which is emptied
        into `sizes` before it can overflow.
        """
        for first in range(0, len(changed), MOST_IN_A_BYTE):
            for part in range(parts):
                gained = full(int8(0), _COUNTED_AT_ONCE)
                for change in range(first, min(first + MOST_IN_A_BYTE, len(changed))):
                    before = load_bits(inactive_before, change * parts + part, _COUNTED_AT_ONCE)
                    after = load_bits(inactive, changed[change] * parts + part, _COUNTED_AT_ONCE)
                    gained = where(before ^ after, gained + 1, gained)
                store(sizes, part, load(sizes, part, _COUNTED_AT_ONCE) + convert(gained, int32))

    return count


@cache
def value_kernel() -> Kernel:
    @kernel(void(*_CHANGE_TYPES, float64[::1], readonly(float64)))
    def add_values(
        changed: Nodes, inactive_before: Words, inactive: Words, sizes: Floats, value: Floats
    ) -> None:
        """Do what `count_kernel` does, but add each node's `value` in place of 1."""
        words = inactive.shape[1]
        for change, node in enumerate(changed):
            if value[node]:
                for word in range(words):
                    before = load_bits(inactive_before, change * words + word, 64)
                    after = load_bits(inactive, node * words + word, 64)
                    so_far = load(sizes, word, 64)
                    store(sizes, word, where(before ^ after, so_far + value[node], so_far))

    return add_values


@cache
def live_kernel(one_per_target: bool) -> Kernel:
    @kernel(void(readonly(uint32), uint64, int64, uint64[::1]), one_per_target)
    def find_live(chances: Chances, key: Unsigned, arcs: int, live: Words) -> None:
        """Set bit b of `live[arc]` if the arc is live in simulation b of the word with this key.

        It writes up to ARC_LANES entries past the last arc. `many_sets_kernel` reads further than
        that, and so sets the size of `live`.
        """
        lane_offsets, trials = offsets_of_lanes(), full(uint64(2**64 - 1), ARC_LANES)
        for first_arc in range(uint64(0), uint64(arcs), uint64(ARC_LANES)):
            found = live_by_arc(trials, key, first_arc, chances, lane_offsets, one_per_target)
            store(live, first_arc // uint64(ARC_LANES), found)

    return find_live


@cache
def attendance_kernel() -> Kernel:
    @kernel(void(readonly(uint32), readonly(uint32), readonly(uint64), uint64[:, ::1]))
    def keep_attending(seeds: Nodes, chances: Chances, keys: Words, seeded_in: Words) -> None:
        """Clear the bits of `seeded_in`, of shape (seeds, keys), in which a seed stays away.

        `chances` has an entry per seed. The counters lie below 0, where no arc has any.
        """
        for position, seed in enumerate(seeds):
            offset, digits = ~uint64(seed) * ARC_STRIDE, uint64(chances[position]) << uint64(32)
            for word, key in enumerate(keys):
                row = position * len(keys) + word
                counters = full(key + offset, 1)
                store(seeded_in, row, succeed(load(seeded_in, row, 1), counters, digits))

    return keep_attending


@cache
def rounds_kernel(one_per_target: bool) -> Kernel:
    inputs = (*_ARC_TYPES, readonly(uint64), readonly(uint64), readonly(uint32))

    @kernel(UniTuple(int64, 2)(*inputs, uint64[:, :, ::1], uint32[:, ::1]), one_per_target)
    def run_in_rounds(
        indptr: Integers,
        indices: Nodes,
        chances: Chances,
        keys: Words,
        wanted: Words,
        seeds: Nodes,
        node_bits: Words,
        node_lists: Nodes,
    ) -> tuple[int, int]:
        """Return the activations and attempts, summed over the simulations whose bits are `wanted`.

        Activations include the seeds, which must be distinct. Attempts are Cunegatti et al.'s
        measure of computing cost. An attempt is a trial on a neighbour that was inactive when the
        round began, so unlike `grow` this keeps the rounds apart.

        `keys` and `wanted` have shape (ROUND_WORDS,). The last two arguments are work space.
        `node_bits` has shape (3, nodes, ROUND_WORDS), and is all zeros before and after.
        `node_lists` has shape (3, nodes + 1).
        """
        active, newly_active, active_next = node_bits[0], node_bits[1], node_bits[2]
        frontier, next_frontier, touched = node_lists[0], node_lists[1], node_lists[2]
        all_keys, no_bits = load(keys, 0, ROUND_WORDS), full(uint64(0), ROUND_WORDS)
        for position, seed in enumerate(seeds):
            store(active_next, seed, load(wanted, 0, ROUND_WORDS))
            next_frontier[position] = seed
        next_size, touches, activations, attempts = len(seeds), 0, 0, 0
        while next_size:
            # The nodes that the last round reached turn active.
            frontier_size, next_size = next_size, 0
            for position in range(frontier_size):
                node = frontier[position] = next_frontier[position]
                reached = load(active_next, node, ROUND_WORDS)
                before = load(active, node, ROUND_WORDS)
                if not any_lane(before):
                    touched[touches] = node
                    touches += 1
                activations += count_bits(reached)
                store(active, node, before | reached)
                store(newly_active, node, reached)
                store(active_next, node, no_bits)
            # Each of them tries its neighbours, in the simulations in which those are inactive.
            for position in range(frontier_size):
                node = frontier[position]
                senders = load(newly_active, node, ROUND_WORDS)
                for arc in range(uint64(indptr[node]), uint64(indptr[node + 1])):
                    target = indices[arc]
                    needless = senders & load(active, target, ROUND_WORDS)
                    trials = senders ^ needless
                    if not any_lane(trials):
                        continue
                    attempts += count_bits(trials)
                    reached = live_by_word(trials, all_keys, arc, chances, one_per_target)
                    if any_lane(reached):
                        before = load(active_next, target, ROUND_WORDS)
                        store(active_next, target, before | reached)
                        next_frontier[next_size] = target
                        next_size += not any_lane(before)  # Adding the test avoids a branch.
        for position in range(touches):
            store(active, touched[position], no_bits)
            store(newly_active, touched[position], no_bits)
        return activations, attempts

    return run_in_rounds
