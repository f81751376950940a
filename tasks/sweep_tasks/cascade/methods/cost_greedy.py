"""`cost-greedy`: greedy choice by gain per cost."""

from sweep_tasks.cascade.methods.common.parameters import SampleParameters
from sweep_tasks.cascade.methods.method import Method, Planned, Search
from sweep_tasks.cascade.methods.walking.steps import plan_greedy_within_budget


def plan(search: Search[SampleParameters]) -> Planned:
    return plan_greedy_within_budget(search, per_cost=True)


METHOD = Method(
    name="cost-greedy",
    description="Adds the affordable node of largest gain per cost, on sampled cascades.",
    parameters=SampleParameters,
    plan=plan,
    heeds_budget=True,
    hedges=True,
    needs_reverse_sets=True,
)
