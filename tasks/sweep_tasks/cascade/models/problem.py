"""From a cell's parameters to the planned step that applies its model to its graph."""

from typing import Any, NamedTuple

from sweep.task import Graph, Input, Network, Settings, Source, Step, once_per_plan, step
from sweep_tasks.cascade.models.campaign import Campaign, CampaignParameters, plan_campaign
from sweep_tasks.cascade.models.model import Cascade, CellParameters, GivenProbability
from sweep_tasks.cascade.models.registry import MODELS, ModelArgument, cascade_of
from sweep_tasks.numerics.arrays import Floats, Nodes


def fields_of(*groups: type[Settings]) -> dict[str, Any]:
    """Return the parameters of these classes, for pydantic's `create_model`."""
    return {
        name: (field.annotation, field)
        for group in groups
        for name, field in group.model_fields.items()
    }


MODEL_FIELDS = MODELS.fields("ic", "The rule by which activity spreads from the seeds.")
CAMPAIGN_FIELDS = fields_of(CampaignParameters)


@step("cascade.model", version=2, stored=False, memory=lambda size: 8 * size.nodes)
def cascade(
    *,
    graph: Graph,
    model: ModelArgument,
    p: GivenProbability,
    active: Nodes | None = None,
    value: Floats | None = None,
    rounds: int | None = None,
    attendance: float | Floats | None = None,
) -> Cascade:
    """Return the model applied to the graph, on the terms of a campaign."""
    return cascade_of(graph, model, p, Campaign.of(graph.nodes, active, value, rounds, attendance))


class Problem(NamedTuple):
    """A graph, original or downscaled, under a model."""

    graph: Source
    cascade: Step
    nodes: int  # For a downscaled graph this is an estimate.
    model: ModelArgument
    p: float | None
    arc_weights: Source | None  # The graph's weights, if they take the place of `p`.
    campaign: dict[str, Any]  # As `plan_campaign` returns it.


def plan_problem(network: Network, given: CellParameters) -> Problem:
    """Return the problem that a cell's resolved parameters pose on its network."""
    own = [(name, getattr(given, name)) for name in MODELS[given.model].parameters.model_fields]
    parameters = tuple((name, value) for name, value in own if name != "p" and value is not None)
    campaign = tuple(plan_campaign(network, given).items())
    return _plan_problem(network, given.model, given.p, parameters, campaign)


@once_per_plan
def _plan_problem(
    network: Network,
    name: str,
    p: float | None,
    parameters: tuple[tuple[str, Any], ...],
    campaign: tuple[tuple[str, Any], ...],
) -> Problem:
    values = dict(parameters)
    for key in MODELS[name].node_columns:
        if isinstance(column := values.get(key), str):
            values[key] = Input(network.numbers(column))
    model: ModelArgument = {"model": name, **values} if values else name
    weights = network.arc_weights if MODELS[name].reads_weights and p is None else None
    planned = cascade(graph=network.graph, model=model, p=weights or p, **dict(campaign))
    return Problem(network.graph, planned, len(network.ids), model, p, weights, dict(campaign))
