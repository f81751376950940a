"""What [uncertain] asks of a task, and the table `scenarios` of a task that makes no plan."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sweep.config.grid import Grid
from sweep.core.errors import SettingError
from sweep.core.steps import Step, step
from sweep.results.table_spec import SCENARIO, Rows, Table
from sweep.task import Task

MEANS = Table(
    "With [uncertain]: a row per cell and scenario, with the mean over the replicates of each "
    "number that a replicate gives once.",
    {},
    takes_more_columns=True,
)


def task_for_scenarios(task: Task[Any], name: str, grid: Grid) -> Task[Any]:
    """Return the task with a table `scenarios`, or raise SettingError if it cannot have these."""
    columns = [column for table in task.tables.values() for column in table.columns]
    if SCENARIO in map(str.lower, [*task.parameters.model_fields, *columns]):
        problem = f"adds the column {SCENARIO!r}, a name that {name} uses. Rename it there."
        raise SettingError("uncertain", problem)
    if not task.hedging:
        if "scenarios" in task.tables:
            problem = f"adds the table 'scenarios', a name that {name} uses. Rename it there."
            raise SettingError("uncertain", problem)
        return dataclasses.replace(task, tables={**task.tables, "scenarios": MEANS})
    if not (unknowns := task.hedging.unknowns):
        raise SettingError("uncertain", f"{name} cannot plan for several scenarios. Use [grid].")
    for parameter in grid.uncertain:
        if parameter in task.parameters.model_fields and parameter not in unknowns:
            raise SettingError(
                parameter,
                "must be known when the plan is made. Move it under [grid]. These can be "
                f"uncertain: {', '.join(unknowns)} and missing_ties.",
            )
    return task


def _single_row(columns: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return a step's one row of a table, or None if it may give several, such as one per node."""
    row = {}
    for name, values in columns.items():
        if isinstance(values, np.ndarray | dict) or (isinstance(values, list) and len(values) != 1):
            return None
        row[name] = values[0] if isinstance(values, list) else values
    return row


def _means(rows: Sequence[Mapping[str, Any]], skipped: Sequence[str]) -> dict[str, float]:
    """Return the mean of each numeric column of these rows, and its error as `<column>_se`."""
    numbers: dict[str, list[float]] = {}
    for row in rows:
        for name, value in row.items():
            if isinstance(value, int | float | np.number | np.bool_) and name not in skipped:
                numbers.setdefault(name, []).append(float(value))
    means = {}
    for name, values in numbers.items():
        if name.endswith("_se") and name[:-3] in numbers:
            continue
        with np.errstate(all="ignore"):  # A user's function may return infinities.
            means[name] = float(np.mean(values))
            if len(values) > 1:
                means[f"{name}_se"] = float(np.std(values, ddof=1) / np.sqrt(len(values)))
            elif f"{name}_se" in numbers:
                means[f"{name}_se"] = numbers[f"{name}_se"][0]
    return means


@step("scenario_means")
def scenario_means(*, results: list[Rows], skipped: dict[str, list[str]]) -> Rows:
    """Return a scenario's row. `skipped` has, for each table, the columns that measure nothing."""
    found: dict[str, Any] = {}
    for table, columns in skipped.items():
        rows = [_single_row(each[table]) for each in results if table in each]
        singles = [row for row in rows if row is not None]
        if len({row.get("replicate") for row in singles}) == len(rows):  # One for each replicate.
            means = _means(singles, columns)
            prefix = f"{table}_" if means.keys() & found.keys() else ""
            found |= {f"{prefix}{name}": [value] for name, value in means.items()}
    return {"scenarios": found}


def plan_means(task: Task[Any], steps: Sequence[Step]) -> Step:
    """Plan the row of `scenarios` that sums up the rows of these steps."""
    skipped = {
        name: [
            column
            for column, kind in table.columns.items()
            if column == "replicate" or kind not in (bool, int, float)
        ]
        for name, table in task.tables.items()
    }
    return scenario_means(results=[*steps], skipped=skipped)
