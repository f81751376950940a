"""A graph of the config as the driver holds it: structure, node ids and node attributes."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sweep.errors import UserError, examples, suggestion
from sweep.graph import Edges
from sweep.numbers import parse_numbers
from sweep.steps import Input


class Partition(TypedDict):
    labels: list[str]
    of_node: NDArray[np.uint32]  # Positions in `labels`. Each is used.


def rank_labels(values: pa.Array) -> tuple[pa.Array, NDArray[np.uint32]]:
    """The distinct texts in their canonical order, and each value's position in it.

    Whole numbers go by size, before all other texts. The order of `values` plays no part.
    """
    encoded = values.dictionary_encode()
    distinct = encoded.dictionary
    digits = pc.if_else(pc.ascii_is_decimal(distinct), pc.binary_length(distinct), None)
    order = pc.sort_indices(
        pa.table({"digits": digits, "text": distinct}),
        [("digits", "ascending"), ("text", "ascending")],
    )
    ranks = np.empty(len(distinct), np.uint32)
    ranks[order.to_numpy()] = np.arange(len(distinct))
    return distinct.take(order), ranks[encoded.indices.to_numpy()]


def _refuse_look_alikes(labels: Sequence[str], column: str) -> None:
    spelling_of: dict[str, str] = {}
    for label in labels:
        folded = unicodedata.normalize("NFKC", label).casefold().removesuffix(".0").rstrip(".")
        if (other := spelling_of.setdefault(folded, label)) != label:
            raise UserError(
                f"column {column!r} has both {other!r} and {label!r}. Spell them alike if they are "
                "one group, and rename one if they are two."
            )


def find_column(name: str, names: Sequence[str], owner: str) -> int:
    """Where `name` is among `names`. Letter case counts only if it must."""
    matches = [i for i, each in enumerate(names) if each == name]
    matches = matches or [i for i, each in enumerate(names) if each.lower() == name.lower()]
    if len(matches) > 1:
        raise UserError(f"{owner} has {len(matches)} columns named {name!r}. Rename all but one.")
    if not matches:
        hint = suggestion(name, names) if names else "It has no columns at all."
        raise UserError(f"{owner} has no column {name!r}. {hint}")
    return matches[0]


@dataclass(frozen=True, eq=False)
class Network:
    name: str
    edges: Edges
    weights: NDArray[np.float64] | None  # By edge, if the config names a column.
    ids: pa.Array
    attributes: pa.Table  # Text, with a row per node and null where a value is missing.
    block_rule: Sequence[str] | Literal["leiden"] | None
    notes: Sequence[str]  # What reading it dropped or assumed.
    file_hashes: Mapping[str, str]

    @cached_property
    def graph(self) -> Input:
        """Steps that are given this receive a `Graph`."""
        edges = self.edges
        return Input(edges, content=["graph", edges.nodes, edges.directed, edges.codes])

    @cached_property
    def arc_weights(self) -> Input | None:
        """The weights in the order of the graph's `indices`."""
        return None if self.weights is None else Input(self.edges.by_arc(self.weights))

    def column(self, name: str) -> pa.Array:
        if not self.attributes.num_columns:
            raise UserError(f"graph {self.name!r} needs a node table for {name!r}. Add `nodes`.")
        position = find_column(name, self.attributes.column_names, f"graph {self.name!r}")
        values = self.attributes.column(position).combine_chunks()
        if values.null_count:
            without = self.ids.filter(values.is_null()).to_pylist()
            raise UserError(
                f"{len(without):,} of the {len(self.ids):,} nodes of graph {self.name!r} have no "
                f"{name!r}: {examples(without)}. Give each a value in the node table."
            )
        return values

    def numbers(self, name: str) -> NDArray[np.float64]:
        return parse_numbers(self.column(name), f"column {name!r} of graph {self.name!r}")

    def numbers_of(self, ids: Sequence[str]) -> list[int]:
        """The number of the node with each id."""
        wanted = pa.array([unicodedata.normalize("NFC", each) for each in ids])
        found = pc.index_in(wanted, self.ids)
        if unknown := wanted.filter(found.is_null()):
            raise UserError(
                f"graph {self.name!r} has no node {examples(unknown.to_pylist())}. "
                f"Its ids are like {examples(self.ids[:3].to_pylist())}."
            )
        return found.to_pylist()

    def partition(self, names: Sequence[str]) -> Partition:
        """The groups of nodes that agree in all of these columns."""
        of_node = np.zeros(len(self.ids), np.int64)
        columns = [self.column(name) for name in names]
        for name, values in zip(names, columns, strict=True):
            labels, ranks = rank_labels(values)
            _refuse_look_alikes(labels.to_pylist(), name)
            combined = of_node * len(labels) + ranks
            _, first, of_node = np.unique(combined, return_index=True, return_inverse=True)
        parts = zip(*(values.take(first).to_pylist() for values in columns), strict=True)
        return Partition(labels=[*map(" / ".join, parts)], of_node=of_node.astype(np.uint32))

    def __str__(self) -> str:
        links = "arcs" if self.edges.directed else "edges"
        counts = f"{self.edges.nodes:,} nodes, {len(self.edges.codes):,} {links}"
        return f"{self.name}: " + "; ".join([counts, *self.notes])
