"""Who is in which block, and the fields that act on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep_tasks.arrays import Floats, Integers

Start = Literal["positive", "negative", "random"]
Condition = tuple[float, float, Start]  # beta, g and the start.


class Lane(NamedTuple):
    """One system, of the several that a kernel works on at once."""

    beta: float
    field: Floats  # Ambient plus control.
    start: Start


@dataclass(frozen=True, eq=False)
class Blocks:
    """A partition of the nodes.

    A *field* is an array with a value per block or, only where it varies within a block, per node.
    Its length says which.
    """

    of_node: NDArray[np.uint32]
    sizes: Integers

    @classmethod
    def numbered(cls, of_node: Integers) -> "Blocks":
        return cls(np.asarray(of_node, np.uint32), np.bincount(of_node))

    def is_by_node(self, field: Floats) -> bool:
        return len(field) != len(self.sizes)

    def by_node(self, field: Floats) -> Floats:
        return field if self.is_by_node(field) else field.take(self.of_node)

    def means(self, field: Floats) -> Floats:
        return np.bincount(self.of_node, field) / self.sizes if self.is_by_node(field) else field

    def total(self, field: Floats) -> float:
        """The sum over all nodes."""
        return float(np.sum(field if self.is_by_node(field) else field * self.sizes))

    def field(self, node_values: Floats) -> Floats:
        by_block = np.empty(len(self.sizes))
        by_block[self.of_node] = node_values
        return by_block if np.array_equal(by_block[self.of_node], node_values) else node_values

    def add(self, first: Floats, second: Floats) -> Floats:
        if len(first) == len(second):
            return first + second
        return self.by_node(first) + self.by_node(second)


@dataclass(frozen=True, eq=False)
class Population:
    blocks: Blocks
    labels: Sequence[str]
    ambient: Floats  # The field b at g = 1.

    def lane(self, condition: Condition, control: Floats | None = None) -> Lane:
        beta, g, start = condition
        field = g * self.ambient
        return Lane(beta, field if control is None else self.blocks.add(field, control), start)
