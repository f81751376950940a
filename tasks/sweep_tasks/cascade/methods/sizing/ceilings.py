"""The most reverse sets of a sample that any seed set within a budget could cover.

Give each set a multiplier y between 0 and 1, and each node the sum of the multipliers of its sets.
A covered set counts 1, which is at most (1 - y) + y times the number of seeds in it. So

    covered  <=  sum(1 - y) + the largest total of node sums that the budget buys

whatever the multipliers are. This is the dual of the linear relaxation of maximum coverage. A few
subgradient steps find multipliers that are nearly the best, and one choice bounds every budget.
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from sweep_tasks.cascade.arrays import Flags
from sweep_tasks.cascade.methods.coverage.cover import first_gains, gains_along
from sweep_tasks.cascade.methods.sizing.ceilings_kernel import narrow_kernel, step_kernel
from sweep_tasks.cascade.models.sampling.sample import Sample
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes

_MEMORY = 0.78  # The weight of the past, in the running average of the nodes that are bought.
_STEPS, _MOST_STEPS, _PATIENT_STEPS = 5, 20, 70
_CLOSE = 1.005  # A ceiling within this factor of what is covered needs no more steps.
_LONGEST_STEP = 0.5
_DAMPING = 0.75  # A step that made the ceiling worse shortens all later ones by this factor.
_TOLLS = np.array([0.25, 1, 4, 1e4])  # In units of the budget per seed, if their number is limited.
_SPARE_NODES = 32  # So many of the best nodes are never left out.
_BUDGET_RATIO = 2.5  # Multipliers are fitted to budgets that lie this factor apart.


class _Relaxation(NamedTuple):
    """A sample cut down to the nodes that could matter, which on a large graph are few.

    A set that is left with one node is best off with y = 1, so it only adds to that node's sum.
    """

    starts: Integers  # These two list the sets that have several of the nodes, as in a `Sample`.
    members: Nodes
    nodes: Integers  # What each is called in the graph.
    solo_sums: Floats
    gains: Floats  # The sums with y = 1 everywhere, which no other sums exceed.
    costs: Floats
    floor: float  # No node that was left out has a higher gain per cost.

    def narrowed(self, floor: float, spend: float, sets: Flags | None = None) -> "_Relaxation":
        """Leave out the nodes of lower gain per cost than `floor`, and those that cost too much.

        Of the sets, any that are not flagged in `sets` are left out too.
        """
        ratios = np.where(self.costs <= spend, self.gains / self.costs, 0)
        if np.count_nonzero(ratios > floor) < _SPARE_NODES:
            floor = np.sort(np.append(ratios[ratios > 0], np.zeros(_SPARE_NODES)))[-_SPARE_NODES]
        floor = max(floor, self.floor)
        kept = np.flatnonzero(ratios > floor)
        new_numbers, solo_sums = np.full(len(ratios), -1, np.int32), self.gains[kept]
        new_numbers[kept] = np.arange(len(kept))
        starts, members = np.empty_like(self.starts), np.empty_like(self.members)
        sets = np.ones(len(starts) - 1, bool) if sets is None else sets
        count = narrow_kernel()(
            self.starts, self.members, sets, new_numbers, starts, members, solo_sums
        )
        lists = (starts[: count + 1], members[: starts[count]])
        return _Relaxation(
            *lists, self.nodes[kept], solo_sums, self.gains[kept], self.costs[kept], floor
        )

    def best_buys(self, sums: Floats, spends: Floats) -> tuple[Floats, Floats]:
        """Return the largest total that each budget buys, and how much of each node the last does.

        Parts of nodes may be bought, and any amount at the price of those that were left out.
        """
        ratios = sums / self.costs
        worthy = np.flatnonzero(ratios > self.floor)
        if len(worthy) > (most := int(spends[-1] / self.costs.min(initial=np.inf)) + 1):
            worthy = worthy[np.argpartition(-ratios[worthy], most)[:most]]
        worthy = worthy[np.argsort(-ratios[worthy])]
        spent, totals = (np.append(0, np.cumsum(each[worthy])) for each in (self.costs, sums))
        bought = np.zeros(len(sums))
        bought[worthy] = ((spends[-1] - spent[:-1]) / self.costs[worthy]).clip(0, 1)
        left_over = np.maximum(spends - spent[-1], 0)
        return np.interp(spends, spent, totals) + self.floor * left_over, bought

    def ceilings(
        self, spends: Floats, seeds: Nodes, covered: float, enough: float, patient: bool = False
    ) -> Floats:
        """Return a ceiling for each budget, from multipliers that are fitted to the last.

        Args:
            seeds, covered: The greedy seeds for that budget, and how many sets they cover.
            enough: The steps go on for longer while its ceiling is above this.
            patient: Whether they may then go on for far longer.
        """
        bought = np.isin(self.nodes, seeds).astype(np.float64)
        # The first step leads to 1 for a set with no greedy seed, 0.5 with one, and 0 with more.
        multipliers, length = np.full(len(self.starts) - 1, 0.5), 0.5
        best, pace = np.full(len(spends), np.inf), 1.0
        for step in range(_PATIENT_STEPS if patient else _MOST_STEPS):
            sums = self.solo_sums.copy()
            rest, squares = step_kernel()(
                self.starts, self.members, bought, length, multipliers, sums
            )
            totals, newly_bought = self.best_buys(sums, spends)
            pace *= _DAMPING if totals[-1] + rest > best[-1] else 1
            best = np.minimum(best, totals + rest)
            is_enough = best[-1] <= _CLOSE * covered or (step >= _STEPS and best[-1] <= enough)
            if is_enough:
                break
            bought = _MEMORY * bought + (1 - _MEMORY) * newly_bought
            # This is Polyak's length, which aims at what the greedy seeds cover.
            length = pace * min((totals[-1] + rest - covered) / max(squares, 1e-9), _LONGEST_STEP)
        return np.minimum(best, self.best_buys(self.gains, spends)[0])  # That is y = 1.


class Ceilings:
    """The ceilings of one sample of reverse sets. They are counts of sets.

    Attributes:
        covered: What the greedy order covers. Like a ceiling, it counts every thinned set.
    """

    def __init__(self, sample: Sample, budget: Budget, order: Nodes) -> None:
        is_whole = sample.weights == 1
        sample = dataclasses.replace(sample, weights=is_whole.astype(np.int64))
        gains = first_gains(sample).astype(np.float64)
        costs = np.ones(sample.nodes) if budget.costs is None else budget.costs
        whole = _Relaxation(
            sample.starts, sample.members, np.arange(sample.nodes), gains, gains, costs, 0
        )
        self._order, self._unlisted = order, sample.unlisted_sets
        self._gains, self._costs = gains_along(sample, order), costs[order]
        self.covered = int(self._gains.sum()) + self._unlisted
        self._relaxation = whole.narrowed(self._floor(budget.limit), budget.spendable, is_whole)
        self._for_count = math.inf
        for toll in budget.limit / budget.max_seeds * _TOLLS if budget.max_seeds else ():
            # A set within both limits is also within their sum, with a toll for each place.
            spend = np.array([budget.spendable + toll * budget.max_seeds])
            tolled = whole._replace(costs=np.where(costs <= budget.spendable, costs + toll, np.inf))
            ratios = self._gains / (self._costs + toll)
            tolled = tolled.narrowed(0.9 * ratios.min() if len(order) else 0, spend[0], is_whole)
            found = tolled.ceilings(spend, order, self._gains.sum(), math.inf)[0]
            self._for_count = min(self._for_count, found)

    def _seeds_within(self, spend: float) -> slice:
        return slice(int(np.searchsorted(np.cumsum(self._costs), spend * (1 + 1e-9), "right")))

    def _floor(self, spend: float) -> float:
        """A node that gains less per cost by itself than a greedy seed adds will not be bought."""
        ratios = (self._gains / self._costs)[self._seeds_within(spend)]
        return 0.9 * float(ratios.min()) if len(ratios) else 0

    def _fitted(
        self, relaxation: _Relaxation, spends: Floats, enough: float, patient: bool = False
    ) -> Floats:
        within = self._seeds_within(spends[-1])
        seeds, covered = self._order[within], self._gains[within].sum()
        found = relaxation.ceilings(spends, seeds, covered, enough - self._unlisted, patient)
        return np.minimum(found, self._for_count) + self._unlisted

    def fitted_to_last(self, spends: Floats, enough: float, patient: bool = False) -> Floats:
        """Return a ceiling for each of the budgets, which ascend to the whole budget.

        Only the last is sure to be tight, and extra work goes into it while it is above `enough`.
        """
        return self._fitted(self._relaxation, spends, enough, patient)

    def tightened(self, spends: Floats, ceilings: Floats) -> Floats:
        """Return the result of `fitted_to_last`, made tight for the smaller budgets too."""
        ceilings, relaxation, count = ceilings.copy(), self._relaxation, len(spends)
        while count := int(np.searchsorted(spends, spends[count - 1] / _BUDGET_RATIO, "right")):
            relaxation = relaxation.narrowed(self._floor(spends[count - 1]), spends[count - 1])
            found = self._fitted(relaxation, spends[:count], math.inf)
            ceilings[:count] = np.minimum(ceilings[:count], found)
        return np.minimum.accumulate(ceilings[::-1])[::-1]
