"""`celf`: the lazy greedy choice of Leskovec et al."""

import heapq
from typing import Any

import numpy as np

from sweep.task import Network, step
from sweep_tasks.cascade.methods.common.parameters import (
    FitnessParameters,
    fixed_samples,
    resolve_fitness,
)
from sweep_tasks.cascade.methods.common.stepwise import plan_stepwise
from sweep_tasks.cascade.methods.common.within_budget import spend_on_ranking
from sweep_tasks.cascade.methods.method import Found, Method, Planned, Search
from sweep_tasks.cascade.methods.walking.steps import plan_greedy_within_budget
from sweep_tasks.cascade.models.model import Cascade, CellParameters
from sweep_tasks.cascade.models.registry import MODELS
from sweep_tasks.cascade.models.simulation.bit_parallel import simulator_memory
from sweep_tasks.cascade.models.simulation.simulator import FreshFitness
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.streams import Stream, generator
from sweep_tasks.numerics.arrays import Floats, Integers


def lazy_order(
    fitness: FreshFitness, singles: Floats, budget: Budget, rng: np.random.Generator
) -> Integers:
    """Return the seeds in the order of choice, given each node's spread as the only seed.

    A node's gain is simulated again only when it leads.
    """
    # Each entry is a negated gain, a node, and the number of seeds that the gain was measured with.
    nodes = budget.candidates_among(np.arange(len(singles))).tolist()
    queue = sorted((-singles[node], node, 0) for node in nodes)
    order, chosen, spread = np.empty(len(queue), np.uint32), 0, 0.0
    left, cheapest, most_seeds = budget.spendable, budget.cheapest(), budget.most_seeds()
    while queue and left >= cheapest and chosen < most_seeds:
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


@step("cascade.celf", version=4, memory=simulator_memory)
def celf(*, cascade: Cascade, budget: list[Any], samples: int, seed: list[int]) -> Found:
    """Return the front of the greedy order, with new simulations for every candidate set."""
    rng, limits, fitness = generator(seed), Budget.of(budget), cascade.fresh_fitness(samples)
    singles = fitness.single_spreads(rng)
    order, by_spread = (
        lazy_order(fitness, singles, limits, rng),
        np.argsort(-singles, kind="stable"),
    )
    return Found(sets=spend_on_ranking(order, limits, by_spread), attempts=fitness.attempts)


def resolve(given: CellParameters, network: Network) -> dict[str, object]:
    """By default, a model that can rate many sets at once has its gains checked at every step."""
    if MODELS[given.model].fixed_fitness and given.fitness is None:
        return {"samples": fixed_samples(given, network)}
    return resolve_fitness(given, network)


def plan(search: Search[FitnessParameters]) -> Planned:
    if search.given.fitness is None:
        return Planned(plan_stepwise(search))
    if search.given.fitness != "fresh":
        return plan_greedy_within_budget(search, per_cost=False)
    found = celf(
        cascade=search.problem.cascade,
        budget=search.budget,
        samples=search.given.samples,
        seed=search.seed(Stream.SAMPLING),
    )
    return Planned(found)


METHOD = Method(
    name="celf",
    description="Lazy greedy choice by gain alone, whatever the costs, and without a proof.",
    parameters=FitnessParameters,
    resolve=resolve,
    plan=plan,
    heeds_budget=True,
)
