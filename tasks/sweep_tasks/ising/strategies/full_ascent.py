"""Optimise a field for each node, by mean field on the whole graph (Algorithm 2)."""

from sweep.task import Settings, Step
from sweep_tasks.ising.strategies.common.ascent import plan_ascent
from sweep_tasks.ising.strategies.common.strategy import Problem, Strategy


def plan(problem: Problem[Settings]) -> Step:
    return plan_ascent(problem.system, problem.system.structure.graph, problem.budget)


STRATEGY = Strategy(
    name="full-ascent",
    description="Finds a field for each node by gradient ascent on the mean-field magnetisation.",
    plan=plan,
    trusts_mean_field=True,
    by_node=True,
)
