"""A graph's structure. Nodes are numbered from 0, in the order of their ids."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Graph:
    """A graph as compressed sparse rows, which is the form that steps receive.

    Node i leads to the nodes `indices[indptr[i]:indptr[i + 1]]`, in ascending order. Each position
    in `indices` is an *arc*. An undirected edge is two arcs, one each way.
    """

    indptr: NDArray[np.int64]
    indices: NDArray[np.uint32]
    directed: bool
    weights: NDArray[np.float64] | None  # By arc, as `indices`.

    @property
    def nodes(self) -> int:
        return len(self.indptr) - 1

    @property
    def degrees(self) -> NDArray[np.int64]:
        """The number of arcs that leave each node, shaped (nodes,)."""
        return np.diff(self.indptr)

    @property
    def in_degrees(self) -> NDArray[np.int64]:
        """The number of arcs that enter each node, shaped (nodes,)."""
        return np.bincount(self.indices, minlength=self.nodes) if self.directed else self.degrees

    @property
    def sources(self) -> NDArray[np.uint32]:
        """The node that each arc leaves, shaped (arcs,)."""
        return np.repeat(np.arange(self.nodes, dtype=np.uint32), self.degrees)


@dataclass(frozen=True, eq=False)
class Edges:
    """A graph as a sorted list of distinct edges without self-loops, which the driver keeps.

    An edge is one integer, its *code*: the source in the upper 32 bits and the target in the lower.
    An undirected edge is listed once, with its lower node as the source.
    """

    nodes: int
    codes: NDArray[np.int64]
    directed: bool
    weights: NDArray[np.float64] | None = None

    @staticmethod
    def codes_of(
        sources: NDArray[np.integer], targets: NDArray[np.integer], directed: bool
    ) -> NDArray[np.int64]:
        """Return the code of each edge. Codes sort by source, and then by target."""
        if not directed:
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        codes = sources.astype(np.int64)
        codes <<= 32
        codes |= targets
        return codes

    @classmethod
    def simple(
        cls, nodes: int, sources: NDArray[np.integer], targets: NDArray[np.integer], directed: bool
    ) -> "Edges":
        """Return the given edges without their repeats and self-loops."""
        codes = cls.codes_of(sources, targets, directed)
        codes[sources == targets] = -1
        codes.sort()
        codes = codes[np.searchsorted(codes, 0) :]
        repeats = np.flatnonzero(codes[1:] == codes[:-1])
        return cls(nodes, np.delete(codes, repeats) if len(repeats) else codes, directed)

    def among(self, kept: NDArray[np.bool_]) -> "Edges":
        """Return the edges between the `kept` nodes, which are numbered anew from 0."""
        (sources, targets), numbers = self.ends(), np.cumsum(kept) - 1
        inside = kept[sources] & kept[targets]
        codes = self.codes_of(numbers[sources[inside]], numbers[targets[inside]], self.directed)
        weights = None if self.weights is None else self.weights[inside]
        return Edges(int(kept.sum()), codes, self.directed, weights)

    def isolated(self) -> int:
        """Return the number of nodes that have no edge."""
        linked = np.zeros(self.nodes, bool)
        linked[self.codes.view(np.uint32)] = True  # The halves of a code are its two ends.
        return self.nodes - int(linked.sum())

    def ends(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return the source and the target of each edge, each shaped (edges,)."""
        return self.codes >> 32, self.codes & 0xFFFFFFFF

    def _arc_codes(self) -> NDArray[np.int64]:
        """Return a new array with the codes of the edges and, if undirected, of their reverses."""
        if self.directed:
            return self.codes.copy()
        codes = np.tile(self.codes, 2)
        # Swapping the halves of each code in place spares a large graph three more copies.
        reverses = codes[len(self.codes) :].view(np.uint32).reshape(-1, 2)
        reverses[:, 0], reverses[:, 1] = self.codes.view(np.uint32).reshape(-1, 2).T[::-1]
        return codes

    def by_arc(self, by_edge: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return values that are given by edge, in the order of the graph's arcs."""
        return by_edge[np.argsort(self._arc_codes()) % len(by_edge)]

    def graph(self) -> Graph:
        """Return the same graph as compressed sparse rows, with read-only arrays."""
        codes = self._arc_codes()
        codes.sort()
        indptr = np.searchsorted(codes, np.arange(self.nodes + 1, dtype=np.int64) << 32)
        weights = None if self.weights is None else self.by_arc(self.weights)
        indices = codes.astype(np.uint32)
        for array in (indptr, indices, weights):
            if array is not None:
                array.setflags(write=False)  # As in Ray's object store.
        return Graph(indptr, indices, self.directed, weights)
