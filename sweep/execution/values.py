"""The results that unfinished steps still need."""

from collections.abc import Iterable, Mapping
from typing import Any

from sweep.core import codec
from sweep.core.graph import Edges
from sweep.core.steps import Input, Source, Step
from sweep.execution.backend import Backend
from sweep.execution.batch import StillEncoded
from sweep.storage.store import MemoryStore

# Larger results go to the object store once, instead of travelling with each batch.
_INLINE_BYTES = 32_000
# The driver decodes those that are larger still, so that a node's workers share one copy.
_SHARED_BYTES = 4_000_000


def _to_hold(data: bytes, backend: Backend) -> Any:
    if backend.workers > 1 and codec.full_size(data) < _SHARED_BYTES:
        return StillEncoded(data)
    return codec.decode(data)


class Values:
    def __init__(self, store: MemoryStore, reusable: dict[bytes, Any] | None = None) -> None:
        """`reusable` has values of unstored steps from earlier, and gains those of this run."""
        self._store, self._reusable = store, reusable
        self._uses: dict[bytes, int] = {}
        self._encoded: dict[bytes, bytes] = {}
        self._handles: dict[bytes, Any] = dict(reusable or {})
        self.seconds_behind: dict[bytes, float] = {}  # On the longest path to each, in this run.

    def has(self, step: Step) -> bool:
        """Return whether a step's result is at hand, in the store or in the workers' memory."""
        if not step.kind.stored:
            return step.key in self._handles
        return self._store.size_of(step.key) > 0

    def lost_among(self, needs: Iterable[Source]) -> list[Step]:
        """Return those of the steps that are not stored whose results no worker holds."""
        return [
            need
            for need in needs
            if isinstance(need, Step) and not need.kind.stored and need.key not in self._handles
        ]

    def claim(self, step: Step) -> None:
        """Keep what `step` needs until it is released."""
        uses = self._uses
        for need in step.needs:
            uses[need.key] = uses.get(need.key, 0) + 1

    def release(self, step: Step) -> None:
        """Let go of what a finished step needed, where no other step needs it."""
        uses = self._uses
        for need in step.needs:
            uses[need.key] -= 1
            if not uses[need.key]:
                for kept in (uses, self._encoded, self._handles, self.seconds_behind):
                    kept.pop(need.key, None)

    def keep(self, step: Step, encoded: bytes, handle: Any, seconds_behind: float) -> None:
        """Keep a new result in memory, if an unfinished step needs it."""
        if step.key in self._uses:
            self.seconds_behind[step.key] = seconds_behind
            if step.kind.stored:
                self._encoded[step.key] = encoded
            else:
                self._handles[step.key] = handle
                if self._reusable is not None:
                    self._reusable[step.key] = handle

    def forget(self, handles: Mapping[bytes, Any]) -> list[bytes]:
        """Drop handles that may be lost, and return their keys. Any made anew since is kept."""
        lost = [key for key, handle in handles.items() if self._handles.get(key) is handle]
        for key in lost:
            del self._handles[key]
        return lost

    def for_batch(
        self, needs: Iterable[Source], backend: Backend
    ) -> tuple[dict[bytes, bytes], dict[bytes, Any]]:
        """Return the small values encoded, and handles on the others, each by key."""
        needs = [*needs]
        unread = [n.key for n in needs if n.key not in self._encoded and n.key not in self._handles]
        self._encoded |= self._store.read(unread)
        encoded, handles = {}, {}
        for need in needs:
            key = need.key
            if key not in self._handles:
                if isinstance(need, Input):
                    hold = backend.hold_graph if isinstance(need.value, Edges) else backend.hold
                    self._handles[key] = hold(need.value)
                elif codec.full_size(self._encoded[key]) > _INLINE_BYTES:
                    self._handles[key] = backend.hold(_to_hold(self._encoded.pop(key), backend))
                else:
                    encoded[key] = self._encoded[key]
                    continue
            handles[key] = self._handles[key]
        return encoded, handles
