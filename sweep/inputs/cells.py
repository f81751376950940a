"""Tables as cells of text. Nothing is read as a number, so the id "007" stays "007"."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from sweep.networks.numbers import is_number

# What R, pandas, Stata, Excel, databases and people write where there is no value.
MISSING_MARKS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", ".")
# How many rows, at most, a title and a header may take.
TOP_ROWS = 10
_LARGEST_EXACT_FLOAT = 2**53


@dataclass(frozen=True)
class TextRows:
    """Rows of cells, held by column. An empty cell is null, as is one past the end of its row."""

    columns: Sequence[pa.ChunkedArray]

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, rows: slice) -> "TextRows":
        return TextRows([column[rows] for column in self.columns])

    @property
    def width(self) -> int:
        """The number of columns, up to the last one that has a value."""
        width = len(self.columns)
        while width and self.columns[width - 1].null_count == len(self):
            width -= 1
        return width

    def row(self, index: int) -> list[str]:
        """Return a row up to its last filled cell, with "" for the empty cells before that."""
        cells = [column[index].as_py() or "" for column in self.columns]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def column(self, index: int) -> pa.ChunkedArray:
        """Return a column. Those past the last one are empty."""
        if index < len(self.columns):
            return self.columns[index]
        return pa.chunked_array([pa.nulls(len(self), pa.string())])

    def cells(self) -> pa.ChunkedArray:
        """Return all cells, one column after another."""
        chunks = [chunk for column in self.columns for chunk in column.chunks]
        return pa.chunked_array(chunks, pa.string())

    def where(self, kept: pa.Array | pa.ChunkedArray) -> "TextRows":
        """Return the rows for which `kept` is true."""
        return TextRows([column.filter(kept) for column in self.columns])

    def without_titles(self) -> "TextRows":
        """Return the rows below any titles, which are rows at the top with one cell of words."""
        for index in range(min(len(self), TOP_ROWS)):
            filled = [cell for cell in self.row(index) if cell]
            if len(filled) > 1 or any(map(is_number, filled)):
                return self[index:]
        return self


@dataclass(frozen=True)
class Table:
    """The rows of a file or a DataFrame that are neither blank nor comments, header included."""

    owner: str  # What messages call it.
    rows: TextRows
    has_header: bool | None = None  # None if neither the format nor the config says.
    comments: Sequence[str] = ()
    delimiter: str | None = None
    quotes_first_cells: bool = False  # R does this to its row names.
    has_default_names: bool = False  # The header is only pandas' numbering of the columns.


def as_text(values: Iterable[object]) -> pa.Array:
    """Return Python values as a file would have them: 3.0 is "3"; None, NaN and "" are null."""

    def text(value: object) -> str | None:
        if value is None:
            return None
        if isinstance(value, float):
            return None if math.isnan(value) else str(value).removesuffix(".0")
        return unicodedata.normalize("NFC", str(value).strip()) or None

    return pa.array(map(text, values), pa.string())


def column_as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return a typed column as `as_text` would, without a Python object for each cell."""
    if isinstance(column.type, pa.BaseExtensionType) or column.type == pa.float16():
        return pa.chunked_array([as_text(column.to_pylist())])  # Arrow computes little on these.
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
        is_exact = pc.less_equal(pc.abs(column), float(_LARGEST_EXACT_FLOAT))
        if pc.all(pc.and_(is_exact, pc.equal(column, pc.floor(column)))).as_py():
            column = column.cast(pa.int64())  # Or a long id would be written with an exponent.
        return column.cast(pa.string())
    if pa.types.is_integer(column.type):
        return column.cast(pa.string())
    if pa.types.is_dictionary(column.type):
        return column_as_text(column.cast(column.type.value_type))
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return pa.chunked_array([as_text(column.to_pylist())])
    encoded = column.combine_chunks().dictionary_encode()
    return pa.chunked_array([as_text(encoded.dictionary.to_pylist()).take(encoded.indices)])


def is_among(cells: pa.Array | pa.ChunkedArray, texts: Iterable[str]) -> pa.Array:
    """Return for each cell whether it is one of `texts`."""
    return pc.is_in(cells, pa.array(list(texts), pa.string()))


def blanked(cells: pa.ChunkedArray, marks: Iterable[str]) -> pa.ChunkedArray:
    """Return the cells with null in place of each of the `marks`."""
    return pc.if_else(is_among(cells, marks), None, cells)


def all_match(cells: pa.Array | pa.ChunkedArray, pattern: str) -> bool:
    """Return whether there are filled cells, and all of them match the regular expression."""
    return bool(pc.all(pc.match_substring_regex(cells, pattern)).as_py())


def all_differ(cells: pa.Array | pa.ChunkedArray) -> bool:
    """Return whether every cell is filled, and no two are the same."""
    return not cells.null_count and len(cells.unique()) == len(cells)


def any_recurs(row: Sequence[str], rows: TextRows) -> bool:
    """Return whether a cell of `row` is in `rows` too, as ids are and column names are not."""
    return bool(pc.any(is_among(rows.cells(), row)).as_py())
