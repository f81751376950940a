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
OFFERED: tuple[str, ...] = ("k", "model", "probabilities", "spread", "seed_costs", "max_cost")
OFFERED += ("eligible", "active", "value", "rounds", "attendance")


class Parameters(Settings):
    options: FunctionOptions | None = Field(
        None, description="For your own method: a table of further keywords. Default: none."
    )


@step("cascade.own_method", version=3)
def own_method(
    *,
    function: UserFunction,
    wants: list[str],
    options: dict[str, Any],
    graph: LabelledGraph,
    cascade: Cascade,
    budget: list[Any],
    seed: list[int],
) -> Found:
    """Call the function with the offered keywords that it `wants`, and return its seed sets."""
    rng, limits, simulator = generator(seed), Budget.of(budget), cache(cascade.simulator)
    campaign, everyone = cascade.campaign, np.arange(graph.nodes)

    def spread(seeds: Iterable[Any], simulations: int = 1024) -> float:
        distinct = np.unique(graph.node_numbers(seeds))
        return float(simulator().sizes([distinct], simulations, rng).mean())

    def or_ones(by_node: Floats | None) -> Floats:
        return np.ones(graph.nodes) if by_node is None else by_node.copy()

    offered = {
        "k": limits.most_seeds(),
        "model": cascade.model_name,
        "probabilities": cascade.probabilities if "probabilities" in wants else None,
        "spread": spread,
        "seed_costs": or_ones(limits.costs),
        "max_cost": limits.limit,
        "eligible": limits.candidates_among(everyone),
        "active": everyone[campaign.active],
        "value": or_ones(campaign.value),
        "rounds": campaign.rounds,
        "attendance": or_ones(campaign.attendance),
    }
    returned = function(graph, rng, **{name: offered[name] for name in wants}, **options)
    return Found(sets=_as_seed_sets(returned, function.name, graph, limits))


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
        # The nodes further down take the place of those that are too expensive or not eligible.
        takes_any = budget.costs is None and budget.candidates is None
        order = graph.node_numbers(items[:count] if takes_any else items)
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
        budget=search.budget,
        seed=search.seed(Stream.SAMPLING),
    )
    return Planned(found)


METHOD = Method(
    name="file.py:function",
    description="Your own function, which returns nodes, best first, or a list of seed sets.",
    parameters=Parameters,
    plan=plan,
)
