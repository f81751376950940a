"""A results folder as a report or a shared copy sees it."""

from typing import Any

import pyarrow as pa

from sweep.core.errors import UserError
from sweep.planning.registry import find_task, task_names
from sweep.results.folder import ResultsFolder
from sweep.results.migration import up_to_date
from sweep.results.table_files import explaining_damage, snapshot
from sweep.results.table_spec import SCENARIO


class ResultsReader:
    def __init__(self, folder: ResultsFolder) -> None:
        self._folder, found = folder, snapshot(folder)
        if "cells" not in found.datasets:
            raise UserError(f"{folder} lacks cells.parquet. Run its config to write it anew.")
        self.provenance = found.provenance
        # The manifest names the task of the last run, whose tables these need not be.
        self.task_name: str = (self.provenance or {"config": folder.manifest()})["config"]["task"]
        # None for a user's function, or a task that is not installed here.
        self.task = find_task(self.task_name) if self.task_name in task_names() else None
        self.datasets = found.datasets
        if self.task:
            self.datasets = up_to_date(found, self.task.all_tables, self.task.parameters)
        names = self.datasets["cells"].schema.names
        # The columns that say which cell a row is about: the graph's, then the task's.
        self.parameters: list[str] = names[1 : names.index("status")]
        self.varied = self._varied()
        scenarios = self.datasets["scenarios"].schema.names if "scenarios" in self.datasets else []
        self.has_scenarios = SCENARIO in scenarios and SCENARIO not in self.parameters

    def _varied(self) -> list[str]:
        """Return `graph` and the parameters on the config's axes, or all if that is not known."""
        record = self.provenance or {}
        if (names := record.get("varied")) is None:
            return self.parameters
        return [name for name in self.parameters if name == "graph" or name in names]

    def read(self, name: str, where: Any = None, columns: list[str] | None = None) -> pa.Table:
        with explaining_damage(self._folder, name):
            return self.datasets[name].to_table(columns, where)
