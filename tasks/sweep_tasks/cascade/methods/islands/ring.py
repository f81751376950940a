"""Islands in a ring: their parameters, and their steps, one for each island and epoch."""

from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from sweep.task import Integer, SettingError, Step
from sweep_tasks.cascade.methods.common.parameters import Count, SampleParameters
from sweep_tasks.cascade.methods.method import Search
from sweep_tasks.cascade.streams import Stream

MAX_EPOCHS = 100_000


class RingParameters(SampleParameters):
    generations: Annotated[Integer, Field(ge=0, le=1_000_000)] | None = Field(
        None,
        description="The most generations on each island. Default: 1,000 for nsga2; 10 for "
        "multilevel, which counts only those on a downscaled graph; and for island-search from "
        "250 for a few seeds down to 10 for thousands.",
    )
    patience: Count | None = Field(
        None,
        description="Stop an island once this many generations add under 0.1% to its hypervolume. "
        "Default: never stop early.",
    )
    islands: Annotated[Integer, Field(ge=1, le=10_000)] | None = Field(
        1,
        description="For nsga2, multilevel and island-search: the populations that evolve side by "
        "side. The paper has 1.",
    )
    migration_interval: Count | None = Field(
        None,
        description="With several islands: the generations between migrations. Default: 50, but "
        "10 for island-search.",
    )
    migrants: Annotated[Integer, Field(ge=0, le=100_000)] | None = Field(
        10,
        description="With several islands: the seed sets that each passes to the next in a ring, "
        "at each migration.",
    )


def resolve_ring(
    given: RingParameters, default_generations: int, default_interval: int
) -> dict[str, object]:
    """Return the parameters that change."""
    generations = default_generations if given.generations is None else given.generations
    if given.islands == 1:
        return {"generations": generations, "migration_interval": None, "migrants": None}
    interval = given.migration_interval or default_interval
    return {"generations": generations, "migration_interval": interval}


def plan_ring(
    search: Search[RingParameters], plan_epoch: Callable[..., Step], lone_epoch: int
) -> list[list[Step]]:
    """Return the epochs of each island.

    Args:
        plan_epoch: Takes the island's `seed`, its `state` after its last epoch, that of its
            `neighbour`, the number of `migrants`, and the generation `until` which it evolves.
        lone_epoch: The generations in an epoch, if there is no migration.
    """
    given = search.given
    islands, generations = given.islands or 1, given.generations or 0
    interval = given.migration_interval or lone_epoch
    if (count := islands * generations // interval) > MAX_EPOCHS:
        raise SettingError(
            "generations",
            f"makes {count:,} epochs over all islands, past the limit of {MAX_EPOCHS:,}. "
            "Lower it or `islands`, or raise `migration_interval`.",
        )
    epochs: list[list[Step]] = [[] for _ in range(islands)]
    for until in [*range(interval, generations, interval), generations]:
        states = [own[-1] if own else None for own in epochs]
        for island, own in enumerate(epochs):
            planned = plan_epoch(
                seed=search.seed(Stream.EVOLVING, island),
                state=states[island],
                neighbour=states[island - 1] if given.migrants else None,
                migrants=given.migrants,
                until=until,
            )
            own.append(planned)
    return epochs
