"""The compiled loops that score and choose seed sets on a `Sample`."""

from functools import cache

import numba
import numpy as np
from numba import boolean, float64, int8, int64, uint32, uint64, void

from sweep_tasks.cascade.arrays import CACHE_LINE, MOST_IN_A_BYTE, Kernel, Words
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes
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

SET_WORDS = 2  # The words on each node and element, with a bit per seed set.
SETS_AT_ONCE = 64 * SET_WORDS
# Elements are scored this many at a time, so that their bits stay in the core's own cache.
WINDOW = 2**15
_AHEAD = 12  # How many seeds ahead the scoring fetches.
# Row i has only the bit of set i.
_SET_BITS = np.packbits(np.eye(SETS_AT_ONCE, dtype=bool), axis=1, bitorder="little").view(np.uint64)
_LISTS = (readonly(int64), readonly(uint32))
_INDEX_TYPES = (*_LISTS, readonly(int64), *_LISTS)
_CHUNK = 256  # The nodes that share one upper bound, in the search for the largest gain.


@cache
def score_kernel() -> Kernel:
    runs = (readonly(int64), readonly(int64))
    sets = (readonly(uint32, 2), readonly(int64))

    @kernel(int64[::1](readonly(int64), *_LISTS, *runs, *sets, uint64[:, ::1], uint64[:, ::1]))
    def score(
        solo_weights: Integers,
        node_starts: Integers,
        elements: Nodes,
        run_starts: Integers,
        run_weights: Integers,
        sets: Nodes,
        sizes: Integers,
        holders: Words,
        coverers: Words,
    ) -> Integers:
        """Return the weight that each of up to SETS_AT_ONCE seed sets covers.

        Each node and element has a bit per set. So a seed that many sets share, as they do in a
        population, is followed to its elements only once.

        Args:
            solo_weights, ..., run_weights: Those of a `ScoringIndex`.
            sets, sizes: Set i is `sets[i, :sizes[i]]`.
            holders: (nodes, SET_WORDS). Work space, for the sets that hold each node.
            coverers: (WINDOW, SET_WORDS). Work space, for the sets that cover each element of the
                window. Both are all zeros before and after.
        """
        # List the distinct seeds, each with the sets that hold it and a cursor into its elements.
        totals, no_sets = np.zeros(SETS_AT_ONCE, np.int64), full(uint64(0), SET_WORDS)
        seeds, count = np.empty(min(sizes.sum(), len(solo_weights)) + _AHEAD, np.uint32), 0
        for index in range(len(sizes)):
            for node in sets[index, : sizes[index]]:
                seeds[count] = node
                count += not any_lane(load(holders, node, SET_WORDS))  # This avoids a branch.
                store(
                    holders,
                    node,
                    load(holders, node, SET_WORDS) | load(_SET_BITS, index, SET_WORDS),
                )
                totals[index] += solo_weights[node]
        holding, cursors = (
            np.empty((count, SET_WORDS), np.uint64),
            np.zeros(count + _AHEAD, np.uint64),
        )
        ends = np.empty(count, np.uint64)
        for position, node in enumerate(np.sort(seeds[:count])):
            store(holding, position, load(holders, node, SET_WORDS))
            store(holders, node, no_sets)
            cursors[position], ends[position] = node_starts[node], node_starts[node + 1]

        run = 0
        for low in range(0, run_starts[-1], WINDOW):
            high = min(low + WINDOW, run_starts[-1])
            # Pass each seed's bits to its elements within the window.
            for position in range(count):
                prefetch(elements, cursors[position + _AHEAD] * uint64(4))
                prefetch(elements, cursors[position + _AHEAD] * uint64(4) + uint64(CACHE_LINE))
                entry, end, bits = (
                    cursors[position],
                    ends[position],
                    load(holding, position, SET_WORDS),
                )
                while entry < end and elements[entry] < high:
                    slot = elements[entry] - low
                    store(coverers, slot, load(coverers, slot, SET_WORDS) | bits)
                    entry += uint64(1)
                cursors[position] = entry
            # Count each set's elements, in a byte per set, for one weight at a time.
            first = low
            while first < high:
                if first == run_starts[run + 1]:
                    run += 1
                stop = min(first + MOST_IN_A_BYTE, run_starts[run + 1], high)
                tally = full(int8(0), SETS_AT_ONCE)
                for slot in range(first - low, stop - low):
                    tally = where(load_bits(coverers, slot, SETS_AT_ONCE), tally + 1, tally)
                    store(coverers, slot, no_sets)
                weighted = convert(tally, int64) * run_weights[run]
                store(totals, 0, load(totals, 0, SETS_AT_ONCE) + weighted)
                first = stop
        return totals[: len(sizes)].copy()

    return score


