"""From the rows that steps returned to row groups of the tables. Workers can do this too."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sweep.core import codec
from sweep.results import schemas
from sweep.results.table_spec import PARAMETERS, SCENARIO, NodeId, Seconds, Table, arrow_type

_ROW_GROUP = 1_000_000
_IDS_PER_ROW = 4  # In memory, about as large as a row.

Columns = dict[str, Any]


class Owner(NamedTuple):
    """What some rows are about: a graph, a cell, or one scenario of a cell."""

    ids: pa.Array
    results: Sequence[bytes]  # The encoded rows of its steps that have finished.
    seconds: Sequence[float]  # The cost of each, if a table asks for that.
    is_done: bool  # If not, only the parameters that its steps have worked out are shown.
    failure: Columns | None

    def __reduce__(self) -> tuple[Any, ...]:
        results = [codec.Uncopied(r) if len(r) > codec.LARGE_BYTES else r for r in self.results]
        return Owner, (self.ids, results, *self[2:])


class CellRow(NamedTuple):
    owner: int
    status: str
    seconds: float | None


class Portion(NamedTuple):
    """All that it takes to make the rows of some cells, in any process."""

    specs: Mapping[str, Table]
    owners: Sequence[Owner]
    heads: dict[str, list[Any]]  # The columns that lead the rows, with a value for each owner.
    head_schema: pa.Schema
    graph_columns: list[str]  # Those of them that lead a graph's own tables.
    has_scenarios: bool
    cells: Sequence[CellRow]

    def decoded_bytes(self) -> int:
        return sum(codec.full_size(result) for owner in self.owners for result in owner.results)


def timed_columns(specs: Mapping[str, Table]) -> dict[str, str]:
    """Return the column that the engine fills with seconds, by table."""
    return {
        name: column
        for name, spec in specs.items()
        for column, kind in spec.columns.items()
        if kind is Seconds
    }


def _as_sequences(columns: Columns) -> tuple[int, Columns]:
    """Return the number of rows, and the columns as sequences even where there is one row."""
    for values in columns.values():
        if isinstance(values, list | np.ndarray):
            return len(values), columns
    return 1, {name: [value] for name, value in columns.items()}


def _concatenate(chunks: Sequence[Any], kind: pa.DataType) -> pa.Array:
    if all(isinstance(chunk, list) for chunk in chunks):
        return pa.array(list(itertools.chain.from_iterable(chunks)), kind)
    if all(isinstance(chunk, np.ndarray) for chunk in chunks):
        return pa.array(np.concatenate(chunks), kind)
    return pa.concat_arrays([pa.array(chunk, kind) for chunk in chunks])


def _id_lists(ids: pa.Array, lists: Columns) -> pa.Array:
    """Return a column of lists of ids, from the `members`, `starts` and `sizes` of node numbers."""
    sizes = lists["sizes"]
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    positions = np.repeat(lists["starts"] - offsets[:-1], sizes) + np.arange(offsets[-1])
    return pa.ListArray.from_arrays(offsets, ids.take(lists["members"][positions]))


def table_groups(
    spec: Table, pieces: Sequence[tuple[int, Columns]], ids: Sequence[pa.Array], heads: pa.Table
) -> Iterator[pa.Table]:
    """Yield one table's rows, in groups of about a million.

    Args:
        pieces: The rows that steps returned, each with the position of its owner.
        ids: The node ids of each owner's network.
        heads: A row for each owner, whose columns are put in front of each of its rows.
    """
    owners: list[int] = []
    counts: list[int] = []
    chunks: dict[str, list[Any]] = {name: [] for name in spec.columns}

    first, last = (pieces[0][0], pieces[-1][0]) if pieces else (0, -1)
    heads = heads.slice(first, last + 1 - first)
    # A text is then not copied for each of its cell's rows. Files hold plain texts all the same.
    heads = pa.table(
        [each.dictionary_encode() if each.type == pa.string() else each for each in heads.columns],
        heads.column_names,
    )

    def flush() -> pa.Table:
        table = heads.take(np.repeat(np.array(owners, np.int64) - first, counts))
        for name, annotation in spec.columns.items():
            table = table.append_column(name, _concatenate(chunks[name], arrow_type(annotation)))
        for gathered in (owners, counts, *chunks.values()):
            gathered.clear()
        return table

    rows, listed = 0, list[NodeId]
    kinds = [(name, kind is NodeId, kind == listed) for name, kind in spec.columns.items()]
    for owner, piece in pieces:
        if rows >= _ROW_GROUP:
            yield flush()
            rows = 0
        count, columns = _as_sequences(piece)
        owners.append(owner)
        counts.append(count)
        rows += count
        for name, is_id, is_id_list in kinds:
            values: Any = columns[name] if name in columns else [None] * count
            if is_id:
                values = ids[owner].take(pa.array(values, pa.int64()))
            elif is_id_list:
                values = _id_lists(ids[owner], values)
                rows += len(values.values) // _IDS_PER_ROW
            elif isinstance(values, dict):
                values = pa.array(values["labels"]).take(values["positions"])
            chunks[name].append(values)
    yield flush()


def _as_array(values: list[Any] | NDArray[Any]) -> pa.Array:
    """Return values as one array. Those with no common type that Parquet has become text."""
    try:
        array = pa.array(values, from_pandas=isinstance(values, np.ndarray))
    except (pa.ArrowException, OverflowError):
        return schemas.as_text(values)
    return schemas.as_text(values) if "struct<>" in str(array.type) else array


def _further_column(name: str, pieces: Sequence[tuple[int, Columns]]) -> pa.ChunkedArray:
    parts = [
        piece[name] if name in piece else [None] * _as_sequences(piece)[0] for _, piece in pieces
    ]
    arrays: list[pa.Array] = []
    for are_lists, run in itertools.groupby(parts, lambda part: isinstance(part, list)):
        alike = [*run]
        arrays += [_as_array([*itertools.chain(*alike)])] if are_lists else map(_as_array, alike)
    kind = schemas.common_type(array.type for array in arrays)
    return pa.chunked_array([schemas.as_type(array, kind) for array in arrays], kind)


def _with_further_columns(
    spec: Table, groups: Iterable[pa.Table], pieces: Sequence[tuple[int, Columns]]
) -> pa.Table:
    """Add the columns that the rows bring and the table does not declare."""
    table = pa.concat_tables(groups)
    names = [*dict.fromkeys(n for _, piece in pieces for n in piece if n not in spec.columns)]
    for name, distinct in zip(
        names, schemas.distinct_names(names, table.column_names), strict=True
    ):
        table = table.append_column(distinct, _further_column(name, pieces))
    return table


def _heads(portion: Portion, worked_out: Mapping[int, Columns]) -> pa.Table:
    """Return a row for each owner, with the parameters that its steps have `worked_out`."""
    columns = []
    for field in portion.head_schema:
        values = [*portion.heads[field.name]]
        for owner, parameters in worked_out.items():
            values[owner] = parameters.get(field.name, values[owner])
        is_text = field.type == pa.string()
        columns.append(schemas.as_text(values) if is_text else pa.array(values, field.type))
    return pa.table(columns, portion.head_schema)


def _cells(portion: Portion, heads: pa.Table) -> pa.Table:
    rows = portion.cells
    cells = heads.take(pa.array([row.owner for row in rows], pa.int64()))
    cells = cells.drop_columns([SCENARIO] if portion.has_scenarios else [])
    cells = cells.append_column("status", pa.array([row.status for row in rows], pa.string()))
    return cells.append_column("seconds", pa.array([row.seconds for row in rows], pa.float64()))


def row_groups(portion: Portion) -> Iterator[tuple[str, pa.Table]]:
    """Yield row groups, each with its table's name. Every table has one at least."""
    timed, worked_out = timed_columns(portion.specs), dict[int, Columns]()
    pieces: dict[str, list[tuple[int, Columns]]] = {name: [] for name in portion.specs}
    for position, owner in enumerate(portion.owners):
        for number, rows in enumerate(map(codec.decode, owner.results)):
            if PARAMETERS in rows:
                worked_out.setdefault(position, {}).update(rows.pop(PARAMETERS))
            for name, columns in rows.items() if owner.is_done else ():
                if name in timed:
                    count, columns = _as_sequences(columns)
                    columns[timed[name]] = [owner.seconds[number]] * count
                pieces[name].append((position, columns))
        if owner.failure:
            pieces["failures"].append((position, owner.failure))

    heads, ids = _heads(portion, worked_out), [owner.ids for owner in portion.owners]
    of_graphs = heads.select(portion.graph_columns)
    for name, spec in portion.specs.items():
        if name == "cells":
            continue
        own = pieces.pop(name)
        groups = table_groups(spec, own, ids, of_graphs if spec.per_graph else heads)
        if spec.takes_more_columns:
            yield name, _with_further_columns(spec, groups, own)
        else:
            yield from ((name, group) for group in groups)
    yield "cells", _cells(portion, heads)
