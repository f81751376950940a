"""What every way of simulating offers. The size of a cascade counts its seeds."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from sweep_tasks.cascade.arrays import Counts, Flags
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes


class Outcome(NamedTuple):
    """How one cascade ended."""

    active: Flags  # Shape (nodes,): the nodes that were ever active, seeds included.
    # The trials from a newly active node on a neighbour that was inactive when the round began.
    # A model need not count them.
    attempts: int = 0


class Totals(NamedTuple):
    """Sums over several cascades."""

    activations: int
    attempts: int


class ReachByBlock(NamedTuple):
    sizes: Counts  # Shape (sets, simulations).
    means: Floats  # Shape (sets, blocks): the mean number of a block's nodes that a set reaches.
    errors: Floats  # The standard errors of those means.

    @classmethod
    def from_sums(cls, sizes: Counts, sums: Floats, sums_of_squares: Floats) -> "ReachByBlock":
        """The sums are over the simulations, and have shape (sets, blocks)."""
        simulations = sizes.shape[1]
        means = sums / simulations
        variances = np.maximum(sums_of_squares / simulations - means**2, 0)
        return cls(sizes, means, np.sqrt(variances / max(simulations - 1, 1)))


class Simulator(Protocol):
    """Scores seed sets. A set's result does not depend on which others are scored with it."""

    def sizes(self, sets: Sequence[Nodes], simulations: int, rng: np.random.Generator) -> Counts:
        """Return the size of each set's cascades, with shape (sets, simulations)."""

    def sizes_by_block(
        self, sets: Sequence[Nodes], simulations: int, rng: np.random.Generator, block_of: Nodes
    ) -> ReachByBlock:
        """Return those sizes and the reach into each block. `block_of` has shape (nodes,)."""


SimulateAfresh = Callable[[Nodes, np.random.Generator], Totals]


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
