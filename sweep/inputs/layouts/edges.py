"""The layout with a row per edge."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sweep.config.config import GraphSpec
from sweep.core.errors import UserError, examples
from sweep.inputs.cells import MISSING_MARKS, Table, TextRows, all_match, is_among
from sweep.inputs.families import MemberError
from sweep.inputs.id_spellings import (
    as_whole_numbers,
    notes_on_odd_ids,
    refuse_ids_written_two_ways,
)
from sweep.inputs.layouts import declarations, doubts, ties
from sweep.inputs.layouts.header import given_columns, split_header
from sweep.inputs.layouts.names import NAMES_OF_OTHER_DATA, is_named, named_ends
from sweep.inputs.raw import RawGraph, with_directions
from sweep.networks.labels import column_position, rank_labels


@dataclass(frozen=True)
class _Columns:
    """The header of an edge list, and the positions from 0 of the columns that are read."""

    header: Sequence[str]
    source: int
    target: int
    weight: int | None
    tie: int | None
    split: int | None


def _choose_columns(table: Table, header: list[str], rows: TextRows, spec: GraphSpec) -> _Columns:
    width = max(rows.width, len(header))

    def position(column: str | int) -> int:
        return column_position(column, header, width, table.owner)

    weight = position(spec.weight) if spec.weight else None
    tie = position(spec.tie) if spec.tie else None
    split = position(spec.split) if spec.split else None
    unclaimed = [each for each in range(max(width, 2)) if each not in (weight, tie, split)]
    if spec.columns:
        ends = [position(column) for column in given_columns(table, spec)]
    elif not is_named(header):
        ends = unclaimed[:2]
    else:
        ends = named_ends(header) or [
            each
            for each in unclaimed
            if each < len(header) and header[each].lower() not in NAMES_OF_OTHER_DATA
        ]
    if len(set(ends)) != 2:
        likely = doubts.likeliest_ends(rows, ends)
        example = [
            header[each] if is_named(header) and header[each] else each + 1 for each in likely
        ]
        raise UserError(
            f"{table.owner} has the columns {examples(header, limit=30)}. Name the two that hold "
            f"node ids, as in `columns = {json.dumps(example, ensure_ascii=False)}`. If a row is "
            'not one edge, set `layout` to "lists" or "matrix".'
        )
    return _Columns(header, ends[0], ends[1], weight, tie, split)


def _with_networkx_weight(rows: TextRows, name: str) -> TextRows:
    """Return rows such as `a b {'weight': 0.5}` with that one value as their third column."""
    data = pc.binary_join_element_wise(*rows.columns[2:], " ", null_handling="replace")
    pattern = rf"'{re.escape(name)}': (?:np\.\w+\()?(?P<value>[^ ,)}}]+)"
    values = pc.struct_field(pc.extract_regex(data, pattern), "value")
    if values.null_count == len(values):
        raise UserError(f"no edge has the attribute {name!r}. The first has {data[0]}.")
    return TextRows([rows.column(0), rows.column(1), values])


def _refuse_stray_rows(owner: str, rows: TextRows, raw: RawGraph) -> None:
    """Refuse comments without a space, and words among numbered rows, such as a second header."""

    def matching(pattern: str) -> NDArray[np.bool_]:
        return pc.match_substring_regex(raw.ids, pattern).to_numpy(zero_copy_only=False)

    is_stray, is_number = matching("^[#%]")[raw.sources], matching(r"^-?\d+$")
    numbered = is_number[raw.sources]
    if numbered.mean() > 0.5 and np.array_equal(numbered, is_number[raw.targets]):
        is_stray |= ~numbered
    if is_stray.any():
        raise UserError(
            f"{owner} has the row {' '.join(rows.row(int(is_stray.argmax())))!r}, which does not "
            'look like an edge. Remove it, or make it a comment with "# ". If it is an edge, set '
            "`header` to true or false, and every row below the header is taken as one."
        )


def _without_missing_ends(
    raw: RawGraph, missing: list[str] | None
) -> tuple[RawGraph, NDArray[np.bool_]]:
    """Return the graph without nodes such as "n/a", and which of its rows are still edges."""
    is_mark = is_among(raw.ids, MISSING_MARKS if missing is None else missing)
    if missing is None and not all_match(raw.ids.filter(pc.invert(is_mark)), r"^\d+$"):
        # Among names, NA and nan may be initials, a country or a person.
        is_mark = pc.and_not(is_mark, is_among(raw.ids, ["NA", "nan"]))
    is_node = ~is_mark.to_numpy(zero_copy_only=False)
    is_edge = is_node[raw.sources] & is_node[raw.targets]
    notes = list(raw.notes)
    if not is_node.all():
        notes.append(f"{np.count_nonzero(~is_edge):,} rows with a missing id give no edge")
    ids = raw.ids.filter(is_node)
    if missing is None and pc.index(ids, "NA").as_py() >= 0:
        notes.append("'NA' is taken as a node, unless `missing` lists it")
    raw, new_number = ties.only_rows(raw, is_edge), np.cumsum(is_node) - 1
    sources, targets = new_number[raw.sources], new_number[raw.targets]
    return raw._replace(ids=ids, sources=sources, targets=targets, notes=notes), is_edge


def _has_words(ids: pa.Array) -> bool:
    """Most large graphs have only digits in their ids, and need none of the checks on words."""
    return not pc.all(pc.ascii_is_decimal(ids)).as_py()


def _listed_pairs(table: Table, rows: TextRows, columns: _Columns, spec: GraphSpec) -> RawGraph:
    """Return the graph with an edge for every row."""
    sources, targets = rows.column(columns.source), rows.column(columns.target)
    if "" in (spec.missing or []):
        sources, targets = sources.fill_null(""), targets.fill_null("")
    if sources.null_count or targets.null_count:
        short = pc.index(pc.or_(sources.is_null(), targets.is_null()), True).as_py()
        raise UserError(
            f"{table.owner} has a row without two node ids: {' '.join(rows.row(short))!r}. "
            'Complete it or remove it. If such a row is a node without ties, set `missing = [""]`.'
        )
    attributes = {}
    if declarations.is_two_mode(table):
        sources = pc.binary_join_element_wise("left", sources, "-")
        targets = pc.binary_join_element_wise("right", targets, "-")
    ids, ranks = rank_labels(sources, targets)
    if _has_words(ids):
        if not (respelled := as_whole_numbers(ids)).equals(ids):
            ids, new_rank = rank_labels(respelled)
            ranks = new_rank[ranks]
        refuse_ids_written_two_ways(table.owner, ids)
    notes = [f"header {' '.join(columns.header).strip()!r} skipped"] if columns.header else []
    if declarations.is_two_mode(table):
        attributes["side"] = pc.if_else(pc.starts_with(ids, "left"), "left", "right")
        notes.append("two-mode, so the two columns are numbered separately")
    source_ranks, target_ranks = ranks.reshape(2, -1)
    return RawGraph(
        ids,
        source_ranks,
        target_ranks,
        declarations.declared_direction(table),
        attributes,
        notes,
        weights=None if columns.weight is None else rows.column(columns.weight),
        loosely_declared=True,
    )


def _gephi_types(rows: TextRows, header: Sequence[str]) -> tuple[int, NDArray[np.bool_]] | None:
    """Return the position of Gephi's column Type, and which rows it makes arcs, if there is one."""
    for position, name in enumerate(header):
        if name.lower() == "type":
            types = pc.utf8_lower(rows.column(position))
            if all_match(types.unique(), "^(directed|undirected|mutual)$"):
                # Gephi takes an edge without a type as directed.
                return position, pc.equal(types.fill_null("directed"), "directed").to_numpy()
    return None


