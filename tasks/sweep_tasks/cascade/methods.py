"""The methods by name. Each plans the step that finds its seed sets."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from sweep.task import PlugIn, SettingError, Step
from sweep_tasks.cascade import fronts, nsga2, search_steps
from sweep_tasks.cascade.own_method import own_method
from sweep_tasks.cascade.problem import Problem

if TYPE_CHECKING:
    from sweep_tasks.cascade.front_parameters import FrontParameters

# Purposes of a seed. They differ, so that no front is scored on cascades that it has seen.
SCORING, DOWNSCALING, _SAMPLING, _EVOLVING = 1, 2, 3, 4
# A lone island is stored this often, in generations. It makes no difference to the result.
_EPOCH = {"sampled": 200, "fresh": 10}
MAX_EPOCHS = 100_000


class Search(NamedTuple):
    """One replicate's work on one graph."""

    problem: Problem
    given: "FrontParameters"
    replicate: int
    random_seed: int
    plug_in: tuple[PlugIn, Step] | None = None  # A user's method, and the graph for it.

    @property
    def max_seeds(self) -> int:
        return fronts.max_seeds(self.problem.nodes, self.given.max_seed_fraction)

    def seed(self, purpose: int, island: int = 0) -> list[int]:
        return [self.replicate, purpose, island, self.random_seed]


class Method(NamedTuple):
    plan: Callable[[Search], Step]
    parameters: tuple[str, ...] = ()  # Those that do not apply to every method.


def _greedy(search: Search) -> Step:
    return search_steps.greedy(
        cascade=search.problem.cascade,
        count=search.max_seeds,
        samples=search.given.samples,
        confidence=search.given.confidence,
        seed=search.seed(_SAMPLING),
    )


def _celf(search: Search) -> Step:
    return search_steps.celf(
        cascade=search.problem.cascade,
        count=search.max_seeds,
        samples=search.given.samples,
        fresh=search.given.fitness == "fresh",
        seed=search.seed(_SAMPLING),
    )


def _top(centrality: str) -> Method:
    def plan(search: Search) -> Step:
        order = search_steps.ranking(graph=search.problem.graph, name=centrality)
        return search_steps.top(order=order, count=search.max_seeds)

    return Method(plan)


def _degree_discount(search: Search) -> Step:
    return search_steps.degree_discount(cascade=search.problem.cascade, count=search.max_seeds)


def _random(search: Search) -> Step:
    nodes, seed = search.problem.nodes, search.seed(_SAMPLING)
    return search_steps.random(nodes=nodes, count=search.max_seeds, seed=seed)


def _nsga2(search: Search) -> Step:
    given, cascade = search.given, search.problem.cascade
    fitness: Step | int | None = given.samples
    if given.fitness == "sampled":
        seed = search.seed(_SAMPLING)
        fitness = search_steps.fitness_sample(cascade=cascade, samples=given.samples, seed=seed)
    settings = [getattr(given, name) for name in nsga2.Evolution._fields]
    generations = given.generations or 0
    interval = given.migration_interval or _EPOCH[given.fitness or "sampled"]
    if (steps := (given.islands or 1) * generations // interval) > MAX_EPOCHS:
        raise SettingError(
            "generations",
            f"makes {steps:,} epochs over all islands, past the limit of {MAX_EPOCHS:,}. "
            "Lower it or `islands`, or raise `migration_interval`.",
        )
    states: list[Step | None] = [None] * (given.islands or 1)
    for until in [*range(interval, generations, interval), generations]:
        states = [
            search_steps.epoch(
                cascade=cascade,
                fitness=fitness,
                settings=settings,
                seed=search.seed(_EVOLVING, island),
                state=state,
                neighbour=states[island - 1] if given.migrants else None,
                migrants=given.migrants,
                until=until,
            )
            for island, state in enumerate(states)
        ]
    return search_steps.merge_islands(states=states)


def _own(search: Search) -> Step:
    assert search.plug_in is not None
    plug_in, graph = search.plug_in
    return own_method(
        **plug_in._asdict(),
        graph=graph,
        cascade=search.problem.cascade,
        count=search.max_seeds,
        seed=search.seed(_SAMPLING),
    )


OWN_METHOD = Method(_own, ("options",))
_SCALING = ("scale", "centrality", "upscaling", "export_graph")
EVOLUTION = (
    *("fitness", "population", "generations", "patience", "tournament", "crossover", "mutation"),
    *("islands", "migration_interval", "migrants"),
)
METHODS = {
    "greedy": Method(_greedy, ("samples", "confidence")),
    "nsga2": Method(_nsga2, ("samples", *EVOLUTION, *_SCALING)),
    "celf": Method(_celf, ("samples", "fitness")),
    "degree": _top("degree"),
    "degree-discount": Method(_degree_discount),
    "pagerank": _top("pagerank"),
    "random": Method(_random),
}
