"""The compiled loops of the Metropolis and Glauber dynamics.

A lane is one of the chains that run side by side. All lanes attempt to flip the same site in each
step. Each step has a random threshold for every member of a group of replicates, and a lane uses
its own member's. The kernels share these arguments:
    spins: Shaped (nodes + 1, width // 8). A node's row has a bit per lane, which is set where the
        spin is +1. The last row is all zeros, and belongs to no node.
    spans, entries: Lists of nodes, such as each node's neighbours. Row i of `spans` has the start
        of list i in `entries`, and its length. Lists are padded with the number of that last row.
"""

import math
from collections.abc import Callable
from functools import cache

import numba
from numba import boolean, float32, float64, int8, int32, int64, uint8, uint32, uint64, void

from sweep_tasks.numerics.arrays import Bytes, Floats, Floats32, Integers, Nodes
from sweep_tasks.numerics.shuffle import take
from sweep_tasks.numerics.simd import (
    GOLDEN_GAMMA,
    Vector,
    convert,
    full,
    kernel,
    load,
    load_bits,
    load_from,
    prefetch,
    readonly,
    scramble,
    store,
    view,
    where,
)

WIDTHS = (8, 16, 32, 64, 128)  # The numbers of lanes that kernels are compiled for.
FEW_FIELDS = 16  # A node's values of this many fields fill one cache line.
MEMBERS = 16  # The most replicates in a group.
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
_DRAWS = (uint32[::1], float32[::1])
_BITS_OF_ONE, _BITS_OF_ROOT_HALF = 0x3F800000, 0x3F3504F3  # As 32-bit floats.


@numba.njit(inline="always")
def _log(x: Vector) -> Vector:
    """Return the logarithm of positive 32-bit floats. LLVM has no vector form of it."""
    # x = 2^exponent * mantissa, where the mantissa lies between sqrt(1/2) and sqrt(2).
    shifted = view(x, int32) + (_BITS_OF_ONE - _BITS_OF_ROOT_HALF)
    exponent = convert((shifted >> 23) - 127, float32)
    mantissa = view((shifted & 0x7FFFFF) + _BITS_OF_ROOT_HALF, float32)
    # log(mantissa) = 2 atanh(ratio), whose series is within 3e-8 after four terms.
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    square = ratio * ratio
    series = ((square * (2 / 7) + 2 / 5) * square + 2 / 3) * square + 2.0
    return exponent * math.log(2) + ratio * series


