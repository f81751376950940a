"""What every reader returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


@dataclass(frozen=True)
class RawGraph:
    """A graph as its file has it, repeats and self-loops included."""

    ids: pa.Array  # In the order of `rank_labels`.
    sources: NDArray[np.integer]
    targets: NDArray[np.integer]
    directed: bool | None  # None if the file does not say.
    attributes: Mapping[str, pa.Array] = field(default_factory=dict)
    notes: Sequence[str] = ()
