"""The tables that a report draws from."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sweep.report.results_reader import ResultsReader
from sweep.results.scenario_cells import read_as_cells
from sweep.results.table_spec import SCENARIO

Frame = Any  # A pandas DataFrame.


class Tables:
    """A results folder's tables, as DataFrames.

    Attributes:
        parameters: The columns that say which cell a row is about: the graph's, then the task's.
        varied: `graph`, and those of them that the config put on an axis. Others, such as a default
            that depends on the graph, may vary too, but a reader has never heard of them.
        has_scenarios: Whether the config had [uncertain].
    """

    def __init__(self, results: ResultsReader) -> None:
        self._results = results
        self.parameters, self.varied = results.parameters, results.varied
        self.has_scenarios = results.has_scenarios
        self.cells: Frame = self.read("cells")

    @property
    def has_results(self) -> bool:
        return bool((self.cells.status == "done").any())

    @property
    def names(self) -> list[str]:
        return [*self._results.datasets]

    @cached_property
    def unknowns(self) -> list[str]:
        """Those of `varied` that differ between the scenarios of a cell."""
        if not self.has_scenarios:
            return []
        by_cell = self.read("scenarios", ["cell_id", *self.varied]).groupby("cell_id")
        return [name for name in self.varied if (by_cell[name].nunique(dropna=False) > 1).any()]

    def columns(self, name: str) -> list[str]:
        return self._results.datasets[name].schema.names

    def _rows(self, name: str, where: Any, columns: list[str] | None) -> pa.Table:
        return self._results.read(name, where, columns)

    def read(
        self, name: str, columns: Sequence[str] | None = None, **among: Iterable[Any]
    ) -> Frame:
        """Return the rows whose values are `among` those given."""
        schema, wanted = self._results.datasets[name].schema, pc.scalar(True)
        for column, values in among.items():
            listed = pa.array(list(values), schema.field(column).type, from_pandas=True)
            wanted &= pc.field(column).isin(listed)
        chosen = [*dict.fromkeys(columns)] if columns else None
        return self._rows(name, wanted, chosen).to_pandas()

    def as_task_sees_them(self) -> "Tables":
        """Return the tables for the task's own sections."""
        hedges = self._results.task and self._results.task.hedging
        return _ScenariosAsCells(self._results) if self.has_scenarios and not hedges else self


class _ScenariosAsCells(Tables):
    """For a task that makes no plan, and so draws each scenario as it would a cell."""

    def __init__(self, results: ResultsReader) -> None:
        super().__init__(results)
        self.has_scenarios = False

    @property
    def names(self) -> list[str]:
        return [name for name in super().names if name != "scenarios"]

    def columns(self, name: str) -> list[str]:
        return [column for column in super().columns(name) if column != SCENARIO]

    def _rows(self, name: str, where: Any, columns: list[str] | None) -> pa.Table:
        rows = read_as_cells(self._results.read, name, where)
        return rows.select(columns) if columns else rows
