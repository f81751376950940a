"""The tables that a report draws from."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sweep.folder import ResultsFolder
from sweep.table_files import datasets

Frame = Any  # A pandas DataFrame.


class Tables:
    def __init__(self, folder: ResultsFolder) -> None:
        self._datasets = datasets(folder)
        self.cells: Frame = self.read("cells")
        # The columns that say which cell a row is about: the graph's, then the task's.
        self.parameters: list[str] = [*self.cells.columns[1 : self.cells.columns.get_loc("status")]]

    @property
    def names(self) -> list[str]:
        return [*self._datasets]

    def columns(self, name: str) -> list[str]:
        """None, of a table that the folder lacks."""
        return self._datasets[name].schema.names if name in self._datasets else []

    def read(
        self, name: str, columns: Sequence[str] | None = None, **among: Iterable[Any]
    ) -> Frame:
        """The rows whose values are `among` those given. Empty, for a table that is absent."""
        if name not in self._datasets:
            return pd.DataFrame()
        dataset, wanted = self._datasets[name], pc.scalar(True)
        for column, values in among.items():
            listed = pa.array(list(values), dataset.schema.field(column).type, from_pandas=True)
            wanted &= pc.field(column).isin(listed)
        return dataset.to_table(columns and [*dict.fromkeys(columns)], wanted).to_pandas()
