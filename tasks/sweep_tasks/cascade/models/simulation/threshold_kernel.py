"""The compiled loop of the threshold model. It has one *lane* for each seed set and cascade.

A lane is one bit in a vector of WORDS words, so an AND or an XOR acts on 512 cascades at once. Each
node counts down, in every lane, the in-neighbours that must still adopt before it does. The counter
is kept in binary, with a vector for each digit. To subtract 1 is then to flip digits while a borrow
is carried, and the node adopts in the lanes in which the borrow runs off the end.

In a round with few adopters, each *pushes* its lanes to its neighbours. In a busy round every node
*pulls*, which is faster: it adds up its in-neighbours' lanes in registers, and subtracts the sum.

What is random in a cascade comes from a hash of its word's *key*, as in `trials_kernel`. So seed
sets that are given the same keys meet the same thresholds, and a node that no cascade comes near
costs nothing.
"""

from functools import cache
from typing import NamedTuple

import numba
from numba import boolean, int64, uint32, uint64
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.types import UniTuple

from sweep_tasks.cascade.arrays import (
    Chances,
    Flags,
    Kernel,
    Unsigned,
    Vector,
    Words,
    named_tuple_type,
)
from sweep_tasks.cascade.models.simulation.trials_kernel import ARC_STRIDE, succeed
from sweep_tasks.numerics.arrays import Integers, Nodes
from sweep_tasks.numerics.simd import (
    any_lane,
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

WORDS = 8
LANES = 64 * WORDS
PULLED_AT_ONCE = 8
ENDLESS = -1  # In place of a number of rounds.
_CERTAIN = 2**32 - 1  # The largest chance, which stands for 1.
# The rows of a node's state: the lanes in which it has not adopted, those in which it adopts in the
# coming round, and then the digits of its counter, from the lowest.
_OPEN, _ADOPTING, FIRST_DIGIT = 0, 1, 2
_ROW_BYTES = 8 * WORDS
_PUSH_PER_ARC, _PULL_PER_NODE = 10, 30  # What these cost, in units of an arc that is pulled.
_ARCS_AHEAD = 6  # How far ahead the state of targets is fetched.


class Rules(NamedTuple):
    """The graph, the thresholds and the campaign.

    A node needs `least[v]` in-neighbours, and one more for each of its `hazards` that fails before
    the first one succeeds. A fixed threshold has no hazards.
    """

    indptr: Integers  # These two are those of the `Graph`.
    indices: Nodes
    # These two are `Cascade.incoming`. Each node's sources are filled up to a multiple of
    # PULLED_AT_ONCE with the number of nodes, which stands for nobody.
    in_starts: Integers
    sources: Nodes
    least: Integers  # (nodes,)
    hazard_starts: Integers  # (nodes + 1,): where each node's hazards begin.
    hazards: Chances
    first_rows: Nodes  # (nodes + 1,): where each node's rows begin in `Work.state`.
    active: Nodes  # The nodes that have adopted already.
    attendance: Chances  # (nodes,), or empty if every seed takes part.
    worth: Integers  # (nodes,): what each node adds to the totals.


class Work(NamedTuple):
    """Work space, which is kept between calls."""

    state: Words  # (rows, WORDS): a node's rows hold only while `is_touched` says so.
    is_touched: Flags  # (nodes,): all false between calls.
    touched: Nodes  # (nodes,)
    drawn: Words  # As `state`: the digits of the thresholds that were drawn with the present keys.
    is_drawn: Flags  # (nodes,): the caller clears it when the keys change.
    # Cascades can go on from where others have ended. A node that those touched begins as there.
    earlier: Words  # As `state`.
    was_touched: Flags  # (nodes,)
    adopters: Nodes  # (nodes + 1,): the nodes that adopt in the coming round.
    senders: Nodes  # (nodes,): those that adopted in the last round.
    sending: Words  # (nodes + 1, WORDS): by node, the lanes in which it did. Zeros between calls.


class SeedLanes(NamedTuple):
    """The seed sets. Each is the set `shared`, in which its own `changes` are added or removed."""

    shared: Nodes
    changes: Nodes
    starts: Integers  # Set i has `changes[starts[i]:starts[i + 1]]`.
    lanes_per_set: int  # 1, or a multiple of 64. Set i has the lanes from i times this.


_RULES_TYPE = named_tuple_type(
    Rules,
    **dict.fromkeys(["indptr", "in_starts", "least", "hazard_starts", "worth"], readonly(int64)),
    **dict.fromkeys(
        ["indices", "sources", "hazards", "first_rows", "active", "attendance"], readonly(uint32)
    ),
)
_WORK_TYPE = named_tuple_type(
    Work,
    **dict.fromkeys(["state", "drawn", "earlier", "sending"], uint64[:, ::1]),
    **dict.fromkeys(["is_touched", "is_drawn", "was_touched"], boolean[::1]),
    **dict.fromkeys(["touched", "adopters", "senders"], uint32[::1]),
)
_SEEDS_TYPE = named_tuple_type(
    SeedLanes,
    shared=readonly(uint32),
    changes=readonly(uint32),
    starts=readonly(int64),
    lanes_per_set=int64,
)


@numba.njit
def _draw_threshold(
    hazards: Chances, least: int, counter: Unsigned, keys: Words, digits: Words
) -> None:
    """Fill `digits`, of shape (digits, WORDS), with a node's threshold less 1 in each lane."""
    undecided = full(uint64(2**64 - 1), WORDS)
    for digit in range(len(digits)):
        store(digits, digit, full(uint64(0), WORDS))
    for failures in range(len(hazards) + 1):
        decided = undecided
        if failures < len(hazards):
            counters = load(keys, 0, WORDS) + (counter + uint64(failures)) * ARC_STRIDE
            decided = succeed(undecided, counters, uint64(hazards[failures]) << uint64(32))
        for digit in range(len(digits)):
            if (least + failures - 1) >> digit & 1:
                store(digits, digit, load(digits, digit, WORDS) | decided)
        undecided = undecided ^ decided
        if not any_lane(undecided):
            break


@numba.njit(inline="always")
def _added(first: Vector, second: Vector, third: Vector) -> tuple[Vector, Vector]:
    """Add three bits in each lane, and return the low and the high digit of the sum."""
    differ = first ^ second
    return differ ^ third, (first & second) | (differ & third)


@cache
def adopt_kernel() -> Kernel:
    inputs = (_RULES_TYPE, _SEEDS_TYPE, readonly(uint64), int64, readonly(uint32))

    @kernel(UniTuple(int64, 2)(*inputs, _WORK_TYPE, int64[:, ::1]))
    def adopt(
        rules: Rules,
        seeds: SeedLanes,
        keys: Words,
        rounds: int,
        group_of: Nodes,
        work: Work,
        totals: Integers,
    ) -> tuple[int, int]:
        """Run up to LANES cascades for at most `rounds` rounds, and add up the worth they reach.

        The result is the number of nodes listed in `work.touched`, which includes all adopters,
        and the last round in which any adopted.

        Args:
            keys: (WORDS,).
            group_of: (nodes,): the row of `totals` that each node counts in. If it is empty, a node
                counts in the row of the round in which it adopts, or else in the last row.
            totals: (groups, LANES). The result is added to it.
        """
        indptr, indices, in_starts, sources, least, hazard_starts, hazards = rules[:7]
        first_rows, active, attendance, worth = rules[7:]
        state, is_touched, touched, drawn, is_drawn, earlier, was_touched = work[:7]
        adopters, senders, sending = work[7:]
        all_lanes, no_lanes = full(uint64(2**64 - 1), WORDS), full(uint64(0), WORDS)

        # This is a closure, because numba would count references to arrays that were arguments.
        def touch(node: int, touches: int) -> int:
            """Give a node its starting state, and return the new length of `touched`."""
            first, stop = int64(first_rows[node]), int64(first_rows[node + 1])
            store(state, first + _OPEN, all_lanes)
            store(state, first + _ADOPTING, no_lanes)
            start, end = hazard_starts[node], hazard_starts[node + 1]
            if was_touched[node]:
                for row in range(first, stop):
                    store(state, row, load(earlier, row, WORDS))
            elif start == end:
                for digit in range(stop - first - FIRST_DIGIT):
                    ones = uint64(-((least[node] - 1) >> digit & 1))
                    store(state, first + FIRST_DIGIT + digit, full(ones, WORDS))
            else:
                if not is_drawn[node]:
                    digits = drawn[first + FIRST_DIGIT : stop]
                    _draw_threshold(hazards[start:end], least[node], uint64(start), keys, digits)
                    is_drawn[node] = True
                for row in range(first + FIRST_DIGIT, stop):
                    store(state, row, load(drawn, row, WORDS))
            is_touched[node], touched[touches] = True, node
            return touches + 1

        def subtract(lanes: Vector, first_row: int, stop: int) -> Vector:
            """Subtract 1 at the digit `first_row`. Return the lanes in which that runs out."""
            for row in range(first_row, stop):
                flipped = load(state, row, WORDS) ^ lanes
                store(state, row, flipped)
                lanes = lanes & flipped
            return lanes

        def sent(arc: int) -> Vector:
            return load(sending, sources[uint64(arc)], WORDS)

        touches = 0
        for nodes in (seeds.shared, seeds.changes[seeds.starts[0] : seeds.starts[-1]], active):
            for node in nodes:
                if not is_touched[node]:
                    touches = touch(node, touches)
        for node in seeds.shared:
            store(state, first_rows[node] + _ADOPTING, all_lanes)
        for number in range(len(seeds.starts) - 1):
            first_lane = number * seeds.lanes_per_set
            bits = uint64(1) << uint64(first_lane % 64)
            if seeds.lanes_per_set > 1:
                bits = uint64(2**64 - 1)
            for position in range(seeds.starts[number], seeds.starts[number + 1]):
                row = first_rows[seeds.changes[position]] + _ADOPTING
                for word in range(first_lane // 64, (first_lane + seeds.lanes_per_set + 63) // 64):
                    state[row, word] ^= bits
        for position in range(touches if len(attendance) else 0):
            node = touched[position]
            if attendance[node] != _CERTAIN:
                # Its counters come after those of all the hazards.
                counters = load(keys, 0, WORDS) + uint64(len(hazards) + node) * ARC_STRIDE
                chosen = load(state, first_rows[node] + _ADOPTING, WORDS)
                attending = succeed(chosen, counters, uint64(attendance[node]) << uint64(32))
                store(state, first_rows[node] + _ADOPTING, attending)
        for node in active:
            store(state, first_rows[node] + _ADOPTING, all_lanes)
        for position in range(touches):
            node = adopters[position] = touched[position]
            still_open = load(state, first_rows[node] + _OPEN, WORDS)
            seeded = load(state, first_rows[node] + _ADOPTING, WORDS) & still_open
            store(state, first_rows[node] + _ADOPTING, seeded)
            store(state, first_rows[node] + _OPEN, still_open ^ seeded)

        adopter_count, round_number, last_arc = touches, 0, len(indices) - 1
        while adopter_count:
            # All of a round's adopters are set aside first, which keeps the rounds synchronous.
            sender_count, adopter_count, arcs_to_push = adopter_count, 0, 0
            for position in range(sender_count):
                node = senders[position] = adopters[position]
                row = first_rows[node] + _ADOPTING
                store(sending, node, load(state, row, WORDS))
                arcs_to_push += indptr[node + 1] - indptr[node]
                group = int64(group_of[node]) if len(group_of) else round_number
                first_word = min(group, len(totals) - 1) * WORDS
                words = nonzero_lanes(load(state, row, WORDS))
                while words:
                    word = trailing_zeros(words)
                    words &= words - 1  # Clears the lowest bit.
                    sums = load(totals, first_word + word, 64)
                    adopts = load_bits(state, row * WORDS + word, 64)
                    store(totals, first_word + word, where(adopts, sums + worth[node], sums))
                store(state, row, no_lanes)

            if round_number == rounds:
                pass
            elif _PUSH_PER_ARC * arcs_to_push > len(indices) + _PULL_PER_NODE * len(least):
                for target in range(len(least)):
                    if not is_touched[target]:
                        touches = touch(target, touches)
                    first, stop = int64(first_rows[target]), int64(first_rows[target + 1])
                    still_open = load(state, first + _OPEN, WORDS)
                    if not any_lane(still_open):
                        continue
                    ones = twos = fours = adopting = no_lanes
                    digits = first + FIRST_DIGIT
                    # This is Harley and Seal's adder.
                    for arc in range(in_starts[target], in_starts[target + 1], PULLED_AT_ONCE):
                        ones, a = _added(ones, sent(arc), sent(arc + 1))
                        ones, b = _added(ones, sent(arc + 2), sent(arc + 3))
                        twos, c = _added(twos, a, b)
                        ones, a = _added(ones, sent(arc + 4), sent(arc + 5))
                        ones, b = _added(ones, sent(arc + 6), sent(arc + 7))
                        twos, d = _added(twos, a, b)
                        fours, eights = _added(fours, c, d)
                        if any_lane(eights):
                            adopting = adopting | subtract(eights, digits + 3, stop)
                    # Subtract the three low digits, with a borrow from each to the next.
                    borrow = no_lanes
                    for row in range(digits, stop):
                        digit = load(state, row, WORDS)
                        inverted, borrow = _added(digit ^ all_lanes, ones, borrow)
                        store(state, row, inverted ^ all_lanes)
                        ones, twos, fours = twos, fours, no_lanes
                    adopting = (adopting | borrow | ones | twos | fours) & still_open
                    store(state, first + _OPEN, still_open ^ adopting)
                    store(state, first + _ADOPTING, adopting)
                    adopters[uint64(adopter_count)] = target
                    adopter_count += any_lane(adopting)  # Adding the test avoids a branch.
            else:
                for position in range(sender_count):
                    node = senders[position]
                    lanes = load(sending, node, WORDS)
                    for arc in range(indptr[node], indptr[node + 1]):
                        later_target = indices[uint64(min(arc + _ARCS_AHEAD, last_arc))]
                        prefetch(state, first_rows[later_target] * _ROW_BYTES)
                        target = int64(indices[uint64(arc)])
                        if not is_touched[target]:
                            touches = touch(target, touches)
                        first, stop = int64(first_rows[target]), int64(first_rows[target + 1])
                        still_open = load(state, first + _OPEN, WORDS)
                        if not any_lane(lanes & still_open):
                            continue
                        adopting = subtract(lanes & still_open, first + FIRST_DIGIT, stop)
                        before = load(state, first + _ADOPTING, WORDS)
                        store(state, first + _OPEN, still_open ^ adopting)
                        store(state, first + _ADOPTING, before | adopting)
                        adopters[uint64(adopter_count)] = target
                        adopter_count += any_lane(adopting) & (not any_lane(before))
            for position in range(sender_count):
                store(sending, senders[position], no_lanes)
            round_number += adopter_count > 0
        for position in range(touches):
            is_touched[touched[position]] = False
        return touches, round_number

    return adopt
