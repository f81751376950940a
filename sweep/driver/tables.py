"""Turning stored rows into tables. Each run writes them afresh, for the cells of its config."""

import itertools
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sweep.config.graph_axes import graph_parameters
from sweep.core import codec
from sweep.core.errors import describe_error
from sweep.core.steps import Step
from sweep.execution.batch import Failure
from sweep.planning.plan import Goal, Plan, Window
from sweep.results import scenario_cells, schemas
from sweep.results.table_spec import (
    PARAMETERS,
    SCENARIO,
    NodeId,
    Seconds,
    Table,
    arrow_type,
    parameter_type,
)
from sweep.storage.store import MemoryStore
from sweep.task import Reader

_ROW_GROUP = 1_000_000
_DECODED_BYTES = 32_000_000  # Of stored rows, at a time.
_IDS_PER_ROW = 4  # In memory, about as large as a row.

_MALFORMED_ROWS = (pa.ArrowException, ValueError, TypeError, LookupError, OverflowError)

Columns = dict[str, Any]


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


def _row_groups(
    spec: Table, pieces: Sequence[tuple[int, Columns]], goals: Sequence[Goal], heads: pa.Table
) -> Iterator[pa.Table]:
    """Yield one table's rows, in groups of about a million.

    Args:
        pieces: The rows that steps returned, each with the position of its goal.
        heads: A row for each goal, whose columns are put in front of each of that goal's rows.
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
                values = goals[owner].network.ids.take(pa.array(values, pa.int64()))
            elif is_id_list:
                values = _id_lists(goals[owner].network.ids, values)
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


def _heads(plan: Plan, goals: Sequence[Goal], parameters: Sequence[Columns]) -> pa.Table:
    """Return a row for each goal, with the cell's id, its graph and its parameters."""
    model, networks = plan.task.parameters, [goal.network for goal in goals]
    columns = {
        "cell_id": pa.array([goal.cell_id for goal in goals], pa.string()),
        "graph": pa.array([network.name for network in networks], pa.string()),
    }
    of_graph = graph_parameters(plan.grid.graph_parameters(model)), [n.variant for n in networks]
    given = plan.grid.values()
    for settings, rows in (of_graph, (model, parameters)):
        for name, field in settings.model_fields.items():
            kind = parameter_type(field.annotation, given.get(name, [field.default]))
            values = [row.get(name) for row in rows]
            if kind == pa.string():  # A structured value appears as its label.
                values = [None if value is None else str(value) for value in values]
            columns[name] = pa.array(values, kind)
    if plan.grid.scenarios:
        columns[SCENARIO] = pa.array([goal.scenario for goal in goals], pa.int64())
    return pa.table(columns)


def _cost(steps: Iterable[Step], seconds: Mapping[bytes, float]) -> float:
    """Return the seconds of these steps and of all that they need, each counted once."""
    found, unvisited = {}, [*steps]
    while unvisited:
        step = unvisited.pop()
        if step.key not in found and step.key in seconds:  # Inputs are not there.
            found[step.key] = seconds[step.key]
            unvisited += step.needs  # type: ignore[arg-type]
    return sum(found.values())


def failure_of(goal: Goal, failures: Mapping[bytes, Failure]) -> Failure | None:
    return next((failures[step.key] for step in goal.steps if step.key in failures), goal.failure)


def _groups(
    plan: Plan,
    goals: Sequence[Goal],
    stored: Mapping[bytes, bytes],
    seconds: Mapping[bytes, float],
    failures: Mapping[bytes, Failure],
) -> Iterator[tuple[str, pa.Table]]:
    """Yield the row groups of every table for these goals. An unfinished goal has no results."""
    specs = plan.task.all_tables
    timed = {
        t: c for t, spec in specs.items() for c, kind in spec.columns.items() if kind is Seconds
    }
    pieces: dict[str, list[tuple[int, Columns]]] = {name: [] for name in specs}
    parts, parameters = list[Goal](), list[Columns]()  # Each has a row of `heads`.
    first_parts, statuses, costs = [], [], []
    for goal in goals:
        done = goal.is_planned
        for step in goal.steps:
            done &= step.key in stored
        failure = None if done else failure_of(goal, failures)
        first_parts.append(len(parts))
        for position, part in enumerate(goal.parts or [goal], len(parts)):
            parts.append(part)
            parameters.append(part.parameters)
            for step in part.steps:
                rows = codec.decode(stored[step.key]) if step.key in stored else {}
                if PARAMETERS in rows:
                    parameters[-1] = parameters[-1] | rows.pop(PARAMETERS)
                for name, columns in rows.items() if done else ():
                    if name in timed:
                        count, columns = _as_sequences(columns)
                        columns[timed[name]] = [_cost([step], seconds)] * count
                    pieces[name].append((position, columns))
            if failure and (own_failure := failure_of(part, failures)):
                pieces["failures"].append((position, own_failure._asdict()))
        statuses.append("done" if done else "failed" if failure else "pending")
        costs.append(_cost(goal.steps, seconds) if done else None)

    heads = _heads(plan, parts, parameters)
    of_graphs = heads.select(["graph", *plan.grid.graph_parameters(plan.task.parameters)])
    for name, spec in specs.items():
        if name == "cells":
            continue
        own = pieces.pop(name)
        groups = _row_groups(spec, own, parts, of_graphs if spec.per_graph else heads)
        if spec.takes_more_columns:
            yield name, _with_further_columns(spec, groups, own)
        else:
            yield from ((name, group) for group in groups)
    if plan.grid.scenarios:
        heads = heads.take(pa.array(first_parts, pa.int64())).drop_columns([SCENARIO])
    cells = heads.append_column("status", pa.array(statuses, pa.string()))
    cells = cells.append_column("seconds", pa.array(costs, pa.float64()))
    yield "cells", cells.take(np.flatnonzero([bool(goal.cell_id) for goal in goals]))


