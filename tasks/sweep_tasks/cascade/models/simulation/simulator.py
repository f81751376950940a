"""What every way of simulating offers.

The *size* of a cascade is the number of nodes that it reaches or, if they have values, the sum of
those. It counts the seeds that take part, and the nodes that were active already.
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from sweep_tasks.cascade.arrays import Flags, Sizes
from sweep_tasks.cascade.streams import generator
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes

MOST_ROUNDS_LISTED = 1000
_SETS_AT_ONCE = 1024  # A fitness passes a simulator no more than this, for the sake of memory.


def rounds_up_to(last: int | None) -> Iterable[int]:
    """Return the numbers of the rounds, from 1. Without a last one they never end."""
    return itertools.count(1) if last is None else range(1, last + 1)


class Outcome(NamedTuple):
    """How one cascade ended."""

    active: Flags  # Shape (nodes,): the nodes that were ever active, seeds included.
    # The trials from a newly active node on a neighbour that was inactive when the round began.
    # A model need not count them.
    attempts: int = 0
    # Shape (nodes,): the round in which each of them turned active. A model need not say.
    round_of: Integers | None = None


class Totals(NamedTuple):
    """Sums over several cascades."""

    activations: float
    attempts: int


def _means_and_errors(sums: Floats, sums_of_squares: Floats, count: int) -> tuple[Floats, Floats]:
    means = sums / count
    variances = np.maximum(sums_of_squares / count - means**2, 0)
    return means, np.sqrt(variances / max(count - 1, 1))


class ReachByBlock(NamedTuple):
    sizes: Sizes  # Shape (sets, simulations).
    means: Floats  # Shape (sets, blocks): the mean size of a set's cascades within a block.
    errors: Floats  # The standard errors of those means.

    @classmethod
    def from_sums(cls, sizes: Sizes, sums: Floats, sums_of_squares: Floats) -> "ReachByBlock":
        """The sums are over the simulations, and have shape (sets, blocks)."""
        return cls(sizes, *_means_and_errors(sums, sums_of_squares, sizes.shape[1]))


class Course:
    """How the cascades of one seed set unfold. A simulator adds them a few at a time.

    Attributes:
        times_reached: For each node, the number of cascades that reached it.
    """

    def __init__(self, nodes: int) -> None:
        self.times_reached = np.zeros(nodes, np.int64)
        self._final_sizes: list[Sizes] = []
        self._sums_by_round: list[Floats] = []

    def add(self, sizes: Sizes, by_round: Sizes | None) -> None:
        """Add cascades with these final sizes, and with the sizes `by_round` after round 0, 1, ...

        That has shape (rounds, cascades), and may end once nothing changes any more.
        """
        self._final_sizes.append(sizes)
        if by_round is not None:
            listed = by_round[: MOST_ROUNDS_LISTED + 1].astype(np.float64)
            self._sums_by_round.append(np.stack([listed.sum(1), np.square(listed).sum(1)], axis=1))

    @property
    def sizes(self) -> Sizes:
        """The final size of each cascade."""
        return np.concatenate(self._final_sizes)

    def by_round(self) -> tuple[Floats, Floats]:
        """Return the mean size after each round from 0, and its standard error."""
        totals = np.zeros((max(map(len, self._sums_by_round), default=0), 2))
        for sums in self._sums_by_round:
            totals[: len(sums)] += sums
            totals[len(sums) :] += sums[-1]
        return _means_and_errors(totals[:, 0], totals[:, 1], len(self.sizes))


class Simulator(Protocol):
    """Scores seed sets, on the terms of its cascade's campaign.

    A set's result does not depend on which others are scored with it. Of two calls with equal
    generators, the one with more simulations begins with those of the other.
    """

    def sizes(self, sets: Sequence[Nodes], simulations: int, rng: np.random.Generator) -> Sizes:
        """Return the size of each set's cascades, with shape (sets, simulations)."""

    def sizes_by_block(
        self, sets: Sequence[Nodes], simulations: int, rng: np.random.Generator, block_of: Nodes
    ) -> ReachByBlock:
        """Return those sizes and the reach into each block. `block_of` has shape (nodes,)."""

    def course(self, seeds: Nodes, simulations: int, rng: np.random.Generator) -> Course:
        """Return the cascades of one set in more detail."""


