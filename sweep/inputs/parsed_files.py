"""The cache of parsed graph files that each results folder keeps."""

from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from sweep.config.config import PARSING_KEYS, GraphSpec
from sweep.core import codec
from sweep.core.graph import Edges
from sweep.inputs.contents import suffix_of
from sweep.inputs.readers import read_graph_file
from sweep.inputs.structure import Structure, simplify_each
from sweep.storage.parts import Record
from sweep.storage.store import Store

# Raise it when any reader's result changes.
_READERS_VERSION = 3


def _cache_key(path: Path, sha256: str, spec: GraphSpec) -> bytes:
    options = [getattr(spec, key) for key in PARSING_KEYS]
    return codec.digest(codec.encode([_READERS_VERSION, sha256, suffix_of(path), options]))


def encode_structures(structures: Mapping[str, Structure]) -> bytes:
    """Return the graphs of one file as bytes."""
    encoded = {}
    for name, (edges, ids, attributes, notes, is_assumed) in structures.items():
        nodes = pa.table([ids, *attributes.columns], ["", *attributes.column_names])
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, nodes.schema) as writer:
            writer.write_table(nodes)
        node_bytes = sink.getvalue().to_pybytes()
        encoded[name] = [edges.codes, edges.directed, edges.weights, node_bytes, notes, is_assumed]
    return codec.encode(encoded)


def decode_structures(data: bytes) -> dict[str, Structure]:
    """Return the graphs that `encode_structures` was given."""
    structures = {}
    for name, parts in codec.decode(data).items():
        codes, directed, weights, node_bytes, notes, is_assumed = parts
        nodes = pa.ipc.open_stream(node_bytes).read_all()
        edges = Edges(len(nodes), codes, directed, weights)
        ids, attributes = nodes.column(0).combine_chunks(), nodes.remove_column(0)
        structures[name] = Structure(edges, ids, attributes, notes, is_assumed)
    return structures


class ParsedFiles:
    """Graph files that a results folder has parsed before, and those parsed now."""

    def __init__(self, stored: Store | None = None) -> None:
        self._stored = stored
        self.used: list[bytes] = []  # The keys that pruning must keep.
        self._new: dict[bytes, dict[str, Structure]] = {}

    def read(self, path: Path, sha256: str, spec: GraphSpec, key: str) -> dict[str, Structure]:
        """Return the file's graphs as `simplify_each` does, parsing it only if it is new."""
        cache_key = _cache_key(path, sha256, spec)
        self.used.append(cache_key)
        if self._stored and (data := self._stored.read([cache_key]).get(cache_key)):
            return decode_structures(data)
        if cache_key not in self._new:
            self._new[cache_key] = simplify_each(read_graph_file(path, spec), spec, key)
        return self._new[cache_key]

    def store_new(self) -> None:
        """Add the files that were parsed now to the folder's cache."""
        while self._stored and self._new:
            cache_key, structures = self._new.popitem()
            self._stored.add(Record(cache_key, 0, encode_structures(structures)))
            self._stored.flush()
