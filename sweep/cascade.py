"""Cascades as plain functions, without Ray. `graph` is anything that `sweep.read_graph` takes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

from sweep.api import read_graph, tables_of_one_cell
from sweep.core.settings import validate
from sweep.execution.now import value_now
from sweep.networks.labels import as_many
from sweep.networks.network import Network
from sweep_tasks.cascade import spread_task

if TYPE_CHECKING:
    import networkx
    import pandas as pd

# For each graph that a caller still holds, its last cascade, which the next call may use again.
_reusable = WeakKeyDictionary[Network, dict[bytes, Any]]()


class Spread(NamedTuple):
    """The mean size of a cascade, seeds included, and the standard error of that mean."""

    spread: float
    spread_se: float | None = None


def spread(graph: Any, seed_nodes: Any, *, random_seed: int = 0, **parameters: Any) -> Spread:
    """Return the mean number of nodes that the seeds activate: one id, several, or a filter.

    The keywords are those of `cascade.spread`, such as `model`, `p` and `simulations`.
    """
    if not isinstance(seed_nodes, Mapping):
        seed_nodes = [*map(str, as_many(seed_nodes))]
    if "missing_ties" in parameters:  # It changes the graph, which only a whole cell can do.
        parameters |= {"seed_nodes": seed_nodes, "random_seed": random_seed}
        row = tables_of_one_cell("cascade.spread", graph, parameters)["spread"].iloc[0]
        return Spread(row.spread, row.spread_se)
    given = validate(spread_task.SpreadParameters, parameters | {"seed_nodes": seed_nodes})
    network = read_graph(graph)
    step = spread_task.plan_mean_size(network, spread_task.resolve(given, network), random_seed)
    row = value_now(step, _reusable.setdefault(network, {}))
    return Spread(row["spread"], row.get("spread_se"))


def front(graph: Any, **parameters: Any) -> "pd.DataFrame":
    """Return the best seed set found for each size, as a DataFrame like the table `fronts`.

    Its main columns are k, seed_nodes and spread. The keywords are those of `cascade.front`.
    """
    return tables_of_one_cell("cascade.front", graph, parameters)["fronts"]


def roster(graph: Any, **parameters: Any) -> "pd.DataFrame":
    """Return whom to seed, with stand-ins, as a DataFrame like the table `roster`.

    The keywords are those of `cascade.front`, such as `max_seeds`, `eligible` and `show`.
    """
    return tables_of_one_cell("cascade.front", graph, parameters)["roster"]


def node_reach(graph: Any, seed_nodes: Any, **parameters: Any) -> "pd.DataFrame":
    """Return each node's chance to be reached, as a DataFrame like the table `node_reach`."""
    given = parameters | {"seed_nodes": seed_nodes}
    return tables_of_one_cell("cascade.spread", graph, given)["node_reach"]


def downscale(graph: Any, scale: float, *, random_seed: int = 0) -> "networkx.Graph":
    """Return a synthetic NetworkX graph, `scale` times smaller, whose nodes have a `community`."""
    from sweep_tasks.cascade.methods.downscaling.steps import downscale_now

    return downscale_now(read_graph(graph), scale, random_seed)


def block(graph: Any, **parameters: Any) -> "pd.DataFrame":
    """Return whom to vaccinate or remove, as a DataFrame with a row for each number of them.

    Its main columns are k, blocked_nodes and spread, from k = 0. The last row is the plan. The
    keywords are those of `cascade.block`, such as `max_blocked`, `model` and `active`.
    """
    return tables_of_one_cell("cascade.block", graph, parameters)["fronts"]
