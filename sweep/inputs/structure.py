"""From any source of a graph to its simple edges, with a cache for files."""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sweep.config.config import GraphSpec
from sweep.core import codec
from sweep.core.errors import SettingError, UserError, blaming
from sweep.core.graph import Edges
from sweep.core.limits import check_graph_size
from sweep.inputs.delimited import read_bytes
from sweep.inputs.edge_list import from_edge_table, read_edge_list
from sweep.inputs.files import read_parquet, suffix_of, table_of
from sweep.inputs.metis import read_metis
from sweep.inputs.raw import RawGraph
from sweep.networks.numbers import parse_numbers

# Raise it when any reader's result changes.
_READERS_VERSION = 2


class Structure(NamedTuple):
    edges: Edges
    ids: pa.Array
    attributes: pa.Table
    notes: list[str]
    direction_is_assumed: bool = False

    def encode(self) -> bytes:
        sink = pa.BufferOutputStream()
        nodes = (
            self.attributes.append_column("", self.ids)
            if self.attributes
            else pa.table({"": self.ids})
        )
        with pa.ipc.new_stream(sink, nodes.schema) as writer:
            writer.write_table(nodes)
        edges = self.edges
        parts = [
            edges.codes,
            edges.directed,
            edges.weights,
            sink.getvalue().to_pybytes(),
            self.notes,
            self.direction_is_assumed,
        ]
        return codec.encode(parts)

    @classmethod
    def decode(cls, data: bytes) -> "Structure":
        codes, directed, weights, table, notes, assumed = codec.decode(data)
        nodes = pa.ipc.open_stream(table).read_all()
        last = nodes.num_columns - 1
        edges = Edges(len(nodes), codes, directed, weights)
        return cls(
            edges, nodes.column(last).combine_chunks(), nodes.remove_column(last), notes, assumed
        )


def cache_key(path: Path, sha256: str, spec: GraphSpec) -> bytes:
    options = [spec.directed, spec.header, spec.columns, spec.weight]
    return codec.digest(codec.encode([_READERS_VERSION, sha256, suffix_of(path), options]))


def read_graph_file(path: Path, spec: GraphSpec) -> RawGraph:
    """The libraries are imported only for their own formats, because each takes a while."""
    suffix = suffix_of(path)
    if suffix in (".graphml", ".xml", ".gml", ".gexf", ".net"):
        from sweep.inputs.libraries import read_by_library

        return read_by_library(path, suffix, spec.weight)
    if suffix == ".mtx" and read_bytes(path, 14) == b"%%MatrixMarket":
        from sweep.inputs.matrices import read_matrix_market

        return read_matrix_market(path, spec.weight is not None)
    if suffix in (".graph", ".metis"):
        return read_metis(path, spec.weight is not None)
    if suffix == ".parquet":
        return from_edge_table(read_parquet(path), spec, str(path))
    if suffix in (".adjlist", ".xlsx", ".xls", ".json", ".zip"):
        raise UserError(f"cannot read a graph from a {suffix} file. Save {path} as CSV.")
    return read_edge_list(path, spec)


def from_object(data: Any, spec: GraphSpec) -> RawGraph:
    def is_a(module: str, *classes: str) -> bool:
        """Without importing a library that the caller does not use."""
        return module in sys.modules and any(
            isinstance(data, getattr(sys.modules[module], name)) for name in classes
        )

    if is_a("networkx", "Graph") or is_a("igraph", "Graph"):
        from sweep.inputs.libraries import from_igraph, from_networkx

        if is_a("igraph", "Graph"):
            return from_igraph(data, ["name"], 0, spec.weight)
        return from_networkx(data, spec.weight)
    if is_a("scipy.sparse", "sparray", "spmatrix"):
        from sweep.inputs.matrices import from_sparse

        return from_sparse(data, 0, spec.weight is not None)
    if is_a("pandas", "DataFrame"):
        return from_edge_table(table_of(data), spec, "the DataFrame")
    raise UserError(
        "should be a NetworkX or igraph graph, a SciPy sparse matrix or a DataFrame of edges, "
        f"not a {type(data).__name__}."
    )


def _edge_weights(raw: RawGraph, edges: Edges) -> NDArray[np.float64]:
    if raw.weights is None:
        raise UserError("this graph has no weights.")
    real = raw.sources != raw.targets
    listed = parse_numbers(raw.weights.filter(real), "the column")
    sources, targets = raw.sources[real], raw.targets[real]
    edge_of_row = np.searchsorted(edges.codes, Edges.codes_of(sources, targets, edges.directed))
    weights = np.empty(len(edges.codes))
    weights[edge_of_row] = listed
    for row in np.flatnonzero(weights[edge_of_row] != listed):
        raise UserError(
            f"the edge between {raw.ids[sources[row]]} and {raw.ids[targets[row]]} is listed with "
            "two weights. Keep one, or set `directed = true` if each direction has its own."
        )
    return weights


def _simple_edges(raw: RawGraph, spec: GraphSpec, key: str) -> tuple[Edges, list[str]]:
    nodes, ends = len(raw.ids), (raw.sources, raw.targets)
    directed = raw.directed if spec.directed is None else spec.directed
    loops = int(np.count_nonzero(raw.sources == raw.targets))
    edges, notes = Edges.simple(nodes, *ends, bool(directed)), []
    distinct = len(edges.codes)
    # SNAP's comments call many undirected graphs directed.
    doubted = directed and raw.loosely_declared and spec.directed is None and spec.weight is None
    if doubted or (directed is None and distinct + loops < len(raw.sources)):
        other = Edges.simple(nodes, *ends, not directed)
        arcs, pairs = (edges, other) if directed else (other, edges)
        distinct, both_ways = len(arcs.codes), len(arcs.codes) - len(pairs.codes)
        if both_ways == len(pairs.codes):
            edges, notes = pairs, ["each edge is listed both ways"]
        elif both_ways and not directed:
            raise SettingError(
                f"{key}.directed",
                f"{both_ways:,} of the {len(pairs.codes):,} edges are listed both ways, and it "
                "is not declared directed or not. Set `directed = true` or `directed = false`.",
            )
    dropped = {"self-loops": loops, "repeated edges": len(raw.sources) - loops - distinct}
    return edges, notes + [f"{count:,} {what} dropped" for what, count in dropped.items() if count]


def simplify(raw: RawGraph, spec: GraphSpec, key: str) -> Structure:
    check_graph_size(len(raw.ids), len(raw.sources))
    edges, notes = _simple_edges(raw, spec, key)
    if not len(edges.codes):
        raise UserError("the graph has no edge between two different nodes.")
    if spec.weight is not None:
        with blaming(f"{key}.weight"):
            edges = Edges(edges.nodes, edges.codes, edges.directed, _edge_weights(raw, edges))
    undeclared = raw.directed is None and spec.directed is None
    assumed = undeclared and "each edge is listed both ways" not in notes
    return Structure(edges, raw.ids, pa.table(dict(raw.attributes)), [*raw.notes, *notes], assumed)
