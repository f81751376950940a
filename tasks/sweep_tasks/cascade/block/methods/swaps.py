"""`swaps`: start from greedy choice and from cordons that are too wide, then exchange nodes.

Greedy choice cannot see a route that only several nodes together would close. A cordon that is too
wide has closed such routes already, and opening its least useful nodes leaves them closed.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sweep.task import Step, step
from sweep_tasks.cascade.block.methods import greedy, searching
from sweep_tasks.cascade.block.methods.adaptive_degree import adaptive_order
from sweep_tasks.cascade.block.methods.blocking import Blocking
from sweep_tasks.cascade.block.methods.method import Method, Posed
from sweep_tasks.cascade.block.outbreaks.samplers import sample_memory, sample_to_judge
from sweep_tasks.cascade.methods.common.within_budget import leading_within
from sweep_tasks.cascade.methods.method import Found
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.streams import generator
from sweep_tasks.numerics.arrays import Nodes

_WORK = 300e6  # For the exchanges within the whole budget. Smaller budgets share half as much.
_PATIENCE = 4  # The exchanges end when about so many for each blocked node fail in a row.
_MOST_SMALLER_BUDGETS = 5
_BATCHES = 4  # The nodes of one exchange are changed in about so many batches.
_RUNNERS_UP = 6  # For each node that is forced in at random, so many are drawn from.
_ROUNDING = 1e-7


def _work(blocking: Blocking) -> float:
    """Return the work for the exchanges. A small graph has fewer to try, on a smaller sample."""
    return blocking.effort * _WORK * float(np.clip(blocking.cascades[0].graph.nodes / 800, 0.2, 1))


def _wide_cordons(blocking: Blocking) -> Iterator[None]:
    """Block far more than the budget allows, in one way after another, and yield after each."""
    cascade, budget = blocking.cascades[0], blocking.budget
    blocking.fill(2, batches=2 * _BATCHES)
    yield
    blocking.become(adaptive_order(cascade, budget, share=4))
    yield
    if len(active := cascade.campaign.active):
        contacts = cascade.graph.indices[np.isin(cascade.graph.sources, active)]
        blocking.become(budget.candidates_among(np.unique(contacts)))
        yield


def _exchange(blocking: Blocking, share: float, rng: np.random.Generator) -> Iterator[None]:
    """Force some nodes in or out, and then swap a few at a time for as long as that helps.

    It yields at each set that is within the budget, since with costs a swap may do harm.
    """
    nodes = blocking.nodes
    count = int(np.exp(rng.uniform(0, np.log(len(nodes) / 3 + 2))))
    extra = share * count / len(nodes)
    if rng.random() < 0.5:
        if rng.random() < 0.5:
            added = blocking.fill(share + extra, batches=_BATCHES)
        else:  # These may be expensive, or worth little as things stand.
            runners_up = blocking.runners_up(share, _RUNNERS_UP * count)
            blocking.toggle(added := rng.permutation(runners_up)[:count])
        blocking.trim(share, kept=added, batches=_BATCHES)
        blocking.fill(share, batches=_BATCHES)
    else:
        opened = rng.choice(nodes, min(count, len(nodes)), replace=False)
        blocking.toggle(opened)
        blocking.fill(share, barred=opened[: rng.integers(len(opened)) + 1], batches=_BATCHES)
    yield
    for _ in range(min(count, 2 * _BATCHES)):
        before = blocking.spread
        blocking.fill(share + extra / min(count, 2 * _BATCHES), batches=1)
        blocking.trim(share, batches=1)
        blocking.fill(share, batches=_BATCHES)
        yield
        if blocking.spread >= before * (1 - _ROUNDING):
            break


def _improve(blocking: Blocking, share: float, work: float, rng: np.random.Generator) -> None:
    """Make exchanges within this share of the budget, and keep those that lower the spread."""
    best, lowest, failures, end = blocking.nodes, blocking.spread, 0, blocking.work + work
    while len(best) and blocking.work < end and failures < _PATIENCE * (len(best) + 3):
        failures += 1
        for _ in _exchange(blocking, share, rng):
            if blocking.spread < lowest * (1 - _ROUNDING):
                best, lowest, failures = blocking.nodes, blocking.spread, 0
            if blocking.work >= end:
                break
        blocking.become(best)


def _orders(blocking: Blocking, rng: np.random.Generator) -> list[Nodes]:
    """Return the best plan that is found, and then the starts that it was found from."""
    starts = [greedy.search(blocking, rng)]
    spreads = [blocking.spread]
    for _ in _wide_cordons(blocking):
        blocking.trim(1)
        blocking.fill(1, batches=_BATCHES)
        starts.append(blocking.ranked())
        spreads.append(blocking.spread)
    blocking.become(starts[np.argmin(spreads)])
    _improve(blocking, 1, _work(blocking), rng)
    return [blocking.trim(0)[::-1].copy(), *starts]


def search(blocking: Blocking, rng: np.random.Generator) -> Nodes:
    return _orders(blocking, rng)[0]


def _for_smaller_budgets(blocking: Blocking, plan: Nodes, rng: np.random.Generator) -> list[Nodes]:
    """Return an order for each of a few smaller budgets, whose best sets need not be nested."""
    parts, orders = min(len(plan), _MOST_SMALLER_BUDGETS + 1), []
    end = blocking.work + _work(blocking)
    for part in range(1, parts):
        if blocking.work >= end:  # On a large sample, even the first steps use up the work.
            break
        blocking.become(plan[: len(plan) * part // parts])
        blocking.trim(share := part / parts)
        blocking.fill(share, batches=_BATCHES)
        _improve(blocking, share, _work(blocking) / 2 / (parts - 1), rng)
        orders.append(blocking.ranked())
    return orders


@step("cascade.block.swaps", version=3, memory=sample_memory)
def swaps(
    *, cascade: Cascade, budget: list[Any], samples: int | None, effort: float, seed: list[int]
) -> Found:
    """Return the best set found for each size or cost.

    A search fits the luck of its sample, so a second sample judges between what it has found and
    the plain rules of degree and adaptive degree.
    """
    rng = generator(seed)
    blocking = searching.start_blocking([cascade], budget, samples, effort, rng)
    orders, limits = _orders(blocking, rng), blocking.budget
    orders += _for_smaller_budgets(blocking, orders[0], rng)
    by_degree = np.argsort(-cascade.graph.degrees, kind="stable")
    orders += [adaptive_order(cascade, limits), leading_within(by_degree, limits)]
    seen = blocking.samples[0].spreads_by_prefix(orders)
    del blocking
    unseen = sample_to_judge(cascade, rng, 2 * np.sqrt(effort)).spreads_by_prefix(orders)
    # The first sample decides where the second has no outbreak that tells two sets apart.
    spreads = [second + first / 100 for first, second in zip(seen, unseen, strict=True)]
    return Found(sets=searching.best_prefixes(orders, spreads, limits))


def plan(posed: Posed) -> Step:
    return swaps(cascade=posed.problem.cascade, **searching.search_arguments(posed))


METHOD = Method(
    name="swaps",
    description="The best of greedy choice and of thinned cordons, improved by exchanging nodes.",
    parameters=searching.SearchParameters,
    resolve=searching.resolve,
    plan=plan,
    search=search,
)
