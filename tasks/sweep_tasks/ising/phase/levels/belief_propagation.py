"""Belief propagation on the whole graph."""

from sweep.task import Step
from sweep_tasks.ising.phase.fixed_points import plan_fixed_points
from sweep_tasks.ising.phase.search import Level, Search
from sweep_tasks.ising.solvers.belief import arcs_of


def plan(search: Search) -> Step:
    return plan_fixed_points(search, arcs_of(graph=search.system.simulated_graph(0).graph))


LEVEL = Level(
    name="belief-propagation",
    description="Exact on a tree, and closer than mean field on a sparse graph.",
    plan=plan,
    starts=16,
)
