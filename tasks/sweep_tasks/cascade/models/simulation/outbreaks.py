"""Fast simulation of the SIR model, by `outbreak_kernel`."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from sweep_tasks.cascade.arrays import Sizes, Words, readonly_view
from sweep_tasks.cascade.models.campaign import NOBODY
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.simulation.bit_parallel import (
    BitParallelSimulator,
    seeded_in,
)
from sweep_tasks.cascade.models.simulation.outbreak_kernel import (
    LANES,
    NEVER,
    WAVE,
    Disease,
    Work,
    live_kernel,
    outbreak_kernel,
)
from sweep_tasks.cascade.models.simulation.simulator import (
    MOST_ROUNDS_LISTED,
    Course,
    ReachByBlock,
)
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes

_ALL_BITS = np.full(1, 2**64 - 1, np.uint64)
_FEW_SETS = 8  # More sets than this are scored together, if they are not nested.


def _rates(chances: Floats) -> Floats:
    """Return -log(1 - chance), which is kept finite and above 0 so that it can be divided by."""
    with np.errstate(divide="ignore"):
        return np.clip(-np.log1p(-chances), 1e-200, 1e12)


class OutbreakSimulator(BitParallelSimulator):
    """A `Simulator` that runs one outbreak at a time, and nested sets in one go.

    Where rounds do not matter, only the live arcs do. So other sets are then scored together, on
    the same outbreaks, by the kernel of the class that it extends.
    """

    def __init__(self, cascade: Cascade, recovery: float) -> None:
        super().__init__(cascade, one_per_target=False)
        graph, (_, value, rounds, _) = cascade.graph, cascade.campaign
        rates = _rates(np.pad(cascade.probabilities, (0, LANES)))
        self._disease = Disease(
            indptr=readonly_view(graph.indptr),
            indices=readonly_view(graph.indices),
            rates=readonly_view(rates),
            recovery_rate=float(_rates(np.array(recovery))),
            value=readonly_view(np.ones(graph.nodes) if value is None else value),
            last_round=NEVER - 1 if rounds is None else rounds,
        )
        room = WAVE + graph.nodes + LANES
        waiting, due, reached, arcs = np.zeros((4, room), np.uint32)
        due_periods, periods, waits = np.zeros((3, room))
        infected_in, status = np.full(graph.nodes, NEVER), np.zeros(graph.nodes, np.uint8)
        self._work = Work(
            infected_in, status, waiting, due, reached, due_periods, arcs, periods, waits
        )
        self._size_type = np.int32 if value is None else np.float64
        self._unread_times = np.zeros(graph.nodes, np.int64)

    def find_live(self, key: np.uint64, live: Words) -> None:
        live_kernel()(self._disease, key, live)

    def _outbreaks(
        self,
        nested: Sequence[Nodes],
        keys: Words,
        simulations: int,
        group_of: Nodes,
        groups: int,
        course: Course | None = None,
    ) -> Iterator[Floats]:
        """Yield what each set adds to the one before, with shape (outbreaks, sets, groups)."""
        campaign = self._campaign
        seeds, set_sizes = _in_order_of_joining([campaign.active, *nested])
        is_timed = campaign.rounds is not None or course is not None
        times_reached = course.times_reached if course else self._unread_times
        for key, first in zip(keys, range(0, simulations, 64), strict=False):
            attending = seeded_in(campaign, seeds, np.full(1, key), _ALL_BITS).ravel()
            gained = np.zeros((min(64, simulations - first), len(nested), groups))
            how = (key, group_of, is_timed, self._work, gained, times_reached)
            outbreak_kernel()(self._disease, seeds, attending, set_sizes[1:], *how)
            yield gained

    def _by_block(
        self,
        sets: Sequence[Nodes],
        simulations: int,
        rng: np.random.Generator,
        block_of: Nodes | None,
    ) -> ReachByBlock:
        chains = _chains(sets)
        if len(chains) > _FEW_SETS and self._campaign.rounds is None:
            if block_of is None:
                block_of = np.zeros(self._cascade.graph.nodes, np.uint32)
            return super().sizes_by_block(sets, simulations, rng, block_of)
        keys, group_of = _keys(simulations, rng), NOBODY if block_of is None else block_of
        blocks = int(group_of.max(initial=0)) + 1
        sizes = np.empty((len(sets), simulations), self._size_type)
        sums, sums_of_squares = np.zeros((2, len(sets), blocks))
        for chain in chains:
            parts = self._outbreaks(
                [sets[each] for each in chain], keys, simulations, group_of, blocks
            )
            for word, gained in enumerate(parts):
                reached = gained.cumsum(axis=1)
                sizes[chain, 64 * word : 64 * (word + 1)] = reached.sum(axis=2).T
                sums[chain] += reached.sum(axis=0)
                sums_of_squares[chain] += np.square(reached).sum(axis=0)
        return ReachByBlock.from_sums(sizes, sums, sums_of_squares)

    def sizes(self, sets: Sequence[Nodes], simulations: int, rng: np.random.Generator) -> Sizes:
        return self._by_block(sets, simulations, rng, None).sizes

    def sizes_by_block(
        self, sets: Sequence[Nodes], simulations: int, rng: np.random.Generator, block_of: Nodes
    ) -> ReachByBlock:
        return self._by_block(sets, simulations, rng, block_of)

    def course(self, seeds: Nodes, simulations: int, rng: np.random.Generator) -> Course:
        course, keys = Course(self._cascade.graph.nodes), _keys(simulations, rng)
        rounds = (
            min(self._disease.last_round, MOST_ROUNDS_LISTED + 1) + 1
        )  # The last has all later.
        for gained in self._outbreaks([seeds], keys, simulations, NOBODY, rounds, course):
            last_round = np.flatnonzero(gained.any(axis=0)).max(initial=0)
            by_round = gained[:, 0, : last_round + 1].cumsum(axis=1).T
            course.add(by_round[-1].astype(self._size_type), by_round)
        return course


def _keys(simulations: int, rng: np.random.Generator) -> Words:
    return rng.bit_generator.random_raw(math.ceil(simulations / 64))


def _chains(sets: Sequence[Nodes]) -> list[list[int]]:
    """Return the sets' positions in few lists, in which each set contains the one before it."""
    seeds = np.unique(np.concatenate([NOBODY, *sets]))
    chains: list[list[int]] = []
    masks: list[int] = []  # For each set, a bit for each of the seeds that it has.
    for number, members in enumerate(sets):
        flags = np.bincount(np.searchsorted(seeds, members), minlength=len(seeds)) > 0
        masks.append(mask := int.from_bytes(np.packbits(flags).tobytes()))
        inside = [chain for chain in chains if masks[chain[-1]] | mask == mask]
        if inside:
            max(inside, key=lambda chain: len(sets[chain[-1]])).append(number)
        else:
            chains.append([number])
    return chains


def _in_order_of_joining(nested: Sequence[Nodes]) -> tuple[Nodes, Integers]:
    """Return the nodes of nested sets, so that each set is a prefix, and the sizes of those."""
    listed = np.concatenate(nested)
    firsts = np.sort(np.unique(listed, return_index=True)[1])
    return listed[firsts], np.searchsorted(firsts, np.cumsum([*map(len, nested)]))
