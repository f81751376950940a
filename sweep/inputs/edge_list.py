"""Edge lists: a row per edge, after any comments, title and header."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sweep.config.config import GraphSpec
from sweep.core.errors import UserError
from sweep.inputs.delimited import TextRows, column_as_text, read_rows
from sweep.inputs.raw import RawGraph
from sweep.networks.labels import find_column, rank_labels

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


def _distinct_ids(rows: TextRows) -> pa.Array:
    return rank_labels(rows.column(0).drop_null(), rows.column(1).drop_null())[0]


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
        if len(rest) not in (edges, 2 * edges) or nodes < len(ids := _distinct_ids(rest)):
            return 0
        if edges > nodes + 1 and pc.index(ids, first[-1]).as_py() < 0:
            return 1
        raise _ask_for_header(path, first, "the counts of nodes and edges")
    if True in numbered:
        skipped = numbered.index(True)
        wordy = not any(cell.isdecimal() for row in top[:skipped] for cell in row[:2])
        if wordy and pc.all(pc.ascii_is_decimal(_distinct_ids(rows[skipped:]))).as_py():
            return skipped
    if pc.any(pc.is_in(pa.array(first[:2], pa.string()), _distinct_ids(rest))).as_py():
        return 0
    raise _ask_for_header(path, first, "a header")


def _positions(owner: str, header: Sequence[str], spec: GraphSpec) -> list[int]:
    """Of the columns of sources, targets and, if the config names one, weights."""
    named = not all(cell.isdecimal() for cell in header)
    weight = []
    if isinstance(spec.weight, int):
        weight = [spec.weight - 1]
    elif spec.weight is not None:
        if not named:
            raise UserError(f"{owner} has no header, so give `weight` as a position, such as 3.")
        weight = [find_column(spec.weight, header, owner)]
    if spec.columns:
        return [find_column(name, header, owner) for name in spec.columns] + weight
    if not named:
        return [0, 1, *weight]
    others = [i for i, name in enumerate(header) if name.lower() not in _OTHER_NAMES]
    ends = _named_ends(header) or [i for i in others if i not in weight]
    if len(ends) != 2:
        raise UserError(
            f"{owner} has the columns {', '.join(header)}. "
            'Name the two that hold node ids, as in `columns = ["source", "target"]`.'
        )
    return [*ends, *weight]


def _from_columns(owner: str, rows: TextRows, width: int, notes: Sequence[str]) -> RawGraph:
    """`rows` has the columns that `_positions` chose, of the `width` that there were."""
    sources, targets, *weights = rows.columns
    if not len(rows):
        raise UserError(f"{owner} has no edges.")
    if sources.null_count or targets.null_count:
        short = pc.index(pc.or_(sources.is_null(), targets.is_null()), True).as_py()
        raise UserError(
            f"{owner} has a row without two node ids: {' '.join(rows.row(short))!r}. "
            "Complete it or remove it."
        )
    ids, ranks = rank_labels(sources, targets)
    with_point = ids.filter(pc.ends_with(ids, ".0"))
    if twins := with_point and with_point.filter(
        pc.is_in(pc.utf8_slice_codeunits(with_point, 0, -2), ids)
    ):
        raise UserError(
            f"{owner} has ids both with and without a decimal point, such as {twins[0]}. "
            "Write each id one way."
        )
    if width > len(rows.columns):
        notes = [*notes, "other columns, such as weights, ignored"]
    ends = ranks.reshape(2, -1)
    return RawGraph(ids, ends[0], ends[1], None, {}, notes, weights[0] if weights else None)


def _refuse_stray_rows(path: Path, rows: TextRows, raw: RawGraph) -> None:
    """Comments without a space, and wordy rows among numbered ones, such as a second header."""
    if pc.all(pc.ascii_is_decimal(raw.ids)).as_py():
        return

    def matching(pattern: str) -> NDArray[np.bool_]:
        return pc.match_substring_regex(raw.ids, pattern).to_numpy(zero_copy_only=False)

    stray, is_number = matching("^[#%]")[raw.sources], matching(r"^-?\d+$")
    numbered = is_number[raw.sources]
    if 2 * numbered.sum() > len(numbered) and np.array_equal(numbered, is_number[raw.targets]):
        stray |= ~numbered
    if stray.any():
        raise UserError(
            f"{path} has the row {' '.join(rows.row(int(stray.argmax())))!r}, which does not look "
            'like an edge. Remove it, or make it a comment with "# ". If it is an edge, set '
            "`header` to true or false, and every row below the header is taken as one."
        )


def _declared_direction(comments: Sequence[str]) -> bool | None:
    for comment in comments:
        words = r"[#%]+\s*(?:matrixmarket .* )?(undirected|directed|symmetric|sym|asym)\b"
        if word := re.match(words, comment.lower()):
            return word[1] in ("directed", "asym")
    return None


def _refuse_if_cut_short(path: Path, comments: Sequence[str], rows: int) -> None:
    """SNAP, KONECT and Network Repository give the number of edges in a comment."""
    for comment in comments:
        counts = r"# Nodes: (\d+) Edges: (?P<snap>\d+)|% (\d+) (\d+) (\d+)"
        if found := re.fullmatch(counts, comment.strip()):
            first, second, third = (int(found[group] or 0) for group in (3, 4, 5))
            promised = int(found["snap"] or (third if first == second else first))
            if rows < promised and 2 * rows != promised:
                raise UserError(
                    f"{path} has {rows:,} edges, but its comment {comment!r} promises "
                    f"{promised:,}. It may be cut short. If you shortened it, remove that comment."
                )


def read_edge_list(path: Path, spec: GraphSpec) -> RawGraph:
    rows = read_rows(path)
    if spec.header is None:
        skipped = 1 if spec.columns else _header_rows(path, rows)
    else:
        skipped = int(spec.header)
    if spec.columns and spec.header is not False:  # Below any title.
        wanted = {name.lower() for name in spec.columns}
        top = ({cell.lower() for cell in rows.row(i)} for i in range(min(len(rows), _HEADER_ROWS)))
        skipped = next((i + 1 for i, cells in enumerate(top) if wanted <= cells), 1)
    names, rows = _heading(rows, skipped - 1) if skipped else [], rows[skipped:]
    _refuse_if_cut_short(path, rows.comments, len(rows))
    chosen = TextRows([rows.column(i) for i in _positions(str(path), names, spec)])
    notes = [f"header {' '.join(names)!r} skipped"] if skipped else []
    raw = _from_columns(str(path), chosen, len(rows.row(0)) if len(rows) else 0, notes)
    if spec.header is None:
        _refuse_stray_rows(path, rows, raw)
    directed = _declared_direction(rows.comments)
    if "type" in (lowered := [name.lower() for name in names]):  # Gephi's.
        types = pc.utf8_lower(rows.column(lowered.index("type")).unique()).to_pylist()
        directed = {("directed",): True, ("undirected",): False}.get((*{*types},), directed)
    return raw._replace(directed=directed, loosely_declared=True)


def from_edge_table(table: pa.Table, spec: GraphSpec, owner: str) -> RawGraph:
    """A Parquet file or a DataFrame."""
    positions = _positions(owner, table.column_names, spec)
    if max(positions) >= table.num_columns:
        raise UserError(f"{owner} has only {table.num_columns} columns.")
    columns = [column_as_text(table.column(position)) for position in positions]
    return _from_columns(owner, TextRows(columns), table.num_columns, [])
