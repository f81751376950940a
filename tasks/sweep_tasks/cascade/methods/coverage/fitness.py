"""Rating whole populations of seed sets on one sample of cascades."""

from dataclasses import dataclass

import numpy as np

from sweep_tasks.cascade.methods.coverage.cover import first_gains
from sweep_tasks.cascade.methods.coverage.coverage_kernel import (
    SET_WORDS,
    SETS_AT_ONCE,
    WINDOW,
    score_kernel,
)
from sweep_tasks.cascade.models.sampling.sample import Sample
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes
from sweep_tasks.numerics.simd import aligned_zeros


@dataclass(frozen=True, eq=False)
class ScoringIndex:
    """A sample's elements by node. They are numbered by weight, so equal weights form *runs*."""

    solo_weights: Integers  # As in `Sample`.
    node_starts: Integers  # These two are the result of `Sample.by_node`.
    elements: Nodes
    run_starts: Integers  # Run r has the elements from `run_starts[r]` up to `run_starts[r + 1]`.
    run_weights: Integers
    unit: float  # As in `Sample`.
    single_spreads: Floats  # The spread of each node as the only seed.
    weight_without_seeds: int  # As in `Sample`.

    @classmethod
    def of(cls, sample: Sample) -> "ScoringIndex":
        by_weight = np.argsort(sample.weights, kind="stable").astype(np.uint32)
        node_starts, elements = sample.by_node(by_weight)
        run_weights, counts = np.unique(sample.weights, return_counts=True)
        return cls(
            solo_weights=sample.solo_weights,
            node_starts=node_starts,
            elements=elements,
            run_starts=np.cumsum([0, *counts]),
            run_weights=run_weights,
            unit=sample.unit,
            single_spreads=(first_gains(sample) + sample.weight_without_seeds).astype(np.float64)
            * sample.unit,
            weight_without_seeds=sample.weight_without_seeds,
        )


class SampledFitness:
    """The counterpart of `FreshFitness` that simulates nothing, and draws no random numbers."""

    attempts = 0

    def __init__(self, index: ScoringIndex) -> None:
        self._index = index
        self._holders = np.zeros((len(index.solo_weights), SET_WORDS), np.uint64)
        self._coverers = aligned_zeros((WINDOW, SET_WORDS), np.uint64)

    def spreads(self, sets: Nodes, sizes: Integers, rng: np.random.Generator) -> Floats:
        """Return the spread of each set, where set i is `sets[i, :sizes[i]]`."""
        index = self._index
        lists = (index.solo_weights, index.node_starts, index.elements)
        runs = (index.run_starts, index.run_weights)
        parts = [slice(first, first + SETS_AT_ONCE) for first in range(0, len(sets), SETS_AT_ONCE)]
        weights = [
            score_kernel()(*lists, *runs, sets[part], sizes[part], self._holders, self._coverers)
            for part in parts
        ]
        return (np.concatenate(weights) + index.weight_without_seeds) * index.unit

    def single_spreads(self, rng: np.random.Generator) -> Floats:
        """Return the spread of each node as the only seed."""
        return self._index.single_spreads
