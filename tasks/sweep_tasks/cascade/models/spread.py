"""The spread of seed sets, by forward simulation. Spread counts the seeds."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.task import Demand
from sweep_tasks.cascade.models.many_sets_kernel import WIDTHS, reach_kernel
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.spread_kernel import (
    LANES,
    ROUND_WORDS,
    WORDS,
    count_kernel,
    grow_kernel,
    live_kernel,
    rounds_kernel,
)
from sweep_tasks.numerics.arrays import Nodes
from sweep_tasks.numerics.simd import aligned_zeros

_ALL = np.uint64(2**64 - 1)
_FEW_SETS = 3  # More are scored together.


def simulator_memory(demand: Demand) -> float:
    return 4 * 8 * WORDS * demand.nodes + 8 * demand.arcs


class Simulator:
    """All sets meet the same live arcs. It keeps its work arrays between calls, so that a small
    cascade costs little on any graph."""

    def __init__(self, cascade: Cascade) -> None:
        graph, nodes = cascade.graph, cascade.graph.nodes
        self._threshold = cascade.model == "lt"
        self._arcs = (graph.indptr, graph.indices, cascade.chances)
        self._inactive, pending, self._earlier = aligned_zeros((3, nodes, WORDS), np.uint64)
        self._inactive.fill(_ALL)
        self._scratch = (pending, *np.zeros((2, nodes), bool), np.empty(nodes + 1, np.uint32))
        self._changed = np.empty(nodes, np.uint32)

    def sizes(
        self, sets: Sequence[Nodes], simulations: int, rng: np.random.Generator
    ) -> NDArray[np.int32]:
        """The size of each set's cascade in each simulation."""
        nested = len(sets) > 1 and all(
            np.array_equal(smaller, larger[: len(smaller)]) for smaller, larger in pairwise(sets)
        )
        if not nested and len(sets) > _FEW_SETS:
            everyone = np.zeros(len(self._changed), np.uint32)
            return self.sizes_by_block(sets, simulations, rng, everyone)[0]
        sizes = np.empty((len(sets), -(-simulations // LANES), LANES), np.int32)
        for out in sizes.transpose(1, 0, 2):
            keys, running, done = rng.bit_generator.random_raw(WORDS), np.zeros(LANES, np.int32), 0
            for index, seeds in enumerate(sets):
                changed = self._grow(seeds[done:], keys, running)
                out[index] = running
                if nested:
                    done = len(seeds)
                else:
                    self._inactive[changed], running[:] = _ALL, 0
            if nested:
                self._inactive.fill(_ALL)
        return sizes.reshape(len(sets), -1)[:, :simulations]

    def _grow(self, seeds: Nodes, keys: Any, sizes: Any) -> Nodes:
        """Add to the cascades and their `sizes`. Returns a view of the nodes that changed."""
        work = (self._inactive, *self._scratch, self._changed, self._earlier)
        count = grow_kernel(self._threshold)(*self._arcs, keys, seeds, *work)
        count_kernel()(self._changed[:count], self._earlier[:count], self._inactive, sizes)
        return self._changed[:count]

    def sizes_by_block(
        self, sets: Sequence[Nodes], simulations: int, rng: np.random.Generator, block_of: Nodes
    ) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """As `sizes`. Also the mean number reached in each block, and its standard error, shaped
        (2, sets, blocks)."""
        keys = np.concatenate(
            [rng.bit_generator.random_raw(WORDS) for _ in range(0, simulations, LANES)]
        )
        parts = [
            self._many(sets[first : first + LANES], simulations, keys, block_of)
            for first in range(0, len(sets), LANES)
        ]
        sums, squares = np.concatenate([moments for _, moments in parts], axis=1) / simulations
        errors = np.sqrt(np.maximum(squares - sums**2, 0) / max(simulations - 1, 1))
        return np.concatenate([sizes for sizes, _ in parts]), np.array([sums, errors])

    def _many(
        self, sets: Sequence[Nodes], simulations: int, keys: Any, block_of: Nodes
    ) -> tuple[Any, Any]:
        indptr, indices, chances = self._arcs
        width, blocks = (
            next(each for each in WIDTHS if 64 * each >= len(sets)),
            int(block_of.max()) + 1,
        )
        seeds = np.flatnonzero(np.bincount(np.concatenate(sets))).astype(np.uint32)
        holders = np.zeros((len(seeds), width), np.uint64)
        for number, members in enumerate(sets):
            holders[np.searchsorted(seeds, members), number // 64] |= np.uint64(1 << number % 64)
        live, reachers = (
            np.zeros(len(indices) + 16, np.uint64),
            aligned_zeros((len(block_of), width), np.uint64),
        )
        sizes, moments = (
            np.empty((simulations, len(sets)), np.int32),
            np.zeros((2, blocks, len(sets))),
        )
        for key, first in zip(keys, range(0, simulations, 64), strict=False):
            live_kernel(self._threshold)(chances, key, len(indices), live)
            counts = np.zeros((min(64, simulations - first), blocks, 64 * width), np.int32)
            reach_kernel(width)(indptr, indices, live, block_of, seeds, holders, reachers, counts)
            reached = counts[..., : len(sets)].astype(np.float64)
            sizes[first : first + 64] = reached.sum(axis=1)
            moments += [reached.sum(axis=0), np.square(reached).sum(axis=0)]
        return np.ascontiguousarray(sizes.T), moments.transpose(0, 2, 1)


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
