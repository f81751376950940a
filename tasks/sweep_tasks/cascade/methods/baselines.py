"""Seed orders that need no sample of cascades."""

import heapq

import numpy as np

from sweep_tasks.cascade.methods.objectives import Budget
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.spread import FreshFitness
from sweep_tasks.numerics.arrays import Floats, Integers


def degree_discount(cascade: Cascade, budget: Budget) -> Integers:
    """Chen, Wang and Yang's rule, which assumes one p. Under WC and LT it uses their 0.01."""
    graph, degrees = cascade.graph, cascade.graph.degrees
    p = cascade.probabilities.mean() if cascade.model == "ic" else 0.01
    seeded_neighbours = np.zeros(graph.nodes)
    scores: Floats = degrees.astype(np.float64)
    queue = sorted(zip((-scores).tolist(), range(graph.nodes), strict=True))
    order: list[int] = []
    chosen = np.zeros(graph.nodes, bool)
    left, cheapest = budget.most, budget.cheapest()
    while queue and left >= cheapest:
        negated, node = heapq.heappop(queue)
        if chosen[node] or -negated != scores[node] or budget.cost_of(node) > left:
            continue
        order.append(node)
        left -= budget.cost_of(node)
        chosen[node] = True
        near = graph.indices[graph.indptr[node] : graph.indptr[node + 1]]
        seeded_neighbours[near] += 1
        d, t = degrees[near], seeded_neighbours[near]
        scores[near] = d - 2 * t - np.maximum(d - t, 0) * t * p
        for entry in zip((-scores[near]).tolist(), near.tolist(), strict=True):
            heapq.heappush(queue, entry)
    return np.array(order)


def celf(fitness: FreshFitness, budget: Budget, rng: np.random.Generator) -> Integers:
    """Lazy greedy choice (Leskovec et al.): a gain is simulated again only when it leads."""
    # Each entry is a negated gain, a node, and the number of seeds that the gain was measured with.
    queue = sorted((-gain, node, 0) for node, gain in enumerate(fitness.single_spreads(rng)))
    order, chosen, spread = np.empty(len(queue), np.uint32), 0, 0.0
    left, cheapest = budget.most, budget.cheapest()
    while queue and left >= cheapest:
        _, node, measured_with = heapq.heappop(queue)
        if budget.cost_of(node) > left:
            continue
        order[chosen] = node
        if measured_with == chosen:
            chosen += 1
            left -= budget.cost_of(node)
            # The winner's estimate is the luckiest, and would make every later gain look negative.
            spread = fitness.spread(order[:chosen], rng)
        else:
            gain = fitness.spread(order[: chosen + 1], rng) - spread
            heapq.heappush(queue, (-gain, node, chosen))
    return order[:chosen]
