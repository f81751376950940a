"""The compiled loops of the Metropolis and Glauber dynamics.

A lane is one chain. `spins[node]` packs a bit per lane, set where the spin is +1, and ends with
a row of zeros that padding points to. All lanes see the same sites and thresholds.
"""

from functools import cache
from typing import Any

import numba
from numba import boolean, float32, float64, int8, int32, int64, uint8, uint32, uint64, void

from sweep_tasks.numerics.simd import (
    GOLDEN_GAMMA,
    convert,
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

WIDTHS = (8, 16, 32, 64)
# Lists of nodes are padded to a multiple of this. Most then take one pass without a branch.
PADDING = 8
# `advance` reads this many sites beyond the last one that it updates.
LOOKAHEAD = 24
# The most steps in one call of `advance`: its weighted tally must fit 32 bits.
CHUNK = 2**15
# A multiple of PADDING, and few enough spins for their sum to fit 8 bits.
_BYTE_SUM = 120
# Spins, and the spans and entries of padded lists of nodes.
_SPINS_AND_LISTS = (uint8[:, ::1], readonly(uint32, 2), readonly(uint32))


@cache
def draw_kernel() -> Any:
    @kernel(void(uint64, uint64, int64, uint32[::1], float32[::1]))
    def draw(seed: int, first_step: int, nodes: int, sites: Any, uniforms: Any) -> None:
        """A site and a uniform in (0, 1] for each step, from SplitMix64 at that step's number."""
        for offset in range(len(sites)):
            bits = scramble(seed + (first_step + uint64(offset)) * GOLDEN_GAMMA)
            # The whole and fractional parts of a uniform on [0, nodes) are independent.
            position = float64(int64(bits >> uint64(12))) * (nodes * 2.0**-52)
            site = int32(position)
            sites[offset] = site
            uniforms[offset] = 1.0 - (position - site)

    return draw


@numba.njit(inline="always")
def _short_sum(spins: Any, entries: Any, start: Any, count: Any, width: Any) -> Any:
    total = full(int8(-count), width)
    stop = start + uint64(count)
    while True:
        for offset in range(PADDING):
            total = where(
                load_bits(spins, entries[start + uint64(offset)], width), total + 2, total
            )
        start += uint64(PADDING)
        if start >= stop:
            return convert(total, int32)


@numba.njit(inline="always")
def _spin_sum(spins: Any, spans: Any, entries: Any, row: Any, width: Any) -> Any:
    """The sum of the spins of one list of nodes, in each lane."""
    start, count = uint64(spans[row, 0]), int64(spans[row, 1])
    total = _short_sum(spins, entries, start, min(count, _BYTE_SUM), width)
    while count > _BYTE_SUM:
        start += uint64(_BYTE_SUM)
        count -= _BYTE_SUM
        total = total + _short_sum(spins, entries, start, min(count, _BYTE_SUM), width)
    return total


@numba.njit(inline="always")
def _weighted_sum(spins: Any, spans: Any, entries: Any, weights: Any, row: Any, width: Any) -> Any:
    total, start = full(float32(0), width), uint64(spans[row, 0])
    stop = start + uint64(spans[row, 1])
    while True:
        for offset in range(PADDING):
            entry = start + uint64(offset)
            up = load_bits(spins, entries[entry], width)
            total = total + where(up, full(weights[entry], width), -weights[entry])
        start += uint64(PADDING)
        if start >= stop:
            return total


@cache
def sum_kernel(width: int) -> Any:
    @kernel(void(*_SPINS_AND_LISTS, int32[:, ::1]), width)
    def sum_lists(spins: Any, spans: Any, entries: Any, sums: Any) -> None:
        for row in range(len(spans)):
            store(sums, row, _spin_sum(spins, spans, entries, row, width))

    return sum_lists


@cache
def advance_kernel(width: int, weighted: bool) -> Any:
    graph = (*_SPINS_AND_LISTS, readonly(float32), readonly(uint32))
    lanes = (readonly(float32, 2), boolean, readonly(float32))
    stream = (readonly(uint32), readonly(float32), float32)
    tallies = (boolean, int32[:, ::1], int32[:, ::1])

    @kernel(void(*graph, *lanes, *stream, *tallies), width, weighted)
    def advance(
        spins: Any,
        spans: Any,
        neighbours: Any,
        weights: Any,
        block_of_node: Any,
        fields: Any,
        fields_by_node: bool,
        twice_beta: Any,
        sites: Any,
        thresholds: Any,
        sign_if_up: Any,
        measuring: bool,
        change: Any,
        lasting_change: Any,
    ) -> None:
        """Attempt one flip for each of `thresholds` (Eq. 41).

        A spin ends up +1 where 2 beta times its pull is over the threshold, which is multiplied by
        `sign_if_up` for a spin that was +1. So no lane needs an exp.

        `fields` has a row per node or per block. While `measuring`, each flip is added to its
        block's row of `change`, and of `lasting_change` once for each step that it lasts.
        """
        scale = load(twice_beta, 0, width)
        steps = len(thresholds)
        for step in range(steps):
            prefetch(spans, sites[step + LOOKAHEAD] * 8)
            soon = sites[step + LOOKAHEAD // 2]
            prefetch(neighbours, spans[soon, 0] * 4)
            if fields_by_node:
                for line in range(0, 4 * width, 64):
                    prefetch(fields, soon * 4 * width + line)
            else:
                prefetch(block_of_node, soon * 4)

            site = sites[step]
            field = load(fields, site if fields_by_node else block_of_node[site], width)
            if weighted:
                prefetch(weights, spans[soon, 0] * 4)
                pull = _weighted_sum(spins, spans, neighbours, weights, site, width) + field
            else:
                pull = convert(_spin_sum(spins, spans, neighbours, site, width), float32) + field
            was_up = load_bits(spins, site, width)
            if_down = full(thresholds[step], width)
            is_up = pull * scale > where(was_up, sign_if_up * thresholds[step], if_down)
            store(spins, site, is_up)

            if measuring:
                block = block_of_node[site]
                two = full(int32(2), width)
                flip = where(is_up, two, 0) - where(was_up, two, 0)
                store(change, block, load(change, block, width) + flip)
                lasting = load(lasting_change, block, width) + flip * (steps - step)
                store(lasting_change, block, lasting)

    return advance
