"""The levels by name."""

from sweep_tasks.choices import Registry
from sweep_tasks.ising.phase.search import Level

LEVELS: Registry[Level] = Registry(
    "level",
    "sweep_tasks.ising.phase.levels",
    [
        "block",
        "full",
        "belief_propagation",
        "monte_carlo",
    ],
)
