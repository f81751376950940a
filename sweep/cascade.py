"""Cascades as plain functions, without Ray. `graph` is anything that `sweep.read_graph` takes."""

from typing import Any, NamedTuple

from sweep.api import read_graph, run_one_cell
from sweep.core.settings import validate
from sweep.networks.labels import as_many
from sweep_tasks.cascade.spread_task import SpreadParameters, spread_now


class Spread(NamedTuple):
    spread: float
    spread_se: float | None = None


def spread(graph: Any, seed_nodes: Any, *, random_seed: int = 0, **parameters: Any) -> Spread:
    """Return the mean number of nodes that one id, or several, activate.

    The keywords are `model`, `p` and `simulations`.
    """
    given = validate(
        SpreadParameters, parameters | {"seed_nodes": [*map(str, as_many(seed_nodes))]}
    )
    return Spread(**spread_now(read_graph(graph), given, random_seed))


def front(graph: Any, **parameters: Any) -> Any:
    """A DataFrame of k, seed_nodes and spread. Takes the parameters of `cascade.front`."""
    return run_one_cell("cascade.front", graph, parameters)["fronts"]


def downscale(graph: Any, scale: float, *, random_seed: int = 0) -> Any:
    """A synthetic NetworkX graph `scale` times smaller, whose nodes have a `community`."""
    from sweep_tasks.cascade.methods.scaling_steps import downscale_now

    return downscale_now(read_graph(graph), scale, random_seed)
