"""A user's function as a strategy. It is called once for each replicate."""

from typing import Any, NamedTuple

import numpy as np
import pydantic

from sweep.task import (
    Cell,
    FunctionOptions,
    LabelledGraph,
    PlugIn,
    Settings,
    Step,
    UserFunction,
    plan_labelled_graph,
    step,
)
from sweep_tasks.ising.solvers.population import Field, PackedCondition, Population
from sweep_tasks.ising.strategies.common.controls import NOT_NEEDED, Control, in_proportion
from sweep_tasks.ising.strategies.common.strategy import Problem, Strategy
from sweep_tasks.ising.system.system import Stream
from sweep_tasks.numerics.arrays import Floats

# The keywords that the function may name in its signature.
OFFERED = ("beta", "ambient", "budget", "start", "blocks", "eligible", "value")


class Parameters(Settings):
    options: FunctionOptions | None = pydantic.Field(
        None,
        description="Further keywords for your own strategy, as { name = value, ... }. "
        "Default: none.",
    )


class _Prepared(NamedTuple):
    plug_in: PlugIn
    graph: Step


def _as_weights(returned: Any, graph: LabelledGraph, function_name: str) -> Floats:
    """Return a checked weight for each node, from a sequence of all or a mapping of some."""
    if hasattr(returned, "items"):
        weights, by_name = np.zeros(graph.nodes), dict(returned.items())
        weights[graph.node_numbers(by_name)] = [*by_name.values()]
    else:
        weights = np.array(returned, np.float64)
    if weights.shape != (graph.nodes,) or not np.all(np.isfinite(weights) & (weights >= 0)):
        raise ValueError(f"{function_name} should return {graph.nodes} finite weights, each >= 0")
    if not weights.any():
        raise ValueError(f"{function_name} gave every node a weight of 0")
    return weights


@step("ising.own_strategy", version=2)
def own_strategy(
    *,
    function: UserFunction,
    wants: list[str],
    options: dict[str, Any],
    graph: LabelledGraph,
    population: Population,
    condition: PackedCondition | None,
    budget: float,
    seed: list[int],
) -> Control:
    """Return a control in proportion to the weights that the function returns.

    It receives those of `OFFERED` that it `wants`, and the `options`.
    """
    if condition is None:
        return NOT_NEEDED
    blocks = population.blocks
    setup = population.setup(condition).by_unit(blocks.by_node)
    everyone = Field(np.ones(len(blocks.sizes)), by_node=False)
    offered = {
        "beta": setup.beta,
        "ambient": setup.field,
        "budget": budget,
        "start": setup.start,
        "blocks": np.array(population.labels)[blocks.of_node],
        "eligible": blocks.by_node(population.eligible or everyone) > 0,
        "value": blocks.by_node(population.value or everyone),
    }
    keywords = {name: offered[name] for name in wants} | options
    returned = function(graph, np.random.default_rng(seed), **keywords)
    return in_proportion(blocks.field(_as_weights(returned, graph, function.name)), blocks)


def prepare(cell: Cell[Parameters]) -> _Prepared:
    return _Prepared(cell.plug_in("strategy", OFFERED), plan_labelled_graph(cell.network))


def plan(problem: Problem[_Prepared]) -> list[Step]:
    system = problem.system
    return [
        own_strategy(
            **problem.parameters.plug_in._asdict(),
            graph=problem.parameters.graph,
            population=system.structure.population,
            condition=system.condition(),
            budget=problem.budget,
            seed=system.seed(replicate, Stream.OWN_STRATEGY),
        )
        for replicate in system.replicates
    ]


STRATEGY = Strategy(
    name="file.py:function",
    description="Spends in proportion to the weight that your own function gives each node.",
    parameters=Parameters,
    prepare=prepare,
    plan=plan,
    by_node=True,
)
