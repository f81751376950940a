"""A graph of the config as the driver holds it: structure, node ids and node attributes."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sweep.core import codec
from sweep.core.errors import UserError, examples
from sweep.core.graph import Edges
from sweep.core.steps import Input
from sweep.networks.block_summary import BlockSummary
from sweep.networks.labels import find_column, rank_labels
from sweep.networks.numbers import parse_numbers


class Partition(TypedDict):
    """A division of the nodes into blocks."""

    labels: list[str]
    of_node: NDArray[np.uint32]  # Positions in `labels`. Each is used.
    by_name: NDArray[np.int64]  # Those positions, in the order in which tables list the blocks.


def refuse_look_alikes(labels: Sequence[str], column: str) -> None:
    """Refuse labels that differ only in case, a final dot or ".0", as these are usually typos."""
    spelling_of: dict[str, str] = {}
    for label in labels:
        folded = unicodedata.normalize("NFKC", label).casefold().removesuffix(".0").rstrip(".")
        if (other := spelling_of.setdefault(folded, label)) != label:
            raise UserError(
                f"column {column!r} has both {other!r} and {label!r}. Spell them alike if they are "
                "one group, and rename one if they are two."
            )


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """One graph, with its node ids and attributes, and a record of how it was read."""

    name: str
    edges: Edges
    ids: pa.Array
    attributes: pa.Table  # Text, with a row per node and null where a value is missing.
    block_rule: Sequence[str] | Literal["leiden"] | None
    notes: Sequence[str]  # What reading it dropped or assumed.
    file_hashes: Mapping[str, str]
    variant: Mapping[str, Any] = field(default_factory=dict)  # The graph's own parameters.
    # Set if only the blocks are known. The nodes then stand in for people, and have no edges.
    summary: BlockSummary | None = None
    family: str | None = None  # The config's entry, if that names many graphs.
    # Whether it is undirected only because its file says nothing and lists no pair both ways.
    direction_is_assumed: bool = False
    family_attributes: Sequence[pa.Table] = ()  # The `attributes` of each graph of its family.
    # If `missing_ties` has added ties to this network, the one that it added them to.
    as_recorded: "Network | None" = None

    @property
    def weights(self) -> NDArray[np.float64] | None:
        """The weight of each edge, or None if the config asks for none."""
        return self.edges.weights

    @cached_property
    def graph(self) -> Input:
        """The input that gives a step this network as a `Graph`, without weights."""
        edges = replace(self.edges, weights=None)
        return Input(edges, ["graph", edges.nodes, edges.directed, codec.digest(edges.codes.data)])

    @cached_property
    def weighted_graph(self) -> Input:
        """The input that gives a step this network as a `Graph`, with any weights."""
        if self.weights is None:
            return self.graph
        return Input(self.edges, [self.graph.key, self.weights])

    @cached_property
    def arc_weights(self) -> Input | None:
        """The weights in the order of the graph's `indices`."""
        return None if self.weights is None else Input(self.edges.by_arc(self.weights))

    def column(self, name: str, complete: bool = True) -> pa.Array:
        """Return a node attribute as text. If `complete`, refuse one that some nodes lack."""
        if not self.attributes.num_columns:
            raise UserError(f"graph {self.name!r} needs a node table for {name!r}. Add `nodes`.")
        position = find_column(name, self.attributes.column_names, f"graph {self.name!r}")
        values = self.attributes.column(position).combine_chunks()
        if complete and values.null_count and self.summary:
            blocks = self.attributes["block"].filter(values.is_null()).unique().to_pylist()
            raise UserError(f"summary {self.name!r} has no {name!r} for {examples(blocks)}.")
        if complete and values.null_count:
            without = self.ids.filter(values.is_null()).to_pylist()
            raise UserError(
                f"{len(without):,} of the {len(self.ids):,} nodes of graph {self.name!r} have no "
                f"{name!r}: {examples(without)}. Give each a value in the node table, or drop "
                f'them with `drop_missing = ["{name}"]`.'
            )
        return values

    def values_in_family(self, name: str) -> pa.Array:
        """Return the distinct values of a node attribute, here and in the rest of the family.

        One village may lack a caste that others have, and a filter that names it has no typo.
        """
        columns = [
            table.column(position)
            for table in self.family_attributes or [self.attributes]
            for position, each in enumerate(table.column_names)
            if each.lower() == name.lower()
        ]
        chunks = [chunk for column in columns for chunk in column.chunks]
        return pa.chunked_array(chunks, pa.string()).drop_null().unique()

    def numbers(self, name: str) -> NDArray[np.float64]:
        """Return a node attribute as numbers. Every node must have one."""
        return parse_numbers(self.column(name), f"column {name!r} of graph {self.name!r}")

    def numbers_of(self, ids: Sequence[str]) -> list[int]:
        """Return the number of the node with each id."""
        wanted = pa.array([unicodedata.normalize("NFC", each) for each in ids])
        # This way round, only the few wanted ids are hashed.
        numbers = np.flatnonzero(pc.is_in(self.ids, wanted))
        found = pc.index_in(wanted, self.ids.take(numbers))
        if unknown := wanted.filter(found.is_null()):
            raise UserError(
                f"graph {self.name!r} has no node {examples(unknown.to_pylist())}. "
                f"Its ids are like {examples(self.ids[:3].to_pylist())}."
            )
        return numbers[found.to_numpy()].tolist()

    def partition(self, names: Sequence[str]) -> Partition:
        """Return the groups of nodes that agree in all of these columns.

        They are numbered from the largest, and equal ones in the order of their first nodes. So no
        result depends on their names.
        """
        of_node = np.zeros(len(self.ids), np.int64)
        columns = [self.column(name) for name in names]
        for name, values in zip(names, columns, strict=True):
            labels, ranks = rank_labels(values)
            refuse_look_alikes(labels.to_pylist(), name)
            combined = of_node * len(labels) + ranks
            _, first, of_node = np.unique(combined, return_index=True, return_inverse=True)
        order = np.lexsort((first, -np.bincount(of_node)))
        numbers = np.argsort(order)
        parts = zip(*(values.take(first[order]).to_pylist() for values in columns), strict=True)
        labels = [*map(" / ".join, parts)]
        return Partition(labels=labels, of_node=numbers[of_node].astype(np.uint32), by_name=numbers)

    def facts(self) -> list[str]:
        """Return what was read and what was done to it, as short phrases."""
        edges = self.edges
        if self.summary:
            people, blocks = self.summary["sizes"].sum(), len(self.summary["labels"])
            return [f"{people:,} people in {blocks:,} blocks", f"{edges.nodes:,} stand-in nodes"]
        links = "arcs, directed" if edges.directed else "edges, undirected"
        return [f"{edges.nodes:,} nodes, {len(edges.codes):,} {links}", *self.remarks()]

    def remarks(self) -> list[str]:
        """Return the facts that follow the counts of nodes and edges."""
        remarks = []
        if self.direction_is_assumed:
            remarks.append("assumed undirected, as no direction is declared")
        if self.weights is not None:
            remarks.append("weighted")
        if isolated := self.edges.isolated():
            remarks.append(f"{isolated:,} isolated nodes kept")
        return [*remarks, *self.notes]

    def __repr__(self) -> str:
        return f"{self.name}: {'; '.join(self.facts())}"
