"""Sampling until the greedy seeds are proved to have a share of the best possible spread.

The share is a lower limit on their spread, from fresh cascades, over an upper limit on that of any
seeds, from `ceilings`. The sample's possible sizes are fixed by a pilot, before it is drawn. Each
size gets a part of the risk, and the parts sum to 1 - `confidence`. So the limits hold at whichever
size the data make it stop.
"""

import math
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
_MOST_SIMULATIONS = 2**18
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

    def _measure(self, seeds: Nodes, share: float, shortfall: float) -> _Measured:
        """Measure seeds that cover about this share, until the limit is within the `shortfall`."""
        cascade, risk = self._cascade, self._risk * _RISK_OF_LOWER * _part(self._measurements)
        self._measurements += 1
        count = math.ceil(1.5 * math.log(1 / risk) * max(1 / share - 1, 0.1) / shortfall**2)
        more = 256 * math.ceil(math.log(6 / risk) / shortfall / 200)
        activations = more * share * cascade.graph.nodes
        # Reverse sets are quicker, unless the seeds reach very few or the sets are huge.
        if count * self._sets.size_until_covered < _ACTIVATION_COST * activations:
            sample = ReverseSampler(cascade, np.zeros(cascade.graph.nodes, bool), seeds)
            covered = sample.draw(count, self._rng).weight_without_seeds
            shares = (covered / count, lowest_share(covered, count, risk))
            return _Measured(*(each * cascade.total_value for each in shares))
        simulator = cascade.simulator()
        sizes = np.empty(0)
        while True:
            sizes = np.append(sizes, simulator.sizes([seeds], more, self._rng))
            found = _Measured(sizes.mean(), lowest_mean(sizes, risk))
            if found.lowest >= (1 - shortfall) * found.estimate or len(sizes) >= _MOST_SIMULATIONS:
                return found
            more = len(sizes)

    def prove(
        self, settling: Settling, evidence: Growing, first_size: int, may_grow: bool
    ) -> tuple[Proof, str]:
        """Return the proof, and a note on why it went no further.

        Args:
            evidence: A sample of reverse sets. It may be the one that the seeds are chosen on.
            first_size: The least size of that at which a proof is ever tried.
        """
        total, measured, shortfall = self._cascade.total_value, None, self._margin / 4
        while True:
            order, size = settling.index.order, evidence.size
            risk = self._risk * _part(max(0, round(math.log2(size / first_size))))
            ceilings = Ceilings(evidence.sample, self._budget, order)
            if measured is None or measured.lowest < (1 - 2 * shortfall) * measured.estimate:
                measured = self._measure(order, max(ceilings.covered, 1) / size, shortfall)
            highest = highest_share(ceilings.covered, size, risk * _RISK_OF_WHOLE) * total
            enough = ceilings.covered * measured.lowest / highest / self._certify
            counts = ceilings.fitted_to_last(self._levels, enough)
            highest = highest_share(counts[-1], size, risk * _RISK_OF_WHOLE) * total
            certified = min(measured.lowest / highest, 1.0)
            # No sample can close the gap between the greedy seeds and the relaxation.
            attainable = ceilings.covered / counts[-1] if ceilings.covered else 0
            if note := self._verdict(certified, attainable, evidence, may_grow):
                break
            shortfall /= math.sqrt(2)
            if self._sets.cut:  # What thinning costs the bound has to shrink as well.
                self._sets.cut *= 2
            if evidence is settling.growing:
                settling.double()
                measured = None
            else:
                evidence.double()
        risks = np.full(len(counts), risk * _RISK_OF_OTHERS / len(counts))
        risks[-1] = risk * _RISK_OF_WHOLE
        bounds = highest_share(ceilings.tightened(self._levels, counts), size, risks) * total
        bounds = np.minimum.accumulate(bounds[::-1])[::-1]
        return Proof(levels=self._levels, bounds=bounds, certified=float(certified)), note

    def _verdict(
        self, certified: float, attainable: float, evidence: Growing, may_grow: bool
    ) -> str | None:
        """Return why the sampling ends, or None if it goes on."""
        proved = f"proved {math.floor(1000 * certified) / 10:g}% of the optimum"
        if certified >= self._certify:
            return proved
        if not may_grow:
            return f"{proved}, with the `samples` given"
        near = 0.7 if attainable < self._certify else 0.15
        if attainable - certified <= near * self._margin:
            return f"{proved}, and more samples would not help"
        if evidence.is_full:
            return f"{proved}, and the sample is at its limit of size"
        return None
