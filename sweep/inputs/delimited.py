"""Delimited text as rows of text cells. Nothing is read as a number, so "007" stays "007"."""

import csv
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweep.errors import UserError

# An id may start with # or %, so a comment needs a space or a second mark.
_COMMENT = r"^[#%]($|[\s#%])"
_SAMPLE_LINES = 200


@dataclass(frozen=True)
class TextRows:
    """The rows of a file that are neither blank nor comments. They may differ in length."""

    cells: pa.Array  # Of lists.
    comments: list[str]

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: slice) -> "TextRows":
        return TextRows(self.cells[rows], self.comments)

    def row(self, index: int) -> list[str]:
        return [cell.strip() for cell in self.cells[index].as_py()]

    def column(self, index: int) -> pa.Array:
        """Null where a row's cell is empty or missing."""
        offsets = self.cells.offsets.to_numpy()
        positions = pa.array(offsets[:-1] + index, mask=np.diff(offsets) <= index)
        values = pc.utf8_trim_whitespace(self.cells.values.take(positions))
        return pc.if_else(pc.equal(values, ""), None, values).cast(pa.string())


def _delimiter(sample: list[str]) -> str:
    """The one that splits most of the lines. A space stands for any run of white space."""

    def splits_most(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in sample) > len(sample)

    sample = [re.sub(r'"[^"]*"', "", line) for line in sample]
    if splits_most(r"^ *\d+ +\d+(\s|$)"):  # Any comma belongs to a later column.
        return " "
    return next((mark for mark in "\t;," if splits_most(mark)), " ")


def read_text(path: Path) -> str:
    try:
        with pa.input_stream(path, compression="detect") as stream:
            text = unicodedata.normalize("NFC", stream.read().decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from None
    except OSError as error:
        raise UserError(f"cannot read {path}: {error}.") from None
    if "\0" in text:
        raise UserError(f"{path} has zero bytes, so it is not plain text. Save it as CSV in UTF-8.")
    return text


def read_rows(path: Path) -> TextRows:
    text = read_text(path)
    lines = pc.split_pattern(pa.array([text.replace("\r", "\n")], pa.large_string()), "\n").values
    is_comment = pc.match_substring_regex(lines, _COMMENT)
    is_blank = pc.equal(pc.utf8_trim(lines, ' \t,;"\x1a'), "")
    comments = lines.filter(is_comment)[:_SAMPLE_LINES].to_pylist()
    lines = lines.filter(pc.invert(pc.or_(is_comment, is_blank)))
    if not len(lines):
        raise UserError(f"{path} has no rows.")

    delimiter = _delimiter(lines[:_SAMPLE_LINES].to_pylist())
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
    return TextRows(cells, comments)