@cache
def draw_kernel() -> Callable[..., None]:
    @kernel(void(readonly(uint64), uint64, int64, boolean, readonly(uint64), *_DRAWS))
    def draw(
        keys: Integers,
        first_step: int,
        nodes: int,
        glauber: bool,
        counters: Integers,
        sites: Nodes,
        thresholds: Floats32,
    ) -> None:
        """Fill `sites` with a node for each step, and `thresholds` with a row for each step.

        Both come from SplitMix64 at a position that follows from the step and the member, so a
        chain can resume at any step, and does not depend on how many members are drawn.

        Args:
            keys: The seeds of the two streams.
            counters: step * MEMBERS + member, for the first 2 * MEMBERS thresholds.
            thresholds: Flat, and a multiple of MEMBERS long.
        """
        for offset in range(len(sites)):
            bits = scramble(keys[0] + (first_step + uint64(offset)) * GOLDEN_GAMMA)
            sites[offset] = int32(float64(int64(bits >> uint64(12))) * (nodes * 2.0**-52))
        state = (load(counters, 0, MEMBERS) + first_step * uint64(MEMBERS)) * GOLDEN_GAMMA + keys[1]
        increment = counters[MEMBERS] * GOLDEN_GAMMA
        for row in range(len(thresholds) // MEMBERS):
            odd = scramble(state) >> 2 | 1  # A uniform number u, times 2^62. It is never 0 or 1.
            scaled = convert(odd, float32)
            ratio = scaled / convert(2**62 - odd, float32) if glauber else scaled * 2.0**-62
            store(thresholds, row, ratio)
            state = state + increment
        # A loop of its own, because the CPU overlaps more turns of a short one.
        for row in range(len(thresholds) // MEMBERS):
            store(thresholds, row, _log(load(thresholds, row, MEMBERS)))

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
    @kernel(void(*_SPINS_AND_LISTS, readonly(float64), int32[:, ::1], float64[::1]), width)
    def sum_lists(
        spins: Bytes,
        spans: Integers,
        entries: Nodes,
        values: Floats,
        sums: Integers,
        valued_sum: Floats,
    ) -> None:
        """Fill `sums`, shaped (lists, width), with the sum of each list's spins in each lane.

        `valued_sum`, shaped (width,), receives the sum of each node's spin times its value.
        """
        for row in range(len(spans)):
            store(sums, row, _spin_sum(spins, spans, entries, row, width))
        total = full(0.0, width)
        for node in range(len(values)):
            up = load_bits(spins, node, width)
            total = total + where(up, full(values[node], width), -values[node])
        store(valued_sum, 0, total)

    return sum_lists


@cache
def advance_kernel(width: int, weighted: bool) -> Callable[..., None]:
    graph = (*_SPINS_AND_LISTS, readonly(float32), readonly(uint32))
    lanes = (readonly(float32, 2), boolean, readonly(int32), readonly(float32), readonly(int32))
    stream = (readonly(uint32), readonly(float32), int64, float32)
    tallies = (boolean, int32[:, ::1], int32[:, ::1], readonly(float64), float64[:, ::1])

    @kernel(void(*graph, *lanes, *stream, *tallies), width, weighted)
    def advance(
        spins: Bytes,
        spans: Integers,
        neighbours: Nodes,
        weights: Floats32,
        block_of_node: Nodes,
        fields: Floats32,
        fields_by_node: bool,
        field_columns: Integers,
        twice_beta: Floats32,
        members: Integers,
        sites: Nodes,
        thresholds: Floats32,
        members_drawn: int,
        sign_if_up: float,
        measuring: bool,
        change: Integers,
        lasting_change: Integers,
        values: Floats,
        valued_changes: Floats,
    ) -> None:
        """Attempt one flip in each step, in every lane (Eq. 41).

        A site's pull is its field plus the weighted sum of its neighbours' spins. The spin ends up
        +1 where 2 beta pull exceeds the threshold, which is first multiplied by `sign_if_up` if the
        spin was +1. For a uniform number u, Metropolis has the threshold log(u) and the sign -1,
        and Glauber has log(u / (1 - u)) and +1. So no lane needs an exponential.

        Args:
            weights: One for each entry of `neighbours`, if the kernel is `weighted`.
            fields: A row for each node if `fields_by_node`, and otherwise for each block.
            field_columns: Each lane's column of `fields`, if that has FEW_FIELDS columns for the
                lanes to share. Otherwise it is empty, and each lane has a column of its own.
            twice_beta, members: Shaped (width,).
            sites: The node of each step, and of LOOKAHEAD more steps.
            thresholds: `members_drawn` of them for each step, and MEMBERS more that are not used.
            change, lasting_change: Shaped (blocks, width). While `measuring`, a flip adds its +2 or
                -2 to its block's row of the first, and that times the steps left to the second.
            values: Shaped (nodes,), or empty.
            valued_changes: Shaped (2, width). The same two tallies, of each flip times its value.
        """
        scale, member = load(twice_beta, 0, width), load(members, 0, width)
        steps, row_bytes = len(sites) - LOOKAHEAD, 4 * fields.shape[1]
        for step in range(steps):
            # Fetch what coming steps will read. The offsets are in bytes.
            prefetch(spans, sites[step + LOOKAHEAD] * 8)
            soon = sites[step + LOOKAHEAD // 2]
            prefetch(neighbours, spans[soon, 0] * 4)
            if fields_by_node:
                prefetch(fields, soon * row_bytes)
                if not len(field_columns):
                    for line in range(64, 4 * width, 64):
                        prefetch(fields, soon * row_bytes + line)
            else:
                prefetch(block_of_node, soon * 4)

            site = sites[step]
            row = site if fields_by_node else block_of_node[site]
            if len(field_columns):
                field = take(load(fields, row, FEW_FIELDS), load(field_columns, 0, width))
            else:
                field = load(fields, row, width)
            if weighted:
                prefetch(weights, spans[soon, 0] * 4)
                pull = _weighted_sum(spins, spans, neighbours, weights, site, width) + field
            else:
                pull = convert(_spin_sum(spins, spans, neighbours, site, width), float32) + field
            was_up = load_bits(spins, site, width)
            if_down = take(load_from(thresholds, step * members_drawn, MEMBERS), member)
            is_up = pull * scale > where(was_up, if_down * sign_if_up, if_down)
            store(spins, site, is_up)

            if measuring:
                block = block_of_node[site]
                two = full(int32(2), width)
                flip = where(is_up, two, 0) - where(was_up, two, 0)
                store(change, block, load(change, block, width) + flip)
                lasting = load(lasting_change, block, width) + flip * (steps - step)
                store(lasting_change, block, lasting)
                if len(values):
                    valued = convert(flip, float64) * values[site]
                    store(valued_changes, 0, load(valued_changes, 0, width) + valued)
                    valued = valued * (steps - step)
                    store(valued_changes, 1, load(valued_changes, 1, width) + valued)

    return advance
