"""Where each record lies. A dict alone would take a gigabyte for four million."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

Entry = tuple[int, int, int, float]  # The part's number; the value's start and length; seconds.
RECENT_ENTRIES = 100_000
_ENTRY = np.dtype("u4, u8, u4, f8")


class Index:
    def __init__(self) -> None:
        self._recent: dict[bytes, Entry] = {}
        self._found: dict[bytes, Entry | None] = {}  # What the older ones have for some keys.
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
        if (entry := self._recent.get(key) or self._found.get(key)) or key in self._found:
            return entry
        if len(self._older[0]):
            self.look_up([key])
        return self._found.get(key)

    def look_up(self, keys: Sequence[bytes]) -> None:
        """Find many at once, so that `get` answers quickly."""
        firsts, seconds, entries = self._older
        if not len(entries):
            return
        if len(self._found) >= 4 * RECENT_ENTRIES:
            self._found = dict(itertools.islice(self._found.items(), 2 * RECENT_ENTRIES, None))
        first, second = np.frombuffer(b"".join(keys), np.uint64).reshape(-1, 2).T
        positions = np.searchsorted(firsts, first).clip(max=len(firsts) - 1)
        while (
            twins := (firsts[positions] == first)
            & (seconds[positions] != second)
            & (positions + 1 < len(firsts))
        ).any():
            positions += twins
        present = (firsts[positions] == first) & (seconds[positions] == second)
        self._found |= dict.fromkeys(keys)
        self._found.update(
            zip(
                itertools.compress(keys, present.tolist()),
                entries[positions[present]].tolist(),
                strict=True,
            )
        )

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
        self._older = (firsts[order], seconds[order], entries[order])
        # What was found stays true, unless it has just been added again.
        self._found |= {key: self._recent[key] for key in self._found.keys() & self._recent.keys()}
        self._recent = {}
