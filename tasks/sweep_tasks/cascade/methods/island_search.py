"""`island-search`: evolution by moves that add, drop and swap neighbouring seeds together."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sweep.task import Hedge, Network, Partition, Paused, Step, step
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.common.parameters import fixed_samples
from sweep_tasks.cascade.methods.common.stepwise import plan_stepwise
from sweep_tasks.cascade.methods.downscaling.plan import (
    Downscaling,
    DownscalingParameters,
    is_downscaled,
    resolve_downscaling,
)
from sweep_tasks.cascade.methods.islands.ring import RingParameters, plan_ring, resolve_ring
from sweep_tasks.cascade.methods.method import Found, History, Method, Planned, Search
from sweep_tasks.cascade.methods.swapping.front import Front
from sweep_tasks.cascade.methods.swapping.island import Island, IslandState
from sweep_tasks.cascade.methods.swapping.rating import Rating
from sweep_tasks.cascade.methods.walking.refinement import check_archive_fits
from sweep_tasks.cascade.models.model import Cascade, CellParameters
from sweep_tasks.cascade.models.simulation.bit_parallel import simulator_memory
from sweep_tasks.cascade.objectives.cost import Budget, plan_budget
from sweep_tasks.cascade.streams import Stream

_MOST_GREEDY_SEEDS = 512  # For more, a step for each seed would take longer than the search.
# The default number of generations is this over the root of the number of seeds, within bounds.
_EFFORT, _FEWEST_GENERATIONS, _MOST_GENERATIONS = 800, 10, 250
_LESS_IF_RANDOM = 8
_EPOCH = 250  # A lone island is stored this often. It makes no difference to the result.


class Parameters(RingParameters, DownscalingParameters):
    pass


def resolve(given: CellParameters, network: Network) -> dict[str, object]:
    check_archive_fits(given, network)
    samples = fixed_samples(given, network)
    generations = min(
        _EFFORT / math.sqrt(plan_budget(network, given).most_seeds), _MOST_GENERATIONS
    )
    generations = max(round(generations / (_LESS_IF_RANDOM if samples else 1)), _FEWEST_GENERATIONS)
    return {
        **resolve_downscaling(given, network, centrality="degree", partition="louvain"),
        **resolve_ring(given, generations, default_interval=10),
        "samples": samples,
    }


def _front(budget: list[Any], points: int, fair: bool) -> Front:
    return Front(Budget.of(budget).spendable, points, fair)


@step("cascade.search_epoch", version=2, memory=simulator_memory)
def search_epoch(
    *,
    scenarios: list[Cascade],
    hedge: Hedge | None,
    parents: list[Found],
    budget: list[Any],
    blocks: Partition | None,
    points: int,
    samples: int | None,
    sample_seed: list[int],
    patience: int | None,
    seed: list[int],
    state: IslandState | None,
    neighbour: IslandState | None,
    migrants: int | None,
    until: int,
    resume: IslandState | None = None,
) -> IslandState | Paused:
    """Evolve one island up to generation `until`, and return its state.

    Args:
        parents: The fronts that it starts from. With a `hedge`, they are each scenario's own.
        sample_seed: That of the cascades on which all islands rate their sets.
        state: The island after its last epoch, or None at the start.
        neighbour: The island from which it first takes in `migrants` seed sets.
    """
    plans = [fronts.last(each["sets"]) for each in parents]
    rating = Rating(scenarios, samples or 1, sample_seed, blocks, hedge, plans)
    front = _front(budget, points, fair=bool(blocks))
    island = Island(scenarios[0], rating, Budget.of(budget), front, seed)
    if earlier := resume or state:
        island.resume(earlier)
    else:
        island.start([each["sets"] for each in parents])
    if neighbour and migrants and not resume:
        island.welcome(neighbour, migrants)
    return island.state() if island.evolve_to(until, patience) else Paused(island.state())


@step("cascade.merge_fronts")
def merge_fronts(
    *, states: Sequence[IslandState], budget: list[Any], points: int, fair: bool
) -> Found:
    """Return the sets that no set on any island beats, and each island's history."""
    front = _front(budget, points, fair)
    for state in states:
        front.take_in(state["front"])
    curves = [state["hypervolumes"] for state in states]
    islands = [History(hypervolumes=each, attempts=np.zeros(len(each), int)) for each in curves]
    return Found(sets=fronts.pack(front.sets), islands=islands)


def _plan_search(search: Search[Parameters], parents: list[Step]) -> Step:
    scenarios = search.scenarios or [search]
    shared = {"budget": search.budget, "points": search.front_points}

    def plan_epoch(**place: Any) -> Step:
        return search_epoch(
            scenarios=[each.problem.cascade for each in scenarios],
            hedge=search.hedge if search.scenarios else None,
            parents=parents,
            blocks=search.blocks,
            samples=max(each.given.samples or 0 for each in scenarios) or None,
            sample_seed=search.seed(Stream.SAMPLING),
            patience=search.given.patience,
            **shared,
            **place,
        )

    states = [epochs[-1] for epochs in plan_ring(search, plan_epoch, _EPOCH)]
    return merge_fronts(states=states, fair=bool(search.blocks), **shared)


def plan(search: Search[Parameters]) -> Planned:
    if search.scenarios:
        return Planned(_plan_search(search, [plan(each).found for each in search.scenarios]))
    parents = [plan_stepwise(search)] if search.budget.most_seeds <= _MOST_GREEDY_SEEDS else []
    if not is_downscaled(search.given):
        return Planned(_plan_search(search, parents))
    downscaling = Downscaling(search, quick=True)
    small_search = dataclasses.replace(downscaling.small_search, blocks=None)
    parents.append(downscaling.upscale(_plan_search(small_search, [])))
    return Planned(
        _plan_search(search, parents), rows=[downscaling.rows()], note=downscaling.note()
    )


METHOD = Method(
    name="island-search",
    description="Evolves a front by moves that add, drop and swap neighbouring seeds together. It "
    "is the default under threshold, and optimises costs and fairness too.",
    parameters=Parameters,
    resolve=resolve,
    plan=plan,
    heeds_budget=True,
    hedges=True,
)
