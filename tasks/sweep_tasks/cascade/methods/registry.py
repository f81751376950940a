"""The methods by name. Each plans the step that finds its seed sets."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from sweep.task import SettingError, Step
from sweep_tasks.cascade.methods import multilevel_steps, nsga2, search_steps
from sweep_tasks.cascade.methods.own_method import own_method
from sweep_tasks.cascade.methods.search import Scaling, Search
from sweep_tasks.cascade.models.sampling import Purpose

# A lone island is stored this often, in generations. It makes no difference to the result.
_EPOCH = {"sampled": 200, "fresh": 10}
MAX_EPOCHS = 100_000


class Method(NamedTuple):
    plan: Callable[[Search], Step]
    parameters: tuple[str, ...] = ()  # Those that do not apply to every method.
    heeds_costs: bool = True  # If not, the seeds that it cannot afford are passed over afterwards.


def _greedy_within_budget(search: Search, per_cost: bool) -> Step:
    budget = search.budget
    return multilevel_steps.cost_greedy(
        index=_walk_index(search), costs=budget.costs, limit=budget.limit, per_cost=per_cost
    )


def _ranked_count(search: Search) -> int:
    """With costs, any number of the leading nodes may be too expensive, so all are ranked."""
    return search.problem.nodes if search.budget.costs else search.budget.most_seeds


def _greedy(search: Search) -> Step:
    if search.budget.costs:
        return _greedy_within_budget(search, per_cost=False)
    return search_steps.greedy(
        cascade=search.problem.cascade,
        count=search.budget.most_seeds,
        samples=search.given.samples,
        confidence=search.given.confidence,
        seed=search.seed(Purpose.SAMPLING),
    )


def _celf(search: Search) -> Step:
    if search.budget.costs and search.given.fitness != "fresh":
        return _greedy_within_budget(search, per_cost=False)
    return search_steps.celf(
        cascade=search.problem.cascade,
        costs=search.budget.costs,
        limit=search.budget.limit,
        samples=search.given.samples,
        fresh=search.given.fitness == "fresh",
        seed=search.seed(Purpose.SAMPLING),
    )


def _top(centrality: str) -> Method:
    def plan(search: Search) -> Step:
        order = search_steps.ranking(graph=search.problem.graph, name=centrality)
        return search_steps.top(order=order, count=_ranked_count(search))

    return Method(plan, heeds_costs=False)


def _degree_discount(search: Search) -> Step:
    return search_steps.degree_discount(
        cascade=search.problem.cascade, costs=search.budget.costs, limit=search.budget.limit
    )


def _random(search: Search) -> Step:
    nodes, seed = search.problem.nodes, search.seed(Purpose.SAMPLING)
    return search_steps.random(nodes=nodes, count=_ranked_count(search), seed=seed)


def _islands(search: Search) -> list[Step | None]:
    given, cascade = search.given, search.problem.cascade
    fitness: Step | int | None = given.samples
    if given.fitness == "sampled":
        seed = search.seed(Purpose.SAMPLING)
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
                seed=search.seed(Purpose.EVOLVING, island),
                state=state,
                neighbour=states[island - 1] if given.migrants else None,
                migrants=given.migrants,
                until=until,
            )
            for island, state in enumerate(states)
        ]
    return states


def _nsga2(search: Search) -> Step:
    return search_steps.merge_islands(states=_islands(search))


def _walk_index(search: Search) -> Step:
    cascade, seed = search.problem.cascade, search.seed(Purpose.SAMPLING)
    return multilevel_steps.walk_index(cascade=cascade, samples=search.given.samples, seed=seed)


def _multilevel(search: Search) -> Step:
    given, budget = search.given, search.budget
    seeds = [search.seed(Purpose.REFINING, island) for island in range(given.islands or 1)]
    if search.communities:
        scaling = Scaling(search, quick=True)
        coarse = given.model_copy(update={"fitness": "sampled"})
        states = _islands(scaling.search._replace(given=coarse))
        parents = [scaling.upscale(multilevel_steps.parents_of(state=state)) for state in states]
    else:
        sizes = {"nodes": search.problem.nodes, "count": budget.most_seeds}
        parents = [multilevel_steps.random_parent(seed=seed, **sizes) for seed in seeds]
    archives = [
        multilevel_steps.refine(
            index=_walk_index(search),
            parents=own,
            **budget._asdict(),
            blocks=search.blocks,
            points=given.front_points,
            generations=given.refinements,
            seed=seed,
        )
        for own, seed in zip(parents, seeds, strict=True)
    ]
    return multilevel_steps.merge_archives(archives=archives)


def _own(search: Search) -> Step:
    assert search.plug_in is not None
    plug_in, graph = search.plug_in
    return own_method(
        **plug_in._asdict(),
        graph=graph,
        cascade=search.problem.cascade,
        costs=search.budget.costs,
        limit=search.budget.limit,
        seed=search.seed(Purpose.SAMPLING),
    )


OWN_METHOD = Method(_own, ("options",), heeds_costs=False)
_SCALING = ("scale", "centrality", "upscaling", "export_graph", "partition")
EVOLUTION = (
    *("fitness", "population", "generations", "patience", "tournament", "crossover", "mutation"),
    *("islands", "migration_interval", "migrants"),
)
METHODS = {
    "greedy": Method(_greedy, ("samples", "confidence")),
    "nsga2": Method(_nsga2, ("samples", *EVOLUTION, *_SCALING)),
    "multilevel": Method(_multilevel, ("samples", "refinements", *EVOLUTION[1:], *_SCALING)),
    "cost-greedy": Method(partial(_greedy_within_budget, per_cost=True), ("samples",)),
    "celf": Method(_celf, ("samples", "fitness")),
    "degree": _top("degree"),
    "degree-discount": Method(_degree_discount),
    "pagerank": _top("pagerank"),
    "random": Method(_random, heeds_costs=False),
}
