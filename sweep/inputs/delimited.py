"""Splitting delimited text into cells."""

import codecs
import csv
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sweep.core.errors import UserError
from sweep.core.limits import check_memory
from sweep.inputs.cells import Table, TextRows
from sweep.inputs.contents import decode, read_bytes

# An id may start with # or %, so a comment needs a space, a second mark or a known word.
_COMMENT = r"^[#%]($|[\s#%]|MatrixMarket)"
_SAMPLE_LINES = 200
_HEAD_BYTES = 2**16
_MAX_COLUMNS = 20_000
_MEMORY_PER_CELL = 8


def _lines(text: str) -> tuple[pa.Array, list[str]]:
    """Return the lines that hold cells, and the first comments."""
    lines = pc.split_pattern(pa.array([text.replace("\r", "\n")], pa.large_string()), "\n").values
    is_comment = pc.match_substring_regex(lines, _COMMENT)
    is_blank = pc.equal(pc.utf8_trim(lines, ' \t,;"\x1a'), "")
    comments = lines.filter(is_comment)[:_SAMPLE_LINES].to_pylist()
    return lines.filter(pc.invert(pc.or_(is_comment, is_blank))), comments


def _delimiter(lines: pa.Array) -> str:
    """Return the mark that splits most lines. A space stands for any run of white space."""
    # Marks within quotes, or within the braces of NetworkX's edge data, split nothing.
    sample = [re.sub(r'"[^"]*"|\{[^{]*\}', "x", line) for line in lines[:_SAMPLE_LINES].to_pylist()]
    # A line of one cell, such as a node without neighbours, is no evidence.
    sample = [line for line in sample if re.search(r"[\t;,|]|\S +\S", line)]

    def splits_most(pattern: str) -> bool:
        matching = [line for line in sample if re.search(pattern, line)]
        return len(matching) > len(sample) / 2

    if splits_most(r"^ *\d+ +\d+(\s|$)"):  # Any comma belongs to a later column.
        return " "
    for mark in "\t;,":
        if splits_most(mark):
            return mark
    # Ids such as gi|123 have bars of their own, so white space comes first.
    return "|" if splits_most(r"\|") and not splits_most(r"[^\s|] +[^\s|]") else " "


def _split(lines: pa.Array, delimiter: str, path: Path) -> TextRows:
    """Split any lines, however ragged."""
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
    row_starts = cells.offsets.to_numpy()
    lengths = np.diff(row_starts)
    width = int(lengths.max())
    if width > _MAX_COLUMNS:
        raise UserError(f"{path} has a row of {width:,} cells, past the limit of {_MAX_COLUMNS:,}.")
    what = f"reading {len(lengths):,} rows of up to {width:,} cells from {path}"
    check_memory(len(lengths) * width * _MEMORY_PER_CELL, what, "Write it with an edge per row.")
    values = pc.utf8_trim_whitespace(cells.values)
    values = pc.if_else(pc.equal(values, ""), None, values)
    positions = (pa.array(row_starts[:-1] + i, mask=lengths <= i) for i in range(max(width, 1)))
    return TextRows([pa.chunked_array([values.take(each).cast(pa.string())]) for each in positions])


def _split_plain(data: bytes, start: int, delimiter: str) -> TextRows | None:
    """Split `data[start:]` ten times faster than `_split` does.

    Returns None unless it is ASCII rows of equal length, with nothing to trim or skip.
    """
    marks = set('#%"\0\x1a\v\f \t') - {delimiter}
    if any(data.find(mark.encode(), start) >= 0 for mark in marks):
        return None
    body = pa.py_buffer(data)[start:]
    if np.frombuffer(body, np.uint8).max() > 127:
        return None
    first_line = data[start : start + _HEAD_BYTES].split(b"\n")[0]
    names = [str(position) for position in range(1 + first_line.count(ord(delimiter)))]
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
    return None if any(column.null_count for column in table.columns) else TextRows(table.columns)


def _stacked(top: TextRows, bottom: TextRows) -> TextRows:
    width = max(len(top.columns), len(bottom.columns))
    chunks = ([*top.column(i).chunks, *bottom.column(i).chunks] for i in range(width))
    return TextRows([pa.chunked_array(each) for each in chunks])


def read_delimited(path: Path, encoding: str | None) -> Table:
    """Return the cells of a text file whose delimiter is white space, a tab, `,`, `;` or `|`."""
    data = read_bytes(path)
    if encoding:
        data = decode(data, path, encoding).encode()
    data = data.removeprefix(codecs.BOM_UTF8)
    # Comments, titles and headers are near the top. What follows them is often plain.
    head_end = data.find(b"\n", _HEAD_BYTES) + 1 or len(data)
    lines, comments = _lines(decode(data[:head_end], path))
    plain_rest = None
    if head_end < len(data):
        if len(lines) >= _SAMPLE_LINES:
            plain_rest = _split_plain(data, head_end, _delimiter(lines))
        if plain_rest is None:
            lines, comments = _lines(decode(data, path))
    if not len(lines):
        raise UserError(f"{path} has no rows.")
    delimiter = _delimiter(lines)
    rows = _split(lines, delimiter, path)
    return Table(
        str(path),
        rows if plain_rest is None else _stacked(rows, plain_rest),
        comments=comments,
        delimiter=delimiter,
        quotes_first_cells=lines[-1].as_py().startswith('"'),
    )
