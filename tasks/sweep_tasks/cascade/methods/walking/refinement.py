"""Evolving a front on the original graph. A child is whatever a walk from its parent passes."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from sweep.task import Network, should_pause
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.common.parameters import check_fits_in_memory
from sweep_tasks.cascade.methods.walking.walk_kernel import NO_NODE
from sweep_tasks.cascade.methods.walking.walker import LEVEL_SPACING, OVERSHOOT, Walker
from sweep_tasks.cascade.models.campaign import NOBODY
from sweep_tasks.cascade.models.model import CellParameters
from sweep_tasks.cascade.objectives.cost import plan_budget
from sweep_tasks.cascade.streams import generator
from sweep_tasks.numerics.arrays import Floats, Nodes

_CHILDREN = 16  # For each generation and emphasis.
_CROSSOVER_CHANCE = 0.25
_EXPENSIVE_SEED_CHANCE = 0.5
# These two are shares of the child's cost.
_SHORTEST_WALK = 0.02
_LOWEST_PRICE_LIMIT = 0.05


class Archive(TypedDict):
    """An island's `Slots`, in a form that can be stored."""

    sets: fronts.SeedSets  # By emphasis, and then by level of cost. Some are empty.
    values: Floats  # Shape (emphases, levels).
    hypervolumes: list[float]  # By generation: of cost and spread, on the search's own sample.
    note: str | None  # That of the sample's `Index`.


def check_archive_fits(given: CellParameters, network: Network) -> None:
    seeds = plan_budget(network, given).most_seeds
    check_fits_in_memory("front_points", 8 * min(seeds, given.front_points) * seeds, network)


