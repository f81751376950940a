"""The parameters of `cascade.block`: its own, and those of its models and methods."""

from types import SimpleNamespace
from typing import Annotated, Any

from pydantic import Field, create_model

from sweep.task import (
    Integer,
    Network,
    NodeWorth,
    Number,
    Selection,
    SettingError,
    Settings,
    ShownColumns,
    selected_nodes,
    shown_columns,
    some_selected_nodes,
)
from sweep_tasks.cascade.block.methods.registry import METHODS
from sweep_tasks.cascade.models.campaign import plan_campaign
from sweep_tasks.cascade.models.model import CellParameters
from sweep_tasks.cascade.models.problem import CAMPAIGN_FIELDS, MODEL_FIELDS, fields_of
from sweep_tasks.cascade.models.registry import MODELS
from sweep_tasks.cascade.objectives import cost
from sweep_tasks.cascade.objectives.cost import DEFAULT_FRACTION, Budget, PlannedBudget
from sweep_tasks.hedging import HedgeParameters


class _ProblemParameters(Settings):
    max_blocked: Annotated[Integer, Field(ge=1, le=2**31)] | None = Field(
        None,
        description="The most nodes that may be blocked. Default: no limit if `max_cost` is given. "
        f"Otherwise the size of `current`, or else {DEFAULT_FRACTION:.1%} of the nodes.",
    )
    eligible: Selection | None = Field(
        None, description="The nodes that may be blocked, as ids or a filter. Default: all."
    )
    costs: str | None = Field(
        None,
        description="What it costs to block each node: a node column of numbers above 0, or "
        '"degree". Default: each costs 1.',
    )
    max_cost: Annotated[Number, Field(gt=0)] | None = Field(
        None, description="With `costs`: the budget, in their units. Default: no limit on cost."
    )
    active: Selection | None = Field(
        None,
        description="The nodes that the outbreak starts from, as ids or a filter. They count, and "
        "cannot be blocked. Default: one node drawn evenly from all, which infects nobody and does "
        "not count if it is blocked.",
    )
    value: NodeWorth = Field(
        None,
        description="The harm of each node's infection: a numeric node column, or ids or a filter "
        "for nodes that count 1 each. `spread` is then the harm done. Default: 1 for everyone.",
    )


class _AnswerParameters(Settings):
    current: Selection | None = Field(
        None,
        description="The nodes that would be blocked today, as ids or a filter. They are scored "
        "beside a plan of the same size, in the table baselines. Default: none.",
    )
    show: ShownColumns | None = Field(
        None, description="The node columns to copy into the table roster. Default: none."
    )
    simulations: Annotated[Integer, Field(ge=1, le=100_000_000)] | None = Field(
        None,
        description="The outbreaks that score each replicate. They are the same for all methods, "
        "and no search has seen them. Default: as many as take a second or two.",
    )
    front_points: Annotated[Integer, Field(ge=2, le=100_000)] = Field(
        200, description="A front with more sets is thinned to this many."
    )


_PROBLEM_FIELDS: dict[str, Any] = MODEL_FIELDS | fields_of(_ProblemParameters)
_PROBLEM_FIELDS["rounds"] = CAMPAIGN_FIELDS["rounds"]
# Cells on one graph that agree in these face the same problem, so they can be compared.
PROBLEM_PARAMETERS = tuple(_PROBLEM_FIELDS)
# A plan can be made without knowing these.
UNKNOWNS = (*MODEL_FIELDS, "rounds")

BlockParameters = create_model(
    "BlockParameters",
    __base__=Settings,
    **_PROBLEM_FIELDS,
    **METHODS.fields(
        None,
        "How the nodes are chosen. Default: swaps, if the model allows it, as all built-in do.",
    ),
    **fields_of(_AnswerParameters, HedgeParameters),
)


def plan_budget(network: Network, given: CellParameters) -> PlannedBudget:
    """Return the budget that a cell's resolved parameters set. Its seeds are the blocked nodes."""
    same = {name: getattr(given, name) for name in ("eligible", "active", "costs", "max_cost")}
    limits = SimpleNamespace(max_seeds=given.max_blocked, max_seed_fraction=None, **same)
    return cost.plan_budget(network, limits)


def _default_limit(given: CellParameters, network: Network) -> int | None:
    if given.max_cost:
        return None
    current = len(selected_nodes(network, given.current, "current")) if given.current else 0
    return current or max(1, cost.max_seeds(len(network.ids), DEFAULT_FRACTION))


def _check_budget(given: CellParameters, network: Network) -> None:
    if given.max_cost and not given.costs:
        raise SettingError("max_cost", "needs `costs`, a node column.")
    if not (budget := plan_budget(network, given)).most_seeds:
        assert budget.costs is not None
        candidates = budget.candidates.value if budget.candidates else None
        cheapest = Budget(budget.costs.value, budget.limit, candidates).cheapest()
        raise SettingError(
            "max_cost", f"allows {budget.limit:g}, and the cheapest node costs {cheapest:g}."
        )


def resolve(given: CellParameters, network: Network) -> CellParameters:
    """Check a cell's parameters, fill in defaults, and set those without effect to None."""
    default_method = "swaps" if MODELS[given.model].transmission else "adaptive-degree"
    defaults = {
        "method": given.method or default_method,
        "max_blocked": given.max_blocked or _default_limit(given, network),
    }
    given = given.model_copy(update=defaults)
    # These are called so that a wrong id or column stops the run at once. An `active` that matches
    # nobody would silently become a random source.
    if given.active:
        some_selected_nodes(network, given.active, "active")
    if given.current:
        selected_nodes(network, given.current, "current")
    if given.show:
        shown_columns(network, given.show, "show")
    plan_campaign(network, given)
    _check_budget(given, network)
    changes = MODELS.resolve(given.model, given, network)
    return given.model_copy(update=changes | METHODS.resolve(given.method, given, network))
