"""Node attributes from a table, joined by id and never by position."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from sweep.config.config import NodeTableSpec
from sweep.core.errors import UserError, examples
from sweep.inputs.cells import MISSING_MARKS, Table, TextRows, all_differ, all_match, blanked
from sweep.inputs.families import Member
from sweep.inputs.id_spellings import as_whole_numbers
from sweep.networks.labels import column_position
from sweep.networks.numbers import is_number


class NamedRows(NamedTuple):
    """The rows of a table below its header, and the name of each column."""

    owner: str  # What messages call the table.
    names: list[str]
    rows: TextRows


def named_rows(table: Table, has_header: bool = True) -> NamedRows:
    """Split off a table's title and header. Without a header, columns are named 1, 2 and so on."""
    rows = table.rows.without_titles()
    if rows.width < 2:
        raise UserError(f"{table.owner} needs a column of ids and at least one of attributes.")
    if not has_header:
        return NamedRows(table.owner, [str(number + 1) for number in range(rows.width)], rows)
    names, rows = rows.row(0), rows[1:]
    surplus = rows.column(len(names))
    # R's header omits its row names. After a comma or a space, a surplus cell could instead be
    # half of a value, unless the row names are quoted.
    splits_no_value = table.quotes_first_cells or table.delimiter in ("\t", ";")
    if len(rows) and splits_no_value and not surplus.null_count and all_differ(rows.column(0)):
        names = ["", *names]
    if rows.width > len(names):
        long_row = rows.row(pc.index(rows.column(rows.width - 1).is_valid(), True).as_py())
        raise UserError(
            f"{table.owner} has a row with more cells than its header {names}: {long_row}. Put "
            "quotes around any value that contains the delimiter, and give each column a name."
        )
    return NamedRows(table.owner, names, rows)


def _has_header(table: Table, spec: NodeTableSpec, ids: pa.Array) -> bool:
    """The first row is data if it has a node's id where the ids are."""
    if table.has_header is not None:
        return table.has_header
    if isinstance(spec.id, str):
        return True
    rows = table.rows.without_titles()
    first_id = rows.column((spec.id or 1) - 1)[0].as_py() or ""
    return not (is_number(first_id) or pc.index(ids, first_id).as_py() >= 0)


def _rows_of_member(table: NamedRows, member: Member) -> NamedRows:
    """Return the rows of one graph of a family, where columns are named as its placeholders."""
    rows = table.rows
    for position in _family_columns(table, member):
        name = table.names[position]
        value = next(value for key, value in member.items() if key.lower() == name.lower())
        cells = rows.column(position)
        is_own = pc.equal(cells, value)
        if value.isdecimal() and not pc.any(is_own).as_py():  # File 07 is village 7, or 7.0.
            is_own = pc.match_substring_regex(cells, rf"^0*{int(value)}(\.0)?$")
        rows = rows.where(is_own)
        if not len(rows):
            raise UserError(f"{table.owner} has no row whose {name!r} is {value!r}.")
    return table._replace(rows=rows)


def _family_columns(table: NamedRows, member: Member) -> list[int]:
    wanted = {name.lower() for name in member}
    return [position for position, name in enumerate(table.names) if name.lower() in wanted]


def _default_id_column(table: NamedRows, member: Member, ids: pa.Array) -> int:
    """Return the first column, unless it may be row numbers, or a column named id may be meant."""
    owner, names, rows = table
    family_columns = _family_columns(table, member)
    first = next((each for each in range(len(names)) if each not in family_columns), 0)
    candidates = [each for each, name in enumerate(names) if each == first or name.lower() == "id"]
    if len(candidates) > 1:
        shared = {each: pc.sum(pc.is_in(ids, rows.column(each).unique())) for each in candidates}
        with_all_ids = [each for each in candidates if shared[each].as_py() == len(ids)]
        candidates = with_all_ids or [each for each in candidates if shared[each].as_py()]
    if len(candidates) == 1:
        (position,) = candidates
        if names[position] or not all_match(rows.column(position), r"^\d+$"):
            return position
    raise UserError(
        f"the first column of {owner} may hold row numbers or other values, and not the ids. Give "
        'the column of ids by name or position: `nodes = { path = "...", id = "user_id" }`.'
    )


def _without_missing_marks(cells: pa.ChunkedArray, missing: list[str] | None) -> pa.ChunkedArray:
    if missing is not None:
        return blanked(cells, missing)
    given = blanked(cells, MISSING_MARKS)
    if all_match(given, "^[A-Z]{2}$"):  # Among such codes, NA is Namibia or North America.
        return blanked(cells, set(MISSING_MARKS) - {"NA"})
    return given


def _notes_on_join(listed: pa.Array, ids: pa.Array, row_of_node: pa.Array) -> list[str]:
    notes = []
    if unlisted := row_of_node.null_count:
        some = examples(ids.filter(row_of_node.is_null())[:3].to_pylist())
        notes.append(f"{unlisted:,} nodes not in the node table, such as {some}")
    if unused := len(listed) - (len(ids) - unlisted):
        some = examples(listed.filter(pc.invert(pc.is_in(listed, ids)))[:3].to_pylist())
        notes.append(f"{unused:,} rows of the node table not in the graph, such as {some}, ignored")
    return notes


def join_node_table(
    table: Table, spec: NodeTableSpec, ids: pa.Array, member: Member
) -> tuple[pa.Table, list[str]]:
    """Return a row of attributes for each of `ids`, null where there is none, and notes.

    Args:
        table: The node table, as read.
        spec: Gives the column of ids, and what stands for a missing value.
        ids: The graph's node ids.
        member: Which graph of a family this is. It is empty for a plain graph.
    """
    has_header = _has_header(table, spec, ids)
    own = _rows_of_member(named_rows(table, has_header), member)
    owner, names, rows = own
    if spec.id is None:
        position = _default_id_column(own, member, ids)
    else:
        position = column_position(spec.id, names, len(names), owner)
    listed = rows.column(position).combine_chunks()
    if all_match(ids, r"^-?\d+$"):
        listed = as_whole_numbers(listed)
    counts = listed.drop_null().value_counts()
    if repeated := counts.field("values").filter(pc.greater(counts.field("counts"), 1)):
        raise UserError(
            f"{owner} has several rows for {examples(repeated.to_pylist())} in its id column "
            f"{names[position]!r}. Keep one row per node, or name another column with `id`."
        )
    row_of_node = pc.index_in(ids, listed)
    if row_of_node.null_count == len(ids):
        raise UserError(
            f"column {names[position]!r} of {owner} has none of the graph's ids, such as "
            f"{examples(ids[:3].to_pylist())}. Name the column of ids with `id`."
        )
    notes = _notes_on_join(listed, ids, row_of_node)
    if not has_header:
        notes.append("the node table has no header, so its columns are named 1, 2 and so on")
    columns = [rows.column(index).take(row_of_node) for index in range(len(names))]
    values = [
        column if index == position else _without_missing_marks(column, spec.missing)
        for index, column in enumerate(columns)
    ]
    return pa.table(values, names=names), notes
