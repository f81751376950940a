"""One plan for several scenarios: how they are weighed while it is made, and how it is scored."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from pydantic import Field

from sweep.task import Hedge, Settings, Table
from sweep_tasks.numerics.arrays import Floats
from sweep_tasks.numerics.estimates import mean_and_error, ratio_and_error

Plan = TypeVar("Plan")

ROUNDS = 6
# A best gain that is within this many standard errors of 0 is lost in noise. A share of it would be
# a ratio of noise to noise, and the hedge would chase whichever scenario was unlucky.
_ERRORS_FROM_ZERO = 3.0
_SMALLEST_RANGE = 0.05  # Shares that lie closer together than this move the weights only a little.

SHARE_COLUMNS = {"gain": float, "gain_se": float, "share": float, "share_se": float}


def scenarios_table(gain: str) -> Table:
    """Return the table `scenarios` of a task. `gain` says in words what its gain is."""
    return Table(
        f"With [uncertain]: a row per cell and scenario. `gain` is {gain}, under the cell's one "
        "plan. `best_gain` is that of a plan made in the same way for this scenario alone. `share` "
        "is their ratio, and is null if `best_gain` is lost in noise.",
        {
            "gain": float,
            "gain_se": float,
            "best_gain": float,
            "best_gain_se": float,
            "share": float,
            "share_se": float,
        },
    )


class HedgeParameters(Settings):
    hedge: Hedge | None = Field(
        None,
        description="With [uncertain], what a cell's one plan aims at. Default: worst.\n"
        "worst: The highest share, in its worst scenario, of what could be gained there.\n"
        "mean: The highest gain on average over the scenarios.",
    )


def is_clear(best_gains: Any, errors: Any) -> Any:
    """Return whether each best gain stands clear of its noise, so that it can have shares."""
    return best_gains > _ERRORS_FROM_ZERO * errors


def share_columns(
    gains: Floats, best_gains: Floats, hidden_error: float = 0, best_hidden_error: float = 0
) -> dict[str, Any]:
    """Return a row of `scenarios`, from paired draws of both gains, each shaped (draws,).

    The hidden errors are further, independent errors of the two means.
    """
    row = mean_and_error("gain", gains) | mean_and_error("best_gain", best_gains)
    for name, hidden in (("gain_se", hidden_error), ("best_gain_se", best_hidden_error)):
        if name in row:
            row[name] = np.hypot(row[name], hidden)
    if is_clear(row["best_gain"], row.get("best_gain_se", 0)):
        row |= ratio_and_error("share", gains, best_gains)
        if "share_se" in row and not np.array_equal(gains, best_gains):
            hidden = np.hypot(hidden_error, row["share"] * best_hidden_error) / row["best_gain"]
            row["share_se"] = np.hypot(row["share_se"], hidden)
    return row


class Weighing:
    """The weights of the scenarios, for a planner that maximises a weighted sum of their gains.

    For the hedge "worst", each gain counts as a share of its scenario's best, and scenarios that
    lag gain weight by the multiplicative rule. For "mean", the weights are equal and stay so. They
    are so too if every best gain is lost in noise. All arrays end in an axis of scenarios.

    Attributes:
        weights: What to multiply each scenario's gain by.
        counted: The scenarios whose shares drive the hedge. There are none for the mean gain.
    """

    def __init__(self, hedge: Hedge, best_gains: Floats, errors: Floats | float = 0) -> None:
        self.counted = is_clear(best_gains, errors) & (hedge == "worst")
        self._best = np.where(self.counted, best_gains, np.inf)
        self._emphasis = np.ones(len(best_gains))
        self._widest_range = _SMALLEST_RANGE

    @property
    def weights(self) -> Floats:
        weights = self._emphasis / self._best if self.counted.any() else self._emphasis
        return weights / weights.sum()

    def merit(self, gains: Floats) -> Any:
        """Return what the hedge maximises: the least share, or the mean gain."""
        if not self.counted.any():
            return gains.mean(axis=-1)
        return (gains / self._best)[..., self.counted].min(axis=-1)

    def update(self, gains: Floats, pace: float = 1.0) -> None:
        """Shift weight to the scenarios in which a plan with these gains lags.

        The log of a weight moves by at most `pace`, and by less as the shares draw together.
        """
        if self.counted.any():
            shares = (gains / self._best)[self.counted]
            self._widest_range = max(self._widest_range, np.ptp(shares))
            self._emphasis[self.counted] *= np.exp(
                pace * (shares.min() - shares) / self._widest_range
            )


def best_of_rounds(
    solve: Callable[[Floats], tuple[Plan, Floats]], weighing: Weighing, rounds: int = ROUNDS
) -> Plan:
    """Return the plan with the highest merit, from rounds that each reweigh the scenarios.

    `solve` takes the weights. It returns the plan with the highest weighted sum of gains that it
    can find, and that plan's gain in each scenario.
    """
    found = []
    for _ in range(rounds if weighing.counted.sum() > 1 else 1):
        plan, gains = solve(weighing.weights)
        found.append((weighing.merit(gains), plan))
        weighing.update(gains)
    return max(found, key=lambda each: each[0])[1]