@cache
def gains_kernel() -> Kernel:
    @kernel(void(*_LISTS, readonly(int64), int64[::1]))
    def add_weights(starts: Integers, members: Nodes, weights: Integers, gains: Integers) -> None:
        """Add to each node's gain the weight of all its elements."""
        for element, weight in enumerate(weights):
            if weight:
                for position in range(uint64(starts[element]), uint64(starts[element + 1])):
                    gains[members[position]] += weight

    return add_weights


@cache
def gains_along_kernel() -> Kernel:
    @kernel(void(*_LISTS, readonly(int64), readonly(uint32), int64[::1]))
    def add_to_first_seed(
        starts: Integers, members: Nodes, weights: Integers, ranks: Nodes, gains: Integers
    ) -> None:
        """Add each element's weight to `gains`, at the lowest rank that any of its nodes has."""
        for element in range(len(weights)):
            first = uint32(len(gains) - 1)
            for position in range(uint64(starts[element]), uint64(starts[element + 1])):
                first = min(first, ranks[members[position]])
            gains[first] += weights[element]

    return add_to_first_seed


@numba.njit(inline="always")
def _largest(values: Integers, first: int, stop: int) -> int:
    """Return the position of the largest value in a range, and of equals the first."""
    best = first
    for position in range(first, min(stop, len(values))):
        best = position if values[position] > values[best] else best
    return best


@cache
def greedy_kernel() -> Kernel:
    @kernel(void(*_INDEX_TYPES, int64[::1], uint32[::1]))
    def choose_greedily(
        starts: Integers,
        members: Nodes,
        weights: Integers,
        node_starts: Integers,
        elements: Nodes,
        gains: Integers,
        seeds: Nodes,
    ) -> None:
        """Fill `seeds`, each with the node of largest gain, and of equals the lowest.

        The first five arguments are a `Sample` and its `by_node` lists. `gains` has shape (nodes,),
        and is kept exact. A node whose gain is negative is not chosen.
        """
        is_covered = np.zeros(len(weights), boolean)
        # Gains only fall, so a chunk's last known maximum bounds it.
        bounds = np.empty((len(gains) + _CHUNK - 1) // _CHUNK, np.int64)
        for chunk in range(len(bounds)):
            bounds[chunk] = gains[_largest(gains, chunk * _CHUNK, (chunk + 1) * _CHUNK)]
        for position in range(len(seeds)):
            while True:
                chunk = _largest(bounds, 0, len(bounds))
                seed = _largest(gains, chunk * _CHUNK, (chunk + 1) * _CHUNK)
                if gains[seed] == bounds[chunk]:
                    break
                bounds[chunk] = gains[seed]
            seeds[position] = seed
            for element in elements[node_starts[seed] : node_starts[seed + 1]]:
                if not is_covered[element]:
                    is_covered[element] = True
                    for entry in range(uint64(starts[element]), uint64(starts[element + 1])):
                        gains[members[entry]] -= weights[element]
            gains[seed] = -1

    return choose_greedily


@cache
def substitutes_kernel() -> Kernel:
    seed_types = (readonly(uint32), readonly(float64), int64[::1])

    @kernel(void(*_INDEX_TYPES, int64[::1], readonly(float64), *seed_types, readonly(uint32)))
    def improve_substitutes(
        starts: Integers,
        members: Nodes,
        weights: Integers,
        node_starts: Integers,
        elements: Nodes,
        gains: Integers,
        costs: Floats,
        seeds: Nodes,
        rooms: Floats,
        substitutes: Integers,
        seeds_in: Nodes,
    ) -> None:
        """Find for each seed the node that adds most to all the other seeds.

        Args:
            gains: Each node's gain over all the seeds. It is as it was after the call.
            costs: By node. One that cannot be a substitute has infinity.
            rooms: By seed, what its substitute may cost.
            substitutes: By seed. It comes with the best node by `gains` alone, or -1 if none fits.
            seeds_in: By element, how many seeds it holds.
        """
        for position, seed in enumerate(seeds):
            best = substitutes[position]
            # The elements that only this seed covers count again, and then stop counting.
            for sign in (1, -1):
                for element in elements[node_starts[seed] : node_starts[seed + 1]]:
                    if seeds_in[element] == 1:
                        for node in members[starts[element] : starts[element + 1]]:
                            gains[node] += sign * weights[element]
                            fits = sign > 0 and costs[node] <= rooms[position]
                            best = node if fits and gains[node] > gains[best] else best
            substitutes[position] = best

    return improve_substitutes
