"""The graph that a user's function receives."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sweep.core.graph import Graph
from sweep.core.plan_cache import once_per_plan
from sweep.core.steps import Input, Step, step
from sweep.networks.labels import as_many
from sweep.networks.network import Network
from sweep.networks.numbers import parse_numbers


@dataclass(frozen=True, eq=False)
class LabelledGraph(Graph):
    """A `Graph` with its node ids and attributes. Node number i has the id `ids[i]`."""

    _ids: pa.Array
    _attributes: pa.Table

    @property
    def ids(self) -> list[str]:
        return self._ids.to_pylist()

    def attribute(self, name: str) -> list[str | None]:
        """Return a node column as text, with None where a value is missing."""
        return self._attributes[name].to_pylist()

    def numbers(self, name: str) -> NDArray[np.float64]:
        """Return a node column as floats, shaped (nodes,)."""
        return parse_numbers(self._attributes[name], f"column {name!r}")

    def adjacency(self) -> Any:
        """Return a SciPy sparse matrix that holds the weights, or ones if there are none."""
        from scipy import sparse

        values = np.ones(len(self.indices)) if self.weights is None else self.weights
        entries = (values, self.indices, self.indptr)
        return sparse.csr_array(entries, shape=(self.nodes, self.nodes), copy=True)

    def to_networkx(self) -> Any:
        """Return a NetworkX graph whose nodes are the ids, and whose edges have a `weight`."""
        import networkx

        kind = networkx.DiGraph if self.directed else networkx.Graph
        graph = networkx.from_scipy_sparse_array(self.adjacency(), create_using=kind)
        return networkx.relabel_nodes(graph, dict(enumerate(self.ids)))

    @cached_property
    def _number_of(self) -> dict[str | int, int]:
        return {id_: number for number, id_ in enumerate(self.ids)}

    def node_numbers(self, nodes: Iterable[Any]) -> NDArray[np.uint32]:
        """Return the number of each node. A text is an id, and an integer is a number already."""
        numbers = []
        for node in as_many(nodes):
            number = node if isinstance(node, int | np.integer) else self._number_of.get(node, -1)
            if not 0 <= number < self.nodes:
                raise ValueError(f"{node!r} is neither a node's id nor a number below {self.nodes}")
            numbers.append(number)
        return np.array(numbers, np.uint32)


@step("labelled_graph", stored=False)
def _label(*, graph: Graph, nodes: tuple[pa.Array, pa.Table]) -> LabelledGraph:
    return LabelledGraph(graph.indptr, graph.indices, graph.directed, graph.weights, *nodes)


@once_per_plan
def plan_labelled_graph(network: Network) -> Step:
    """Return the step that gives a user's function its graph."""
    ids, table = network.ids, network.attributes
    content = [ids.to_pylist(), table.column_names, [each.to_pylist() for each in table.columns]]
    return _label(graph=network.weighted_graph, nodes=Input((ids, table), content))
