"""A user's function as a method of `cascade.front`."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from pydantic import Field

from sweep.task import (
    FunctionOptions,
    LabelledGraph,
    Settings,
    UserFunction,
    plan_labelled_graph,
    step,
)
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.method import Found, Method, Planned, Search
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.streams import Stream, generator
from sweep_tasks.numerics.arrays import Floats

# The keywords that the function may name in its signature.
OFFERED = ("k", "model", "probabilities", "spread", "seed_costs", "max_cost")


class Parameters(Settings):
    options: FunctionOptions | None = Field(
        None, description="For your own method: a table of further keywords. Default: none."
    )


@step("cascade.own_method", version=2)
def own_method(
    *,
    function: UserFunction,
    wants: list[str],
    options: dict[str, Any],
    graph: LabelledGraph,
    cascade: Cascade,
    costs: Floats | None,
    limit: float,
    seed: list[int],
) -> Found:
    """Call the function with the offered keywords that it `wants`, and return its seed sets."""
    rng, budget, simulator = generator(seed), Budget(costs, limit), cache(cascade.simulator)

    def spread(seeds: Iterable[Any], simulations: int = 1024) -> float:
        return float(simulator().sizes([graph.node_numbers(seeds)], simulations, rng).mean())

    offered = {
        "k": budget.most_seeds(),
        "model": cascade.model_name,
        "probabilities": cascade.probabilities,
        "spread": spread,
        "seed_costs": np.ones(graph.nodes) if costs is None else costs.copy(),
        "max_cost": limit,
    }
    returned = function(graph, rng, **{name: offered[name] for name in wants}, **options)
    return Found(sets=_as_seed_sets(returned, function.name, graph, budget))


def _as_seed_sets(
    returned: object, name: str, graph: LabelledGraph, budget: Budget
) -> fronts.SeedSets:
    """Check what the function returned: nodes, best first, or a list of seed sets."""
    items = []
    if isinstance(returned, Iterable) and not isinstance(returned, set | str):
        items = [*returned]
    if not items:
        raise TypeError(f"{name} should return a list of nodes or of sets: {returned!r}")
    count = budget.most_seeds()
    if isinstance(items[0], str) or not isinstance(items[0], Iterable):
        # With costs, the nodes further down take the place of those that are too expensive.
        order = graph.node_numbers(items[:count] if budget.costs is None else items)
        if len(np.unique(order)) < len(order):
            raise ValueError(f"{name} returned a node twice")
        return fronts.prefixes(order)
    sets = sorted((np.unique(graph.node_numbers(seeds)) for seeds in items), key=len)
    if not 1 <= len(sets[0]) <= len(sets[-1]) <= count:
        raise ValueError(f"{name} returned a set that is empty or has over {count} nodes")
    return fronts.pack(sets)


def plan(search: Search[Parameters]) -> Planned:
    found = own_method(
        **search.cell.plug_in("method", OFFERED)._asdict(),
        graph=plan_labelled_graph(search.cell.network),
        cascade=search.problem.cascade,
        costs=search.budget.costs,
        limit=search.budget.limit,
        seed=search.seed(Stream.SAMPLING),
    )
    return Planned(found)


METHOD = Method(
    name="file.py:function",
    description="Your own function, which returns nodes, best first, or a list of seed sets.",
    parameters=Parameters,
    plan=plan,
)
