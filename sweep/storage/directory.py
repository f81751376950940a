"""A folder on a disk or in S3, whose files are whole or absent whenever the process dies."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from pyarrow import fs

from sweep.core.errors import UserError

UNFINISHED = ".sweep-unfinished"
Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Directory:
    system: Any
    path: str
    shown: str  # For messages, so without any password.

    @classmethod
    def at(cls, location: Location) -> Self:
        """Return the directory at a local path, or at s3://bucket/prefix."""
        text = os.fspath(location)
        if not re.match(r"\w+://", text):
            return cls(fs.LocalFileSystem(), str(Path(text).absolute()), str(Path(text)))
        shown = re.sub(r"//.*@", "//", text.partition("?")[0]).rstrip("/")
        if not text.startswith("s3://"):
            raise UserError(f"{shown}: results go to a folder, or to s3://bucket/prefix.")
        try:
            system, path = fs.FileSystem.from_uri(text)
        except (pa.ArrowException, OSError) as error:
            raise UserError(f"cannot use {shown}: {str(error).replace(text, shown)}") from None
        return cls(system, path.rstrip("/"), shown)

    @property
    def is_local(self) -> bool:
        return isinstance(self.system, fs.LocalFileSystem)

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=f"{self.path}/{name}", shown=f"{self.shown}/{name}")

    def __str__(self) -> str:
        return self.shown

    def is_file(self) -> bool:
        return bool(self.system.get_file_info(self.path).is_file)

    def sizes(self) -> dict[str, int]:
        """Return the size of each entry by name. A folder that does not exist has none."""
        entries = self.system.get_file_info(fs.FileSelector(self.path, allow_not_found=True))
        return dict(sorted((entry.base_name, entry.size or 0) for entry in entries))

    def open(self, name: str) -> Any:
        return self.system.open_input_file(f"{self.path}/{name}")

    def read(self, name: str, start: int = 0, length: int | None = None) -> bytes | None:
        """Return a file's bytes, or `length` of them from `start`. None if the file is absent."""
        try:
            with self.open(name) as file:
                return file.read() if length is None else file.read_at(length, start)
        except (FileNotFoundError, NotADirectoryError):
            return None

    @contextlib.contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(
                f"cannot write to {self}: {error.strerror or error}. What is stored is intact: "
                "fix that, and run the same command again."
            ) from None

    @contextlib.contextmanager
    def replacing(self, name: str) -> Iterator[Any]:
        """Yield a draft to write to. It takes the file's place only if no error is raised."""
        draft = f".{name}{UNFINISHED}"
        with self._explaining_errors():
            try:
                if self.is_local:
                    Path(self.path).mkdir(parents=True, exist_ok=True)
                    with Path(self.path, draft).open("wb") as file:
                        yield file
                        file.flush()
                        os.fsync(file.fileno())
                else:
                    with self.system.open_output_stream(f"{self.path}/{draft}", None) as file:
                        yield file
                self.move(draft, self, name)
            except BaseException:
                self.remove(draft)
                raise

    def write(self, name: str, *chunks: bytes) -> None:
        with self.replacing(name) as file:
            file.writelines(chunks)

    def write_checked(self, name: str, *chunks: bytes) -> None:
        """Write a file whose readers notice if it is incomplete, which spares S3 a draft.

        Other files need one there too: pyarrow commits an empty object when a signal arrives
        between opening it and writing to it.
        """
        if self.is_local:
            return self.write(name, *chunks)
        path = f"{self.path}/{name}"
        with self._explaining_errors(), self.system.open_output_stream(path, None) as file:
            file.writelines(chunks)

    def copy(self, name: str, other: "Directory", new_name: str) -> None:
        with self.open(name) as source, other.replacing(new_name) as file:
            shutil.copyfileobj(source, file, 2**24)

    def move(self, name: str, other: "Directory", new_name: str) -> None:
        self.system.move(f"{self.path}/{name}", f"{other.path}/{new_name}")

    def remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self.system.delete_file(f"{self.path}/{name}")

    def remove_drafts(self) -> None:
        """Remove the drafts that a process left behind when it died."""
        for name in self.sizes():
            if name.endswith(UNFINISHED):
                self.remove(name)
