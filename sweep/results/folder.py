"""The layout of a results folder, and who may write to it."""

import hashlib
import io
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import msgpack

from sweep.core.errors import UserError
from sweep.storage import locks
from sweep.storage.checkpoints import Checkpoints
from sweep.storage.directory import UNFINISHED, Directory, Location
from sweep.storage.parts import part_sizes
from sweep.storage.store import Store
from sweep.user.dependencies import Ledger

FORMAT_VERSION = 1
_MANIFEST = "sweep.json"
REPORT, FIGURE_LIST = "report.html", ".written.json"
PROVENANCE, PROVENANCE_OF_PIECES = "provenance.json", ".provenance.json"
_HASHED_BYTES = 2**24
_DEPENDENCIES = "dependencies.json"
# The keys of the last run and, until that has written its tables, of the run before it.
_PLAN, _PLAN_OF_TABLES = "plan", "plan-of-tables"
_FINISHED = "finished.json"
_IN_STORE = {_FINISHED, "graphs", "checkpoints", "pieces", _DEPENDENCIES, _PLAN, _PLAN_OF_TABLES}


class Study(TypedDict):
    """Which study a folder holds."""

    task: str
    config: str | None  # The absolute path of its file, or None for a dict.
    config_from_folder: str | None  # The same from the results folder, in case both have moved.
    graph_names: list[str]
    graph_digests: list[str]  # Of the graphs' edges, and of the paths that they came from.
    was_overridden: bool  # Whether the last run had `--set`.


class Manifest(TypedDict):
    """The content of sweep.json."""

    format_version: int
    task: str
    tables: list[str]  # Every table that a run has written here and not yet removed.
    tables_current: bool  # False from the start of a run until it has written its tables.
    failed_cells: int
    cells: NotRequired[int]  # If more than the planned keys have, the run has not got that far.
    study: NotRequired[Study]
    libraries: NotRequired[dict[str, str]]  # Those that computed the tables.


class PlannedKeys(TypedDict):
    """The step keys of one window of the last run, by which `status` and `prune` know its work."""

    cells: list[list[bytes]]  # The steps that return each cell's rows.
    steps: list[bytes]
    parsed_files: list[bytes]


def read_json(directory: Directory, name: str) -> Any:
    """Return None for a file that is absent or damaged."""
    try:
        return json.loads(directory.read(name) or b"")
    except ValueError:
        return None


def write_json(directory: Directory, name: str, value: Any) -> None:
    directory.write(name, f"{json.dumps(value, indent=2, default=str)}\n".encode())


class ResultsFolder:
    def __init__(self, location: Location) -> None:
        self.root = Directory.at(location)
        self._store = self.root / "store"
        self._parsed, self._checkpoints = self._store / "graphs", self._store / "checkpoints"
        self.pieces = self._store / "pieces"  # Of the tables of a run that has not ended.
        self.figures = self.root / "figures"

    def __str__(self) -> str:
        return str(self.root)

    @property
    def name(self) -> str:
        return Path(self.root.path).resolve().name

    def manifest(self) -> Manifest:
        """Return the content of sweep.json, or raise UserError if it cannot be read."""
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

    def has_manifest(self) -> bool:
        return bool(self.root.read(_MANIFEST))

    def _holds_other_files(self) -> bool:
        """A run leaves part of a store behind if its folder is deleted while it writes."""
        names = {name for name in self.root.sizes() if not name.endswith(UNFINISHED)}
        if _MANIFEST in names:  # It is empty: writing it was cut short.
            return False
        if names - {locks.LOCK, "store"} or self._store.is_file():
            return True
        stored = self._store.sizes().keys() - _IN_STORE
        return not all(name.endswith((".part", UNFINISHED)) for name in stored)

    def check_usable(self) -> None:
        """Refuse a path that holds anything but results that this release can add to."""
        if self.has_manifest():
            self.manifest()
        elif self.root.is_file() or self._holds_other_files():
            raise UserError(f"{self} holds other files. Choose a new or empty folder with --out.")

    @contextmanager
    def writing(self) -> Iterator[locks.Check]:
        """Create the folder if need be, and keep other writers out."""
        self.check_usable()
        with locks.lock(self.root) as check:
            if not self.has_manifest():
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

    def remove_report(self) -> None:
        for name in read_json(self.figures, FIGURE_LIST) or ():
            self.figures.remove(Path(name).name)
        self.root.remove(REPORT)

    def open_store(self) -> Store:
        return Store(self._store)

    def open_parsed_files(self) -> Store:
        return Store(self._parsed)

    def open_ledger(self) -> Ledger:
        save = partial(write_json, self._store, _DEPENDENCIES)
        return Ledger(read_json(self._store, _DEPENDENCIES), save)

    def open_checkpoints(self) -> Checkpoints:
        """Return the states of paused steps. This tidies their files, so only the writer may call
        it.
        """
        return Checkpoints(self._checkpoints)

    def digest(self) -> str:
        """Return a hash of the tables and their records, and of the names of the stored parts."""
        digest = hashlib.sha256(json.dumps(part_sizes(self._store)).encode())
        tables = [f"{name}.parquet" for name in self.manifest()["tables"]]
        for path in [_MANIFEST, PROVENANCE, f"store/{_PLAN}", *tables]:
            start = 0
            while data := self.root.read(path, start, _HASHED_BYTES):
                digest.update(data)
                start += len(data)
            digest.update(b"%d" % start)
        return digest.hexdigest()

    def read_finished(self) -> Any:
        return read_json(self._store, _FINISHED)

    def write_finished(self, record: Any) -> None:
        write_json(self._store, _FINISHED, record)

    def write_planned_keys(self, encoded: Iterable[bytes]) -> None:
        with self._store.replacing(_PLAN) as file:
            for window in encoded:
                file.write(window)

    def remember_plan_of_tables(self) -> None:
        """Keep the keys behind the current tables, before a new run replaces the planned keys."""
        if self.manifest()["tables_current"] and (self._store / _PLAN).is_file():
            self._store.copy(_PLAN, self._store, _PLAN_OF_TABLES)

    def forget_plan_of_tables(self) -> None:
        self._store.remove(_PLAN_OF_TABLES)

    def keys_of_tables(self) -> list[PlannedKeys]:
        """Return the keys of the run that wrote the Parquet files, or none if they are lost."""
        try:
            return [*self._keys_in(_PLAN if self.manifest()["tables_current"] else _PLAN_OF_TABLES)]
        except UserError:
            return []

    def planned_keys(self) -> Iterator[PlannedKeys]:
        """Yield the keys of the last run, a window at a time."""
        return self._keys_in(_PLAN)

    def _keys_in(self, name: str) -> Iterator[PlannedKeys]:
        try:
            windows = msgpack.Unpacker(io.BytesIO(self._store.read(name) or b""), max_buffer_size=0)
            yield windows.unpack()
            yield from windows
        except (msgpack.UnpackException, ValueError):
            raise UserError(f"{self} has no record of its cells. Run its config.") from None
