"""Finding the file that a config names, downloading it if need be, and opening typed tables."""

import hashlib
import os
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq

from sweep.config.config import FileSpec
from sweep.core.errors import UserError, suggestion
from sweep.core.redaction import without_credentials
from sweep.inputs.delimited import as_text, read_bytes


def _sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        neighbours = [each.name for each in path.parent.glob("*") if each != path]
        hint = suggestion(path.name, neighbours, "A path is relative to the config file.")
        raise UserError(f"cannot read {path}: {error.strerror}. {hint}") from None


def _download(url: str, sha256: str, save_as: str | None) -> Path:
    import pooch

    folder = Path(os.environ.get("SWEEP_DATA") or pooch.os_cache("influence-sweep")).expanduser()
    path = folder / (PurePosixPath(save_as or unquote(urlsplit(url).path)).name or sha256)
    if path.exists() and _sha256(path) != sha256:
        path = folder / f"{sha256[:12]}-{path.name}"  # The file of that name is someone else's.
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(url, f"sha256:{sha256}", fname=path.name, path=folder)
    except ValueError as error:
        problem = f"cannot use {url} ({error}). Check `url` and `sha256`."
    except OSError as error:
        problem = (
            f"cannot download {url} ({error}). Check `url`, or put the file at {path} yourself."
        )
    else:
        return path
    raise UserError(without_credentials(problem).replace(f"?{urlsplit(url).query}", ""))


def locate(spec: FileSpec, config_folder: Path) -> tuple[Path, str]:
    """The local file and its SHA-256."""
    if spec.url is not None and spec.sha256 is not None:
        return _download(spec.url, spec.sha256, spec.save_as), spec.sha256
    path = config_folder / Path(spec.path or "").expanduser()
    found = _sha256(path)
    if spec.sha256 not in (None, found):
        raise UserError(f"{path} has sha256 {found}. Restore the file, or update `sha256`.")
    return path, found


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_parquet(path: Path) -> pa.Table:
    try:
        return pq.ParquetFile(pa.BufferReader(read_bytes(path))).read()
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{path} is not a whole, valid Parquet file: {error}") from None


def table_of(frame: Any) -> pa.Table:
    """A DataFrame's columns, after its index if that has a name."""
    frame = frame.reset_index(drop=frame.index.names == [None])
    columns = [
        as_text(values.where(values.notna(), None)) if values.dtype == object else pa.array(values)
        for _, values in frame.items()
    ]
    return pa.table(columns, [*map(str, frame.columns)])
