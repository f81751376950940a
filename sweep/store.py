"""The results of finished steps, by key.

A *part* is a file of records, written whole and named by its own hash. So a damaged part is
noticed, and counts as absent.
"""

from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sweep import atomic, codec

_PART_BYTES = 32_000_000
_SMALL_BYTES = 1_000_000  # Rewriting larger parts would cost more than it saves.
_MAX_SMALL_PARTS = 8


class Record(NamedTuple):
    key: bytes
    seconds: float
    value: bytes  # Empty for a step that is not stored, of which only the cost is kept.


def _name(data: bytes) -> str:
    return f"{codec.digest(data).hex()}.part"


def _load(part: Path) -> list[Any]:
    try:
        data = part.read_bytes()
    except FileNotFoundError:  # A run in another process has just merged it.
        return []
    return codec.decode(data) if part.name == _name(data) else []


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._part_of: dict[bytes, Path] = {}
        self.seconds: dict[bytes, float] = {}
        for part in self._parts():
            self._index(part, _load(part))

    def _parts(self) -> list[Path]:
        return sorted(self._folder.glob("*.part"))

    def _index(self, part: Path, records: Iterable[Any]) -> None:
        for key, seconds, value in records:
            self.seconds[key] = seconds
            if value:
                self._part_of[key] = part

    def __contains__(self, key: object) -> bool:
        return key in self._part_of

    def keys(self) -> set[bytes]:
        return set(self._part_of)

    def size_in_bytes(self) -> int:
        return sum(part.stat().st_size for part in self._parts())

    def add(self, records: Sequence[Record]) -> Path | None:
        if not records:
            return None
        data = codec.encode(records)
        part = self._folder / _name(data)
        atomic.write_bytes(part, data)
        self._index(part, records)
        return part

    def read(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """The encoded results of those keys that are stored."""
        wanted = self._part_of.keys() & keys
        parts = {self._part_of[key] for key in wanted}
        return {key: value for part in parts for key, _, value in _load(part) if key in wanted}

    def compact(self) -> None:
        """Merge the small parts, if they are many."""
        small = [part for part in self._parts() if part.stat().st_size < _SMALL_BYTES]
        if len(small) > _MAX_SMALL_PARTS:
            self._rewrite(small, keep=self.seconds)

    def prune(self, keep: Container[bytes]) -> None:
        self._rewrite(self._parts(), keep)
        self._part_of = {key: part for key, part in self._part_of.items() if key in keep}
        self.seconds = {key: seconds for key, seconds in self.seconds.items() if key in keep}

    def _rewrite(self, parts: Sequence[Path], keep: Container[bytes]) -> None:
        """A part is removed only once the records that it keeps are whole in another."""
        merged: dict[bytes, Record] = {}
        size, sources, written = 0, [], set()
        for part in parts:
            for key, seconds, value in _load(part):
                if key in keep:
                    merged[key] = Record(key, seconds, value)
                    size += len(value) + len(key)
            sources.append(part)
            if size >= _PART_BYTES or part == parts[-1]:
                written.add(self.add(list(merged.values())))
                for source in set(sources) - written:
                    source.unlink()
                merged, size, sources = {}, 0, []
