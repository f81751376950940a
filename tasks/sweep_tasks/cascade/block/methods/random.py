"""`random`: a baseline that knows nothing of the graph."""

from typing import Any

from sweep.task import Step, step
from sweep_tasks.cascade.block.methods.method import Method, Posed
from sweep_tasks.cascade.block.methods.ranking import found_in
from sweep_tasks.cascade.methods.method import Found
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.streams import generator


@step("cascade.block.random")
def random(*, nodes: int, budget: list[Any], seed: list[int]) -> Found:
    """Return the leading nodes of a random order."""
    return found_in(generator(seed).permutation(nodes), Budget.of(budget))


def plan(posed: Posed) -> Step:
    return random(nodes=posed.problem.nodes, budget=posed.budget, seed=posed.seed)


METHOD = Method(name="random", description="Nodes drawn uniformly at random.", plan=plan)
