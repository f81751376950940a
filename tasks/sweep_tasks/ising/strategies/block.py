"""Target each block by its susceptibility, from the couplings between blocks (Table 1)."""

from sweep.task import Settings, Step
from sweep_tasks.ising.strategies.common.gradient import plan_gradient
from sweep_tasks.ising.strategies.common.strategy import Problem, Strategy


def plan(problem: Problem[Settings]) -> Step:
    return plan_gradient(problem.system, problem.system.structure.block_coupling)


STRATEGY = Strategy(
    name="block",
    description="Spends in proportion to each block's mean-field susceptibility at zero budget.",
    plan=plan,
    trusts_mean_field=True,
    needs_blocks=True,
    uses_couplings=True,
)
