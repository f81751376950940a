"""Search for the best field on each node, and test the candidates on the graph itself."""

from sweep.task import Settings, Step
from sweep_tasks.ising.strategies.common.strategy import Problem, Strategy
from sweep_tasks.ising.strategies.search.racing import plan_race, trial_runs_per_stage


def plan(problem: Problem[Settings]) -> Step:
    system = problem.system
    graph, lattice = system.simulated_graph(0)
    lattices = [lattice] * trial_runs_per_stage(system)
    return plan_race(system, problem.budget, graph, lattices, by_block=False)


STRATEGY = Strategy(
    name="optimal",
    description="Searches for a field on each node with belief propagation, and keeps the "
    "candidate that does best in simulation.",
    plan=plan,
    by_node=True,
)
