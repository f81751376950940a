"""Fast simulation for models in which a cascade is whatever the seeds reach over live arcs.

There are two rules for which arcs are live, and a model declares one of them: see the end of this
file. Which arcs are live does not depend on the seeds, so all seed sets meet the same cascades.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from sweep.task import Demand
from sweep_tasks.cascade.arrays import Sizes, Words
from sweep_tasks.cascade.models.campaign import NOBODY, Campaign
from sweep_tasks.cascade.models.model import BitParallel, Cascade
from sweep_tasks.cascade.models.simulation import chances
from sweep_tasks.cascade.models.simulation.many_sets_kernel import (
    ARCS_AT_ONCE,
    ENDLESS,
    MOST_SETS,
    WIDTHS,
    reach_kernel,
)
from sweep_tasks.cascade.models.simulation.simulator import (
    MOST_ROUNDS_LISTED,
    Course,
    ReachByBlock,
    SimulateAfresh,
    Totals,
    rounds_up_to,
)
from sweep_tasks.cascade.models.simulation.spread_kernel import (
    NARROW_WORDS,
    ROUND_WORDS,
    WORDS,
    Batch,
    attendance_kernel,
    count_kernel,
    grow_kernel,
    live_kernel,
    rounds_kernel,
    value_kernel,
)
from sweep_tasks.numerics.arrays import Floats, Nodes
from sweep_tasks.numerics.simd import aligned_zeros

_ALL_BITS = np.uint64(2**64 - 1)
_FEW_SETS = 3  # More sets than this are scored together, unless they are nested.
_MANY_NODES = 200_000  # With more, narrow batches repay the time that it takes to compile for them.


def _words_for(nodes: int, simulations: int) -> int:
    return NARROW_WORDS if nodes > _MANY_NODES and simulations <= 64 * NARROW_WORDS else WORDS


def simulator_memory(demand: Demand) -> float:
    """Return the bytes that a step needs to simulate cascades."""
    return 4 * 8 * WORDS * demand.nodes + 12 * demand.arcs


def _are_nested(sets: Sequence[Nodes]) -> bool:
    """Return whether there are several sets, and each begins with the one before it."""
    return len(sets) > 1 and all(
        np.array_equal(smaller, larger[: len(smaller)]) for smaller, larger in pairwise(sets)
    )


def _wanted_bits(simulations: int, words: int) -> Words:
    """Return a bit for each simulation, and zeros to fill the last batch, as (batches, words)."""
    is_wanted = np.arange(math.ceil(simulations / (64 * words)) * 64 * words) < simulations
    return np.packbits(is_wanted, bitorder="little").view(np.uint64).reshape(-1, words)


def seeded_in(campaign: Campaign, seeds: Nodes, keys: Words, wanted: Words) -> Words:
    """Return the `wanted` simulations in which each seed takes part, with shape (seeds, words)."""
    bits = np.empty((len(seeds), len(keys)), np.uint64)
    bits[:] = wanted
    if campaign.attendance is not None:
        by_seed = chances.of_independent_events(campaign.attendance[seeds])
        attendance_kernel()(seeds, by_seed, keys, bits)
    return bits


class _OneSetAtATime:
    """A batch of simulations for `spread_kernel`. Its arrays serve one batch after another.

    Attributes:
        sizes: The size of each cascade so far.
    """

    def __init__(self, cascade: Cascade, one_per_target: bool, words: int) -> None:
        graph, nodes = cascade.graph, cascade.graph.nodes
        self._campaign, self._words = cascade.campaign, words
        arcs = (graph.indptr, graph.indices, cascade.chances)
        self._grow = partial(grow_kernel(one_per_target, words), *arcs)
        inactive, pending, inactive_before = aligned_zeros((3, nodes, words), np.uint64)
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
        self._keys = self._wanted = np.zeros(words, np.uint64)
        self._changed: list[Nodes] = []  # Since the last `clear`. It is cut short if it gets long.
        self._changes = 0
        self.sizes: Sizes = np.zeros(
            64 * words, np.int32 if cascade.campaign.value is None else float
        )

    def batches(self, simulations: int, rng: np.random.Generator) -> Iterator[tuple[int, int]]:
        """Begin one batch after another. Yield its first simulation, and how many it has."""
        for number, wanted in enumerate(_wanted_bits(simulations, self._words)):
            self._keys, self._wanted = rng.bit_generator.random_raw(self._words), wanted
            first = number * len(self.sizes)
            yield first, min(len(self.sizes), simulations - first)

    def advance(self, seeds: Nodes, carried: int = 0, to_the_end: bool = True) -> int:
        """Call `grow_kernel`, add to the sizes, and return how many nodes changed."""
        batch, value = self._batch, self._campaign.value
        bits = seeded_in(self._campaign, seeds, self._keys, self._wanted)
        changes = self._grow(self._keys, batch, seeds, bits, carried, to_the_end)
        counted = (batch.changed[:changes], batch.inactive_before, batch.inactive, self.sizes)
        if value is None:
            count_kernel(self._words)(*counted)
        else:
            value_kernel()(*counted, value)
        self._changes += changes
        if self._changes < len(batch.changed):
            self._changed.append(batch.changed[:changes].copy())
        return changes

    def run(self, seeds: Nodes) -> None:
        """Run the campaign from these seeds."""
        if self._campaign.rounds is None:
            self.advance(self._campaign.with_active(seeds))
        else:
            self.run_in_rounds(seeds)

    def run_in_rounds(self, seeds: Nodes) -> Sizes:
        """Do the same round by round, and return the sizes after round 0, 1, ..."""
        changes = self.advance(self._campaign.with_active(seeds), to_the_end=False)
        by_round = [self.sizes.copy()]
        for number in rounds_up_to(self._campaign.rounds):
            is_listed = number <= MOST_ROUNDS_LISTED
            to_the_end = not is_listed and self._campaign.rounds is None
            if not (changes := self.advance(NOBODY, changes, to_the_end)) or to_the_end:
                break
            if is_listed:
                by_round.append(self.sizes.copy())
        return np.array(by_round)

    def _touched(self) -> Nodes | slice:
        if self._changes < len(self._batch.changed):
            return np.concatenate(self._changed)
        return slice(None)

    def add_times_reached(self, course: Course) -> None:
        touched = self._touched()  # NumPy adds only once to a node that is listed twice.
        reached_in = np.bitwise_count(~self._batch.inactive[touched])
        course.times_reached[touched] += reached_in.sum(axis=1, dtype=np.int64)

    def clear(self) -> None:
        """Make every node inactive again."""
        self._batch.inactive[self._touched()] = _ALL_BITS
        self._changed, self._changes = [], 0
        self.sizes.fill(0)


class BitParallelSimulator:
    """A `Simulator` that chooses between two kernels, which give the same numbers.

    `spread_kernel` runs many simulations of one seed set at once. It suits few sets, and nested
    ones. `many_sets_kernel` runs one simulation of many sets at once. The work arrays are kept
    between calls, so that a small cascade costs little on any graph.
    """

    def __init__(self, cascade: Cascade, one_per_target: bool) -> None:
        self._cascade, self._campaign = cascade, cascade.campaign
        self._one_per_target = one_per_target
        self._runners: dict[int, _OneSetAtATime] = {}  # By the words on each node.

    def _runner(self, simulations: int) -> _OneSetAtATime:
        if (words := _words_for(self._cascade.graph.nodes, simulations)) not in self._runners:
            self._runners[words] = _OneSetAtATime(self._cascade, self._one_per_target, words)
        return self._runners[words]

    def sizes(self, sets: Sequence[Nodes], simulations: int, rng: np.random.Generator) -> Sizes:
        # A cascade can go on from that of a smaller set only if it does not matter when it began.
        nested = self._campaign.rounds is None and _are_nested(sets)
        if not nested and len(sets) > _FEW_SETS:
            one_block = np.zeros(self._cascade.graph.nodes, np.uint32)
            return self.sizes_by_block(sets, simulations, rng, one_block).sizes
        runner = self._runner(simulations)
        sizes = np.empty((len(sets), simulations), runner.sizes.dtype)
        for first, count in runner.batches(simulations, rng):
            for number, seeds in enumerate(sets):
                if nested and number:
                    runner.advance(seeds[len(sets[number - 1]) :])
                else:
                    runner.run(seeds)
                sizes[number, first : first + count] = runner.sizes[:count]
                if not nested or number == len(sets) - 1:
                    runner.clear()
        return sizes

    def course(self, seeds: Nodes, simulations: int, rng: np.random.Generator) -> Course:
        runner, course = self._runner(simulations), Course(self._cascade.graph.nodes)
        for _, count in runner.batches(simulations, rng):
            by_round = runner.run_in_rounds(seeds)
            course.add(runner.sizes[:count].copy(), by_round[:, :count])
            runner.add_times_reached(course)
            runner.clear()
        return course

    def sizes_by_block(
        self, sets: Sequence[Nodes], simulations: int, rng: np.random.Generator, block_of: Nodes
    ) -> ReachByBlock:
        # The keys are those that `sizes` draws: one for each word of each batch.
        words = _words_for(len(block_of), simulations)
        keys = rng.bit_generator.random_raw(_wanted_bits(simulations, words).size)
        sizes = np.empty(
            (len(sets), simulations), np.int32 if self._campaign.value is None else float
        )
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
        sizes: Sizes,
        sums: Floats,
        sums_of_squares: Floats,
    ) -> None:
        """Fill `sizes`, of shape (sets, simulations), and add to the sums, of (sets, blocks)."""
        graph, (active, value, rounds, _) = self._cascade.graph, self._campaign
        simulations, blocks = sizes.shape[1], sums.shape[1]
        width = next(words for words in WIDTHS if 64 * words >= len(sets))
        seeds = np.flatnonzero(np.bincount(np.concatenate([active, *sets]))).astype(np.uint32)
        holders = np.zeros((len(seeds), width), np.uint64)
        holders[np.searchsorted(seeds, active)] = _ALL_BITS
        for number, members in enumerate(sets):
            word, bit = divmod(number, 64)
            holders[np.searchsorted(seeds, members), word] |= np.uint64(1 << bit)
        live = np.zeros(len(graph.indices) + ARCS_AT_ONCE, np.uint64)
        reachers = aligned_zeros((graph.nodes, width), np.uint64)
        senders = reachers if rounds is None else aligned_zeros(reachers.shape, np.uint64)
        reach = partial(
            reach_kernel(width, value is not None),
            *(graph.indptr, graph.indices, live, block_of, np.empty(0) if value is None else value),
            *(seeds, holders),
        )
        for word, first in enumerate(range(0, simulations, 64)):
            self.find_live(keys[word], live)
            bits = seeded_in(self._campaign, seeds, keys[word : word + 1], np.full(1, _ALL_BITS))
            counts = np.zeros((min(64, simulations - first), blocks, 64 * width), sizes.dtype)
            reach(bits.ravel(), ENDLESS if rounds is None else rounds, reachers, senders, counts)
            reached = counts[..., : len(sets)].astype(np.float64)
            sizes[:, first : first + 64] = reached.sum(axis=1).T
            sums += reached.sum(axis=0).T
            sums_of_squares += np.square(reached).sum(axis=0).T

    def find_live(self, key: np.uint64, live: Words) -> None:
        """Set bit s of each arc's entry in `live`, if it is live in simulation s of this key."""
        arcs = len(self._cascade.graph.indices)
        live_kernel(self._one_per_target)(self._cascade.chances, key, arcs, live)


def _in_rounds(cascade: Cascade, simulations: int, one_per_target: bool) -> SimulateAfresh:
    """Return a function that runs new simulations round by round, and so can count attempts."""
    graph, run = cascade.graph, rounds_kernel(one_per_target)
    arcs = (graph.indptr, graph.indices, cascade.chances)
    node_bits = np.zeros((3, graph.nodes, ROUND_WORDS), np.uint64)
    node_lists = np.empty((3, graph.nodes + 1), np.uint32)
    wanted_by_call = _wanted_bits(simulations, ROUND_WORDS)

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
