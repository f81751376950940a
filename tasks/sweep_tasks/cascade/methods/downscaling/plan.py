"""The parameters of downscaling, and the planning of a search on the small graph."""

import dataclasses
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import Field

from sweep.task import Network, Number, SettingError, Settings, Step
from sweep_tasks.cascade.methods.common.ranking import ranking
from sweep_tasks.cascade.methods.downscaling import steps
from sweep_tasks.cascade.methods.downscaling.rows import downscaling_rows
from sweep_tasks.cascade.methods.method import Search
from sweep_tasks.cascade.models.model import CellParameters
from sweep_tasks.cascade.models.registry import MODELS
from sweep_tasks.cascade.objectives.cost import PlannedBudget, max_seeds, plan_budget
from sweep_tasks.cascade.streams import Stream
from sweep_tasks.graphs.centrality import CENTRALITIES, SAMPLED, sources_used
from sweep_tasks.graphs.partitions import COMMUNITIES


class DownscalingParameters(Settings):
    scale: Annotated[Number, Field(ge=1)] | None = Field(
        1.0,
        description="For nsga2 and multilevel: search a synthetic graph that is this many times "
        "smaller, and upscale its seeds to the original.",
    )
    centrality: Literal[tuple(CENTRALITIES)] | None = Field(  # type: ignore[valid-type]
        None,
        description="With `scale` above 1: what ranks the nodes of a community for upscaling. One "
        f"of {', '.join(CENTRALITIES)}. Default: pagerank, but degree for multilevel.",
    )
    partition: Literal[tuple(COMMUNITIES)] | None = Field(  # type: ignore[valid-type]
        None,
        description="With `scale` above 1: what finds the communities. Default: leiden, but the "
        "far faster louvain for multilevel or over a million edges.",
        exclude_if=lambda value: value == "leiden",  # From the cell's id.
    )
    upscaling: Literal["top", "rank"] | None = Field(
        "top",
        description="With `scale` above 1: how seeds are carried to the original. top: a "
        "community's seeds become its most central nodes. rank: each becomes the nodes of "
        "matching rank.",
    )
    export_graph: bool | None = Field(
        False,
        description="With `scale` above 1: write the downscaled graphs to the table "
        "downscaled_edges.",
    )


_ABOUT_SINGLE_NODES = ("eligible", "active", "value", "attendance")
_Parameters = TypeVar("_Parameters", bound=DownscalingParameters)


def is_downscaled(given: DownscalingParameters) -> bool:
    return (given.scale or 1) > 1


def resolve_downscaling(
    given: CellParameters, network: Network, centrality: str, partition: str
) -> dict[str, object]:
    """Check the scale, and return the parameters that change. The last two are the defaults."""
    if not is_downscaled(given):
        return {name: None for name in DownscalingParameters.model_fields if name != "scale"}
    for name in (*_ABOUT_SINGLE_NODES, *MODELS[given.model].node_columns):
        if (term := getattr(given, name)) is not None and not isinstance(term, float):
            raise SettingError(
                "scale",
                "a downscaled graph has other nodes than the original, so it cannot carry "
                f"`{name}`. Use scale = 1.",
            )
    nodes, scale, fraction = len(network.ids), given.scale, plan_budget(network, given).fraction
    if not max_seeds(nodes / scale, fraction):
        raise SettingError(
            "scale",
            f"{scale:g} is too large for graph {network.name!r}: it leaves {nodes / scale:.0f} "
            f"nodes, and no room for a seed. Use at most {nodes * fraction:g}.",
        )
    return {"centrality": given.centrality or centrality, "partition": given.partition or partition}


class Downscaling(Generic[_Parameters]):
    """Plans one replicate's way to a downscaled graph and back.

    Attributes:
        small_search: The same search, on the downscaled graph.
    """

    def __init__(self, search: Search[_Parameters], quick: bool = False) -> None:
        """`quick` spends less on the small graph's likeness, for a search that goes on after it."""
        given, original = search.given, search.problem
        self._search = search
        assert given.partition is not None
        self._communities = COMMUNITIES[given.partition](graph=original.graph)
        self._small = steps.downscale(
            graph=original.graph,
            communities=self._communities,
            scale=given.scale,
            probabilities=original.arc_weights,
            seed=search.seed(Stream.DOWNSCALING),
            quick=quick,
        )
        small_problem = original._replace(
            graph=steps.downscaled_graph(small=self._small),
            cascade=steps.downscaled_cascade(
                small=self._small, model=original.model, p=original.p, **original.campaign
            ),
            nodes=round(original.nodes / (given.scale or 1)),
            arc_weights=None,
        )
        # Costs are left to the search on the original. This budget only sizes the small sample.
        seeds = max(1, max_seeds(small_problem.nodes, search.max_seed_fraction))
        budget = PlannedBudget(None, seeds, None, None, seeds, search.max_seed_fraction)
        self.small_search = dataclasses.replace(
            search, problem=small_problem, budget=budget, scenarios=()
        )

    def upscale(self, found: Step) -> Step:
        """Return the step that carries seed sets of the small graph to the original."""
        search, given = self._search, self._search.given
        small_order = ranking(graph=self.small_search.problem.graph, name=given.centrality)
        return steps.upscale(
            found=found,
            small=self._small,
            small_order=small_order if given.upscaling == "rank" else None,
            communities=self._communities,
            order=ranking(graph=search.problem.graph, name=given.centrality),
            scale=given.scale,
            count=search.budget.most_seeds,
        )

    def rows(self) -> Step:
        """Return the step whose rows compare the small graph with the original."""
        search = self._search
        return downscaling_rows(
            graph=search.problem.graph,
            communities=self._communities,
            small=self._small,
            scale=search.given.scale,
            replicate=search.replicate,
            export=search.given.export_graph,
        )

    def note(self) -> str | None:
        """Return a remark for the table `runs`, if the centrality is only estimated."""
        nodes, centrality = self._search.problem.nodes, self._search.given.centrality
        if centrality in SAMPLED and sources_used(nodes) < nodes:
            return f"{centrality} estimated from {sources_used(nodes):,} of {nodes:,} nodes"
        return None
