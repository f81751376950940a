"""The parameters of `cascade.front`."""

from typing import Annotated, Any, Literal

from pydantic import Field

from sweep.task import (
    FunctionOptions,
    Integer,
    Network,
    Number,
    SettingError,
    blaming,
    check_memory,
    choice_or_function,
)
from sweep_tasks.cascade.methods.downscaling import Upscaling
from sweep_tasks.cascade.methods.fronts import max_seeds
from sweep_tasks.cascade.methods.objectives import plan_budget
from sweep_tasks.cascade.methods.registry import EVOLUTION, METHODS, OWN_METHOD
from sweep_tasks.cascade.models.problem import ModelParameters
from sweep_tasks.cascade.models.sampling import default_samples
from sweep_tasks.graphs.centrality import CENTRALITIES
from sweep_tasks.graphs.partitions import COMMUNITIES, default_communities

_Count = Annotated[Integer, Field(ge=1, le=1_000_000)]
_Chance = Annotated[Number, Field(ge=0, le=1)]


class FrontParameters(ModelParameters):
    method: Annotated[str, choice_or_function(METHODS)] = Field(
        "greedy", description=f"How seeds are chosen: {', '.join(METHODS)}, or file.py:function."
    )
    options: FunctionOptions | None = Field(None, description="Keywords for your own method.")
    max_seed_fraction: Annotated[Number, Field(gt=0, le=1)] = Field(
        0.025, description="The largest seed set, as a share of the nodes."
    )
    costs: str | None = Field(
        None,
        description='Each seed\'s cost, in place of 1: a numeric node column, or "degree". '
        "max_seed_fraction is then a share of all nodes' cost.",
    )
    max_cost: Annotated[Number, Field(gt=0)] | None = Field(
        None, description="With costs: the budget itself, in place of that share."
    )
    fair: bool = Field(
        False,
        description="Make the least-reached block's share a third objective.",
        exclude_if=lambda value: not value,  # From the cell's id.
    )
    simulations: Annotated[Integer, Field(ge=1, le=100_000)] = Field(
        1024,
        description="Fresh cascades that score each replicate's fronts, the same for all methods.",
    )
    front_points: Annotated[Integer, Field(ge=2, le=100_000)] = Field(
        1000, description="A front with more seed sets is thinned to this many before it is scored."
    )
    fitness: Literal["sampled", "fresh"] | None = Field(
        "sampled",
        description="For nsga2 and celf: cascades sampled once, or the paper's fresh simulations "
        "for every candidate.",
    )
    samples: _Count | None = Field(
        None,
        description="Cascades per node in the sample or, if fresh, per candidate. Default: 100 if "
        "fresh; else enough not to overfit, which depends on the model and the graph's size.",
    )
    confidence: Annotated[Number, Field(gt=0, lt=1)] | None = Field(
        0.99, description="For greedy: the chance that upper_bound holds, for all k at once."
    )
    scale: Annotated[Number, Field(ge=1)] | None = Field(
        1.0,
        description="For nsga2 and multilevel: use a synthetic graph this many times smaller.",
    )
    centrality: Literal[tuple(CENTRALITIES)] | None = Field(  # type: ignore[valid-type]
        None,
        description=f"What ranks nodes for upscaling: {', '.join(CENTRALITIES)}. "
        "Default: pagerank; for multilevel, degree.",
    )
    partition: Literal[tuple(COMMUNITIES)] | None = Field(  # type: ignore[valid-type]
        None,
        description="Finds the communities for downscaling. Default: leiden, but the far faster "
        "louvain for multilevel or over a million edges.",
        exclude_if=lambda value: value == "leiden",
    )
    upscaling: Upscaling | None = Field(
        "top",
        description="top: a community's seeds become its most central nodes. "
        "rank: each becomes the nodes of matching rank.",
    )
    export_graph: bool | None = Field(
        False, description="Write the downscaled graphs to the table downscaled_edges."
    )
    population: Annotated[Integer, Field(ge=2, le=100_000)] | None = Field(
        100, description="Seed sets per island, and children per generation."
    )
    generations: Annotated[Integer, Field(ge=0, le=1_000_000)] | None = Field(
        None, description="The most generations of NSGA-II. Default: 1,000; for multilevel, 10."
    )
    refinements: Annotated[Integer, Field(ge=0, le=1_000_000)] | None = Field(
        None,
        description="Generations of multilevel on the original. Default: 5; with costs alone, 30.",
    )
    patience: _Count | None = Field(
        None, description="Stop an island once this many generations add under 0.1% hypervolume."
    )
    tournament: _Count | None = Field(5, description="Candidates for each parent.")
    crossover: _Chance | None = Field(1.0, description="The chance that two parents cross.")
    mutation: _Chance | None = Field(1.0, description="The chance that a child mutates.")
    islands: Annotated[Integer, Field(ge=1, le=10_000)] | None = Field(
        1, description="Populations that evolve side by side. The paper has 1."
    )
    migration_interval: _Count | None = Field(50, description="Generations between migrations.")
    migrants: Annotated[Integer, Field(ge=0, le=100_000)] | None = Field(
        10, description="Seed sets that each island passes to the next in a ring."
    )


