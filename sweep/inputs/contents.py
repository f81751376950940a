"""The bytes and the text of a file, unpacked if it is compressed."""

import unicodedata
import zipfile
import zlib
from pathlib import Path, PurePosixPath

import pyarrow as pa

from sweep.core.errors import UserError, examples
from sweep.core.limits import check_memory

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_MEMORY_PER_FILE_BYTE = 6
_PROBED_BYTES, _PROBE_CHUNK_BYTES = 2**26, 2**24
# A zip file with a password or an unknown compression raises RuntimeError.
_UNPACKING_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)

_UNPACK = "Unpack it, and name the file inside."
_FROM_PYTHON = "Load it in Python, and give the graph or the DataFrame to `sweep.read_graph`."
_FROM_GEPHI = "Open it in Gephi, and export it as GEXF."
# For each group of endings: what such a file is, and how to get one that can be read.
_UNREAD_FORMATS = {
    (".tar", ".tgz", ".7z", ".rar", ".xz"): ("an archive", _UNPACK),
    (".rds", ".rda", ".rdata"): (
        "R data",
        'In R, save a table with write.csv, or a graph with igraph::write_graph(g, "g.graphml", '
        '"graphml").',
    ),
    (".sav", ".sas7bdat"): ("SPSS or SAS data", "Export it as CSV or as a Stata file."),
    (".pkl", ".pickle", ".gpickle"): ("a Python pickle, which can run code", _FROM_PYTHON),
    (".h5", ".hdf5", ".feather"): ("HDF5 or Feather data", _FROM_PYTHON),
    (".gephi",): ("a Gephi project", _FROM_GEPHI),
    (".dot", ".gv"): ("a Graphviz drawing", _FROM_GEPHI),
    (".gdf", ".vna", ".tgf"): ("a GUESS, Netdraw or Trivial Graph Format file", _FROM_GEPHI),
    (".cys", ".xgmml", ".sif"): ("a Cytoscape file", "In Cytoscape, export it as GraphML."),
    (".##h", ".##d"): ("a UCINET data set", "In UCINET, export it as DL."),
}


def _check_unpacked_size(path: Path, size: float) -> None:
    fix = "Use a smaller file or a larger machine."
    check_memory(size * _MEMORY_PER_FILE_BYTE, f"reading {path}", fix)


def _estimate_unpacked_size(path: Path, compression: str) -> float:
    """A compressed stream does not say how much it holds, so judge that from its beginning."""
    unpacked = 0
    with pa.OSFile(str(path)) as file, pa.CompressedInputStream(file, compression) as stream:
        while unpacked < _PROBED_BYTES and (chunk := stream.read(_PROBE_CHUNK_BYTES)):
            unpacked += len(chunk)
        return unpacked * path.stat().st_size / max(file.tell(), 1)


def check_archive_size(path: Path, data: bytes) -> None:
    """Refuse a workbook or a NumPy archive, which are zip files, if it unpacks to too much."""
    if data.startswith(b"PK"):
        try:
            with zipfile.ZipFile(pa.BufferReader(data)) as archive:
                _check_unpacked_size(path, sum(each.file_size for each in archive.infolist()))
        except (*_UNPACKING_ERRORS, ValueError) as error:
            raise UserError(f"cannot read {path}: {error}. It may be cut short.") from None


def _only_file(archive: zipfile.ZipFile, path: Path) -> zipfile.ZipInfo:
    """Return the archive's one file, apart from any README and what macOS adds."""
    files = [
        each
        for each in archive.infolist()
        if not each.is_dir()
        and not PurePosixPath(each.filename).name.lower().startswith((".", "readme"))
    ]
    if len(files) != 1:
        names = examples(each.filename for each in files)
        raise UserError(
            f"{path} is a zip archive of {len(files):,} files [{names}]. "
            "Unpack it, and name the one to read."
        )
    return files[0]


def suffix_of(path: Path) -> str:
    """Return the ending, in lower case, that the file would have once unpacked."""
    name = Path(path.name.lower())
    if name.suffix == ".zip":
        try:
            with zipfile.ZipFile(path) as archive:
                return PurePosixPath(_only_file(archive, path).filename.lower()).suffix
        except _UNPACKING_ERRORS as error:
            raise UserError(f"cannot read {path}: {error}.") from None
    return Path(name.stem).suffix if name.suffix in _COMPRESSIONS else name.suffix


def refuse_unread_format(path: Path) -> None:
    """Name a format that is known but not read, and say how to convert it."""
    suffix = suffix_of(path)
    for suffixes, (what, advice) in _UNREAD_FORMATS.items():
        if suffix in suffixes:
            raise UserError(f"{path} is {what}, and is not read. {advice}")


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    """Return the file's unpacked content, or only its first `limit` bytes."""
    compression = _COMPRESSIONS.get(path.suffix.lower())
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                file = _only_file(archive, path)
                _check_unpacked_size(path, file.file_size)
                with archive.open(file) as packed:
                    return packed.read(limit or file.file_size)
        if limit is None:
            _check_unpacked_size(path, path.stat().st_size)
            if compression:
                _check_unpacked_size(path, _estimate_unpacked_size(path, compression))
        with pa.input_stream(path, compression=compression) as stream:
            return stream.read(limit)
    except _UNPACKING_ERRORS as error:
        raise UserError(f"cannot read {path}: {error}.") from None


def decode(data: bytes, path: Path, encoding: str | None = None) -> str:
    """Return the text of `data`, with each accented letter written in one way."""
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeError:
        text = None
    if text is None or "\0" in text:
        raise UserError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding: "
            '`encoding = "cp1252"` for most older files from Western Europe and the Americas, or '
            '`encoding = "utf-16"` for the UTF-16 that Excel calls Unicode text.'
        )
    return unicodedata.normalize("NFC", text.removeprefix("\N{BYTE ORDER MARK}"))


def read_text(path: Path, encoding: str | None) -> str:
    """Return the whole text of a file."""
    return decode(read_bytes(path), path, encoding)
