"""`celf`: the lazy greedy choice of Leskovec et al."""

import heapq

import numpy as np

from sweep.task import step
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.common.parameters import FitnessParameters, resolve_fitness
from sweep_tasks.cascade.methods.common.within_budget import spend_on_ranking
from sweep_tasks.cascade.methods.coverage.cover import greedy_order
from sweep_tasks.cascade.methods.method import Found, Method, Planned, Search
from sweep_tasks.cascade.methods.walking.steps import plan_greedy_within_budget
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.sampling.samplers import draw_sample, sample_memory
from sweep_tasks.cascade.models.simulation.simulator import FreshFitness
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.streams import Stream, generator
from sweep_tasks.numerics.arrays import Floats, Integers


def lazy_order(fitness: FreshFitness, budget: Budget, rng: np.random.Generator) -> Integers:
    """Return the seeds in the order of choice, and then the other nodes by their own spread.

    A node's gain is simulated again only when it leads.
    """
    # Each entry is a negated gain, a node, and the number of seeds that the gain was measured with.
    queue = sorted((-gain, node, 0) for node, gain in enumerate(fitness.single_spreads(rng)))
    by_spread = np.array([node for _, node, _ in queue], np.uint32)
    order, chosen, spread = np.empty(len(queue), np.uint32), 0, 0.0
    left, cheapest = budget.spendable, budget.cheapest()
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
    return np.append(order[:chosen], by_spread[~np.isin(by_spread, order[:chosen])])


@step("cascade.celf", version=3, memory=sample_memory)
def celf(
    *,
    cascade: Cascade,
    costs: Floats | None,
    limit: float,
    samples: int,
    fresh: bool,
    seed: list[int],
) -> Found:
    """Return the front of the greedy order. Only with `fresh` simulations does it heed costs."""
    rng, budget = generator(seed), Budget(costs, limit)
    if not fresh:
        sample = draw_sample(cascade, samples, rng)
        return Found(sets=fronts.prefixes(greedy_order(sample, budget.most_seeds())))
    fitness = cascade.fresh_fitness(samples)
    order = lazy_order(fitness, budget, rng)
    return Found(sets=spend_on_ranking(order, budget), attempts=fitness.attempts)


def plan(search: Search[FitnessParameters]) -> Planned:
    fresh = search.given.fitness == "fresh"
    if search.budget.costs and not fresh:
        return Planned(plan_greedy_within_budget(search, per_cost=False))
    found = celf(
        cascade=search.problem.cascade,
        costs=search.budget.costs,
        limit=search.budget.limit,
        samples=search.given.samples,
        fresh=fresh,
        seed=search.seed(Stream.SAMPLING),
    )
    return Planned(found)


METHOD = Method(
    name="celf",
    description="Lazy greedy choice. On sampled cascades it picks what greedy picks.",
    parameters=FitnessParameters,
    resolve=resolve_fitness,
    plan=plan,
    heeds_costs=True,
)
