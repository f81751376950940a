"""The diffusion models by name. To add one, write a module that defines MODEL, and list it here."""

from typing import Any

from sweep.task import Graph, UserError, suggestion
from sweep_tasks.cascade.models.campaign import PLAIN, Campaign
from sweep_tasks.cascade.models.model import Cascade, GivenProbability, Model
from sweep_tasks.choices import Registry

MODELS = Registry[Model](
    "model",
    "sweep_tasks.cascade.models",
    [
        "independent_cascade",
        "weighted_cascade",
        "linear_threshold",
        "sir",
        "threshold",
    ],
)

# How a step is told its model: by the name alone or, if the model has parameters other than `p`,
# by a dict of their values that has the name under "model".
ModelArgument = str | dict[str, Any]


def cascade_of(
    graph: Graph, model: ModelArgument, p: GivenProbability = None, campaign: Campaign = PLAIN
) -> Cascade:
    """Return the named model applied to a graph. An unknown name is an error."""
    parameters = {"model": model} if isinstance(model, str) else dict(model)
    name = parameters.pop("model")
    if name not in MODELS:
        raise UserError(f"the model {name!r} is not known. {suggestion(name, MODELS)}")
    return Cascade(graph, MODELS[name], p, campaign, **parameters)
