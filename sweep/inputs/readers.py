"""Choosing the reader for a file or a Python object."""

import codecs
import re
import sys
from pathlib import Path

from sweep.config.config import GraphSpec
from sweep.core.errors import UserError
from sweep.inputs.contents import read_bytes, refuse_unread_format, suffix_of
from sweep.inputs.formats.metis import read_metis
from sweep.inputs.formats.pajek import read_pajek
from sweep.inputs.formats.sparse import from_matrix, read_binary_matrix, read_matrix_market
from sweep.inputs.formats.ucinet import read_ucinet
from sweep.inputs.formats.xml_graphs import read_xml_graph
from sweep.inputs.layouts.choice import graphs_from_table
from sweep.inputs.raw import RawGraph
from sweep.inputs.table import BINARY_TABLE_SUFFIXES, read_table

_TABLE = "a table"
_FORMAT_OF_SUFFIX = {
    ".graphml": "XML",
    ".gexf": "XML",
    ".xml": "XML",
    ".gml": "GML",
    ".json": "JSON",
    ".net": "Pajek",
    ".paj": "Pajek",
    ".dl": "DL",
    ".graph": "METIS",
    ".metis": "METIS",
    ".mat": "a binary matrix",
    ".npz": "a binary matrix",
    ".npy": "a binary matrix",
}
# These formats announce themselves, and are often saved as .txt or .dat.
_FORMAT_OF_OPENING = {
    rb"%%MatrixMarket": "Matrix Market",
    rb"(?i)(%.*\n|\s)*\*(vertices|network)\s": "Pajek",
    rb"(?i)\s*dl[\s,]+(n[rcm]?\s*=|n\s+\d+\s+format|format\s*=)": "DL",
    rb"\s*<(\?xml|graphml|gexf)": "XML",
    rb"(Creator .*\n)?\s*graph\s*\[": "GML",
    rb'\s*\{\s*"': "JSON",
}
_OPENING_BYTES = 4096


def _format_of(path: Path, spec: GraphSpec) -> str:
    refuse_unread_format(path)
    suffix = suffix_of(path)
    if suffix in BINARY_TABLE_SUFFIXES:
        return _TABLE
    opening = read_bytes(path, _OPENING_BYTES).removeprefix(codecs.BOM_UTF8)
    for pattern, name in _FORMAT_OF_OPENING.items():
        if re.match(pattern, opening):
            return name
    if re.match(rb"(?i)\s*<(!doctype html|html)|version https://git-lfs", opening):
        raise UserError(f"{path} is a web page or a Git LFS pointer. Download the file itself.")
    # People give these endings to plain tables too.
    if suffix == ".mat" and b"\0" not in opening:
        return _TABLE
    if spec.layout and suffix in (".graph", ".metis", ".net"):
        return _TABLE
    return _FORMAT_OF_SUFFIX.get(suffix, _TABLE)


def is_table(path: Path, spec: GraphSpec) -> bool:
    """Return whether a file is read as a table, and not as a format that is made for graphs."""
    return _format_of(path, spec) == _TABLE


def _refuse_table_keys(spec: GraphSpec, what: str) -> None:
    for key in ("split", "tie"):
        if getattr(spec, key):
            raise UserError(f"`{key}` names a column of a table, and this is {what}. Remove it.")


def read_graph_file(path: Path, spec: GraphSpec) -> dict[str, RawGraph]:
    """Return a graph for each value of the `split` column, or else the file's graph under ""."""
    file_format = _format_of(path, spec)
    if spec.relation is not None and file_format not in ("XML", "Pajek", "DL", "a binary matrix"):
        raise UserError(f"{path} has no relations for `relation` to choose from. Remove it.")
    if file_format == _TABLE:
        if suffix_of(path) == ".adjlist" and spec.layout is None:
            spec = spec.model_copy(update={"layout": "lists", "header": bool(spec.header)})
        return graphs_from_table(read_table(path, spec), spec)
    _refuse_table_keys(spec, file_format)
    if file_format == "a binary matrix":
        return {"": read_binary_matrix(path, suffix_of(path), spec)}
    if file_format in ("GML", "JSON"):
        from sweep.inputs.formats import libraries  # igraph takes a while to import.

        read = libraries.read_gml if file_format == "GML" else libraries.read_node_link
        return {"": read(path, spec)}
    readers = {
        "XML": read_xml_graph,
        "Pajek": read_pajek,
        "DL": read_ucinet,
        "METIS": read_metis,
        "Matrix Market": read_matrix_market,
    }
    return {"": readers[file_format](path, spec)}


def _is_instance(data: object, module: str, *classes: str) -> bool:
    """Test an object's class without importing a library that the caller does not use."""
    return module in sys.modules and any(
        isinstance(data, getattr(sys.modules[module], name)) for name in classes
    )


def read_graph_object(data: object, spec: GraphSpec) -> dict[str, RawGraph]:
    """Return what `read_graph_file` does, for a graph, a sparse matrix or a DataFrame."""
    if _is_instance(data, "pandas", "DataFrame"):
        return graphs_from_table(read_table(data, spec), spec)
    _refuse_table_keys(spec, f"a {type(data).__name__}")
    if _is_instance(data, "scipy.sparse", "sparray", "spmatrix"):
        return {"": from_matrix(data, 0, spec)}
    if _is_instance(data, "igraph", "Graph"):
        from sweep.inputs.formats.libraries import from_igraph

        return {"": from_igraph(data, ["name"], spec.weight)}
    if _is_instance(data, "networkx", "Graph"):
        from sweep.inputs.formats.libraries import from_networkx

        return {"": from_networkx(data, spec.weight)}
    raise UserError(
        "should be a NetworkX or igraph graph, a SciPy sparse matrix or a DataFrame, "
        f"not a {type(data).__name__}."
    )
