"""What the answer and the figures of `cascade.block` both start from."""

from collections.abc import Mapping
from typing import Any

from sweep.report import Frame, Tables, against_best, choices, describe, safest_first
from sweep.task import graph_columns
from sweep_tasks.cascade.block.parameters import PROBLEM_PARAMETERS


class Summary:
    """The finished cells, and the columns that tell them apart.

    Attributes:
        runs: The table of that name.
        problem: The columns that tell the problems apart.
        method: The columns that tell apart the cells of one problem.
        problems: For each problem, its rows of `runs`, with the best cell's first.
    """

    def __init__(self, tables: Tables) -> None:
        self.tables, self.runs = tables, tables.read("runs")
        of_problem = {*graph_columns(tables.parameters), *PROBLEM_PARAMETERS}
        varied = choices(tables, self.runs)
        self.problem = [*dict.fromkeys(["graph", *(n for n in varied if n in of_problem)])]
        self.method = [*dict.fromkeys(["method", *(n for n in varied if n not in of_problem)])]
        self._scenarios = tables.read("scenarios") if tables.has_scenarios else None
        by_problem = self.runs.groupby(self.problem, dropna=False, sort=False)
        self.problems = [self._best_first(runs) for _, runs in by_problem]

    def label(self, row: Mapping[str, Any]) -> str:
        """Return the name of a cell's method."""
        return describe(row, self.method, ["method"])

    def scenarios_of(self, runs: Frame) -> Frame:
        """Return the rows of `scenarios` for one problem, with each plan against the best."""
        assert self._scenarios is not None
        rows = self._scenarios[self._scenarios.cell_id.isin(runs.cell_id)]
        return against_best(rows, self.tables.unknowns)

    def _best_first(self, runs: Frame) -> Frame:
        if self._scenarios is None:
            ids = [
                *runs.groupby("cell_id", sort=False).spread.mean().sort_values(kind="stable").index
            ]
        else:
            ids = safest_first(self.scenarios_of(runs))
        places = runs.cell_id.map({id_: place for place, id_ in enumerate(ids)})
        return runs.loc[places.sort_values(kind="stable").index]
