"""Graphs by way of igraph and NetworkX: their objects, GML files and node-link JSON."""

import html
import json
import re
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import igraph
import numpy as np

from sweep.config.config import GraphSpec
from sweep.core.errors import UserError
from sweep.inputs.cells import all_differ, as_text
from sweep.inputs.contents import read_text
from sweep.inputs.raw import RawGraph, numbered_ids, with_labels, with_weights

if TYPE_CHECKING:
    import networkx

# igraph keeps NetworkX's node names and edge keys in these attributes.
_NETWORKX_ID, _NETWORKX_KEY = "_nx_name", "_nx_multiedge_key"


def from_igraph(graph: igraph.Graph, id_names: Sequence[str], weight: str | int | None) -> RawGraph:
    """Return an igraph graph as a raw one.

    Its ids are the first attribute of `id_names` that tells all nodes apart, or else their numbers.
    """
    if not graph.ecount():
        raise UserError("the graph has no edges.")
    attributes = {name: as_text(graph.vs[name]) for name in graph.vs.attribute_names()}
    present = [name for name in id_names if name in attributes]
    id_name = next((name for name in present if all_differ(attributes[name])), None)
    if _NETWORKX_ID in present and id_name is None:
        raise UserError("two nodes have the same id as text, as 1 and '1' do. Rename one.")
    ids = attributes.pop(id_name) if id_name else numbered_ids(0, graph.vcount())
    attributes.pop(_NETWORKX_ID, None)
    notes = []
    if present and id_name != present[0]:
        notes.append(f"ids are the nodes' numbers, because their {present[0]}s repeat")
    sources, targets = np.array(graph.get_edgelist()).T
    raw = RawGraph(ids, sources, targets, graph.is_directed(), attributes, notes)
    edge_names = [name for name in graph.es.attribute_names() if name not in ("id", _NETWORKX_KEY)]
    edge_data = {name: graph.es[name] for name in edge_names}
    return with_weights(with_labels(raw, ids), edge_data, weight)


def from_networkx(graph: "networkx.Graph", weight: str | int | None) -> RawGraph:
    """Return a NetworkX graph as a raw one, with its node names as ids."""
    return from_igraph(igraph.Graph.from_networkx(graph), [_NETWORKX_ID], weight)


def _gml_by_networkx(text: str) -> igraph.Graph:
    import networkx

    try:
        graph = networkx.parse_gml(text, label="id")
    except (networkx.NetworkXError, AttributeError, TypeError, IndexError) as error:
        raise ValueError(error) from None
    return igraph.Graph.from_networkx(graph)


def _gml_by_igraph(text: str) -> igraph.Graph:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        plain = Path(folder, "graph.gml")  # igraph reads only files, and only plain ones.
        plain.write_text(text, encoding="utf-8")
        try:
            graph = igraph.Graph.Read_GML(str(plain))
        except igraph.InternalError as error:
            raise ValueError(str(error).partition(": ")[2].rpartition(" -- ")[0].strip()) from None
    if "label" in graph.vs.attribute_names():  # igraph leaves NetworkX's &#269; as it is.
        graph.vs["label"] = [
            html.unescape(label) if isinstance(label, str) else label for label in graph.vs["label"]
        ]
    return graph


def read_gml(path: Path, spec: GraphSpec) -> RawGraph:
    """Return the graph of a GML file. Its ids are the labels, if every node has its own."""
    text = read_text(path, spec.encoding)
    # igraph is faster and takes repeated edges, but only NetworkX takes words as ids.
    has_words_as_ids = re.search(r'\bnode\s*\[\s*id\s+["A-Za-z]', text)
    try:
        graph = _gml_by_networkx(text) if has_words_as_ids else _gml_by_igraph(text)
    except ValueError as error:
        raise UserError(f"{path} is not whole, valid GML: {error}") from None
    return from_igraph(graph, ["label", "id", _NETWORKX_ID], spec.weight)


def read_node_link(path: Path, spec: GraphSpec) -> RawGraph:
    """Return the graph of a JSON file with "nodes" and "links", as NetworkX and D3 write it."""
    import networkx

    try:
        data = json.loads(read_text(path, spec.encoding))
        # As a directed multigraph, it keeps each link just as it is listed.
        as_listed = data | {"directed": True, "multigraph": True, "graph": {}}
        graph = networkx.node_link_graph(as_listed, edges="links" if "links" in data else "edges")
        if len(graph) != len(data["nodes"]):
            raise ValueError('its nodes do not each have an "id" of their own that the links use')
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(
            f'{path} is not node-link JSON ({error}). That has "nodes", each with an "id", and '
            '"links" or "edges", each with a "source" and a "target". Load other JSON in Python, '
            "and give a graph or a DataFrame of edges to `sweep.read_graph`."
        ) from None
    directed = data.get("directed")
    raw = from_networkx(graph, spec.weight)
    return raw._replace(directed=directed if isinstance(directed, bool) else None)
