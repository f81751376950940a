"""The spread of seed sets, by forward simulation. Spread counts the seeds."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.task import Demand
from sweep_tasks.arrays import Floats, Nodes
from sweep_tasks.cascade.model import Cascade
from sweep_tasks.cascade.spread_kernel import (
    LANES,
    ROUND_WORDS,
    WORDS,
    block_count_kernel,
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

    @classmethod
    def of(cls, sets: Sequence[Nodes], first: int, stop: int) -> "_Branch":
        if stop - first == 1:
            return cls(sets[first], ())
        middle = (first + stop) // 2
        left, right = cls.of(sets, first, middle), cls.of(sets, middle, stop)
        return cls(np.intersect1d(left.seeds, right.seeds), (left, right))


class _Counts(NamedTuple):
    sizes: NDArray[np.int32]  # By simulation.
    by_block: NDArray[np.int64]  # And by word.


class Simulator:
    """Keeps its work arrays between calls, so that a small cascade costs little on any graph."""

    def __init__(self, cascade: Cascade, blocks: Nodes | None = None) -> None:
        self._kernel, self._blocks = grow_kernel(cascade.model == "lt"), blocks
        graph, nodes = cascade.graph, cascade.graph.nodes
        self._arcs = (graph.indptr, graph.indices, cascade.chances)
        self._inactive, pending, self._earlier = aligned_zeros((3, nodes, WORDS), np.uint64)
        self._inactive.fill(_ALL)
        self._scratch = (pending, *np.zeros((2, nodes), bool), np.empty(nodes + 1, np.uint32))
        self._changed = np.empty(nodes, np.uint32)

    def sizes(
        self, sets: Sequence[Nodes], simulations: int, rng: np.random.Generator
    ) -> NDArray[np.int32]:
        return self.simulate(sets, simulations, rng)[0]

    def simulate(
        self, sets: Sequence[Nodes], simulations: int, rng: np.random.Generator
    ) -> tuple[NDArray[np.int32], Floats]:
        """The size of each set's cascade in each simulation. All sets meet the same live arcs.

        Also the mean number reached in each block, shaped (sets, blocks, groups of simulations).
        It is fastest when each set extends the one before, and next when neighbours are similar.
        """
        nested = len(sets) > 1 and all(
            np.array_equal(smaller, larger[: len(smaller)]) for smaller, larger in pairwise(sets)
        )
        tree = None if nested else _Branch.of(sets, 0, len(sets))
        passes, blocks = (
            -(-simulations // LANES),
            0 if self._blocks is None else self._blocks.max() + 1,
        )
        sizes = np.empty((len(sets), passes, LANES), np.int32)
        sums = np.zeros((len(sets), blocks, WORDS), np.int64)
        for number in range(passes):
            keys = rng.bit_generator.random_raw(WORDS)
            empty = _Counts(np.zeros(LANES, np.int32), np.zeros((blocks, WORDS), np.int64))
            walk = self._descend(tree, keys, empty) if tree else self._extend(sets, keys, empty)
            for index, counts in enumerate(walk):
                sizes[index, number] = counts.sizes
                sums[index] += counts.by_block
        return sizes.reshape(len(sets), -1)[:, :simulations], sums / (64 * passes)

    def _grow(self, seeds: Nodes, keys: Any, counts: _Counts) -> tuple[Nodes, Any]:
        """Add to the cascades and their `counts`. Returns views of what it takes to undo that."""
        logs = (self._changed, self._earlier)
        count = self._kernel(*self._arcs, keys, seeds, self._inactive, *self._scratch, *logs)
        changed, earlier = self._changed[:count], self._earlier[:count]
        count_kernel()(changed, earlier, self._inactive, counts.sizes)
        if self._blocks is not None:
            block_count_kernel()(changed, earlier, self._inactive, self._blocks, counts.by_block)
        return changed, earlier

    def _extend(self, sets: Sequence[Nodes], keys: Any, counts: _Counts) -> Iterator[_Counts]:
        for before, seeds in zip([0, *map(len, sets)], sets, strict=False):
            self._grow(seeds[before:], keys, counts)
            yield counts
        self._inactive.fill(_ALL)

    def _descend(self, branch: _Branch, keys: Any, counts: _Counts) -> Iterator[_Counts]:
        changed, earlier = self._grow(branch.seeds, keys, counts)
        if branch.halves:
            changed, earlier = changed.copy(), earlier.copy()
            for half in branch.halves:
                yield from self._descend(
                    half, keys, _Counts(counts.sizes.copy(), counts.by_block.copy())
                )
        else:
            yield counts
        self._inactive[changed] = earlier


class FreshFitness:
    """The paper's estimate: new simulations for every candidate, with attempts counted."""

    def __init__(self, cascade: Cascade, simulations: int) -> None:
        graph = cascade.graph
        self.attempts, self._kernel = 0, rounds_kernel(cascade.model == "lt")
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
            activations, attempts = self._kernel(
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
