"""The methods by name. To add one, write a module that defines METHOD, and list it here."""

from sweep_tasks.cascade.block.methods import own_method
from sweep_tasks.cascade.block.methods.method import Method
from sweep_tasks.choices import Registry

METHODS = Registry[Method](
    "method",
    "sweep_tasks.cascade.block.methods",
    ["swaps", "greedy", "adaptive_degree", "degree", "betweenness", "random_contact", "random"],
    own=own_method.METHOD,
)
