"""Node centralities. On a directed graph each measures influence, so it follows arcs outwards."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from threadpoolctl import threadpool_limits

from sweep.task import Graph
from sweep_tasks.graphs.partitions import as_igraph
from sweep_tasks.numerics.arrays import Floats, Integers

# Closeness and betweenness start paths from every node of a small graph, and else from a sample.
EXACT_NODES, SAMPLED_SOURCES = 2000, 1000
_KATZ_DAMPING = 0.9  # Katz's alpha, as a share of 1 / lambda_max.


def _adjacency(graph: Graph) -> sparse.csr_array:
    entries = (np.ones(len(graph.indices)), graph.indices, graph.indptr)
    return sparse.csr_array(entries, shape=(graph.nodes, graph.nodes))


def _leading_pair(adjacency: sparse.csr_array) -> tuple[float, Floats]:
    """Return the largest eigenvalue and its eigenvector.

    This uses power iteration, which unlike ARPACK still orders the nodes of minor components.
    """
    vector = np.ones(adjacency.shape[0])
    for _ in range(1000):
        grown = adjacency @ vector + vector  # The shift damps the swing on bipartite graphs.
        growth, before = grown.max(), vector
        vector = grown / growth
        if np.abs(vector - before).max() < 1e-10:
            break
    return growth - 1, vector


def _katz(graph: Graph) -> Floats:
    """Return the x that solves x = 1 + alpha A x."""
    adjacency = _adjacency(graph)
    alpha = _KATZ_DAMPING / max(_leading_pair(adjacency)[0], 1)
    values = np.ones(graph.nodes)
    for _ in range(250):  # 0.9 to this power is under 1e-11.
        values = 1 + alpha * (adjacency @ values)
    return values


def _pagerank(graph: Graph) -> list[float]:
    """Return the PageRank of the reversed graph, with damping 0.85."""
    network = as_igraph(graph)
    network.reverse_edges()
    # On several threads, igraph's solver could round differently from one call to the next.
    with threadpool_limits(1, "openmp"):
        return network.pagerank(damping=0.85)


def sources_used(nodes: int) -> int:
    """Return how many nodes closeness and betweenness start their paths from."""
    return nodes if nodes <= EXACT_NODES else SAMPLED_SOURCES


def _pivots(graph: Graph) -> list[int]:
    rng = np.random.default_rng(0)
    return sorted(rng.choice(graph.nodes, sources_used(graph.nodes), replace=False).tolist())


def _closeness(graph: Graph) -> Floats:
    """Return the inverse of each node's mean distance to the pivots that it can reach.

    For disconnected graphs, that is scaled by the share that it can reach (Wasserman and Faust).
    """
    network, pivots = as_igraph(graph), _pivots(graph)
    reached, total = np.zeros((2, graph.nodes))
    for pivot in pivots:
        order, layer_starts, _ = network.bfs(pivot, mode="in")
        layers = np.diff(layer_starts)
        found = np.array(order[1 : layer_starts[-1]], np.int64)
        reached[found] += 1
        total[found] += np.repeat(np.arange(1, len(layers)), layers[1:])
    others = np.full(graph.nodes, len(pivots))
    others[pivots] -= 1
    return reached**2 / np.maximum(total * others, 1)


CENTRALITIES: dict[str, Callable[[Graph], ArrayLike]] = {
    "degree": lambda graph: graph.degrees,
    "eigenvector": lambda graph: _leading_pair(_adjacency(graph))[1],
    "pagerank": _pagerank,
    "katz": _katz,
    "closeness": _closeness,
    "betweenness": lambda graph: as_igraph(graph).betweenness(sources=_pivots(graph)),
    "core": lambda graph: as_igraph(graph).coreness(mode="out"),
}
SAMPLED = ("closeness", "betweenness")


def most_central_first(graph: Graph, name: str) -> Integers:
    """Return all nodes in order of the centrality with this name.

    Ties go by degree, then by number. Values that differ only by rounding error are ties.
    """
    fraction, exponent = np.frexp(np.asarray(CENTRALITIES[name](graph), np.float64))
    return np.lexsort((-graph.degrees, -np.ldexp(fraction.round(9), exponent)))
