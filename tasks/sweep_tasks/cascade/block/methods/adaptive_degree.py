"""`adaptive-degree`: the best connected node, with the degrees counted anew after each choice."""

import heapq
from typing import Any

import numpy as np
from scipy import sparse

from sweep.task import Step, step
from sweep_tasks.cascade.block.methods.method import Method, Posed
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.method import Found
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.numerics.arrays import Nodes


def adaptive_order(cascade: Cascade, budget: Budget, share: float = 1) -> Nodes:
    """Return the nodes that the rule blocks with this share of the budget, first to last."""
    graph = cascade.graph
    arcs = (cascade.probabilities, graph.indices, graph.indptr)
    ties = sparse.csr_array(arcs, shape=(graph.nodes, graph.nodes))
    ties = (ties + ties.T).tocsr()
    degrees = ties.sum(axis=1)
    candidates = budget.candidates_among(np.arange(graph.nodes))
    heap = [*zip((-degrees[candidates]).tolist(), candidates.tolist(), strict=True)]
    heapq.heapify(heap)
    order: list[int] = []
    left, most = share * budget.spendable, share * budget.most_seeds()
    while heap and len(order) < most:
        listed, node = heapq.heappop(heap)
        if -listed > degrees[node]:  # It has lost ties since it was listed.
            heapq.heappush(heap, (-float(degrees[node]), node))
        elif budget.cost_of(node) <= left:
            order.append(node)
            left -= budget.cost_of(node)
            own = slice(*ties.indptr[node : node + 2])
            degrees[ties.indices[own]] -= ties.data[own]
    return np.array(order, np.uint32)


@step("cascade.block.adaptive_degree", memory=lambda size: 60 * size.arcs + 150 * size.nodes)
def adaptive_degree(*, cascade: Cascade, budget: list[Any]) -> Found:
    """Return the first 1, 2, ... nodes that the rule blocks."""
    return Found(sets=fronts.prefixes(adaptive_order(cascade, Budget.of(budget))))


def plan(posed: Posed) -> Step:
    return adaptive_degree(cascade=posed.problem.cascade, budget=posed.budget)


METHOD = Method(
    name="adaptive-degree",
    description="The node whose arcs to and from unblocked nodes have the largest summed "
    "probability, again and again.",
    plan=plan,
)
