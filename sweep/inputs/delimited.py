"""Tables as cells of text. Nothing is read as a number, so "007" stays "007"."""

import codecs
import csv
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sweep.core.errors import UserError
from sweep.core.limits import check_memory

# An id may start with # or %, so a comment needs a space, a second mark or a known word.
_COMMENT = r"^[#%]($|[\s#%]|MatrixMarket)"
_SAMPLE_LINES = 200
_HEAD_BYTES = 2**16
_MAX_COLUMNS = 20_000
_BYTES_PER_FILE_BYTE = 6  # In memory, while a file is parsed.
_PROBED_BYTES = 2**26
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}


@dataclass(frozen=True)
class TextRows:
    """The rows of a file that are neither blank nor comments. An empty cell is null."""

    columns: Sequence[pa.ChunkedArray]
    comments: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, rows: slice) -> "TextRows":
        return TextRows([column[rows] for column in self.columns], self.comments)

    def row(self, index: int) -> list[str]:
        """Up to its last filled cell."""
        cells = [column[index].as_py() or "" for column in self.columns]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def column(self, index: int) -> pa.ChunkedArray:
        if index < len(self.columns):
            return self.columns[index]
        return pa.chunked_array([pa.nulls(len(self), pa.string())])


def as_text(values: Iterable[object]) -> pa.Array:
    """Python values as a file would have them: 3.0 is "3", and None, NaN and "" are null."""

    def text(value: object) -> str | None:
        if isinstance(value, float):
            return None if math.isnan(value) else str(value).removesuffix(".0")
        return None if value is None else unicodedata.normalize("NFC", str(value).strip()) or None

    return pa.array(map(text, values), pa.string())


def column_as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_integer(column.type):
        return column.cast(pa.string())
    return pa.chunked_array([as_text(column.to_pylist())])


def _refuse_if_too_large(path: Path) -> None:
    """A compressed file does not say how much it holds. So that is judged from its beginning."""
    size, unpacked = path.stat().st_size, 0
    what, fix = f"reading {path}", "Use a smaller file or a larger machine."
    check_memory(size * _BYTES_PER_FILE_BYTE, what, fix)
    if not (compression := _COMPRESSIONS.get(path.suffix)):
        return
    with pa.OSFile(str(path)) as file, pa.CompressedInputStream(file, compression) as stream:
        while unpacked < _PROBED_BYTES and len(chunk := stream.read(2**24)) == 2**24:
            unpacked += len(chunk)
        check_memory(unpacked * size / max(file.tell(), 1) * _BYTES_PER_FILE_BYTE, what, fix)


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    """Decompressed, if the name ends in .gz or the like."""
    try:
        if limit is None:
            _refuse_if_too_large(path)
        with pa.input_stream(path, compression="detect") as stream:
            return stream.read(limit)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error}.") from None


def decode(data: bytes, path: Path) -> str:
    try:
        text = unicodedata.normalize("NFC", data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if "\0" in text:
        raise UserError(f"{path} has zero bytes, so it is not plain text. Save it as UTF-8.")
    return text


def _lines(text: str) -> tuple[pa.Array, list[str]]:
    """The lines that hold cells, and the first comments."""
    lines = pc.split_pattern(pa.array([text.replace("\r", "\n")], pa.large_string()), "\n").values
    is_comment = pc.match_substring_regex(lines, _COMMENT)
    is_blank = pc.equal(pc.utf8_trim(lines, ' \t,;"\x1a'), "")
    comments = lines.filter(is_comment)[:_SAMPLE_LINES].to_pylist()
    return lines.filter(pc.invert(pc.or_(is_comment, is_blank))), comments


def _delimiter(sample: list[str]) -> str:
    """The one that splits most of the lines. A space stands for any run of white space."""

    def splits_most(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in sample) > len(sample)

    sample = [re.sub(r'"[^"]*"', "", line) for line in sample]
    if splits_most(r"^ *\d+ +\d+(\s|$)"):  # Any comma belongs to a later column.
        return " "
    return next((mark for mark in "\t;," if splits_most(mark)), " ")


def _split(lines: pa.Array, delimiter: str, path: Path) -> list[pa.ChunkedArray]:
    """Any rows, however ragged."""
    if pc.any(pc.match_substring(lines, '"')).as_py():
        ended = (f"{line.rstrip()}\n" for line in lines.to_pylist())
        reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells = pa.array(list(reader), pa.list_(pa.string()))
        except csv.Error as error:
            raise UserError(f"{path}: {error}. Look for a quote that is not closed.") from None
    elif delimiter == " ":
        cells = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
    else:
        cells = pc.split_pattern(lines, delimiter)
    offsets = cells.offsets.to_numpy()
    lengths = np.diff(offsets)
    if lengths.max() > _MAX_COLUMNS:
        raise UserError(f"{path} has a row of {lengths.max():,} cells, so it is not a table.")
    values = pc.utf8_trim_whitespace(cells.values)
    values = pc.if_else(pc.equal(values, ""), None, values)
    positions = (pa.array(offsets[:-1] + i, mask=lengths <= i) for i in range(lengths.max()))
    return [pa.chunked_array([values.take(each).cast(pa.string())]) for each in positions]


def _split_plain(data: bytes, start: int, delimiter: str) -> list[pa.ChunkedArray] | None:
    """Ten times faster than `_split`, for rows of equal length with nothing to trim or skip."""
    marks = set('#%"\0\x1a\v\f \t') - {delimiter}
    if any(data.find(mark.encode(), start) >= 0 for mark in marks):
        return None
    body = pa.py_buffer(data)[start:]
    if np.frombuffer(body, np.uint8).max() > 127:
        return None
    names = [
        str(i)
        for i in range(1 + data[start : start + _HEAD_BYTES].split(b"\n")[0].count(ord(delimiter)))
    ]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=delimiter),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return None if any(column.null_count for column in table.columns) else table.columns


def read_rows(path: Path) -> TextRows:
    data = read_bytes(path).removeprefix(codecs.BOM_UTF8)
    cut = data.find(b"\n", _HEAD_BYTES) + 1 or len(data)
    lines, comments = _lines(decode(data[:cut], path))
    if cut < len(data) and len(lines) >= _SAMPLE_LINES:
        delimiter = _delimiter(lines[:_SAMPLE_LINES].to_pylist())
        if plain := _split_plain(data, cut, delimiter):
            head, body = TextRows(_split(lines, delimiter, path)), TextRows(plain)
            width = max(len(head.columns), len(plain))
            chunks = ([*head.column(i).chunks, *body.column(i).chunks] for i in range(width))
            return TextRows([*map(pa.chunked_array, chunks)], comments)
    if cut < len(data):
        lines, comments = _lines(decode(data, path))
    if not len(lines):
        raise UserError(f"{path} has no rows.")
    return TextRows(_split(lines, _delimiter(lines[:_SAMPLE_LINES].to_pylist()), path), comments)
