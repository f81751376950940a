"""Greedy choice on a sample. A node's *gain* is the weight that it would add to what is covered."""

from typing import NamedTuple, TypedDict

import numpy as np

from sweep_tasks.cascade.arrays import Flags
from sweep_tasks.cascade.methods.coverage.coverage_kernel import (
    gains_along_kernel,
    gains_kernel,
    greedy_kernel,
)
from sweep_tasks.cascade.models.campaign import NOBODY
from sweep_tasks.cascade.models.sampling.sample import Sample
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes


class Proof(TypedDict):
    """What is proved, with probability `confidence`, about the best possible seed sets."""

    levels: Floats  # Numbers of seeds or, with costs, costs. The last is the whole budget.
    bounds: Floats  # No seed set within each of those has a larger spread.
    certified: float  # The greedy set for the whole budget has at least this share of the best.


class Index(NamedTuple):
    """A sample, with what every search on it needs."""

    sample: Sample
    node_starts: Integers  # These two are the result of `Sample.by_node`.
    elements: Nodes
    gains: Integers  # Each node's gain over the empty set.
    value: Floats | None  # That of the campaign.
    order: Nodes = NOBODY  # The greedy seeds for the whole budget, once they have been chosen.
    proof: Proof | None = None
    note: str | None = None  # Why the sample is no larger, if a user should know.

    @classmethod
    def of(cls, sample: Sample, value: Floats | None = None) -> "Index":
        return cls(sample, *sample.by_node(), first_gains(sample), value)

    @property
    def lists(self) -> tuple[Integers, Nodes, Integers, Integers, Nodes]:
        """The first arguments of the kernels that go from nodes to elements and back."""
        sample = self.sample
        return sample.starts, sample.members, sample.weights, self.node_starts, self.elements


def first_gains(sample: Sample) -> Integers:
    """Return the weight that each node covers by itself."""
    gains = sample.solo_weights.copy()
    gains_kernel()(sample.starts, sample.members, sample.weights, gains)
    return gains


def gains_along(sample: Sample, order: Nodes) -> Integers:
    """Return the weight that each seed of an order adds to those before it."""
    ranks = np.full(sample.nodes, len(order), np.uint32)
    ranks[order] = np.arange(len(order))
    gains = np.append(sample.solo_weights[order], 0)
    gains_along_kernel()(sample.starts, sample.members, sample.weights, ranks, gains)
    return gains[:-1]


def greedy_order(index: Index, count: int, candidates: Flags | None = None) -> Nodes:
    """Return `count` seeds, each of largest gain. Every prefix is the greedy set of its size."""
    gains = index.gains.copy() if candidates is None else np.where(candidates, index.gains, -1)
    order = np.empty(min(count, len(gains)), np.uint32)
    greedy_kernel()(*index.lists, gains, order)
    return order
