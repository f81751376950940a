"""One [graphs.NAME] table to a network."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sweep.config import GraphSpec
from sweep.errors import SettingError, UserError, blaming
from sweep.graph import Edges
from sweep.inputs import sbm
from sweep.inputs.delimited import read_text
from sweep.inputs.edge_list import read_edge_list
from sweep.inputs.files import locate
from sweep.inputs.metis import read_metis
from sweep.inputs.node_table import read_node_table
from sweep.inputs.raw import RawGraph
from sweep.network import Network
from sweep.numbers import parse_numbers

# Some of these would pass for edge lists, and be misread.
_OTHER_FORMATS = {".net", ".gml", ".gexf", ".adjlist", ".parquet"}


def _read_graph(path: Path, spec: GraphSpec) -> RawGraph:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".graphml", ".xml"):
        from sweep.inputs.graphml import read_graphml  # igraph is slow to import.

        return read_graphml(path, spec.weight)
    if suffix in (".graph", ".metis"):
        return read_metis(path)
    if suffix == ".mtx" and read_text(path).startswith("%%MatrixMarket"):
        from sweep.inputs.matrix_market import read_matrix_market  # So is scipy.io.

        return read_matrix_market(path)
    if suffix in _OTHER_FORMATS:
        raise UserError(f"cannot read {suffix} files. Save {path} as an edge list or as GraphML.")
    return read_edge_list(path, spec)


def _edge_weights(raw: RawGraph, edges: Edges) -> NDArray[np.float64]:
    if raw.weights is None:
        raise UserError("weights are read from edge lists and GraphML only.")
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


def _simple_edges(raw: RawGraph, directed: bool | None, key: str) -> tuple[Edges, list[str]]:
    nodes = len(raw.ids)
    if directed is None:
        directed = raw.directed
    edges = Edges.simple(nodes, raw.sources, raw.targets, directed=bool(directed))
    if directed is None:
        arcs = Edges.simple(nodes, raw.sources, raw.targets, directed=True)
        if 0 < (both_ways := len(arcs.codes) - len(edges.codes)) < len(edges.codes):
            raise SettingError(
                f"{key}.directed",
                f"the file lists {both_ways:,} of its {len(edges.codes):,} edges both ways, and "
                "does not say whether it is directed. Set `directed = true` or `directed = false`.",
            )
    if not len(edges.codes):
        raise UserError("the graph has no edge between two different nodes.")
    loops = int(np.count_nonzero(raw.sources == raw.targets))
    dropped = {"self-loops": loops, "repeated edges": len(raw.sources) - loops - len(edges.codes)}
    return edges, [f"{count:,} {what} dropped" for what, count in dropped.items() if count]


def load_network(name: str, spec: GraphSpec, config_folder: Path, random_seed: int) -> Network:
    key = f"graphs.{name}"
    file_hashes = {}
    with blaming(key):
        if spec.sbm:
            raw = sbm.generate(spec.sbm, random_seed)
        else:
            path, file_hashes["graph"] = locate(spec, config_folder)
            raw = _read_graph(path, spec)
        edges, notes = _simple_edges(raw, spec.directed, key)
    with blaming(f"{key}.weight"):
        weights = None if spec.weight is None else _edge_weights(raw, edges)

    columns = list(raw.attributes.items())
    if spec.nodes:
        with blaming(f"{key}.nodes"):
            path, file_hashes["nodes"] = locate(spec.nodes, config_folder)
            table, join_notes = read_node_table(path, spec.nodes.id, raw.ids)
        columns = [column for column in columns if column[0] not in table.column_names]
        columns += zip(table.column_names, table.columns, strict=True)
        notes += join_notes
    attributes = pa.table([values for _, values in columns], names=[name for name, _ in columns])

    blocks = spec.blocks or (["block"] if spec.sbm else None)
    network = Network(
        name, edges, weights, raw.ids, attributes, blocks, [*raw.notes, *notes], file_hashes
    )
    with blaming(f"{key}.blocks"):
        if isinstance(blocks, list):
            network.partition(blocks)  # For its errors, which belong to this key.
    return network
