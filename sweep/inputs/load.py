"""One [graphs.NAME] table to a network."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from sweep.config import GraphSpec
from sweep.errors import blaming
from sweep.inputs import sbm
from sweep.inputs.files import locate
from sweep.inputs.node_table import join_node_table, read_node_rows
from sweep.inputs.selection import binned, select_nodes
from sweep.inputs.structure import Structure, cache_key, from_object, read_graph_file, simplify
from sweep.network import Network
from sweep.store import Store


class ParsedFiles:
    """Graph files that a results folder has parsed before, and those parsed now."""

    def __init__(self, stored: Store | None = None) -> None:
        self._stored = stored
        self.used: list[bytes] = []
        self.new: dict[bytes, Structure] = {}

    def read(self, path: Path, sha256: str, spec: GraphSpec, key: str) -> Structure:
        self.used.append(name := cache_key(path, sha256, spec))
        if self._stored and (data := self._stored.read([name]).get(name)):
            return Structure.decode(data)
        if name not in self.new:
            self.new[name] = simplify(read_graph_file(path, spec), spec, key)
        return self.new[name]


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


def load_network(
    name: str,
    spec: GraphSpec,
    config_folder: Path,
    random_seed: int,
    parsed: ParsedFiles | None = None,
) -> Network:
    key = f"graphs.{name}"
    file_hashes: dict[str, str] = {}
    with blaming(key):
        if isinstance(spec.data, Network):
            given = spec.data
            structure = Structure(given.edges, given.ids, given.attributes, [*given.notes])
            spec = spec.model_copy(update={"blocks": spec.blocks or given.block_rule})
            file_hashes |= given.file_hashes
        elif spec.sbm:
            structure = simplify(sbm.generate(spec.sbm, random_seed), spec, key)
        elif spec.data is not None:
            structure = simplify(from_object(spec.data, spec), spec, key)
        else:
            path, file_hashes["graph"] = locate(spec, config_folder)
            structure = (parsed or ParsedFiles()).read(path, file_hashes["graph"], spec, key)
    edges, ids, attributes, notes = structure

    if spec.nodes:
        with blaming(f"{key}.nodes"):
            source = spec.nodes.data
            if source is None:
                source, file_hashes["nodes"] = locate(spec.nodes, config_folder)
            table, join_notes = join_node_table(
                *read_node_rows(source, spec.nodes), spec.nodes, ids
            )
        attributes, notes = _with_columns(attributes, table), [*notes, *join_notes]

    network = select_nodes(
        Network(name, edges, ids, attributes, None, notes, file_hashes), spec, key
    )
    with blaming(f"{key}.blocks"):
        return _with_blocks(network, spec)
