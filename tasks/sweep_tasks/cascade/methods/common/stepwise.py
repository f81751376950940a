"""Greedy choice for a model under which a node's gain can grow as seeds are added."""

from typing import Any

import numpy as np

from sweep.task import Step, step
from sweep_tasks.cascade.methods.common.parameters import SampleParameters
from sweep_tasks.cascade.methods.common.within_budget import spend_on_ranking
from sweep_tasks.cascade.methods.method import Found, Search
from sweep_tasks.cascade.models.campaign import NOBODY
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.simulation.bit_parallel import simulator_memory
from sweep_tasks.cascade.models.simulation.simulator import FixedFitness
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.streams import Stream
from sweep_tasks.numerics.arrays import Nodes

_CASCADES = (
    2**20
)  # About how many the whole choice may run, if it cannot rate every node each time.
_FEWEST_NODES = 63


def stepwise_order(
    fitness: FixedFitness, budget: Budget, nodes: int, cascades: float = _CASCADES
) -> tuple[Nodes, Nodes]:
    """Return the seeds in greedy order, and all candidates by their gain as the only seed.

    An old gain is no bound on the present one, so each step rates all candidates if it can. If not,
    it rates the leaders, and as many of those that have waited longest.
    """
    candidates = budget.candidates_among(np.arange(nodes, dtype=np.uint32)).astype(np.uint32)
    costs = np.ones(len(candidates)) if budget.costs is None else budget.costs[candidates]
    most_seeds = budget.most_seeds()
    at_once = int(min(max(cascades / fitness.cascades / most_seeds, _FEWEST_NODES), nodes))
    gains, rated_at = np.zeros(len(candidates)), np.zeros(len(candidates), np.int64)
    is_open, left = np.ones(len(candidates), bool), budget.spendable
    order, by_own_gain = NOBODY, candidates
    while len(order) < most_seeds and len(tried := np.flatnonzero(is_open & (costs <= left))):
        if len(order) and len(tried) > at_once:
            tried = tried[np.argpartition(-gains[tried], leaders := at_once // 2)]
            waiting = np.argpartition(rated_at[tried[leaders:]], at_once - leaders)
            tried = np.sort(
                np.append(tried[:leaders], tried[leaders:][waiting[: at_once - leaders]])
            )
        # An empty change at the end rates the set as it is.
        starts = np.append(np.arange(len(tried) + 1), len(tried))
        spreads = fitness.reach(order, candidates[tried], starts)[:, 0]
        gains[tried], rated_at[tried] = spreads[:-1] - spreads[-1], len(order)
        if not len(order):
            by_own_gain = candidates[np.argsort(-gains, kind="stable")]
        best = tried[gains[tried].argmax()]
        order, is_open[best] = np.append(order, candidates[best]), False
        left -= costs[best]
    return order, by_own_gain


@step("cascade.stepwise", memory=simulator_memory)
def stepwise(*, cascade: Cascade, budget: list[Any], samples: int | None, seed: list[int]) -> Found:
    """Return the front of the greedy order, on `samples` cascades that are fixed once."""
    limits, fitness = Budget.of(budget), cascade.fixed_fitness(samples or 1, seed)
    order, by_own_gain = stepwise_order(fitness, limits, cascade.graph.nodes)
    return Found(sets=spend_on_ranking(order, limits, by_own_gain))


def plan_stepwise(search: Search[SampleParameters]) -> Step:
    return stepwise(
        cascade=search.problem.cascade,
        budget=search.budget,
        samples=search.given.samples,
        seed=search.seed(Stream.SAMPLING),
    )
