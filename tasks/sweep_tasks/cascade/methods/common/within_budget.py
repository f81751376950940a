"""Fronts within a budget, for methods that choose one node after another."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from sweep.task import step
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.method import Found
from sweep_tasks.cascade.objectives.cost import Budget, costs_of_sets
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes

SMALLER_BUDGETS = 100


def spend_every_budget(
    order: Integers, budget: Budget, choose: Callable[[float], Integers]
) -> fronts.SeedSets:
    """Return the prefixes of an order, and what the method chooses for smaller budgets.

    A front is judged at every budget up to its limit. Prefixes alone would leave money unspent
    before each expensive seed, and make the method look worse than it is.

    Args:
        order: The seeds that the method chooses for the whole budget, first to last.
        choose: Returns the seeds that it chooses if it may spend only so much.
    """
    prefixes = fronts.prefixes(order)
    if budget.costs is None or not len(order):
        return prefixes
    others = {}
    for limit in np.linspace(budget.cheapest(), budget.limit, SMALLER_BUDGETS, endpoint=False):
        seeds = choose(limit).astype(np.uint32)
        if not np.array_equal(np.sort(seeds), np.sort(order[: len(seeds)])):
            others[np.sort(seeds).tobytes()] = seeds
    if not others:
        return prefixes
    packed = fronts.pack([*others.values()])
    costs = [np.cumsum(budget.costs[order]), costs_of_sets(budget.costs, [*others.values()])]
    costs[0][-1] = np.inf  # The set for the whole budget is the plan, which comes last.
    by_cost = np.argsort(np.concatenate(costs), kind="stable")
    return fronts.SeedSets(
        members=np.append(prefixes["members"], packed["members"]),
        starts=np.append(prefixes["starts"], packed["starts"] + len(order))[by_cost],
        sizes=np.append(prefixes["sizes"], packed["sizes"])[by_cost],
    )


def passing_over(ranking: Integers, costs: Floats, limit: float) -> Integers:
    """Return the nodes that are bought by going down a ranking and skipping what does not fit."""
    bought, left = [ranking[:0]], Budget(costs, limit).spendable
    while len(ranking := ranking[costs[ranking] <= left]):
        spent = np.cumsum(costs[ranking])
        count = np.searchsorted(spent, left, side="right")
        bought.append(ranking[:count])
        ranking, left = ranking[count:], left - spent[count - 1]
    return np.concatenate(bought)


def _bought(ranking: Integers, budget: Budget, limit: float) -> Integers:
    assert budget.costs is not None
    return passing_over(ranking, budget.costs, limit)[: budget.max_seeds]


def leading_within(ranking: Integers, budget: Budget) -> Nodes:
    """Return the leading candidates of a ranking that the whole budget buys."""
    ranking = budget.candidates_among(ranking).astype(np.uint32)
    if budget.costs is None:
        return ranking[: budget.most_seeds()]
    return _bought(ranking, budget, budget.limit).astype(np.uint32)


def spend_on_ranking(
    ranking: Integers, budget: Budget, reserves: Integers | None = None
) -> fronts.SeedSets:
    """Return the front of a ranking, or only the empty set if none of its nodes can be had.

    The `reserves` that it lacks follow it, for smaller budgets to spend on.
    """
    if reserves is not None:
        ranking = np.append(ranking, reserves[~np.isin(reserves, ranking)])
    choose = partial(_bought, budget.candidates_among(ranking), budget)
    return spend_every_budget(leading_within(ranking, budget), budget, choose)


@step("cascade.within_budget", version=3)
def within_budget(*, found: Found, budget: list[Any]) -> Found:
    """Return what is allowed of the seed sets of a method that ignores the budget.

    If the sets are the prefixes of a ranking, it passes over the nodes that are not eligible or no
    longer fit. Any other sets are kept or dropped whole.
    """
    sets, limits = found["sets"], Budget.of(budget)
    if fronts.are_prefixes(sets):
        return Found(sets=spend_on_ranking(fronts.last(sets), limits))
    return Found(sets=fronts.pack([*filter(limits.allows, fronts.unpack(sets))]))
