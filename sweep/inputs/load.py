"""One [graphs.NAME] table to a network."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sweep.config import graph_axes
from sweep.config.config import GraphSpec
from sweep.config.summary_spec import SummarySpec
from sweep.core.errors import SettingError, blaming
from sweep.inputs import families, sbm, summaries
from sweep.inputs.delimited import TextRows
from sweep.inputs.files import locate
from sweep.inputs.node_table import join_node_table, read_node_rows
from sweep.inputs.selection import binned, select_nodes
from sweep.inputs.structure import Structure, cache_key, from_object, read_graph_file, simplify
from sweep.networks.block_summary import reordered
from sweep.networks.network import Network
from sweep.storage.parts import Record
from sweep.storage.store import Store


class ParsedFiles:
    """Graph files that a results folder has parsed before, and those parsed now."""

    def __init__(self, stored: Store | None = None) -> None:
        self._stored = stored
        self.used: list[bytes] = []
        self._new: dict[bytes, Structure] = {}

    def read(self, path: Path, sha256: str, spec: GraphSpec, key: str) -> Structure:
        self.used.append(name := cache_key(path, sha256, spec))
        if self._stored and (data := self._stored.read([name]).get(name)):
            return Structure.decode(data)
        if name not in self._new:
            self._new[name] = simplify(read_graph_file(path, spec), spec, key)
        return self._new[name]

    def store_new(self) -> None:
        while self._stored and self._new:
            name, structure = self._new.popitem()
            self._stored.add(Record(name, 0, structure.encode()))
            self._stored.flush()


def _with_columns(table: pa.Table, more: pa.Table) -> pa.Table:
    """Of two columns with one name, the later stays."""
    kept = [i for i, name in enumerate(table.column_names) if name not in more.column_names]
    columns = [*map(table.column, kept), *more.columns]
    return pa.table(columns, [table.column_names[i] for i in kept] + more.column_names)


def _with_blocks(network: Network, spec: GraphSpec) -> Network:
    if not isinstance(spec.blocks, list):
        return replace(network, block_rule=spec.blocks or (["block"] if spec.sbm else None))
    bins = {f"{r.column}_bin": binned(network, r) for r in spec.blocks if not isinstance(r, str)}
    names = [rule if isinstance(rule, str) else f"{rule.column}_bin" for rule in spec.blocks]
    attributes = _with_columns(network.attributes, pa.table(bins))
    network = replace(network, attributes=attributes, block_rule=names)
    network.partition(names)  # For its errors, which belong to this key.
    return network


def _from_summary(name: str, spec: GraphSpec, config_folder: Path) -> Network:
    given, columns, file_hashes = spec.summary, dict[str, pa.Array](), {}
    if not isinstance(given, SummarySpec):
        source = given.data
        if source is None:
            source, file_hashes["summary"] = locate(given, config_folder)
        given, columns = summaries.read_summary(source, given)
    edges, ids, attributes, notes, _ = summaries.stand_in(given, columns, spec.stand_in_nodes)
    network = Network(name, edges, ids, attributes, ["block"], notes, file_hashes)
    # Blocks have one order everywhere, whatever their names and the order of the file's rows.
    order = [*map(given.labels.index, network.partition(["block"])["labels"])]
    return replace(network, summary=reordered(given.summary(), order))


def load_network(
    name: str,
    spec: GraphSpec,
    config_folder: Path,
    random_seed: int,
    parsed: ParsedFiles | None = None,
    variant: Mapping[str, Any] = {},
    member: families.Member = {},
) -> Network:
    """`variant` has the values of the parameters that change a generated graph."""
    key = f"graphs.{name}"
    if spec.summary is not None:
        with blaming(f"{key}.summary"):
            return _from_summary(name, spec, config_folder)
    if isinstance(spec.data, Network) and spec.data.summary:
        spec.refuse_all_but("data")
        return replace(spec.data, name=name)
    if variant:
        spec = graph_axes.varied(spec, variant)
    file_hashes: dict[str, str] = {}
    with blaming(key):
        if isinstance(spec.data, Network):
            given = spec.data
            structure = Structure(
                given.edges, given.ids, given.attributes, [*given.notes], given.direction_is_assumed
            )
            spec = spec.model_copy(update={"blocks": spec.blocks or given.block_rule})
            file_hashes |= given.file_hashes
        elif spec.sbm:
            drawn = sbm.generate(spec.sbm, random_seed, variant.get(graph_axes.DRAW, 0))
            structure = simplify(drawn, spec, key)
        elif spec.data is not None:
            structure = simplify(from_object(spec.data, spec), spec, key)
        else:
            path, file_hashes["graph"] = locate(spec, config_folder)
            structure = (parsed or ParsedFiles()).read(path, file_hashes["graph"], spec, key)
    edges, ids, attributes, notes, assumed = structure

    if spec.nodes:
        with blaming(f"{key}.nodes"):
            source = spec.nodes.data
            if source is None:
                source, file_hashes["nodes"] = locate(spec.nodes, config_folder)
            owner, names, rows = read_node_rows(source, spec.nodes)
            for column in member.keys() & set(names):
                own = pc.equal(rows.column(names.index(column)), member[column])
                rows = TextRows([each.filter(own) for each in rows.columns])
            table, join_notes = join_node_table(owner, names, rows, spec.nodes, ids)
        attributes, notes = _with_columns(attributes, table), [*notes, *join_notes]

    network = select_nodes(
        Network(
            name,
            edges,
            ids,
            attributes,
            None,
            notes,
            file_hashes,
            variant,
            direction_is_assumed=assumed,
        ),
        spec,
        key,
    )
    with blaming(f"{key}.blocks"):
        return _with_blocks(network, spec)


def load_networks(
    name: str,
    spec: GraphSpec,
    config_folder: Path,
    random_seed: int,
    parsed: ParsedFiles | None = None,
    variant: Mapping[str, Any] = {},
) -> list[Network]:
    """Return the one network of a plain entry, or those of a family in natural order."""
    if not (spec.path and families.placeholders(spec.path, config_folder)):
        return [load_network(name, spec, config_folder, random_seed, parsed, variant)]
    with blaming(f"graphs.{name}.path"):
        members = families.matching_members(spec.path, config_folder)
    networks = []
    for member in members:
        own_name = f"{name}/{families.member_name(member)}"
        own = spec.model_copy(update={"path": families.filled_in(spec.path, member)})
        if spec.nodes and spec.nodes.path:
            path = families.filled_in(spec.nodes.path, member)
            own = own.model_copy(update={"nodes": spec.nodes.model_copy(update={"path": path})})
        try:
            network = load_network(name, own, config_folder, random_seed, parsed, variant, member)
        except SettingError as error:
            raise SettingError(error.key, f"in {own_name}, {error.problem}") from None
        networks.append(replace(network, name=own_name, family=name))
    return networks
