"""Greedy choice on a sample. A node's *gain* is the weight that it would add to what is covered."""

import numpy as np

from sweep_tasks.cascade.methods.coverage.coverage_kernel import cover_kernel, gains_kernel
from sweep_tasks.cascade.models.sampling.sample import Sample
from sweep_tasks.numerics.arrays import Integers, Nodes


def first_gains(sample: Sample) -> Integers:
    """Return the weight that each node covers by itself."""
    return gains_kernel()(sample.solo_weights, sample.starts, sample.members, sample.weights)


class Cover:
    """A seed set that grows from nothing.

    Attributes:
        gains: Each node's gain. That of a seed is negative.
        weight: The weight that the set covers.
    """

    def __init__(self, sample: Sample) -> None:
        self._lists = (sample.starts, sample.members, sample.weights, *sample.by_node())
        self._is_covered = np.zeros(len(sample.weights), bool)
        self.gains, self.weight = first_gains(sample), 0

    def add(self, seeds: Nodes, choose: bool) -> None:
        """Add these seeds or, with `choose`, fill the array with the greedy ones and add those."""
        self.weight += cover_kernel()(*self._lists, self.gains, self._is_covered, seeds, choose)


def greedy_order(sample: Sample, count: int) -> Nodes:
    """Return `count` seeds, each of largest gain. Every prefix is the greedy set of its size."""
    order = np.empty(count, np.uint32)
    Cover(sample).add(order, choose=True)
    return order
