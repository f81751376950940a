"""Where the rows of an edge list begin, below any title, header or line of counts."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from sweep.config.config import GraphSpec
from sweep.core.errors import UserError
from sweep.inputs.cells import TOP_ROWS, Table, TextRows, all_differ, all_match, any_recurs
from sweep.inputs.layouts.names import is_named, named_ends
from sweep.networks.labels import rank_labels


def given_columns(table: Table, spec: GraphSpec) -> list[str | int]:
    """Return the config's `columns`. Texts such as "2" are positions, unless they must be names."""
    columns = spec.columns or []
    positions = [str(position + 1) for position in range(table.rows.width)]
    if not table.has_header and all(column in positions for column in columns):
        return [int(column) for column in columns]
    return columns


def row_with_names(rows: TextRows, columns: Sequence[str | int]) -> int | None:
    """Return the first row near the top that has all the names among `columns`, if any."""
    wanted = {name.lower() for name in columns if isinstance(name, str)}
    for index in range(min(len(rows), TOP_ROWS)):
        if wanted and wanted <= {cell.lower() for cell in rows.row(index)}:
            return index
    return None


def ask_for_header(owner: str, row: Sequence[str], otherwise: str) -> UserError:
    """Return the error for a first row that could be data, or could be what `otherwise` says."""
    return UserError(
        f"{owner} starts with {' '.join(row)[:200]!r}, which could be an edge or {otherwise}. "
        "Set `header = false` if it is an edge, and `header = true` if not."
    )


def _top_row(rows: TextRows, index: int) -> list[str]:
    """Return a row's cells. A line of counts or names may be spaced in a file of tabs."""
    row = rows.row(index)
    if len(row) == 1 and len(words := row[0].split()) <= max(rows.width, 3):
        return words
    return row


def _distinct_ids(rows: TextRows) -> pa.Array:
    return rank_labels(rows.column(0).drop_null(), rows.column(1).drop_null())[0]


def _starts_with_counts(owner: str, rows: TextRows) -> bool:
    """Return whether the first row, which has numbers, gives the counts of nodes and edges."""
    first, rest = _top_row(rows, 0), rows[1:]
    if len(first) > 3 or not first[-1].isdecimal() or len(first[0] + first[-1]) > 40:
        return False
    nodes, edges = int(first[0]), int(first[-1])
    if len(rest) not in (edges, 2 * edges) or nodes < len(ids := _distinct_ids(rest)):
        return False
    is_no_node = pc.index(ids, first[-1]).as_py() < 0
    is_shorter_than_all_edges = len(first) == 2 and len(rest) > 1 and not rest.column(2).null_count
    if is_shorter_than_all_edges or (edges > nodes + 1 and is_no_node):
        return True
    raise ask_for_header(owner, first, "the counts of nodes and edges")


def _infer_rows_above_edges(owner: str, rows: TextRows) -> int:
    """Return how many rows precede the first edge, whose ids are in the first two columns."""
    top = [_top_row(rows, index) for index in range(min(len(rows), TOP_ROWS))]
    numbered = [len(row) > 1 and row[0].isdecimal() and row[1].isdecimal() for row in top]
    if numbered[0]:
        return 1 if _starts_with_counts(owner, rows) else 0
    if len(top[0]) > 2 and not top[0][0]:  # R and pandas give their row numbers no name.
        return 1
    if any(numbered):
        above = numbered.index(True)
        has_only_words = not any(cell.isdecimal() for row in top[:above] for cell in row[:2])
        if has_only_words and all_match(_distinct_ids(rows[above:]), r"^(\d+|NA)$"):
            return above
    titles = len(rows) - len(rows.without_titles())
    first, rest = rows.row(titles), rows[titles + 1 :]
    has_edge_data = len(first) > 2 and first[2].startswith("{")
    if has_edge_data or any_recurs(first[:2], TextRows([rest.column(0), rest.column(1)])):
        return 0  # What looks like a title is then refused, as it may be half an edge.
    raise ask_for_header(owner, first, "a header")


def _rows_above_edges(table: Table, spec: GraphSpec) -> int:
    rows, columns = table.rows, given_columns(table, spec)
    if table.has_header is False:
        return 0
    if (index := row_with_names(rows, columns)) is not None:
        return index + 1
    for index in range(min(len(rows), TOP_ROWS)):
        if named_ends(_top_row(rows, index)):
            return index + 1
    if table.has_header or any(isinstance(column, str) for column in columns):
        titles = len(rows) - len(rows.without_titles())
        only_titles = titles > 0 and any_recurs(rows.row(titles)[:2], rows[titles + 1 :])
        return titles if only_titles else titles + 1
    named = [key for key in (spec.weight, spec.tie, spec.split) if isinstance(key, str)]
    if (index := row_with_names(rows, named)) is not None:
        return index + 1
    if columns and columns != [1, 2]:
        rows = TextRows([rows.column(int(position) - 1) for position in columns])
    return _infer_rows_above_edges(table.owner, rows)


def _has_row_names(table: Table, header: Sequence[str], rows: TextRows, spec: GraphSpec) -> bool:
    """Return whether each row starts with a name that the header omits, as R writes them."""
    if not is_named(header) or rows.width != len(header) + 1 or rows.column(len(header)).null_count:
        return False
    if not all_differ(rows.column(0)):
        return False
    columns = given_columns(table, spec)
    if columns and all(isinstance(column, int) for column in columns):
        return 1 not in columns
    if table.quotes_first_cells:
        return True
    if not all_match(rows.column(0), r"^\d+$"):
        return False
    raise UserError(
        f"the rows of {table.owner} have one more cell than its header, so the first may be R's "
        "row names. Give the ids by position: `columns = [2, 3]` if so, `columns = [1, 2]` if not."
    )


def split_header(table: Table, spec: GraphSpec) -> tuple[list[str], TextRows]:
    """Return the header of an edge list, which is [] if there is none, and the rows of edges."""
    above = _rows_above_edges(table, spec)
    if not above:
        return [], table.rows
    header, rows = _top_row(table.rows, above - 1), table.rows[above:]
    if len(header) < 2:  # It is a title.
        return [], rows
    if _has_row_names(table, header, rows, spec):
        return ["", *header], rows
    return header, rows
