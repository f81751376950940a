"""The parameters of `ising.control`."""

from typing import Annotated, Any

from pydantic import Field

from sweep.task import FunctionOptions, Integer, Network, Number, SettingError, choice_or_function
from sweep_tasks.ising.strategies.registry import OWN_STRATEGY, STRATEGIES
from sweep_tasks.ising.system.node_values import GivenStart
from sweep_tasks.ising.system.system_parameters import SystemParameters, require_blocks

MAX_REPLICATES = 256


class ControlParameters(SystemParameters):
    budget: Annotated[Number, Field(ge=0, le=1e15)] = Field(
        description="H, the sum of the control field over all nodes."
    )
    strategy: Annotated[str, choice_or_function(STRATEGIES)] | None = Field(
        None,
        description=f"How to spend the budget: {', '.join(STRATEGIES)}, or file.py:function. "
        "Default: full; for a summary, block.",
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
    start: GivenStart = Field(
        None,
        description="The first opinions: leaning (the sign of each person's ambient field), "
        "positive, negative, random, or drawn with the magnetisations { block = number, ... } or "
        "{ column = ... }. Default: leaning if there is an ambient field, and else positive.",
    )
    target_se: Annotated[Number, Field(gt=0)] | None = Field(
        None, description="Add replicates until markup_se is at most this."
    )
    max_replicates: Annotated[Integer, Field(ge=2, le=10_000)] | None = Field(
        None, description=f"For target_se. Default: {MAX_REPLICATES}. `replicates` always run."
    )
    trace_points: Annotated[Integer, Field(ge=2, le=100_000)] | None = Field(
        None, description="Record each chain's magnetisation at this many even times, in traces."
    )
    max_node_rows: Annotated[Integer, Field(ge=0, le=2**32)] = Field(
        50_000, description="The most nodes per cell in node_controls, the most targeted first."
    )


def resolve(given: ControlParameters, network: Network) -> ControlParameters:
    changes: dict[str, Any] = given.resolved_system(network)
    name = changes["strategy"] = given.strategy or ("block" if network.summary else "full")
    strategy = STRATEGIES.get(name, OWN_STRATEGY)
    if strategy.needs_blocks or (name == "hesitant" and given.threshold is None):
        require_blocks(network, f"strategy {name!r}")
    if strategy.by_node and network.summary:
        coarse = ", ".join(name for name, each in STRATEGIES.items() if not each.by_node)
        raise SettingError(
            "strategy",
            f"{name!r} needs a network, and {network.name!r} is a summary. Use {coarse}.",
        )
    if name == "block-optimal" and network.weights is not None:
        raise SettingError(
            "strategy",
            f"block-optimal draws graphs without weights, and {network.name!r} has them.",
        )
    changes["start"] = given.start or ("leaning" if changes["ambient"] else "positive")
    if given.start == "leaning" and not changes["ambient"]:
        raise SettingError("start", "leaning needs `ambient`, a node column.")
    changes["max_replicates"] = given.target_se and (given.max_replicates or MAX_REPLICATES)
    for other in [*STRATEGIES.values(), OWN_STRATEGY]:
        changes |= dict.fromkeys(set(other.own_parameters) - set(strategy.own_parameters))
    return given.model_copy(update=changes)
