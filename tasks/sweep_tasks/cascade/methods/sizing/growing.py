"""Samples that grow by doubling, and the pilot that says how to begin them.

A *margin* is the share of the optimum that need not be proved: 1 - `certify`.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from sweep_tasks.cascade.methods.common.within_budget import leading_within
from sweep_tasks.cascade.methods.coverage.cover import Index, gains_along
from sweep_tasks.cascade.methods.walking.walker import best_greedy_order
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.sampling.buffers import SIZE_CLASSES
from sweep_tasks.cascade.models.sampling.sample import Sample, joined
from sweep_tasks.cascade.models.sampling.samplers import WHOLE, ReverseSampler, Thinning
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.numerics.arrays import Integers, Nodes

# A sample lists at most this many nodes in all. It is a constant, so that results do not depend on
# the machine, and a run says so whenever it binds.
MAX_MEMBERS = 200_000_000
_MAX_SETS = 2_000_000_000
# These two are divided by the square of the margin.
_PILOT_VISITS = 250  # The nodes that a pilot's searches visit.
_COVERED_SETS = 90  # The covered sets that the proof's error bars need.
_SMALLEST_CUT = 32  # No set of up to this many nodes is thinned.
_LEAST_SAVING = 3  # Thinning loosens the bound for few seeds, so it must save this factor.
_LARGE_MEMBERS = 2_000_000  # Each draw may keep large sets with this many nodes in all.
_SIZES = np.floor(0.75 * 2.0 ** np.arange(SIZE_CLASSES))  # A typical size in each class.


class Growing:
    """A sample that doubles.

    Attributes:
        size: Its number of reverse sets, or of cascades.
    """

    def __init__(self, draw: Callable[[int], Sample], size: int, most: int) -> None:
        self._draw, self._most = draw, most
        self.size, self.sample = size, draw(size)

    @property
    def is_full(self) -> bool:
        return 2 * len(self.sample.members) > MAX_MEMBERS or 2 * self.size > self._most

    def double(self) -> None:
        self.sample = joined([self.sample, self._draw(self.size)])
        self.size *= 2


def _pilot(
    sampler: ReverseSampler, margin: float, rng: np.random.Generator
) -> tuple[Sample, Integers]:
    """Return a small sample of whole sets, and its searches by whether they stopped and by size."""
    samples, searches, count = list[Sample](), np.zeros((2, SIZE_CLASSES), np.int64), 32
    wanted = min(_PILOT_VISITS / margin**2, 1e6)
    while (visits := searches.sum(axis=0) @ _SIZES) < wanted / 2:
        if samples:  # Large sets may be rare, so it does not go the whole way at once.
            count = math.ceil(searches.sum() * min(64, wanted / visits - 1))
        samples.append(sampler.draw(count, rng))
        searches += sampler.searches[0]
    return joined(samples), searches


class ReverseSets:
    """Draws the reverse sets of one problem, and thins the large ones where that pays.

    Attributes:
        covered_share: Roughly, the share of the sets that good seeds cover.
        mean_size: Roughly, the nodes that the search for a whole set visits. A set that is only
            its root takes no time and no memory, and counts as 0.
        size_until_covered: The same, for a search that stops at the first good seed.
        cut: The size above which sets are thinned, if they are.
    """

    def __init__(
        self, cascade: Cascade, budget: Budget, margin: float, rng: np.random.Generator
    ) -> None:
        self._cascade, self._budget, self._margin, self._rng = cascade, budget, margin, rng
        self._sampler = ReverseSampler(cascade, budget.candidates)
        pilot, searches = _pilot(self._sampler, margin, rng)
        self._size_shares = searches.sum(axis=0) / searches.sum()
        self.mean_size = self._size_within(None)
        self.size_until_covered = 0.6 * self.mean_size
        self.rough_seeds = best_greedy_order(Index.of(pilot, cascade.campaign.value), budget)
        covered = gains_along(pilot, self.rough_seeds).sum() + pilot.weight_without_seeds
        self.covered_share = float(max(covered, 1) / searches.sum())
        self.cut: int | None = None

    def _size_within(self, cut: int | None) -> float:
        return max(float(self._size_shares[2:] @ np.minimum(_SIZES[2:], cut or math.inf)), 0.01)

    def saving(self, cut: int = _SMALLEST_CUT) -> float:
        """Return how many times less work it takes to stop every search at this size."""
        return self.mean_size / self._size_within(cut)

    def choose_cut(self, good_seeds: Nodes | None = None) -> None:
        """Thin above the least size at which good seeds cover nearly all the larger sets.

        The bound counts all thinned sets as covered, and loses a tenth of the margin by that.
        """
        if self.saving() < _LEAST_SAVING:
            return
        if good_seeds is None:  # Those of the pilot are too noisy to serve alone.
            by_degree = np.argsort(-self._cascade.graph.degrees, kind="stable")
            good_seeds = np.union1d(self.rough_seeds, leading_within(by_degree, self._budget))
        sampler = ReverseSampler(self._cascade, seeds=good_seeds)
        missed, covered = searches = _pilot(sampler, self._margin, self._rng)[1]
        self.size_until_covered = float(searches.sum(axis=0) @ _SIZES / searches.sum())
        missed_from_class = np.cumsum(missed[::-1])[::-1]
        first_class = int(np.argmax(missed_from_class <= self._margin / 10 * covered.sum()))
        cut = max(_SMALLEST_CUT, 2 ** (first_class - 1))
        self.cut = cut if self.saving(cut) >= _LEAST_SAVING else None

    def _draw(self, count: int, keeps_large: bool) -> Sample:
        if self.cut is None:
            return self._sampler.draw(count, self._rng, WHOLE)
        small, whole = count * self._size_within(self.cut), count * self.mean_size
        heaviest = math.ceil(whole / max(_LARGE_MEMBERS, small / 4)) if keeps_large else 0
        return self._sampler.draw(count, self._rng, Thinning(self.cut, heaviest))

    def sets_that_fit(self) -> int:
        """Return about how many sets a sample can hold."""
        return int(min(MAX_MEMBERS / self._size_within(self.cut), _MAX_SETS))

    def sets_for_proof(self) -> int:
        """Return the least number of sets at which a proof is worth trying."""
        wanted = _COVERED_SETS / self._margin**2 * max(1 / self.covered_share - 1, 0.25)
        return math.ceil(min(wanted, self.sets_that_fit() / 8, self._most_sets() / 8))

    def _most_sets(self) -> int:
        return min(_MAX_SETS, max(2**24, 20_000 * self._cascade.graph.nodes))

    def growing(self, count: int, keeps_large: bool = True) -> Growing:
        """Begin a sample. Without its large sets, it serves only for the upper bound."""
        return Growing(partial(self._draw, keeps_large=keeps_large), count, self._most_sets())


def growing_components(cascade: Cascade, cascades: int, rng: np.random.Generator) -> Growing:
    """Begin a sample of components, with this many cascades or as many as fit."""
    assert cascade.model.components is not None
    draw = cascade.model.components(cascade)
    that_fit = MAX_MEMBERS // max(1, len(draw(1, rng).members))
    return Growing(lambda count: draw(count, rng), max(1, min(cascades, that_fit)), 2**17)
