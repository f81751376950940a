"""Doubling a sample until the greedy choice has settled."""

import numpy as np

from sweep_tasks.cascade.methods.coverage.cover import Index, gains_along
from sweep_tasks.cascade.methods.sizing.growing import Growing
from sweep_tasks.cascade.methods.walking.walker import best_greedy_order
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.numerics.arrays import Floats

# Above the percolation threshold one seed wins nearly all that there is. The others should still be
# well chosen, so the loss is measured against no more than this many times what they add.
_LATER_SEEDS = 10
_LEAST_SCALE = 0.4  # Of the whole gain. Later seeds that add next to nothing are not worth more.
_STRICTER = 4
_FAR_OFF = 4  # A loss of this many tolerances calls for two doublings at once.


class Settling:
    """The greedy seeds on a growing sample.

    Attributes:
        index: The sample as it is now, with its greedy order.
        loss: An estimate of the share of the gain that an endless sample would add.
        honest_spread: An estimate of the seeds' true spread, once the sample has doubled.
    """

    def __init__(self, growing: Growing, budget: Budget, value: Floats | None) -> None:
        self.growing, self._budget, self._value = growing, budget, value
        self.index, self.loss = self._indexed(), np.inf
        self.honest_spread: float | None = None

    def _indexed(self) -> Index:
        index = Index.of(self.growing.sample, self._value)
        return index._replace(order=best_greedy_order(index, self._budget))

    def double(self, twice: bool = False) -> None:
        """Double the sample, choose again, and estimate the loss.

        The noise that parts the choices on half of a sample and on all of it is as large as that
        which parts the latter from the truth. So what the new choice gains over the old one, on the
        new sample, is about what an endless sample would gain over the new choice.
        """
        earlier_order = self.index.order
        del self.index  # So that its memory is free while the next is made.
        self.growing.double()
        if twice := twice and not self.growing.is_full:
            self.growing.double()
        self.index = self._indexed()
        sample = self.index.sample
        now, before = (
            np.cumsum([0, *gains_along(sample, order)])
            for order in (self.index.order, earlier_order)
        )
        gained = now[-1] - before[-1]
        # The choice flatters itself by as much again as it loses.
        self.honest_spread = (
            now[-1] - 2 * gained / (1 + twice) + sample.weight_without_seeds
        ) * sample.unit
        if self._budget.costs is None:  # The smaller sets of the front count too.
            gained = max(gained, (now - before).mean())
        scale = min(now[-1], _LATER_SEEDS * (now[-1] - now[1])) if len(now) > 2 else now[-1]
        self.loss = gained / (1 + twice) / max(scale, _LEAST_SCALE * now[-1], 1)

    def settle(self, tolerance: float, cheap_members: float) -> bool:
        """Double until the loss is within the tolerance. Return False if memory ran out first.

        A sample with fewer than `cheap_members` costs so little that it is held to a stricter one.
        """
        while self.loss > tolerance / (
            _STRICTER if len(self.index.sample.members) < cheap_members else 1
        ):
            if self.growing.is_full:
                return self.loss <= tolerance
            self.double(twice=_FAR_OFF * tolerance < self.loss < np.inf)
        return True
