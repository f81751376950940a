"""Sweeps from Python."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from sweep.config.config import GraphSpec, config_from
from sweep.core.errors import suggestion
from sweep.core.settings import validate
from sweep.driver import runner
from sweep.driver.tables import window_rows
from sweep.execution.now import compute_now
from sweep.inputs.load import load_network
from sweep.networks.network import Network
from sweep.planning.plan import Plan
from sweep.results.folder import ResultsFolder
from sweep.results.table_files import explaining_damage, snapshot

PathLike = str | os.PathLike[str]


class Results(Mapping[str, Any]):
    """The tables of a results folder as DataFrames: `results.markup` or `results["markup"]`."""

    def __init__(self, path: PathLike) -> None:
        self._folder = folder = ResultsFolder(path)
        self.path = Path(path).absolute() if folder.root.is_local else str(folder)
        self._tables = snapshot(folder, fixed=True).datasets

    def __getitem__(self, name: str) -> Any:
        if name not in self._tables:
            raise KeyError(f"there is no table {name!r}. {suggestion(name, self._tables)}")
        with explaining_damage(self._folder, name):
            return self._tables[name].to_table().to_pandas()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._tables:
            raise AttributeError(f"there is no table {name!r}")
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __dir__(self) -> list[str]:
        return ["path", *self._tables]

    def __repr__(self) -> str:
        return f"<Results in {self.path}: {', '.join(self._tables)}>"


def load(path: PathLike) -> Results:
    """The tables in a results folder."""
    return Results(path)


def run(
    config: PathLike | Mapping[str, Any],
    out: PathLike | None = None,
    *,
    workers: int | None = None,
    address: str | None = None,
    replace: bool = False,
) -> Results:
    """Run a config file, or a dict with the same keys, as `sweep run` does.

    In a dict, a graph may be an object that `read_graph` takes, and paths are relative to the
    working folder. If this program already runs Ray, that Ray is used and left running.
    A folder that holds another study is refused, unless its tables may be given up: `replace`.
    Raises UserError for a mistake in the config. Cells that fail are in the table `failures`.
    """
    source = config_from(config if isinstance(config, Mapping) else Path(config))
    folder = source.default_out if out is None else out
    runner.run(source, folder, workers, address, replace)
    return Results(folder)


def read_graph(source: Any = None, **options: Any) -> Network:
    """Read a graph once, for many calls.

    Args:
        source: A path, a NetworkX or igraph graph, a SciPy sparse matrix or a DataFrame of edges.
            Leave it out for `sbm` or `summary`.
        options: Any keys of a config's [graphs.NAME] table. `nodes` may be a DataFrame.
    """
    if isinstance(source, Network) and not options:
        return source
    where = (
        {"path": os.fspath(source)} if isinstance(source, str | os.PathLike) else {"data": source}
    )
    return load_network("graph", validate(GraphSpec, where | options), Path(), 0)


def tables_of_one_cell(task: str, graph: Any, parameters: dict[str, Any]) -> dict[str, Any]:
    """Return the tables of one cell as DataFrames, computed in this process and kept nowhere."""
    top: dict[str, Any] = {
        key: parameters[key] for key in ("replicates", "random_seed") if key in parameters
    }
    own = {key: value for key, value in parameters.items() if key not in top}
    graphs = {"graph": read_graph(graph)}
    plan = Plan(config_from({"task": task, "graphs": graphs, "params": own, **top}))
    (window,) = plan.windows()
    groups = defaultdict(list)
    for name, rows in window_rows(plan, window, compute_now(window.ends(), plan.ledger), {}):
        groups[name].append(rows)
    # The cell's own parameters lead every row, and the caller knows them.
    columns = {name: [*table.columns] for name, table in plan.task.tables.items()}
    return {
        name: pa.concat_tables(groups[name]).select(columns[name]).to_pandas() for name in columns
    }
