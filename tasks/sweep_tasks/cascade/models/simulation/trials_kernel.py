"""Random trials for compiled loops, 64 to a word. Each bit is one trial in one simulation.

Whether an arc is live is worked out when the arc is tried, from a hash of its number and of the
word's random *key*. So an arc that no cascade reaches costs nothing, and seed sets that are given
the same keys meet the same live arcs.

`chances` comes from `chances.py`, in units of 2^-32. Each list in it has an entry per arc, and
ARC_LANES more so that a vector can run past the end.

    In the independent cascade, each arc is live by itself. `chances` lists the probabilities.
    In the linear threshold model, called `one_per_target`, at most one arc into a node is live:
        the one whose interval holds a number hashed from that node, the arc's *target*. `chances`
        is three lists: the intervals' ends, their starts, and the targets.
"""

import numba
import numpy as np
from numba import uint64

from sweep_tasks.cascade.arrays import Chances, Unsigned, Vector
from sweep_tasks.numerics.simd import GOLDEN_GAMMA, any_lane, convert, load, load_from, scramble

ARC_LANES = 8  # The arcs in a vector that has a lane per arc.
# The hash, `scramble`, takes a counter that is already multiplied by GOLDEN_GAMMA. Each arc, or
# each target with `one_per_target`, owns 32 successive counters: one per binary digit of a chance.
ARC_STRIDE = uint64(32 * int(GOLDEN_GAMMA) % 2**64)
_LANE_NUMBERS = np.arange(ARC_LANES, dtype=np.uint64)


@numba.njit(inline="always")
def _top_digit(digits: Vector) -> Vector:
    """Return all ones if the highest bit is 1, and all zeros otherwise."""
    return uint64(0) - (digits >> uint64(63))


@numba.njit(inline="always")
def succeed(trials: Vector, counters: Vector, digits: Vector) -> Vector:
    """Return those bits of `trials` that succeed, each with chance p = 0.d1 d2 d3 ... in binary.

    `digits` holds the digits of p from its highest bit down. Each trial tosses a fair coin until it
    shows heads. If that is at toss i, the trial succeeds if di is 1, which has the total chance
    sum(di / 2^i) = p. One random word tosses 64 coins and decides half of the open trials, so a few
    words decide them all.
    """
    successes = trials ^ trials  # Zeros, of the same type.
    # The 32 digits go in groups, as testing for the end after each would cost more than it saves.
    for _ in range(4):
        for _ in range(8):
            decided = trials & scramble(counters)
            successes = successes | (decided & _top_digit(digits))
            trials = trials ^ decided
            counters = counters + GOLDEN_GAMMA
            digits = digits << uint64(1)
        if not any_lane(trials):
            break
    return successes


@numba.njit(inline="always")
def _drawn_below(trials: Vector, counters: Vector, digits: Vector) -> Vector:
    """Return those bits of `trials` whose uniform number is below the number in `digits`.

    Random word i holds binary digit i of 64 uniform numbers. The first digit in which one differs
    from the limit decides it: it is below if the limit has the 1. Unlike in `succeed`, the same
    counters give the same numbers for any limit, so they can be tested against an interval.
    """
    below = trials ^ trials  # Zeros, of the same type.
    for _ in range(8):  # The 32 digits go in groups, as in `succeed`.
        for _ in range(4):
            digit = _top_digit(digits)
            decided = trials & (scramble(counters) ^ digit)
            below = below | (decided & digit)
            trials = trials ^ decided
            counters = counters + GOLDEN_GAMMA
            digits = digits << uint64(1)
        if not any_lane(trials):
            break
    return below


@numba.njit(inline="always")
def _drawn_between(trials: Vector, counters: Vector, start: Vector, end: Vector) -> Vector:
    """Return those bits of `trials` whose uniform number lies in [start, end)."""
    below_end = _drawn_below(trials, counters, end)
    return below_end ^ _drawn_below(below_end, counters, start)


@numba.njit(inline="always")
def live_by_word(
    trials: Vector, keys: Vector, arc: Unsigned, chances: Chances, one_per_target: bool
) -> Vector:
    """Return those of the `trials` in which one arc is live. There is a lane per word."""
    digits = uint64(chances[arc]) << uint64(32)
    if not one_per_target:
        return succeed(trials, keys + uint64(arc) * ARC_STRIDE, digits)
    # The counters are the target's, so that all arcs into it see the same uniform number.
    list_length = uint64(len(chances) // 3)
    start = uint64(chances[arc + list_length]) << uint64(32)
    target = uint64(chances[arc + list_length + list_length])
    return _drawn_between(trials, keys + target * ARC_STRIDE, start, digits)


@numba.njit(inline="always")
def offsets_of_lanes() -> Vector:
    """Return how far the counters of ARC_LANES successive arcs lie from those of the first."""
    return load(_LANE_NUMBERS, 0, ARC_LANES) * ARC_STRIDE


@numba.njit(inline="always")
def live_by_arc(
    trials: Vector,
    key: Unsigned,
    first_arc: Unsigned,
    chances: Chances,
    lane_offsets: Vector,
    one_per_target: bool,
) -> Vector:
    """Return what `live_by_word` does, but for one word, with a lane per arc from `first_arc`."""
    digits = convert(load_from(chances, first_arc, ARC_LANES), uint64) << 32
    if not one_per_target:
        return succeed(trials, lane_offsets + (key + first_arc * ARC_STRIDE), digits)
    # `convert` extends the sign. The shift discards that, and node numbers are under 2^31.
    list_length = uint64(len(chances) // 3)
    starts = convert(load_from(chances, first_arc + list_length, ARC_LANES), uint64) << 32
    targets = convert(load_from(chances, first_arc + list_length + list_length, ARC_LANES), uint64)
    return _drawn_between(trials, targets * ARC_STRIDE + key, starts, digits)
