"""What every reader returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sweep.errors import UserError

MAX_NODES = 50_000_000


@dataclass(frozen=True)
class RawGraph:
    """A graph as its file has it, repeats and self-loops included."""

    ids: pa.Array  # In the order of `rank_labels`.
    sources: NDArray[np.integer]
    targets: NDArray[np.integer]
    directed: bool | None  # None if the file does not say.
    attributes: Mapping[str, pa.Array] = field(default_factory=dict)
    notes: Sequence[str] = ()
    weights: pa.Array | None = None  # The text of the column that the config names.


def numbered_ids(first: int, count: int) -> pa.Array:
    if count > MAX_NODES:
        raise UserError(f"the graph has {count:,} nodes, past the limit of {MAX_NODES:,}.")
    return pa.array(np.arange(first, first + count)).cast(pa.string())
