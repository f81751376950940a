"""Optimise a field for each block, from the couplings between blocks (Algorithm 2)."""

from sweep.task import Settings, Step
from sweep_tasks.ising.strategies.common.ascent import plan_ascent
from sweep_tasks.ising.strategies.common.strategy import Problem, Strategy


def plan(problem: Problem[Settings]) -> Step:
    return plan_ascent(problem.system, problem.system.structure.block_coupling, problem.budget)


STRATEGY = Strategy(
    name="block-ascent",
    description="Finds a field for each block by gradient ascent on the mean-field magnetisation.",
    plan=plan,
    trusts_mean_field=True,
    needs_blocks=True,
    uses_couplings=True,
)
