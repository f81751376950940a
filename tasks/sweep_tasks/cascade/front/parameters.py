"""The parameters of `cascade.front`: its own, and those of its models, objectives and methods."""

from typing import Annotated, Any

from pydantic import Field, create_model

from sweep.task import (
    Integer,
    Network,
    Selection,
    SettingError,
    Settings,
    ShownColumns,
    selected_nodes,
    shown_columns,
)
from sweep_tasks.cascade.methods.common.parameters import check_fits_in_memory
from sweep_tasks.cascade.methods.common.within_budget import SMALLER_BUDGETS
from sweep_tasks.cascade.methods.registry import METHODS
from sweep_tasks.cascade.models.campaign import plan_campaign
from sweep_tasks.cascade.models.model import CellParameters
from sweep_tasks.cascade.models.problem import CAMPAIGN_FIELDS, MODEL_FIELDS, fields_of
from sweep_tasks.cascade.models.registry import MODELS
from sweep_tasks.cascade.models.simulation.precision import FEWEST_SIMULATIONS, RELATIVE_ERROR
from sweep_tasks.cascade.objectives.cost import DEFAULT_FRACTION, plan_budget
from sweep_tasks.cascade.objectives.registry import OBJECTIVES
from sweep_tasks.hedging import HedgeParameters


class _ScoringParameters(Settings):
    simulations: Annotated[Integer, Field(ge=1, le=100_000)] | None = Field(
        None,
        description="The cascades that score each replicate's fronts. They are the same for all "
        "methods, and no search has seen them. Default: enough for a standard error of "
        f"{RELATIVE_ERROR:.0%} of the plan's spread.",
    )
    front_points: Annotated[Integer, Field(ge=2, le=100_000)] = Field(
        1000, description="A front with more seed sets is thinned to this many before it is scored."
    )


class _AnswerParameters(Settings):
    current: Selection | None = Field(
        None,
        description="The seeds in use today, as ids or a filter. They are scored beside a plan of "
        "the same size, in the table baselines. Default: none.",
    )
    show: ShownColumns | None = Field(
        None, description="The node columns to copy into the table roster. Default: none."
    )


_PROBLEM_FIELDS: dict[str, Any] = MODEL_FIELDS | CAMPAIGN_FIELDS
_PROBLEM_FIELDS |= fields_of(*(each.parameters for each in OBJECTIVES), _ScoringParameters)
# Cells on one graph that agree in these look for the same front, so they can be compared.
PROBLEM_PARAMETERS = tuple(_PROBLEM_FIELDS)
# A plan can be made without knowing these.
UNKNOWNS = (*MODEL_FIELDS, "rounds", "attendance")

# The order of the tables' columns, by topic. A parameter that is not listed comes after these.
_COLUMN_ORDER = (
    *("model", "p", "method", "options"),
    *("max_seed_fraction", "costs", "max_cost", "fair", "simulations", "front_points"),
    *("fitness", "samples", "confidence"),
    *("scale", "centrality", "partition", "upscaling", "export_graph"),
    *("population", "generations", "refinements"),
)
_FIELDS = _PROBLEM_FIELDS | fields_of(_AnswerParameters, HedgeParameters)
_FIELDS |= METHODS.fields(
    None, "How the seeds are chosen. Default: greedy, if the model allows it."
)
FrontParameters = create_model(
    "FrontParameters",
    __base__=Settings,
    **{name: _FIELDS[name] for name in [*_COLUMN_ORDER, *_FIELDS]},
)


def _check_model_suits_method(given: CellParameters) -> None:
    if METHODS[given.method].needs_reverse_sets and not MODELS[given.model].reverse_sets:
        usable = [name for name, method in METHODS.items() if not method.needs_reverse_sets]
        raise SettingError(
            "method",
            f"{given.method} works on reverse-reachable sets, and the model {given.model!r} has "
            f"none. Use one of: {', '.join(usable)}.",
        )


def _with_default_limit(given: CellParameters, network: Network) -> CellParameters:
    if given.max_seeds or given.max_seed_fraction:
        return given
    current = len(selected_nodes(network, given.current, "current")) if given.current else 0
    if current and not given.max_cost:
        return given.model_copy(update={"max_seeds": current})
    return given.model_copy(update={"max_seed_fraction": DEFAULT_FRACTION})


def rival_to_current(given: CellParameters, network: Network) -> CellParameters | None:
    """Return the parameters of a plan as large as `current` and no costlier, if any can be."""
    if not given.current or not len(nodes := selected_nodes(network, given.current, "current")):
        return None
    costs = plan_budget(network, given).costs
    limit = float(costs.value[nodes].sum()) if costs else None
    changes = {"max_seeds": len(nodes), "max_seed_fraction": None, "max_cost": limit}
    rival = given.model_copy(update=changes)
    return rival if plan_budget(network, rival).most_seeds else None


def resolve(given: CellParameters, network: Network) -> CellParameters:
    """Check a cell's parameters, fill in defaults, and set those without effect to None."""
    given = given.model_copy(update={"method": given.method or MODELS[given.model].default_method})
    given = _with_default_limit(given, network)
    _check_model_suits_method(given)
    # These are called so that a wrong id or column stops the run at once.
    plan_campaign(network, given)
    if given.show:
        shown_columns(network, given.show, "show")
    for objective in OBJECTIVES:
        objective.check(given, network)
    if rival := rival_to_current(given, network):
        METHODS.resolve(given.method, rival, network)
    changes = MODELS.resolve(given.model, given, network)
    changes |= METHODS.resolve(given.method, given, network)
    found_sets = plan_budget(network, given).most_seeds + (SMALLER_BUDGETS if given.costs else 0)
    sizes = min(found_sets, given.front_points) * (given.simulations or FEWEST_SIMULATIONS)
    check_fits_in_memory("simulations", 20 * sizes + 128 * len(network.ids), network)
    return given.model_copy(update=changes)