def _portions(window: Window, store: MemoryStore) -> list[list[Goal]]:
    """Split the goals into portions whose stored rows fit in memory."""
    portions, size = [list[Goal]()], 0
    for goal in window.goals:
        if size >= _DECODED_BYTES:
            portions.append([])
            size = 0
        portions[-1].append(goal)
        size += sum(store.size_of(step.key) for step in goal.steps)
    return portions


def window_rows(
    plan: Plan, window: Window, store: MemoryStore, failures: dict[bytes, Failure]
) -> Iterator[tuple[str, pa.Table]]:
    """Yield row groups, each with its table's name. Every table has one at least.

    A goal whose rows do not fit the tables fails alone, and is added to `failures`.
    """
    seconds = {step.key: store.seconds_of(step.key) for step in window.steps}

    def groups_of(goals: Sequence[Goal]) -> list[tuple[str, pa.Table]]:
        stored = store.read({step.key for goal in goals for step in goal.steps} - failures.keys())
        return [*_groups(plan, goals, stored, seconds, failures)]

    def groups_without_faulty(goals: Sequence[Goal]) -> list[tuple[str, pa.Table]]:
        try:
            return groups_of(goals)
        except _MALFORMED_ROWS as error:
            if len(goals) > 1:
                groups_without_faulty(goals[: len(goals) // 2])
                groups_without_faulty(goals[len(goals) // 2 :])
            elif goals[0].steps:
                failure = Failure("writing its rows", describe_error(error), traceback.format_exc())
                failures[_faulty_step(goals[0], groups_of).key] = failure
        return groups_of(goals)

    portions, schema_of = _portions(window, store), dict[str, pa.Schema]()
    open_ended = [name for name, spec in plan.task.tables.items() if spec.takes_more_columns]
    if open_ended and len(portions) > 1:
        # Such a table's types follow from all its values, so they need a pass of their own.
        for goals in portions:
            for name, rows in groups_without_faulty(goals):
                if name in open_ended:
                    earlier = schema_of.get(name, rows.schema)
                    schema_of[name] = schemas.common_schema([earlier, rows.schema])
    for goals in portions:
        for name, rows in groups_without_faulty(goals):
            yield name, schemas.conformed(rows, schema_of[name]) if name in schema_of else rows


def _faulty_step(goal: Goal, groups_of: Callable[[Sequence[Goal]], object]) -> Step:
    """Return the step whose rows do not fit. Other cells may share the goal's other steps."""
    for step in goal.steps:
        try:
            groups_of([goal._replace(steps=[step], parts=())])
        except _MALFORMED_ROWS:
            return step
    return goal.steps[-1]


def compared_rows(plan: Plan, read: Reader) -> Iterator[tuple[str, Iterator[pa.Table]]]:
    """Yield the name and the row groups of each table that compares cells."""
    if specs := {name: spec for name, spec in plan.task.tables.items() if spec.compares_cells}:
        if by_scenario := plan.grid.scenarios and not plan.task.hedging:
            read = partial(scenario_cells.read_as_cells, read)
        compared, heads = plan.task.compare(read), read("cells").drop_columns(["status", "seconds"])
        rows = [compared.get(cell_id, {}) for cell_id in heads["cell_id"].to_pylist()]
        heads = scenario_cells.as_scenarios(heads) if by_scenario else heads
        for name, spec in specs.items():
            pieces = [(position, own[name]) for position, own in enumerate(rows) if name in own]
            yield name, _row_groups(spec, pieces, (), heads)
