"""Edge lists: a row per edge, after any comments, title and header."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sweep.config import GraphSpec
from sweep.errors import UserError
from sweep.inputs.delimited import TextRows, read_rows
from sweep.inputs.raw import RawGraph
from sweep.network import find_column, rank_labels

_END_NAMES = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("node1", "node2"),
    ("id1", "id2"),
    ("fromnodeid", "tonodeid"),
    ("sourceid", "targetid"),
]
_OTHER_NAMES = {"", "weight", "value", "time", "timestamp", "type", "label"}
_HEADER_ROWS = 10


def _named_ends(header: Sequence[str]) -> tuple[int, int] | None:
    names = [re.sub(r"[\W_]", "", name.lower()) for name in header]
    for source, target in _END_NAMES:
        if source in names and target in names:
            return names.index(source), names.index(target)
    return None


def _heading(rows: TextRows, index: int) -> list[str]:
    """A line of counts may be spaced in a file of tabs."""
    row = rows.row(index)
    return row[0].split() if len(row) == 1 else row


def _ids(rows: TextRows) -> pa.Array:
    return pa.concat_arrays([rows.column(0), rows.column(1)])


def _ask_for_header(path: Path, row: Sequence[str], otherwise: str) -> UserError:
    return UserError(
        f"{path} starts with {' '.join(row)!r}, which could be an edge or {otherwise}. "
        "Set `header = false` if it is an edge, and `header = true` if not."
    )


def _header_rows(path: Path, rows: TextRows) -> int:
    """How many rows come before the first edge."""
    top = [_heading(rows, index) for index in range(min(len(rows), _HEADER_ROWS))]
    for index, row in enumerate(top):
        if _named_ends(row):
            return index + 1
    numbered = [len(row) > 1 and row[0].isdecimal() and row[1].isdecimal() for row in top]
    first, rest = top[0], rows[1:]
    if numbered[0]:
        if len(first) > 3 or not first[-1].isdecimal():
            return 0
        nodes, edges = int(first[0]), int(first[-1])
        if len(rest) not in (edges, 2 * edges) or nodes < len(_ids(rest).unique()):
            return 0
        if edges > nodes + 1 and first[-1] not in _ids(rest).unique().to_pylist():
            return 1
        raise _ask_for_header(path, first, "the counts of nodes and edges")
    if True in numbered:
        skipped = numbered.index(True)
        wordy = not any(cell.isdecimal() for row in top[:skipped] for cell in row[:2])
        if wordy and pc.all(pc.ascii_is_decimal(_ids(rows[skipped:]))).as_py():
            return skipped
    if pc.any(pc.is_in(_ids(rest), pa.array(first[:2]))).as_py():
        return 0
    raise _ask_for_header(path, first, "a header")


def _end_columns(path: Path, header: Sequence[str], names: Sequence[str] | None) -> Sequence[int]:
    if names:
        return [find_column(name, header, str(path)) for name in names]
    if all(cell.isdecimal() for cell in header):
        return 0, 1
    ends = _named_ends(header) or [i for i, n in enumerate(header) if n.lower() not in _OTHER_NAMES]
    if len(ends) != 2:
        raise UserError(
            f"{path} has the columns {', '.join(header)}. "
            'Name the two that hold node ids, as in `columns = ["source", "target"]`.'
        )
    return ends


def _refuse_stray_rows(path: Path, rows: TextRows, ids: pa.Array, ends: NDArray[np.uint32]) -> None:
    """Comments without a space, and wordy rows among numbered ones, such as a second header."""

    def ends_matching(pattern: str) -> NDArray[np.bool_]:
        return pc.match_substring_regex(ids, pattern).to_numpy(zero_copy_only=False)[ends]

    stray, numbered = ends_matching("^[#%]")[0], ends_matching(r"^-?\d+$")
    if 2 * numbered.sum() > numbered.size and np.array_equal(*numbered):
        stray |= ~numbered[0]
    if stray.any():
        raise UserError(
            f"{path} has the row {' '.join(rows.row(int(stray.argmax())))!r}, which does not look "
            'like an edge. Remove it, or make it a comment with "# ". If it is an edge, set '
            "`header` to true or false, and every row below the header is taken as one."
        )


def _declared_direction(comments: Sequence[str]) -> bool | None:
    for comment in comments:
        if word := re.match(r"[#%]+\s*(undirected|directed|sym|asym)\b", comment.lower()):
            return word[1] in ("directed", "asym")
    return None


def read_edge_list(path: Path, spec: GraphSpec) -> RawGraph:
    rows, header, columns = read_rows(path), spec.header, spec.columns
    if any("matrixmarket" in comment.lower() for comment in [*rows.comments, *rows.row(0)]):
        raise UserError(f"{path} has a Matrix Market banner, so it must start with %%MatrixMarket.")
    if header is None and not columns:
        skipped = _header_rows(path, rows)
    else:
        skipped = int(header is not False)
    names = _heading(rows, skipped - 1) if skipped else []
    rows = rows[skipped:]
    if not len(rows):
        raise UserError(f"{path} has no edges.")

    weights = None
    if isinstance(spec.weight, int):
        weights = rows.column(spec.weight - 1)
    elif spec.weight is not None:
        if not names or names[0].isdecimal():
            raise UserError(f"{path} has no header, so give `weight` as a position, such as 3.")
        weights = rows.column(find_column(spec.weight, names, str(path)))
    end_names = ["" if name.lower() == str(spec.weight).lower() else name for name in names]
    sources, targets = map(rows.column, _end_columns(path, end_names, columns))
    if (short := pc.index(pc.or_(sources.is_null(), targets.is_null()), True).as_py()) >= 0:
        raise UserError(
            f"{path} has a row without two node ids: {' '.join(rows.row(short))!r}. "
            "Complete it or remove it."
        )
    ids, ranks = rank_labels(pa.concat_arrays([sources, targets]))
    ends = ranks.reshape(2, -1)
    if header is None:
        _refuse_stray_rows(path, rows, ids, ends)
    with_point = ids.filter(pc.ends_with(ids, ".0"))
    if twins := with_point.filter(pc.is_in(pc.utf8_slice_codeunits(with_point, 0, -2), ids)):
        raise UserError(
            f"{path} has ids both with and without a decimal point, such as {twins[0]}. "
            "Write each id one way."
        )
    notes = [f"header {' '.join(names)!r} skipped"] if skipped else []
    if any(rows.row(0)[2 + (spec.weight is not None) :]):
        notes.append("other columns, such as weights, ignored")
    direction = _declared_direction(rows.comments)
    return RawGraph(ids, ends[0], ends[1], direction, notes=notes, weights=weights)
