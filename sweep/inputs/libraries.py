"""Graphs by way of igraph and NetworkX: their objects, and the file formats that they read."""

import codecs
import html
import re
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import igraph
import numpy as np
import pyarrow as pa

from sweep.core.errors import UserError
from sweep.core.limits import check_graph_size
from sweep.inputs.delimited import as_text, read_bytes
from sweep.inputs.raw import RawGraph
from sweep.networks.labels import find_column, rank_labels

_NETWORKX_ID = "_nx_name"


def _names_every_node(values: pa.Array) -> bool:
    return not values.null_count and len(values.unique()) == len(values)


def from_igraph(
    graph: igraph.Graph, id_names: Sequence[str], first_number: int, weight: str | int | None
) -> RawGraph:
    """Ids are the first of `id_names` that tells all nodes apart, or else the nodes' numbers."""
    if not graph.ecount():
        raise UserError("the graph has no edges.")
    attributes = {name: as_text(graph.vs[name]) for name in graph.vs.attribute_names()}
    present = [name for name in id_names if name in attributes]
    id_name = next((name for name in present if _names_every_node(attributes[name])), None)
    if _NETWORKX_ID in present and id_name is None:
        raise UserError("two nodes have the same id as text, as 1 and '1' do. Rename one.")
    numbers = range(first_number, first_number + graph.vcount())
    ids, ranks = rank_labels(attributes.pop(id_name) if id_name else as_text(numbers))
    notes = []
    if present and id_name != present[0]:
        notes.append(f"ids are the nodes' numbers, because their {present[0]}s repeat")

    ignored = [
        name for name in graph.es.attribute_names() if name not in ("id", "_nx_multiedge_key")
    ]
    weights = None
    if weight is not None:
        weights = as_text(graph.es[ignored.pop(find_column(str(weight), ignored, "the edge data"))])
    if ignored:
        notes.append(f"edge attributes ignored: {', '.join(ignored)}")
    order = np.argsort(ranks)
    attributes = {name: values.take(order) for name, values in attributes.items()}
    sources, targets = ranks[np.array(graph.get_edgelist())].T
    return RawGraph(ids, sources, targets, graph.is_directed(), attributes, notes, weights)


def from_networkx(graph: Any, weight: str | int | None) -> RawGraph:
    return from_igraph(igraph.Graph.from_networkx(graph), [_NETWORKX_ID], 0, weight)


def _by_networkx(reader: str, path: str, weight: str | int | None) -> RawGraph:
    import networkx

    try:
        graph = getattr(networkx, reader)(path)
    except (SyntaxError, KeyError, TypeError, networkx.NetworkXError) as error:
        raise ValueError(error) from None
    return from_networkx(graph, weight)


def _graphml(path: str, weight: str | int | None) -> RawGraph:
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            graph = igraph.Graph.Read_GraphML(path)
        if not any("vertex ids" in str(warning.message) for warning in caught):
            return from_igraph(graph, ["id"], 0, weight)
    except igraph.InternalError as error:
        if "Duplicate attribute" not in str(error):
            raise
    # NetworkX writes two things that igraph cannot read: an attribute named id, and one that mixes
    # whole and decimal numbers. Its own reader is eight times slower.
    return _by_networkx("read_graphml", path, weight)


def _gml(path: str, weight: str | int | None) -> RawGraph:
    graph = igraph.Graph.Read_GML(path)
    if "label" in graph.vs.attribute_names():  # igraph leaves NetworkX's &#269; as it is.
        graph.vs["label"] = [
            html.unescape(v) if isinstance(v, str) else v for v in graph.vs["label"]
        ]
    return from_igraph(graph, ["label", "id"], 0, weight)


def _pajek(path: str, weight: str | int | None) -> RawGraph:
    # igraph makes room for as many nodes as the file declares, before it reads any.
    if declared := re.search(rb"(?im)^\s*\*vertices\s+(\d+)", Path(path).read_bytes()):
        check_graph_size(int(declared[1]), 0)
    return from_igraph(igraph.Graph.Read_Pajek(path), ["name"], 1, weight)


READERS: dict[str, tuple[str, Callable[[str, str | int | None], RawGraph]]] = {
    ".graphml": ("GraphML", _graphml),
    ".xml": ("GraphML", _graphml),
    ".gml": ("GML", _gml),
    ".gexf": ("GEXF", lambda path, weight: _by_networkx("read_gexf", path, weight)),
    ".net": ("Pajek", _pajek),
}


def read_by_library(path: Path, suffix: str, weight: str | int | None) -> RawGraph:
    format_name, read = READERS[suffix]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About drawing attributes and the like.
        plain = Path(folder, f"graph{suffix}")  # igraph takes no compression or byte-order mark.
        plain.write_bytes(read_bytes(path).removeprefix(codecs.BOM_UTF8))
        try:
            return read(str(plain), weight)
        except igraph.InternalError as error:
            reason = str(error).partition(": ")[2].rpartition(" -- ")[0].strip()
        except ValueError as error:
            reason = str(error)
    raise UserError(f"{path} is not whole, valid {format_name}: {reason}")
