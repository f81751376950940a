"""Values by node, for the ambient field or the start: how a config gives them."""

import hashlib
import json
from typing import Annotated, Any, get_args

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, RootModel, model_validator

from sweep.task import (
    Input,
    Network,
    Number,
    SettingError,
    Settings,
    blaming,
    examples,
    once_per_plan,
    suggestion,
    validate,
)
from sweep_tasks.ising.solvers.population import EvenStart
from sweep_tasks.numerics.arrays import Floats

# The limit on fields, couplings and beta. It is far from where the kernel's 32-bit floats overflow.
LARGEST_VALUE = 1e9
_LONGEST_LABEL = 40


def _digest(values: dict[str, float]) -> str:
    """Return a short hash, which stands in tables for values that are too long to show."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:8]


class NodeValues(Settings):
    """A number for each node: a node column, with `values` for its labels unless it is numeric."""

    column: str
    values: dict[str, Number] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        if not isinstance(given, str | dict):
            raise ValueError(
                f"should be a node column's name, or {{ column, values = {{...}} }}, not {given!r}."
            )
        return {"column": given} if isinstance(given, str) else given

    def __str__(self) -> str:
        return self.column if self.values is None else f"{self.column}#{_digest(self.values)}"

    def __hash__(self) -> int:
        return hash(self.column)


class BlockValues(RootModel[dict[str, Annotated[Number, Field(ge=-1, le=1)]]]):
    """A magnetisation for each block, by its label."""

    model_config = ConfigDict(strict=True, frozen=True, defer_build=True)

    def __str__(self) -> str:
        listed = ", ".join(f"{label}={value:g}" for label, value in sorted(self.root.items()))
        return listed if len(listed) <= _LONGEST_LABEL else f"blocks#{_digest(self.root)}"

    def __hash__(self) -> int:
        return hash(frozenset(self.root.items()))


def _as_start(given: Any) -> Any:
    """Return the parameter `start` as a name, `NodeValues` or `BlockValues`, once checked."""
    if given is None:
        return None
    if not isinstance(given, dict):
        if given not in (names := (*get_args(EvenStart), "leaning", "observed")):
            raise ValueError(f"{given!r} is not known. {suggestion(str(given), names)}")
        return given
    if isinstance(given.get("column"), str):
        return validate(NodeValues, given)
    return validate(BlockValues, given)


GivenStart = Annotated[Any, BeforeValidator(_as_start)]  # A name, NodeValues or BlockValues.


def values_of_labels(network: Network, given: NodeValues, labels: list[str], key: str) -> Floats:
    """Return the number that `values` gives each of a column's labels."""
    values = given.values or {}
    if missing := [label for label in labels if label not in values]:
        raise SettingError(
            f"{key}.values",
            f"add a value for {examples(missing)}, which graph {network.name!r} has in "
            f"column {given.column!r}.",
        )
    return np.array([values[label] for label in labels])


@once_per_plan
def node_input(network: Network, given: NodeValues, key: str) -> Input:
    """Return the values, shaped (nodes,). Errors blame the parameter `key`."""
    with blaming(key):
        if given.values is None:
            by_node = network.numbers(given.column)
        else:
            groups = network.partition([given.column])
            by_label = values_of_labels(network, given, groups["labels"], key)
            by_node = by_label[groups["of_node"]]
    if np.abs(by_node).max() > LARGEST_VALUE:
        raise SettingError(key, f"has values beyond {LARGEST_VALUE:g}. Rescale them.")
    return Input(by_node)


@once_per_plan
def start_input(network: Network, given: NodeValues) -> Input:
    """Return each node's first magnetisation, from a column."""
    by_node = node_input(network, given, "start")
    distinct = np.unique(by_node.value).tolist()
    # As a magnetisation, 0 is a coin toss. In a column of 0 and 1 it far more likely means "no".
    is_coded = given.values is None and distinct == [0, 1]
    if is_coded or not -1 <= distinct[0] <= distinct[-1] <= 1:
        low, high = (f"{value:g}" for value in (distinct[0], distinct[-1]))
        raise SettingError(
            "start",
            f"column {given.column!r} runs from {low} to {high}, and opinions run from -1 to 1. "
            f'Say what each value means, as in `start = {{ column = "{given.column}", '
            f'values = {{ "{low}" = -1, "{high}" = 1 }} }}`.',
        )
    return by_node
