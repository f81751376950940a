"""The most reverse sets of a sample that any seed set within a budget could cover.

Give each set a multiplier y between 0 and 1, and each node the sum of the multipliers of its sets.
A covered set counts 1, which is at most (1 - y) + y times the number of seeds in it. So

    covered  <=  sum(1 - y) + the largest total of node sums that the budget buys

whatever the multipliers are. This is the dual of the linear relaxation of maximum coverage. A few
subgradient steps find multipliers that are nearly the best, and one choice bounds every budget.
"""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sweep_tasks.cascade.methods.coverage.cover import first_gains, gains_along
from sweep_tasks.cascade.models.sampling.sample import Sample
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes

_FIRST_MULTIPLIERS = np.array([1, 0.6, 0])  # For a set with no greedy seed, with one, with more.
_MEMORY = 0.75  # The weight of the past, in the running average of the nodes that are bought.
_STEPS, _MOST_STEPS = 6, 20
_LONGEST_STEP = 0.5
_DAMPING = 0.7  # A step that made the ceiling worse shortens all later ones by this factor.
_SPARE_NODES = 32  # So many of the best nodes are never left out.
_BUDGET_RATIO = 2.5  # Multipliers are fitted to budgets that lie this factor apart.


class _Relaxation(NamedTuple):
    """A sample cut down to the nodes that could matter, which on a large graph are few.

    A set that is left with one node is best off with y = 1, so it only adds to that node's sum.
    """

    sets: Any  # A sparse matrix of ones, with a row for each set that has several of the nodes.
    nodes: Integers
    solo_sums: Floats
    gains: Floats  # The sums with y = 1 everywhere, which no other sums exceed.
    costs: Floats
    floor: float  # No node that was left out has a higher gain per cost.

    def narrowed(self, floor: float, spend: float) -> "_Relaxation":
        """Leave out the nodes of lower gain per cost than `floor`, and those that cost too much."""
        ratios = np.where(self.costs <= spend, self.gains / self.costs, 0)
        if np.count_nonzero(ratios > floor) < _SPARE_NODES:
            floor = np.sort(np.append(ratios[ratios > 0], np.zeros(_SPARE_NODES)))[-_SPARE_NODES]
        floor = max(floor, self.floor)
        kept = np.flatnonzero(ratios > floor)
        sets = self.sets[:, kept]
        sets = sets[np.flatnonzero(np.diff(sets.indptr) > 1)].astype(np.float64)
        solo_sums = self.gains[kept] - sets.T @ np.ones(sets.shape[0])
        return _Relaxation(
            sets, self.nodes[kept], solo_sums, self.gains[kept], self.costs[kept], floor
        )

    def best_buys(self, sums: Floats, spends: Floats) -> tuple[Floats, Floats]:
        """Return the largest total that each budget buys, and how much of each node the last does.

        Parts of nodes may be bought, and any amount at the price of those that were left out.
        """
        ratios = sums / self.costs
        worthy = np.flatnonzero(ratios > self.floor)
        worthy = worthy[np.argsort(-ratios[worthy])]
        spent, totals = (np.append(0, np.cumsum(each[worthy])) for each in (self.costs, sums))
        bought = np.zeros(len(sums))
        bought[worthy] = ((spends[-1] - spent[:-1]) / self.costs[worthy]).clip(0, 1)
        left_over = np.maximum(spends - spent[-1], 0)
        return np.interp(spends, spent, totals) + self.floor * left_over, bought

    def ceilings(self, spends: Floats, seeds: Nodes, covered: float, enough: float) -> Floats:
        """Return a ceiling for each budget, from multipliers that are fitted to the last.

        Args:
            seeds, covered: The greedy seeds for that budget, and how many sets they cover.
            enough: The steps go on for longer while its ceiling is above this.
        """
        bought = np.isin(self.nodes, seeds).astype(np.float64)
        multipliers = _FIRST_MULTIPLIERS[np.minimum(self.sets @ bought, 2).astype(np.int8)]
        best, pace = np.full(len(spends), np.inf), 1.0
        for step in range(_MOST_STEPS + 1):
            totals, newly_bought = self.best_buys(
                self.solo_sums + self.sets.T @ multipliers, spends
            )
            totals += len(multipliers) - multipliers.sum()
            pace *= _DAMPING if totals[-1] > best[-1] else 1
            best = np.minimum(best, totals)
            if step == _MOST_STEPS or (step >= _STEPS and best[-1] <= enough):
                break
            bought = _MEMORY * bought + (1 - _MEMORY) * newly_bought
            slopes = self.sets @ bought - 1
            slopes *= np.where(slopes > 0, multipliers > 0, multipliers < 1)
            if not (squares := np.square(slopes).sum()):
                break
            # This is Polyak's step, which aims at what the greedy seeds cover.
            slopes *= pace * min((totals[-1] - covered) / squares, _LONGEST_STEP)
            multipliers = (multipliers - slopes).clip(0, 1)
        return np.minimum(best, self.best_buys(self.gains, spends)[0])  # That is y = 1.


