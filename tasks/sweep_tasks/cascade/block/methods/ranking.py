"""Plans that are the leading nodes of a ranking."""

from typing import Any

from sweep.task import Step, step
from sweep_tasks.cascade.block.methods.method import Posed
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.common.ranking import ranking
from sweep_tasks.cascade.methods.common.within_budget import leading_within
from sweep_tasks.cascade.methods.method import Found
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.numerics.arrays import Integers


def found_in(order: Integers, budget: Budget) -> Found:
    """Return the first 1, 2, ... nodes of an order, less those not eligible or too expensive."""
    return Found(sets=fronts.prefixes(leading_within(order, budget)))


@step("cascade.block.leading")
def leading(*, order: Integers, budget: list[Any]) -> Found:
    """Return the leading nodes of an order that the budget buys."""
    return found_in(order, Budget.of(budget))


def plan_most_central(posed: Posed, centrality: str) -> Step:
    return leading(order=ranking(graph=posed.problem.graph, name=centrality), budget=posed.budget)
