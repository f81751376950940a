"""The results of finished steps, by key."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple

from sweep.core.errors import UserError
from sweep.storage.directory import Directory
from sweep.storage.index import Entry, Index
from sweep.storage.parts import (
    RECORD_BYTES,
    Record,
    Written,
    part_sizes,
    read_part,
    records_in,
    write_part,
)

_PART_BYTES = 32_000_000
_SMALL_BYTES = 8_000_000  # Rewriting larger parts would cost more than it saves.
_SKIPPED_BYTES = 100_000  # Two values that lie closer together are read at once.


class _Span(NamedTuple):
    """Where a value lies in its part."""

    start: int
    end: int
    key: bytes


class MemoryStore:
    """Records that last as long as this object does."""

    def __init__(self) -> None:
        self._unwritten: dict[bytes, Record] = {}
        self.unwritten_bytes = 0

    def add(self, record: Record) -> None:
        self._unwritten[record.key] = record
        self.unwritten_bytes += len(record.value) + RECORD_BYTES

    def size_of(self, key: bytes) -> int:
        """Return the size of the encoded result, or 0 if there is none."""
        return len(record.value) if (record := self._unwritten.get(key)) else 0

    def seconds_of(self, key: bytes) -> float:
        return record.seconds if (record := self._unwritten.get(key)) else 0.0

    def read(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """Return the encoded results of those keys that are stored."""
        return {key: self._unwritten[key].value for key in keys if self.size_of(key)}

    def flush(self) -> None:
        """Make the records outlast this process, if they have a folder to go to."""


class Store(MemoryStore):
    """Records in a folder. A new one can be read at once, and is written by `flush`."""

    def __init__(self, directory: Directory) -> None:
        super().__init__()
        self._directory = directory
        # Values are copied out of what is read at once. That pays only where a request is slow.
        self._read_at_once = _SKIPPED_BYTES if directory.is_local else _PART_BYTES
        self._writing: tuple[list[Record], Future[Written]] | None = None
        self._open()

    def _open(self) -> None:
        self._index, self._parts = Index(), list[str]()
        self._small: list[str] = []
        # Listed again, because a run in another process may be merging parts.
        for _ in range(2):
            for name in sorted(part_sizes(self._directory).keys() - set(self._parts)):
                self._index_part(name, records_in(read_part(self._directory, name)))

    def _index_part(self, name: str, records: Iterable[tuple[bytes, float, bytes, int]]) -> None:
        number, end = len(self._parts), 0
        self._parts.append(name)
        for key, seconds, value, end in records:
            self._index.add(key, Entry(number, end - len(value), len(value), seconds))
        if end < _SMALL_BYTES and name not in self._small:
            self._small.append(name)

    def _index_new(self, records: Sequence[Record], part: Written) -> None:
        if records:
            self._index_part(part.name, zip(*zip(*records, strict=True), part.ends, strict=True))

    def expect(self, keys: Sequence[bytes]) -> None:
        """Look these keys up together, which makes later questions about each of them fast."""
        self._index.look_up(keys)

    def size_of(self, key: bytes) -> int:
        """Return the size of the encoded result, or 0 if there is none."""
        if record := self._unwritten.get(key):
            return len(record.value)
        return entry.length if (entry := self._index.get(key)) else 0

    def __contains__(self, key: bytes) -> bool:
        return self.size_of(key) > 0

    def seconds_of(self, key: bytes) -> float:
        """Return how long the step took, or 0 if it has not run."""
        if record := self._unwritten.get(key):
            return record.seconds
        return entry.seconds if (entry := self._index.get(key)) else 0.0

    def is_empty(self) -> bool:
        return not self._parts and not self._unwritten

    def keys(self) -> set[bytes]:
        """Return the keys of the results that have been written."""
        return set(self._index.keys_with_values())

    def size_in_bytes(self) -> int:
        return sum(part_sizes(self._directory).values())

    def _await_writing(self) -> None:
        if self._writing:
            records, written = self._writing
            wait([written])
            self._writing = None  # If it failed, the next flush tries its records again.
            self._index_new(records, written.result())
            for record in records:
                if self._unwritten[record.key] is record:
                    del self._unwritten[record.key]

    def begin_flush(self) -> None:
        """Have another thread write the new records, once it has written the last ones."""
        self._await_writing()
        records, thread = [*self._unwritten.values()], ThreadPoolExecutor(1)
        self._writing = records, thread.submit(write_part, self._directory, records)
        self.unwritten_bytes = 0
        thread.shutdown(wait=False)

    def flush(self) -> None:
        self._await_writing()
        if self._unwritten:
            records = [*self._unwritten.values()]
            self._index_new(records, write_part(self._directory, records))
            self._unwritten, self.unwritten_bytes = {}, 0

    def read(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """Return the encoded results of those keys that are stored."""
        found, by_part = {}, defaultdict(list)
        for key in keys:
            if record := self._unwritten.get(key):
                found[key] = record.value
            elif entry := self._index.get(key):
                by_part[entry.part].append(_Span(entry.start, entry.start + entry.length, key))
        for part, spans in by_part.items():
            spans.sort()
            first = 0
            for last, (_, end, _) in enumerate(spans):
                if (
                    last + 1 == len(spans)
                    or spans[last + 1].start > end + _SKIPPED_BYTES
                    or end - spans[first].start > self._read_at_once
                ):
                    found |= self._read_spans(self._parts[part], spans[first : last + 1])
                    first = last + 1
        return {key: value for key, value in found.items() if value}

    def _read_spans(self, part: str, spans: Sequence[_Span]) -> dict[bytes, bytes]:
        origin, length = spans[0].start, spans[-1].end - spans[0].start
        data = self._directory.read(part, origin, length) or b""
        if len(data) < length:
            raise UserError(f"{self._directory / part} changed during the run. Run it again.")
        return {key: data[start - origin : end - origin] for start, end, key in spans}

    def compact(self, allowed: int) -> None:
        """Merge the small parts, if there are more than `allowed`."""
        if len(self._small) > allowed:
            self._rewrite([*self._small], keep=lambda _: True)

    def prune(self, keep: Container[bytes]) -> None:
        """Remove every record whose key is not among those to `keep`."""
        self._rewrite([*part_sizes(self._directory)], keep.__contains__)
        self._open()

    def _rewrite(self, parts: Sequence[str], keep: Callable[[bytes], bool]) -> None:
        """Merge these parts. One is removed only once its records are safe in another."""
        self.flush()
        sources = []
        for part in parts:
            for key, seconds, value, _ in records_in(read_part(self._directory, part)):
                if keep(key):
                    self.add(Record(key, seconds, value))
            sources.append(part)
            # In memory, a small record takes several times its bytes.
            if (
                self.unwritten_bytes + 100 * len(self._unwritten) >= _PART_BYTES
                or part == parts[-1]
            ):
                self.flush()
                for source in sources:
                    self._small = [name for name in self._small if name != source]
                    self._directory.remove(source)
                sources = []
