"""Who is in which block, and the fields that act on them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from sweep.task import SettingError, examples, suggestion
from sweep_tasks.numerics.arrays import Booleans, Floats, Integers, Nodes

EvenStart = Literal["positive", "negative", "random"]  # The same for every node.
NamedStart = EvenStart | Literal["leaning"]
FIRST_MAGNETISATION = {"positive": 1.0, "negative": -1.0, "random": 0.0}
_LEAST_VALUE = 1e-9  # Solvers take logarithms of gains, so for them nobody is worth exactly 0.


class Condition(NamedTuple):
    """What a cell says about its system, apart from the network and the control."""

    beta: float
    g: float  # The strength of the ambient field.
    # A name, a magnetisation for each node, or one for each block's label.
    start: NamedStart | Floats | dict[str, float]


# A `Condition` as a step receives it. Arguments travel as MessagePack, which makes a tuple a list.
PackedCondition = Sequence[Any]


class Field(NamedTuple):
    """A value for every node. Where each block's nodes share one, it is kept once per block."""

    values: Floats  # Shaped (nodes,) or (blocks,).
    by_node: bool

    def times(self, factor: float) -> "Field":
        return Field(factor * self.values, self.by_node)


class UnitSetup(NamedTuple):
    """One system as mean field and belief propagation take it.

    Its arrays have a value for each of the solver's units, which are nodes or blocks.
    """

    beta: float
    field: Floats  # Ambient plus control.
    start: EvenStart | Floats
    value: Floats | float = 1.0  # What a person's opinion counts for. Its mean over people is 1.
    eligible: Booleans | bool = True  # Whether a control may reach the unit.

    def uniform_share(self, sizes: Floats) -> Floats:
        """Return the field per unit of budget, when the eligible people share it evenly."""
        return np.ones(len(sizes)) * self.eligible / np.sum(sizes * self.eligible)


class Setup(NamedTuple):
    """One system on a population: its temperature, its fields and its first magnetisations."""

    beta: float
    field: Field  # Ambient plus control.
    start: EvenStart | Field
    member: int = 0  # A chain's number within its group of replicates.

    def by_unit(self, values_of: Callable[[Field], Floats]) -> UnitSetup:
        """Return the system for a solver. `values_of` is `Blocks.by_node` or `Blocks.means`."""
        start = self.start if isinstance(self.start, str) else values_of(self.start)
        return UnitSetup(self.beta, values_of(self.field), start)


@dataclass(frozen=True, eq=False)
class Blocks:
    """A partition of the nodes."""

    of_node: Nodes  # The number of each node's block.
    sizes: Integers  # The count of nodes in each block.
    people: Integers  # As `sizes`, unless the nodes stand in for a larger population.

    @classmethod
    def numbered(cls, of_node: Integers, people: Integers | None = None) -> "Blocks":
        """Return the partition in which node i belongs to block number `of_node[i]`."""
        sizes = np.bincount(of_node)
        return cls(np.asarray(of_node, np.uint32), sizes, sizes if people is None else people)

    def by_node(self, field: Field) -> Floats:
        """Return the field on each node, shaped (nodes,)."""
        return field.values if field.by_node else field.values.take(self.of_node)

    def means(self, field: Field) -> Floats:
        """Return the mean of the field within each block, shaped (blocks,)."""
        if field.by_node:
            return np.bincount(self.of_node, field.values) / self.sizes
        return field.values

    def total(self, field: Field) -> float:
        """Return the sum over all people."""
        return float(np.sum(field.values if field.by_node else field.values * self.people))

    def overall(self, sums: Floats | Integers) -> Floats:
        """Return the mean over people, from sums over each block's nodes along the last axis."""
        return np.sum(sums * (self.people / self.sizes), axis=-1) / self.people.sum()

    def field(self, node_values: Floats) -> Field:
        """Return these values as a field, by block if they do not vary within any."""
        by_block = np.empty(len(self.sizes))
        by_block[self.of_node] = node_values
        if np.array_equal(by_block[self.of_node], node_values):
            return Field(by_block, by_node=False)
        return Field(node_values, by_node=True)

    def add(self, first: Field, second: Field) -> Field:
        if first.by_node == second.by_node:
            return Field(first.values + second.values, first.by_node)
        return Field(self.by_node(first) + self.by_node(second), by_node=True)


def by_label(start: Mapping[str, float], labels: Sequence[str]) -> Floats:
    """Return the first magnetisations in the order of `labels`, or raise SettingError."""
    if unknown := sorted(start.keys() - set(labels)):
        hint = suggestion(unknown[0], labels)
        raise SettingError("start", f"there is no block {unknown[0]!r}. {hint}")
    if missing := [label for label in labels if label not in start]:
        raise SettingError("start", f"add a magnetisation for {examples(missing)}.")
    return np.array([start[label] for label in labels])


@dataclass(frozen=True, eq=False)
class Population:
    """The people of a system: their blocks, the blocks' labels, and their ambient field."""

    blocks: Blocks
    labels: Sequence[str]
    by_name: Integers  # The blocks, in the order in which tables list them.
    ambient: Field  # The field b at g = 1.
    eligible: Field | None = None  # 1 for those whom a control may reach, unless that is everyone.
    value: Field | None = None  # What each person's opinion counts for, unless all count alike.

    def start(self, condition: Condition) -> EvenStart | Field:
        """Return the first magnetisations under a condition."""
        start = condition.start
        if isinstance(start, dict):
            return Field(by_label(start, self.labels), by_node=False)
        if isinstance(start, np.ndarray):
            return Field(np.asarray(start, float), by_node=True)
        if start == "leaning":  # At g = 0 people still start as the column says.
            signs = np.sign(self.ambient.values) * (-1 if condition.g < 0 else 1)
            return Field(signs, self.ambient.by_node)
        return start

    def setup(self, packed: PackedCondition) -> Setup:
        """Return the system under a condition, without a control."""
        condition = Condition(*packed)
        return Setup(condition.beta, self.ambient.times(condition.g), self.start(condition))

    def for_solver(self, setup: Setup, values_of: Callable[[Field], Floats]) -> UnitSetup:
        """Return what `Setup.by_unit` does, with who counts and who may be targeted."""
        by_unit = setup.by_unit(values_of)
        if self.value:
            mean = self.blocks.total(self.value) / self.blocks.people.sum()
            by_unit = by_unit._replace(value=np.maximum(values_of(self.value) / mean, _LEAST_VALUE))
        if self.eligible:
            by_unit = by_unit._replace(eligible=values_of(self.eligible) > 0)
        return by_unit

    def listed(self, columns: Mapping[str, Any], repeats: int = 1) -> dict[str, Any]:
        """Return the columns for a table, sorted by the blocks' names, with a column `block`.

        Each given column has a value for every block, `repeats` times over.
        """
        order = (len(self.labels) * np.arange(repeats)[:, None] + self.by_name).ravel()
        ordered = {
            name: values[order] if isinstance(values, np.ndarray) else [values[i] for i in order]
            for name, values in columns.items()
        }
        return {"block": [self.labels[block] for block in self.by_name] * repeats, **ordered}
