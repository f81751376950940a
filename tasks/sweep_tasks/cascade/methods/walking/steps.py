"""The step of the methods that make one kind of greedy choice within a budget."""

import math
from typing import Any

from sweep.task import Step, step
from sweep_tasks.cascade.methods.common.parameters import SampleParameters
from sweep_tasks.cascade.methods.common.within_budget import spend_every_budget
from sweep_tasks.cascade.methods.coverage.cover import Index
from sweep_tasks.cascade.methods.method import Found, Planned, Search
from sweep_tasks.cascade.methods.sizing.steps import plan_index
from sweep_tasks.cascade.methods.walking.walker import Walker
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.numerics.arrays import Nodes


@step("cascade.cost_greedy", version=3)
def cost_greedy(*, index: Index, budget: list[Any], per_cost: bool) -> Found:
    """Return every prefix of the greedy order, and the greedy sets for smaller budgets.

    Of the nodes that are still affordable, it takes the one of largest gain, or gain `per_cost`.
    """
    limits, order = Budget.of(budget), index.order
    walker = Walker(index, limits, block_of=None, points=2)
    if walker.has_costs:
        order = walker.greedy_order(toll=0 if per_cost else math.inf)

    def choose(smaller_limit: float) -> Nodes:
        return walker.greedy_within(order, smaller_limit / limits.limit * walker.cost_limit)

    return Found(sets=spend_every_budget(order, limits, choose), note=index.note)


def plan_greedy_within_budget(search: Search[SampleParameters], per_cost: bool) -> Planned:
    index: Step = plan_index(search, search.given.samples)
    return Planned(cost_greedy(index=index, budget=search.budget, per_cost=per_cost), sample=index)
