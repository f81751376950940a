"""The tables that a report draws from."""

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sweep.report.results_reader import ResultsReader

Frame = Any  # A pandas DataFrame.


class Tables:
    def __init__(self, results: ResultsReader) -> None:
        self._results = results
        self.cells: Frame = self.read("cells")
        # The columns that say which cell a row is about: the graph's, then the task's.
        self.parameters = results.parameters

    @property
    def has_results(self) -> bool:
        return bool((self.cells.status == "done").any())

    @property
    def names(self) -> list[str]:
        return [*self._results.datasets]

    def columns(self, name: str) -> list[str]:
        return self._results.datasets[name].schema.names

    def read(
        self, name: str, columns: Sequence[str] | None = None, **among: Iterable[Any]
    ) -> Frame:
        """Return the rows whose values are `among` those given."""
        schema, wanted = self._results.datasets[name].schema, pc.scalar(True)
        for column, values in among.items():
            listed = pa.array(list(values), schema.field(column).type, from_pandas=True)
            wanted &= pc.field(column).isin(listed)
        chosen = [*dict.fromkeys(columns)] if columns else None
        return self._results.read(name, wanted, chosen).to_pandas()
