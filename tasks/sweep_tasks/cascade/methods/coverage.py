"""Scoring and greedy choice on sampled cascades."""

from dataclasses import dataclass

import numpy as np

from sweep_tasks.cascade.methods.coverage_kernel import (
    SETS_AT_ONCE,
    WINDOW,
    cover_kernel,
    gains_kernel,
    score_kernel,
)
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.sampling import Sample, draw_sample, reverse_sample
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes
from sweep_tasks.numerics.simd import aligned_zeros

_BOUND_CHECKPOINTS = 24


def first_gains(sample: Sample) -> Integers:
    return gains_kernel()(sample.own, sample.starts, sample.members, sample.weights)


@dataclass(frozen=True, eq=False)
class ScoringIndex:
    """What `SampledFitness` needs of a sample: each node's elements, numbered by weight."""

    own: Integers
    node_starts: Integers
    elements: Nodes
    run_starts: Integers
    run_weights: Integers
    unit: float
    single_spreads: Floats

    @classmethod
    def of(cls, sample: Sample) -> "ScoringIndex":
        order = np.argsort(sample.weights, kind="stable")
        counts = np.bincount(sample.weights)
        run_weights = np.flatnonzero(counts)
        run_starts = np.cumsum([0, *counts[run_weights]])
        singles = first_gains(sample).astype(np.float64) * sample.unit
        return cls(
            sample.own,
            *sample.by_node(order.astype(np.uint32)),
            run_starts,
            run_weights,
            sample.unit,
            singles,
        )


class SampledFitness:
    attempts = 0

    def __init__(self, index: ScoringIndex) -> None:
        self._index = index
        self._holders = np.zeros((len(index.own), 2), np.uint64)
        self._reachers = aligned_zeros((WINDOW, 2), np.uint64)

    def spreads(self, sets: Nodes, sizes: Integers, rng: np.random.Generator) -> Floats:
        index = self._index
        sample = (index.own, index.node_starts, index.elements, index.run_starts, index.run_weights)
        parts = [slice(first, first + SETS_AT_ONCE) for first in range(0, len(sets), SETS_AT_ONCE)]
        weights = [
            score_kernel()(*sample, sets[part], sizes[part], self._holders, self._reachers)
            for part in parts
        ]
        return np.concatenate(weights) * index.unit

    def single_spreads(self, rng: np.random.Generator) -> Floats:
        return self._index.single_spreads


class _Cover:
    def __init__(self, sample: Sample) -> None:
        self._sample = (sample.starts, sample.members, sample.weights, *sample.by_node())
        self._reached = np.zeros(len(sample.weights), bool)
        self.gains, self.weight = first_gains(sample), 0

    def add(self, seeds: Nodes, choose: bool) -> None:
        self.weight += cover_kernel()(*self._sample, self.gains, self._reached, seeds, choose)


def greedy_order(sample: Sample, count: int) -> Nodes:
    """Seeds by largest marginal gain. Every prefix is the greedy set of its size."""
    order = np.empty(count, np.uint32)
    _Cover(sample).add(order, choose=True)
    return order


def _order_and_bounds(
    sample: Sample, count: int, confidence: float, order: Nodes | None = None
) -> tuple[Nodes, Floats]:
    """The greedy order, unless one is given, and bounds on the best spread of 1 to `count` seeds.

    The elements must be independent and weigh 1. By submodularity no k seeds reach more than any
    set S does plus the k largest gains over S. A Chernoff bound for each k, at 1 / `count` of the
    allowed risk, turns that into a bound on the true spread.
    """
    cover, choose = _Cover(sample), order is None
    order = np.empty(count, np.uint32) if order is None else order.copy()
    ceilings, added = np.full(count, np.inf), 0
    for checkpoint in [
        0,
        *np.unique(np.geomspace(1, count, _BOUND_CHECKPOINTS).round().astype(int)),
    ]:
        cover.add(order[added:checkpoint], choose)
        added = checkpoint
        largest = np.sort(np.partition(cover.gains, -count)[-count:])[::-1]
        ceilings = np.minimum(ceilings, cover.weight + np.cumsum(np.maximum(largest, 0)))
    half_risk = np.log(count / (1 - confidence)) / 2
    bounds = (np.sqrt(ceilings + half_risk) + np.sqrt(half_risk)) ** 2 * sample.unit
    return order, np.minimum(bounds, len(sample.own))


def greedy(
    cascade: Cascade, count: int, samples: int, confidence: float, rng: np.random.Generator
) -> tuple[Nodes, Floats]:
    """The greedy order, and bounds on the best spread of each size, all true at `confidence`."""
    sample = draw_sample(cascade, samples, rng)
    if not cascade.symmetric:
        return _order_and_bounds(sample, count, confidence)
    # The components of one world are not independent, so the bound needs reverse sets of its own.
    budget = samples * cascade.graph.nodes
    independent = reverse_sample(cascade, samples / 4, rng, budget)
    return _order_and_bounds(independent, count, confidence, greedy_order(sample, count))
