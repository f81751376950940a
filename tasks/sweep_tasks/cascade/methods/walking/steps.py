"""The steps that every method which walks has in common."""

import numpy as np

from sweep.task import Step, step
from sweep_tasks.cascade.methods.common.parameters import SampleParameters
from sweep_tasks.cascade.methods.common.within_budget import spend_every_budget
from sweep_tasks.cascade.methods.method import Found, Search
from sweep_tasks.cascade.methods.walking.walker import NO_SEEDS, Walker, WalkIndex
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.sampling.samplers import draw_sample, sample_memory
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.streams import Stream, generator
from sweep_tasks.numerics.arrays import Floats, Nodes


@step("cascade.walk_index", stored=False, memory=sample_memory)
def walk_index(*, cascade: Cascade, samples: int, seed: list[int]) -> WalkIndex:
    """Return a sample of `samples` cascades per node, ready to be walked on."""
    sample = draw_sample(cascade, samples, generator(seed))
    return WalkIndex.of(sample, rooted=not cascade.has_components)


@step("cascade.cost_greedy", version=2)
def cost_greedy(
    *, index: WalkIndex, costs: Floats | None, limit: float, per_cost: bool = True
) -> Found:
    """Return every prefix of the greedy order, and the greedy sets for smaller budgets.

    Of the nodes that are still affordable, it takes the one of largest gain, or gain `per_cost`.
    """
    budget = Budget(costs, limit)
    walker = Walker(index, budget, block_of=None, points=2, per_cost=per_cost)
    order = walker.grown(NO_SEEDS, walker.slots.cost_levels[-1])
    spent = np.cumsum(walker.goal.costs[order])

    def choose(smaller_limit: float) -> Nodes:
        # A smaller budget leads to the same choices, up to the first that it cannot afford.
        target = smaller_limit / limit * walker.cost_limit
        return walker.grown(order[spent <= target], target)

    return Found(sets=spend_every_budget(order, budget, choose))


def plan_walk_index(search: Search[SampleParameters]) -> Step:
    seed = search.seed(Stream.SAMPLING)
    return walk_index(cascade=search.problem.cascade, samples=search.given.samples, seed=seed)


def plan_greedy_within_budget(search: Search[SampleParameters], per_cost: bool) -> Step:
    index, budget = plan_walk_index(search), search.budget
    return cost_greedy(index=index, costs=budget.costs, limit=budget.limit, per_cost=per_cost)
