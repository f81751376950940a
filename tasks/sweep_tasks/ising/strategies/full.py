"""Target each node by its susceptibility, from mean field on the whole graph (Table 1)."""

from sweep.task import Settings, Step
from sweep_tasks.ising.strategies.common.gradient import plan_gradient
from sweep_tasks.ising.strategies.common.strategy import Problem, Strategy


def plan(problem: Problem[Settings]) -> Step:
    return plan_gradient(problem.system, problem.system.structure.graph)


STRATEGY = Strategy(
    name="full",
    description="Spends in proportion to each node's mean-field susceptibility at zero budget.",
    plan=plan,
    trusts_mean_field=True,
    by_node=True,
)
