"""A set of blocked nodes that a search changes step by step, against sampled outbreaks."""

import math
from collections.abc import Sequence

import numpy as np

from sweep_tasks.cascade.block.outbreaks.sample import SearchableSample
from sweep_tasks.cascade.models.campaign import NOBODY
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes

# Work is counted in nodes and arcs that are looked at. A second holds about 100 million.
_WORK_OF_A_SERIES = 200e6
_WORK_OF_A_CALL = 10_000
_FEWEST_BATCHES = 12
# Degree decides between nodes that prevent the same, by at most this share of the spread.
_TIE_BREAK = 1e-9
_ROUNDING = 1e-9


def _highest(merits: Floats, count: int) -> Integers:
    """Return the positions of the highest merits, from the highest. The first wins a tie."""
    least = np.partition(merits, -count)[-count] if count < len(merits) else -math.inf
    leading = np.flatnonzero(merits >= least)
    return leading[np.argsort(-merits[leading], kind="stable")[:count]]


class Blocking:
    """The nodes that are blocked now, and what that does to a weighted sum of samples' spreads.

    Sizes are given as a *share* of the budget, which a search may exceed for a while.

    Attributes:
        cascades, samples: One for each scenario.
        weights: Those of the scenarios, which may be changed at any time.
    """

    def __init__(
        self,
        cascades: Sequence[Cascade],
        samples: Sequence[SearchableSample],
        budget: Budget,
        effort: float = 1,
    ) -> None:
        self.cascades, self.samples, self.budget, self.effort = cascades, samples, budget, effort
        self._effects, self._own_work = [sample.effects() for sample in samples], 0
        self.weights = np.full(len(samples), 1 / len(samples))
        degrees = 1 + cascades[0].graph.degrees
        self._tie_break = _TIE_BREAK * self.spread * degrees / degrees.max()
        self._is_blocked = np.zeros(len(degrees), bool)
        self._is_candidate = np.zeros(len(degrees), bool)
        self._is_candidate[budget.candidates_among(np.arange(len(degrees)))] = True
        self._shares = self._shares_of_budget(budget, len(degrees))
        self._prices = self._shares.sum(axis=0)
        self._work_of_last_change = self.work

    @staticmethod
    def _shares_of_budget(budget: Budget, nodes: int) -> Floats:
        """Return what each node takes of each limit that can bind, with shape (limits, nodes)."""
        by_count = np.full(nodes, 1 / budget.most_seeds())
        if budget.costs is None:
            return by_count[None]
        by_cost = budget.costs / budget.limit
        if budget.max_seeds is None:
            return by_cost[None]
        dearest = np.sort(budget.costs_of_candidates())[-budget.max_seeds :].sum()
        return by_count[None] if dearest <= budget.spendable else np.stack([by_count, by_cost])

    @property
    def nodes(self) -> Nodes:
        """The blocked nodes, in ascending order."""
        return np.flatnonzero(self._is_blocked).astype(np.uint32)

    @property
    def spreads(self) -> Floats:
        """The spread in each scenario."""
        return np.array([each.spread for each in self._effects])

    @property
    def spread(self) -> float:
        return float((self.weights * self.spreads).sum())

    @property
    def work(self) -> int:
        """A measure of the time used so far, which is the same on every machine."""
        return self._own_work + sum(each.work for each in self._effects)

    def worth(self) -> Floats:
        """Return how much lower the spread is with each node blocked than with it open."""
        weighted = zip(self.weights, self._effects, strict=True)
        return np.sum([weight * each.worth() for weight, each in weighted], axis=0)

    def _merits(self, nodes: Integers) -> Floats:
        return (self.worth()[nodes] + self._tie_break[nodes]) / self._prices[nodes]

    def ranked(self) -> Nodes:
        """Return the blocked nodes, from that which is worth most for its price."""
        nodes = self.nodes
        return nodes[_highest(self._merits(nodes), len(nodes))]

    def toggle(self, nodes: Integers) -> None:
        """Block those of these nodes that are open, and open those that are blocked."""
        before = self.work
        self._is_blocked[nodes] ^= True
        for each in self._effects:
            each.update(self._is_blocked, nodes.astype(np.uint32))
        self._own_work += (_WORK_OF_A_CALL + len(self._prices)) * len(self._effects)
        self._work_of_last_change = self.work - before

    def become(self, nodes: Integers) -> None:
        """Block these nodes, and no others."""
        if len(changed := np.setxor1d(self.nodes, nodes)):
            self.toggle(changed)

    def _room(self, share: float) -> Floats:
        """Return what is left of each limit. It is negative where one is exceeded."""
        return share + _ROUNDING - self._shares[:, self._is_blocked].sum(axis=1)

    def options(self, share: float) -> Integers:
        """Return the open candidates that would fit within this share of the budget."""
        fits = (self._shares <= self._room(share)[:, None]).all(axis=0)
        return np.flatnonzero(fits & self._is_candidate & ~self._is_blocked)

    def runners_up(self, share: float, count: int) -> Nodes:
        """Return the open candidates that are worth most, of those that this share could buy."""
        fits = (self._shares <= share + _ROUNDING).all(axis=0)
        nodes = np.flatnonzero(fits & self._is_candidate & ~self._is_blocked).astype(np.uint32)
        return nodes[_highest(self.worth()[nodes] + self._tie_break[nodes], count)]

    def _batch(self, options: Integers, merits: Floats, series: Floats, batches: float) -> Integers:
        """Return the options of highest merit to change at once, to limit the work of a series.

        `series` is how much of each limit the whole series is to change.
        """
        affordable = self.effort * _WORK_OF_A_SERIES / self._work_of_last_change
        portion = series.max() / min(batches, max(affordable, _FEWEST_BATCHES))
        shares = self._shares[:, options].max(axis=0)
        best = _highest(merits, 1 + int(min(portion / shares.min(), len(options))))
        is_mostly_within = np.cumsum(shares[best]) - shares[best] / 2 <= portion
        return options[best[: max(1, is_mostly_within.sum())]]

    def fill(self, share: float, barred: Integers = NOBODY, batches: float = math.inf) -> Nodes:
        """Block the node that is worth most for its price, again and again, up to this share.

        Return the nodes that were added, first to last.
        """
        added, room_at_first = [NOBODY], self._room(share)
        while len(options := np.setdiff1d(self.options(share), barred, assume_unique=True)):
            best = self._batch(options, self._merits(options), room_at_first, batches)
            spent = np.cumsum(self._shares[:, best], axis=1)
            best = best[(spent <= self._room(share)[:, None]).all(axis=0)]
            self.toggle(best)
            added.append(best.astype(np.uint32))
        return np.concatenate(added)

    def trim(self, share: float, kept: Integers = NOBODY, batches: float = math.inf) -> Nodes:
        """Open the node that is worth least for its price, again and again, down to this share.

        The `kept` nodes go last. Return the nodes that were opened, first to last.
        """
        opened, excess_at_first = [NOBODY], -self._room(share)
        while (excess := -self._room(share)).max() > 0:
            if not len(options := np.setdiff1d(self.nodes, kept, assume_unique=True)):
                options = self.nodes
            worst = self._batch(options, -self._merits(options), excess_at_first, batches)
            freed = np.cumsum(self._shares[:, worst], axis=1)
            worst = worst[: 1 + (freed < excess[:, None]).any(axis=0).sum()]
            self.toggle(worst)
            opened.append(worst.astype(np.uint32))
        return np.concatenate(opened)