def _graph_of_rows(table: Table, rows: TextRows, columns: _Columns, spec: GraphSpec) -> RawGraph:
    raw = _listed_pairs(table, rows, columns, spec)
    has_words = _has_words(raw.ids)
    if has_words and table.has_header is None:
        _refuse_stray_rows(table.owner, rows, raw)
    if has_words and spec.layout is None:
        doubts.refuse_packed_neighbours(table.owner, rows.column(columns.source), raw.ids)
    used = {columns.source, columns.target, columns.tie, columns.split}
    if types := _gephi_types(rows, columns.header):
        used.add(types[0])
        raw = with_directions(raw, types[1])
    others = [position for position in range(rows.width) if position not in used]
    unnamed = {0} if columns.header[:1] == [""] else set()  # Row numbers are no loss.
    if set(others) - unnamed - {columns.weight}:
        raw = raw._replace(notes=[*raw.notes, "other columns, such as weights, ignored"])
    if has_words or spec.missing:
        raw, is_edge = _without_missing_ends(raw, spec.missing)
        raw = raw._replace(notes=[*raw.notes, *notes_on_odd_ids(raw.ids)])
        if not is_edge.all():
            rows = rows.where(pa.array(is_edge))
    if columns.tie is not None:
        return ties.only_ties(raw, rows.column(columns.tie), table.owner)
    if spec.tie is None:
        names = dict(enumerate(columns.header)) if is_named(columns.header) else {}
        by_name = {names.get(each) or each + 1: rows.column(each) for each in others}
        ties.refuse_unused_tie_column(table.owner, raw, by_name)
    return raw


