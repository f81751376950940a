"""The compiled loops of the Metropolis and Glauber dynamics.

A lane is one of the chains that run side by side. All lanes attempt to flip the same site in each
step, against the same random threshold. The kernels share these arguments:
    spins: Shaped (nodes + 1, width // 8). A node's row has a bit per lane, which is set where the
        spin is +1. The last row is all zeros, and belongs to no node.
    spans, entries: Lists of nodes, such as each node's neighbours. Row i of `spans` has the start
        of list i in `entries`, and its length. Lists are padded with the number of that last row.
"""

from collections.abc import Callable
from functools import cache

import numba
from numba import boolean, float32, float64, int8, int32, int64, uint8, uint32, uint64, void

from sweep_tasks.numerics.arrays import Bytes, Floats32, Integers, Nodes
from sweep_tasks.numerics.simd import (
    GOLDEN_GAMMA,
    Vector,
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

WIDTHS = (8, 16, 32, 64)  # The numbers of lanes that kernels are compiled for.
# Lists of nodes are padded to a multiple of this. Most then take one pass without a branch.
PADDING = 8
# `advance` reads this many sites beyond the last one that it updates.
LOOKAHEAD = 24
# The most steps in one call of `advance`: `lasting_change` must fit 32 bits.
CHUNK = 2**15
# A multiple of PADDING, and few enough spins for their sum to fit 8 bits.
_BYTE_SUM = 120
# Spins, and the spans and entries of padded lists of nodes.
_SPINS_AND_LISTS = (uint8[:, ::1], readonly(uint32, 2), readonly(uint32))


@cache
def draw_kernel() -> Callable[..., None]:
    @kernel(void(uint64, uint64, int64, uint32[::1], float32[::1]))
    def draw(seed: int, first_step: int, nodes: int, sites: Nodes, uniforms: Floats32) -> None:
        """Fill `sites` and `uniforms` with a node and a number in (0, 1] for each step.

        Both come from SplitMix64 at that step's number, so a chain can resume at any step.
        """
        for offset in range(len(sites)):
            bits = scramble(seed + (first_step + uint64(offset)) * GOLDEN_GAMMA)
            # The whole and fractional parts of a uniform on [0, nodes) are independent.
            position = float64(int64(bits >> uint64(12))) * (nodes * 2.0**-52)
            site = int32(position)
            sites[offset] = site
            uniforms[offset] = 1.0 - (position - site)

    return draw


@numba.njit(inline="always")
def _short_sum(spins: Bytes, entries: Nodes, start: int, count: int, width: int) -> Vector:
    """Return the sum of up to _BYTE_SUM spins in each lane: -count, plus 2 for each that is up."""
    total = full(int8(-count), width)
    stop = start + uint64(count)
    while True:
        for offset in range(PADDING):
            up = load_bits(spins, entries[start + uint64(offset)], width)
            total = where(up, total + 2, total)
        start += uint64(PADDING)
        if start >= stop:
            return convert(total, int32)


@numba.njit(inline="always")
def _spin_sum(spins: Bytes, spans: Integers, entries: Nodes, row: int, width: int) -> Vector:
    """Return the sum of the spins of one list of nodes, in each lane."""
    start, count = uint64(spans[row, 0]), int64(spans[row, 1])
    total = _short_sum(spins, entries, start, min(count, _BYTE_SUM), width)
    while count > _BYTE_SUM:
        start += uint64(_BYTE_SUM)
        count -= _BYTE_SUM
        total = total + _short_sum(spins, entries, start, min(count, _BYTE_SUM), width)
    return total


@numba.njit(inline="always")
def _weighted_sum(
    spins: Bytes, spans: Integers, entries: Nodes, weights: Floats32, row: int, width: int
) -> Vector:
    """Return the sum of weight times spin over one list, in each lane. Padding has weight 0."""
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
def sum_kernel(width: int) -> Callable[..., None]:
    @kernel(void(*_SPINS_AND_LISTS, int32[:, ::1]), width)
    def sum_lists(spins: Bytes, spans: Integers, entries: Nodes, sums: Integers) -> None:
        """Fill `sums`, shaped (lists, width), with the sum of each list's spins in each lane."""
        for row in range(len(spans)):
            store(sums, row, _spin_sum(spins, spans, entries, row, width))

    return sum_lists


@cache
def advance_kernel(width: int, weighted: bool) -> Callable[..., None]:
    graph = (*_SPINS_AND_LISTS, readonly(float32), readonly(uint32))
    lanes = (readonly(float32, 2), boolean, readonly(float32))
    stream = (readonly(uint32), readonly(float32), float32)
    tallies = (boolean, int32[:, ::1], int32[:, ::1])

    @kernel(void(*graph, *lanes, *stream, *tallies), width, weighted)
    def advance(
        spins: Bytes,
        spans: Integers,
        neighbours: Nodes,
        weights: Floats32,
        block_of_node: Nodes,
        fields: Floats32,
        fields_by_node: bool,
        twice_beta: Floats32,
        sites: Nodes,
        thresholds: Floats32,
        sign_if_up: float,
        measuring: bool,
        change: Integers,
        lasting_change: Integers,
    ) -> None:
        """Attempt one flip for each of `thresholds`, in every lane (Eq. 41).

        A site's pull is its field plus the weighted sum of its neighbours' spins. The spin ends up
        +1 where 2 beta pull exceeds the threshold, which is first multiplied by `sign_if_up` if the
        spin was +1. For a uniform number u, Metropolis has the threshold log(u) and the sign -1,
        and Glauber has log(u / (1 - u)) and +1. So no lane needs an exponential.

        Args:
            weights: One for each entry of `neighbours`, if the kernel is `weighted`.
            fields: Shaped (nodes, width) if `fields_by_node`, and otherwise (blocks, width).
            twice_beta: Shaped (width,).
            sites: The node of each step, and of LOOKAHEAD more steps.
            change, lasting_change: Shaped (blocks, width). While `measuring`, a flip adds its +2 or
                -2 to its block's row of the first, and that times the steps left to the second.
        """
        scale = load(twice_beta, 0, width)
        steps = len(thresholds)
        for step in range(steps):
            # Fetch what coming steps will read. The offsets are in bytes.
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
