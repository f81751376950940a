"""The compiled loops of `ceilings`. Set e has the nodes `members[starts[e]:starts[e + 1]]`."""

from functools import cache

from numba import boolean, float64, int32, int64, uint32, uint64
from numba.types import UniTuple

from sweep_tasks.cascade.arrays import Counts, Flags, Kernel
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes
from sweep_tasks.numerics.simd import kernel, readonly

_LISTS = (readonly(int64), readonly(uint32))


@cache
def narrow_kernel() -> Kernel:
    @kernel(
        int64(*_LISTS, readonly(boolean), readonly(int32), int64[::1], uint32[::1], float64[::1])
    )
    def narrow(
        starts: Integers,
        members: Nodes,
        is_wanted: Flags,
        new_numbers: Counts,
        new_starts: Integers,
        new_members: Nodes,
        solo_sums: Floats,
    ) -> int:
        """Copy the wanted sets that keep several nodes, and return how many they are.

        Args:
            new_numbers: By node, its number in the copy, or -1 to leave it out.
            solo_sums: By new number. It loses 1 for each set that is copied.
        """
        sets, used = 0, uint64(0)
        new_starts[0] = 0
        for old in range(len(is_wanted)):
            if is_wanted[old]:
                end = used
                for position in range(uint64(starts[old]), uint64(starts[old + 1])):
                    new_members[end] = number = new_numbers[members[position]]
                    end += uint64(number >= 0)  # Adding the test avoids a branch.
                new_starts[sets + 1] = end
                has_several = end > used + uint64(1)
                sets, used = sets + has_several, end if has_several else used
        for position in range(used):
            solo_sums[new_members[position]] -= 1
        return sets

    return narrow


@cache
def step_kernel() -> Kernel:
    @kernel(UniTuple(float64, 2)(*_LISTS, readonly(float64), float64, float64[::1], float64[::1]))
    def step_down(
        starts: Integers,
        members: Nodes,
        bought: Floats,
        length: float,
        multipliers: Floats,
        sums: Floats,
    ) -> tuple[float, float]:
        """Take a subgradient step of this length, and add the new multipliers to the nodes' sums.

        A multiplier falls if more than one of its set's nodes is `bought`, and rises otherwise. The
        result is sum(1 - y), and the sum of the squared slopes of those that were free to move.
        """
        rest = squares = 0.0
        for number, before in enumerate(multipliers):
            first, stop, slope = uint64(starts[number]), uint64(starts[number + 1]), -1.0
            for position in range(first, stop):
                slope += bought[members[position]]
            multipliers[number] = after = min(max(before - length * slope, 0.0), 1.0)
            rest += 1 - after
            squares += slope * slope * (after != before)
            if after:
                for position in range(first, stop):
                    sums[members[position]] += after
        return rest, squares

    return step_down
