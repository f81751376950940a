"""Fast simulation for models in which a cascade is whatever the seeds reach over live arcs.

There are two rules for which arcs are live, and a model declares one of them: see the end of this
file. Which arcs are live does not depend on the seeds, so all seed sets meet the same cascades.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from sweep.task import Demand
from sweep_tasks.cascade.arrays import Counts, Words
from sweep_tasks.cascade.models.model import BitParallel, Cascade
from sweep_tasks.cascade.models.simulation import chances
from sweep_tasks.cascade.models.simulation.many_sets_kernel import (
    ARCS_AT_ONCE,
    MOST_SETS,
    WIDTHS,
    reach_kernel,
)
from sweep_tasks.cascade.models.simulation.simulator import ReachByBlock, SimulateAfresh, Totals
from sweep_tasks.cascade.models.simulation.spread_kernel import (
    BATCH,
    ROUND_WORDS,
    WORDS,
    Batch,
    count_kernel,
    grow_kernel,
    live_kernel,
    rounds_kernel,
)
from sweep_tasks.numerics.arrays import Floats, Nodes
from sweep_tasks.numerics.simd import aligned_zeros

_ALL_BITS = np.uint64(2**64 - 1)
_FEW_SETS = 3  # More sets than this are scored together, unless they are nested.


def simulator_memory(demand: Demand) -> float:
    """Return the bytes that a step needs to simulate cascades."""
    return 4 * 8 * WORDS * demand.nodes + 8 * demand.arcs


def _are_nested(sets: Sequence[Nodes]) -> bool:
    """Return whether there are several sets, and each begins with the one before it."""
    return len(sets) > 1 and all(
        np.array_equal(smaller, larger[: len(smaller)]) for smaller, larger in pairwise(sets)
    )


class BitParallelSimulator:
    """A `Simulator` that chooses between two kernels, which give the same numbers.

    `spread_kernel` runs many simulations of one seed set at once. It suits few sets, and nested
    ones. `many_sets_kernel` runs one simulation of many sets at once. The work arrays are kept
    between calls, so that a small cascade costs little on any graph.
    """

    def __init__(self, cascade: Cascade, one_per_target: bool) -> None:
        self._graph, self._chances = cascade.graph, cascade.chances
        self._one_per_target = one_per_target
        nodes = cascade.graph.nodes
        inactive, pending, inactive_before = aligned_zeros((3, nodes, WORDS), np.uint64)
        inactive.fill(_ALL_BITS)
        self._batch = Batch(
            inactive=inactive,
            pending=pending,
            queue=np.empty(nodes + 1, np.uint32),
            is_queued=np.zeros(nodes, bool),
            changed=np.empty(nodes, np.uint32),
            is_changed=np.zeros(nodes, bool),
            inactive_before=inactive_before,
        )

    def sizes(self, sets: Sequence[Nodes], simulations: int, rng: np.random.Generator) -> Counts:
        nested = _are_nested(sets)
        if not nested and len(sets) > _FEW_SETS:
            one_block = np.zeros(self._graph.nodes, np.uint32)
            return self.sizes_by_block(sets, simulations, rng, one_block).sizes
        run_batch = self._run_nested if nested else self._run_separately
        batches = math.ceil(simulations / BATCH)
        sizes = np.zeros((len(sets), batches, BATCH), np.int32)
        for batch in range(batches):
            run_batch(sets, rng.bit_generator.random_raw(WORDS), sizes[:, batch])
        return sizes.reshape(len(sets), -1)[:, :simulations]

    def _run_separately(self, sets: Sequence[Nodes], keys: Words, sizes: Counts) -> None:
        """Fill `sizes`, which has shape (sets, BATCH) and comes as zeros."""
        for number, seeds in enumerate(sets):
            activated = self._add_seeds(seeds, keys, sizes[number])
            self._batch.inactive[activated] = _ALL_BITS

    def _run_nested(self, sets: Sequence[Nodes], keys: Words, sizes: Counts) -> None:
        """Do the same, but let each set's cascades go on from those of the set before it."""
        sizes_so_far, seeds_so_far = np.zeros(BATCH, np.int32), 0
        for number, seeds in enumerate(sets):
            self._add_seeds(seeds[seeds_so_far:], keys, sizes_so_far)
            sizes[number], seeds_so_far = sizes_so_far, len(seeds)
        self._batch.inactive.fill(_ALL_BITS)

    def _add_seeds(self, seeds: Nodes, keys: Words, sizes: Counts) -> Nodes:
        """Grow the batch's cascades and their `sizes`. Return a view of the nodes that changed."""
        graph, batch, grow = self._graph, self._batch, grow_kernel(self._one_per_target)
        changes = grow(graph.indptr, graph.indices, self._chances, keys, seeds, batch)
        changed = batch.changed[:changes]
        count_kernel()(changed, batch.inactive_before, batch.inactive, sizes)
        return changed

    def sizes_by_block(
        self, sets: Sequence[Nodes], simulations: int, rng: np.random.Generator, block_of: Nodes
    ) -> ReachByBlock:
        # The keys are those that `sizes` draws: one for each word of each batch.
        keys = rng.bit_generator.random_raw(WORDS * math.ceil(simulations / BATCH))
        sizes = np.empty((len(sets), simulations), np.int32)
        sums, sums_of_squares = np.zeros((2, len(sets), int(block_of.max()) + 1))
        for first in range(0, len(sets), MOST_SETS):
            part = slice(first, first + MOST_SETS)
            self._run_together(
                sets[part], keys, block_of, sizes[part], sums[part], sums_of_squares[part]
            )
        return ReachByBlock.from_sums(sizes, sums, sums_of_squares)

    def _run_together(
        self,
        sets: Sequence[Nodes],
        keys: Words,
        block_of: Nodes,
        sizes: Counts,
        sums: Floats,
        sums_of_squares: Floats,
    ) -> None:
        """Fill `sizes`, of shape (sets, simulations), and add to the sums, of (sets, blocks)."""
        indptr, indices = self._graph.indptr, self._graph.indices
        simulations, blocks = sizes.shape[1], sums.shape[1]
        width = next(words for words in WIDTHS if 64 * words >= len(sets))
        seeds = np.flatnonzero(np.bincount(np.concatenate(sets))).astype(np.uint32)
        holders = np.zeros((len(seeds), width), np.uint64)
        for number, members in enumerate(sets):
            word, bit = divmod(number, 64)
            holders[np.searchsorted(seeds, members), word] |= np.uint64(1 << bit)
        live = np.zeros(len(indices) + ARCS_AT_ONCE, np.uint64)
        reachers = aligned_zeros((len(block_of), width), np.uint64)
        for key, first in zip(keys, range(0, simulations, 64), strict=False):
            live_kernel(self._one_per_target)(self._chances, key, len(indices), live)
            counts = np.zeros((min(64, simulations - first), blocks, 64 * width), np.int32)
            reach_kernel(width)(indptr, indices, live, block_of, seeds, holders, reachers, counts)
            reached = counts[..., : len(sets)].astype(np.float64)
            sizes[:, first : first + 64] = reached.sum(axis=1).T
            sums += reached.sum(axis=0).T
            sums_of_squares += np.square(reached).sum(axis=0).T


