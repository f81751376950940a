"""Node attributes from a table, joined by id and never by position."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from sweep.errors import UserError, examples
from sweep.inputs.delimited import TextRows, read_rows
from sweep.network import find_column


def _default_id_column(path: Path, names: list[str], rows: TextRows, ids: pa.Array) -> int:
    """The first, unless it may be row numbers, or a column named id may be meant."""
    candidates = [i for i, name in enumerate(names) if i == 0 or name.lower() == "id"]
    if len(candidates) > 1:
        candidates = [i for i in candidates if pc.all(pc.is_in(ids, rows.column(i))).as_py()]
    if len(candidates) != 1 or not names[candidates[0]]:
        raise UserError(
            f"the first column of {path} may hold row numbers or other values, and not the ids. "
            'Name the column of ids: `nodes = { path = "...", id = "user_id" }`.'
        )
    return candidates[0]


def read_node_table(path: Path, id_column: str | None, ids: pa.Array) -> tuple[pa.Table, list[str]]:
    """A row for each of `ids`, null where the file has none, and notes on the join."""
    rows = read_rows(path)
    # A title above the header fills only one cell.
    start = next((i for i in range(len(rows)) if sum(map(bool, rows.row(i))) > 1), None)
    if start is None:
        raise UserError(f"{path} needs a column of ids and at least one of attributes.")
    names, rows = rows.row(start), rows[start + 1 :]
    if (long := pc.index(rows.column(len(names)).is_valid(), True).as_py()) >= 0:
        raise UserError(
            f"{path} has a row with more cells than its header {names}: {rows.row(long)}. "
            "Put quotes around any value that contains the delimiter."
        )
    if id_column is None:
        position = _default_id_column(path, names, rows, ids)
    else:
        position = find_column(id_column, names, str(path))
    listed = rows.column(position)
    counts = listed.drop_null().value_counts()
    if repeated := counts.field("values").filter(pc.greater(counts.field("counts"), 1)):
        raise UserError(
            f"{path} has several rows for {examples(repeated.to_pylist())} in its id column "
            f"{names[position]!r}. Keep one row per node, or name another column with `id`."
        )
    row_of_node = pc.index_in(ids, listed)
    if row_of_node.null_count == len(ids):
        raise UserError(
            f"column {names[position]!r} of {path} has none of the graph's ids, such as "
            f"{examples(ids[:3].to_pylist())}. Name the column of ids with `id`."
        )
    notes = []
    if unlisted := row_of_node.null_count:
        notes.append(f"{unlisted:,} nodes not in the node table")
    if unused := len(listed) - (len(ids) - unlisted):
        notes.append(f"{unused:,} rows of the node table not in the graph, ignored")
    columns = [rows.column(index).take(row_of_node) for index in range(len(names))]
    return pa.table(columns, names=names), notes
