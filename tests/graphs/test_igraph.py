"""Our graphs in igraph, and what igraph computes or checks for us."""

import numpy as np
import pytest

from support import graph_of, random_graph
from sweep.core.graph import Edges
from sweep_tasks.graphs.centrality import most_central_first
from sweep_tasks.graphs.louvain import louvain_communities
from sweep_tasks.graphs.partitions import as_igraph


@pytest.mark.parametrize(
    ("directed", "edges"), [(False, [(0, 1), (0, 2)]), (True, [(0, 1), (1, 0), (2, 0)])]
)
def test_conversion_keeps_edges_directions_and_isolated_nodes(directed, edges):
    graph = Edges.simple(4, np.array([0, 1, 2]), np.array([1, 0, 0]), directed).graph()
    converted = as_igraph(graph)
    assert (converted.vcount(), converted.is_directed()) == (4, directed)
    assert converted.get_edgelist() == edges


def test_nodes_that_are_alike_tie_in_pagerank_despite_rounding():
    ring = graph_of(500, [(node, (node + 1) % 500) for node in range(500)])
    assert most_central_first(ring, "pagerank").tolist() == list(range(500))


def test_our_louvain_finds_about_the_modularity_of_igraph_s():
    graph = random_graph(2000, 5000, seed=0)
    converted = as_igraph(graph)
    ours = converted.modularity(louvain_communities(graph).tolist())
    assert ours > 0.95 * converted.community_multilevel().modularity
