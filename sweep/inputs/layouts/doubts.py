"""Signs that a table is not the plain list of edges that it would be taken for.

Each check raises an error that says what the table looks like, and which key settles it.
"""

import json
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweep.core.errors import UserError
from sweep.inputs.cells import MISSING_MARKS, Table, TextRows, all_differ, all_match, blanked
from sweep.inputs.layouts.names import named_ends, nomination_columns

_SAMPLE_ROWS = 20_000
_SAMPLE_COLUMNS = 8
_WHOLE_NUMBER = r"^\d+(\.0)?$"
_ZERO_OR_ONE = r"^[01](\.0*)?$"
_DATE_OR_CLOCK = r"^\d{4}-\d\d-\d\d|^\d\d?/\d\d?/\d{2,4}|^\d\d?:\d\d(:\d\d)?$"


def _sample(rows: TextRows, width: int = _SAMPLE_COLUMNS) -> TextRows:
    """Return the first columns of rows from all over the table, with missing values as null."""
    step = max(len(rows) // _SAMPLE_ROWS, 1)
    # Chunk by chunk, because taking from a whole column would first copy it.
    thinned = [
        pa.chunked_array([chunk[::step] for chunk in column.chunks], pa.string())
        for column in rows.columns[:width]
    ]
    return TextRows([blanked(column, MISSING_MARKS) for column in thinned])


def _overlap(first: pa.ChunkedArray, second: pa.ChunkedArray) -> float:
    """Return the share of two columns' distinct values that both have."""
    one, other = (set(column.drop_null().unique().to_pylist()) for column in (first, second))
    return len(one & other) / max(len(one | other), 1)


def _could_be_ids_like(cells: pa.ChunkedArray, ids: pa.ChunkedArray) -> bool:
    """Return whether `cells` are whole numbers where `ids` are, and words where `ids` are."""
    if all_match(ids, _WHOLE_NUMBER):
        return all_match(cells, _WHOLE_NUMBER)
    return all_match(cells, r"^[^{]*\pL[^{]*$")


def _is_as_varied(cells: pa.ChunkedArray, ids: pa.ChunkedArray) -> bool:
    """Counts and ratings take few values, and ids take many."""
    return len(cells.unique()) > len(ids.unique()) / 3


def _never_equal(first: pa.ChunkedArray, second: pa.ChunkedArray) -> bool:
    return not pc.any(pc.equal(first, second)).as_py()


def likeliest_ends(rows: TextRows, candidates: Sequence[int]) -> tuple[int, int]:
    """Return the two of the candidate columns that share the most values, for a message."""
    sample = _sample(rows)
    values = {
        position: set(sample.column(position).drop_null().to_pylist())
        for position in candidates[:_SAMPLE_COLUMNS]
    }
    pairs = combinations(values, 2)
    return max(pairs, key=lambda pair: len(values[pair[0]] & values[pair[1]]), default=(0, 1))


def refuse_nomination_table(table: Table) -> None:
    """Refuse a table with a header such as ego, friend1, friend2."""
    rows = table.rows.without_titles()
    if table.has_header is False or not (friends := nomination_columns(rows)):
        return
    header = rows.row(0)
    ego = next(name for name in header if name)
    names = [ego, *(header[position] for position in friends)]
    keys = '`layout = "lists"`'
    if names != header:
        keys += f" and `columns = {json.dumps(names, ensure_ascii=False)}`"
    raise UserError(
        f"{table.owner} looks like a nomination table, in which {ego!r} names several others. "
        f"If so, set {keys}. If each row is one edge, name its two `columns`."
    )


def _is_mostly_zeros_and_ones(cells: pa.ChunkedArray) -> bool:
    share = pc.mean(pc.match_substring_regex(cells, _ZERO_OR_ONE)).as_py()
    return share is not None and share > 0.7


def refuse_misshapen_matrix(table: Table) -> None:
    """Refuse a table that is mostly zeros and ones, where it has not been read as a matrix."""
    rows = table.rows.without_titles()
    if rows.width < 3 or len(rows) < 3 or named_ends(rows.row(0)):
        return
    body = _sample(rows[1:])
    # The first column may hold labels. In a narrow table, it may also hold the leaves of a star.
    columns = body.columns[1:4] if rows.width > 3 else body.columns[:3]
    if all(map(_is_mostly_zeros_and_ones, columns)):
        raise UserError(
            f"{table.owner} looks like a matrix, but its {len(rows):,} rows and {rows.width:,} "
            "columns are not a square of numbers. Look for a lost row, a word or a total. If its "
            "rows and columns are different things, such as people and events, write it with a "
            'tie per row. If each row is an edge already, set `layout = "edges"`.'
        )


def refuse_adjacency_lists(owner: str, rows: TextRows) -> None:
    """Refuse a table without a header in which a row may be a node and all its neighbours."""
    sample = _sample(rows, rows.width)
    nodes, second, third = (sample.column(position) for position in range(3))
    if not _could_be_ids_like(third, second):
        return
    each_node_has_one_row = all_differ(nodes)
    lengths = np.count_nonzero([column.is_valid().to_numpy() for column in sample.columns], axis=0)
    different_lengths = len(np.unique(lengths))
    if different_lengths > 1:
        reason = "its rows differ in length"
        later = TextRows(sample.columns[2:]).cells()
        is_doubtful = each_node_has_one_row or (
            different_lengths > 2 and _could_be_ids_like(later, second)
        )
    else:
        reason = "each row starts with another node, and goes on with several"
        is_known_node = pc.is_in(third, TextRows([nodes, second]).cells().unique())
        is_doubtful = (
            each_node_has_one_row
            and pc.mean(is_known_node).as_py() > 0.5
            and _is_as_varied(third, second)
            and _never_equal(nodes, third)
            and _never_equal(second, third)
        )
    if is_doubtful:
        raise UserError(
            f'{owner} looks like an adjacency list: {reason}. Set `layout = "lists"` if a row is a '
            'node and its neighbours, or `layout = "edges"` if it is an edge and its data.'
        )


def _is_sorted_numbers(cells: pa.ChunkedArray) -> bool:
    if cells.null_count or not all_match(cells, r"^\d+(\.\d+)?$"):
        return False
    return bool(np.all(np.diff(cells.cast(pa.float64()).to_numpy()) >= 0))


def _ids_may_come_later(
    first: pa.ChunkedArray, second: pa.ChunkedArray, third: pa.ChunkedArray
) -> bool:
    """The two columns of ids name many of the same nodes, which a time and an id do not."""
    if not (_could_be_ids_like(third, second) and _is_as_varied(third, second)):
        return False
    early_overlap, late_overlap = _overlap(first, second), _overlap(second, third)
    if late_overlap > 2 * early_overlap:
        return True
    # Times may be small numbers, as ids are. Then only their order gives them away.
    is_in_time_order = len(first) >= 5 and len(first.unique()) > 1 and _is_sorted_numbers(first)
    return is_in_time_order and late_overlap >= 0.75 * early_overlap and _never_equal(second, third)


def refuse_leading_times(owner: str, rows: TextRows) -> None:
    """Refuse a table without a header whose ids may not be in its first two columns."""
    if rows.width < 3:
        return
    columns = _sample(rows).columns
    if all_match(columns[0], _DATE_OR_CLOCK) or _ids_may_come_later(*columns[:3]):
        first_id = 3 if all_match(columns[1], _DATE_OR_CLOCK) else 2
        raise UserError(
            f"the first column of {owner} looks like a time or a row number, not like a node. Give "
            f"the positions of the ids: `columns = [{first_id}, {first_id + 1}]` if so, or "
            "`columns = [1, 2]` if not."
        )


def refuse_packed_neighbours(owner: str, sources: pa.ChunkedArray, ids: pa.Array) -> None:
    """Refuse ids such as "Bo; Cy", where Bo and Cy have rows of their own."""
    packed = ids.filter(pc.match_substring_regex(ids, r"[,;|]|^\d+( +\d+)+$"))[:_SAMPLE_ROWS]
    if not len(packed):
        return
    known = set(sources.unique().to_pylist())
    for cell in packed.to_pylist():
        parts = split_packed(cell)
        if cell not in known and len(parts) > 1 and known.issuperset(parts):
            raise UserError(
                f"{owner} has several nodes in one cell, such as {cell!r}. Set "
                '`layout = "lists"` if these are neighbours, or `layout = "edges"` if it is one id.'
            )


def split_packed(cell: str) -> Sequence[str]:
    """Return the ids in a cell such as "Bo; Cy", "[2, 3]" or "2 3"."""
    cell = cell.strip("[]")
    for mark in ";|,":
        if mark in cell:
            return [part.strip(" '") for part in cell.split(mark) if part.strip()]
    words = cell.split()
    return words if all(word.isdecimal() for word in words) else [cell.strip("'")]
