"""Who is in which block, and the fields that act on them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.task import SettingError, examples, suggestion
from sweep_tasks.arrays import Floats, Integers

NamedStart = Literal["positive", "negative", "random"]
Start = NamedStart | Floats  # Or the first magnetisations, as a field.
# beta, g and the start, whose magnetisations may still be by the blocks' labels.
Condition = tuple[float, float, Start | dict[str, float]]


def first_magnetisations(start: Start) -> Floats | float:
    named = {"positive": 1.0, "negative": -1.0, "random": 0.0}
    return named[start] if isinstance(start, str) else start


class Lane(NamedTuple):
    """One system, of the several that a kernel works on at once."""

    beta: float
    field: Floats  # Ambient plus control.
    start: Start

    def mapped(self, convert: Callable[[Floats], Floats]) -> "Lane":
        """With its arrays converted, as from blocks to nodes."""
        start = self.start if isinstance(self.start, str) else convert(self.start)
        return Lane(self.beta, convert(self.field), start)


@dataclass(frozen=True, eq=False)
class Blocks:
    """A partition of the nodes.

    A *field* is an array with a value per block or, only where it varies within a block, per node.
    Its length says which.
    """

    of_node: NDArray[np.uint32]
    sizes: Integers
    people: Integers  # As `sizes`, unless the nodes stand in for a larger population.

    @classmethod
    def numbered(cls, of_node: Integers, people: Integers | None = None) -> "Blocks":
        sizes = np.bincount(of_node)
        return cls(np.asarray(of_node, np.uint32), sizes, sizes if people is None else people)

    def is_by_node(self, field: Floats) -> bool:
        return len(field) != len(self.sizes)

    def by_node(self, field: Floats) -> Floats:
        return field if self.is_by_node(field) else field.take(self.of_node)

    def means(self, field: Floats) -> Floats:
        return np.bincount(self.of_node, field) / self.sizes if self.is_by_node(field) else field

    def total(self, field: Floats) -> float:
        """The sum over all people."""
        return float(np.sum(field if self.is_by_node(field) else field * self.people))

    def overall(self, sums: NDArray[Any]) -> Floats:
        """The mean over people, from sums over each block's nodes along the last axis."""
        return np.sum(sums * (self.people / self.sizes), axis=-1) / self.people.sum()

    def field(self, node_values: Floats) -> Floats:
        by_block = np.empty(len(self.sizes))
        by_block[self.of_node] = node_values
        return by_block if np.array_equal(by_block[self.of_node], node_values) else node_values

    def add(self, first: Floats, second: Floats) -> Floats:
        if len(first) == len(second):
            return first + second
        return self.by_node(first) + self.by_node(second)


def by_label(start: Mapping[str, float], labels: Sequence[str]) -> Floats:
    for unknown in sorted(start.keys() - set(labels)):
        raise SettingError("start", f"there is no block {unknown!r}. {suggestion(unknown, labels)}")
    if missing := [label for label in labels if label not in start]:
        raise SettingError("start", f"add a magnetisation for {examples(missing)}.")
    return np.array([start[label] for label in labels])


@dataclass(frozen=True, eq=False)
class Population:
    blocks: Blocks
    labels: Sequence[str]
    ambient: Floats  # The field b at g = 1.

    def lane(self, condition: Condition, control: Floats | None = None) -> Lane:
        beta, g, start = condition
        if isinstance(start, dict):
            start = by_label(start, self.labels)
        field = g * self.ambient
        return Lane(beta, field if control is None else self.blocks.add(field, control), start)
