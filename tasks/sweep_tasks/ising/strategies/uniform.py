"""The same field for everyone. Every markup is a gain over this."""

from sweep.task import Settings, Step
from sweep_tasks.ising.strategies.common.controls import plan_uniform
from sweep_tasks.ising.strategies.common.strategy import Problem, Strategy


def plan(problem: Problem[Settings]) -> Step:
    return plan_uniform(problem.system)


STRATEGY = Strategy(
    name="uniform",
    description="Spreads the budget evenly over all nodes.",
    plan=plan,
    is_baseline=True,
)
