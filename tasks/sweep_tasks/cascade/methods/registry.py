"""The methods by name. To add one, write a module that defines METHOD, and list it here."""

from sweep_tasks.cascade.methods import own_method
from sweep_tasks.cascade.methods.method import Method
from sweep_tasks.choices import Registry

METHODS = Registry[Method](
    "method",
    "sweep_tasks.cascade.methods",
    [
        "greedy",
        "nsga2",
        "multilevel",
        "island_search",
        "cost_greedy",
        "celf",
        "degree",
        "degree_discount",
        "pagerank",
        "random",
    ],
    own=own_method.METHOD,
)
