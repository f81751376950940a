"""The uncertainty of a fit as scenarios, each of which gives `ising.control` a system.

One is the estimate. In each of the others, one coefficient is at an end of its 95% interval, and
the rest are at their likeliest values given that.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sweep.task import Cell, SettingError, UserError, step, suggestion, validate
from sweep_tasks.ising.fit.survey import (
    FieldColumns,
    FieldParameters,
    Fit,
    parameter_names,
    plan_fit,
    survey_arguments,
    with_constant,
)
from sweep_tasks.ising.system.system import Fitted
from sweep_tasks.numerics.arrays import Floats

ESTIMATE = "estimate"
ERRORS_TO_END = 1.959964
# At beta = 0 no campaign does anything, so the interval is cut off at this share of the estimate.
_LEAST_SHARE_OF_BETA = 0.1


def _moves(fields: FieldColumns | None) -> dict[str, tuple[int, int]]:
    """Return, by a scenario's name, the coefficient that it moves and the direction."""
    return {ESTIMATE: (0, 0)} | {
        f"{end} {name}": (position, direction)
        for position, name in enumerate(parameter_names(fields))
        for end, direction in (("low", -1), ("high", 1))
    }


def implied_axes(params: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Return what a config's [params] add to [uncertain]."""
    if params.get("observed") is None:
        return {}
    try:
        fields = validate(FieldParameters, {"fields": params.get("fields")}).fields
    except UserError:  # The check of the whole cell will name the mistake.
        return {}
    return {"fitted": [*_moves(fields)]}


def check_name(name: str, fields: FieldColumns | None) -> None:
    if name not in (known := _moves(fields)):
        raise SettingError("fitted", f"{name!r} is not known. {suggestion(name, known)}")


def _coefficients(fit: Fit, position: int, direction: int) -> Floats:
    best, covariance = fit["coefficients"], fit["covariance"]
    if covariance is None or best[0] <= 0:
        found = "cannot tell how far" if covariance is None else "shows no sign that"
        raise UserError(
            f"the survey {found} people follow their friends, as the task ising.fit will show. "
            "Remove `observed`, and list plausible values of beta_factor under [uncertain]."
        )
    move = (
        direction * ERRORS_TO_END * covariance[position] / np.sqrt(covariance[position, position])
    )
    room = (1 - _LEAST_SHARE_OF_BETA) * best[0]
    return best + move * room / max(room, -move[0])


@step("ising.fitted_beta")
def fitted_beta(*, fit: Fit, position: int, direction: int) -> float:
    """Return a scenario's beta."""
    return float(_coefficients(fit, position, direction)[0])


@step("ising.fitted_field", stored=False)
def fitted_field(*, fit: Fit, position: int, direction: int, columns: Floats) -> Floats:
    """Return a scenario's ambient field on each node."""
    coefficients = _coefficients(fit, position, direction)
    return with_constant(columns) @ coefficients[1:] / coefficients[0]


def plan_fitted(cell: Cell[Any]) -> Fitted:
    """Plan the system that the cell's parameter `fitted` names."""
    given = cell.parameters
    position, direction = _moves(given.fields)[given.fitted]
    fit = plan_fit(cell.network, given, cell.random_seed)
    common = {"fit": fit, "position": position, "direction": direction}
    columns = survey_arguments(cell.network, given)["columns"]
    return Fitted(fitted_beta(**common), fitted_field(columns=columns, **common))
