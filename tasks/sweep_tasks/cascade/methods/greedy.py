"""`greedy`: greedy choice on sampled cascades, with a proved bound on the best spread."""

from typing import Annotated

import numpy as np
from pydantic import Field

from sweep.task import Number, step
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.common.parameters import SampleParameters, resolve_samples
from sweep_tasks.cascade.methods.coverage.cover import Cover, greedy_order
from sweep_tasks.cascade.methods.method import Found, Method, Planned, Search
from sweep_tasks.cascade.methods.walking.steps import plan_greedy_within_budget
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.sampling.sample import Sample
from sweep_tasks.cascade.models.sampling.samplers import draw_sample, reverse_sample, sample_memory
from sweep_tasks.cascade.streams import Stream, generator
from sweep_tasks.numerics.arrays import Floats, Nodes

_BOUND_CHECKPOINTS = 24  # The prefixes of the order that the bound is worked out from.


class Parameters(SampleParameters):
    confidence: Annotated[Number, Field(gt=0, lt=1)] | None = Field(
        0.99,
        description="For greedy: the chance that no k seeds spread further than the column "
        "`upper_bound` says, for all k at once.",
    )


def _bound_along_order(
    sample: Sample, count: int, confidence: float, order: Nodes | None = None
) -> tuple[Nodes, Floats]:
    """Return the order, which is the greedy one unless it is given, and the bounds.

    The sample's elements must be independent and weigh 1. By submodularity, no k seeds cover more
    than c(k): what any set S covers, plus the k largest gains over S. A Chernoff bound for each k,
    at 1 / `count` of the allowed risk, turns that into a bound on the true spread:

        unit * (sqrt(c(k) + a) + sqrt(a))^2,    where a = log(count / (1 - confidence)) / 2
    """
    cover, choose = Cover(sample), order is None
    order = np.empty(count, np.uint32) if order is None else order.copy()
    checkpoints = np.unique(np.geomspace(1, count, _BOUND_CHECKPOINTS).round().astype(int))
    ceilings, added = np.full(count, np.inf), 0
    for checkpoint in [0, *checkpoints]:
        cover.add(order[added:checkpoint], choose)
        added = checkpoint
        largest_gains = np.sort(np.partition(cover.gains, -count)[-count:])[::-1]
        ceilings = np.minimum(ceilings, cover.weight + np.cumsum(np.maximum(largest_gains, 0)))
    a = np.log(count / (1 - confidence)) / 2
    bounds = (np.sqrt(ceilings + a) + np.sqrt(a)) ** 2 * sample.unit
    return order, np.minimum(bounds, sample.nodes)


def order_and_bounds(
    cascade: Cascade, count: int, samples: int, confidence: float, rng: np.random.Generator
) -> tuple[Nodes, Floats]:
    """Return `count` seeds in greedy order, and bounds on the best spread of 1 to `count` seeds.

    With probability `confidence`, all of the bounds hold.
    """
    sample = draw_sample(cascade, samples, rng)
    if not cascade.has_components:
        return _bound_along_order(sample, count, confidence)
    # The components of one cascade are not independent, so the bound needs reverse sets of its own.
    independent = reverse_sample(cascade, samples / 4, rng, samples * cascade.graph.nodes)
    return _bound_along_order(independent, count, confidence, greedy_order(sample, count))


@step("cascade.greedy", memory=sample_memory)
def greedy(
    *, cascade: Cascade, count: int, samples: int, confidence: float, seed: list[int]
) -> Found:
    """Return every prefix of the greedy order, with the bound for its size."""
    order, bounds = order_and_bounds(cascade, count, samples, confidence, generator(seed))
    return Found(sets=fronts.prefixes(order), bounds=bounds)


def plan(search: Search[Parameters]) -> Planned:
    if search.budget.costs:
        return Planned(plan_greedy_within_budget(search, per_cost=False))
    found = greedy(
        cascade=search.problem.cascade,
        count=search.budget.most_seeds,
        samples=search.given.samples,
        confidence=search.given.confidence,
        seed=search.seed(Stream.SAMPLING),
    )
    return Planned(found)


METHOD = Method(
    name="greedy",
    description="Adds the node of largest gain, on sampled cascades. Without costs it also proves "
    "an upper bound on the spread of any seeds.",
    parameters=Parameters,
    resolve=resolve_samples,
    plan=plan,
    heeds_costs=True,
    needs_reverse_sets=True,
)
