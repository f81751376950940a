"""The parameters of `cascade.front`: its own, and those of its models, objectives and methods."""

from typing import Annotated, Any

from pydantic import Field, create_model

from sweep.task import Integer, Network, SettingError, Settings
from sweep_tasks.cascade.methods.common.parameters import check_fits_in_memory
from sweep_tasks.cascade.methods.common.within_budget import SMALLER_BUDGETS
from sweep_tasks.cascade.methods.registry import METHODS
from sweep_tasks.cascade.models.model import CellParameters
from sweep_tasks.cascade.models.problem import MODEL_FIELDS
from sweep_tasks.cascade.models.registry import MODELS
from sweep_tasks.cascade.objectives.cost import plan_budget
from sweep_tasks.cascade.objectives.registry import OBJECTIVES


class _ScoringParameters(Settings):
    simulations: Annotated[Integer, Field(ge=1, le=100_000)] = Field(
        1024,
        description="The cascades that score each replicate's fronts. They are the same for all "
        "methods, and no search has seen them.",
    )
    front_points: Annotated[Integer, Field(ge=2, le=100_000)] = Field(
        1000, description="A front with more seed sets is thinned to this many before it is scored."
    )


_GROUPS: list[type[Settings]] = [*(each.parameters for each in OBJECTIVES), _ScoringParameters]
_PROBLEM_FIELDS: dict[str, Any] = MODEL_FIELDS | {
    name: (field.annotation, field)
    for parameters in _GROUPS
    for name, field in parameters.model_fields.items()
}
# Cells on one graph that agree in these look for the same front, so they can be compared.
PROBLEM_PARAMETERS = tuple(_PROBLEM_FIELDS)

# The order of the tables' columns, by topic. A parameter that is not listed comes after these.
_COLUMN_ORDER = (
    *("model", "p", "method", "options"),
    *("max_seed_fraction", "costs", "max_cost", "fair", "simulations", "front_points"),
    *("fitness", "samples", "confidence"),
    *("scale", "centrality", "partition", "upscaling", "export_graph"),
    *("population", "generations", "refinements"),
)
_FIELDS = _PROBLEM_FIELDS | METHODS.fields("greedy", "How the seeds are chosen.")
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


def resolve(given: CellParameters, network: Network) -> CellParameters:
    """Check a cell's parameters, fill in defaults, and set those without effect to None."""
    _check_model_suits_method(given)
    for objective in OBJECTIVES:
        objective.check(given, network)
    changes = MODELS.resolve(given.model, given, network)
    changes |= METHODS.resolve(given.method, given, network)
    found_sets = plan_budget(network, given).most_seeds + (SMALLER_BUDGETS if given.costs else 0)
    scored_sets = min(found_sets, given.front_points)
    scoring_bytes = 20 * scored_sets * given.simulations + 512 * len(network.ids)
    check_fits_in_memory("simulations", scoring_bytes, network)
    return given.model_copy(update=changes)
