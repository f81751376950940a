"""The compiled loop that proposes small groups of neighbouring nodes, to be added or dropped.

Under complex contagion one seed alone often reaches nobody. Seeds pay off together, if they are
neighbours or have neighbours in common.
"""

from functools import cache

from numba import boolean, int64, uint32, uint64

from sweep_tasks.cascade.arrays import Flags, Kernel, Unsigned
from sweep_tasks.numerics.arrays import Integers, Nodes
from sweep_tasks.numerics.simd import GOLDEN_GAMMA, kernel, readonly, scramble

_TRIES = 8  # For each node of a group.


@cache
def groups_kernel() -> Kernel:
    arcs = (readonly(int64), readonly(uint32))
    wishes = (readonly(boolean), readonly(uint32), readonly(int64), boolean)

    @kernel(int64(*arcs, *arcs, *wishes, uint64, uint32[::1], int64[::1]))
    def neighbouring_groups(
        indptr: Integers,
        indices: Nodes,
        in_starts: Integers,
        sources: Nodes,
        is_allowed: Flags,
        anchors: Nodes,
        sizes: Integers,
        with_anchor: bool,
        key: Unsigned,
        members: Nodes,
        starts: Integers,
    ) -> int:
        """Draw a group of allowed nodes around each anchor, and return how many are not empty.

        Each member is one or two random steps from the anchor, or from an earlier member. Group i
        is written to `members[starts[i]:starts[i + 1]]`, and may fall short of its size.

        Args:
            indptr, indices: Those of the `Graph`.
            in_starts, sources: The same for the arcs into each node. A step may follow either.
            with_anchor: Whether a group begins with its anchor, if that is allowed.
            key: The seed of the random numbers.
        """
        groups = used = 0
        starts[0] = 0
        for number in range(len(anchors)):
            first = used
            if with_anchor and is_allowed[anchors[number]]:
                members[used] = anchors[number]
                used += 1
            for _ in range(_TRIES * sizes[number]):
                if used - first == sizes[number]:
                    break
                key += GOLDEN_GAMMA
                bits = int64(scramble(key) >> uint64(1))
                origin = first + ((bits >> 32) * (used - first + 1) >> 31)
                node = int64(members[origin] if origin < used else anchors[number])
                for _step in range(1 + (bits & 1)):
                    key += GOLDEN_GAMMA
                    outwards = indptr[node + 1] - indptr[node]
                    inwards = in_starts[node + 1] - in_starts[node]
                    tie = int64(scramble(key) >> uint64(33)) * (outwards + inwards) >> 31
                    if tie < outwards:
                        node = int64(indices[indptr[node] + tie])
                    elif inwards:
                        node = int64(sources[in_starts[node] + tie - outwards])
                is_new = is_allowed[node]
                for position in range(first, used):
                    is_new &= members[position] != node
                members[used] = node
                used += int64(is_new)
            if used > first:
                groups += 1
                starts[groups] = used
        return groups

    return neighbouring_groups
