"""`greedy`: greedy choice on sampled cascades, with a proof of how near the best it is."""

from typing import Annotated, Any

from pydantic import Field

from sweep.task import Network, Number, Partition, step
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.common.parameters import SampleParameters
from sweep_tasks.cascade.methods.common.within_budget import SMALLER_BUDGETS
from sweep_tasks.cascade.methods.coverage.cover import Index
from sweep_tasks.cascade.methods.method import Found, Method, Planned, Search
from sweep_tasks.cascade.methods.sizing.steps import DEFAULT_CERTIFY, plan_index
from sweep_tasks.cascade.methods.walking.refinement import Refinement, best_sets, check_archive_fits
from sweep_tasks.cascade.methods.walking.walker import Walker
from sweep_tasks.cascade.models.model import CellParameters
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.streams import Stream, generator


class Parameters(SampleParameters):
    certify: Annotated[Number, Field(gt=0, lt=1)] | None = Field(
        DEFAULT_CERTIFY,
        description="For greedy: it samples until it can prove that its largest set has this share "
        "of the best possible spread, or until more samples would not help.",
    )
    confidence: Annotated[Number, Field(gt=0, lt=1)] | None = Field(
        0.99,
        description="For greedy: the chance that the columns `certified` and `upper_bound` are "
        "right, all at once.",
    )


def resolve(given: CellParameters, network: Network) -> dict[str, object]:
    if given.costs or given.fair:
        check_archive_fits(given, network)
    return {}


@step("cascade.greedy", version=2)
def greedy(
    *, index: Index, budget: list[Any], blocks: Partition | None, points: int, seed: list[int]
) -> Found:
    """Return every prefix of the greedy order.

    With costs or fairness there are several ways to be greedy. It tries each, and returns the best
    set for each of about `points` levels of cost and emphases on fairness.
    """
    limits, sets = Budget.of(budget), fronts.prefixes(index.order)
    if limits.costs is not None or blocks:
        growth = Refinement(Walker(index, limits, blocks["of_node"] if blocks else None, points))
        growth.grow_greedily(index.order, SMALLER_BUDGETS, generator(seed))
        sets = best_sets([growth.archive()])
    return Found(sets=sets, proof=index.proof, note=index.note)


def plan(search: Search[Parameters]) -> Planned:
    given = search.given
    index = plan_index(search, given.samples, given.certify or DEFAULT_CERTIFY, given.confidence)
    found = greedy(
        index=index,
        budget=search.budget,
        blocks=search.blocks,
        points=search.front_points,
        seed=search.seed(Stream.REFINING),
    )
    return Planned(found, sample=index)


METHOD = Method(
    name="greedy",
    description="Adds the node of largest gain, on sampled cascades, and proves how near the best "
    "possible seeds it comes. It optimises costs and fairness too.",
    parameters=Parameters,
    resolve=resolve,
    plan=plan,
    heeds_budget=True,
    hedges=True,
    needs_reverse_sets=True,
)
