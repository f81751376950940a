"""`multilevel`: a rough front from a downscaled graph, refined by evolution on the original."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from sweep.task import Demand, Integer, Network, Partition, Paused, Step, step
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.coverage.cover import Index
from sweep_tasks.cascade.methods.downscaling.plan import (
    Downscaling,
    DownscalingParameters,
    is_downscaled,
    resolve_downscaling,
)
from sweep_tasks.cascade.methods.islands.island import IslandState, archive_of
from sweep_tasks.cascade.methods.islands.plan import (
    IslandParameters,
    plan_islands,
    resolve_islands,
)
from sweep_tasks.cascade.methods.method import Found, History, Method, Planned, Search
from sweep_tasks.cascade.methods.sizing.steps import plan_index
from sweep_tasks.cascade.methods.walking.refinement import (
    Archive,
    Refinement,
    best_sets,
    check_archive_fits,
)
from sweep_tasks.cascade.methods.walking.walker import Walker
from sweep_tasks.cascade.models.model import CellParameters
from sweep_tasks.cascade.objectives.cost import Budget, PlannedBudget
from sweep_tasks.cascade.streams import Stream, generator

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
    check_archive_fits(given, network)
    if given.refinements is None:
        changes["refinements"] = 30 if given.costs and not given.fair else 5
    return changes


@step("cascade.parents", version=2)
def parents_of(*, epochs: list[IslandState]) -> Found:
    """Return a few sets from evenly along an island's front, up to its largest."""
    sets = fronts.unpack(archive_of(epochs)["sets"])
    chosen = np.unique(np.ceil(np.arange(1, _PARENTS + 1) * len(sets) / _PARENTS).astype(int) - 1)
    return Found(sets=fronts.pack([sets[position] for position in chosen]))


@step("cascade.random_parent", version=2)
def random_parent(*, nodes: int, budget: list[Any], seed: list[int]) -> Found:
    """Return one set of random candidates, as large as any that the budget allows."""
    limits = Budget.of(budget)
    candidates = limits.candidates_among(np.arange(nodes, dtype=np.uint32))
    seeds = generator(seed).choice(candidates, limits.most_seeds(), replace=False)
    return Found(sets=fronts.pack([seeds]))


def _refinement_memory(demand: Demand) -> float:
    most_seeds = PlannedBudget(*demand.arguments["budget"]).most_seeds
    return 300 * demand.nodes + 8 * demand.arguments["points"] * most_seeds


@step("cascade.refine", version=2, memory=_refinement_memory)
def refine(
    *,
    index: Index,
    parents: Found,
    budget: list[Any],
    blocks: Partition | None,
    points: int,
    generations: int,
    seed: list[int],
    resume: Archive | None = None,
) -> Archive | Paused:
    """Evolve one island's archive of at most `points` sets from the `parents`, and return it."""
    block_of = blocks["of_node"] if blocks else None
    refinement = Refinement(Walker(index, Budget.of(budget), block_of, points))
    if resume:
        refinement.resume(resume)
    else:
        refinement.start(fronts.unpack(parents["sets"]))
    finished = refinement.evolve_to(generations, seed)
    return refinement.archive() if finished else Paused(refinement.archive())


@step("cascade.merge_archives", version=2)
def merge_archives(*, archives: Sequence[Archive]) -> Found:
    """Return the best sets of all the islands' archives, and each island's history."""
    curves = [np.array(archive["hypervolumes"]) for archive in archives]
    islands = [History(hypervolumes=each, attempts=np.zeros(len(each), int)) for each in curves]
    return Found(sets=best_sets(archives), islands=islands, note=archives[0]["note"])


def _plan_refinement(search: Search[Parameters], parents_by_island: Sequence[Step]) -> Planned:
    index = plan_index(search, search.given.samples)
    archives = [
        refine(
            index=index,
            parents=parents,
            budget=search.budget,
            blocks=search.blocks,
            points=search.front_points,
            generations=search.given.refinements,
            seed=search.seed(Stream.REFINING, island),
        )
        for island, parents in enumerate(parents_by_island)
    ]
    return Planned(merge_archives(archives=archives), sample=index)


def plan(search: Search[Parameters]) -> Planned:
    if not is_downscaled(search.given):
        nodes, budget = search.problem.nodes, search.budget
        parents = [
            random_parent(nodes=nodes, budget=budget, seed=search.seed(Stream.REFINING, island))
            for island in range(search.given.islands or 1)
        ]
        return _plan_refinement(search, parents)
    downscaling = Downscaling(search, quick=True)
    islands = plan_islands(downscaling.small_search, fresh=False)
    parents = [downscaling.upscale(parents_of(epochs=epochs)) for epochs in islands]
    planned = _plan_refinement(search, parents)
    return planned._replace(rows=[downscaling.rows()], note=downscaling.note())


METHOD = Method(
    name="multilevel",
    description="Evolves seed sets on the original graph by greedy moves, starting from a "
    "downscaled copy if `scale` is above 1. It optimises costs and fairness too.",
    parameters=Parameters,
    resolve=resolve,
    plan=plan,
    heeds_budget=True,
    hedges=True,
    needs_reverse_sets=True,
)
