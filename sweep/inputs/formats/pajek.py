"""Pajek networks (.net) and projects (.paj).

They are read here because igraph gives a whole file the direction of its last section, and reads
neither relations nor projects.
"""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sweep.config.config import GraphSpec
from sweep.core.errors import UserError, examples
from sweep.inputs.cells import all_differ, as_text
from sweep.inputs.contents import read_text
from sweep.inputs.raw import (
    RawGraph,
    choose_relation,
    numbered_ids,
    with_directions,
    with_labels,
    with_weights,
)
from sweep.networks.numbers import is_number

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_LINK_SECTIONS = ("arcs", "edges", "arcslist", "edgeslist", "matrix")
# In a project, each of these starts another object.
_OBJECTS = ("network", "partition", "vector", "permutation", "cluster", "hierarchy")


class _Section(NamedTuple):
    """A line that starts with *, and the lines up to the next such."""

    keyword: str
    title: str
    lines: list[str]


class _Link(NamedTuple):
    source: int
    target: int
    weight: str
    is_arc: bool
    relation: str


def _words(line: str) -> list[str]:
    if '"' not in line:
        return line.split()
    return [quoted or plain for quoted, plain in _WORD.findall(line)]


def _objects(text: str) -> list[list[_Section]]:
    """Return the sections of each network, partition or other object in the file."""
    objects: list[list[_Section]] = []
    for line in map(str.strip, re.split(r"[\r\n\x1a]", text)):
        if heading := re.fullmatch(r"\*(\w+)(.*)", line):
            section = _Section(heading[1].lower(), heading[2].strip(), [])
            if not objects and section.keyword not in _OBJECTS:
                objects.append([_Section("network", "", [])])
            if section.keyword in _OBJECTS:
                objects.append([])
            objects[-1].append(section)
        elif line and not line.startswith("%") and objects:
            objects[-1][-1].lines.append(line)
    return objects


def _links(section: _Section, nodes: int, first_mode: int) -> Iterator[_Link]:
    """Yield the links of a section. A link without a value has the weight 1."""
    numbered = re.match(r":\s*(\d+)\s*(.*)", section.title)
    relation = (numbered[2].strip('"') or numbered[1]) if numbered else ""
    is_arc = section.keyword.startswith("arcs")
    if section.keyword == "matrix":
        # A two-mode matrix has a row for each node of one mode, and a column for each of the other.
        rows, columns = first_mode or nodes, nodes - first_mode
        entries = " ".join(section.lines).split()
        if len(entries) != rows * columns:
            raise ValueError(f"its matrix has {len(entries):,} entries, not {rows * columns:,}")
        for position, entry in enumerate(entries):
            if float(entry):
                row, column = divmod(position, columns)
                yield _Link(row + 1, first_mode + column + 1, entry, not first_mode, relation)
        return
    for line in section.lines:
        words, own_relation = line.split(), relation
        if words[0].endswith(":"):
            own_relation = words.pop(0).removesuffix(":")
        if section.keyword.endswith("list"):
            for target in words[1:]:
                yield _Link(abs(int(words[0])), abs(int(target)), "1", is_arc, own_relation)
        elif len(words) < 2:
            raise ValueError(f"the line {line!r} lacks a node")
        else:
            weight = words[2] if len(words) > 2 and is_number(words[2]) else "1"
            yield _Link(int(words[0]), int(words[1]), weight, is_arc, own_relation)


def _in_relations(links: list[_Link], wanted: Sequence[str] | None, path: Path) -> list[_Link]:
    """Return the links of the wanted relations. None are merged unasked: one may be dislike."""
    relations = list(dict.fromkeys(link.relation for link in links))
    if not wanted and len(relations) == 1:
        return links
    if not wanted or not set(wanted) <= set(relations):
        raise UserError(
            f"{path} has several relations, or not the one named: {examples(relations, limit=20)}. "
            f'Name one, as in `relation = "{relations[0]}"`, or list those to merge, as in '
            f"`relation = {json.dumps(relations[:2], ensure_ascii=False)}`."
        )
    return [link for link in links if link.relation in wanted]


