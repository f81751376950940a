"""Fronts under costs, for methods that choose one node after another."""

import itertools
from collections.abc import Callable
from functools import partial

import numpy as np

from sweep.task import step
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.method import Found
from sweep_tasks.cascade.objectives.cost import Budget, costs_of_sets
from sweep_tasks.numerics.arrays import Floats, Integers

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
    if budget.costs is None:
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
    by_cost = np.argsort(np.concatenate(costs), kind="stable")
    return fronts.SeedSets(
        members=np.append(prefixes["members"], packed["members"]),
        starts=np.append(prefixes["starts"], packed["starts"] + len(order))[by_cost],
        sizes=np.append(prefixes["sizes"], packed["sizes"])[by_cost],
    )


def _passing_over(ranking: Integers, costs: Floats, limit: float) -> Integers:
    """Return the nodes that are bought by going down a ranking and skipping what does not fit."""
    bought, left = [ranking[:0]], Budget(costs, limit).spendable
    while len(ranking := ranking[costs[ranking] <= left]):
        spent = np.cumsum(costs[ranking])
        count = np.searchsorted(spent, left, side="right")
        bought.append(ranking[:count])
        ranking, left = ranking[count:], left - spent[count - 1]
    return np.concatenate(bought)


def spend_on_ranking(ranking: Integers, budget: Budget) -> fronts.SeedSets:
    """Return the front of a ranking, or only the empty set if none of its nodes is affordable."""
    if budget.costs is None:
        return fronts.prefixes(ranking[: budget.most_seeds()])
    choose = partial(_passing_over, ranking, budget.costs)
    if not len(order := choose(budget.limit)):
        return fronts.pack([order.astype(np.uint32)])
    return spend_every_budget(order, budget, choose)


@step("cascade.within_budget", version=2)
def within_budget(*, found: Found, costs: Floats, limit: float) -> Found:
    """Return what is affordable of the seed sets of a method that ignores costs.

    If the sets are the prefixes of a ranking, it passes over the nodes that no longer fit. Any
    other sets are kept or dropped whole. If nothing is affordable, the result is the empty set.
    """
    sets, budget = found["sets"], Budget(costs, limit)
    are_prefixes = not sets["starts"].any() and sets["sizes"][0] <= 1
    if are_prefixes:
        return Found(sets=spend_on_ranking(sets["members"], budget))
    listed = fronts.unpack(sets)
    affordable = [*itertools.compress(listed, costs_of_sets(costs, listed) <= budget.spendable)]
    return Found(sets=fronts.pack(affordable or [sets["members"][:0]]))
