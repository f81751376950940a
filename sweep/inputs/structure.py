"""From a graph as it is listed to its distinct edges, their direction and their weights."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sweep.config.config import GraphSpec
from sweep.core.errors import SettingError, UserError, blaming
from sweep.core.graph import Edges
from sweep.core.limits import check_graph_size
from sweep.inputs.families import MemberError
from sweep.inputs.raw import RawGraph
from sweep.networks.numbers import parse_numbers


class Structure(NamedTuple):
    """A graph without repeats or self-loops, before any node table or filter is applied."""

    edges: Edges
    ids: pa.Array
    attributes: pa.Table
    notes: list[str]
    direction_is_assumed: bool = False


def _with_both_arcs(raw: RawGraph, two_way: NDArray[np.bool_]) -> RawGraph:
    """Return the graph with each of the `two_way` edges listed once more, in reverse."""
    repeated = np.flatnonzero(two_way & (raw.sources != raw.targets))
    rows = np.concatenate([np.arange(len(raw.sources)), repeated])
    return raw._replace(
        sources=np.concatenate([raw.sources, raw.targets[repeated]]),
        targets=np.concatenate([raw.targets, raw.sources[repeated]]),
        weights=None if raw.weights is None else raw.weights.take(rows),
        notes=[*raw.notes, "each undirected edge is two arcs"],
    )


def _edge_of_each_row(raw: RawGraph, edges: Edges) -> NDArray[np.intp]:
    """Return the position in `edges` of each listed edge that is not a self-loop."""
    codes = Edges.codes_of(raw.sources, raw.targets, edges.directed)
    return np.searchsorted(edges.codes, codes[raw.sources != raw.targets])


def _edge_weights(raw: RawGraph, edges: Edges) -> NDArray[np.float64]:
    if raw.weights is None:
        raise UserError("this graph has no weights.")
    is_edge = raw.sources != raw.targets
    listed = parse_numbers(raw.weights.filter(is_edge), "the column")
    edge_of_row = _edge_of_each_row(raw, edges)
    weights = np.empty(len(edges.codes))
    weights[edge_of_row] = listed
    disagrees = weights[edge_of_row] != listed
    if disagrees.any():
        row = np.flatnonzero(is_edge)[disagrees.argmax()]
        source, target = raw.ids[raw.sources[row]], raw.ids[raw.targets[row]]
        advice = "" if edges.directed else ", or set `directed = true` if each way has its own"
        raise UserError(
            f"the edge between {source} and {target} is listed with two weights. Keep one{advice}."
        )
    return weights


def _distinct_edges(raw: RawGraph, spec: GraphSpec, key: str) -> Structure:
    """Drop repeats and self-loops, and settle the direction where the config leaves it open."""
    nodes = len(raw.ids)
    directed = raw.directed if spec.directed is None else spec.directed
    edges = Edges.simple(nodes, raw.sources, raw.targets, bool(directed))
    loops = int(np.count_nonzero(raw.sources == raw.targets))
    repeats = len(raw.sources) - loops - len(edges.codes)
    notes, is_assumed = list(raw.notes), directed is None
    # SNAP's comments call many undirected graphs directed. Weights may differ by direction.
    is_weighted = spec.weight is not None or spec.repeats == "count"
    is_doubted = directed and raw.loosely_declared and spec.directed is None and not is_weighted
    if is_doubted or (directed is None and repeats):
        other = Edges.simple(nodes, raw.sources, raw.targets, not directed)
        arcs, pairs = (edges, other) if directed else (other, edges)
        repeats = len(raw.sources) - loops - len(arcs.codes)
        both_ways = len(arcs.codes) - len(pairs.codes)
        if both_ways == len(pairs.codes):
            edges, is_assumed = pairs, False
            notes.append("each edge is listed both ways")
        elif both_ways and not directed:
            raise SettingError(
                f"{key}.directed",
                f"{both_ways:,} of the {len(pairs.codes):,} edges are listed both ways, and it "
                "is not declared directed or not. Set `directed = true` or `directed = false`.",
            )
    if loops:
        notes.append(f"{loops:,} self-loops dropped")
    if repeats:
        fate = "counted as weights" if spec.repeats == "count" else "dropped"
        notes.append(f"{repeats:,} repeated edges {fate}")
    return Structure(edges, raw.ids, pa.table(dict(raw.attributes)), notes, is_assumed)


def simplify(raw: RawGraph, spec: GraphSpec, key: str) -> Structure:
    """Return the structure of a listed graph. Errors name a key below `key`, the config's entry."""
    check_graph_size(len(raw.ids), len(raw.sources))
    directed = raw.directed if spec.directed is None else spec.directed
    if directed and raw.two_way is not None:
        raw = _with_both_arcs(raw, raw.two_way)
    structure = _distinct_edges(raw, spec, key)
    edges, weights = structure.edges, None
    if not len(edges.codes):
        raise UserError("the graph has no edge between two different nodes.")
    if spec.repeats == "count":
        weights = np.bincount(_edge_of_each_row(raw, edges)).astype(float)
    elif spec.weight is not None:
        with blaming(f"{key}.weight"):
            weights = _edge_weights(raw, edges)
    return structure._replace(edges=Edges(edges.nodes, edges.codes, edges.directed, weights))


def simplify_each(
    graphs: Mapping[str, RawGraph], spec: GraphSpec, key: str
) -> dict[str, Structure]:
    """Return the structure of each graph that a reader returned, under the same name."""
    structures = {}
    for name, raw in graphs.items():
        with MemberError.naming(name):
            structures[name] = simplify(raw, spec, key)
    return structures
