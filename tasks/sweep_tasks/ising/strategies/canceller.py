"""Push back against the ambient field wherever it is negative (Table 1)."""

import numpy as np

from sweep.task import Settings, Step, step
from sweep_tasks.ising.solvers.population import Population
from sweep_tasks.ising.strategies.common.controls import Control, in_proportion, undefined
from sweep_tasks.ising.strategies.common.strategy import Problem, Strategy


@step("ising.canceller", version=2)
def canceller(*, population: Population, g: float) -> Control:
    """Return a control in proportion to max(-g * ambient, 0)."""
    blocks = population.blocks
    opposing = np.maximum(-g * blocks.by_node(population.ambient), 0) + 0.0  # Turns -0.0 into 0.0.
    if not opposing.any():
        return undefined("no node's ambient field is negative")
    return in_proportion(blocks.field(opposing), blocks)


def plan(problem: Problem[Settings]) -> Step:
    return canceller(population=problem.system.structure.population, g=problem.system.g)


STRATEGY = Strategy(
    name="canceller",
    description="Spends in proportion to the negative part of the ambient field.",
    plan=plan,
)
