"""Where each record of a store lies.

A dict alone would take a gigabyte for four million records. So only the recent ones are in a dict,
and the older ones are in sorted arrays.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np


class Entry(NamedTuple):
    part: int  # The number of the file.
    start: int  # Of the value's bytes there.
    length: int
    seconds: float  # What the step took.


RECENT_ENTRIES = 100_000
_ENTRY = np.dtype([("part", "u4"), ("start", "u8"), ("length", "u4"), ("seconds", "f8")])


class Index:
    def __init__(self) -> None:
        self._recent: dict[bytes, Entry] = {}
        self._found: dict[bytes, Entry | None] = {}  # What searches of the arrays have found.
        # The first and second halves of the older keys, sorted by the first, and their entries.
        self._older = (
            np.empty(0, np.uint64),
            np.empty(0, np.uint64),
            np.empty(0, _ENTRY),
        )

    def add(self, key: bytes, entry: Entry) -> None:
        self._recent[key] = entry
        if len(self._recent) >= RECENT_ENTRIES:
            self._merge()

    def get(self, key: bytes) -> Entry | None:
        """Return where a record lies, or None if there is none."""
        if (entry := self._recent.get(key) or self._found.get(key)) or key in self._found:
            return entry
        if len(self._older[0]):
            self.look_up([key])
        return self._found.get(key)

    def look_up(self, keys: Sequence[bytes]) -> None:
        """Search the arrays for many keys at once, so that `get` then answers quickly."""
        firsts, seconds, entries = self._older
        if len(self._found) >= 4 * RECENT_ENTRIES:
            self._found = dict(itertools.islice(self._found.items(), 2 * RECENT_ENTRIES, None))
        self._found |= dict.fromkeys(keys)  # Even now, so that `_merge` keeps these at hand.
        if not len(entries):
            return
        first, second = np.frombuffer(b"".join(keys), np.uint64).reshape(-1, 2).T
        positions = np.searchsorted(firsts, first).clip(max=len(firsts) - 1)
        while (
            twins := (firsts[positions] == first)
            & (seconds[positions] != second)
            & (positions + 1 < len(firsts))
        ).any():
            positions += twins
        present = (firsts[positions] == first) & (seconds[positions] == second)
        self._found.update(
            zip(
                itertools.compress(keys, present.tolist()),
                map(Entry._make, entries[positions[present]].tolist()),
                strict=True,
            )
        )

    def keys_with_values(self) -> Iterator[bytes]:
        """Return the keys of the records that hold a result, and not only its cost."""
        self._merge()
        firsts, seconds, entries = self._older
        halves = np.column_stack([firsts, seconds])[entries["length"] > 0]
        return map(bytes, halves.view("V16").ravel())

    def _merge(self) -> None:
        """Move the recent entries into the sorted arrays."""
        halves = np.frombuffer(b"".join(self._recent), np.uint64).reshape(-1, 2).T
        recent = (*halves, np.array([*self._recent.values()], _ENTRY))
        firsts, seconds, entries = (np.append(self._older[i], recent[i]) for i in range(3))
        order = np.argsort(firsts, kind="stable")
        repeated = (np.diff(firsts[order]) == 0) & (np.diff(seconds[order]) == 0)
        order = np.delete(order, np.flatnonzero(repeated))  # The later entry stays.
        self._older = (firsts[order], seconds[order], entries[order])
        # What was found stays true, unless it has just been added again.
        self._found |= {key: self._recent[key] for key in self._found.keys() & self._recent.keys()}
        self._recent = {}
