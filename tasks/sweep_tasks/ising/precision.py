"""`target_se`: rounds of replicates, which a cell sits out once its markup is precise enough."""

import math

import numpy as np

from sweep.task import step
from sweep_tasks.estimates import mean_and_error
from sweep_tasks.ising.population import Condition
from sweep_tasks.ising.runs import Chain

FEWEST_REPLICATES = 8  # Fewer could stop on an error that is small by chance.
_GROWTH = 1.5


def rounds(least: int, most: int) -> list[range]:
    """The replicates of each."""
    found = [range(min(max(least, FEWEST_REPLICATES), most))]
    while (done := found[-1].stop) < most:
        found.append(range(done, min(math.ceil(done * _GROWTH), most)))
    return found


@step("ising.unless_precise")
def unless_precise(
    *,
    condition: Condition | None,
    chains: list[Chain | None],
    uniform_chains: list[Chain | None],
    target: float,
) -> Condition | None:
    """The condition for the next round, or None. Steps that are given None do nothing."""
    pairs = [pair for pair in zip(chains, uniform_chains, strict=True) if all(pair)]
    if condition is None or len(pairs) < len(chains):
        return None
    markups = np.array(
        [own["magnetisation"] - even["magnetisation"] for own, even in pairs if own and even]
    )
    return condition if mean_and_error("markup", markups)["markup_se"] > target else None
