"""A graph's structure. Nodes are numbered from 0, in the order of their ids."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Graph:
    """Compressed sparse rows: node i leads to `indices[indptr[i]:indptr[i + 1]]`, ascending."""

    indptr: NDArray[np.int64]
    indices: NDArray[np.uint32]
    directed: bool

    @property
    def nodes(self) -> int:
        return len(self.indptr) - 1

    @property
    def degrees(self) -> NDArray[np.int64]:
        return np.diff(self.indptr)

    @property
    def sources(self) -> NDArray[np.uint32]:
        """The node that each entry of `indices` leaves."""
        return np.repeat(np.arange(self.nodes, dtype=np.uint32), self.degrees)


def arc_codes(sources: NDArray[np.integer], targets: NDArray[np.integer]) -> NDArray[np.int64]:
    """One integer per arc. They sort by source, then by target."""
    return sources.astype(np.int64) << 32 | targets


@dataclass(frozen=True, eq=False)
class Edges:
    """The compact form that the driver keeps: sorted, distinct `arc_codes` without self-loops.

    An undirected edge is there once, from its lower node.
    """

    nodes: int
    codes: NDArray[np.int64]
    directed: bool

    @classmethod
    def simple(
        cls, nodes: int, sources: NDArray[np.integer], targets: NDArray[np.integer], directed: bool
    ) -> "Edges":
        """The given edges, less repeats and self-loops."""
        if not directed:
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        codes = np.sort(arc_codes(sources, targets)[sources != targets])
        return cls(nodes, codes[np.diff(codes, prepend=-1) != 0], directed)

    def reversed_codes(self) -> NDArray[np.int64]:
        return arc_codes(self.codes & 0xFFFFFFFF, self.codes >> 32)

    def graph(self) -> Graph:
        codes = self.codes
        if not self.directed:
            codes = np.concatenate([codes, self.reversed_codes()])
            codes.sort()
        indptr = np.searchsorted(codes, np.arange(self.nodes + 1, dtype=np.int64) << 32)
        return Graph(indptr, codes.astype(np.uint32), self.directed)
