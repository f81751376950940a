"""The layout with a row and a column per node: an adjacency matrix, bare or labelled."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sweep.config.config import GraphSpec
from sweep.core.errors import UserError, examples
from sweep.inputs.cells import Table, TextRows, all_differ
from sweep.inputs.formats.sparse import ask_for_direction, from_matrix
from sweep.inputs.layouts.names import named_ends
from sweep.inputs.layouts.ties import tie_strengths
from sweep.inputs.raw import RawGraph, with_labels
from sweep.networks.numbers import is_number

# An edge list is seldom this wide, and then hardly ever exactly as long.
_TOO_WIDE_FOR_EDGES = 5


class _Square(NamedTuple):
    """One way to see a table as a square of cells, and the labels around it."""

    cells: TextRows
    row_labels: list[str] | None
    column_labels: list[str] | None
    corner: str  # The cell above the row labels, if there is one.


def _squares(table: Table) -> Iterator[_Square]:
    """Yield each way in which the table's shape allows a square."""
    rows = table.rows.without_titles()
    width = rows.width
    if abs(len(rows) - width) > 1:
        return
    for has_header in (False, True) if table.has_header is None else (table.has_header,):
        body = rows[1:] if has_header else rows
        size = len(body)
        if size < 2 or width not in (size, size + 1):
            continue
        row_labels = column_labels = None
        if width > size:
            if not all_differ(body.column(0)):
                continue
            row_labels = body.column(0).to_pylist()
        if has_header:
            # R leaves out the corner above the row labels, and so does aligned text.
            column_labels = rows.row(0)[-size:]
            if len(set(column_labels) - {""}) < size:
                continue
        corner = rows.row(0)[0] if has_header and len(rows.row(0)) > size else ""
        cells = TextRows(body.columns[width - size : width])
        yield _Square(cells, row_labels, column_labels, corner)


def _labels_agree(square: _Square) -> bool:
    """Return whether the rows and the columns have labels, and these name the same nodes."""
    rows, columns = square.row_labels, square.column_labels
    if rows is None or columns is None:
        return False

    def as_in_r(label: str) -> str:
        """R writes the column names "7" and "Ann Lee" as "X7" and "Ann.Lee"."""
        return re.sub(r"\W", ".", re.sub(r"^X(?=\d)", "", label)).casefold()

    unnamed = [f"V{number + 1}" for number in range(len(rows))]
    return (
        set(rows) == set(columns)
        or columns == unnamed
        or [*map(as_in_r, rows)] == [*map(as_in_r, columns)]
    )


def _entries(square: _Square, owner: str, spec: GraphSpec) -> NDArray[np.float64]:
    """Return the matrix, with NaN where an entry is missing and the columns in the rows' order."""
    size = len(square.cells)
    entries = tie_strengths(square.cells.cells(), f"the matrix in {owner}", spec.missing)
    entries = entries.reshape(size, size).T
    rows, columns = square.row_labels, square.column_labels
    if rows and columns and set(rows) == set(columns):
        position = {label: index for index, label in enumerate(columns)}
        return entries[:, [position[label] for label in rows]]
    return entries


def _is_matrix(square: _Square, entries: NDArray[np.float64]) -> bool | None:
    """Return whether a square of numbers is an adjacency matrix, or None if it only may be."""
    # A number in the corner may be the first node of a list, whose ids agree by chance.
    if _labels_agree(square) and not is_number(square.corner):
        return True
    size, filled = len(entries), np.nan_to_num(entries)
    is_binary = bool(np.isin(filled, (0, 1)).all())
    if size == 2:
        return None if is_binary and not (square.row_labels or square.column_labels) else False
    is_hollow, is_symmetric = not filled.diagonal().any(), np.array_equal(filled, filled.T)
    is_wide = size >= _TOO_WIDE_FOR_EDGES
    # Adjacency lists leave their gaps at the ends of rows, and start each row with another node.
    has_gaps = np.isnan(entries)
    may_be_lists = (
        has_gaps.any()
        and np.array_equal(has_gaps, np.sort(has_gaps, axis=1))
        and (square.row_labels is not None or len(np.unique(filled[:, 0])) == size)
    )
    if may_be_lists and not (is_binary and (entries == 0).sum() > size):
        return False
    # Rows and columns with different labels may be different things, such as people and events.
    labels_differ = square.row_labels and square.column_labels and not _labels_agree(square)
    signs = [sign for sign in (is_hollow, is_symmetric, is_wide) if sign]
    if (is_binary or len(signs) >= 2) and not labels_differ:
        return True
    return None if is_binary or signs else False


