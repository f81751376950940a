"""Node attributes from a table, joined by id and never by position."""

import io
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sweep.config.config import NodeTableSpec
from sweep.core.errors import UserError, examples
from sweep.inputs.delimited import TextRows, as_text, column_as_text, read_bytes, read_rows
from sweep.inputs.files import read_parquet, suffix_of, table_of
from sweep.networks.labels import find_column


def _default_id_column(path: str, names: list[str], rows: TextRows, ids: pa.Array) -> int:
    """The first, unless it may be row numbers, or a column named id may be meant."""
    candidates = [i for i, name in enumerate(names) if i == 0 or name.lower() == "id"]
    if len(candidates) > 1:
        candidates = [
            i for i in candidates if pc.all(pc.is_in(ids, rows.column(i).combine_chunks())).as_py()
        ]
    if len(candidates) != 1 or not names[candidates[0]]:
        raise UserError(
            f"the first column of {path} may hold row numbers or other values, and not the ids. "
            'Name the column of ids: `nodes = { path = "...", id = "user_id" }`.'
        )
    return candidates[0]


def _read_sheet(path: Path, sheet: str | None) -> TextRows:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in book.sheet_names
        }
    except CalamineError as error:
        raise UserError(f"{path} is not a whole, valid spreadsheet: {error}") from None
    filled = [name for name, rows in sheets.items() if rows]
    if sheet not in filled and (sheet is not None or len(filled) != 1):
        raise UserError(
            f"{path} has data on the sheets [{examples(filled)}]. Name one: "
            '`nodes = { path = "...", sheet = "People" }`.'
        )
    rows = [row for row in sheets[sheet or filled[0]] if any(cell != "" for cell in row)]
    return TextRows([pa.chunked_array([as_text(column)]) for column in zip(*rows, strict=True)])


def read_node_rows(source: Any, spec: NodeTableSpec) -> tuple[str, list[str], TextRows]:
    """Of a path or a DataFrame: what to call it, its column names and its rows."""
    is_file = isinstance(source, Path)
    if not is_file or suffix_of(source) == ".parquet":
        table = read_parquet(source) if is_file else table_of(source)
        rows = TextRows([*map(column_as_text, table.columns)])
        return str(source) if is_file else "the DataFrame", table.column_names, rows
    is_workbook = suffix_of(source) in (".xlsx", ".xlsm", ".xls", ".ods")
    rows = _read_sheet(source, spec.sheet) if is_workbook else read_rows(source)
    # A title above the header fills only one cell.
    start = next((i for i in range(len(rows)) if sum(map(bool, rows.row(i))) > 1), None)
    if start is None:
        raise UserError(f"{source} needs a column of ids and at least one of attributes.")
    return str(source), rows.row(start), rows[start + 1 :]


def join_node_table(
    path: str, names: list[str], rows: TextRows, spec: NodeTableSpec, ids: pa.Array
) -> tuple[pa.Table, list[str]]:
    """A row for each of `ids`, null where the table has none, and notes on the join."""
    id_column = spec.id
    if (long := pc.index(rows.column(len(names)).is_valid(), True).as_py()) >= 0:
        raise UserError(
            f"{path} has a row with more cells than its header {names}: {rows.row(long)}. "
            "Put quotes around any value that contains the delimiter."
        )
    if id_column is None:
        position = _default_id_column(path, names, rows, ids)
    else:
        position = find_column(id_column, names, path)
    listed = rows.column(position).combine_chunks()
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
        some = examples(ids.filter(row_of_node.is_null())[:3].to_pylist())
        notes.append(f"{unlisted:,} nodes not in the node table, such as {some}")
    if unused := len(listed) - (len(ids) - unlisted):
        some = examples(listed.filter(pc.invert(pc.is_in(listed, ids)))[:3].to_pylist())
        notes.append(f"{unused:,} rows of the node table not in the graph, such as {some}, ignored")
    columns = [rows.column(index).take(row_of_node) for index in range(len(names))]
    return pa.table(columns, names=names), notes
