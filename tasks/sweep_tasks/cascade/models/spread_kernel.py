"""The compiled loops of forward simulation, with a bit per simulation on every node.

Whether an arc is live in a simulation depends on the key, the arc and the simulation alone. So
nothing is stored or drawn for arcs that are not reached, and all seed sets meet the same cascades.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
from numba import boolean, int8, int32, int64, uint32, uint64, void
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.types import UniTuple

from sweep_tasks.numerics.simd import (
    GOLDEN_GAMMA,
    any_lane,
    convert,
    count_bits,
    full,
    kernel,
    load,
    load_bits,
    load_from,
    nonzero_lanes,
    prefetch,
    readonly,
    scramble,
    store,
    where,
)

WORDS = 16  # Of 64 simulations each.
LANES = 64 * WORDS
ROUND_WORDS = 2  # For the paper's 100 simulations.
# A node that is newly active in at most this many words tries them one by one, arcs as lanes.
_SPARSE_WORDS = 5
_ARC_LANES = 8
_ARCS = (readonly(int64), readonly(uint32), readonly(uint32))
_MASKS = uint64[:, ::1]
_ARC_STRIDE = uint64(32 * int(GOLDEN_GAMMA) % 2**64)  # An arc has a counter for each of 32 digits.


@numba.njit(inline="always")
def _live(trials: Any, counters: Any, digits: Any) -> Any:
    """Those of the `trials` in which an arc is live. Its chance is the top half of `digits`.

    Each trial has a uniform number, compared with the chance one binary digit at a time. A digit
    decides half of those left, so a few random words serve them all.
    """
    live = trials ^ trials
    for _ in range(4):
        for _ in range(8):
            decided = trials & scramble(counters)
            live = live | decided & uint64(0) - (digits >> uint64(63))
            trials = trials ^ decided
            counters = counters + GOLDEN_GAMMA
            digits = digits << uint64(1)
        if not any_lane(trials):
            break
    return live


@numba.njit(inline="always")
def _under(trials: Any, counters: Any, digits: Any) -> Any:
    """As `_live`, but those under a smaller number are always among those under a larger."""
    under = trials ^ trials
    for _ in range(8):
        for _ in range(4):
            digit = uint64(0) - (digits >> uint64(63))
            decided = trials & (scramble(counters) ^ digit)
            under = under | decided & digit
            trials = trials ^ decided
            counters = counters + GOLDEN_GAMMA
            digits = digits << uint64(1)
        if not any_lane(trials):
            break
    return under


@numba.njit(inline="always")
def _live_on_arc(trials: Any, keys: Any, arc: Any, chances: Any, threshold: Any) -> Any:
    """With `threshold`, a target has one uniform number and heeds the arc under it."""
    digits = uint64(chances[arc]) << uint64(32)
    if not threshold:
        return _live(trials, keys + uint64(arc) * _ARC_STRIDE, digits)
    third = uint64(len(chances) // 3)
    counters = keys + uint64(chances[arc + third + third]) * _ARC_STRIDE
    under_end = _under(trials, counters, digits)
    return under_end ^ _under(under_end, counters, uint64(chances[arc + third]) << uint64(32))


@numba.njit(inline="always")
def _lane_counters() -> Any:
    return load(np.arange(_ARC_LANES, dtype=np.uint64), 0, _ARC_LANES) * _ARC_STRIDE


@numba.njit(inline="always")
def _live_on_arcs(
    trials: Any, key: Any, first: Any, chances: Any, lane_counters: Any, threshold: Any
) -> Any:
    """The same for one word, with the arcs from `first` as lanes."""
    digits = convert(load_from(chances, first, _ARC_LANES), uint64) << 32
    if not threshold:
        return _live(trials, lane_counters + (key + first * _ARC_STRIDE), digits)
    third = uint64(len(chances) // 3)
    targets = convert(load_from(chances, first + third + third, _ARC_LANES), uint64)
    starts = convert(load_from(chances, first + third, _ARC_LANES), uint64) << 32
    under_end = _under(trials, targets * _ARC_STRIDE + key, digits)
    return under_end ^ _under(under_end, targets * _ARC_STRIDE + key, starts)


@cache
def grow_kernel(threshold: bool) -> Any:
    work_arrays = (boolean[::1], boolean[::1], uint32[::1], uint32[::1], _MASKS)

    @kernel(
        int64(*_ARCS, readonly(uint64), readonly(uint32), _MASKS, _MASKS, *work_arrays), threshold
    )
    def grow(
        indptr: Any,
        indices: Any,
        chances: Any,
        word_keys: Any,
        seeds: Any,
        inactive: Any,
        pending: Any,
        queued: Any,
        logged: Any,
        queue: Any,
        changed: Any,
        earlier: Any,
    ) -> int:
        """Add seeds to the cascades under way, and run them to their end.

        Returns how many nodes changed. They are listed in `changed`, with their `earlier` masks.
        `chances` must have room for a vector at its last arc.
        """

        # A closure, because passing the arrays would count references to them at every call.
        def enlist(node: Any, tail: Any, changes: Any) -> Any:
            """Log and queue a node before it changes. Returns the new `tail` and `changes`."""
            if not logged[node]:
                logged[node] = True
                changed[changes] = node
                store(earlier, changes, load(inactive, node, WORDS))
                changes += 1
            if not queued[node]:
                queued[node] = True
                queue[tail] = node
                tail = tail + 1 if tail + 1 < len(queue) else 0
            return tail, changes

        keys, nothing = load(word_keys, 0, WORDS), full(uint64(0), WORDS)
        lane_counters = _lane_counters()
        busy_words, hits = np.empty(WORDS + 1, np.uint64), np.empty(_ARC_LANES, np.uint64)
        last_arc = uint64(len(indices) - 1)
        head = tail = changes = 0
        for seed in seeds:
            waiting = load(inactive, seed, WORDS)
            if any_lane(waiting):
                tail, changes = enlist(seed, tail, changes)
                store(pending, seed, waiting)
                store(inactive, seed, nothing)
        while head != tail:
            node = queue[head]
            head = head + 1 if head + 1 < len(queue) else 0
            queued[node] = False
            if head != tail:
                prefetch(pending, queue[head] * 8 * WORDS)
                prefetch(pending, queue[head] * 8 * WORDS + 64)
                prefetch(indices, indptr[queue[head]] * 4)
                prefetch(chances, indptr[queue[head]] * 4)
            start, stop = uint64(indptr[node]), uint64(indptr[node + 1])
            busy = 0
            for word in range(WORDS):
                busy_words[busy] = word
                busy += pending[node, word] != 0

            if busy <= _SPARSE_WORDS:
                for first in range(start, stop, uint64(_ARC_LANES)):
                    for position in range(busy):
                        word = busy_words[position]
                        senders = full(pending[node, word], _ARC_LANES)
                        live = _live_on_arcs(
                            senders, word_keys[word], first, chances, lane_counters, threshold
                        )
                        store(hits, 0, live)
                        lanes = (
                            nonzero_lanes(live) & (1 << min(int64(stop - first), _ARC_LANES)) - 1
                        )
                        while lanes:
                            lane = trailing_zeros(lanes)
                            lanes &= lanes - 1
                            target = indices[first + uint64(lane)]
                            won = hits[lane] & inactive[target, word]
                            if won:
                                tail, changes = enlist(target, tail, changes)
                                inactive[target, word] ^= won
                                pending[target, word] |= won
            else:
                fresh = load(pending, node, WORDS)
                for arc in range(start, stop):
                    soon = indices[min(arc + uint64(8), last_arc)] * 8 * WORDS
                    prefetch(inactive, soon)
                    prefetch(inactive, soon + 64)
                    target = indices[arc]
                    waiting = load(inactive, target, WORDS)
                    trials = fresh & waiting
                    if not any_lane(trials):
                        continue
                    reached = _live_on_arc(trials, keys, arc, chances, threshold)
                    if any_lane(reached):
                        tail, changes = enlist(target, tail, changes)
                        store(inactive, target, waiting ^ reached)
                        store(pending, target, load(pending, target, WORDS) | reached)
            store(pending, node, nothing)
        for change in range(changes):
            logged[changed[change]] = False
        return changes

    return grow


@cache
def count_kernel() -> Any:
    @kernel(void(readonly(uint32), readonly(uint64, 2), readonly(uint64, 2), int32[::1]))
    def count(changed: Any, earlier: Any, inactive: Any, sizes: Any) -> None:
        """Add to each simulation's size the nodes that `grow` activated in it."""
        for first in range(0, len(changed), 127):
            for part in range(WORDS // 4):
                gained = full(int8(0), 256)
                for change in range(first, min(first + 127, len(changed))):
                    before = load_bits(earlier, change * (WORDS // 4) + part, 256)
                    after = load_bits(inactive, changed[change] * (WORDS // 4) + part, 256)
                    gained = where(before ^ after, gained + 1, gained)
                store(sizes, part, load(sizes, part, 256) + convert(gained, int32))

    return count


@cache
def live_kernel(threshold: bool) -> Any:
    @kernel(void(readonly(uint32), uint64, int64, uint64[::1]), threshold)
    def find_live(chances: Any, key: Any, arcs: int, live: Any) -> None:
        """For every arc, the simulations of one word in which it is live."""
        lanes, trials = _lane_counters(), full(uint64(2**64 - 1), _ARC_LANES)
        for first in range(uint64(0), uint64(arcs), uint64(_ARC_LANES)):
            found = _live_on_arcs(trials, key, first, chances, lanes, threshold)
            store(live, first // uint64(_ARC_LANES), found)

    return find_live


@cache
def rounds_kernel(threshold: bool) -> Any:
    words = (readonly(uint64), readonly(uint64))

    @kernel(
        UniTuple(int64, 2)(*_ARCS, *words, readonly(uint32), uint64[:, :, ::1], uint32[:, ::1]),
        threshold,
    )
    def run_in_rounds(
        indptr: Any,
        indices: Any,
        chances: Any,
        word_keys: Any,
        in_use: Any,
        seeds: Any,
        zeros: Any,
        lists: Any,
    ) -> tuple[int, int]:
        """Activations and attempts, summed over the simulations whose bits are `in_use`.

        An attempt is a trial on a neighbour that was inactive when the round began, so unlike
        `grow` this keeps rounds apart. It leaves `zeros` as it found them.
        """
        active, fresh, coming = zeros[0], zeros[1], zeros[2]
        frontier, next_frontier, touched = lists[0], lists[1], lists[2]
        keys, nothing = load(word_keys, 0, ROUND_WORDS), full(uint64(0), ROUND_WORDS)
        for position, seed in enumerate(seeds):
            store(coming, seed, load(in_use, 0, ROUND_WORDS))
            next_frontier[position] = seed
        arrivals, touches, activations, attempts = len(seeds), 0, 0, 0
        while arrivals:
            frontier_size, arrivals = arrivals, 0
            for position in range(frontier_size):
                node = frontier[position] = next_frontier[position]
                reached, before = load(coming, node, ROUND_WORDS), load(active, node, ROUND_WORDS)
                if not any_lane(before):
                    touched[touches] = node
                    touches += 1
                activations += count_bits(reached)
                store(active, node, before | reached)
                store(fresh, node, reached)
                store(coming, node, nothing)
            for position in range(frontier_size):
                node = frontier[position]
                senders = load(fresh, node, ROUND_WORDS)
                for arc in range(uint64(indptr[node]), uint64(indptr[node + 1])):
                    target = indices[arc]
                    trials = senders ^ senders & load(active, target, ROUND_WORDS)
                    if not any_lane(trials):
                        continue
                    attempts += count_bits(trials)
                    reached = _live_on_arc(trials, keys, arc, chances, threshold)
                    if any_lane(reached):
                        before = load(coming, target, ROUND_WORDS)
                        store(coming, target, before | reached)
                        next_frontier[arrivals] = target
                        arrivals += not any_lane(before)
        for position in range(touches):
            store(active, touched[position], nothing)
            store(fresh, touched[position], nothing)
        return activations, attempts

    return run_in_rounds
