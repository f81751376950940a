"""Mean field with a magnetisation for each node (Eq. 10)."""

from sweep.task import Step
from sweep_tasks.ising.phase.fixed_points import plan_fixed_points
from sweep_tasks.ising.phase.search import Level, Search


def plan(search: Search) -> Step:
    return plan_fixed_points(search, search.system.simulated_graph(0).graph)


LEVEL = Level(name="full", description="Mean field on the whole graph.", plan=plan, starts=16)
