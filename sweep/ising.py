"""The Ising model as plain functions. None starts Ray.

`graph` is anything that `sweep.read_graph` takes. The keywords are the parameters of
the task, `replicates`, `random_seed` and `uncertain`.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sweep.api import PathLike, read_graph, tables_of_one_cell
from sweep.core.errors import UserError
from sweep.inputs import summaries
from sweep.networks.labels import as_many

if TYPE_CHECKING:
    from pandas import DataFrame, Series


class Magnetisation(NamedTuple):
    magnetisation: float
    magnetisation_se: float
    mean_field_magnetisation: float
    settled: bool | None  # None if too few chains ran to tell.


class Control(NamedTuple):
    markup: "Series"  # The cell's row of the table `markup`, in its worst scenario if it has any.
    blocks: "DataFrame"  # As the table `controls`.
    nodes: "DataFrame"  # As the table `node_controls`.


def control(graph: Any, **parameters: Any) -> Control:
    """Return whom a `strategy` targets with a `budget`, and what that gains.

    Give `beta` or `beta_factor` too. `sweep tasks ising.control` describes all the keywords.
    """
    tables = tables_of_one_cell("ising.control", graph, parameters)
    worst = tables["markup"].sort_values("markup", kind="stable").iloc[0]
    return Control(worst, tables["controls"], tables["node_controls"])


def magnetisation(graph: Any, **parameters: Any) -> Magnetisation:
    """Return the mean opinion, by simulation and by mean field.

    It takes the keywords of `control`. There is no control unless a `budget` is given.
    """
    uncontrolled: dict[str, Any] = {"budget": 0, "strategy": "uniform"}
    row = control(graph, **uncontrolled | parameters).markup
    return Magnetisation(*row[list(Magnetisation._fields)])


class Fit(NamedTuple):
    estimates: "DataFrame"  # As the table `estimates`.
    check: "Series"  # The cell's row of the table `fits`.


def fit(graph: Any, **parameters: Any) -> Fit:
    """Return beta and the fields, estimated from the node columns `observed` and `fields`."""
    tables = tables_of_one_cell("ising.fit", graph, parameters)
    return Fit(tables["estimates"], tables["fits"].iloc[0])


class Phase(NamedTuple):
    states: "DataFrame"  # As the table `states`.
    blocks: "DataFrame"  # As the table `state_blocks`.


def phase(graph: Any, **parameters: Any) -> Phase:
    """Return the metastable states at one temperature, which is `beta` or `beta_factor`.

    `sweep tasks ising.phase` describes all the keywords.
    """
    tables = tables_of_one_cell("ising.phase", graph, parameters)
    return Phase(tables["states"], tables["state_blocks"])


def write_summary(graph: Any, path: PathLike, *, means: Iterable[str] = ()) -> None:
    """Write a new CSV file about the graph's blocks, with the `means` of those node columns."""
    from sweep_tasks.ising.system.coarse import summarise_network

    if Path(path).exists():
        raise UserError(f"{path} exists already, so nothing was written.")
    summaries.write_summary(*summarise_network(read_graph(graph), as_many(means)), Path(path))
