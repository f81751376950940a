"""A seed set that walks up and down in cost. `walk_kernel` explains the words and the method."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sweep_tasks.cascade.arrays import readonly_view
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.coverage.cover import Index, greedy_order
from sweep_tasks.cascade.methods.walking.walk_kernel import (
    NO_NODE,
    Elements,
    Goal,
    SeedSet,
    Slots,
    block_gains_kernel,
    walk_kernel,
)
from sweep_tasks.cascade.models.campaign import NOBODY
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.objectives.fairness import valued_blocks
from sweep_tasks.cascade.streams import generator
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes

EMPHASES = np.array([0, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 0.98])
OVERSHOOT = 1.25  # A walk may go up to this many budgets, and come back.
LEVEL_SPACING = 1.5  # A power that crowds levels at low costs, where a front is steepest.
_FEW_SEEDS, _FIRST_SEEDS_TRIED = 20, 5
_COST_UNITS = 2**40  # In the budget. Whole numbers add up alike in any order.


def _elements_of(index: Index) -> Elements:
    sample = index.sample
    arrays: tuple[Any, ...] = (sample.solo_weights, *index.lists, sample.roots)
    return Elements(*map(readonly_view, arrays))


class _WholeCosts(NamedTuple):
    """A budget in the walker's units of cost."""

    by_node: Integers
    levels: Integers
    limit: float

    @classmethod
    def of(cls, budget: Budget, nodes: int, most_levels: int) -> "_WholeCosts":
        # A node that costs two budgets is never affordable. That bars those who are not candidates.
        candidates = np.ones(nodes, bool) if budget.candidates is None else budget.candidates
        if budget.costs is None:
            levels = fronts.thin(budget.most_seeds(), most_levels) + 1
            return cls(np.where(candidates, 1, 2 * levels[-1]), levels, budget.limit)
        units = np.where(candidates, np.minimum(budget.costs / budget.spendable, 2), 2)
        by_node = np.maximum(units * _COST_UNITS, 1).astype(np.int64)
        spacing, cheapest = np.linspace(0, 1, most_levels) ** LEVEL_SPACING, by_node.min()
        levels = np.unique(cheapest + spacing * (_COST_UNITS - cheapest)).astype(np.int64)
        return cls(by_node, levels, _COST_UNITS)


