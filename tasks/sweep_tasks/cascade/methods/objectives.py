"""What a front trades off besides spread: the cost of its seeds, and perhaps fairness."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sweep.task import Input, Network, SettingError, blaming, once_per_plan
from sweep_tasks.cascade.methods import fronts
from sweep_tasks.numerics.arrays import Floats, Nodes

_ROUNDING = 1 + 1e-9


class Budget(NamedTuple):
    costs: Floats | None  # By node. Without them, each costs 1.
    limit: float  # The end of the front's range.

    @property
    def most(self) -> float:
        return self.limit * _ROUNDING

    def of_sets(self, sets: Sequence[Nodes]) -> Floats:
        assert self.costs is not None
        return np.array([self.costs[np.sort(seeds)].sum() for seeds in sets])

    def cost_of(self, node: int) -> float:
        return 1.0 if self.costs is None else float(self.costs[node])

    def cheapest(self) -> float:
        return 1.0 if self.costs is None else float(self.costs.min())

    def most_seeds(self) -> int:
        if self.costs is None:
            return fronts.max_seeds(self.limit, 1)
        return int(np.searchsorted(np.cumsum(np.sort(self.costs)), self.most, side="right"))


@once_per_plan
def cost_input(network: Network, name: str) -> Input:
    """A node column; or, unless a column has that name, "degree"."""
    if name == "degree" and name not in network.attributes.column_names:
        sources, targets = network.edges.ends()
        ends = sources if network.edges.directed else np.append(sources, targets)
        return Input(np.maximum(np.bincount(ends, minlength=len(network.ids)), 1.0))
    with blaming("costs"):
        costs = network.numbers(name)
    if not 0 < 1e-9 * costs.max() <= costs.min():
        raise SettingError(
            "costs",
            f"run from {costs.min():g} to {costs.max():g}. All should be above 0, and within a "
            "factor of a billion.",
        )
    return Input(costs)


class PlannedBudget(NamedTuple):
    costs: Input | None
    limit: float
    most_seeds: int


@once_per_plan
def plan_budget(
    network: Network, costs: str | None, fraction: float, max_cost: float | None
) -> PlannedBudget:
    planned = cost_input(network, costs) if costs else None
    values = planned.value if planned else None
    limit = max_cost or fraction * float(len(network.ids) if values is None else values.sum())
    return PlannedBudget(planned, limit, Budget(values, limit).most_seeds())
