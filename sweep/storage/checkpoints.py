"""The states of long steps that have paused. Each is dropped once a later one is on disk."""

from collections import Counter
from collections.abc import Iterable, Sequence

from sweep.storage.directory import Directory
from sweep.storage.parts import Record, part_sizes, read_part, records_in, write_part


class Checkpoints:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._latest: dict[bytes, tuple[float, str]] = {}  # Seconds spent so far, and the part.
        self._states_in_part = Counter(dict.fromkeys(part_sizes(directory), 0))
        for part in self._states_in_part:
            for key, seconds, _, _ in records_in(read_part(directory, part)):
                self._latest[key] = max((seconds, part), self._latest.get(key, (0.0, "")))
        self._states_in_part.update(part for _, part in self._latest.values())
        self.discard(())

    def __contains__(self, key: bytes) -> bool:
        return key in self._latest

    def keys(self) -> list[bytes]:
        return [*self._latest]

    def seconds_of(self, key: bytes) -> float:
        """Return the time that a step had taken when it last paused, or 0 if it never has."""
        return self._latest[key][0] if key in self._latest else 0.0

    def read(self, keys: Sequence[bytes]) -> list[bytes | None]:
        """Return the latest state of each of these steps, or None for one that has not paused."""
        parts = {self._latest[key][1] for key in keys if key in self._latest}
        states = {
            key: value
            for part in parts
            for key, _, value, _ in records_in(read_part(self._directory, part))
            if key in self._latest and self._latest[key][1] == part
        }
        return [states.get(key) for key in keys]

    def save(self, records: Sequence[Record]) -> None:
        """Write these states, which replace any earlier ones of the same steps."""
        part, _ = write_part(self._directory, records)
        self._states_in_part[part] += len(records)
        self.discard(record.key for record in records)
        self._latest |= {record.key: (record.seconds, part) for record in records}

    def discard(self, keys: Iterable[bytes]) -> None:
        """Forget the states of these steps, and remove the files that then hold none."""
        self._states_in_part.subtract(
            self._latest.pop(key)[1] for key in keys if key in self._latest
        )
        for part in [part for part, count in self._states_in_part.items() if not count]:
            self._directory.remove(part)
            del self._states_in_part[part]
