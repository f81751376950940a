"""Parameters of a task that name some of a network's nodes, or give each node a number."""

import hashlib
import math
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from sweep.config.config import Between, Filter
from sweep.core.cell_labels import shown
from sweep.core.errors import SettingError, blaming
from sweep.core.plan_cache import once_per_plan
from sweep.core.settings import Settings, validate
from sweep.core.steps import Input
from sweep.inputs.cells import all_match, as_text
from sweep.inputs.selection import matching
from sweep.networks.labels import as_many
from sweep.networks.network import Network

_IDS_SHOWN = 5


def _rule_as_text(column: str, rule: Between | list[object]) -> str:
    if not isinstance(rule, Between):
        return f"{column} = {' or '.join(map(str, as_text(rule).to_pylist()))}"
    low, high = shown(rule.min, digits=12), shown(rule.max, digits=12)
    if rule.max == math.inf:
        return f"{column} >= {low}"
    return f"{column} <= {high}" if rule.min == -math.inf else f"{low} <= {column} <= {high}"


class Selection(Settings):
    """Some nodes: a list of ids, or a filter on node columns that is written as `keep` is.

    In a table, a long list appears as its size and a hash.
    """

    ids: list[str] | None = None
    filters: dict[str, Filter] | None = Field(None, exclude_if=lambda value: value is None)

    @model_validator(mode="before")
    @classmethod
    def _from_ids_or_filters(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and given:
            return {"filters": dict(sorted(given.items()))}
        # NumPy's scalars come from a caller's arrays and DataFrames.
        ids = [each.item() if isinstance(each, np.generic) else each for each in as_many(given)]
        if not (ids and {*map(type, ids)} <= {int, str}):
            raise ValueError(
                'should be a list of node ids, such as [4, "Ann"], or a filter on node columns, '
                f"such as {{ leader = [1] }}, not {given!r}."
            )
        return {"ids": sorted({str(each) for each in ids}, key=lambda id_: (len(id_), id_))}

    def __str__(self) -> str:
        if self.ids is None:
            return " and ".join(_rule_as_text(*each) for each in (self.filters or {}).items())
        if len(self.ids) <= _IDS_SHOWN:
            return ", ".join(self.ids)
        return f"{len(self.ids)} nodes#{hashlib.sha256(repr(self.ids).encode()).hexdigest()[:8]}"

    def __hash__(self) -> int:
        return hash(str(self))


@once_per_plan
def selected_nodes(network: Network, selection: Selection, key: str) -> NDArray[np.uint32]:
    """Return the numbers of the selected nodes, in ascending order. Errors blame `key`.

    A node that lacks a value does not pass a filter on that column. There may be none that pass.
    """
    if selection.ids is not None:
        with blaming(key):
            return np.unique(network.numbers_of(selection.ids)).astype(np.uint32)
    passes = np.ones(len(network.ids), bool)
    for column, rule in (selection.filters or {}).items():
        with blaming(f"{key}.{column}"):
            passes &= matching(network, column, rule, complete=False)
    return np.flatnonzero(passes).astype(np.uint32)


def some_selected_nodes(network: Network, selection: Selection, key: str) -> NDArray[np.uint32]:
    """Return what `selected_nodes` does, but refuse a selection of nobody."""
    if not len(nodes := selected_nodes(network, selection, key)):
        raise SettingError(key, f"no node of graph {network.name!r} has {selection}.")
    return nodes


def _as_column_or_selection(given: object) -> object:
    if given is None or isinstance(given, str | Selection):
        return given
    if not isinstance(given, Iterable):
        raise ValueError(
            "should be the name of a numeric node column, a list of ids, or a filter such as "
            f"{{ age = {{ min = 18 }} }}, not {given!r}."
        )
    return validate(Selection, given)  # type: ignore[arg-type]


# What each node is worth: the name of a numeric column, or a `Selection` of nodes worth 1 each.
NodeWorth = Annotated[Any, BeforeValidator(_as_column_or_selection)]


@once_per_plan
def node_worth(network: Network, given: str | Selection, key: str) -> Input:
    """Return what each node is worth, shaped (nodes,). None is negative, and some are above 0."""
    if isinstance(given, Selection):
        worth = np.zeros(len(network.ids))
        worth[some_selected_nodes(network, given, key)] = 1
        return Input(worth)
    with blaming(key):
        worth = network.numbers(given)
    if worth.min() < 0 or not worth.any():
        raise SettingError(
            key,
            f"column {given!r} of graph {network.name!r} runs from {worth.min():g} to "
            f"{worth.max():g}. No value may be negative, and some must be above 0.",
        )
    return Input(worth)


class ShownColumns(Settings):
    """The names of node columns that are copied into a table with a row per person."""

    names: list[str]

    @model_validator(mode="before")
    @classmethod
    def _from_names(cls, given: Any) -> Any:
        names = as_many(given)
        if isinstance(given, Mapping) or not (names and {*map(type, names)} == {str}):
            raise ValueError(f'should be a list of node columns, such as ["name"], not {given!r}.')
        return {"names": [*dict.fromkeys(names)]}

    def __str__(self) -> str:
        return ", ".join(self.names)

    def __hash__(self) -> int:
        return hash(str(self))


@once_per_plan
def shown_columns(network: Network, given: ShownColumns, key: str) -> Input:
    """Return a dict with each column's values by node, as a list with None where one is missing.

    A column of whole numbers has integers, unless that would lose a leading zero or a sign, as of a
    telephone number. Any other column has its texts.
    """
    columns: dict[str, list[Any]] = {}
    for name in given.names:
        with blaming(key):
            texts = network.column(name, complete=False)
        are_whole = all_match(texts, r"^(0|-?[1-9]\d{0,14})$")
        columns[name] = (texts.cast("int64") if are_whole else texts).to_pylist()
    return Input(columns)