def _vertex_columns(vertices: _Section, nodes: int) -> dict[str, pa.Array]:
    """Return the nodes' labels as "name", and any coordinates as "x", "y" and "z"."""
    columns: dict[str, dict[int, object]] = {}
    for line in vertices.lines:
        number, *words = _words(line)
        if not 1 <= int(number) <= nodes:
            raise ValueError(f"it has vertex {number}, but declares {nodes:,}")
        for name, word in zip(("name", "x", "y", "z"), words, strict=False):
            if name != "name" and not is_number(word):
                break
            columns.setdefault(name, {})[int(number)] = word if name == "name" else float(word)
    return {name: as_text(map(each.get, range(1, nodes + 1))) for name, each in columns.items()}


def _project_columns(objects: Sequence[list[_Section]], nodes: int) -> dict[str, pa.Array]:
    """Return the project's partitions and vectors that have a value for each node."""
    return {
        re.sub(r"\.(clu|vec)$", "", first.title.strip('"')) or first.keyword: as_text(rest[0].lines)
        for first, *rest in objects
        if first.keyword in ("partition", "vector") and rest and len(rest[0].lines) == nodes
    }


def _graph(
    sections: Sequence[_Section], objects: Sequence[list[_Section]], path: Path, spec: GraphSpec
) -> RawGraph:
    vertex_sections = [section for section in sections if section.keyword == "vertices"]
    if len(vertex_sections) != 1 or not vertex_sections[0].title:
        raise ValueError("a network needs one line such as *Vertices 34")
    sizes = vertex_sections[0].title.partition("%")[0].split()
    nodes, first_mode = int(sizes[0]), int(sizes[1]) if len(sizes) > 1 else 0
    if not 0 <= first_mode < nodes:
        raise ValueError(f"it declares {' '.join(sizes)} vertices")
    ids = numbered_ids(1, nodes)
    links: list[_Link] = []
    for section in sections:
        if section.keyword in _LINK_SECTIONS:
            links += _links(section, nodes, first_mode)
        elif section.keyword not in ("network", "vertices") and section.lines:
            raise ValueError(f"the section *{section.keyword} is not known")
    if not links:
        raise UserError(f"{path} has no edges.")
    links = _in_relations(links, spec.relation, path)
    sources, targets, weights, is_arc, _ = zip(*links, strict=True)
    if min(sources + targets) < 1 or max(sources + targets) > nodes:
        raise ValueError(f"a link names a vertex that is not among 1 to {nodes:,}")

    columns, notes = _vertex_columns(vertex_sections[0], nodes), []
    if "name" in columns and all_differ(columns["name"]):
        ids = columns.pop("name")
    elif "name" in columns:
        notes.append("ids are the nodes' numbers, because their names repeat")
    if first_mode:
        columns["type"] = as_text(number >= first_mode for number in range(nodes))
    columns |= _project_columns(objects, nodes)
    raw = RawGraph(ids, np.array(sources) - 1, np.array(targets) - 1, None, columns, notes)
    raw = with_directions(with_labels(raw, ids), np.array(is_arc))
    has_weights = spec.weight is not None or set(weights) != {"1"}
    return with_weights(raw, {"weight": weights} if has_weights else {}, spec.weight)


def read_pajek(path: Path, spec: GraphSpec) -> RawGraph:
    """Return the graph of a Pajek file. Its ids are the labels, if every node has its own."""
    objects = _objects(read_text(path, spec.encoding))
    networks: dict[str, list[_Section]] = {}
    for number, sections in enumerate(objects, start=1):
        if sections[0].keyword == "network":
            title = sections[0].title.strip('"')
            networks[str(number) if not title or title in networks else title] = sections
    try:
        if not networks:
            raise ValueError("it has no network")
        # In a project, `relation` names a network, and after it any relations of that network.
        name, wanted = next(iter(networks)), spec.relation or []
        if len(networks) > 1 or wanted[:1] == [name]:
            name = choose_relation(networks, wanted[:1], str(path))
            spec = spec.model_copy(update={"relation": wanted[1:]})
        return _graph(networks[name], objects, path, spec)
    except (ValueError, IndexError) as error:
        raise UserError(f"{path} is not a whole, valid Pajek file: {error}.") from None
