"""The compiled loops of forward simulation, with a bit per simulation on every node.

Whether an arc is live in a simulation depends on the key, the arc and the simulation alone. So
nothing is stored or drawn for arcs that are not reached, and all seed sets meet the same cascades.
"""

from functools import cache
from typing import Any

import numba
from numba import boolean, int8, int32, int64, uint32, uint64, void
from numba.types import UniTuple

from sweep_tasks.simd import (
    GOLDEN_GAMMA,
    any_lane,
    convert,
    count_bits,
    full,
    kernel,
    load,
    load_bits,
    prefetch,
    readonly,
    scramble,
    store,
    where,
)

WORDS = 16  # Of 64 simulations each.
LANES = 64 * WORDS
ROUND_WORDS = 2  # For the paper's 100 simulations.
# A chance is a probability in units of 2^-32. The largest stands for certainty.
CERTAIN = 2**32 - 1
_ARCS = (readonly(int64), readonly(uint32), readonly(uint32))
_MASKS = uint64[:, ::1]


@numba.njit(inline="always")
def _live(trials: Any, chance: Any, keys: Any, arc: Any) -> Any:
    """Those of the `trials` in which the arc is live.

    Each has a uniform number, compared with the chance one binary digit at a time. A digit decides
    half of those left, so a few random words serve them all.
    """
    if chance == CERTAIN:
        return trials
    counters = keys + uint64(arc) * uint64(32) * GOLDEN_GAMMA
    live = trials ^ trials
    digits = int32(chance)
    while True:
        for _ in range(8):
            decided = trials & scramble(counters)
            live = live | decided & uint64(int64(int32(digits)) >> 31)
            trials = trials ^ decided
            counters = counters + GOLDEN_GAMMA
            digits = int32(digits << 1)
        if digits == 0 or not any_lane(trials):
            return live


@cache
def grow_kernel() -> Any:
    scratch = (_MASKS, boolean[::1], boolean[::1], uint32[::1])

    @kernel(
        int64(
            *_ARCS,
            readonly(uint64),
            readonly(uint32),
            _MASKS,
            *scratch,
            uint32[::1],
            _MASKS,
        ),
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
        """
        keys, nothing = load(word_keys, 0, WORDS), full(uint64(0), WORDS)
        head = tail = changes = 0
        last_arc = uint64(len(indices) - 1)
        for seed in seeds:
            waiting = load(inactive, seed, WORDS)
            if any_lane(waiting):
                store(earlier, changes, waiting)
                store(pending, seed, waiting)
                store(inactive, seed, nothing)
                changed[changes] = queue[tail] = seed
                logged[seed] = queued[seed] = True
                changes += 1
                tail += 1
        while head != tail:
            node = queue[head]
            head = head + 1 if head + 1 < len(queue) else 0
            queued[node] = False
            if head != tail:
                prefetch(pending, queue[head] * 8 * WORDS)
                prefetch(pending, queue[head] * 8 * WORDS + 64)
                prefetch(indices, indptr[queue[head]] * 4)
                prefetch(chances, indptr[queue[head]] * 4)
            fresh = load(pending, node, WORDS)
            store(pending, node, nothing)
            for arc in range(uint64(indptr[node]), uint64(indptr[node + 1])):
                soon = indices[min(arc + uint64(8), last_arc)] * 8 * WORDS
                prefetch(inactive, soon)
                prefetch(inactive, soon + 64)
                target = indices[arc]
                waiting = load(inactive, target, WORDS)
                trials = fresh & waiting
                if not any_lane(trials):
                    continue
                reached = _live(trials, chances[arc], keys, arc)
                if not any_lane(reached):
                    continue
                if not logged[target]:
                    logged[target] = True
                    changed[changes] = target
                    store(earlier, changes, waiting)
                    changes += 1
                store(inactive, target, waiting ^ reached)
                store(pending, target, load(pending, target, WORDS) | reached)
                if not queued[target]:
                    queued[target] = True
                    queue[tail] = target
                    tail = tail + 1 if tail + 1 < len(queue) else 0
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
def rounds_kernel() -> Any:
    words = (readonly(uint64), readonly(uint64))

    @kernel(UniTuple(int64, 2)(*_ARCS, *words, readonly(uint32), uint64[:, :, ::1], uint32[:, ::1]))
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
                    reached = _live(trials, chances[arc], keys, arc)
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
