"""Stored rows to Parquet tables. Each run writes them afresh, for the cells of its config."""

import itertools
import types
import typing
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sweep import atomic, codec
from sweep.execution.batch import Failure
from sweep.folder import ResultsFolder
from sweep.graph_axes import graph_parameters
from sweep.grid import graph_parameter_names
from sweep.plan import Goal, Plan, upstream
from sweep.steps import Step
from sweep.store import Store
from sweep.task import PARAMETERS, NodeId, Rows, Seconds, Table

_ARROW_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), Seconds: pa.float64()}
_ROW_GROUP = 1_000_000
_IDS_PER_ROW = 4  # In memory, about as large as a row.

Columns = dict[str, Any]


def _arrow_type(annotation: Any) -> pa.DataType:
    """Anything but a plain number or boolean is shown as text."""
    if isinstance(annotation, pa.DataType):
        return annotation
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return _arrow_type(parts[0])
    if origin in (typing.Union, types.UnionType):
        kinds = {_arrow_type(part) for part in parts if part is not type(None)}
        if pa.float64() in kinds:
            kinds.discard(pa.int64())
        return kinds.pop() if len(kinds) == 1 else pa.string()
    if annotation == list[NodeId]:
        return pa.list_(pa.string())
    if origin is typing.Literal:
        return _arrow_type(type(parts[0]))
    return _ARROW_TYPES.get(annotation, pa.string())


def _as_sequences(columns: Columns) -> tuple[int, Columns]:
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
    sizes = lists["sizes"]
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    positions = np.repeat(lists["starts"] - offsets[:-1], sizes) + np.arange(offsets[-1])
    return pa.ListArray.from_arrays(offsets, ids.take(lists["members"][positions]))


def _row_groups(
    spec: Table, pieces: Sequence[tuple[int, Columns]], goals: Sequence[Goal], heads: pa.Table
) -> Iterator[pa.Table]:
    """`pieces` are rows with the position of their goal, whose row in `heads` leads each."""
    owners: list[int] = []
    counts: list[int] = []
    chunks: dict[str, list[Any]] = {name: [] for name in spec.columns}

    def flush() -> pa.Table:
        table = heads.take(np.repeat(np.array(owners, np.int64), counts))
        for name, annotation in spec.columns.items():
            table = table.append_column(name, _concatenate(chunks[name], _arrow_type(annotation)))
        for gathered in (owners, counts, *chunks.values()):
            gathered.clear()
        return table

    rows = 0
    for owner, piece in pieces:
        if rows >= _ROW_GROUP:
            yield flush()
            rows = 0
        count, columns = _as_sequences(piece)
        owners.append(owner)
        counts.append(count)
        rows += count
        for name, annotation in spec.columns.items():
            values: Any = columns[name] if name in columns else [None] * count
            if annotation is NodeId:
                values = goals[owner].network.ids.take(pa.array(values, pa.int64()))
            elif annotation == list[NodeId]:
                values = _id_lists(goals[owner].network.ids, values)
                rows += len(values.values) // _IDS_PER_ROW
            elif isinstance(values, dict):
                values = pa.array(values["labels"]).take(values["positions"])
            chunks[name].append(values)
    yield flush()


def _cost(steps: Sequence[Step], store: Store) -> float:
    return sum(store.seconds.get(step.key, 0.0) for step in upstream(steps))


def _goal_rows(
    goal: Goal,
    store: Store,
    stored: Mapping[bytes, bytes],
    failures: Mapping[bytes, Failure],
    timed: Sequence[tuple[str, str]],
) -> tuple[dict[str, Any], list[Rows]]:
    """A goal's parameter columns, and its rows. An unfinished goal has none of the task's."""
    parameters, results = dict(goal.parameters), []
    for step in goal.steps:
        if step.key in stored:
            rows: Rows = codec.decode(stored[step.key])
            parameters |= rows.pop(PARAMETERS, {})
            for table, column in timed:
                if table in rows:
                    count, rows[table] = _as_sequences(rows[table])
                    rows[table][column] = [_cost([step], store)] * count
            results.append(rows)
    if len(results) == len(goal.steps):
        status: Columns = {"status": "done", "seconds": _cost(goal.steps, store)}
    elif failure := next((failures[s.key] for s in goal.steps if s.key in failures), None):
        results, status = [{"failures": failure._asdict()}], {"status": "failed"}
    else:
        results, status = [], {"status": "pending"}
    return parameters, [*results, {"cells": status}] if goal.cell_id else results


def _with_more_columns(spec: Table, pieces: Sequence[tuple[int, Columns]]) -> Table:
    """A column whose values have no common type becomes text, so that nothing is lost."""
    columns = dict(spec.columns)
    for name in dict.fromkeys(name for _, piece in pieces for name in piece if name not in columns):
        holders = [piece for _, piece in pieces if name in piece]
        try:
            columns[name] = pa.array([value for piece in holders for value in piece[name]]).type
        except (pa.ArrowException, OverflowError):
            columns[name] = str
            for piece in holders:
                piece[name] = [None if value is None else str(value) for value in piece[name]]
    return replace(spec, columns=columns)


def _write(path: Path, groups: Iterator[pa.Table]) -> None:
    first = next(groups)
    with atomic.replacing(path) as file, pq.ParquetWriter(file, first.schema) as writer:
        for group in itertools.chain([first], groups):
            writer.write_table(group)


def write_tables(
    plan: Plan, store: Store, failures: Mapping[bytes, Failure], folder: ResultsFolder
) -> None:
    specs, goals = plan.task.all_tables, plan.goals
    stored = store.read(step.key for goal in goals for step in goal.steps)
    timed = [
        (t, c) for t, spec in specs.items() for c, kind in spec.columns.items() if kind is Seconds
    ]
    pieces: dict[str, list[tuple[int, Columns]]] = {name: [] for name in specs}

    def gather(position: int, rows: Rows) -> None:
        for name, columns in rows.items():
            pieces[name].append((position, columns))

    head_rows = []
    for position, goal in enumerate(goals):
        parameters, results = _goal_rows(goal, store, stored, failures, timed)
        of_graph = {"graph": goal.network.name, **goal.network.variant}
        head_rows.append({"cell_id": goal.cell_id, **of_graph, **parameters})
        for rows in results:
            gather(position, rows)
    graph_names = graph_parameter_names(plan.config, plan.task.parameters)
    fields = graph_parameters(graph_names).model_fields | plan.task.parameters.model_fields
    head_types = {"cell_id": pa.string(), "graph": pa.string()}
    head_types |= {name: _arrow_type(field.annotation) for name, field in fields.items()}
    for name in [name for name in fields if head_types[name] == pa.string()]:
        for row in head_rows:  # A structured value appears as its label.
            row[name] = None if row.get(name) is None else str(row[name])
    heads = pa.Table.from_pylist(head_rows, pa.schema(head_types))

    def write(comparing: bool) -> None:
        for name, spec in specs.items():
            if spec.compares_cells == comparing:
                if spec.takes_more_columns:
                    spec = _with_more_columns(spec, pieces[name])
                own_heads = heads.select(["graph", *graph_names]) if spec.per_graph else heads
                _write(
                    folder.table_path(name), _row_groups(spec, pieces.pop(name), goals, own_heads)
                )

    write(comparing=False)
    compared = plan.task.compare(folder.read_table)
    for position, goal in enumerate(goals):
        gather(position, compared.get(goal.cell_id or "", {}))
    write(comparing=True)
