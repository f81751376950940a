"""A sample of cascades, as a list of *elements*.

An element is a set of nodes with a weight. A seed set *covers* it if it holds any of those nodes.

    spread(S) = unit * (what active nodes cover + the weights of the elements that S covers)

An element is a reverse-reachable set or a connected component: see `samplers`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sweep_tasks.cascade.models.sampling.buffers import Buffers
from sweep_tasks.cascade.models.sampling.reverse_kernel import Request
from sweep_tasks.cascade.models.sampling.transpose_kernel import transpose_kernel
from sweep_tasks.numerics.arrays import Integers, Nodes

# Takes a generator and a request, and writes as many of its reverse-reachable sets as fit. It
# returns how many of the roots it has finished, and how many elements and members it has written.
WriteReverseSets = Callable[[np.random.Generator, Request, Buffers], tuple[int, int, int]]


def transposed(
    starts: Integers, members: Nodes, nodes: int, order: Nodes | None = None
) -> tuple[Integers, Nodes]:
    """Take lists of nodes, and return for each node the lists that hold it, in ascending order.

    List i is `members[starts[i]:starts[i + 1]]`, and the result has the same form. With `order`,
    the list `order[i]` is called i.
    """
    if order is None:
        order = np.arange(len(starts) - 1, dtype=np.uint32)
    node_starts, lists = np.zeros(nodes + 2, np.int64), np.empty_like(members)
    transpose_kernel()(starts, members, order, node_starts, lists)
    return node_starts[:-1], lists


@dataclass(frozen=True, eq=False)
class Sample:
    """Element e has the nodes `members[starts[e]:starts[e + 1]]`, and weighs `weights[e]`.

    Attributes:
        solo_weights: By node, the weight of the elements that hold only that node and reach only
            it. Most elements are such, and they are not listed.
        roots: By element, the node that it reaches. A component, which reaches all of its members,
            has NO_ROOT.
        active_weights: By root, the weight of the elements that an active node covers. They are
            not listed either. Without any, this is empty.
        unit: The spread that a weight of 1 stands for.
        unlisted_sets: How many reverse-reachable sets were thinned, or covered by an active node.
            They and the sets of weight 1 are all that a seed set could cover, each counted once.
    """

    solo_weights: Integers
    starts: Integers
    members: Nodes
    weights: Integers
    roots: Nodes
    active_weights: Integers
    unit: float
    unlisted_sets: int = 0

    @property
    def nodes(self) -> int:
        return len(self.solo_weights)

    @property
    def weight_without_seeds(self) -> int:
        return int(self.active_weights.sum())

    def by_node(self, order: Nodes | None = None) -> tuple[Integers, Nodes]:
        """Return `node_starts` and `elements`, each node's elements: see `transposed`."""
        return transposed(self.starts, self.members, self.nodes, order)


# Takes a number of sets or cascades, and a generator.
DrawSample = Callable[[int, np.random.Generator], Sample]


def joined(samples: Sequence[Sample]) -> Sample:
    """Return one sample with the elements of all these."""
    first, others = samples[0], samples[1:]
    if not others:
        return first
    offsets = np.cumsum([0, *(len(sample.members) for sample in samples)])
    ends = [sample.starts[1:] + offset for sample, offset in zip(samples, offsets, strict=False)]
    return Sample(
        solo_weights=sum((sample.solo_weights for sample in others), first.solo_weights),
        starts=np.concatenate([offsets[:1], *ends]),
        members=np.concatenate([sample.members for sample in samples]),
        weights=np.concatenate([sample.weights for sample in samples]),
        roots=np.concatenate([sample.roots for sample in samples]),
        active_weights=sum((sample.active_weights for sample in others), first.active_weights),
        unit=1 / sum(1 / sample.unit for sample in samples),
        unlisted_sets=sum(sample.unlisted_sets for sample in samples),
    )