SimulateAfresh = Callable[[Nodes, np.random.Generator], Totals]


def totals_on(
    simulator: Simulator, simulations: int, seeds: Nodes, rng: np.random.Generator
) -> Totals:
    """Run new simulations from the seeds, and return their summed sizes. No attempt is counted."""
    return Totals(float(simulator.sizes([seeds], simulations, rng).sum()), 0)


class FreshFitness:
    """The paper's estimate of spread: new simulations for every candidate seed set.

    Attributes:
        attempts: The activation attempts of all simulations so far.
    """

    def __init__(self, simulate: SimulateAfresh, simulations: int, nodes: int) -> None:
        self._simulate, self._simulations, self._nodes = simulate, simulations, nodes
        self.attempts = 0

    def spread(self, seeds: Nodes, rng: np.random.Generator) -> float:
        """Return the mean size of new cascades from these seeds."""
        totals = self._simulate(seeds, rng)
        self.attempts += totals.attempts
        return totals.activations / self._simulations

    def spreads(self, sets: Nodes, sizes: Integers, rng: np.random.Generator) -> Floats:
        """Return the spread of each set, where set i is `sets[i, :sizes[i]]`."""
        return np.array(
            [self.spread(row[:size], rng) for row, size in zip(sets, sizes, strict=True)]
        )

    def single_spreads(self, rng: np.random.Generator) -> Floats:
        """Return the spread of each node as the only seed."""
        nodes = np.arange(self._nodes, dtype=np.uint32)
        return self.spreads(nodes[:, None], np.ones_like(nodes), rng)


class FreshFitnessTogether(FreshFitness):
    """The same for a simulator that is fastest with many sets, which then share cascades."""

    def __init__(self, simulator: Simulator, simulations: int, nodes: int) -> None:
        super().__init__(partial(totals_on, simulator, simulations), simulations, nodes)
        self._simulator = simulator

    def spreads(self, sets: Nodes, sizes: Integers, rng: np.random.Generator) -> Floats:
        listed = [row[:size] for row, size in zip(sets, sizes, strict=True)]
        parts = [
            listed[first : first + _SETS_AT_ONCE] for first in range(0, len(sets), _SETS_AT_ONCE)
        ]
        return np.concatenate(
            [self._simulator.sizes(part, self._simulations, rng).mean(axis=1) for part in parts]
        )


class FixedFitness(Protocol):
    """Rates seed sets on cascades that are fixed once, so that small differences show.

    Attributes:
        cascades: How many it runs for each set. That is 1 if they would all be alike.
    """

    cascades: int

    def reach(self, shared: Nodes, changes: Nodes, starts: Integers) -> Floats:
        """Return the mean size of each set's cascades, with shape (sets, blocks).

        Set i is `shared`, with the nodes `changes[starts[i]:starts[i + 1]]` added or, if it has
        them, removed.
        """


class SimulatedFitness:
    """A `FixedFitness` for any model."""

    def __init__(
        self, simulator: Simulator, samples: int, seed: Sequence[int], block_of: Nodes | None
    ) -> None:
        self._simulator, self._seed, self._block_of = simulator, seed, block_of
        self.cascades = samples

    def reach(self, shared: Nodes, changes: Nodes, starts: Integers) -> Floats:
        sets = [np.setxor1d(shared, changes[a:b], True) for a, b in itertools.pairwise(starts)]
        return np.concatenate(
            [
                self._means(sets[first : first + _SETS_AT_ONCE])
                for first in range(0, len(sets), _SETS_AT_ONCE)
            ]
        )

    def _means(self, sets: Sequence[Nodes]) -> Floats:
        rng = generator(self._seed)
        if self._block_of is None:
            return self._simulator.sizes(sets, self.cascades, rng).mean(axis=1, keepdims=True)
        return self._simulator.sizes_by_block(sets, self.cascades, rng, self._block_of).means
