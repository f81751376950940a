"""`degree-discount`: the heuristic of Chen, Wang and Yang."""

import heapq
from typing import Any

import numpy as np

from sweep.task import Settings, step
from sweep_tasks.cascade.methods.common.within_budget import spend_on_ranking
from sweep_tasks.cascade.methods.method import Found, Method, Planned, Search
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.numerics.arrays import Floats, Integers


def discounted_order(cascade: Cascade, budget: Budget) -> Integers:
    """Return seeds in the order of choice. Each is the affordable node with the highest score.

    A node of degree d with t seeds among its neighbours scores d - 2t - (d - t) t p.
    """
    graph, degrees, p = cascade.graph, cascade.graph.degrees, cascade.model.single_p(cascade)
    seeded_neighbours = np.zeros(graph.nodes)
    scores: Floats = degrees.astype(np.float64)
    queue = sorted(zip((-scores).tolist(), range(graph.nodes), strict=True))
    order: list[int] = []
    is_open = np.ones(graph.nodes, bool) if budget.candidates is None else budget.candidates.copy()
    left, cheapest, most_seeds = budget.spendable, budget.cheapest(), budget.most_seeds()
    while queue and left >= cheapest and len(order) < most_seeds:
        negated_score, node = heapq.heappop(queue)
        is_outdated = -negated_score != scores[node]
        if not is_open[node] or is_outdated or budget.cost_of(node) > left:
            continue
        order.append(node)
        left -= budget.cost_of(node)
        is_open[node] = False
        neighbours = graph.indices[graph.indptr[node] : graph.indptr[node + 1]]
        seeded_neighbours[neighbours] += 1
        d, t = degrees[neighbours], seeded_neighbours[neighbours]
        scores[neighbours] = d - 2 * t - np.maximum(d - t, 0) * t * p
        for entry in zip((-scores[neighbours]).tolist(), neighbours.tolist(), strict=True):
            heapq.heappush(queue, entry)
    return np.array(order, np.int64)


@step("cascade.degree_discount", version=4)
def degree_discount(*, cascade: Cascade, budget: list[Any]) -> Found:
    """Return the front of the discounted order. Nodes that it left out follow by their degree."""
    limits, by_degree = Budget.of(budget), np.argsort(-cascade.graph.degrees, kind="stable")
    return Found(sets=spend_on_ranking(discounted_order(cascade, limits), limits, by_degree))


def plan(search: Search[Settings]) -> Planned:
    return Planned(degree_discount(cascade=search.problem.cascade, budget=search.budget))


METHOD = Method(
    name="degree-discount",
    description="By degree, discounted for neighbours that are seeds already. It assumes one "
    "probability on all edges: their mean under ic, and otherwise 0.01.",
    plan=plan,
    heeds_budget=True,
)
