"""What every reader returns."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sweep.core.limits import check_graph_size


class RawGraph(NamedTuple):
    """A graph as its file has it, repeats and self-loops included."""

    ids: pa.Array  # In the order of `rank_labels`.
    sources: NDArray[np.integer]
    targets: NDArray[np.integer]
    directed: bool | None  # None if the file does not say.
    attributes: Mapping[str, pa.Array] = {}
    notes: Sequence[str] = ()
    weights: pa.Array | pa.ChunkedArray | None = None  # The column that the config names.
    loosely_declared: bool = False  # The direction comes from a comment, not from the format.


def numbered_ids(first: int, count: int) -> pa.Array:
    check_graph_size(count, 0)
    return pa.array(np.arange(first, first + count)).cast(pa.string())
