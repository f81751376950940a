"""Sampling until the greedy seeds are proved to have a share of the best possible spread.

The share is a lower limit on their spread, from fresh cascades, over an upper limit on that of any
seeds, from `ceilings`. The sample's possible sizes are fixed by a pilot, before it is drawn. Each
size gets a part of the risk, and the parts sum to 1 - `confidence`. So the limits hold at whichever
size the data make it stop.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.coverage.cover import Proof
from sweep_tasks.cascade.methods.sizing.ceilings import Ceilings
from sweep_tasks.cascade.methods.sizing.growing import Growing, ReverseSets
from sweep_tasks.cascade.methods.sizing.limits import highest_share, lowest_mean, lowest_share
from sweep_tasks.cascade.methods.sizing.settling import Settling
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.sampling.samplers import ReverseSampler
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.numerics.arrays import Floats, Nodes

_LEVELS = 200  # The budgets that get a bound of their own. Any other takes that of the next.
# How the risk is shared among the lower limit, the bound for the whole budget, and all the others.
_RISK_OF_LOWER, _RISK_OF_WHOLE, _RISK_OF_OTHERS = 0.45, 0.45, 0.1
_MOST_TURNS = 9
# Near the best that can be proved, each further tenth of a point takes many times the work. So a
# sample grows at most by this factor for the proof alone.
_MOST_GROWTH = 8
_ACTIVATION_COST = 4  # In a simulation, against that of a node that a reverse search visits.


def margin_of(certify: float) -> float:
    """Return the margin that sizes the samples, within what is sensible to ask of them."""
    return min(max(1 - certify, 0.005), 0.2)


def _levels(budget: Budget) -> Floats:
    if budget.costs is None:
        return fronts.thin(budget.most_seeds(), _LEVELS).astype(np.float64) + 1
    return np.geomspace(min(budget.cheapest(), budget.limit), budget.spendable, _LEVELS)


def _part(turn: int) -> float:
    """Return the part of the risk for turn 0, 1, 2, ... The parts sum to 1."""
    return 1 / ((turn + 1) * (turn + 2))


class _Measured(NamedTuple):
    """The spread of some seeds, on cascades that took no part in their choice."""

    estimate: float
    lowest: float


class _Look(NamedTuple):
    """What a sample of one size says."""

    ceilings: Ceilings
    counts: Floats  # The result of their `fitted_to_last`.
    bound: float  # On the best spread, for the whole budget.
    expected: float  # A guess at the spread of the greedy seeds.
    # What they cover, as a share of the ceiling. No sample closes that gap, so none proves more.
    attainable: float


class Prover:
    """Proves what it can about the seeds of a `Settling`."""

    def __init__(
        self,
        cascade: Cascade,
        budget: Budget,
        sets: ReverseSets,
        certify: float,
        confidence: float,
        rng: np.random.Generator,
    ) -> None:
        self._cascade, self._budget, self._sets, self._rng = cascade, budget, sets, rng
        self._certify, self._margin, self._risk = certify, margin_of(certify), 1 - confidence
        self._levels, self._measurements = _levels(budget), 0

    def _by_reverse_sets(self, seeds: Nodes, sets: int, risk: float) -> Iterator[_Measured]:
        """Yield measurements on so many sets, then on twice as many, and so on."""
        cascade, drawn, covered = self._cascade, 0, 0
        sampler = ReverseSampler(cascade, np.zeros(cascade.graph.nodes, bool), seeds)
        for turn in itertools.count():
            covered += sampler.draw(drawn or sets, self._rng).weight_without_seeds
            drawn += drawn or sets
            shares = (covered / drawn, lowest_share(covered, drawn, risk * _part(turn)))
            yield _Measured(*(share * cascade.total_value for share in shares))

    def _by_simulation(self, seeds: Nodes, simulations: int, risk: float) -> Iterator[_Measured]:
        """Do the same with simulations. Their limit holds at all turns at once."""
        simulator, sizes = self._cascade.simulator(), np.empty(0)
        while True:
            sizes = np.append(sizes, simulator.sizes([seeds], len(sizes) or simulations, self._rng))
            yield _Measured(sizes.mean(), lowest_mean(sizes, risk))

    def _measure(self, seeds: Nodes, share: float, shortfall: float, wanted: float) -> _Measured:
        """Measure seeds that cover about this share of the reverse sets.

        It aims at a limit within the `shortfall` of the estimate, and goes further for as long as
        that could bring the limit up to what is `wanted`.
        """
        risk = self._risk * _RISK_OF_LOWER * _part(self._measurements)
        self._measurements += 1
        sets = math.ceil(1.5 * math.log(1 / risk) * max(1 / share - 1, 0.1) / shortfall**2)
        simulations = 256 * math.ceil(math.log(6 / risk) / shortfall / 200)
        activations = simulations * share * self._cascade.graph.nodes
        # Reverse sets are quicker, unless the seeds reach very few or the sets are huge.
        if sets * self._sets.size_until_covered < _ACTIVATION_COST * activations:
            turns = self._by_reverse_sets(seeds, sets, risk)
        else:
            turns = self._by_simulation(seeds, simulations, risk)
        for found in itertools.islice(turns, _MOST_TURNS):
            is_within_reach = wanted < found.estimate * (1 - self._margin / 30)
            is_precise = found.lowest >= (1 - 1.2 * shortfall) * found.estimate
            if found.lowest >= wanted or (is_precise and not is_within_reach):
                break
        return found

    def _examine(
        self, order: Nodes, evidence: Growing, risk: float, expected: float | None, patient: bool
    ) -> _Look:
        """Return what one size of the sample says. `expected` is a guess at the seeds' spread."""
        ceilings, total = Ceilings(evidence.sample, self._budget, order), self._cascade.total_value
        covered = max(ceilings.covered, 1)
        expected = max(expected or covered / evidence.size * total, 1e-300)

        def bound_from(count: float) -> float:
            return float(highest_share(count, evidence.size, risk * _RISK_OF_WHOLE)) * total

        # The steps go on until the ceiling leaves room for the error of measuring the seeds.
        low_enough = expected * (1 - self._margin / 3) / self._certify
        enough = covered * low_enough / bound_from(covered)
        counts = ceilings.fitted_to_last(self._levels, enough, patient)
        attainable = ceilings.covered / max(counts[-1], 1)
        return _Look(ceilings, counts, bound_from(counts[-1]), expected, attainable)

    def _all_bounds(self, look: _Look, size: int, risk: float) -> Floats:
        """Return the upper bound on the spread at each level."""
        risks = np.full(len(self._levels), risk * _RISK_OF_OTHERS / len(self._levels))
        risks[-1] = risk * _RISK_OF_WHOLE
        shares = highest_share(look.ceilings.tightened(self._levels, look.counts), size, risks)
        return np.minimum.accumulate(shares[::-1])[::-1] * self._cascade.total_value

    def prove(
        self, settling: Settling, evidence: Growing, first_size: int, may_grow: bool
    ) -> tuple[Proof, str]:
        """Return the proof, and a note on why it went no further.

        Args:
            evidence: A sample of reverse sets. It may be the one that the seeds are chosen on.
            first_size: The least size of that at which a proof is ever tried.
        """
        margin, certify, largest_size = self._margin, self._certify, _MOST_GROWTH * evidence.size
        shares_sample = evidence is settling.growing
        measured, attainable_before, patient = None, 0.0, False
        while True:
            order, size = settling.index.order, evidence.size
            risk = self._risk * _part(max(0, round(math.log2(size / first_size))))
            expected = measured.estimate if measured else settling.honest_spread
            look = self._examine(order, evidence, risk, expected, patient)

            # Seeds that were chosen on another sample look further from the relaxation than they
            # are, for as long as this one is small.
            gap_is_known = shares_sample or look.attainable - attainable_before < margin / 8
            attainable_before = look.attainable
            # Noise falls a little faster than the square root, as a part of it is overfitting.
            noise = look.attainable - look.expected / look.bound
            at_best = look.attainable - noise * (size / largest_size) ** 0.6 - margin / 20
            is_in_vain = gap_is_known and at_best < certify and noise < margin / 3
            if is_in_vain and not patient and at_best > certify - margin / 5:
                patient = True  # It hangs on the gap now, which more steps may narrow.
                continue
            is_in_vain |= gap_is_known and size >= largest_size
            is_last = is_in_vain or evidence.is_full or not may_grow

            # The seeds are measured only if there is room for the error of doing so.
            wanted = certify * look.bound
            room = 1 - wanted / look.expected
            if is_last or room > margin / 15:
                shortfall = np.clip(0.8 * room, margin / 10, margin / 2) if room > 0 else margin / 5
                if not measured or measured.lowest < wanted:
                    share = max(look.ceilings.covered, 1) / size
                    measured = self._measure(order, share, shortfall, wanted)
                if is_last or measured.lowest >= wanted:
                    break

            if self._sets.cut:  # What thinning costs the bound has to shrink as well.
                self._sets.cut = math.ceil(1.5 * self._sets.cut)
            if shares_sample:
                settling.double()
                measured = None
            else:
                evidence.double()

        certified = float(min(measured.lowest / look.bound, 1))
        note = f"proved {math.floor(1000 * certified) / 10:g}% of the optimum"
        if measured.lowest < wanted and not may_grow:
            note += " with the `samples` given"
        elif measured.lowest < wanted and is_in_vain:
            note += ", and more samples would hardly help"
        elif measured.lowest < wanted:
            note += ", and the sample is at its limit of size"
        bounds = self._all_bounds(look, size, risk)
        return Proof(levels=self._levels, bounds=bounds, certified=certified), note
