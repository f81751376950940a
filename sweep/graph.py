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


@dataclass(frozen=True, eq=False)
class Edges:
    """The compact form that the driver keeps: sorted, distinct codes of edges, without self-loops.

    An undirected edge is there once, from its lower node.
    """

    nodes: int
    codes: NDArray[np.int64]
    directed: bool

    @staticmethod
    def codes_of(
        sources: NDArray[np.integer], targets: NDArray[np.integer], directed: bool
    ) -> NDArray[np.int64]:
        """One integer per edge. They sort by source, then by target."""
        if not directed:
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        return sources.astype(np.int64) << 32 | targets

    @classmethod
    def simple(
        cls, nodes: int, sources: NDArray[np.integer], targets: NDArray[np.integer], directed: bool
    ) -> "Edges":
        """The given edges, less repeats and self-loops."""
        codes = np.sort(cls.codes_of(sources, targets, directed)[sources != targets])
        return cls(nodes, codes[np.diff(codes, prepend=-1) != 0], directed)

    def ends(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        return self.codes >> 32, self.codes & 0xFFFFFFFF

    def _arc_codes(self) -> NDArray[np.int64]:
        if self.directed:
            return self.codes
        return np.concatenate([self.codes, self.codes_of(*self.ends()[::-1], directed=True)])

    def by_arc(self, by_edge: NDArray[np.float64]) -> NDArray[np.float64]:
        """A value per edge, in the order of the graph's `indices`."""
        return by_edge[np.argsort(self._arc_codes()) % len(by_edge)]

    def graph(self) -> Graph:
        codes = np.sort(self._arc_codes())
        indptr = np.searchsorted(codes, np.arange(self.nodes + 1, dtype=np.int64) << 32)
        return Graph(indptr, codes.astype(np.uint32), self.directed)