class Refinement:
    """One island's evolution on the original graph.

    The randomness of generation t depends on the seed and t alone, so a pause changes nothing.
    """

    def __init__(self, walker: Walker) -> None:
        self._walker, self._slots = walker, walker.slots
        self._lowest_cost, self._highest_cost = walker.slots.cost_levels[[0, -1]]
        self._hypervolumes: list[float] = []

    def start(self, parents: Sequence[Nodes]) -> None:
        """Make generation 0 from these seed sets."""
        for parent in parents[:-1]:
            self._walker.walk(parent, [])
        # The last one shrinks to the lowest cost, so that no part of the front is empty.
        self._walker.walk(parents[-1], [self._lowest_cost, self._lowest_cost])
        if self._walker.has_costs:  # The parents were chosen without regard to them.
            for toll in self._walker.tolls[::-1]:
                self._walker.charge(toll)
                self._walker.walk(NOBODY, [self._highest_cost, self._highest_cost * OVERSHOOT, 0])
        self._end_generation()

    def grow_greedily(self, best: Nodes, smaller_budgets: int, rng: np.random.Generator) -> None:
        """In place of evolution, grow a set from nothing for each toll and each emphasis.

        `best` is the greedy set for the whole budget, which the archive gets too.
        """
        walker = self._walker
        walker.walk(best, [])
        costs = np.linspace(self._lowest_cost, self._highest_cost, smaller_budgets, endpoint=False)
        for toll in walker.tolls:
            order = walker.greedy_order(toll)
            for cost in costs if walker.has_costs else ():
                walker.greedy_within(order, cost)
            for emphasis in self._slots.emphases[1:]:
                walker.walk(NOBODY, [self._highest_cost], rng, emphasis)

    def resume(self, archive: Archive) -> None:
        """Go on from what `archive` returned."""
        slots = self._slots
        slots.values[:] = archive["values"]
        slots.sizes.flat[:] = archive["sets"]["sizes"]
        holds_a_seed = np.arange(slots.sets.shape[2]) < slots.sizes[..., None]
        slots.sets[holds_a_seed] = archive["sets"]["members"]
        self._hypervolumes = [*archive["hypervolumes"]]

    def evolve_to(self, last_generation: int, seed: Sequence[int]) -> bool:
        """Return True once that generation is done, or False after stopping short to pause."""
        while (generation := len(self._hypervolumes)) <= last_generation:
            rng = generator([generation, *seed])
            # Gain per cost serves best, unless the number of seeds is limited as well.
            tolls = self._walker.tolls
            self._walker.charge(tolls[generation % len(tolls)] if len(tolls) > 2 else 0)
            for row in range(len(self._slots.emphases)):
                # Children go up and down the costs in turn, so that each parent is near the last
                # child, and the walker has few seeds to exchange.
                shares = (np.arange(_CHILDREN) + rng.random(_CHILDREN)) / (_CHILDREN - 1)
                shares = shares.clip(max=1)
                for share in shares if (row + generation) % 2 else shares[::-1]:
                    self._breed(row, share**LEVEL_SPACING * self._highest_cost, rng)
            if self._walker.has_costs:
                self._fill_gaps()
            self._end_generation()
            if should_pause():
                return generation >= last_generation
        return True

    def archive(self) -> Archive:
        slots = self._slots
        rows = zip(slots.sets.reshape(slots.sizes.size, -1), slots.sizes.flat, strict=True)
        sets = fronts.pack([np.sort(row[:size]) for row, size in rows])
        return Archive(
            sets=sets, values=slots.values, hypervolumes=self._hypervolumes, note=self._walker.note
        )

    def _best_set_within(self, row: int, cost: float) -> Nodes:
        """Return the best set that costs no more than this, for the emphasis of this row."""
        slots = self._slots
        affordable_levels = max(1, np.searchsorted(slots.cost_levels, cost, "right"))
        level = slots.values[row, :affordable_levels].argmax()
        return slots.sets[row, level, : slots.sizes[row, level]].copy()

    def _largest_gain_within(self, parent: Nodes, price_limit: float) -> int:
        """Return the node that adds most to the parent, of those that cost no more than this."""
        self._walker.walk(parent, [])
        is_affordable = self._walker.goal.costs <= max(price_limit, self._lowest_cost)
        gains = np.where(is_affordable, self._walker.current.gains[0], 0)
        gains[parent] = 0
        return int(gains.argmax())

    def _breed(self, row: int, cost: float, rng: np.random.Generator) -> None:
        """Take a parent of about this cost, and walk it to a lower cost and a higher one."""
        parent, spared = self._best_set_within(row, cost), NO_NODE
        span = max(cost * _SHORTEST_WALK ** rng.random(), 2 * self._lowest_cost)
        lower, upper = cost - span / 2, cost + span / 2
        targets = [lower, min(upper, self._highest_cost)] if rng.random() < 0.5 else [upper, lower]
        if self._walker.has_costs and rng.random() < _EXPENSIVE_SEED_CHANCE:
            # Gain per cost overlooks an expensive node that fills a budget better than cheap ones
            # do. So one is forced in, the set shrinks to make room, and then fills what is left.
            price_limit = cost * _LOWEST_PRICE_LIMIT ** (rng.random() ** 2)
            spared = self._largest_gain_within(parent, price_limit)
            parent, targets = np.append(parent, np.uint32(spared)), [cost, cost]
        elif rng.random() < _CROSSOVER_CHANCE:
            # The union of two parents shrinks to the best of both, and then grows again.
            mate_row = int(rng.integers(len(self._slots.emphases)))
            mate = self._best_set_within(mate_row, rng.uniform(lower, upper))
            parent, targets = np.append(parent, mate), [lower, cost]
        self._walker.walk(parent, targets, rng, self._slots.emphases[row], spared)

    def _best_spreads(self) -> Floats:
        """Return, for each level of cost, the largest share of nodes that it can reach."""
        return np.maximum.accumulate(self._slots.values[0])

    def _fill_gaps(self) -> None:
        """A front is flat until an expensive seed becomes affordable. Add cheap ones there."""
        is_flat = np.diff(self._best_spreads()) <= 0
        ends_flat_stretch = is_flat & ~np.append(is_flat[1:], False)
        for cost in self._slots.cost_levels[1:][ends_flat_stretch]:
            self._walker.walk(self._best_set_within(0, cost), [cost])

    def _end_generation(self) -> None:
        limit = self._walker.cost_limit
        widths = np.diff(self._slots.cost_levels, append=limit) / limit
        self._hypervolumes.append(float(np.sum(self._best_spreads() * widths)))


def best_sets(archives: Sequence[Archive]) -> fronts.SeedSets:
    """Return each slot's best set over all islands, once, unless a cheaper one is as good.

    The last is the best within the whole budget, at the strongest emphasis on fairness.
    """
    by_island = [fronts.unpack(archive["sets"]) for archive in archives]
    values = np.array([archive["values"] for archive in archives])
    best = values.max(axis=0)
    beats_cheaper = np.diff(np.maximum.accumulate(best, axis=1), axis=1, prepend=0) > 0
    best_island = values.argmax(axis=0).ravel()
    sets = (by_island[best_island[slot]][slot] for slot in np.flatnonzero(beats_cheaper)[::-1])
    distinct = {seeds.tobytes(): seeds for seeds in sets}
    return fronts.pack([*distinct.values()][::-1])
