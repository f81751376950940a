"""A sample of cascades, as a list of *elements*.

An element is a set of nodes with a weight. A seed set *covers* it if it holds any of those nodes.

    spread(S) = unit * (the sum of the weights of the elements that S covers)

An element is a reverse-reachable set or a connected component: see `samplers`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sweep_tasks.cascade.models.sampling.sampling_kernel import Buffers, invert_kernel
from sweep_tasks.numerics.arrays import Integers, Nodes

# Takes a generator and roots, and writes a reverse-reachable set for as many roots as fit. It
# returns how many roots it has done, and how many elements and members it has written.
WriteReverseSets = Callable[[np.random.Generator, Nodes, Buffers], tuple[int, int, int]]


@dataclass(frozen=True, eq=False)
class Sample:
    """Element e has the nodes `members[starts[e]:starts[e + 1]]`, and weighs `weights[e]`.

    Most elements have a single node. Those are not listed, and only add to `solo_weights`.
    """

    solo_weights: Integers  # By node: the weight of the elements that hold only that node.
    starts: Integers
    members: Nodes
    weights: Nodes
    unit: float  # The spread that a weight of 1 stands for.

    @property
    def nodes(self) -> int:
        return len(self.solo_weights)

    def by_node(self, order: Nodes | None = None) -> tuple[Integers, Nodes]:
        """Return `node_starts` and `elements`, which list each node's elements in ascending order.

        Node v is in `elements[node_starts[v]:node_starts[v + 1]]`. With `order`, the element
        `order[i]` is called i.
        """
        if order is None:
            order = np.arange(len(self.weights), dtype=np.uint32)
        node_starts, elements = np.zeros(self.nodes + 1, np.int64), np.empty_like(self.members)
        invert_kernel()(self.starts, self.members, order, node_starts, elements)
        return node_starts, elements
