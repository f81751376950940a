"""Keeping a method that ignores costs within the budget."""

import itertools

import numpy as np

from sweep.task import step
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.method import Found
from sweep_tasks.cascade.objectives.cost import Budget, costs_of_sets
from sweep_tasks.numerics.arrays import Floats


@step("cascade.within_budget")
def within_budget(*, found: Found, costs: Floats, limit: float) -> Found:
    """Return what is affordable of the seed sets found. If nothing is, return the empty set.

    If the sets are the prefixes of an order, the order passes over the nodes that no longer fit.
    Any other sets are kept or dropped whole.
    """
    sets, left = found["sets"], Budget(costs, limit).spendable
    empty_set = fronts.pack([sets["members"][:0]])
    are_prefixes = not sets["starts"].any() and sets["sizes"][0] <= 1
    if not are_prefixes:
        listed = fronts.unpack(sets)
        affordable = [*itertools.compress(listed, costs_of_sets(costs, listed) <= left)]
        return Found(sets=fronts.pack(affordable) if affordable else empty_set)
    order = []
    for node, cost in zip(sets["members"].tolist(), costs[sets["members"]].tolist(), strict=True):
        if cost <= left:
            order.append(node)
            left -= cost
    return Found(sets=fronts.prefixes(np.array(order)) if order else empty_set)
