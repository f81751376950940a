"""Cost: the sum of the seeds' costs, within a budget. Without costs, each seed costs 1."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from sweep.task import (
    Input,
    Integer,
    Network,
    Number,
    Selection,
    SettingError,
    Settings,
    blaming,
    once_per_plan,
    selected_nodes,
    some_selected_nodes,
)
from sweep_tasks.cascade.arrays import Flags
from sweep_tasks.cascade.objectives.objective import Objective, Simulated
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes

DEFAULT_FRACTION = 0.025


class Parameters(Settings):
    max_seeds: Annotated[Integer, Field(ge=1, le=2**31)] | None = Field(
        None,
        description="The largest seed set, as a count. It takes the place of `max_seed_fraction`. "
        "Default: the size of `current`, if that is given and nothing else sets a limit.",
    )
    max_seed_fraction: Annotated[Number, Field(gt=0, le=1)] | None = Field(
        None,
        description="The largest seed set, as a share of the nodes. With `costs` it is the budget, "
        f"as a share of all nodes' cost. Default: {DEFAULT_FRACTION}.",
    )
    eligible: Selection | None = Field(
        None, description="The nodes that may be chosen, as ids or a filter. Default: all."
    )
    costs: str | None = Field(
        None,
        description='Each seed\'s cost: a node column of numbers above 0, or "degree". The front '
        "then runs over cost in place of the number of seeds. Default: each seed costs 1.",
    )
    max_cost: Annotated[Number, Field(gt=0)] | None = Field(
        None,
        description="With `costs`: the budget, in their units. Default: `max_seed_fraction` of "
        "all nodes' cost, or enough for any `max_seeds` nodes.",
    )


def max_seeds(nodes: float, fraction: float) -> int:
    """Return the size of the largest seed set that is at most this fraction of the nodes."""
    return int(round(nodes * fraction, 6))  # Rounded first, because 0.29 * 100 is just under 29.


def costs_of_sets(costs: Floats, sets: Sequence[Nodes]) -> Floats:
    """Return each set's cost. Its seeds are sorted, so that their order cannot change the sum."""
    return np.array([costs[np.sort(seeds)].sum() for seeds in sets])


class Budget(NamedTuple):
    """Who may be a seed, and what a seed set may cost."""

    costs: Floats | None  # By node. Without them, each costs 1.
    limit: float
    candidates: Flags | None = None  # By node: eligible, and not active yet. Without them, all are.
    max_seeds: int | None = None  # A further limit, which only a budget with costs has.

    @classmethod
    def of(cls, planned: Sequence[Any]) -> "Budget":
        """Return the budget that a step was given as a `PlannedBudget`."""
        return cls(*planned[: len(cls._fields)])

    @property
    def spendable(self) -> float:
        """The limit, with a margin for the rounding of sums."""
        return self.limit * (1 + 1e-9)

    def cost_of(self, node: int) -> float:
        return 1.0 if self.costs is None else float(self.costs[node])

    def candidates_among(self, nodes: Integers) -> Integers:
        """Return those of the nodes that may be chosen, in the same order."""
        return nodes if self.candidates is None else nodes[self.candidates[nodes]]

    def costs_of_candidates(self) -> Floats:
        assert self.costs is not None
        return self.costs if self.candidates is None else self.costs[self.candidates]

    def cheapest(self) -> float:
        """Return the lowest cost of any candidate."""
        return 1.0 if self.costs is None else float(self.costs_of_candidates().min())

    def most_seeds(self) -> int:
        """Return the size of the largest seed set that is allowed."""
        if self.costs is None:
            count = max_seeds(self.limit, 1)
            return count if self.candidates is None else min(count, int(self.candidates.sum()))
        spent = np.cumsum(np.sort(self.costs_of_candidates()))
        count = int(np.searchsorted(spent, self.spendable, side="right"))
        return min(count, self.max_seeds or count)

    def allows(self, seeds: Nodes) -> bool:
        """Return whether a seed set keeps to all of this."""
        cost = len(seeds) if self.costs is None else costs_of_sets(self.costs, [seeds])[0]
        fits = cost <= self.spendable and len(seeds) <= (self.max_seeds or len(seeds))
        return fits and len(self.candidates_among(seeds)) == len(seeds)


class PlannedBudget(NamedTuple):
    """A `Budget` as an argument for steps, and what follows from it."""

    costs: Input | None
    limit: float
    candidates: Input | None
    max_seeds: int | None
    most_seeds: int
    fraction: float  # `max_seed_fraction`, or the share of the nodes that `max_seeds` is.

    @property
    def is_a_count(self) -> bool:
        """Whether it limits nothing but the number of seeds."""
        return self.costs is None and self.candidates is None


def plan_budget(network: Network, given: Any) -> PlannedBudget:
    """Return the budget that a cell's resolved parameters set."""
    limits = (given.max_seeds, given.max_seed_fraction, given.max_cost)
    return _plan_budget(network, given.eligible, given.active, given.costs, *limits)


@once_per_plan
def _plan_budget(
    network: Network,
    eligible: Selection | None,
    active: Selection | None,
    column: str | None,
    count: int | None,
    fraction: float | None,
    max_cost: float | None,
) -> PlannedBudget:
    nodes, candidates = len(network.ids), plan_candidates(network, eligible, active)
    costs = _node_costs(network, column) if column else None
    budget = Budget(costs.value if costs else None, 0, candidates.value if candidates else None)
    fraction = min(count, nodes) / nodes if count else fraction or DEFAULT_FRACTION
    if costs is None:
        budget = budget._replace(limit=float(min(count, nodes)) if count else fraction * nodes)
    elif count:
        enough_for_any = float(np.sort(budget.costs_of_candidates())[-count:].sum())
        budget = budget._replace(limit=max_cost or enough_for_any, max_seeds=count)
    else:
        budget = budget._replace(limit=max_cost or fraction * float(costs.value.sum()))
    limit, cap = budget.limit, budget.max_seeds
    return PlannedBudget(costs, limit, candidates, cap, budget.most_seeds(), fraction)


@once_per_plan
def plan_candidates(
    network: Network, eligible: Selection | None, active: Selection | None
) -> Input | None:
    """Return the flags of the nodes that are eligible and not active, or None if that is all."""
    flags = np.full(len(network.ids), eligible is None)
    if eligible is not None:
        flags[some_selected_nodes(network, eligible, "eligible")] = True
    if active is not None:
        flags[selected_nodes(network, active, "active")] = False
    if not flags.any():
        raise SettingError("active", f"leaves nobody to choose in graph {network.name!r}.")
    return None if flags.all() else Input(flags)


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


def check(given: Any, network: Network) -> None:
    """The budget must pay for at least one seed."""
    if given.max_cost and not given.costs:
        raise SettingError("max_cost", "needs `costs`, a node column.")
    if given.max_seeds and given.max_seed_fraction:
        raise SettingError("max_seeds", "takes the place of `max_seed_fraction`. Give only one.")
    budget = plan_budget(network, given)
    if budget.most_seeds:
        return
    if budget.costs:
        candidates = budget.candidates.value if budget.candidates else None
        cheapest = Budget(budget.costs.value, budget.limit, candidates).cheapest()
        raise SettingError(
            "max_cost" if given.max_cost else "max_seed_fraction",
            f"allows {budget.limit:g}, and the cheapest node costs {cheapest:g}.",
        )
    raise SettingError(
        "max_seed_fraction",
        f"{budget.fraction:g} of the {len(network.ids)} nodes of graph {network.name!r} is under "
        "one seed. Raise it, or give `max_seeds`.",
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
