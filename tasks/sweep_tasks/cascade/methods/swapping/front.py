"""The population of an island: the seed sets that no other set found so far beats."""

from collections.abc import Callable
from typing import TypedDict

import moocore
import numpy as np

from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.common.fronts import SeedSets
from sweep_tasks.numerics.arrays import Floats, Nodes

# The columns of a *point*, which is a seed set's objectives. Only a fair search has the last.
COST, SPREAD, FAIRNESS = range(3)
_FAIRNESS_STEP = 0.02  # Fairness must differ by this share of itself to earn a set its place.
_PLACES_PER_FAIR_LEVEL = 8


class StoredFront(TypedDict):
    sets: SeedSets
    points: Floats  # Shape (sets, objectives). They are by the search's own fitness.


class Front:
    """Non-dominated seed sets within a budget, in order of cost and then of spread.

    The budget is cut into levels, and costs within one level count as equal. That keeps the front
    to about `places` sets.
    """

    def __init__(self, limit: float, places: int, fair: bool) -> None:
        levels = max(places // _PLACES_PER_FAIR_LEVEL, 2) if fair else places
        self._limit, self._level_width = limit, limit / levels
        self.places = places
        self.sets: list[Nodes] = []
        self.points = np.empty((0, 3 if fair else 2))

    def offer(self, points: Floats, set_of: Callable[[int], Nodes]) -> None:
        """Let sets with these points compete. `set_of(i)` builds set i, if it wins a place.

        A newcomer displaces its equal, so that the search drifts across plateaus.
        """
        affordable = np.flatnonzero(points[:, COST] <= self._limit)
        if self.points.shape[1] == 2 and self.sets:  # Most fall below the staircase, cheaply seen.
            cheaper = np.searchsorted(self.points[:, COST], points[affordable, COST], "right") - 1
            below = (cheaper >= 0) & (points[affordable, SPREAD] < self.points[cheaper, SPREAD])
            affordable = affordable[~below]
        if not len(affordable):
            return
        rivals = np.concatenate([points[affordable], self.points])
        # Of sets that count as equal, the first is kept: the cheapest, and then the newest.
        by_cost = np.argsort(rivals[:, COST], kind="stable")
        kept = by_cost[moocore.is_nondominated(self._coarse(rivals[by_cost]))]
        kept = kept[np.lexsort((rivals[kept, SPREAD], rivals[kept, COST]))]
        newcomers = len(affordable)
        self.sets = [
            set_of(affordable[each]) if each < newcomers else self.sets[each - newcomers]
            for each in kept.tolist()
        ]
        self.points = rivals[kept]

    def _coarse(self, points: Floats) -> Floats:
        """Return the points as they are compared, with every objective to be minimised."""
        coarse = -points
        coarse[:, COST] = np.ceil(points[:, COST] / self._level_width)
        if points.shape[1] > FAIRNESS:
            coarse[:, FAIRNESS] = -np.rint(np.log(points[:, FAIRNESS] + 1e-12) / _FAIRNESS_STEP)
        return coarse

    def take_in(self, stored: StoredFront) -> None:
        self.offer(stored["points"], fronts.unpack(stored["sets"]).__getitem__)

    def stored(self) -> StoredFront:
        return StoredFront(sets=fronts.pack(self.sets), points=self.points)
