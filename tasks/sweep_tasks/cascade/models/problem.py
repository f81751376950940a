"""From a cell's parameters to the planned step that applies its model to its graph."""

from typing import Any, NamedTuple

from sweep.task import Graph, Network, Source, Step, once_per_plan, step
from sweep_tasks.cascade.models.model import Cascade, CellParameters, GivenProbability
from sweep_tasks.cascade.models.registry import MODELS, ModelArgument, cascade_of

MODEL_FIELDS = MODELS.fields("ic", "The rule by which activity spreads from the seeds.")


@step("cascade.model", stored=False, memory=lambda size: 30 * size.arcs)
def cascade(*, graph: Graph, model: ModelArgument, p: GivenProbability) -> Cascade:
    """Return the model applied to the graph."""
    return cascade_of(graph, model, p)


class Problem(NamedTuple):
    """A graph, original or downscaled, under a model."""

    graph: Source
    cascade: Step
    nodes: int  # For a downscaled graph this is an estimate.
    model: ModelArgument
    p: float | None
    arc_weights: Source | None  # The graph's weights, if they take the place of `p`.


def plan_problem(network: Network, given: CellParameters) -> Problem:
    """Return the problem that a cell's resolved parameters pose on its network."""
    names = [name for name in MODELS[given.model].parameters.model_fields if name != "p"]
    parameters = tuple((name, getattr(given, name)) for name in names)
    return _plan_problem(network, given.model, given.p, parameters)


@once_per_plan
def _plan_problem(
    network: Network, name: str, p: float | None, parameters: tuple[tuple[str, Any], ...]
) -> Problem:
    model: ModelArgument = {"model": name, **dict(parameters)} if parameters else name
    weights = network.arc_weights if MODELS[name].reads_weights and p is None else None
    planned = cascade(graph=network.graph, model=model, p=weights or p)
    return Problem(network.graph, planned, len(network.ids), model, p, weights)