def _may_lack_its_diagonal(square: _Square, entries: NDArray[np.float64]) -> bool:
    """A lower triangle whose rows end in both ties and non-ties has one node more than rows."""
    is_triangle = np.isnan(entries[np.triu_indices(len(entries), 1)]).all()
    diagonal_varies = len(np.unique(entries.diagonal())) > 1
    return bool(is_triangle and diagonal_varies and not _labels_agree(square))


def _graph(square: _Square, entries: NDArray[np.float64], owner: str, spec: GraphSpec) -> RawGraph:
    is_missing = np.isnan(entries)
    np.fill_diagonal(is_missing, False)
    filled = np.nan_to_num(entries)
    raw = from_matrix(filled, 1, spec)
    # In a matrix without any zero, a gap is how "no tie" is written.
    if is_missing.any() and (entries == 0).any():
        raw = raw._replace(notes=[*raw.notes, f"{is_missing.sum():,} missing entries taken as 0"])
        is_one_way = (filled != 0) & (filled.T == 0)
        if spec.directed is None and is_one_way.any() and is_missing.T[is_one_way].all():
            raise ask_for_direction(owner, "is symmetric but for its missing entries")
    if raw.directed is None and spec.directed is None:
        raise ask_for_direction(owner, "has ties on only one side of its diagonal")
    labels = square.row_labels or square.column_labels
    return with_labels(raw, pa.array(labels)) if labels else raw


def read_matrix(table: Table, spec: GraphSpec) -> RawGraph:
    """Return the graph of a table that the config calls a matrix."""
    # A first row that repeats the first column is a header, though it may hold only numbers.
    for square in sorted(_squares(table), key=_labels_agree, reverse=True):
        if _labels_agree(square) and is_number(square.corner) and len(square.cells) < 3:
            continue
        if square.column_labels or _is_numeric(square.cells[:1], spec):
            return _graph(square, _entries(square, table.owner, spec), table.owner, spec)
    rows = table.rows.without_titles()
    raise UserError(
        f"{table.owner} has {len(rows):,} rows of {rows.width:,} cells, which is not a square "
        "matrix of numbers, with or without labels. Each node needs a row, a column and, if there "
        "are labels, one of its own."
    )


def _is_numeric(cells: TextRows, spec: GraphSpec) -> bool:
    try:
        tie_strengths(cells.cells(), "the matrix", spec.missing)
    except UserError:
        return False
    return True


def read_if_matrix(table: Table, spec: GraphSpec) -> RawGraph | None:
    """Return the graph if the table is a matrix beyond doubt, and None if it is no matrix.

    Raises UserError if it could be either.
    """
    doubtful = None
    for square in sorted(_squares(table), key=_labels_agree, reverse=True):
        # Below an empty corner, agreeing labels are proof enough, and a word is an error.
        is_proven = _labels_agree(square) and not square.corner
        has_named_ends = named_ends(table.rows.without_titles().row(0)) and not _labels_agree(
            square
        )
        if has_named_ends or not (is_proven or _is_numeric(square.cells, spec)):
            continue
        entries = _entries(square, table.owner, spec)
        verdict = _is_matrix(square, entries)
        if verdict and _may_lack_its_diagonal(square, entries):
            raise UserError(
                f"{table.owner} looks like a triangle of a matrix without its diagonal. If so, "
                'write the whole matrix. If the diagonal is there, set `layout = "matrix"`.'
            )
        if verdict:
            return _graph(square, entries, table.owner, spec)
        if verdict is None:
            doubtful = square
    if doubtful is None or isinstance(spec.weight, int):
        return None
    remark = ""
    if doubtful.row_labels and doubtful.column_labels and not _labels_agree(doubtful):
        unmatched = sorted(set(doubtful.row_labels) ^ set(doubtful.column_labels))
        remark = f", but its rows and columns differ in the labels {examples(unmatched)}"
    raise UserError(
        f'{table.owner} looks like an adjacency matrix{remark}. Set `layout = "matrix"` if its '
        'rows and columns are the same nodes in the same order. If not, set `layout` to "edges" '
        'or "lists".'
    )
