"""The layout of a results folder, and who may write to it."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict

import filelock

from sweep import atomic, codec
from sweep.errors import UserError
from sweep.store import Store

FORMAT_VERSION = 1
_MANIFEST = "sweep.json"
_LOCK = ".sweep-lock"


class Manifest(TypedDict):
    format_version: int
    task: str
    tables: list[str]  # Every table that a run has written here and not yet removed.
    tables_current: bool  # False from the start of a run until it has written its tables.
    failed_cells: int


class PlannedKeys(TypedDict):
    """The last config that was run, for `status` and `prune` to use without its files."""

    cells: list[list[bytes]]  # The steps that return each cell's rows.
    steps: list[bytes]
    parsed_files: list[bytes]


class ResultsFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._store = path / "store"
        self._parsed = self._store / "graphs"
        self._lock = filelock.FileLock(path / _LOCK)

    def table_path(self, name: str) -> Path:
        return self.path / f"{name}.parquet"

    def __str__(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        return self.path.resolve().name

    def dataset(self, name: str) -> Any:
        import pyarrow.dataset

        return pyarrow.dataset.dataset(self.table_path(name))

    def read_table(self, name: str, where: Any = None) -> Any:
        return self.dataset(name).to_table(filter=where)

    def write_bytes(self, name: str, data: bytes) -> None:
        (self.path / name).parent.mkdir(exist_ok=True)
        atomic.write_bytes(self.path / name, data)

    def remove(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)

    def read_json(self, name: str) -> Any:
        path = self.path / name
        return json.loads(path.read_bytes()) if path.exists() else None

    def manifest(self) -> Manifest:
        try:
            manifest = json.loads((self.path / _MANIFEST).read_bytes())
            version = int(manifest["format_version"])
        except (FileNotFoundError, NotADirectoryError):
            raise UserError(f"{self.path} is not a results folder: no {_MANIFEST}.") from None
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{self.path / _MANIFEST} is damaged, or is not ours.") from None
        if version > FORMAT_VERSION:
            raise UserError(
                f"{self.path} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade influence-sweep."
            )
        return manifest

    def write_json(self, name: str, value: Any) -> None:
        atomic.write_bytes(
            self.path / name, f"{json.dumps(value, indent=2, default=str)}\n".encode()
        )

    def update_manifest(self, **changes: Any) -> None:
        self.write_json(_MANIFEST, self.manifest() | changes)

    def check_usable(self) -> None:
        """Refuse a path that holds anything but results that this release can add to."""
        if (self.path / _MANIFEST).exists():
            self.manifest()
        elif self.path.is_file() or any(
            not (entry.name == _LOCK or entry.name.endswith(atomic.UNFINISHED))
            for entry in self.path.glob("*")
        ):
            raise UserError(
                f"{self.path} holds other files. Choose a new or empty folder with --out."
            )

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Create the folder if need be, and keep other writers out. A dead one holds no lock."""
        self.check_usable()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise UserError(f"another run is writing to {self.path}. Wait for it.") from None
        try:
            if not (self.path / _MANIFEST).exists():
                empty = Manifest(
                    format_version=FORMAT_VERSION,
                    task="",
                    tables=[],
                    tables_current=False,
                    failed_cells=0,
                )
                self.write_json(_MANIFEST, empty)
            self._parsed.mkdir(parents=True, exist_ok=True)
            for folder in (self.path, self._store, self._parsed):
                for draft in folder.glob(f".*{atomic.UNFINISHED}"):
                    draft.unlink()
            yield
        finally:
            self._lock.release()

    def open_store(self) -> Store:
        return Store(self._store)

    def open_parsed_files(self) -> Store:
        return Store(self._parsed)

    def readable_tables(self) -> list[str]:
        manifest = self.manifest()
        names = [name for name in manifest["tables"] if self.table_path(name).exists()]
        if not names:
            raise UserError(f"{self.path} has no tables yet: a run writes them when it ends.")
        if not manifest["tables_current"]:
            print("The last run has not ended: these tables are an earlier run's.", file=sys.stderr)
        return names

    def write_planned_keys(self, keys: PlannedKeys) -> None:
        atomic.write_bytes(self._store / "plan", codec.encode(keys))

    def planned_keys(self) -> PlannedKeys:
        try:
            return codec.decode((self._store / "plan").read_bytes())
        except (FileNotFoundError, ValueError):
            raise UserError(f"{self.path} has no record of its cells. Run its config.") from None
