"""What the island search maximises: spread and perhaps fairness, in one scenario or in several."""

from collections.abc import Sequence

import numpy as np

from sweep.task import Hedge, Partition
from sweep_tasks.cascade.methods.swapping.groups import Groups
from sweep_tasks.cascade.methods.swapping.walk import Rated
from sweep_tasks.cascade.models.campaign import NOBODY
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.objectives.fairness import valued_blocks
from sweep_tasks.hedging import Weighing
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes

# Most moves leave the worst scenario as it is. So a walk is also led by the mean, with this weight.
_MEAN_OF_SCENARIOS = 0.3
_SMALL_SHARE = 1e-3  # It is added to each block's share, so that their harmonic mean is never 0.


class Rating:
    """Rates seed sets on cascades that are fixed once.

    With several scenarios, the spread of a set is what the hedge maximises, scaled so that a set
    which matched the best plan of every scenario would have their mean gain.

    Attributes:
        cascades: How many it runs for each set.
    """

    def __init__(
        self,
        scenarios: Sequence[Cascade],
        samples: int,
        seed: Sequence[int],
        blocks: Partition | None,
        hedge: Hedge | None = None,
        plans: Sequence[Nodes] = (),
    ) -> None:
        """With a `hedge`, the `plans` include the best that is known for each scenario."""
        block_of, self._block_values = None, None
        if blocks:
            value = scenarios[0].campaign.value
            block_of, self._block_values = valued_blocks(blocks["of_node"], value)
        self._fitnesses = [each.fixed_fitness(samples, seed, block_of) for each in scenarios]
        self._total_value = scenarios[0].total_value
        self.cascades = max(fitness.cascades for fitness in self._fitnesses)
        self._weighing = None
        if hedge:
            tried = Groups(np.concatenate(plans), np.cumsum([0, 0, *map(len, plans)]))
            spreads = self._reach(NOBODY, *tried).sum(axis=2)
            self._without_seeds, self._best_gains = spreads[0], (spreads - spreads[0]).max(axis=0)
            if self._best_gains.any():
                self._weighing = Weighing(hedge, self._best_gains)

    def _reach(self, seeds: Nodes, changes: Nodes, starts: Integers) -> Floats:
        """Return the mean value reached, with shape (sets, scenarios, blocks)."""
        return np.stack([each.reach(seeds, changes, starts) for each in self._fitnesses], axis=1)

    def rate(self, emphasis: float, seeds: Nodes, changes: Nodes, starts: Integers) -> Rated:
        """A `Rate`, once it is given an emphasis on fairness between 0 and 1."""
        reach = self._reach(seeds, changes, starts)
        by_scenario = reach.sum(axis=2)
        spreads = merits = by_scenario[:, 0]
        if weighing := self._weighing:
            gains, best = by_scenario - self._without_seeds, self._best_gains
            spreads = weighing.merit(gains) * (best.mean() / weighing.merit(best))
            means = gains @ weighing.weights * (best.mean() / (best @ weighing.weights))
            merits = spreads + _MEAN_OF_SCENARIOS * (means - spreads)
        if self._block_values is None:
            return Rated(spreads[:, None], merits)
        shares = (reach / self._block_values).reshape(len(reach), -1)
        # The least share too is flat under most moves. The harmonic mean rises with every share.
        nearly_least = 1 / np.mean(1 / (shares + _SMALL_SHARE), axis=1)
        merits = (1 - emphasis) * merits / self._total_value + emphasis * nearly_least
        return Rated(np.column_stack([spreads, shares.min(axis=1)]), merits)
