"""The Ising model as plain functions. None starts Ray.

`graph` is anything that `sweep.read_graph` takes. The keywords are the parameters of
`ising.control`, `replicates` and `random_seed`.
"""

from typing import Any, NamedTuple

from sweep.api import run_one_cell

_REPLICATES = 15


class Magnetisation(NamedTuple):
    magnetisation: float
    magnetisation_se: float
    mean_field_magnetisation: float
    settled: bool


class Control(NamedTuple):
    markup: Any  # A Series: the cell's row of the table `markup`.
    blocks: Any  # A DataFrame, as the table `controls`.
    nodes: Any  # A DataFrame, as the table `node_controls`.


def control(graph: Any, *, replicates: int = _REPLICATES, **parameters: Any) -> Control:
    """Whom a `strategy` targets with a `budget`, and what it gains."""
    tables = run_one_cell("ising.control", graph, parameters | {"replicates": replicates})
    return Control(tables["markup"].iloc[0], tables["controls"], tables["node_controls"])


def magnetisation(graph: Any, **parameters: Any) -> Magnetisation:
    """The mean opinion, without any control unless a `budget` is given."""
    uncontrolled: dict[str, Any] = {"budget": 0, "strategy": "uniform"}
    row = control(graph, **uncontrolled | parameters).markup
    return Magnetisation(*row[list(Magnetisation._fields)])
