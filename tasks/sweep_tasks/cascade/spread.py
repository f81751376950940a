"""The spread of seed sets, by forward simulation. Spread counts the seeds."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.task import Demand
from sweep_tasks.arrays import Nodes
from sweep_tasks.cascade.model import Cascade
from sweep_tasks.cascade.spread_kernel import (
    LANES,
    ROUND_WORDS,
    WORDS,
    count_kernel,
    grow_kernel,
    rounds_kernel,
)
from sweep_tasks.simd import aligned_zeros

_ALL = np.uint64(2**64 - 1)


def simulator_memory(demand: Demand) -> float:
    """Three masks for each node, and the copies that undo a cascade."""
    return 6 * 8 * WORDS * demand.nodes


class _Branch(NamedTuple):
    """The seeds that a run of neighbouring sets share, which need simulating only once."""

    seeds: Nodes
    halves: Sequence["_Branch"]
    first_set: int

    @classmethod
    def of(cls, sets: Sequence[Nodes], first: int, stop: int) -> "_Branch":
        if stop - first == 1:
            return cls(sets[first], (), first)
        middle = (first + stop) // 2
        left, right = cls.of(sets, first, middle), cls.of(sets, middle, stop)
        return cls(np.intersect1d(left.seeds, right.seeds), (left, right), first)


class Simulator:
    """Keeps its work arrays between calls, so that a small cascade costs little on any graph."""

    def __init__(self, cascade: Cascade) -> None:
        graph, nodes = cascade.graph, cascade.graph.nodes
        self._arcs = (graph.indptr, graph.indices, cascade.chances)
        self._inactive, pending, self._earlier = aligned_zeros((3, nodes, WORDS), np.uint64)
        self._inactive.fill(_ALL)
        self._scratch = (pending, *np.zeros((2, nodes), bool), np.empty(nodes + 1, np.uint32))
        self._changed = np.empty(nodes, np.uint32)

    def sizes(
        self, sets: Sequence[Nodes], simulations: int, rng: np.random.Generator
    ) -> NDArray[np.int32]:
        """The size of each set's cascade in each simulation. All sets meet the same live arcs.

        It is fastest when each set extends the one before, and next when neighbours are similar.
        """
        nested = len(sets) > 1 and all(
            np.array_equal(smaller, larger[: len(smaller)]) for smaller, larger in pairwise(sets)
        )
        tree = None if nested else _Branch.of(sets, 0, len(sets))
        sizes = np.empty((len(sets), -(-simulations // LANES), LANES), np.int32)
        for out in sizes.transpose(1, 0, 2):
            keys, running = rng.bit_generator.random_raw(WORDS), np.zeros(LANES, np.int32)
            if tree:
                self._descend(tree, keys, running, out)
                continue
            for index, seeds in enumerate(sets):
                self._grow(seeds, keys, running)
                out[index] = running
            self._inactive.fill(_ALL)
        return sizes.reshape(len(sets), -1)[:, :simulations]

    def _grow(self, seeds: Nodes, keys: Any, sizes: Any) -> tuple[Nodes, Any]:
        """Add to the cascades and their `sizes`. Returns views of what it takes to undo that."""
        logs = (self._changed, self._earlier)
        count = grow_kernel()(*self._arcs, keys, seeds, self._inactive, *self._scratch, *logs)
        changed, earlier = self._changed[:count], self._earlier[:count]
        count_kernel()(changed, earlier, self._inactive, sizes)
        return changed, earlier

    def _descend(self, branch: _Branch, keys: Any, sizes: Any, out: NDArray[np.int32]) -> None:
        changed, earlier = self._grow(branch.seeds, keys, sizes)
        if branch.halves:
            changed, earlier = changed.copy(), earlier.copy()
            for half in branch.halves:
                self._descend(half, keys, sizes.copy(), out)
        else:
            out[branch.first_set] = sizes
        self._inactive[changed] = earlier


class FreshFitness:
    """The paper's estimate: new simulations for every candidate, with attempts counted."""

    def __init__(self, cascade: Cascade, simulations: int) -> None:
        graph = cascade.graph
        self.attempts = 0
        self._arcs, self._simulations = (graph.indptr, graph.indices, cascade.chances), simulations
        self._nodes = graph.nodes
        self._zeros = np.zeros((3, graph.nodes, ROUND_WORDS), np.uint64)
        self._lists = np.empty((3, graph.nodes + 1), np.uint32)
        lanes = 64 * ROUND_WORDS
        in_use = np.arange(-(-simulations // lanes) * lanes) < simulations
        self._in_use = np.packbits(in_use).view(np.uint64).reshape(-1, ROUND_WORDS)

    def spread(self, seeds: Nodes, rng: np.random.Generator) -> float:
        total = 0
        for in_use in self._in_use:
            keys = rng.bit_generator.random_raw(ROUND_WORDS)
            activations, attempts = rounds_kernel()(
                *self._arcs, keys, in_use, seeds, self._zeros, self._lists
            )
            total += activations
            self.attempts += attempts
        return total / self._simulations

    def spreads(self, sets: Nodes, sizes: Any, rng: np.random.Generator) -> NDArray[np.float64]:
        return np.array(
            [self.spread(row[:size], rng) for row, size in zip(sets, sizes, strict=True)]
        )

    def single_spreads(self, rng: np.random.Generator) -> NDArray[np.float64]:
        nodes = np.arange(self._nodes, dtype=np.uint32)
        return self.spreads(nodes[:, None], np.ones_like(nodes), rng)
