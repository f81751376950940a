"""The types and constants that the cascade kernels have in common."""

from typing import Any, TypeVar

import numpy as np
from numba import types
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Counts = NDArray[np.int32]
Sizes = NDArray[Any]  # Of cascades: counts, or floats if the nodes have values.
Words = NDArray[np.uint64]  # Each word holds 64 bits: one per simulation, or one per seed set.
Chances = NDArray[np.uint32]  # Probabilities, in units of 2^-32.

# These exist only in compiled code, so Python has no type for them.
Vector = Any  # See `sweep_tasks.numerics.simd`.
Unsigned = Any  # A uint64. As an index it spares numba's check for negative ones.
Kernel = Any  # A compiled function.

CACHE_LINE = 64  # Bytes.
MOST_IN_A_BYTE = 127  # The kernels count in vectors of int8, which must not overflow.

_Array = TypeVar("_Array", bound=NDArray[Any])


def named_tuple_type(named_tuple: Any, **fields: types.Type) -> types.Type:
    """Return numba's type for a NamedTuple class, from the type of each field."""
    return types.BaseTuple.from_types([fields[name] for name in named_tuple._fields], named_tuple)


def readonly_view(array: _Array) -> _Array:
    """Return a read-only view. Inside a named tuple, numba takes no other array as `readonly`."""
    view = array.view()
    view.setflags(write=False)
    return view
