"""The parameters of `ising.control`. Those of a single strategy are in that strategy's file."""

from typing import Annotated, Any, Self

from pydantic import Field, create_model, model_validator

from sweep.task import Integer, Network, NodeWorth, Number, Selection, SettingError, ShownColumns
from sweep_tasks.hedging import HedgeParameters
from sweep_tasks.ising.control.settling import ENOUGH_CHAINS
from sweep_tasks.ising.fit import scenarios, survey
from sweep_tasks.ising.strategies.registry import STRATEGIES, default_strategy
from sweep_tasks.ising.system.node_values import GivenStart, NodeValues
from sweep_tasks.ising.system.system_parameters import SystemParameters, require_blocks

MAX_REPLICATES = 256


class _WithBudget(SystemParameters):
    budget: Annotated[Number, Field(ge=0, le=1e15)] = Field(
        description="H, the control field summed over all nodes. A field of 1 pulls a node towards "
        "+1 as strongly as one neighbour who holds that opinion."
    )


_STRATEGY_FIELDS = STRATEGIES.fields(
    None, "How to spend the budget. Default: full, or block for a summary."
)
# In tables, a user's function is followed by its options.
_FIRST_COLUMNS: dict[str, Any] = dict.fromkeys(["strategy", "options"])
_WithStrategy: Any = create_model(
    "_WithStrategy", __base__=_WithBudget, **_FIRST_COLUMNS | _STRATEGY_FIELDS
)


class _WithCampaign(_WithStrategy):
    start: GivenStart = Field(
        None,
        description="The opinions that a chain starts from. Default: observed if there is a "
        "survey, leaning if there is an ambient field, and otherwise positive.\n"
        "observed: Each person's answer. Those who gave none toss a coin.\n"
        "leaning: The sign of each node's g * ambient, or of its ambient where g is 0. A node "
        "whose ambient is 0 tosses a coin.\n"
        "positive, negative, random: All +1, all -1, or a coin toss each.\n"
        "{ label = number, ... }: Drawn with this mean opinion, from -1 to 1, in each block.\n"
        "{ column = ... }: Drawn with the mean that a node column gives, written as ambient is.",
    )
    target_se: Annotated[Number, Field(gt=0)] | None = Field(
        None,
        description="Add replicates until markup_se, the standard error of the gain over uniform, "
        f"is at most this. A cell then starts with at least {ENOUGH_CHAINS}, if max_replicates "
        "allows. Default: run `replicates` and no more.",
    )
    max_replicates: Annotated[Integer, Field(ge=2, le=10_000)] | None = Field(
        None,
        description="target_se adds no replicates beyond this many. The config's `replicates` "
        f"always run. Default: {MAX_REPLICATES}.",
    )
    trace_points: Annotated[Integer, Field(ge=2, le=100_000)] | None = Field(
        None,
        description="Record each chain's magnetisation at this many evenly spaced times, in the "
        "table traces. Default: record none.",
    )
    max_node_rows: Annotated[Integer, Field(ge=0, le=2**32)] = Field(
        50_000,
        description="The most rows that a cell has in the table node_controls. The most targeted "
        "nodes are kept.",
    )
    eligible: Selection | None = Field(
        None,
        description="Whom the campaign can reach: a list of ids, or a filter such as { age = "
        "{ min = 18 } }. Every strategy, uniform too, spends only on them. Default: everyone.",
    )
    value: NodeWorth = Field(
        None,
        description="Whose opinion counts: a numeric node column, or a selection of nodes that "
        "count 1 each. The magnetisation is the mean weighted by it. Default: all count alike.",
    )
    show: ShownColumns | None = Field(
        None, description='Node columns to copy into node_controls, such as ["name", "phone"].'
    )
    observed: NodeValues | None = Field(
        None,
        description=f"{survey.OBSERVED} Beta and the ambient field are then fitted to it, as "
        "ising.fit does. Default: give them yourself.",
    )


class ControlParameters(HedgeParameters, survey.FieldParameters, _WithCampaign):
    fitted: str | None = Field(
        None,
        description='With `observed`, which values of the fit hold: "estimate", or an end of an '
        'interval, such as "low beta" or "high constant". Default: each of these is a scenario.',
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.observed is None:
            if self.fields:
                raise SettingError("fields", "explain a survey. Add `observed`, a node column.")
            self.check_temperature()
        for name in ("beta", "beta_factor", "ambient", "g") if self.observed else ():
            if getattr(self, name) is not None:
                raise SettingError(name, "is fitted to `observed`. Remove one of the two.")
        return self


def _check_needs(name: str, network: Network) -> None:
    """Raise SettingError if the network lacks what the strategy declares that it needs."""
    strategy = STRATEGIES[name]
    if strategy.needs_blocks:
        require_blocks(network, f"strategy {name!r}")
    if strategy.by_node and network.summary:
        usable = ", ".join(other.name for other in STRATEGIES.values() if not other.by_node)
        raise SettingError(
            "strategy",
            f"{name!r} needs a network, and {network.name!r} is a summary. Use {usable}.",
        )


def resolve(given: ControlParameters, network: Network) -> ControlParameters:
    """Return the parameters with their defaults filled in, and None for those without effect."""
    changes = given.resolved_system(network)
    name = changes["strategy"] = given.strategy or default_strategy(network)
    _check_needs(name, network)
    changes |= STRATEGIES.resolve(name, given, network)
    if given.start == "leaning" and not changes["ambient"]:
        raise SettingError("start", "leaning needs `ambient`, a node column.")
    if given.start == "observed" and not given.observed:
        raise SettingError("start", "observed needs `observed`, a node column.")
    default_start = (
        "observed" if given.observed else "leaning" if changes["ambient"] else "positive"
    )
    changes["start"] = given.start or default_start
    changes["fitted"] = (given.fitted or scenarios.ESTIMATE) if given.observed else None
    if given.observed:
        scenarios.check_name(changes["fitted"], given.fields)
    if given.show and network.summary:
        raise SettingError("show", f"needs people, and {network.name!r} is a summary.")
    most = given.max_replicates or MAX_REPLICATES
    changes["max_replicates"] = most if given.target_se else None
    return given.model_copy(update=changes)
