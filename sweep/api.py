"""Sweeps from Python."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from sweep.config.config import GraphSpec, config_from
from sweep.core.errors import UserError, suggestion
from sweep.core.settings import validate
from sweep.driver import runner
from sweep.driver.tables import WindowRows
from sweep.execution.now import compute_now
from sweep.inputs.load import load_network
from sweep.networks.network import Network
from sweep.planning.plan import Plan
from sweep.results.folder import ResultsFolder
from sweep.results.table_files import explaining_damage, snapshot

if TYPE_CHECKING:
    import pandas

_TOP_KEYS = ("replicates", "random_seed", "uncertain")

PathLike = str | os.PathLike[str]


class Results(Mapping[str, "pandas.DataFrame"]):
    """The tables of a results folder as DataFrames: `results.markup` or `results["markup"]`."""

    def __init__(self, path: PathLike) -> None:
        self._folder = folder = ResultsFolder(path)
        self.path = Path(path).absolute() if folder.root.is_local else str(folder)
        self._tables = snapshot(folder, fixed=True).datasets

    def __getitem__(self, name: str) -> "pandas.DataFrame":
        if name not in self._tables:
            raise KeyError(f"there is no table {name!r}. {suggestion(name, self._tables)}")
        with explaining_damage(self._folder, name):
            return self._tables[name].to_table().to_pandas()

    def __getattr__(self, name: str) -> "pandas.DataFrame":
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
    """Return the tables in a results folder."""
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

    Args:
        config: The file or the dict. In a dict, a graph may be an object that `read_graph` takes,
            and paths are relative to the working folder.
        out: The results folder. The default is results/<config name>.
        workers: How many CPUs to use. The default is to start in this process, and to use all once
            that pays. 0 stays in this process, without Ray.
        address: A running Ray cluster. If this program already runs Ray, that is used and left
            running.
        replace: Whether to give up the tables of a folder that holds another study.

    Returns:
        The folder's tables. Cells that failed are in the table `failures`.

    Raises:
        UserError: If the config has a mistake, or the folder holds another study.
    """
    source = config_from(config if isinstance(config, Mapping) else Path(config))
    folder = source.default_out if out is None else out
    runner.run(source, folder, workers, address, replace)
    return Results(folder)


def read_graph(source: object = None, **options: object) -> Network:
    """Read a graph once, for many calls.

    Args:
        source: A path, a NetworkX or igraph graph, a SciPy sparse matrix, or a DataFrame of edges,
            of an adjacency matrix or of lists. Leave it out for `sbm` or `summary`.
        options: Any keys of a config's [graphs.NAME] table. `nodes` may be a DataFrame.
    """
    if isinstance(source, Network) and not options:
        return source
    if isinstance(source, list) and source and isinstance(source[0], Network):
        raise UserError(f"this needs one graph, not a family of {len(source):,}. Name one file.")
    where: dict[str, object] = {"data": source}
    if isinstance(source, str | os.PathLike):
        where = {"path": os.fspath(source)}
    return load_network("graph", validate(GraphSpec, where | options), Path(), 0)


def tables_of_one_cell(
    task: str, graph: object, parameters: Mapping[str, object]
) -> dict[str, "pandas.DataFrame"]:
    """Return the tables of one cell as DataFrames, computed in this process and kept nowhere."""
    top = {key: parameters[key] for key in _TOP_KEYS if key in parameters}
    own = {key: value for key, value in parameters.items() if key not in top}
    graphs = {"graph": read_graph(graph)}
    plan = Plan(config_from({"task": task, "graphs": graphs, "params": own, **top}))
    (window,) = plan.windows()
    groups = defaultdict(list)
    store = compute_now(window.ends(), plan.ledger)
    for name, rows in WindowRows(plan, window, store, {}).groups(window.goals):
        groups[name].append(rows)
    tables = {}
    for name, spec in plan.task.tables.items():
        rows = pa.concat_tables(groups[name])
        # The cell's own parameters lead every row, and the caller knows them.
        first = min(map(rows.column_names.index, spec.columns), default=rows.num_columns)
        tables[name] = rows.select(rows.column_names[first:]).to_pandas()
    return tables
