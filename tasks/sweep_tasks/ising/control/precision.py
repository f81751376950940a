"""`target_se`: rounds of replicates, which a cell skips once its markup is precise enough."""

import math

from sweep.task import step
from sweep_tasks.ising.control.comparison import Comparison, Simulated
from sweep_tasks.ising.control.settling import ENOUGH_CHAINS
from sweep_tasks.ising.solvers.population import PackedCondition

_GROWTH = 1.5


def rounds(replicates: int, most: int | None) -> list[range]:
    """Return the replicate numbers of each round. The total grows by half per round, to `most`."""
    if most is None:
        return [range(replicates)]
    found = [range(max(replicates, min(ENOUGH_CHAINS, most)))]
    while (done := found[-1].stop) < most:
        found.append(range(done, min(math.ceil(done * _GROWTH), most)))
    return found


@step("ising.unless_precise", version=5)
def unless_precise(
    *,
    condition: PackedCondition | None,
    own: Simulated,
    uniform: Simulated,
    burn_in: int,
    nodes: int,
    target: float,
) -> PackedCondition | None:
    """Return the condition for the next round, or None. Steps that are given None do nothing."""
    if condition is None or not all(own["chains"]):
        return None
    error = Comparison(own, uniform, burn_in, nodes).markup()["markup_se"]
    return condition if error > target else None
