"""Simulation one cascade at a time. It is slow, and works for every model."""

from collections.abc import Callable, Sequence

import numpy as np

from sweep_tasks.cascade.arrays import Sizes
from sweep_tasks.cascade.models.campaign import Campaign
from sweep_tasks.cascade.models.simulation.simulator import Course, Outcome, ReachByBlock, Totals
from sweep_tasks.cascade.streams import generator
from sweep_tasks.numerics.arrays import Nodes

SimulateOnce = Callable[[Nodes, np.random.Generator], Outcome]


class PlainSimulator:
    """A `Simulator` that gives every seed set the same random numbers in each simulation."""

    def __init__(self, simulate: SimulateOnce, nodes: int, campaign: Campaign) -> None:
        self._simulate, self._nodes, self._campaign = simulate, nodes, campaign
        self._value = np.ones(nodes) if campaign.value is None else campaign.value

    def _run(self, seeds: Nodes, key: int) -> Outcome:
        rng, attendance = generator(key), self._campaign.attendance
        if attendance is not None:
            seeds = seeds[(rng.random(self._nodes) < attendance)[seeds]]
        return self._simulate(self._campaign.with_active(seeds), rng)

    def sizes(self, sets: Sequence[Nodes], simulations: int, rng: np.random.Generator) -> Sizes:
        one_block = np.zeros(self._nodes, np.uint32)
        return self.sizes_by_block(sets, simulations, rng, one_block).sizes

    def sizes_by_block(
        self, sets: Sequence[Nodes], simulations: int, rng: np.random.Generator, block_of: Nodes
    ) -> ReachByBlock:
        blocks = int(block_of.max()) + 1
        sizes = np.empty((len(sets), simulations))
        sums, sums_of_squares = np.zeros((2, len(sets), blocks))
        for simulation, key in enumerate(rng.bit_generator.random_raw(simulations).tolist()):
            for number, seeds in enumerate(sets):
                active = self._run(seeds, key).active
                reached = np.bincount(block_of[active], self._value[active], blocks)
                sizes[number, simulation] = reached.sum()
                sums[number] += reached
                sums_of_squares[number] += reached**2
        return ReachByBlock.from_sums(sizes, sums, sums_of_squares)

    def course(self, seeds: Nodes, simulations: int, rng: np.random.Generator) -> Course:
        course = Course(self._nodes)
        for key in rng.bit_generator.random_raw(simulations).tolist():
            active, _, round_of = self._run(seeds, key)
            values, by_round = self._value[active], None
            if round_of is not None:
                by_round = np.bincount(round_of[active], values, 1).cumsum()[:, None]
            course.add(values.sum(keepdims=True), by_round)
            course.times_reached += active
        return course


def totals(
    simulate: SimulateOnce, simulations: int, seeds: Nodes, rng: np.random.Generator
) -> Totals:
    """Run new simulations from the seeds, and return their summed sizes and attempts."""
    activations = attempts = 0
    for _ in range(simulations):
        outcome = simulate(seeds, rng)
        activations += int(outcome.active.sum())
        attempts += outcome.attempts
    return Totals(activations, attempts)
