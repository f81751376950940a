"""The compiled loop that scores many seed sets at once, with a bit per set on every node.

It takes one simulation at a time, so its cost hardly depends on the number of sets.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
from numba import boolean, int8, int32, int64, uint32, uint64, void
from numba.cpython.unsafe.numbers import trailing_zeros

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

WIDTHS = (4, 16)  # In words of 64 sets. LLVM pads a vector to a power of two.
_PART = 128
_WAVE = 64


@numba.njit(inline="always")
def _carry(small: Any, counts: Any, block: Any, parts: Any) -> None:
    for part in range(block * parts, (block + 1) * parts):
        store(counts, part, load(counts, part, _PART) + convert(load(small, part, _PART), int32))
        store(small, part, full(int8(0), _PART))


@cache
def reach_kernel(width: int) -> Any:
    graph = (readonly(int64), readonly(uint32), readonly(uint64), readonly(uint32))
    seeds = (readonly(uint32), readonly(uint64, 2))

    @kernel(void(*graph, *seeds, uint64[:, ::1], int32[:, :, ::1]), width)
    def reach(
        indptr: Any,
        indices: Any,
        live: Any,
        block_of: Any,
        seeds: Any,
        holders: Any,
        reachers: Any,
        counts: Any,
    ) -> None:
        """Add to `counts[simulation, block, set]` the nodes reached, for up to 64 simulations.

        `live` has a bit for each of them on every arc, and `holders` the sets of each of `seeds`.
        `reachers` comes and goes as zeros.
        """
        nodes, parts, nothing = len(block_of), width * 64 // _PART, full(uint64(0), width)
        queued, queue = np.zeros(nodes, boolean), np.empty(nodes + 1, np.uint32)
        touched, senders = np.zeros(nodes + 17, np.uint32), np.empty(_WAVE, np.uint32)
        room = min(_WAVE * np.diff(indptr).max(), len(indices))
        arcs, sources = np.empty(room, np.uint32), np.empty(room, np.uint32)
        small, added = np.zeros(counts.shape[1:], np.int8), np.zeros(counts.shape[1], np.int64)
        for simulation in range(len(counts)):
            for position, seed in enumerate(seeds):
                store(reachers, seed, load(holders, position, width))
                queue[position], touched[position], queued[seed] = seed, seed, True
            head, tail, touches, bit = 0, len(seeds), len(seeds), uint64(1) << uint64(simulation)
            while head != tail:
                # A wave of nodes at a time, in stages, so that their reads from memory overlap.
                wave = found = 0
                while head != tail and wave < _WAVE:
                    node = senders[wave] = queue[head]
                    head = head + 1 if head < nodes else 0
                    wave, queued[node] = wave + 1, False
                    for line in range(4):
                        prefetch(live, indptr[node] * 8 + 64 * line)
                for node in senders[:wave]:
                    stop = indptr[node + 1]
                    for first in range(indptr[node], stop, 16):
                        lanes = nonzero_lanes(load_from(live, first, 16) & bit)
                        lanes &= (1 << min(stop - first, 16)) - 1
                        while lanes:
                            arcs[found], sources[found] = first + trailing_zeros(lanes), node
                            prefetch(indices, arcs[found] * 4)
                            found, lanes = found + 1, lanes & lanes - 1
                for position in range(found):
                    arcs[position] = indices[arcs[position]]
                    for line in range(0, 8 * width, 64):
                        prefetch(reachers, arcs[position] * 8 * width + line)
                        prefetch(reachers, sources[position] * 8 * width + line)
                for position in range(found):
                    target = uint64(arcs[position])
                    sets = load(reachers, sources[position], width)
                    before = load(reachers, target, width)
                    store(reachers, target, before | sets)
                    touched[touches], queue[tail] = target, target
                    touches += not any_lane(before)
                    joins = any_lane(sets ^ sets & before) & (not queued[target])
                    queued[target] |= joins
                    tail = tail + joins if tail + joins <= nodes else 0

            totals = counts[simulation]
            for position in range(touches):
                for line in range(0, 8 * width, 64):
                    prefetch(reachers, touched[position + 16] * 8 * width + line)
                node = touched[position]
                block = block_of[node]
                for part in range(parts):
                    tally = load(small, block * parts + part, _PART)
                    tally = where(load_bits(reachers, node * parts + part, _PART), tally + 1, tally)
                    store(small, block * parts + part, tally)
                store(reachers, node, nothing)
                added[block] += 1
                if added[block] % 127 == 0:
                    _carry(small, totals, block, parts)
            for block in range(len(added)):
                _carry(small, totals, block, parts)

    return reach
