"""A user's function as a method of `cascade.front`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sweep.task import LabelledGraph, UserFunction, step
from sweep_tasks.cascade.methods import fronts
from sweep_tasks.cascade.methods.objectives import Budget
from sweep_tasks.cascade.methods.search_steps import Found
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.sampling import generator
from sweep_tasks.cascade.models.spread import Simulator
from sweep_tasks.numerics.arrays import Floats

OFFERED = ("k", "model", "probabilities", "spread", "seed_costs", "max_cost")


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
    """The function returns nodes, best first, or a list of seed sets."""
    rng, simulator = generator(seed), Simulator(cascade) if "spread" in wants else None

    def spread(seeds: Iterable[Any], simulations: int = 1024) -> float:
        assert simulator is not None
        return float(simulator.sizes([graph.node_numbers(seeds)], simulations, rng).mean())

    count = Budget(costs, limit).most_seeds()
    seed_costs = np.ones(graph.nodes) if costs is None else costs.copy()
    values = (count, cascade.model, cascade.probabilities, spread, seed_costs, limit)
    offered = dict(zip(OFFERED, values, strict=True))
    returned = function(graph, rng, **{name: offered[name] for name in wants}, **options)
    if (
        isinstance(returned, set | str)
        or not isinstance(returned, Iterable)
        or not (items := [*returned])
    ):
        raise TypeError(f"{function.name} should return a list of nodes or of sets: {returned!r}")
    if isinstance(items[0], str) or not isinstance(items[0], Iterable):
        # With costs, the nodes further down take the place of those that are too expensive.
        order = graph.node_numbers(items[:count] if costs is None else items)
        if len(np.unique(order)) < len(order):
            raise ValueError(f"{function.name} returned a node twice")
        return Found(sets=fronts.prefixes(order))
    sets = sorted((np.unique(graph.node_numbers(seeds)) for seeds in items), key=len)
    if not 1 <= len(sets[0]) <= len(sets[-1]) <= count:
        raise ValueError(f"{function.name} returned a set that is empty or has over {count} nodes")
    return Found(sets=fronts.pack(sets))