def _rows_by_network(owner: str, rows: TextRows, position: int) -> dict[str, TextRows]:
    """Return the rows for each value of the `split` column."""
    names = rows.column(position)
    if names.null_count:
        row = rows.row(pc.index(names.is_null(), True).as_py())
        raise UserError(f"{owner} has a row with no value to `split` by: {' '.join(row)!r}.")
    distinct, ranks = rank_labels(names)
    order, sizes = np.argsort(ranks, kind="stable"), np.bincount(ranks)
    grouped = TextRows([column.take(order) for column in rows.columns])
    ends = np.cumsum(sizes)
    return {
        name: grouped[start:end]
        for name, start, end in zip(distinct.to_pylist(), ends - sizes, ends, strict=True)
    }


def _refuse_doubtful_columns(
    table: Table, header: Sequence[str], rows: TextRows, spec: GraphSpec
) -> None:
    """Question the columns after the second, unless a name, a comment or a key explains them."""
    explained_columns = len(header) if is_named(header) else 2
    if rows.width <= explained_columns or spec.columns or spec.split:
        return
    if 3 in (spec.weight, spec.tie) or declarations.declared_direction(table) is not None:
        return
    if spec.layout is None and not named_ends(header):
        doubts.refuse_adjacency_lists(table.owner, rows)
    if not is_named(header):
        doubts.refuse_leading_times(table.owner, rows)


def read_edges(table: Table, spec: GraphSpec) -> dict[str, RawGraph]:
    """Return a graph for each value of the `split` column, or else one graph under ""."""
    header, rows = split_header(table, spec)
    if not len(rows):
        raise UserError(f"{table.owner} has no edges.")
    declarations.refuse_if_cut_short(table, len(rows))
    has_networkx_data = not header and (rows.column(2)[0].as_py() or "").startswith("{")
    if not has_networkx_data:
        _refuse_doubtful_columns(table, header, rows, spec)
    elif isinstance(spec.weight, str):
        rows = _with_networkx_weight(rows, spec.weight)
        spec = spec.model_copy(update={"weight": 3})
    columns = _choose_columns(table, header, rows, spec)
    if columns.split is None:
        return {"": _graph_of_rows(table, rows, columns, spec)}
    graphs = {}
    for name, own_rows in _rows_by_network(table.owner, rows, columns.split).items():
        with MemberError.naming(name):
            graphs[name] = _graph_of_rows(table, own_rows, columns, spec)
    return graphs
