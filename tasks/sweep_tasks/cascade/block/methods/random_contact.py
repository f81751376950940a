"""`random-contact`: the acquaintance immunisation of Cohen, Havlin and ben-Avraham.

It needs no map of the network in the field, and finds well-connected people because more name them.
"""

from typing import Any

import numpy as np

from sweep.task import Graph, Step, step
from sweep_tasks.cascade.block.methods.method import Method, Posed
from sweep_tasks.cascade.block.methods.ranking import found_in
from sweep_tasks.cascade.methods.method import Found
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.streams import generator


@step("cascade.block.random_contact")
def random_contact(*, graph: Graph, budget: list[Any], seed: list[int]) -> Found:
    """Return the nodes in the order in which random people first name them as a contact.

    Each node is named at a steady rate, so it waits an exponential time for the first mention.
    """
    rates = np.bincount(graph.indices, 1 / graph.degrees[graph.sources], graph.nodes)
    named = np.flatnonzero(rates)
    waits = generator(seed).exponential(1 / rates[named])
    return found_in(named[np.argsort(waits)], Budget.of(budget))


def plan(posed: Posed) -> Step:
    return random_contact(graph=posed.problem.graph, budget=posed.budget, seed=posed.seed)


METHOD = Method(
    name="random-contact",
    description="A random contact of a random person, again and again. On a directed graph that is "
    "someone whom the person's arcs lead to.",
    plan=plan,
)
