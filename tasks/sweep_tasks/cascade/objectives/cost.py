"""Cost: the sum of the seeds' costs, within a budget. Without costs, each seed costs 1."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from sweep.task import Input, Network, Number, SettingError, Settings, blaming, once_per_plan
from sweep_tasks.cascade.objectives.objective import Objective, Simulated
from sweep_tasks.numerics.arrays import Floats, Nodes


class Parameters(Settings):
    max_seed_fraction: Annotated[Number, Field(gt=0, le=1)] = Field(
        0.025,
        description="The largest seed set, as a share of the nodes. With `costs` it is the budget, "
        "as a share of all nodes' cost.",
    )
    costs: str | None = Field(
        None,
        description='Each seed\'s cost: a node column of numbers above 0, or "degree". The front '
        "then runs over cost in place of the number of seeds. Default: each seed costs 1.",
    )
    max_cost: Annotated[Number, Field(gt=0)] | None = Field(
        None,
        description="With `costs`: the budget, in their units. Default: `max_seed_fraction` of "
        "all nodes' cost.",
    )


def max_seeds(nodes: float, fraction: float) -> int:
    """Return the size of the largest seed set that is at most this fraction of the nodes."""
    return int(round(nodes * fraction, 6))  # Rounded first, because 0.29 * 100 is just under 29.


def costs_of_sets(costs: Floats, sets: Sequence[Nodes]) -> Floats:
    """Return each set's cost. Its seeds are sorted, so that their order cannot change the sum."""
    return np.array([costs[np.sort(seeds)].sum() for seeds in sets])


class Budget(NamedTuple):
    """What a seed set may cost."""

    costs: Floats | None  # By node. Without them, each costs 1.
    limit: float

    @property
    def spendable(self) -> float:
        """The limit, with a margin for the rounding of sums."""
        return self.limit * (1 + 1e-9)

    def cost_of(self, node: int) -> float:
        return 1.0 if self.costs is None else float(self.costs[node])

    def cheapest(self) -> float:
        """Return the lowest cost of any node."""
        return 1.0 if self.costs is None else float(self.costs.min())

    def most_seeds(self) -> int:
        """Return the size of the largest seed set that is affordable."""
        if self.costs is None:
            return max_seeds(self.limit, 1)
        return int(np.searchsorted(np.cumsum(np.sort(self.costs)), self.spendable, side="right"))


class PlannedBudget(NamedTuple):
    """A `Budget` as arguments for steps."""

    costs: Input | None
    limit: float
    most_seeds: int


def plan_budget(network: Network, given: Parameters) -> PlannedBudget:
    """Return the budget that a cell's parameters set."""
    return _plan_budget(network, given.costs, given.max_seed_fraction, given.max_cost)


@once_per_plan
def _plan_budget(
    network: Network, column: str | None, fraction: float, max_cost: float | None
) -> PlannedBudget:
    planned = _node_costs(network, column) if column else None
    costs = planned.value if planned else None
    limit = max_cost or fraction * float(len(network.ids) if costs is None else costs.sum())
    return PlannedBudget(planned, limit, Budget(costs, limit).most_seeds())


@once_per_plan
def _node_costs(network: Network, column: str) -> Input:
    """Return a node column. "degree" means the out-degree, unless a column has that name."""
    if column == "degree" and column not in network.attributes.column_names:
        sources, targets = network.edges.ends()
        ends = sources if network.edges.directed else np.append(sources, targets)
        return Input(np.maximum(np.bincount(ends, minlength=len(network.ids)), 1.0))
    with blaming("costs"):
        costs = network.numbers(column)
    if not 0 < 1e-9 * costs.max() <= costs.min():
        raise SettingError(
            "costs",
            f"run from {costs.min():g} to {costs.max():g}. All should be above 0, and within a "
            "factor of a billion.",
        )
    return Input(costs)


def check(given: Parameters, network: Network) -> None:
    """The budget must pay for at least one seed."""
    if given.max_cost and not given.costs:
        raise SettingError("max_cost", "needs `costs`, a node column.")
    budget = plan_budget(network, given)
    if budget.most_seeds:
        return
    if budget.costs:
        raise SettingError(
            "max_cost" if given.max_cost else "max_seed_fraction",
            f"allows {budget.limit:g}, and the cheapest node costs {budget.costs.value.min():g}.",
        )
    raise SettingError(
        "max_seed_fraction",
        f"{given.max_seed_fraction:g} of the {len(network.ids)} nodes of graph {network.name!r} "
        "is under one seed. Raise it.",
    )


def measure(simulated: Simulated) -> dict[str, Floats]:
    if simulated.costs is None:
        return {}
    return {"cost": costs_of_sets(simulated.costs, simulated.sets)}


COST = Objective(
    name="cost",
    measure=measure,
    parameters=Parameters,
    check=check,
    heading="Cost",
    style=",.4g",
    axis_label="cost",
)
