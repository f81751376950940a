"""UCINET's DL files: a header, any labels, and then a matrix, edges or lists.

They are read here because igraph refuses the header that UCINET itself writes.
"""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from sweep.config.config import GraphSpec
from sweep.core.errors import UserError
from sweep.inputs.cells import as_text
from sweep.inputs.contents import read_text
from sweep.inputs.formats.sparse import from_matrix
from sweep.inputs.layouts.ties import only_rows, tie_strengths
from sweep.inputs.raw import RawGraph, choose_relation, numbered_ids, with_labels

_HEADING = re.compile(r"(?i)\b((?:(?:row|col|column|level|matrix) )?labels|data) *:")
_WORD = re.compile(r'"([^"]*)"|([^\s,]+)')


def _words(text: str) -> list[str]:
    return [quoted or plain for quoted, plain in _WORD.findall(text)]


def _setting(header: str, name: str) -> str | None:
    found = re.search(rf"\b{name}[\s=]+(\w+)", header)
    return found[1] if found else None


def _from_full_matrix(
    words: list[str], nodes: int, labels: list[str], header: str, spec: GraphSpec
) -> RawGraph:
    """Return the graph of one matrix, whose rows may be wrapped over several lines."""
    if "embedded" in header:
        labels, words = words[:nodes], words[nodes:]
        if words[:: nodes + 1] != labels:
            raise ValueError("its rows and columns do not have the same labels")
        del words[:: nodes + 1]
    has_diagonal = _setting(header, "diagonal") != "absent"
    expected = nodes * nodes if has_diagonal else nodes * (nodes - 1)
    if len(words) != expected:
        raise ValueError(f"its matrix has {len(words):,} entries, not {expected:,}")
    is_listed = np.ones((nodes, nodes), bool)
    np.fill_diagonal(is_listed, has_diagonal)
    matrix = np.zeros((nodes, nodes))
    matrix[is_listed] = tie_strengths(pa.chunked_array([words]), "the matrix", spec.missing)
    raw = from_matrix(matrix, 1, spec)
    if raw.directed is None:  # The format has its own words for half a matrix.
        raw = raw._replace(directed=True)
    return with_labels(raw, as_text(labels)) if labels else raw


def _from_lists(data: str, nodes: int, labels: list[str], header: str, spec: GraphSpec) -> RawGraph:
    """Return the graph of lines that each hold an edge, or a node and its neighbours."""
    rows = [words for line in data.splitlines() if (words := _words(line))]
    if "nodelist" in header or _setting(header, "format") == "nl1":
        links = [(row[0], target, "1") for row in rows for target in row[1:]]
    else:
        links = [(row[0], row[1], row[2] if len(row) > 2 else "1") for row in rows if len(row) > 1]
    if not links:
        raise ValueError("it has no edges")
    sources, targets, weights = zip(*links, strict=True)
    if "embedded" in header:
        labels = list(dict.fromkeys([*labels, *(row[0] for row in rows), *targets]))
        number_of = {label: number for number, label in enumerate(labels)}
        ends = [number_of[label] for label in sources + targets]
        # Nodes without ties have no label to embed, so they are known only from the count.
        labels += [f"unlabelled {number + 1}" for number in range(len(labels), nodes)]
    else:
        ends = [int(number) - 1 for number in sources + targets]
    if min(ends) < 0 or max(ends) >= nodes or len(labels) not in (0, nodes):
        raise ValueError(f"it has other nodes than the {nodes:,} that it declares")
    strengths = np.nan_to_num(tie_strengths(pa.chunked_array([weights]), "the data", spec.missing))
    raw = RawGraph(
        numbered_ids(1, nodes),
        np.array(ends[: len(links)]),
        np.array(ends[len(links) :]),
        directed=True,
        notes=["weights ignored"] if spec.weight is None and (strengths != 1).any() else [],
        weights=None if spec.weight is None else pa.array(strengths),
        loosely_declared=True,
    )
    raw = only_rows(raw, strengths != 0)
    return with_labels(raw, as_text(labels)) if labels else raw


def _graph(path: Path, spec: GraphSpec) -> RawGraph:
    text = read_text(path, spec.encoding).replace("\x1a", "")
    first, *rest = _HEADING.split(text)
    parts = {name.lower(): content for name, content in zip(rest[::2], rest[1::2], strict=True)}
    header = first.lower()
    for name, content in parts.items():  # "Labels embedded" may follow a list of labels.
        if name != "data":
            parts[name], embedded = re.subn(r"(?i)\b(?:\w+ )?labels embedded:?", "", content)
            header += " embedded" if embedded else ""
    layout = _setting(header, "format") or "fullmatrix"
    size = _setting(header, "n")
    if size is None or layout not in ("fullmatrix", "fm", "edgelist1", "el1", "nodelist1", "nl1"):
        raise UserError(
            f"{path} is UCINET DL with two modes or half a matrix. Only a fullmatrix, edgelist1 or "
            "nodelist1 with `N =` nodes is read. In UCINET, export it as one of these."
        )
    if "data" not in parts:
        raise ValueError("it has no line DATA:")
    nodes, count = len(numbered_ids(1, int(size))), int(_setting(header, "nm") or 1)
    labels = _words(
        parts.get("labels") or parts.get("row labels") or parts.get("column labels", "")
    )
    if nodes < 2 or len(labels) not in (0, nodes) or not 1 <= count <= len(parts["data"]):
        raise ValueError("its counts do not match its labels or its data")
    names = _words(parts.get("level labels") or parts.get("matrix labels", ""))
    if len(names) != count:
        names = [str(number + 1) for number in range(count)]
    level = names.index(choose_relation(names, spec.relation, str(path)))
    if layout not in ("fullmatrix", "fm"):
        return _from_lists(parts["data"].split("!")[level], nodes, labels, header, spec)
    words = _words(parts["data"])
    length, left_over = divmod(len(words), count)
    if left_over:
        raise ValueError("its matrices differ in size")
    own_words = words[level * length : (level + 1) * length]
    return _from_full_matrix(own_words, nodes, labels, header, spec)


def read_ucinet(path: Path, spec: GraphSpec) -> RawGraph:
    """Return the graph of a DL file. Its ids are the labels, or else numbers from 1."""
    try:
        return _graph(path, spec)
    except (ValueError, IndexError) as error:
        raise UserError(f"{path} is not a whole, valid UCINET DL file: {error}.") from None
