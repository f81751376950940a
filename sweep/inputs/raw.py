"""What every reader returns, and the ways to build it that readers share."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sweep.core.errors import UserError, examples
from sweep.core.limits import check_graph_size
from sweep.inputs.cells import all_differ, as_text
from sweep.networks.labels import find_column, rank_labels


class RawGraph(NamedTuple):
    """A graph as its file has it, repeats and self-loops included."""

    ids: pa.Array  # In the order of `rank_labels`.
    sources: NDArray[np.integer]  # For each listed edge, a position in `ids`.
    targets: NDArray[np.integer]
    directed: bool | None  # None if the file does not say.
    attributes: Mapping[str, pa.Array] = {}  # Each has a value for each of `ids`.
    notes: Sequence[str] = ()
    weights: pa.Array | pa.ChunkedArray | None = None  # The column that the config names.
    # Whether `directed` is only a hint, which gives way if every edge is listed both ways.
    loosely_declared: bool = False
    # The listed edges that stand for two arcs if the graph is read as directed.
    two_way: NDArray[np.bool_] | None = None


def numbered_ids(first: int, count: int) -> pa.Array:
    """Return the ids of `count` nodes that are numbered from `first`."""
    check_graph_size(count, 0)
    return pa.array(np.arange(first, first + count)).cast(pa.string())


def with_labels(raw: RawGraph, labels: pa.Array) -> RawGraph:
    """Return the graph with a label, given in its present order, as each node's id."""
    if not all_differ(labels):
        counts = labels.fill_null("").value_counts()
        wrong = counts.field("values").filter(pc.greater(counts.field("counts"), 1)).to_pylist()
        raise UserError(
            f"two nodes have the same id, or one has none: {examples(wrong or [''])}. "
            "Give each node an id of its own."
        )
    ids, ranks = rank_labels(labels)
    order = np.argsort(ranks)
    attributes = {name: values.take(order) for name, values in raw.attributes.items()}
    return raw._replace(
        ids=ids, sources=ranks[raw.sources], targets=ranks[raw.targets], attributes=attributes
    )


def with_directions(raw: RawGraph, is_arc: NDArray[np.bool_]) -> RawGraph:
    """Return the graph of a format that says for each edge whether it is directed."""
    raw = raw._replace(directed=bool(is_arc.any()), loosely_declared=False)
    if is_arc.all() or not is_arc.any():
        return raw
    return raw._replace(two_way=~is_arc, notes=[*raw.notes, "mixes arcs and edges"])


def with_weights(
    raw: RawGraph, edge_data: Mapping[str, Sequence[object]], weight: str | int | None
) -> RawGraph:
    """Return the graph with the edge attribute named `weight`, and a note on the others."""
    ignored = list(edge_data)
    if weight is not None:
        name = ignored.pop(find_column(str(weight), ignored, "the edge data"))
        raw = raw._replace(weights=as_text(edge_data[name]))
    if ignored:
        raw = raw._replace(notes=[*raw.notes, f"edge attributes ignored: {', '.join(ignored)}"])
    return raw


def choose_relation(names: Collection[str], wanted: Sequence[str] | None, owner: str) -> str:
    """Return which of a file's networks to read: the one that is `wanted`, or the only one."""
    chosen = list(names) if wanted is None else wanted
    if len(chosen) != 1 or chosen[0] not in names:
        raise UserError(
            f"{owner} holds the relations {examples(names, limit=20)}. "
            f'Name one, as in `relation = "{next(iter(names))}"`.'
        )
    return chosen[0]
