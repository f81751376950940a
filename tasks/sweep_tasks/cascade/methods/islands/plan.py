"""The parameters of NSGA-II, and its steps: one for each island and epoch."""

from typing import Annotated

from pydantic import Field

from sweep.task import Integer, Network, Number, Paused, SettingError, Step, UserError, step
from sweep_tasks.cascade.arrays import Flags
from sweep_tasks.cascade.methods.common.parameters import (
    Count,
    SampleParameters,
    check_fits_in_memory,
)
from sweep_tasks.cascade.methods.coverage.cover import Index
from sweep_tasks.cascade.methods.coverage.fitness import SampledFitness, ScoringIndex
from sweep_tasks.cascade.methods.islands.island import Evolution, Fitness, Island, IslandState
from sweep_tasks.cascade.methods.method import Search
from sweep_tasks.cascade.methods.sizing.steps import plan_index
from sweep_tasks.cascade.models.model import Cascade, CellParameters
from sweep_tasks.cascade.objectives.cost import max_seeds, plan_budget
from sweep_tasks.cascade.streams import Stream

# A lone island is stored this often, in generations. It makes no difference to the result.
_SAMPLED_EPOCH, _FRESH_EPOCH = 200, 10
MAX_EPOCHS = 100_000
_Chance = Annotated[Number, Field(ge=0, le=1)]


class IslandParameters(SampleParameters):
    population: Annotated[Integer, Field(ge=2, le=100_000)] | None = Field(
        100, description="For NSGA-II: the seed sets on each island, and children per generation."
    )
    generations: Annotated[Integer, Field(ge=0, le=1_000_000)] | None = Field(
        None,
        description="The most generations of NSGA-II. Default: 1,000, but 10 for multilevel, "
        "which runs it only on a downscaled graph.",
    )
    patience: Count | None = Field(
        None,
        description="For NSGA-II: stop an island once this many generations add under 0.1% to its "
        "hypervolume. Default: never stop early.",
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
    islands: Annotated[Integer, Field(ge=1, le=10_000)] | None = Field(
        1,
        description="For nsga2 and multilevel: the populations that evolve side by side. The paper "
        "has 1.",
    )
    migration_interval: Count | None = Field(
        50, description="With several islands: the generations of NSGA-II between migrations."
    )
    migrants: Annotated[Integer, Field(ge=0, le=100_000)] | None = Field(
        10,
        description="With several islands: the seed sets that each passes to the next in a ring, "
        "at each migration.",
    )


def resolve_islands(
    given: CellParameters, network: Network, default_generations: int
) -> dict[str, object]:
    """Check that a population fits in memory, and return the parameters that change."""
    seeds = plan_budget(network, given).most_seeds / (given.scale or 1)
    check_fits_in_memory("population", 20 * (given.population or 0) * seeds, network)
    changes: dict[str, object] = {}
    if given.generations is None:
        changes["generations"] = default_generations
    if given.islands == 1:
        changes |= {"migration_interval": None, "migrants": None}
    return changes


@step("cascade.fitness_sample", version=2, stored=False)
def fitness_sample(*, index: Index) -> ScoringIndex:
    """Return the sample on which all islands of a replicate rate their seed sets."""
    return ScoringIndex.of(index.sample)


@step("cascade.epoch", version=2)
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
    if earlier := resume or state:
        island.resume(earlier)
    else:
        island.start(cascade.weighted_degrees())
    if neighbour and migrants and not resume:
        island.welcome(neighbour, migrants)
    return island.state() if island.evolve_to(until) else Paused(island.state())


def plan_islands(search: Search[IslandParameters], fresh: bool) -> list[Step | None]:
    """Return the last epoch of each island. With `fresh`, candidates get new simulations."""
    given, cascade = search.given, search.problem.cascade
    fitness: Step | int | None = given.samples
    if not fresh:
        fitness = fitness_sample(index=plan_index(search, given.samples))
    values = {**dict(given), "max_seed_fraction": search.max_seed_fraction}
    settings = Evolution(*(values[name] for name in Evolution._fields))
    islands, generations = given.islands or 1, given.generations or 0
    interval = given.migration_interval or (_FRESH_EPOCH if fresh else _SAMPLED_EPOCH)
    if (epochs := islands * generations // interval) > MAX_EPOCHS:
        raise SettingError(
            "generations",
            f"makes {epochs:,} epochs over all islands, past the limit of {MAX_EPOCHS:,}. "
            "Lower it or `islands`, or raise `migration_interval`.",
        )
    states: list[Step | None] = [None] * islands
    for until in [*range(interval, generations, interval), generations]:
        states = [
            epoch(
                cascade=cascade,
                fitness=fitness,
                settings=settings,
                seed=search.seed(Stream.EVOLVING, island),
                state=state,
                neighbour=states[island - 1] if given.migrants else None,
                migrants=given.migrants,
                until=until,
                candidates=search.budget.candidates,
            )
            for island, state in enumerate(states)
        ]
    return states
