"""`greedy`: block the node that prevents most, again and again.

It has no guarantee here. Two nodes may close a route together, and each be worthless alone.
"""

from typing import Any

import numpy as np

from sweep.task import Step, step
from sweep_tasks.cascade.block.methods import searching
from sweep_tasks.cascade.block.methods.blocking import Blocking
from sweep_tasks.cascade.block.methods.method import Method, Posed
from sweep_tasks.cascade.block.outbreaks.samplers import sample_memory
from sweep_tasks.cascade.methods.method import Found
from sweep_tasks.cascade.models.campaign import NOBODY
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.streams import generator
from sweep_tasks.numerics.arrays import Nodes


def search(blocking: Blocking, rng: np.random.Generator) -> Nodes:
    blocking.become(NOBODY)
    return blocking.fill(1)


@step("cascade.block.greedy", version=3, memory=sample_memory)
def greedy(
    *, cascade: Cascade, budget: list[Any], samples: int | None, effort: float, seed: list[int]
) -> Found:
    """Return the first 1, 2, ... nodes that greedy choice blocks, for as long as that helps."""
    rng = generator(seed)
    blocking = searching.start_blocking([cascade], budget, samples, effort, rng)
    orders = [search(blocking, rng)]
    spreads = blocking.samples[0].spreads_by_prefix(orders)
    return Found(sets=searching.best_prefixes(orders, spreads, blocking.budget))


def plan(posed: Posed) -> Step:
    return greedy(cascade=posed.problem.cascade, **searching.search_arguments(posed))


METHOD = Method(
    name="greedy",
    description="The node that prevents most in sampled outbreaks, for its cost, again and again.",
    parameters=searching.SearchParameters,
    resolve=searching.resolve,
    plan=plan,
    search=search,
)
