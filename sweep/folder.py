"""The layout of a results folder, and who may write to it."""

import io
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import msgpack

from sweep.errors import UserError
from sweep.storage import locks
from sweep.storage.checkpoints import Checkpoints
from sweep.storage.directory import UNFINISHED, Directory, Location
from sweep.storage.store import Store

FORMAT_VERSION = 1
_MANIFEST = "sweep.json"


class Manifest(TypedDict):
    format_version: int
    task: str
    tables: list[str]  # Every table that a run has written here and not yet removed.
    tables_current: bool  # False from the start of a run until it has written its tables.
    failed_cells: int
    cells: NotRequired[int]  # If more than the planned keys have, the run has not got that far.


class PlannedKeys(TypedDict):
    """A window of the last config that was run, for `status` and `prune` to use without it."""

    cells: list[list[bytes]]  # The steps that return each cell's rows.
    steps: list[bytes]
    parsed_files: list[bytes]


def read_json(directory: Directory, name: str) -> Any:
    data = directory.read(name)
    return data and json.loads(data)


def write_json(directory: Directory, name: str, value: Any) -> None:
    directory.write(name, f"{json.dumps(value, indent=2, default=str)}\n".encode())


class ResultsFolder:
    def __init__(self, location: Location) -> None:
        self.root = Directory.at(location)
        self._store = self.root / "store"
        self._parsed, self._checkpoints = self._store / "graphs", self._store / "checkpoints"
        self.pieces = self._store / "pieces"  # Of the tables of a run that has not ended.

    def __str__(self) -> str:
        return str(self.root)

    @property
    def name(self) -> str:
        return Path(self.root.path).resolve().name

    def manifest(self) -> Manifest:
        if (data := self.root.read(_MANIFEST)) is None:
            raise UserError(f"{self} is not a results folder: no {_MANIFEST}.")
        try:
            manifest = json.loads(data)
            version = int(manifest["format_version"])
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{self.root / _MANIFEST} is damaged, or is not ours.") from None
        if version > FORMAT_VERSION:
            raise UserError(
                f"{self} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade influence-sweep."
            )
        return manifest

    def update_manifest(self, **changes: Any) -> None:
        write_json(self.root, _MANIFEST, self.manifest() | changes)

    def check_usable(self) -> None:
        """Refuse a path that holds anything but results that this release can add to."""
        if (self.root / _MANIFEST).is_file():
            self.manifest()
        elif self.root.is_file() or any(
            not (name == locks.LOCK or name.endswith(UNFINISHED)) for name in self.root.sizes()
        ):
            raise UserError(f"{self} holds other files. Choose a new or empty folder with --out.")

    @contextmanager
    def writing(self) -> Iterator[locks.Check]:
        """Create the folder if need be, and keep other writers out."""
        self.check_usable()
        with locks.lock(self.root) as check:
            if not (self.root / _MANIFEST).is_file():
                empty = Manifest(
                    format_version=FORMAT_VERSION,
                    task="",
                    tables=[],
                    tables_current=False,
                    failed_cells=0,
                )
                write_json(self.root, _MANIFEST, empty)
            for directory in (self.root, self._store, self._parsed, self._checkpoints):
                directory.remove_drafts()
            yield check

    def open_store(self) -> Store:
        return Store(self._store)

    def open_parsed_files(self) -> Store:
        return Store(self._parsed)

    def open_checkpoints(self) -> Checkpoints:
        """Only for the writer."""
        return Checkpoints(self._checkpoints)

    def write_planned_keys(self, encoded: Iterable[bytes]) -> None:
        with self._store.replacing("plan") as file:
            for window in encoded:
                file.write(window)

    def planned_keys(self) -> Iterator[PlannedKeys]:
        try:
            windows = msgpack.Unpacker(
                io.BytesIO(self._store.read("plan") or b""), max_buffer_size=0
            )
            yield windows.unpack()
            yield from windows
        except (msgpack.UnpackException, ValueError):
            raise UserError(f"{self} has no record of its cells. Run its config.") from None
