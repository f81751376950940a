"""The Ising model as plain functions. None starts Ray.

`graph` is anything that `sweep.read_graph` takes. The keywords are the parameters of
the task, `replicates` and `random_seed`.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from sweep.api import PathLike, read_graph, tables_of_one_cell
from sweep.core.errors import UserError
from sweep.inputs import summaries
from sweep.networks.labels import as_many


class Magnetisation(NamedTuple):
    magnetisation: float
    magnetisation_se: float
    mean_field_magnetisation: float
    settled: bool | None  # None if too few chains ran to tell.


class Control(NamedTuple):
    markup: Any  # A Series: the cell's row of the table `markup`.
    blocks: Any  # A DataFrame, as the table `controls`.
    nodes: Any  # A DataFrame, as the table `node_controls`.


def control(graph: Any, **parameters: Any) -> Control:
    """Whom a `strategy` targets with a `budget`, and what it gains."""
    tables = tables_of_one_cell("ising.control", graph, parameters)
    return Control(tables["markup"].iloc[0], tables["controls"], tables["node_controls"])


def magnetisation(graph: Any, **parameters: Any) -> Magnetisation:
    """The mean opinion, without any control unless a `budget` is given."""
    uncontrolled: dict[str, Any] = {"budget": 0, "strategy": "uniform"}
    row = control(graph, **uncontrolled | parameters).markup
    return Magnetisation(*row[list(Magnetisation._fields)])


class Phase(NamedTuple):
    states: Any  # A DataFrame, as the table `states`.
    blocks: Any  # A DataFrame, as the table `state_blocks`.


def phase(graph: Any, **parameters: Any) -> Phase:
    """The metastable states at one temperature."""
    tables = tables_of_one_cell("ising.phase", graph, parameters)
    return Phase(tables["states"], tables["state_blocks"])


def write_summary(graph: Any, path: PathLike, *, means: Iterable[str] = ()) -> None:
    """Write a new CSV file about the graph's blocks, with the `means` of those node columns."""
    from sweep_tasks.ising.system.coarse import summarise_network

    if Path(path).exists():
        raise UserError(f"{path} exists already, so nothing was written.")
    summaries.write_summary(*summarise_network(read_graph(graph), as_many(means)), Path(path))
