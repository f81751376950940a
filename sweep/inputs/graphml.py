"""GraphML, with the node attributes inside it."""

import math
import unicodedata
import warnings
from pathlib import Path

import igraph
import numpy as np
import pyarrow as pa

from sweep.errors import UserError
from sweep.inputs.raw import RawGraph
from sweep.network import find_column, rank_labels


def _text(value: object) -> str | None:
    # igraph reads every number as a float, and a missing value as NaN or "".
    if value is None:
        return None
    if isinstance(value, float):
        return None if math.isnan(value) else repr(value).removesuffix(".0")
    return unicodedata.normalize("NFC", str(value).strip()) or None


def _parse(path: Path) -> tuple[igraph.Graph, str]:
    """The graph, and the name of the attribute that holds its ids."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            graph = igraph.Graph.Read_GraphML(str(path))
        if not any("vertex ids" in str(warning.message) for warning in caught):
            return graph, "id"
    except igraph.InternalError as error:
        if "Duplicate attribute" not in str(error):
            reason = str(error).partition(": ")[2].rpartition(" -- ")[0].strip()
            raise UserError(f"{path} is not whole, valid GraphML: {reason}") from None
    # NetworkX writes two things that igraph cannot read: an attribute named id, and one that mixes
    # whole and decimal numbers. Its own reader is eight times slower.
    import networkx

    try:
        return igraph.Graph.from_networkx(networkx.read_graphml(path)), "_nx_name"
    except (SyntaxError, ValueError, networkx.NetworkXError) as error:
        raise UserError(f"{path} is not whole, valid GraphML: {error}.") from None


def read_graphml(path: Path, weight: str | int | None) -> RawGraph:
    graph, id_attribute = _parse(path)
    if not graph.ecount():
        raise UserError(f"{path} has no edges.")

    ids, ranks = rank_labels(pa.array([_text(each) or "" for each in graph.vs[id_attribute]]))
    sources, targets = ranks[np.array(graph.get_edgelist())].T
    order = np.argsort(ranks)
    attributes = {
        name: pa.array([_text(value) for value in graph.vs[name]], pa.string()).take(order)
        for name in graph.vs.attribute_names()
        if name != id_attribute
    }
    ignored = [
        name for name in graph.es.attribute_names() if name not in ("id", "_nx_multiedge_key")
    ]
    weights = None
    if weight is not None:
        name = ignored.pop(find_column(str(weight), ignored, f"the edge data of {path}"))
        weights = pa.array([_text(value) for value in graph.es[name]], pa.string())
    notes = [f"edge attributes ignored: {', '.join(ignored)}"] if ignored else []
    return RawGraph(ids, sources, targets, graph.is_directed(), attributes, notes, weights)
