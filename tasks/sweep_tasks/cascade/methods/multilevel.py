"""`multilevel`: a rough front from a downscaled graph, refined by evolution on the original."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from sweep.task import Demand, Integer, Network, Partition, Paused, Step, step
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.common.parameters import check_fits_in_memory, resolve_samples
from sweep_tasks.cascade.methods.downscaling.plan import (
    Downscaling,
    DownscalingParameters,
    is_downscaled,
    resolve_downscaling,
)
from sweep_tasks.cascade.methods.islands.island import IslandState
from sweep_tasks.cascade.methods.islands.plan import (
    IslandParameters,
    plan_islands,
    resolve_islands,
)
from sweep_tasks.cascade.methods.method import Found, History, Method, Planned, Search
from sweep_tasks.cascade.methods.walking.refinement import Archive, Refinement, best_sets
from sweep_tasks.cascade.methods.walking.steps import plan_walk_index
from sweep_tasks.cascade.methods.walking.walker import Walker, WalkIndex
from sweep_tasks.cascade.models.model import CellParameters
from sweep_tasks.cascade.objectives.cost import Budget, plan_budget
from sweep_tasks.cascade.streams import Stream, generator
from sweep_tasks.numerics.arrays import Floats

# The sets that each island carries to the original graph. One costs as much as several children.
_PARENTS = 8


class Parameters(IslandParameters, DownscalingParameters):
    refinements: Annotated[Integer, Field(ge=0, le=1_000_000)] | None = Field(
        None,
        description="For multilevel: the generations of evolution on the original graph. "
        "Default: 5, but 30 with costs and without fairness.",
    )


def resolve(given: CellParameters, network: Network) -> dict[str, object]:
    changes = resolve_downscaling(given, network, centrality="degree", partition="louvain")
    if is_downscaled(given):
        changes |= resolve_islands(given, network, default_generations=10)
    else:  # NSGA-II does not run, and only the number of islands matters.
        changes |= {name: None for name in IslandParameters.model_fields if name != "islands"}
    seeds = plan_budget(network, given).most_seeds
    check_fits_in_memory("front_points", 8 * min(seeds, given.front_points) * seeds, network)
    if given.refinements is None:
        changes["refinements"] = 30 if given.costs and not given.fair else 5
    return changes | resolve_samples(given, network)


@step("cascade.parents")
def parents_of(*, state: IslandState) -> Found:
    """Return a few sets from evenly along an island's front, up to its largest."""
    sets = fronts.unpack(state["archive"]["sets"])
    chosen = np.unique(np.ceil(np.arange(1, _PARENTS + 1) * len(sets) / _PARENTS).astype(int) - 1)
    return Found(sets=fronts.pack([sets[position] for position in chosen]))


@step("cascade.random_parent")
def random_parent(*, nodes: int, count: int, seed: list[int]) -> Found:
    """Return one set of `count` random nodes."""
    seeds = generator(seed).choice(nodes, count, replace=False).astype(np.uint32)
    return Found(sets=fronts.pack([seeds]))


def _refinement_memory(demand: Demand) -> float:
    return 300 * demand.nodes + 8 * demand.arguments["points"] * demand.arguments["most_seeds"]


@step("cascade.refine", memory=_refinement_memory)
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
    """Evolve one island's archive of at most `points` sets from the `parents`, and return it.

    `most_seeds` serves only to estimate the step's memory.
    """
    block_of = blocks["of_node"] if blocks else None
    refinement = Refinement(Walker(index, Budget(costs, limit), block_of, points))
    if resume:
        refinement.resume(resume)
    else:
        refinement.start(fronts.unpack(parents["sets"]))
    finished = refinement.evolve_to(generations, seed)
    return refinement.archive() if finished else Paused(refinement.archive())


@step("cascade.merge_archives")
def merge_archives(*, archives: Sequence[Archive]) -> Found:
    """Return the best sets of all the islands' archives, and each island's history."""
    curves = [np.array(archive["hypervolumes"]) for archive in archives]
    islands = [History(hypervolumes=each, attempts=np.zeros(len(each), int)) for each in curves]
    return Found(sets=best_sets(archives), islands=islands)


def _plan_refinement(search: Search[Parameters], parents_by_island: Sequence[Step]) -> Step:
    archives = [
        refine(
            index=plan_walk_index(search),
            parents=parents,
            costs=search.budget.costs,
            limit=search.budget.limit,
            most_seeds=search.budget.most_seeds,
            blocks=search.blocks,
            points=search.front_points,
            generations=search.given.refinements,
            seed=search.seed(Stream.REFINING, island),
        )
        for island, parents in enumerate(parents_by_island)
    ]
    return merge_archives(archives=archives)


def plan(search: Search[Parameters]) -> Planned:
    if not is_downscaled(search.given):
        nodes, count = search.problem.nodes, search.budget.most_seeds
        parents = [
            random_parent(nodes=nodes, count=count, seed=search.seed(Stream.REFINING, island))
            for island in range(search.given.islands or 1)
        ]
        return Planned(_plan_refinement(search, parents))
    downscaling = Downscaling(search, quick=True)
    states = plan_islands(downscaling.small_search, fresh=False)
    parents = [downscaling.upscale(parents_of(state=state)) for state in states]
    found = _plan_refinement(search, parents)
    return Planned(found, rows=[downscaling.rows()], note=downscaling.note())


METHOD = Method(
    name="multilevel",
    description="Evolves seed sets on the original graph by greedy moves, starting from a "
    "downscaled copy if `scale` is above 1. It optimises costs and fairness too.",
    parameters=Parameters,
    resolve=resolve,
    plan=plan,
    heeds_costs=True,
    needs_reverse_sets=True,
)
