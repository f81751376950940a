"""GraphML and GEXF.

They are read here because igraph and NetworkX lose part of what such files declare: the direction
of single edges, nested graphs, defaults, and which values are missing.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import pyarrow.compute as pc

from sweep.config.config import GraphSpec
from sweep.core.errors import UserError, examples
from sweep.inputs.cells import as_text
from sweep.inputs.contents import read_bytes, read_text
from sweep.inputs.raw import (
    RawGraph,
    choose_relation,
    with_directions,
    with_labels,
    with_weights,
)

_Values = dict[str, object]  # The attributes of one node or edge, by name.


class _Attribute(NamedTuple):
    """An attribute as the file declares it."""

    name: str
    kind: str
    default: str | None

    def value(self, text: str | None) -> object:
        """Whole numbers stay text, so that long ones keep all their digits."""
        if text is None or not text.strip():
            return None
        if self.kind == "boolean":
            return text.strip().lower() in ("true", "1", "yes")
        if self.kind in ("float", "double") and text.strip() != "NA":
            return float(text)
        return None if self.kind in ("float", "double") else text


@dataclass
class _Listed:
    """The nodes and edges of a file, in the order in which it lists them."""

    ids: list[str | None] = field(default_factory=list)
    node_values: list[_Values] = field(default_factory=list)
    sources: list[str | None] = field(default_factory=list)
    targets: list[str | None] = field(default_factory=list)
    is_arc: list[bool] = field(default_factory=list)
    edge_values: list[_Values] = field(default_factory=list)

    def add_node(self, node: Element, values: _Values) -> None:
        self.ids.append(node.get("id"))
        self.node_values.append(values)

    def add_edge(self, edge: Element, is_arc: bool, values: _Values) -> None:
        self.sources.append(edge.get("source"))
        self.targets.append(edge.get("target"))
        self.is_arc.append(is_arc)
        self.edge_values.append(values)


def _values(
    declared: Mapping[str | None, _Attribute], given: Mapping[str | None, str | None]
) -> _Values:
    """Return the attributes of a node or an edge, with the default for each that it lacks."""
    values: _Values = {}
    for key, attribute in declared.items():
        # NetworkX declares one name twice if it has both whole and decimal numbers.
        if key in given or values.get(attribute.name) is None:
            values[attribute.name] = attribute.value(given.get(key, attribute.default))
    return values


def _by_name(rows: Sequence[_Values]) -> dict[str, list[object]]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def _graphml_attributes(root: Element, owner: str) -> dict[str | None, _Attribute]:
    return {
        key.get("id"): _Attribute(
            key.get("attr.name") or key.get("id", ""),
            key.get("attr.type", ""),
            key.findtext("default"),
        )
        for key in root.findall("key")
        if key.get("for", "all") in (owner, "all") and "yfiles.type" not in key.attrib
    }


def _graphs_within(graph: Element) -> Iterator[tuple[Element, bool]]:
    """Yield a GraphML graph and each one nested in it, with whether its edges are directed."""
    outermost = graph.get("edgedefault", "directed")
    for nested in graph.iter("graph"):
        yield nested, nested.get("edgedefault", outermost) == "directed"


def _list_graphml(root: Element, graph: Element) -> _Listed:
    if graph.find(".//hyperedge") is not None:
        raise ValueError("it has hyperedges, which join more than two nodes")
    of_nodes, of_edges = _graphml_attributes(root, "node"), _graphml_attributes(root, "edge")

    def given(element: Element) -> dict[str | None, str | None]:
        return {data.get("key"): data.text for data in element if data.tag == "data"}

    listed = _Listed()
    for nested, is_directed in _graphs_within(graph):
        for node in nested.findall("node"):
            listed.add_node(node, _values(of_nodes, given(node)))
        for edge in nested.findall("edge"):
            own = edge.get("directed")
            is_arc = is_directed if own is None else own in ("true", "1")
            listed.add_edge(edge, is_arc, _values(of_edges, given(edge)))
    return listed


def _gexf_attributes(graph: Element, owner: str) -> dict[str | None, _Attribute]:
    return {
        each.get("id"): _Attribute(
            each.get("title") or each.get("id", ""), each.get("type", ""), each.findtext("default")
        )
        for each in graph.findall(f"attributes[@class='{owner}']/attribute")
    }


def _list_gexf(graph: Element) -> _Listed:
    of_nodes, of_edges = _gexf_attributes(graph, "node"), _gexf_attributes(graph, "edge")

    def given(element: Element) -> dict[str | None, str | None]:
        values = element.findall("attvalues/attvalue")
        return {each.get("for", each.get("id")): each.get("value") for each in values}

    listed = _Listed()
    for node in graph.iter("node"):
        listed.add_node(node, {"label": node.get("label")} | _values(of_nodes, given(node)))
    for edge in graph.iter("edge"):
        direction = edge.get("type", graph.get("defaultedgetype", "undirected"))
        values = _values(of_edges, given(edge))
        if "weight" in edge.attrib or values.get("weight") is None:
            values["weight"] = edge.get("weight", "1")  # The format's default.
        listed.add_edge(edge, direction == "directed", values)
    return listed


def _raw_graph(listed: _Listed, weight: str | int | None) -> RawGraph:
    ids = as_text(listed.ids)
    ends = as_text(listed.sources + listed.targets)
    if ends.null_count:
        raise ValueError("an edge lacks its source or its target")
    attributes = {name: as_text(values) for name, values in _by_name(listed.node_values).items()}
    notes = []
    if undeclared := ends.filter(pc.invert(pc.is_in(ends, ids))).unique().to_pylist():
        notes.append(f"{len(undeclared):,} nodes only in edges, such as {examples(undeclared[:3])}")
        ids = as_text(listed.ids + undeclared)
        no_values = [None] * len(undeclared)
        attributes = {name: as_text(v.to_pylist() + no_values) for name, v in attributes.items()}
    sources, targets = pc.index_in(ends, ids).to_numpy().reshape(2, len(listed.sources))
    raw = with_labels(RawGraph(ids, sources, targets, None, attributes, notes), ids)
    edge_data = _by_name(listed.edge_values)
    if weight is None and set(edge_data.get("weight", ())) == {"1"}:
        del edge_data["weight"]  # Nothing is lost by ignoring it, so it needs no note.
    return with_weights(with_directions(raw, np.array(listed.is_arc, bool)), edge_data, weight)


def read_xml_graph(path: Path, spec: GraphSpec) -> RawGraph:
    """Return the graph of a GraphML or GEXF file. Its ids are the nodes' ids."""
    content = read_text(path, spec.encoding) if spec.encoding else read_bytes(path)
    try:
        root = ElementTree.fromstring(content.lstrip())
        for element in root.iter():  # The namespace differs between versions and programs.
            element.tag = element.tag.rpartition("}")[2]
        graphs = {
            graph.get("id") or str(number): graph
            for number, graph in enumerate(root.findall("graph"), start=1)
        }
        if root.tag not in ("graphml", "gexf") or not graphs:
            raise ValueError(f"it has no <graph> within <graphml> or <gexf>, but <{root.tag}>")
        graph = graphs[choose_relation(graphs, spec.relation, str(path))]
        listed = _list_gexf(graph) if root.tag == "gexf" else _list_graphml(root, graph)
        if not listed.sources:
            raise UserError(f"{path} has no edges.")
        return _raw_graph(listed, spec.weight)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UserError(f"{path} is not whole, valid GraphML or GEXF: {error}.") from None
