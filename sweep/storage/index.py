"""Where each record lies. A dict alone would take a gigabyte for four million."""

import struct
from bisect import bisect_right
from collections.abc import Iterator

import numpy as np

Entry = tuple[int, int, int, float]  # The part's number; the value's start and length; seconds.
RECENT_ENTRIES = 100_000
_HALVES = struct.Struct("QQ").unpack
_ENTRY = np.dtype("u4, u8, u4, f8")


class Index:
    def __init__(self) -> None:
        self._recent: dict[bytes, Entry] = {}
        self._found: dict[bytes, Entry] = {}  # A run asks for each key several times in a row.
        # The first and second halves of the older keys, sorted by the first, and their entries.
        self._older = (
            np.empty(0, np.uint64).data,
            np.empty(0, np.uint64).data,
            np.empty(0, _ENTRY),
        )

    def add(self, key: bytes, entry: Entry) -> None:
        self._recent[key] = entry
        if len(self._recent) >= RECENT_ENTRIES:
            self._merge()

    def get(self, key: bytes) -> Entry | None:
        firsts, seconds, entries = self._older
        if (entry := self._recent.get(key)) or not len(entries):
            return entry
        if entry := self._found.get(key):
            return entry
        first, second = _HALVES(key)
        position = bisect_right(firsts, first) - 1
        while position >= 0 and firsts[position] == first:
            if seconds[position] == second:
                if len(self._found) >= RECENT_ENTRIES:
                    self._found = {}
                entry = self._found[key] = entries.item(position)
                return entry
            position -= 1
        return None

    def keys_with_values(self) -> Iterator[bytes]:
        self._merge()
        firsts, seconds, entries = self._older
        halves = np.column_stack([firsts, seconds])[entries["f2"] > 0]
        return map(bytes, halves.view("V16").ravel())

    def _merge(self) -> None:
        halves = np.frombuffer(b"".join(self._recent), np.uint64).reshape(-1, 2).T
        recent = (*halves, np.array([*self._recent.values()], _ENTRY))
        firsts, seconds, entries = (np.append(self._older[i], recent[i]) for i in range(3))
        order = np.argsort(firsts, kind="stable")
        repeated = (np.diff(firsts[order]) == 0) & (np.diff(seconds[order]) == 0)
        order = np.delete(order, np.flatnonzero(repeated))  # The later entry stays.
        self._older = (firsts[order].data, seconds[order].data, entries[order])
        self._found, self._recent = {}, {}
