"""A population known only by its blocks."""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

MAX_BLOCKS = 2000
# A simulated stand-in has this many nodes, or more if its smallest block would be too small.
_STAND_IN_NODES, _MOST_STAND_IN_NODES = 10_000, 200_000
_SMALLEST_BLOCK = 100


class BlockSummary(TypedDict):
    """The sizes of a population's blocks, and how much contact there is between them."""

    labels: list[str]
    sizes: NDArray[np.int64]
    # The mean number of neighbours that a node of the row's block has in the column's.
    contacts: NDArray[np.float64]
    degrees: list[NDArray[np.int64]] | None  # By block: rows of a degree and its count of nodes.


def stand_in_sizes(sizes: NDArray[np.int64], nodes: int | None = None) -> NDArray[np.int64]:
    """Return block sizes in the same proportions that are small enough to simulate."""
    people = int(sizes.sum())
    enough = _SMALLEST_BLOCK * people / sizes.min()
    nodes = nodes or int(np.clip(enough, _STAND_IN_NODES, _MOST_STAND_IN_NODES))
    return np.maximum(np.rint(sizes * min(1, nodes / people)), 1).astype(np.int64)


def reordered(summary: BlockSummary, order: list[int]) -> BlockSummary:
    """Return the summary with its blocks in the given order."""
    degrees = summary["degrees"]
    return BlockSummary(
        labels=[summary["labels"][block] for block in order],
        sizes=summary["sizes"][order],
        contacts=summary["contacts"][np.ix_(order, order)],
        degrees=[degrees[block] for block in order] if degrees else None,
    )
