"""One replicate's work on one graph, and its way through a downscaled one."""

from typing import TYPE_CHECKING, NamedTuple

from sweep.task import PlugIn, Source, Step
from sweep_tasks.cascade.methods import scaling_steps, search_steps
from sweep_tasks.cascade.methods.objectives import PlannedBudget
from sweep_tasks.cascade.models.problem import Problem
from sweep_tasks.cascade.models.sampling import Purpose, seed_of

if TYPE_CHECKING:
    from sweep_tasks.cascade.front.parameters import FrontParameters


class Search(NamedTuple):
    problem: Problem
    given: "FrontParameters"
    replicate: int
    random_seed: int
    budget: PlannedBudget
    blocks: Source | None  # For fairness.
    communities: Step | None  # For downscaling.
    plug_in: tuple[PlugIn, Step] | None  # A user's method, and the graph for it.

    def seed(self, purpose: Purpose, island: int = 0) -> list[int]:
        return seed_of(self.replicate, purpose, self.random_seed, island)


class Scaling:
    """`quick` spends less on the likeness of the small graph, for a search that goes on after."""

    def __init__(self, search: Search, quick: bool = False) -> None:
        given, original = search.given, search.problem
        self._original = search
        self._scaled = {
            "graph": original.graph,
            "communities": search.communities,
            "scale": given.scale,
        }
        self._small = small = scaling_steps.downscale(
            probabilities=original.arc_probabilities,
            seed=search.seed(Purpose.DOWNSCALING),
            quick=quick,
            **self._scaled,
        )
        graph = scaling_steps.downscaled_graph(small=small)
        cascade = scaling_steps.downscaled_cascade(small=small, model=given.model, p=given.p)
        nodes = round(original.nodes / (given.scale or 1))
        self.search = search._replace(problem=Problem(graph, cascade, nodes, None))

    def upscale(self, found: Step) -> Step:
        original, given = self._original, self._original.given
        small_order = search_steps.ranking(graph=self.search.problem.graph, name=given.centrality)
        return scaling_steps.upscale(
            found=found,
            small=self._small,
            small_order=small_order if given.upscaling == "rank" else None,
            communities=original.communities,
            order=search_steps.ranking(graph=original.problem.graph, name=given.centrality),
            scale=given.scale,
            count=original.budget.most_seeds,
        )

    def rows(self) -> Step:
        replicate, export = self._original.replicate, self._original.given.export_graph
        return scaling_steps.downscaling_rows(
            small=self._small, replicate=replicate, export=export, **self._scaled
        )