class Walker:
    """Holds the set that walks, which starts empty, and the archive of the best sets it has been.

    Attributes:
        has_costs: Whether nodes differ in cost.
        cost_limit: The budget, in the units of `goal.costs`.
        note: That of the index.
        tolls: What is worth trying in `charge`.
    """

    def __init__(self, index: Index, budget: Budget, block_of: Nodes | None, points: int) -> None:
        """
        Args:
            block_of: Each node's block, if fairness is an objective.
            points: About how many slots the archive has.
        """
        sample, nodes = index.sample, index.sample.nodes
        emphases = EMPHASES[:1] if block_of is None else EMPHASES
        group_sizes = [nodes if index.value is None else index.value.sum()]
        if block_of is not None:
            block_of, block_sizes = valued_blocks(block_of, index.value)
            group_sizes += [*block_sizes]
        costs = _WholeCosts.of(budget, nodes, max(2, points // len(emphases)))
        self.has_costs, self.cost_limit = budget.costs is not None, costs.limit
        self.tolls = [0.0, math.inf] if self.has_costs else [0.0]
        if budget.max_seeds:
            self.tolls.append(costs.limit / budget.max_seeds)
        self._elements, self.note = _elements_of(index), index.note
        self._cost_factors: Floats = 1 / costs.by_node
        self.goal = Goal(
            costs=readonly_view(costs.by_node),
            cost_factors=readonly_view(self._cost_factors),
            block_of=readonly_view(np.zeros(nodes, np.uint32) if block_of is None else block_of),
            group_weights=readonly_view(np.array(group_sizes) / sample.unit),
            most_seeds=budget.max_seeds or nodes,
        )
        self.current = SeedSet(
            seeds=np.empty(nodes, np.uint32),
            size=np.zeros(1, np.int64),
            cost=np.zeros(1, np.int64),
            places=np.zeros(nodes, np.int64),
            cover=np.zeros((len(sample.weights), 2), np.uint32),
            covered=np.zeros(len(group_sizes), np.int64),
            gains=np.zeros((len(group_sizes), nodes), np.int64),
            losses=np.zeros(nodes, np.int64),
        )
        self.current.gains[0], self.current.covered[0] = index.gains, sample.weight_without_seeds
        if block_of is not None and sample.weight_without_seeds:
            self.current.covered[1:] = np.bincount(block_of, sample.active_weights)
        if block_of is not None:
            block_gains_kernel()(self._elements, block_of, self.current.gains)
        shape = (len(emphases), len(costs.levels))
        self.slots = Slots(
            cost_levels=readonly_view(costs.levels),
            emphases=readonly_view(emphases),
            values=np.zeros(shape),
            sizes=np.zeros(shape, np.int64),
            sets=np.empty((*shape, budget.most_seeds() + 1), np.uint32),
        )
        self._unused_rng = generator(0)

    def charge(self, toll: float) -> None:
        """From now on, compare nodes by gain / (cost + toll).

        With 0 that is gain per cost, and with infinity it is plain gain. A toll in between stands
        for the place that a seed takes up, where their number is limited as well.
        """
        self._cost_factors[:] = 1 if math.isinf(toll) else 1 / (self.goal.costs + toll)

    def walk(
        self,
        start: Nodes,
        target_costs: Sequence[float],
        rng: np.random.Generator | None = None,
        emphasis: float = 0,
        spared: int = NO_NODE,
    ) -> None:
        """Become the set `start`, and then shrink or grow to each of the costs in turn.

        Only a walk with an `emphasis` on fairness draws from `rng`. The seed `spared` goes last.
        """
        targets = np.clip(target_costs, 0, self.slots.cost_levels[-1] * OVERSHOOT).astype(np.int64)
        state = (self._elements, self.goal, self.current, self.slots)
        walk_kernel()(rng or self._unused_rng, *state, start, targets, emphasis, spared)

    def grown(self, start: Nodes, cost: float) -> Nodes:
        """Return the seeds after growing to this cost. Those that were added come in order."""
        self.walk(start, [cost])
        return self.current.seeds[: self.current.size[0]].copy()

    def greedy_order(self, toll: float, start: Nodes = NOBODY) -> Nodes:
        """Return the seeds of a walk from `start` to the whole budget, in the order of choice."""
        self.charge(toll)
        self.walk(NOBODY, [])  # So that the seeds of `start` come first.
        return self.grown(start, self.slots.cost_levels[-1])

    def greedy_within(self, order: Nodes, cost: float) -> Nodes:
        """Return the greedy seeds for a smaller budget, given the latest `greedy_order`."""
        # It leads to the same choices, up to the first that it cannot afford.
        return self.grown(order[np.cumsum(self.goal.costs[order]) <= cost], cost)


def best_greedy_order(index: Index, budget: Budget) -> Nodes:
    """Return the greedy seeds for the whole budget, in the order of choice.

    With costs, neither gain nor gain per cost is safe alone, and the better of the two is within a
    constant factor of the optimum (Leskovec et al.). Among few seeds one poor start costs much, so
    each of the best single nodes is tried as the first.
    """
    if budget.costs is None:
        return greedy_order(index, budget.most_seeds(), budget.candidates)
    walker = Walker(index, budget, block_of=None, points=2)
    starts = [NOBODY]
    if budget.most_seeds() <= _FEW_SEEDS:
        affordable = np.flatnonzero((walker.goal.costs <= walker.cost_limit) & (index.gains > 0))
        best = affordable[np.argsort(-index.gains[affordable], kind="stable")[:_FIRST_SEEDS_TRIED]]
        starts += [*best.astype(np.uint32)[:, None]]
    found = [
        (walker.greedy_order(toll, start), walker.current.covered[0])
        for start in starts
        for toll in walker.tolls
    ]
    return max(found, key=lambda each: each[1])[0]
