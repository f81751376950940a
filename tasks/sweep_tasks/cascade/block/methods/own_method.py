"""A user's function as a method of `cascade.block`."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from sweep.task import LabelledGraph, Step, UserFunction, plan_labelled_graph, step
from sweep_tasks.cascade.block.methods.method import Method, Posed
from sweep_tasks.cascade.block.methods.ranking import found_in
from sweep_tasks.cascade.block.outbreaks.samplers import sample_memory, sample_to_judge
from sweep_tasks.cascade.methods.method import Found
from sweep_tasks.cascade.methods.own_method import Parameters
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.streams import generator

# The keywords that the function may name in its signature.
OFFERED: tuple[str, ...] = ("k", "model", "probabilities", "spread", "costs", "max_cost")
OFFERED += ("eligible", "active", "value", "rounds")
_SAMPLE_SHARE = 0.25  # `spread` may be called often, so its sample is smaller than a search's.


@step("cascade.block.own_method", memory=sample_memory)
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
    """Call the function with the offered keywords that it `wants`, and keep what is affordable."""
    (rng, for_sample), limits, campaign = (
        generator(seed).spawn(2),
        Budget.of(budget),
        cascade.campaign,
    )
    sample = cache(lambda: sample_to_judge(cascade, for_sample, _SAMPLE_SHARE))

    def spread(blocked: Iterable[Any]) -> float:
        nodes = np.setdiff1d(graph.node_numbers(blocked), campaign.active)
        return float(sample().spreads_by_prefix([nodes])[0][-1])

    offered = {
        "k": limits.most_seeds(),
        "model": cascade.model_name,
        "probabilities": cascade.probabilities,
        "spread": spread,
        "costs": np.ones(graph.nodes) if limits.costs is None else limits.costs.copy(),
        "max_cost": limits.limit,
        "eligible": limits.candidates_among(np.arange(graph.nodes)),
        "active": campaign.active.astype(np.int64),
        "value": np.ones(graph.nodes) if campaign.value is None else campaign.value.copy(),
        "rounds": campaign.rounds,
    }
    returned = function(graph, rng, **{name: offered[name] for name in wants}, **options)
    if not isinstance(returned, Iterable) or isinstance(returned, set | str):
        raise TypeError(f"{function.name} should return a list of nodes, best first: {returned!r}")
    order = graph.node_numbers([*returned])
    if len(np.unique(order)) < len(order):
        raise ValueError(f"{function.name} returned a node twice")
    return found_in(order, limits)


def plan(posed: Posed) -> Step:
    return own_method(
        **posed.cell.plug_in("method", OFFERED)._asdict(),
        graph=plan_labelled_graph(posed.cell.network),
        cascade=posed.problem.cascade,
        budget=posed.budget,
        seed=posed.seed,
    )


METHOD = Method(
    name="file.py:function",
    description="Your own function, which returns nodes, best first.",
    parameters=Parameters,
    plan=plan,
)