def _in_rounds(cascade: Cascade, simulations: int, one_per_target: bool) -> SimulateAfresh:
    """Return a function that runs new simulations round by round, and so can count attempts."""
    graph, run = cascade.graph, rounds_kernel(one_per_target)
    arcs = (graph.indptr, graph.indices, cascade.chances)
    node_bits = np.zeros((3, graph.nodes, ROUND_WORDS), np.uint64)
    node_lists = np.empty((3, graph.nodes + 1), np.uint32)
    per_call = 64 * ROUND_WORDS
    is_wanted = np.arange(math.ceil(simulations / per_call) * per_call) < simulations
    wanted_by_call = np.packbits(is_wanted).view(np.uint64).reshape(-1, ROUND_WORDS)

    def simulate(seeds: Nodes, rng: np.random.Generator) -> Totals:
        all_activations = all_attempts = 0
        for wanted in wanted_by_call:
            keys = rng.bit_generator.random_raw(ROUND_WORDS)
            activations, attempts = run(*arcs, keys, wanted, seeds, node_bits, node_lists)
            all_activations += activations
            all_attempts += attempts
        return Totals(all_activations, all_attempts)

    return simulate


# Each arc is live with its own probability, whatever the others are.
INDEPENDENT_ARCS = BitParallel(
    chances.of_independent_arcs,
    partial(BitParallelSimulator, one_per_target=False),
    partial(_in_rounds, one_per_target=False),
)
# Of the arcs into a node at most one is live, each with its own probability.
ONE_ARC_PER_TARGET = BitParallel(
    chances.of_one_arc_per_target,
    partial(BitParallelSimulator, one_per_target=True),
    partial(_in_rounds, one_per_target=True),
)
