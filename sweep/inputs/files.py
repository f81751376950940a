"""Finding the file that a config names, and downloading it if need be."""

import hashlib
import os
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from sweep.config.config import FileSpec
from sweep.core.errors import UserError, suggestion
from sweep.core.redaction import without_credentials


def _sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        neighbours = [each.name for each in path.parent.glob("*") if each != path]
        hint = suggestion(path.name, neighbours, "A path is relative to the config file.")
        raise UserError(f"cannot read {path}: {error.strerror}. {hint}") from None


def _download(url: str, sha256: str, save_as: str | None) -> Path:
    """Return the file in the data folder, after downloading it if it is not there yet."""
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
    """Return the local file that `spec` names, and its SHA-256."""
    if spec.url is not None and spec.sha256 is not None:
        return _download(spec.url, spec.sha256, spec.save_as), spec.sha256
    path = config_folder / Path(spec.path or "").expanduser()
    found = _sha256(path)
    if spec.sha256 not in (None, found):
        raise UserError(f"{path} has sha256 {found}. Restore the file, or update `sha256`.")
    return path, found
