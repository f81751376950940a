"""Search for the best field on each node, and test the candidates on the graph itself."""

from sweep.task import Settings
from sweep_tasks.ising.strategies.common.strategy import Problem, Strategy
from sweep_tasks.ising.strategies.search.hedged_racing import plan_hedged_race
from sweep_tasks.ising.strategies.search.racing import Course, plan_race, trial_runs_per_stage


def course(problem: Problem[Settings]) -> Course:
    system = problem.system
    graph, lattice = system.simulated_graph(0)
    lattices = [lattice] * trial_runs_per_stage(system)
    return Course(system, problem.budget, graph, lattices, by_block=False)


STRATEGY = Strategy(
    name="optimal",
    description="Searches for a field on each node with belief propagation, and keeps the "
    "candidate that does best in simulation.",
    plan=lambda problem: plan_race(course(problem)),
    hedge=lambda problems, hedge: plan_hedged_race([*map(course, problems)], hedge),
    by_node=True,
)
