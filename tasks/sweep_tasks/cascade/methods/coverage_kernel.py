"""The compiled loops that score and choose seed sets on a `Sample`."""

from functools import cache
from typing import Any

import numpy as np
from numba import boolean, int8, int64, uint32, uint64

from sweep_tasks.numerics.simd import (
    any_lane,
    convert,
    full,
    kernel,
    load,
    load_bits,
    prefetch,
    readonly,
    store,
    where,
)

SETS_AT_ONCE = 128
# Elements are scored this many at a time, so that their bits stay in the core's own cache.
WINDOW = 2**15
_AHEAD = 12
_SET_BITS = np.packbits(np.eye(SETS_AT_ONCE, dtype=bool), axis=1, bitorder="little").view(np.uint64)
_LISTS = (readonly(int64), readonly(uint32))
_BLOCK = 256


@cache
def score_kernel() -> Any:
    runs = (readonly(int64), readonly(int64))
    sets = (readonly(uint32, 2), readonly(int64))

    @kernel(int64[::1](readonly(int64), *_LISTS, *runs, *sets, uint64[:, ::1], uint64[:, ::1]))
    def score(
        own: Any,
        node_starts: Any,
        elements: Any,
        run_starts: Any,
        run_weights: Any,
        sets: Any,
        sizes: Any,
        holders: Any,
        reachers: Any,
    ) -> Any:
        """The weight that each set reaches. Elements come in runs of equal weight, ascending.

        A bit per set on each node and element means that a seed which many sets share, as in a
        population, is followed once. `holders` and `reachers` come and go as zeros.
        """
        totals, nothing = np.zeros(SETS_AT_ONCE, np.int64), full(uint64(0), 2)
        seeds, count = np.empty(min(sizes.sum(), len(own)) + _AHEAD, np.uint32), 0
        for index in range(len(sizes)):
            for node in sets[index, : sizes[index]]:
                seeds[count] = node
                count += not any_lane(load(holders, node, 2))
                store(holders, node, load(holders, node, 2) | load(_SET_BITS, index, 2))
                totals[index] += own[node]
        holding, cursors = np.empty((count, 2), np.uint64), np.zeros(count + _AHEAD, np.uint64)
        ends = np.empty(count, np.uint64)
        for position, node in enumerate(np.sort(seeds[:count])):
            store(holding, position, load(holders, node, 2))
            store(holders, node, nothing)
            cursors[position], ends[position] = node_starts[node], node_starts[node + 1]

        run = 0
        for low in range(0, run_starts[-1], WINDOW):
            high = min(low + WINDOW, run_starts[-1])
            for position in range(count):
                prefetch(elements, cursors[position + _AHEAD] * uint64(4))
                prefetch(elements, cursors[position + _AHEAD] * uint64(4) + uint64(64))
                entry, end, bits = cursors[position], ends[position], load(holding, position, 2)
                while entry < end and elements[entry] < high:
                    slot = elements[entry] - low
                    store(reachers, slot, load(reachers, slot, 2) | bits)
                    entry += uint64(1)
                cursors[position] = entry
            first = low
            while first < high:
                run += first == run_starts[run + 1]
                stop = min(first + 127, run_starts[run + 1], high)
                reached = full(int8(0), SETS_AT_ONCE)
                for slot in range(first - low, stop - low):
                    reached = where(load_bits(reachers, slot, SETS_AT_ONCE), reached + 1, reached)
                    store(reachers, slot, nothing)
                weighted = convert(reached, int64) * run_weights[run]
                store(totals, 0, load(totals, 0, SETS_AT_ONCE) + weighted)
                first = stop
        return totals[: len(sizes)].copy()

    return score


@cache
def gains_kernel() -> Any:
    @kernel(int64[::1](readonly(int64), *_LISTS, readonly(uint32)))
    def first_gains(own: Any, starts: Any, members: Any, weights: Any) -> Any:
        """The weight that each node reaches alone."""
        gains = own.copy()
        for element in range(len(weights)):
            for position in range(uint64(starts[element]), uint64(starts[element + 1])):
                gains[members[position]] += weights[element]
        return gains

    return first_gains


@cache
def cover_kernel() -> Any:
    sample = (*_LISTS, readonly(uint32), *_LISTS)

    @kernel(int64(*sample, int64[::1], boolean[::1], uint32[::1], boolean))
    def cover(
        starts: Any,
        members: Any,
        weights: Any,
        node_starts: Any,
        elements: Any,
        gains: Any,
        reached: Any,
        seeds: Any,
        choose: bool,
    ) -> int:
        """Add `seeds` in turn, keeping `gains` exact, and return the weight gained.

        With `choose`, each is first set to the node of largest gain; of equals, the lowest.
        """
        # Gains only fall, so a block's last known maximum bounds it.
        bounds = np.full(-(-len(gains) // _BLOCK), np.iinfo(np.int64).max)
        if choose:
            for block in range(len(bounds)):
                bounds[block] = gains[block * _BLOCK : (block + 1) * _BLOCK].max()
        total = 0
        for position in range(len(seeds)):
            while choose:
                block = int(np.argmax(bounds))
                best = block * _BLOCK + np.argmax(gains[block * _BLOCK : (block + 1) * _BLOCK])
                if gains[best] == bounds[block]:
                    seeds[position] = best
                    break
                bounds[block] = gains[best]
            seed = seeds[position]
            total += gains[seed]
            for element in elements[node_starts[seed] : node_starts[seed + 1]]:
                if not reached[element]:
                    reached[element] = True
                    for entry in range(uint64(starts[element]), uint64(starts[element + 1])):
                        gains[members[entry]] -= weights[element]
            gains[seed] = -1
        return total

    return cover