def _default_samples(given: FrontParameters, network: Network, scale: float) -> int:
    if given.fitness == "fresh" and "fitness" in METHODS.get(given.method, OWN_METHOD).parameters:
        return 100
    nodes = len(network.ids) / (scale if given.method == "nsga2" else 1)
    return default_samples(given.model, network.edges.directed, nodes)


def _check_objectives(given: FrontParameters, network: Network) -> int:
    """Returns the size of the largest seed set."""
    for name in ("costs", "fair"):
        if getattr(given, name) and given.method == "nsga2":
            raise SettingError(
                name, 'nsga2 is the paper\'s method, which lacks it. Use "multilevel".'
            )
    if given.max_cost and not given.costs:
        raise SettingError("max_cost", "needs `costs`, a node column.")
    if given.fair and not network.block_rule:
        raise SettingError(
            f"graphs.{network.name}.blocks", "`fair` needs blocks. Name node columns."
        )
    budget = plan_budget(network, given.costs, given.max_seed_fraction, given.max_cost)
    if budget.costs and not budget.most_seeds:
        raise SettingError(
            "max_cost" if given.max_cost else "max_seed_fraction",
            f"allows {budget.limit:g}, and the cheapest node costs {budget.costs.value.min():g}.",
        )
    return budget.most_seeds


def resolve(given: FrontParameters, network: Network) -> FrontParameters:
    own, multilevel = METHODS.get(given.method, OWN_METHOD).parameters, given.method == "multilevel"
    unused = {
        name for method in [*METHODS.values(), OWN_METHOD] for name in method.parameters
    } - set(own)
    scale = given.scale if "scale" in own and given.scale else 1.0
    if scale == 1:
        unused |= {"centrality", "upscaling", "export_graph", "partition"}
        unused |= set(EVOLUTION) - {"islands"} if multilevel else set()
    if given.islands == 1:
        unused |= {"migration_interval", "migrants"}

    seeds = _check_objectives(given, network)
    nodes, fraction = len(network.ids), given.max_seed_fraction
    if not seeds:
        raise SettingError(
            "max_seed_fraction",
            f"{fraction:g} of the {nodes} nodes of graph {network.name!r} is under one seed. "
            "Raise it.",
        )
    if scale > 1 and not max_seeds(nodes / scale, fraction):
        raise SettingError(
            "scale",
            f"{scale:g} is too large for graph {network.name!r}: it leaves {nodes / scale:.0f} "
            f"nodes, and no room for a seed. Use at most {nodes * fraction:g}.",
        )
    needs = {  # Bytes in one worker.
        "simulations": 20 * min(seeds, given.front_points) * given.simulations + 512 * nodes,
        "population": 20 * (given.population or 0) * seeds / scale * ("population" not in unused),
        "front_points": 8 * min(seeds, given.front_points) * seeds * multilevel,
    }
    for name, needed in needs.items():
        with blaming(name):
            check_memory(needed, f"graph {network.name!r}", "Lower it, or max_seed_fraction.")
    changes: dict[str, Any] = {
        "samples": given.samples or _default_samples(given, network, scale),
        "centrality": given.centrality or ("degree" if multilevel else "pagerank"),
        "partition": given.partition or ("louvain" if multilevel else default_communities(network)),
    }
    if given.refinements is None:
        changes["refinements"] = 30 if given.costs and not given.fair else 5
    if given.generations is None:
        changes["generations"] = 10 if multilevel else 1000
    return given.model_copy(update=changes | given.resolved_p(network) | dict.fromkeys(unused))
