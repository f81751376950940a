"""The compiled loop that turns lists of nodes into each node's lists."""

from functools import cache

from numba import int64, uint32, uint64, void

from sweep_tasks.cascade.arrays import Kernel
from sweep_tasks.numerics.arrays import Integers, Nodes
from sweep_tasks.numerics.simd import kernel, prefetch, readonly


@cache
def transpose_kernel() -> Kernel:
    @kernel(void(readonly(int64), readonly(uint32), readonly(uint32), int64[::1], uint32[::1]))
    def transpose(
        starts: Integers, members: Nodes, order: Nodes, node_starts: Integers, lists: Nodes
    ) -> None:
        """Fill the last two arrays as `transposed` says. `node_starts` has nodes + 2 zeros.

        A node's start is first written one place late, where it serves as a cursor. That ends at
        the start of the next node, which belongs there.
        """
        for node in members:
            node_starts[node + 2] += 1
        for place in range(2, len(node_starts)):
            node_starts[place] += node_starts[place - 1]
        last = uint64(len(members) - 1)
        for new_number, old_number in enumerate(order):
            for position in range(uint64(starts[old_number]), uint64(starts[old_number + 1])):
                prefetch(node_starts, 8 * members[min(position + uint64(16), last)] + 8)
                cursor = members[position] + uint64(1)
                lists[uint64(node_starts[cursor])] = new_number
                node_starts[cursor] += 1

    return transpose
