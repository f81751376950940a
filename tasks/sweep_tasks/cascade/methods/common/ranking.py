"""Seed sets that are the leading nodes of a ranking."""

from typing import Any

import numpy as np

from sweep.task import Graph, step
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.method import Found, Planned, Search
from sweep_tasks.graphs.centrality import most_central_first
from sweep_tasks.numerics.arrays import Integers


@step("centrality", version=2)
def ranking(*, graph: Graph, name: str) -> Integers:
    """Return all nodes, from the most central by the centrality of this name."""
    return most_central_first(graph, name).astype(np.uint32)


@step("cascade.top")
def top(*, order: Integers, count: int) -> Found:
    """Return the sets of the first 1, 2, ... `count` nodes of an order."""
    return Found(sets=fronts.prefixes(order[:count]))


def nodes_to_rank(search: Search[Any]) -> int:
    """Any number of the leading nodes may be too expensive or not eligible, and then all count."""
    return search.budget.most_seeds if search.budget.is_a_count else search.problem.nodes


def plan_most_central(search: Search[Any], centrality: str) -> Planned:
    order = ranking(graph=search.problem.graph, name=centrality)
    return Planned(top(order=order, count=nodes_to_rank(search)))
