"""The parameters of a cascade model, and the planned values that a search works on."""

from typing import Annotated, Any, NamedTuple

from pydantic import Field

from sweep.task import (
    Graph,
    Network,
    Number,
    SettingError,
    Settings,
    Source,
    Step,
    once_per_plan,
    step,
)
from sweep_tasks.cascade.models.model import Cascade, Model
from sweep_tasks.numerics.arrays import Floats

DEFAULT_P = 0.05


class ModelParameters(Settings):
    model: Model = Field(
        "ic", description="ic, independent cascade; wc, weighted cascade; or lt, linear threshold."
    )
    p: Annotated[Number, Field(ge=0, le=1)] | None = Field(
        None,
        description="For ic, the probability on every edge. Default: the graph's `weight` column "
        f"if it names one, else {DEFAULT_P}.",
    )

    def resolved_p(self, network: Network) -> dict[str, Any]:
        if self.model == "lt" and network.weights is not None and network.weights.min() < 0:
            raise SettingError(f"graphs.{network.name}.weight", "should not be negative.")
        if self.model != "ic" or self.p is not None:
            return {"p": self.p if self.model == "ic" else None}
        if network.weights is None:
            return {"p": DEFAULT_P}
        if not 0 <= network.weights.min() <= network.weights.max() <= 1:
            raise SettingError(
                f"graphs.{network.name}.weight",
                f"runs from {network.weights.min():g} to {network.weights.max():g}, and "
                "probabilities lie in [0, 1]. Rescale the column, or set `p`.",
            )
        return {"p": None}


@step("cascade.model", stored=False, memory=lambda size: 30 * size.arcs)
def cascade(*, graph: Graph, model: Model, p: float | Floats | None) -> Cascade:
    return Cascade.of(graph, model, p)


class Problem(NamedTuple):
    """A graph, original or downscaled, under a model."""

    graph: Source
    cascade: Step
    nodes: int  # For a downscaled graph, roughly.
    arc_probabilities: Source | None


@once_per_plan
def plan_problem(network: Network, model: Model, p: float | None) -> Problem:
    by_arc = network.arc_weights if model != "wc" and p is None else None
    planned = cascade(graph=network.graph, model=model, p=by_arc or p)
    return Problem(network.graph, planned, len(network.ids), by_arc)
