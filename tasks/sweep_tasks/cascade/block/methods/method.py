"""What a way to choose blocked nodes declares, and what it is given to plan with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sweep.task import Cell, Step
from sweep_tasks.cascade.block.methods.blocking import Blocking
from sweep_tasks.cascade.models.problem import Problem
from sweep_tasks.cascade.objectives.cost import PlannedBudget
from sweep_tasks.choices import Choice
from sweep_tasks.numerics.arrays import Nodes


class Posed(NamedTuple):
    """One replicate of a cell."""

    cell: Cell[Any]
    problem: Problem
    budget: PlannedBudget
    seed: list[int]  # For the method's own random numbers.


@dataclass(frozen=True, kw_only=True)
class Method(Choice):
    """A way to choose whom to block.

    Attributes:
        plan: Returns the step that gives a `Found`, within the budget. Its last set is the plan.
        search: For a method that works on sampled outbreaks. It takes a `Blocking`, which may weigh
            several scenarios, and returns the plan's nodes in order of rank.
    """

    plan: Callable[[Posed], Step]
    search: Callable[[Blocking, np.random.Generator], Nodes] | None = None