class Ceilings:
    """The ceilings of one sample of reverse sets. They are counts of sets.

    Attributes:
        covered: What the greedy order covers. Like a ceiling, it counts every thinned set.
    """

    def __init__(self, sample: Sample, budget: Budget, order: Nodes) -> None:
        is_whole = sample.weights == 1
        sample = dataclasses.replace(sample, weights=is_whole.astype(np.int64))
        ones = np.ones(len(sample.members), np.int8)
        lists = (ones, sample.members.view(np.int32), sample.starts.astype(np.int32))
        sets = sparse.csr_array(lists, shape=(len(is_whole), sample.nodes))
        gains = first_gains(sample).astype(np.float64)
        costs = np.ones(sample.nodes) if budget.costs is None else budget.costs
        sets = sets if is_whole.all() else sets[np.flatnonzero(is_whole)]
        whole = _Relaxation(sets, np.arange(sample.nodes), np.empty(0), gains, costs, 0)
        self._order, self._unlisted = order, sample.unlisted_sets
        self._gains, self._costs = gains_along(sample, order), costs[order]
        self.covered = int(self._gains.sum()) + self._unlisted
        self._relaxation = self._narrowed(whole, budget.spendable)
        self._for_count = math.inf
        if budget.max_seeds:  # Whatever they cost, no more seeds than this cover more.
            by_count = whole._replace(costs=np.ones(sample.nodes))
            by_count = by_count.narrowed(self._gains.min() if len(order) else 0, 1)
            count, covered = np.array([budget.max_seeds]), self._gains.sum()
            self._for_count = by_count.ceilings(count, order, covered, 0)[0]

    def _seeds_within(self, spend: float) -> slice:
        return slice(int(np.searchsorted(np.cumsum(self._costs), spend * (1 + 1e-9), "right")))

    def _narrowed(self, relaxation: _Relaxation, spend: float) -> _Relaxation:
        """A node that gains less per cost by itself than a greedy seed adds will not be bought."""
        ratios = (self._gains / self._costs)[self._seeds_within(spend)]
        return relaxation.narrowed(0.9 * ratios.min() if len(ratios) else 0, spend * (1 + 1e-9))

    def _fitted(self, relaxation: _Relaxation, spends: Floats, enough: float) -> Floats:
        within = self._seeds_within(spends[-1])
        seeds, covered = self._order[within], self._gains[within].sum()
        found = relaxation.ceilings(spends, seeds, covered, enough - self._unlisted)
        return np.minimum(found, self._for_count) + self._unlisted

    def fitted_to_last(self, spends: Floats, enough: float) -> Floats:
        """Return a ceiling for each of the budgets, which ascend to the whole budget.

        Only the last is sure to be tight, and extra work goes into it while it is above `enough`.
        """
        return self._fitted(self._relaxation, spends, enough)

    def tightened(self, spends: Floats, ceilings: Floats) -> Floats:
        """Return the result of `fitted_to_last`, made tight for the smaller budgets too."""
        ceilings, relaxation, count = ceilings.copy(), self._relaxation, len(spends)
        while count := int(np.searchsorted(spends, spends[count - 1] / _BUDGET_RATIO, "right")):
            relaxation = self._narrowed(relaxation, spends[count - 1])
            found = self._fitted(relaxation, spends[:count], math.inf)
            ceilings[:count] = np.minimum(ceilings[:count], found)
        return np.minimum.accumulate(ceilings[::-1])[::-1]
