"""The parameters of NSGA-II, and its steps: one for each island and epoch."""

from functools import partial
from typing import Annotated

from pydantic import Field

from sweep.task import Integer, Network, Number, Paused, Step, UserError, step
from sweep_tasks.cascade.arrays import Flags
from sweep_tasks.cascade.methods.common.parameters import (
    Count,
    check_fits_in_memory,
)
from sweep_tasks.cascade.methods.coverage.cover import Index
from sweep_tasks.cascade.methods.coverage.fitness import SampledFitness, ScoringIndex
from sweep_tasks.cascade.methods.islands.island import Evolution, Fitness, Island, IslandState
from sweep_tasks.cascade.methods.islands.ring import RingParameters, plan_ring, resolve_ring
from sweep_tasks.cascade.methods.method import Search
from sweep_tasks.cascade.methods.sizing.steps import plan_index
from sweep_tasks.cascade.models.model import Cascade, CellParameters
from sweep_tasks.cascade.objectives.cost import max_seeds, plan_budget

# A lone island is stored this often, in generations. It makes no difference to the result.
_SAMPLED_EPOCH, _FRESH_EPOCH = 200, 10
_Chance = Annotated[Number, Field(ge=0, le=1)]


class IslandParameters(RingParameters):
    population: Annotated[Integer, Field(ge=2, le=100_000)] | None = Field(
        100, description="For NSGA-II: the seed sets on each island, and children per generation."
    )
    tournament: Count | None = Field(
        5,
        description="For NSGA-II: each parent is the best of this many random seed sets, by rank "
        "and then by crowding.",
    )
    crossover: _Chance | None = Field(
        1.0,
        description="For NSGA-II: the chance that two parents set their shared seeds aside and "
        "swap the tails of the rest.",
    )
    mutation: _Chance | None = Field(
        1.0,
        description="For NSGA-II: the chance that a child has one seed replaced by a random node.",
    )


def resolve_islands(
    given: CellParameters, network: Network, default_generations: int
) -> dict[str, object]:
    """Check that a population fits in memory, and return the parameters that change."""
    seeds = plan_budget(network, given).most_seeds / (given.scale or 1)
    check_fits_in_memory("population", 20 * (given.population or 0) * seeds, network)
    return resolve_ring(given, default_generations, default_interval=50)


@step("cascade.fitness_sample", version=2, stored=False)
def fitness_sample(*, index: Index) -> ScoringIndex:
    """Return the sample on which all islands of a replicate rate their seed sets."""
    return ScoringIndex.of(index.sample)


@step("cascade.epoch", version=3)
def epoch(
    *,
    cascade: Cascade,
    fitness: ScoringIndex | int,
    settings: Evolution,
    seed: list[int],
    state: IslandState | None,
    neighbour: IslandState | None,
    migrants: int | None,
    until: int,
    candidates: Flags | None = None,
    resume: IslandState | None = None,
) -> IslandState | Paused:
    """Evolve one island up to generation `until`, and return its state.

    Args:
        fitness: A sample, or the number of fresh simulations for each candidate.
        state: The island after its last epoch, or None at the start.
        neighbour: The island from which it first takes in `migrants` seed sets.
    """
    settings = Evolution(*settings)  # A step's tuples arrive as lists.
    nodes = cascade.graph.nodes
    if not max_seeds(nodes, settings.max_seed_fraction):
        raise UserError(
            f"the scale is too large: the downscaled graph has {nodes} nodes, which leaves no room "
            "for a seed. Lower `scale`, or allow more seeds."
        )
    rating: Fitness = (
        cascade.fresh_fitness(fitness) if isinstance(fitness, int) else SampledFitness(fitness)
    )
    island = Island(rating, nodes, settings, seed, candidates)
    if resume:
        island.resume(resume)
    elif state:
        island.begin_epoch(state)
    else:
        island.start(cascade.weighted_degrees())
    if neighbour and migrants and not resume:
        island.welcome(neighbour, migrants)
    return island.state() if island.evolve_to(until) else Paused(island.state())


def plan_islands(search: Search[IslandParameters], fresh: bool) -> list[list[Step]]:
    """Return the epochs of each island. With `fresh`, candidates get new simulations."""
    given, cascade = search.given, search.problem.cascade
    fitness: Step | int | None = given.samples
    if not fresh:
        fitness = fitness_sample(index=plan_index(search, given.samples))
    values = {**dict(given), "max_seed_fraction": search.max_seed_fraction}
    settings = Evolution(*(values[name] for name in Evolution._fields))
    plan_epoch = partial(
        epoch,
        cascade=cascade,
        fitness=fitness,
        settings=settings,
        candidates=search.budget.candidates,
    )
    return plan_ring(search, plan_epoch, _FRESH_EPOCH if fresh else _SAMPLED_EPOCH)
