"""The layout with a node, then its neighbours: adjacency lists and nomination tables."""

import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweep.config.config import GraphSpec
from sweep.core.errors import UserError, examples
from sweep.inputs.cells import (
    MISSING_MARKS,
    Table,
    TextRows,
    all_match,
    any_recurs,
    blanked,
    is_among,
)
from sweep.inputs.id_spellings import as_whole_numbers, notes_on_odd_ids
from sweep.inputs.layouts.declarations import declared_direction
from sweep.inputs.layouts.doubts import split_packed
from sweep.inputs.layouts.header import ask_for_header, given_columns, row_with_names
from sweep.inputs.layouts.names import named_ends, nomination_columns
from sweep.inputs.raw import RawGraph
from sweep.networks.labels import column_position, rank_labels

# Surveys often write "nobody" or "no answer" as 0, a negative number, or a row of nines.
_SURVEY_CODE = r"^(0|-\d*|9{2,})$"


def _split_header(table: Table, spec: GraphSpec) -> tuple[list[str], TextRows]:
    """Return the header, which is [] if there is none, and the rows of nodes."""
    rows = table.rows
    if any(comment.startswith("# GMT") for comment in table.comments):
        # NetworkX starts with the command that wrote the file, as a comment without a space.
        return [], rows.where(pc.invert(pc.starts_with(rows.column(0), "#")))
    if table.has_header is False:
        return [], rows
    if (index := row_with_names(rows, given_columns(table, spec))) is not None:
        return rows.row(index), rows[index + 1 :]
    titled = rows.without_titles()
    first, rest = titled.row(0), titled[1:]
    if table.has_header or nomination_columns(titled) or named_ends(first):
        return first, rest
    if all_match(rest.column(0), r"^\d+:?$"):
        return ([], titled) if first[0].rstrip(":").isdecimal() else (first, rest)
    if any_recurs(first, rest):
        return [], rows
    raise ask_for_header(table.owner, first, "a header")


def _positions(table: Table, header: list[str], rows: TextRows, spec: GraphSpec) -> list[int]:
    """Return the position of the column of nodes, and then those of their neighbours."""
    width = max(rows.width, len(header))
    if spec.columns:
        columns = given_columns(table, spec)
        return [column_position(column, header, width, table.owner) for column in columns]
    first = 1 if header and not header[0] else 0  # R and pandas start with unnamed row numbers.
    friends = nomination_columns(table.rows.without_titles()) if header else []
    if friends and friends != list(range(first + 1, width)):
        names = [header[position] for position in (first, *friends)]
        raise UserError(
            f"{table.owner} has other columns beside its nominations. Name the column of nodes and "
            f"then those of their neighbours: `columns = {json.dumps(names, ensure_ascii=False)}`."
        )
    if first < len(header) and re.search(r"\D\d+$", header[first]) and not named_ends(header):
        raise UserError(
            f"{table.owner} starts with the column {header[first]!r}, which may hold neighbours. "
            "In `columns`, name the column of nodes and then those of their neighbours."
        )
    return list(range(first, max(width, first + 2)))


def _nominations(
    nodes: pa.ChunkedArray, neighbours: list[pa.ChunkedArray]
) -> tuple[pa.Array, pa.Array]:
    """Return the row and the id of each neighbour that is named."""
    if len(neighbours) == 1:  # One cell may then hold them all.
        known = set(nodes.to_pylist())
        lists = [
            [cell] if cell is None or cell in known else split_packed(cell)
            for cell in neighbours[0].to_pylist()
        ]
        packed = pa.array(lists, pa.list_(pa.string()))
        row_numbers, named = pc.list_parent_indices(packed), packed.flatten()
        return row_numbers.filter(named.is_valid()), named.drop_null()
    row_numbers = np.concatenate([np.flatnonzero(column.is_valid()) for column in neighbours])
    return pa.array(row_numbers), TextRows(neighbours).cells().drop_null().combine_chunks()


def read_lists(table: Table, spec: GraphSpec) -> RawGraph:
    """Return the graph of a table in which each row is a node and its neighbours."""
    header, rows = _split_header(table, spec)
    nodes, *neighbours = [rows.column(each) for each in _positions(table, header, rows, spec)]
    nodes = blanked(pc.utf8_rtrim(nodes, ":"), spec.missing or ["n/a", "N/A", "NaN"])
    # Punctuation alone, as in a ruled line below the header, is no id.
    nodes = pc.if_else(pc.match_substring_regex(nodes, "^[[:punct:]]*$"), None, nodes)
    if nodes.null_count:
        row = rows.row(pc.index(nodes.is_null(), True).as_py())
        raise UserError(f"{table.owner} has a row without a node: {' '.join(row)!r}.")
    row_numbers, named = _nominations(nodes, neighbours)
    nodes, named = as_whole_numbers(nodes.combine_chunks()), as_whole_numbers(named)
    has_no_row = pc.invert(pc.is_in(named, nodes))
    if spec.missing is None:
        is_missing = pc.and_(has_no_row, is_among(named, MISSING_MARKS))
    else:
        is_missing = is_among(named, spec.missing)
    outsiders = named.filter(pc.and_not(has_no_row, is_missing)).unique()
    codes = outsiders.filter(pc.match_substring_regex(outsiders, _SURVEY_CODE)).to_pylist()
    notes = ["read as lists of neighbours"]
    if header and codes and spec.missing is None:
        raise UserError(
            f"{table.owner} names {examples(codes)}, which has no row and may be a code for no "
            f"answer. Set `missing = {json.dumps(codes)}` if so, or `missing = []` if it is a node."
        )
    if header and len(outsiders):
        some = examples(outsiders[:3].to_pylist())
        notes.append(f"{len(outsiders):,} nodes named without a row of their own, such as {some}")
    is_given = pc.invert(is_missing)
    ids, ranks = rank_labels(nodes, named.filter(is_given))
    sources, targets = ranks[row_numbers.filter(is_given).to_numpy()], ranks[len(nodes) :]
    notes += notes_on_odd_ids(ids)
    directed = declared_direction(table)
    if directed is None and header:
        directed = True  # A nomination goes from the one who names to the one who is named.
    return RawGraph(ids, sources, targets, directed, notes=notes, loosely_declared=True)
