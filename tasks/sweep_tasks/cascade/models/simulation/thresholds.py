"""Fast simulation of the threshold model, by `threshold_kernel`."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.special import log_ndtr

from sweep_tasks.cascade.arrays import Chances, Sizes, Words, readonly_view
from sweep_tasks.cascade.models.campaign import NOBODY
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.simulation.chances import of_independent_events
from sweep_tasks.cascade.models.simulation.simulator import (
    MOST_ROUNDS_LISTED,
    Course,
    ReachByBlock,
)
from sweep_tasks.cascade.models.simulation.threshold_kernel import (
    ENDLESS,
    FIRST_DIGIT,
    LANES,
    PULLED_AT_ONCE,
    WORDS,
    Rules,
    SeedLanes,
    Work,
    adopt_kernel,
)
from sweep_tasks.cascade.streams import generator
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes
from sweep_tasks.numerics.simd import aligned_zeros

_FARTHEST = 6.3  # Standard deviations. Beyond that lies less than the smallest chance, 2^-32.
_NO_BLOCKS = NOBODY
_NO_CHANGES = (readonly_view(NOBODY), readonly_view(np.zeros(1, np.int64)))


def _hazards(
    means: Floats, sds: Floats, in_degrees: Integers
) -> tuple[Integers, Integers, Chances]:
    """Return `least`, `hazard_starts` and `hazards`, as `Rules` has them.

    The hazard of a number is the chance that a node needs just so many, if it needs no fewer. To
    need one more than the in-degree is never to adopt.
    """
    least, most = (
        np.clip(np.ceil(means + side * _FARTHEST * sds), 1, in_degrees + 1).astype(np.int64)
        for side in (-1, 1)
    )
    starts = np.append(0, np.cumsum(most - least))
    node = np.repeat(np.arange(len(means), dtype=np.uint32), most - least)
    numbers = np.arange(starts[-1]) + (least - starts[:-1])[node]
    log_needs_more = log_ndtr((means[node] - numbers) / sds[node])
    log_hazards = np.diff(log_needs_more, prepend=0)
    firsts = starts[:-1][most > least]
    log_hazards[firsts] = log_needs_more[firsts]
    return least, starts, of_independent_events(-np.expm1(log_hazards))[: starts[-1]]


def _filled_up(starts: Integers, sources: Nodes) -> tuple[Integers, Nodes]:
    """Return `in_starts` and `sources`, as `Rules` has them."""
    lacking = -np.diff(starts) % PULLED_AT_ONCE
    filled = np.insert(sources, np.repeat(starts[1:], lacking), len(lacking))
    return starts + np.append(0, np.cumsum(lacking)), filled


class ThresholdSimulator:
    """A `Simulator`. If nothing is random, it runs one cascade for each set, and repeats that.

    Attributes:
        is_random: Whether cascades from the same seeds can differ.
    """

    def __init__(self, cascade: Cascade, means: Floats, sds: Floats) -> None:
        """The last two arguments are what `threshold.needs` returns."""
        graph, campaign = cascade.graph, cascade.campaign
        nodes, attendance = graph.nodes, campaign.attendance
        least, hazard_starts, hazards = _hazards(means, sds, graph.in_degrees)
        _, digits = np.frexp(least + np.diff(hazard_starts) - 1)
        first_rows = np.append(0, np.cumsum(FIRST_DIGIT + digits)).astype(np.uint32)
        # Values are added as whole numbers of a small unit, so that their order plays no part.
        self._unit, worth = 1.0, np.ones(nodes, np.int64)
        if campaign.value is not None:
            self._unit = 2.0 ** (math.ceil(math.log2(campaign.value.sum())) - 52)
            worth = np.rint(campaign.value / self._unit).astype(np.int64)
        attends = NOBODY if attendance is None else of_independent_events(attendance)
        lists = (least, hazard_starts, hazards, first_rows, campaign.active, attends, worth)
        arrays: list[Any] = [graph.indptr, graph.indices, *_filled_up(*cascade.incoming), *lists]
        self._rules = Rules(*map(readonly_view, arrays))
        # Memory is taken only for the rows that are used.
        state, drawn, earlier = aligned_zeros((3, int(first_rows[-1]), WORDS), np.uint64)
        is_touched, is_drawn, was_touched = np.zeros((3, nodes), bool)
        touched, adopters, senders = np.empty((3, nodes + 1), np.uint32)
        sending = aligned_zeros((nodes + 1, WORDS), np.uint64)
        self._work = Work(
            state,
            is_touched,
            touched,
            drawn,
            is_drawn,
            earlier,
            was_touched,
            adopters,
            senders,
            sending,
        )
        self._keys = np.zeros(WORDS, np.uint64)
        self._rounds = ENDLESS if campaign.rounds is None else campaign.rounds
        self._size_type = np.int32 if campaign.value is None else np.float64
        self.is_random = len(hazards) > 0 or attendance is not None

    def _batches(
        self, simulations: int, rng: np.random.Generator
    ) -> Iterator[tuple[int, int, int]]:
        """Take new keys for each batch. Yield its first simulation, their number, and its lanes.

        A small batch takes only some of the lanes, so that several sets can run side by side.
        """
        if not self.is_random:
            yield 0, simulations, 1
            return
        for first in range(0, simulations, LANES):
            count = min(LANES, simulations - first)
            words = 2 ** math.ceil(math.log2(math.ceil(count / 64)))
            keys = np.tile(rng.bit_generator.random_raw(WORDS)[:words], WORDS // words)
            if not np.array_equal(keys, self._keys):
                self._keys = keys
                self._work.is_drawn.fill(False)
            yield first, count, 64 * words

    def _adopt(self, seeds: SeedLanes, group_of: Nodes, totals: Integers) -> tuple[int, int]:
        rules, rounds = self._rules, self._rounds
        return adopt_kernel()(rules, seeds, self._keys, rounds, group_of, self._work, totals)

    def _runs_of_sets(
        self, shared: Nodes, changes: Nodes, starts: Integers, per_call: int
    ) -> Iterator[tuple[range, Nodes, Nodes]]:
        """Yield runs of sets, each with the shared seeds to simulate first and the other ones.

        Without a limit on rounds, it makes no difference when a seed is added. A longer run saves
        more repeats, but has fewer seeds in common. The square root balances the two.
        """
        sets = range(len(starts) - 1)
        removals = np.count_nonzero(np.isin(changes, shared))
        calls = (
            round(math.sqrt(len(shared) * len(sets) / per_call / removals))
            if removals
            else len(sets)
        )
        if self._rounds != ENDLESS or (removals and calls < 2):
            yield sets, NOBODY, readonly_view(shared)
            return
        for first in sets[:: max(calls, 1) * per_call]:
            run = sets[first : first + calls * per_call]
            is_removed = np.isin(shared, changes[starts[run.start] : starts[run.stop]])
            yield run, shared[~is_removed], readonly_view(shared[is_removed])

    @contextmanager
    def _going_on_from(self, seeds: Nodes, group_of: Nodes, totals: Integers) -> Iterator[None]:
        """Add these seeds' reach to `totals`. Later cascades then begin where theirs ended."""
        work, touched = self._work, NOBODY
        if len(seeds):
            lanes = SeedLanes(readonly_view(seeds), *_NO_CHANGES, LANES)
            touched = work.touched[: self._adopt(lanes, group_of, totals)[0]].copy()
            self._work = work._replace(state=work.earlier, earlier=work.state)
        work.was_touched[touched] = True
        try:
            yield
        finally:
            self._work, work.was_touched[touched] = work, False

    def reached(
        self,
        shared: Nodes,
        changes: Nodes,
        starts: Integers,
        simulations: int,
        rng: np.random.Generator,
        block_of: Nodes,
        blocks: int,
    ) -> Iterator[tuple[slice, slice, Sizes]]:
        """Yield some of the sets, some of the simulations, and what those reach in each block.

        The sets are given as in `SeedLanes`. The last array has the shape (sets, blocks,
        simulations), or has one simulation that stands for all.
        """
        changes, starts = readonly_view(changes), readonly_view(starts)
        for first, count, lanes in self._batches(simulations, rng):
            per_call, cascades = LANES // lanes, slice(first, first + count)
            for sets, common, others in self._runs_of_sets(shared, changes, starts, per_call):
                of_common = np.zeros((blocks, LANES), np.int64)
                with self._going_on_from(common, block_of, of_common):
                    for first_set in sets[::per_call]:
                        own_starts = starts[first_set : first_set + per_call + 1]
                        totals, size = of_common.copy(), len(own_starts) - 1
                        self._adopt(SeedLanes(others, changes, own_starts, lanes), block_of, totals)
                        by_set = totals.reshape(blocks, -1, lanes)[:, :size, :count].swapaxes(0, 1)
                        yield slice(first_set, first_set + size), cascades, by_set * self._unit

    def sizes(self, sets: Sequence[Nodes], simulations: int, rng: np.random.Generator) -> Sizes:
        sizes = np.empty((len(sets), simulations), self._size_type)
        for some, cascades, reach in self.reached(*_listed(sets), simulations, rng, _NO_BLOCKS, 1):
            sizes[some, cascades] = reach[:, 0]
        return sizes

    def sizes_by_block(
        self, sets: Sequence[Nodes], simulations: int, rng: np.random.Generator, block_of: Nodes
    ) -> ReachByBlock:
        sizes, blocks = np.empty((len(sets), simulations), self._size_type), int(block_of.max()) + 1
        sums, sums_of_squares = np.zeros((2, len(sets), blocks))
        parts = self.reached(*_listed(sets), simulations, rng, block_of, blocks)
        for some, cascades, reach in parts:
            sizes[some, cascades], count = reach.sum(axis=1), cascades.stop - cascades.start
            sums[some] += reach.mean(axis=2) * count
            sums_of_squares[some] += np.square(reach).mean(axis=2) * count
        return ReachByBlock.from_sums(sizes, sums, sums_of_squares)

    def course(self, seeds: Nodes, simulations: int, rng: np.random.Generator) -> Course:
        course = Course(len(self._rules.least))
        totals = np.zeros((MOST_ROUNDS_LISTED + 2, LANES), np.int64)  # The last row has all later.
        lanes = SeedLanes(readonly_view(seeds), *_NO_CHANGES, LANES)
        for _, count, _ in self._batches(simulations, rng):
            touches, last_round = self._adopt(lanes, _NO_BLOCKS, totals)
            distinct = count if self.is_random else 1
            by_round = totals[: last_round + 1, :distinct].cumsum(axis=0) * self._unit
            by_round = np.broadcast_to(by_round, (len(by_round), count))
            course.add(by_round[-1].astype(self._size_type), by_round)
            totals[: last_round + 1] = 0
            touched = self._work.touched[:touches]
            adopted = ~self._work.state[self._rules.first_rows[touched]] & _first_lanes(distinct)
            times = np.bitwise_count(adopted).sum(axis=1, dtype=np.int64)
            course.times_reached[touched] += times * (count // distinct)
        return course


def _first_lanes(count: int) -> Words:
    return np.packbits(np.arange(LANES) < count, bitorder="little").view(np.uint64)


def _listed(sets: Sequence[Nodes]) -> tuple[Nodes, Nodes, Integers]:
    """Return sets as changes to the empty one."""
    return NOBODY, np.concatenate([NOBODY, *sets]), np.cumsum([0, *map(len, sets)])


class ThresholdFitness:
    """A `FixedFitness`, which rates up to 512 sets in one pass over the graph."""

    def __init__(
        self,
        simulator: ThresholdSimulator,
        samples: int,
        seed: Sequence[int],
        block_of: Nodes | None,
    ) -> None:
        self._simulator, self._samples, self._rng = simulator, samples, generator(seed)
        self._first_state = self._rng.bit_generator.state
        self._block_of = _NO_BLOCKS if block_of is None else block_of
        self._blocks = int(self._block_of.max(initial=0)) + 1
        self.cascades = samples if simulator.is_random else 1

    def reach(self, shared: Nodes, changes: Nodes, starts: Integers) -> Floats:
        self._rng.bit_generator.state = self._first_state
        sums = np.zeros((len(starts) - 1, self._blocks))
        how = (self.cascades, self._rng, self._block_of, self._blocks)
        for some, _, reach in self._simulator.reached(shared, changes, starts, *how):
            sums[some] += reach.sum(axis=2)
        return sums / self.cascades
