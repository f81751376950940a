"""Where the compiled samplers write the elements of a `Sample`."""

from typing import NamedTuple

from numba import int64, uint32

from sweep_tasks.cascade.arrays import named_tuple_type
from sweep_tasks.numerics.arrays import Integers, Nodes

NO_ROOT = 2**32 - 1
SIZE_CLASSES = 33  # Class c has the sizes from 2^(c - 1) up to 2^c - 1.


class Buffers(NamedTuple):
    """Where a sampler writes. The names are those of a `Sample`."""

    solo_weights: Integers
    active_weights: Integers
    lengths: Nodes  # The number of nodes in each element.
    weights: Integers
    roots: Nodes
    members: Nodes  # It has room for all nodes in all lanes, beyond the length of those three.
    # The number of reverse searches, with shape (2, 2, SIZE_CLASSES): by whether they were thinned,
    # by whether they stopped at an active node, and by the size that they had reached.
    searches: Integers


BUFFERS_TYPE = named_tuple_type(
    Buffers,
    solo_weights=int64[::1],
    active_weights=int64[::1],
    lengths=uint32[::1],
    weights=int64[::1],
    roots=uint32[::1],
    members=uint32[::1],
    searches=int64[:, :, ::1],
)
