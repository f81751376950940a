"""The actor that knows on which node each batch runs. Ray's public interface does not say."""


class Whereabouts:
    def __init__(self) -> None:
        self._latest: dict[str, tuple[bytes, str]] = {}  # By worker, so that it stays small.

    def note(self, worker: str, batch: bytes, node: str) -> None:
        self._latest[worker] = (batch, node)

    def nodes(self) -> dict[bytes, str]:
        """Return the node of each batch that a worker has started last, by the batch's name."""
        return dict(self._latest.values())
