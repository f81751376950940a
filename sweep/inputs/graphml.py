"""GraphML, with the node attributes inside it."""

import math
import warnings
from pathlib import Path

import igraph
import numpy as np
import pyarrow as pa

from sweep.errors import UserError
from sweep.inputs.raw import RawGraph
from sweep.network import rank_labels


def _text(value: object) -> str | None:
    # igraph reads every number as a float, and a missing value as NaN or "".
    if isinstance(value, float):
        return None if math.isnan(value) else repr(value).removesuffix(".0")
    return str(value).strip() or None


def read_graphml(path: Path) -> RawGraph:
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            graph = igraph.Graph.Read_GraphML(str(path))
    except igraph.InternalError as error:
        reason = str(error).partition(": ")[2].rpartition(" -- ")[0].strip()
        raise UserError(f"{path} is not whole, valid GraphML: {reason}") from None
    if any("vertex ids" in str(warning.message) for warning in caught):
        raise UserError(f"{path} has a node attribute named 'id', which hides the ids. Rename it.")
    if not graph.ecount():
        raise UserError(f"{path} has no edges.")

    ids, ranks = rank_labels(pa.array(graph.vs["id"], pa.string()))
    sources, targets = ranks[np.array(graph.get_edgelist())].T
    order = np.argsort(ranks)
    attributes = {
        name: pa.array([_text(value) for value in graph.vs[name]], pa.string()).take(order)
        for name in graph.vs.attribute_names()
        if name != "id"
    }
    ignored = [name for name in graph.es.attribute_names() if name != "id"]
    notes = [f"edge attributes ignored: {', '.join(ignored)}"] if ignored else []
    return RawGraph(ids, sources, targets, graph.is_directed(), attributes, notes)
