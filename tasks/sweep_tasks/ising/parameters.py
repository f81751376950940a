"""The parameters of `ising.control`."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from sweep.task import (
    FunctionOptions,
    Integer,
    Network,
    Number,
    SettingError,
    Settings,
    blaming,
    check_memory,
    choice_or_function,
)
from sweep_tasks.ising.ambient import LARGEST_VALUE, Ambient
from sweep_tasks.ising.population import Start
from sweep_tasks.ising.strategies import OWN_STRATEGY, STRATEGIES

# In attempted flips per node. The Bratislava network needs up to 1,000 to leave a weak state.
BURN_IN_SWEEPS = 2000
MEASURED_SWEEPS = 200
MAX_STEPS = 10**13
_BYTES_PER_NODE = 600  # Sixteen lanes of mean field.

_Coldness = Annotated[Number, Field(gt=0, le=LARGEST_VALUE)]


class ControlParameters(Settings):
    beta_factor: _Coldness | None = Field(
        None, description="Inverse temperature in multiples of beta_c = 1 / lambda_max."
    )
    beta: _Coldness | None = Field(
        None, description="Inverse temperature. Give this or beta_factor."
    )
    ambient: Ambient | None = Field(
        None,
        description="Each node's own bias: the name of a numeric node column, or "
        "{ column = ..., values = { label = number, ... } }.",
    )
    g: Annotated[Number, Field(ge=-LARGEST_VALUE, le=LARGEST_VALUE)] | None = Field(
        None, description="The ambient field is g * ambient. Default: 1."
    )
    budget: Annotated[Number, Field(ge=0, le=1e15)] = Field(
        description="H, the sum of the control field over all nodes."
    )
    strategy: Annotated[str, choice_or_function(STRATEGIES)] = Field(
        "full",
        description=f"How to spend the budget: {', '.join(STRATEGIES)}, or file.py:function.",
    )
    options: FunctionOptions | None = Field(None, description="Keywords for your own strategy.")
    threshold: Annotated[Number, Field(gt=0)] | None = Field(
        None,
        description="hesitant targets the nodes where |g * ambient| is below this. "
        "Default: the blocks with the smallest |ambient|.",
    )
    survey_fraction: Annotated[Number, Field(gt=0, le=1)] | None = Field(
        1.0, description="The share of each block that snapshot asks."
    )
    start: Start = Field(
        "positive", description="The first state of the spins: positive, negative or random."
    )
    burn_in: Annotated[Integer, Field(ge=0, le=MAX_STEPS)] | None = Field(
        None, description=f"Attempted flips before measuring. Default: {BURN_IN_SWEEPS:,} per node."
    )
    steps: Annotated[Integer, Field(ge=1, le=MAX_STEPS)] | None = Field(
        None, description=f"Attempted flips that are measured. Default: {MEASURED_SWEEPS} per node."
    )
    max_node_rows: Annotated[Integer, Field(ge=0, le=2**32)] = Field(
        50_000, description="The most nodes per cell in node_controls, the most targeted first."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.beta is None and self.beta_factor is None:
            raise SettingError("beta_factor", "missing. Add `beta_factor = ...` or `beta = ...`.")
        if self.beta is not None and self.beta_factor is not None:
            raise SettingError("beta", "sets the temperature, as beta_factor does. Keep one.")
        if self.g and self.ambient is None:
            raise SettingError("g", "has nothing to scale. Add `ambient`, a node column.")
        return self


def resolve(given: ControlParameters, network: Network) -> ControlParameters:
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
        check_memory(_BYTES_PER_NODE * len(network.ids), "one worker", "Use a smaller graph.")
    strategy = STRATEGIES.get(given.strategy, OWN_STRATEGY)
    by_blocks = strategy.needs_blocks or (given.strategy == "hesitant" and given.threshold is None)
    if by_blocks and not network.block_rule:
        raise SettingError(
            f"{key}.blocks",
            f'strategy {given.strategy!r} needs blocks. Name node columns, or use "leiden".',
        )
    nodes = len(network.ids)
    changes: dict[str, Any] = {
        name: None
        for other in [*STRATEGIES.values(), OWN_STRATEGY]
        for name in other.own_parameters
        if name not in strategy.own_parameters
    }
    changes["g"] = None if given.ambient is None else 1.0 if given.g is None else given.g
    changes["burn_in"] = BURN_IN_SWEEPS * nodes if given.burn_in is None else given.burn_in
    changes["steps"] = given.steps or MEASURED_SWEEPS * nodes
    return given.model_copy(update=changes)
