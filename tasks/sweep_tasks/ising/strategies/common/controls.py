"""The result of a strategy's step, and the ways to make one."""

from functools import reduce
from typing import TypedDict

import numpy as np

from sweep.task import Step, step
from sweep_tasks.ising.solvers.population import Blocks, Field, Population
from sweep_tasks.ising.system.system import System


class Control(TypedDict):
    """How a budget is spread."""

    # The field per unit of budget, which sums to 1 over people. None if there is no such control.
    share: Field | None
    converged: bool  # False if a solver behind it ran out of iterations.
    note: str | None  # For the column `note` of the table `markup`.


# For a replicate that `target_se` turned out not to need.
NOT_NEEDED = Control(share=None, converged=True, note=None)


def share_of(control: Control) -> Field | None:
    """Return the control's share as a `Field`. The store gives it back as a plain list."""
    return Field(*control["share"]) if control["share"] else None


def in_proportion(weights: Field, blocks: Blocks, converged: bool = True) -> Control:
    """Return the control that gives each person a field in proportion to their weight."""
    share = Field(weights.values / blocks.total(weights), weights.by_node)
    return Control(share=share, converged=converged, note=None)


def evenly(population: Population, note: str | None = None) -> Control:
    """Return the control that gives everyone who is eligible the same field."""
    everyone = Field(np.ones(len(population.blocks.sizes)), by_node=False)
    control = in_proportion(population.eligible or everyone, population.blocks)
    control["note"] = note
    return control


def undefined(reason: str) -> Control:
    """Return the result of a strategy that finds nobody to target. Its cell has null results."""
    return Control(share=None, converged=True, note=f"undefined: {reason}")


@step("ising.uniform", version=2)
def uniform(*, population: Population) -> Control:
    """Return the even control, which every markup is measured against."""
    return evenly(population)


def plan_uniform(system: System) -> Step:
    return uniform(population=system.structure.population)


@step("ising.mean_control", version=2)
def mean_control(*, population: Population, controls: list[Control]) -> Control:
    """Return the average of those controls that are defined."""
    shares = [share for control in controls if (share := share_of(control))]
    if not shares:
        return controls[0]
    controls = [control for control in controls if control["share"]]
    total = reduce(population.blocks.add, shares)
    return Control(
        share=Field(total.values / len(shares), total.by_node),
        converged=all(control["converged"] for control in controls),
        note=next((control["note"] for control in controls if control["note"]), None),
    )
