"""The parameters that all Ising tasks share."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from sweep.task import (
    Integer,
    Network,
    Number,
    SettingError,
    Settings,
    blaming,
    check_memory,
    once_per_plan,
)
from sweep_tasks.ising.solvers.mean_field import BYTES_PER_NODE
from sweep_tasks.ising.solvers.metropolis import Dynamics
from sweep_tasks.ising.system.coarse import lambda_max_of_summary
from sweep_tasks.ising.system.node_values import LARGEST_VALUE, NodeValues

# In attempted flips per node. The Bratislava network needs up to 1,000 to leave a weak state.
BURN_IN_SWEEPS = 2000
MEASURED_SWEEPS = 200
MAX_STEPS = 10**13

_InverseTemperature = Annotated[Number, Field(gt=0, le=LARGEST_VALUE)]


class _ModelParameters(Settings):
    beta_factor: _InverseTemperature | None = Field(
        None,
        description="How strongly people conform: the inverse temperature beta, in multiples of "
        "beta_c = 1 / lambda_max, where lambda_max is the adjacency matrix's largest eigenvalue. "
        "Above 1, mean field sustains a majority without any field. Give this or beta.",
    )
    beta: _InverseTemperature | None = Field(
        None,
        description="The inverse temperature itself. A node whose neighbours' opinions and fields "
        "add up to x has the mean opinion tanh(beta * x). Give this or beta_factor.",
    )
    ambient: NodeValues | None = Field(
        None,
        description="Each node's own bias towards +1 or -1: the name of a numeric node column, or "
        "{ column = ..., values = { label = number, ... } }. Default: no bias, or the fields that "
        "a summary gives.",
    )
    g: Annotated[Number, Field(ge=-LARGEST_VALUE, le=LARGEST_VALUE)] | None = Field(
        None, description="The strength of the bias: the ambient field is g * ambient. Default: 1."
    )


class ChainParameters(Settings):
    """The parameters that matter only where chains are simulated."""

    burn_in: Annotated[Integer, Field(ge=0, le=MAX_STEPS)] | None = Field(
        None,
        description="How many flips a simulated chain attempts before it is measured, each at a "
        f"random node. Default: {BURN_IN_SWEEPS:,} times the number of nodes.",
    )
    steps: Annotated[Integer, Field(ge=1, le=MAX_STEPS)] | None = Field(
        None,
        description="How many attempted flips a simulated chain is measured over, after burn_in. "
        f"Default: {MEASURED_SWEEPS} times the number of nodes.",
    )
    dynamics: Dynamics | None = Field(
        "metropolis",
        description="The rule by which a simulated chain accepts a flip: metropolis or glauber. "
        "Both have the same equilibrium.",
        exclude_if=lambda value: value == "metropolis",  # The default is no part of a cell's id.
    )


class SystemParameters(ChainParameters, _ModelParameters):
    """The parameters of both classes. Those of the model come first in tables."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.check_temperature()
        return self

    def check_temperature(self) -> None:
        if self.beta is None and self.beta_factor is None:
            raise SettingError("beta_factor", "missing. Add `beta_factor = ...` or `beta = ...`.")
        if self.beta is not None and self.beta_factor is not None:
            raise SettingError("beta", "sets the temperature, as beta_factor does. Keep one.")

    def resolved_system(self, network: Network) -> dict[str, Any]:
        """Check the network, and return the values of the parameters that depend on it."""
        check_network(network)
        ambient, nodes = self.ambient, len(network.ids)
        if network.summary:
            if self.beta_factor and not lambda_max_of_summary(network):
                raise SettingError(
                    "beta_factor",
                    f"needs the network's lambda_max, which summary {network.name!r} lacks and its "
                    "couplings cannot tell. Add `lambda_max` to it, or give an absolute `beta`.",
                )
            if ambient is None and "field" in network.attributes.column_names:
                ambient = NodeValues(column="field")
        if self.g and ambient is None:
            raise SettingError("g", "has nothing to scale. Add `ambient`, a node column.")
        g = 1.0 if self.g is None else self.g
        return {
            "ambient": ambient,
            "g": None if ambient is None else g,
            "burn_in": BURN_IN_SWEEPS * nodes if self.burn_in is None else self.burn_in,
            "steps": self.steps or MEASURED_SWEEPS * nodes,
        }


@once_per_plan
def check_network(network: Network) -> None:
    """Raise SettingError unless the Ising model can run on the network."""
    key = f"graphs.{network.name}"
    if network.edges.directed:
        raise SettingError(
            f"{key}.directed",
            "the graph is directed, and Ising couplings act both ways. "
            "Set `directed = false` to ignore the directions.",
        )
    weights = network.weights
    if weights is not None and not (weights.min() >= 0 and 0 < weights.max() <= LARGEST_VALUE):
        raise SettingError(
            f"{key}.weight", f"couplings should lie in [0, {LARGEST_VALUE:g}], and not all be 0."
        )
    with blaming(key):
        check_memory(BYTES_PER_NODE * len(network.ids), "one worker", "Use a smaller graph.")


def require_blocks(network: Network, who: str) -> None:
    """Raise SettingError unless the network has blocks. The message says `who` needs them."""
    if not network.block_rule:
        raise SettingError(
            f"graphs.{network.name}.blocks",
            f'{who} needs blocks. Name node columns, or use "leiden".',
        )
