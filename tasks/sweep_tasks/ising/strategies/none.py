"""No control at all, to show what opinion does by itself."""

from sweep.task import Settings, Step
from sweep_tasks.ising.strategies.common.controls import plan_uniform
from sweep_tasks.ising.strategies.common.strategy import Problem, Strategy


def plan(problem: Problem[Settings]) -> Step:
    return plan_uniform(problem.system)


STRATEGY = Strategy(
    name="none",
    description="Spends nothing.",
    plan=plan,
    spends=False,
    is_baseline=True,
)
