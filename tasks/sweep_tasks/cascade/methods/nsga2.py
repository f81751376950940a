"""`nsga2`: the method of Cunegatti, Iacca and Bucur, on the graph or on a downscaled copy."""

from sweep.task import Network, SettingError, Step, step
from sweep_tasks.cascade.methods.common.parameters import FitnessParameters, resolve_fitness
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
from sweep_tasks.cascade.methods.method import Found, History, Method, Planned, Search, SmallFront
from sweep_tasks.cascade.methods.sizing.steps import plan_index
from sweep_tasks.cascade.models.model import CellParameters
from sweep_tasks.graphs.partitions import default_communities


class Parameters(FitnessParameters, IslandParameters, DownscalingParameters):
    pass


def resolve(given: CellParameters, network: Network) -> dict[str, object]:
    for name in ("costs", "fair"):
        if getattr(given, name):
            raise SettingError(
                name, 'nsga2 is the paper\'s method, which lacks it. Use "multilevel".'
            )
    return {
        **resolve_downscaling(given, network, "pagerank", default_communities(network)),
        **resolve_islands(given, network, default_generations=1000),
        **resolve_fitness(given, network),
    }


@step("cascade.merge_islands", version=2)
def merge_islands(*, islands: list[list[IslandState]]) -> Found:
    """Return the sets that no set in any island's archive beats, and each island's history.

    Each island is given as its state after each epoch.
    """
    states = [epochs[-1] for epochs in islands]
    return Found(
        sets=archive_of([state for epochs in islands for state in epochs])["sets"],
        attempts=sum(int(state["attempts"][-1]) for state in states),
        islands=[History(hypervolumes=s["hypervolumes"], attempts=s["attempts"]) for s in states],
    )


def _evolve(search: Search[Parameters]) -> Step:
    return merge_islands(islands=plan_islands(search, fresh=search.given.fitness == "fresh"))


def plan(search: Search[Parameters]) -> Planned:
    if not is_downscaled(search.given):
        is_sampled = search.given.fitness != "fresh"
        index = plan_index(search, search.given.samples) if is_sampled else None
        return Planned(_evolve(search), sample=index)
    downscaling = Downscaling(search)
    small_front = _evolve(downscaling.small_search)
    return Planned(
        downscaling.upscale(small_front),
        before_upscaling=SmallFront(downscaling.small_search.problem, small_front),
        rows=[downscaling.rows()],
        note=downscaling.note(),
    )


METHOD = Method(
    name="nsga2",
    description="Evolves seed sets by NSGA-II, on the graph or a downscaled copy. At scale 1 it is "
    "the reference for hyperarea. It takes neither costs nor fairness.",
    parameters=Parameters,
    resolve=resolve,
    plan=plan,
    heeds_budget=True,
    is_reference=lambda parameters: parameters["scale"] == 1,
    reference_matched_by=(
        ["fitness", *(name for name in IslandParameters.model_fields if name != "samples")],
        ["samples"],
    ),
)
