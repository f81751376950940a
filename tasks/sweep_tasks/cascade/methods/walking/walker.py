"""A seed set that walks up and down in cost. `walk_kernel` explains the words and the method."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sweep_tasks.cascade.arrays import readonly_view
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.coverage.cover import first_gains
from sweep_tasks.cascade.methods.walking.walk_kernel import (
    NO_NODE,
    Elements,
    Goal,
    SeedSet,
    Slots,
    block_gains_kernel,
    walk_kernel,
)
from sweep_tasks.cascade.models.sampling.sample import Sample
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.streams import generator
from sweep_tasks.numerics.arrays import Integers, Nodes

EMPHASES = np.array([0, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 0.98])
OVERSHOOT = 1.25  # A walk may go up to this many budgets, and come back.
LEVEL_SPACING = 1.5  # A power that crowds levels at low costs, where a front is steepest.
NO_SEEDS = np.empty(0, np.uint32)
_COST_UNITS = 2**40  # In the budget. Whole numbers add up alike in any order.


class WalkIndex(NamedTuple):
    """A sample, with what every walker on it needs."""

    sample: Sample
    node_starts: Integers  # These two are the result of `Sample.by_node`.
    elements: Nodes
    gains: Integers  # Each node's gain over the empty set.
    rooted: bool  # Whether the elements are reverse-reachable sets, and not components.

    @classmethod
    def of(cls, sample: Sample, rooted: bool) -> "WalkIndex":
        return cls(sample, *sample.by_node(), first_gains(sample), rooted)

    def for_kernel(self) -> Elements:
        return Elements(
            solo_weights=readonly_view(self.sample.solo_weights),
            starts=readonly_view(self.sample.starts),
            members=readonly_view(self.sample.members),
            weights=readonly_view(self.sample.weights),
            node_starts=readonly_view(self.node_starts),
            of_nodes=readonly_view(self.elements),
            rooted=self.rooted,
        )


class _WholeCosts(NamedTuple):
    """A budget in the walker's units of cost."""

    by_node: Integers
    levels: Integers
    limit: float

    @classmethod
    def of(cls, budget: Budget, nodes: int, most_levels: int) -> "_WholeCosts":
        if budget.costs is None:
            levels = fronts.thin(budget.most_seeds(), most_levels) + 1
            return cls(np.ones(nodes, np.int64), levels, budget.limit)
        # A node that costs over two budgets is never affordable, so its exact cost is of no use.
        units = np.minimum(budget.costs / budget.spendable, 2) * _COST_UNITS
        by_node = np.maximum(units, 1).astype(np.int64)
        spacing, cheapest = np.linspace(0, 1, most_levels) ** LEVEL_SPACING, by_node.min()
        levels = np.unique(cheapest + spacing * (_COST_UNITS - cheapest)).astype(np.int64)
        return cls(by_node, levels, _COST_UNITS)


class Walker:
    """Holds the set that walks, which starts empty, and the archive of the best sets it has been.

    Attributes:
        has_costs: Whether nodes differ in cost.
        cost_limit: The budget, in the units of `goal.costs`.
    """

    def __init__(
        self,
        index: WalkIndex,
        budget: Budget,
        block_of: Nodes | None,
        points: int,
        per_cost: bool = True,
    ) -> None:
        """
        Args:
            block_of: Each node's block, if fairness is an objective.
            points: About how many slots the archive has.
            per_cost: Whether nodes are compared by their gain per cost, or by their gain.
        """
        sample, nodes = index.sample, index.sample.nodes
        emphases = EMPHASES[:1] if block_of is None else EMPHASES
        group_sizes = [nodes] if block_of is None else [nodes, *np.bincount(block_of)]
        costs = _WholeCosts.of(budget, nodes, max(2, points // len(emphases)))
        self.has_costs, self.cost_limit = budget.costs is not None, costs.limit
        self._elements = index.for_kernel()
        self.goal = Goal(
            costs=readonly_view(costs.by_node),
            cost_factors=readonly_view(1 / costs.by_node if per_cost else np.ones(nodes)),
            block_of=readonly_view(np.zeros(nodes, np.uint32) if block_of is None else block_of),
            group_weights=readonly_view(np.array(group_sizes) / sample.unit),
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
        self.current.gains[0] = index.gains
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
