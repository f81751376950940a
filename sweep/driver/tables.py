"""Gathering stored rows for the tables. Each run writes them afresh, for its config's cells."""

import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from sweep.config.graph_axes import graph_parameters
from sweep.core.errors import describe_error
from sweep.core.steps import Step
from sweep.execution.batch import Failure
from sweep.planning.plan import Goal, Plan, Window
from sweep.results import scenario_cells
from sweep.results.rows import CellRow, Owner, Portion, row_groups, table_groups, timed_columns
from sweep.results.table_spec import SCENARIO, NodeId, parameter_type
from sweep.storage.store import MemoryStore
from sweep.task import Reader

PORTION_BYTES = 16_000_000  # Of rows as they are stored, which may be compressed.
_GROWTH_OF_LISTS = 16  # Nested seed sets are stored as one list, and each is written out.

_MALFORMED_ROWS = (pa.ArrowException, ValueError, TypeError, LookupError, OverflowError)


def _heads(plan: Plan, goals: Sequence[Goal]) -> tuple[dict[str, list[Any]], pa.Schema]:
    """Return the cell's id, the graph and the parameters of each goal, and their types."""
    model, given = plan.task.parameters, plan.grid.values()
    columns: dict[str, list[Any]] = {
        "cell_id": [goal.cell_id for goal in goals],
        "graph": [goal.network.name for goal in goals],
    }
    types = dict.fromkeys(columns, pa.string())
    for settings, rows in (
        (graph_parameters(plan.grid.graph_parameters(model)), [g.network.variant for g in goals]),
        (model, [goal.parameters for goal in goals]),
    ):
        for name, field in settings.model_fields.items():
            kind = types[name] = parameter_type(field.annotation, given.get(name, [field.default]))
            columns[name] = [row.get(name) for row in rows]
            if kind == pa.string():  # A structured value appears as its label.
                columns[name] = [None if value is None else str(value) for value in columns[name]]
    if plan.grid.scenarios:
        columns[SCENARIO], types[SCENARIO] = [goal.scenario for goal in goals], pa.int64()
    return columns, pa.schema(types)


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


class WindowRows:
    """The rows of a window's cells, as they are now. An unfinished cell has no results."""

    def __init__(
        self, plan: Plan, window: Window, store: MemoryStore, failures: dict[bytes, Failure]
    ) -> None:
        """A goal whose rows do not fit the tables fails alone, and is added to `failures`."""
        self._plan, self._store, self._failures = plan, store, failures
        self._seconds = {step.key: store.seconds_of(step.key) for step in window.steps}
        self.shares = self._split(window.goals)

    def _split(self, goals: Sequence[Goal]) -> list[list[Goal]]:
        """Split the goals into shares whose rows take little memory, and a second or so to make."""
        kinds = [kind for spec in self._plan.task.tables.values() for kind in spec.columns.values()]
        room = PORTION_BYTES / (_GROWTH_OF_LISTS if list[NodeId] in kinds else 1)
        shares, size = [list[Goal]()], 0
        for goal in goals:
            if size >= room:
                shares.append([])
                size = 0
            shares[-1].append(goal)
            for step in goal.steps:
                size += self._store.size_of(step.key)
        return shares

    def portion(self, goals: Sequence[Goal]) -> Portion:
        plan, failures, seconds = self._plan, self._failures, self._seconds
        stored = self._store.read({s.key for goal in goals for s in goal.steps} - failures.keys())
        is_timed = bool(timed_columns(plan.task.tables))
        parts, owners, cells = list[Goal](), list[Owner](), list[CellRow]()
        for goal in goals:
            done = goal.is_planned
            for step in goal.steps:
                done &= step.key in stored
            has_failed = not done and failure_of(goal, failures)
            if goal.cell_id:
                status = "done" if done else "failed" if has_failed else "pending"
                cost = _cost(goal.steps, seconds) if done else None
                cells.append(CellRow(len(parts), status, cost))
            for part in goal.parts or [goal]:
                results = [stored[step.key] for step in part.steps if step.key in stored]
                costs = [_cost([step], seconds) for step in part.steps] if is_timed and done else ()
                failure = failure_of(part, failures) if has_failed else None
                parts.append(part)
                owners.append(
                    Owner(part.network.ids, results, costs, done, failure and failure._asdict())
                )
        of_graph = ["graph", *plan.grid.graph_parameters(plan.task.parameters)]
        heads, has_scenarios = _heads(plan, parts), bool(plan.grid.scenarios)
        return Portion(plan.task.all_tables, owners, *heads, of_graph, has_scenarios, cells)

    def _groups_or_error(self, goals: Sequence[Goal]) -> list[tuple[str, pa.Table]]:
        return [*row_groups(self.portion(goals))]

    def groups(
        self, goals: Sequence[Goal], portion: Portion | None = None
    ) -> list[tuple[str, pa.Table]]:
        """Return these goals' row groups, each with its table's name, made in this process."""
        try:
            return [*row_groups(portion or self.portion(goals))]
        except _MALFORMED_ROWS as error:
            if len(goals) > 1:
                self.groups(goals[: len(goals) // 2])
                self.groups(goals[len(goals) // 2 :])
            elif goals[0].steps:
                failure = Failure("writing its rows", describe_error(error), traceback.format_exc())
                self._failures[self._faulty_step(goals[0]).key] = failure
        return self._groups_or_error(goals)

    def _faulty_step(self, goal: Goal) -> Step:
        """Return the step whose rows do not fit. Other cells may share the goal's other steps."""
        for step in goal.steps:
            try:
                self._groups_or_error([goal._replace(steps=[step], parts=())])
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
            yield name, table_groups(spec, pieces, (), heads)
