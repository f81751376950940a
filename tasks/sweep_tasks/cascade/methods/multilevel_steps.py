"""The steps of `multilevel` and `cost-greedy`, and keeping other methods within a budget."""

import itertools
from collections.abc import Sequence

import numpy as np

from sweep.task import Demand, Partition, Paused, step
from sweep_tasks.cascade.methods import evolution, fronts, nsga2
from sweep_tasks.cascade.methods.evolution import Archive, Walker, WalkIndex
from sweep_tasks.cascade.methods.objectives import Budget
from sweep_tasks.cascade.methods.search_steps import Found, History
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.sampling import draw_sample, generator, sample_memory
from sweep_tasks.numerics.arrays import Floats

# Of each island. Trying one costs as much as several children.
PARENTS = 8


def _walker_memory(demand: Demand) -> float:
    return 300 * demand.nodes + 8 * demand.arguments["points"] * demand.arguments["most_seeds"]


@step("cascade.walk_index", stored=False, memory=sample_memory)
def walk_index(*, cascade: Cascade, samples: int, seed: list[int]) -> WalkIndex:
    return WalkIndex.of(draw_sample(cascade, samples, generator(seed)), not cascade.symmetric)


@step("cascade.cost_greedy")
def cost_greedy(
    *, index: WalkIndex, costs: Floats | None, limit: float, per_cost: bool = True
) -> Found:
    """Of the nodes that the budget still allows, take the one of largest gain, or gain per cost."""
    walker = Walker(index, Budget(costs, limit), None, 2, per_cost)
    return Found(sets=fronts.prefixes(walker.greedy_order()))


@step("cascade.parents")
def parents_of(*, state: nsga2.IslandState) -> Found:
    """Evenly along an island's front, up to its largest set."""
    sets = fronts.unpack(state["archive"]["sets"])
    chosen = np.unique(np.ceil(np.arange(1, PARENTS + 1) * len(sets) / PARENTS).astype(int) - 1)
    return Found(sets=fronts.pack([sets[position] for position in chosen]))


@step("cascade.refine", memory=_walker_memory)
def refine(
    *,
    index: WalkIndex,
    parents: Found,
    costs: Floats | None,
    limit: float,
    most_seeds: int,
    blocks: Partition | None,
    points: int,
    generations: int,
    seed: list[int],
    resume: Archive | None = None,
) -> Archive | Paused:
    walker = Walker(index, Budget(costs, limit), blocks["of_node"] if blocks else None, points)
    if resume:
        walker.resume(resume)
    else:
        walker.start(fronts.unpack(parents["sets"]))
    return walker.archive() if walker.evolve_to(generations, seed) else Paused(walker.archive())


@step("cascade.random_parent")
def random_parent(*, nodes: int, count: int, seed: list[int]) -> Found:
    return Found(
        sets=fronts.pack([generator(seed).choice(nodes, count, replace=False).astype(np.uint32)])
    )


@step("cascade.merge_archives")
def merge_archives(*, archives: Sequence[Archive]) -> Found:
    curves = [np.array(archive["hypervolumes"]) for archive in archives]
    islands = [History(hypervolumes=each, attempts=np.zeros(len(each), int)) for each in curves]
    return Found(sets=evolution.best_sets(archives), islands=islands)


@step("cascade.within_budget")
def within_budget(*, found: Found, costs: Floats, limit: float) -> Found:
    """For a method that ignores costs. An order of nodes skips those that no longer fit.

    If nothing fits, the front is the empty set.
    """
    sets, budget = found["sets"], Budget(costs, limit)
    nothing = fronts.pack([sets["members"][:0]])
    if sets["starts"].any() or sets["sizes"][0] > 1:  # Sets, and not the prefixes of an order.
        listed = fronts.unpack(sets)
        fitting = [*itertools.compress(listed, budget.of_sets(listed) <= budget.most)]
        return Found(sets=fronts.pack(fitting) if fitting else nothing)
    order, left = [], budget.most
    for node, cost in zip(sets["members"].tolist(), costs[sets["members"]].tolist(), strict=True):
        if cost <= left:
            order.append(node)
            left -= cost
    return Found(sets=fronts.prefixes(np.array(order)) if order else nothing)
