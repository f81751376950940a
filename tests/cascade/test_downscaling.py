import networkx as nx
import numpy as np
import pytest

from support import assert_within_errors
from sweep.core.errors import UserError
from sweep.core.graph import Edges
from sweep_tasks.cascade.methods.downscaling.rows import power_law_exponent
from sweep_tasks.cascade.methods.downscaling.small_graph import closest_sample, downscale, edges_of
from sweep_tasks.cascade.methods.downscaling.upscaling import Ranking, upscale
from sweep_tasks.cascade.streams import generator
from sweep_tasks.graphs import centrality

SIZES = [1200, 600, 400, 3]
COMMUNITY = np.repeat(np.arange(4), SIZES)
directions = pytest.mark.parametrize("directed", [False, True])


def modular_graph(directed):
    """Heavy-tailed degrees, with a tenth of the edges between communities."""
    rng, starts = generator(1), np.cumsum(SIZES) - SIZES
    own = COMMUNITY[rng.integers(2203, size=7000)]
    other = np.where(rng.random(7000) < 0.9, own, rng.integers(3, size=7000))
    ends = [
        starts[each] + (rng.random(7000) ** power * np.take(SIZES, each)).astype(int)
        for each, power in [(own, 1), (other, 2)]
    ]
    return Edges.simple(2203, *ends, directed).graph()


def share_between(graph, community):
    return np.mean(community[graph.sources] != community[graph.indices])


@directions
@pytest.mark.parametrize("scale", [2, 3.5, 8])
def test_a_downscaled_graph_keeps_communities_degrees_and_mixing(directed, scale):
    graph = modular_graph(directed)
    small = downscale(graph, COMMUNITY, scale, None, generator(2))
    edges = edges_of(small)
    shrunk, template = edges.graph(), small["template"]
    expected_sizes = [round(size / scale) for size in SIZES if size >= scale]
    assert np.bincount(small["community"]).tolist() == expected_sizes
    assert np.array_equal(Edges.simple(edges.nodes, *edges.ends(), directed).codes, edges.codes)
    for degrees in (lambda each: each.degrees, lambda each: each.in_degrees):
        assert (degrees(shrunk) <= degrees(graph)[template]).all()
        assert degrees(shrunk).mean() == pytest.approx(degrees(graph).mean(), rel=0.12)
    between = share_between(graph, COMMUNITY)
    error = np.sqrt(between / len(edges.codes))
    assert share_between(shrunk, small["community"]) == pytest.approx(between, abs=4 * error)


def test_the_closest_sample_is_kept():
    degrees = generator(1).pareto(2.5, (1000, 1))
    kept = [degrees[closest_sample(degrees, 100, generator(seed))].mean() for seed in range(20)]
    assert np.abs(np.array(kept) - degrees.mean()).mean() < 0.6 * degrees.std() / np.sqrt(100)


def test_edge_probabilities_come_from_the_original_s_arcs_into_the_template():
    graph = modular_graph(directed=True)
    small = downscale(graph, COMMUNITY, 4, graph.indices / 10_000, generator(1))
    targets = small["template"][edges_of(small).ends()[1]]
    assert np.array_equal(small["probabilities"], targets / 10_000)


def test_a_scale_above_every_community_is_refused():
    with pytest.raises(UserError, match="largest community has 1,200"):
        downscale(modular_graph(False), COMMUNITY, 1500, None, generator(1))


def test_upscaling_by_rank_and_by_top():
    original = Ranking(np.array([0, 1] * 6), order=np.arange(12)[::-1])
    assert original.ranks().tolist() == [5, 5, 4, 4, 3, 3, 2, 2, 1, 1, 0, 0]
    communities, ranks = np.array([1, 0, 1]), np.array([2, 1, 0])
    assert set(upscale(communities, ranks, 2, original)) == {3, 1, 6, 4, 11, 9}
    assert set(upscale(communities, None, 2, original)) == {11, 9, 7, 5, 10, 8}
    assert len(set(upscale(np.zeros(4, int), None, 1.5, original))) == 6
    assert upscale(np.array([0]), np.array([1]), 4, original).tolist() == [2, 0]


def test_the_exponent_of_a_power_law_is_recovered():
    draws = [power_law_exponent(1 + generator(seed).pareto(1.5, 20_000)) for seed in range(30)]
    assert_within_errors(draws, 2.5)


@directions
@pytest.mark.parametrize("name", centrality.CENTRALITIES)
def test_centralities_match_networkx(name, directed):
    network = nx.gnm_random_graph(60, 150, seed=4, directed=directed)
    network.add_nodes_from([] if name == "eigenvector" else [60, 61])
    graph = Edges.simple(len(network), *np.array(network.edges).T, directed).graph()
    # NetworkX measures by incoming arcs.
    reverse = network.reverse() if directed else network
    largest = np.abs(np.linalg.eigvals(nx.to_numpy_array(network))).max()
    expected = {
        "degree": lambda: dict(network.out_degree if directed else network.degree),
        "eigenvector": lambda: nx.eigenvector_centrality(reverse, max_iter=1000, tol=1e-12),
        "pagerank": lambda: nx.pagerank(reverse, tol=1e-12, max_iter=1000),
        "katz": lambda: nx.katz_centrality_numpy(reverse, alpha=0.9 / largest),
        "closeness": lambda: nx.closeness_centrality(reverse),
        "betweenness": lambda: nx.betweenness_centrality(network),
        "core": lambda: out_core_numbers(network.to_directed()),
    }[name]()
    expected = np.array([expected[node] for node in range(len(network))], float)
    found = np.array(centrality.CENTRALITIES[name](graph), float)
    assert found / found.max() == pytest.approx(expected / expected.max(), abs=1e-6)
    assert (np.diff(found[centrality.most_central_first(graph, name)]) < 1e-8 * found.max()).all()


def out_core_numbers(network):
    numbers, level = {}, 0
    while network:
        node, degree = min(network.out_degree, key=lambda pair: pair[1])
        numbers[node] = level = max(level, degree)
        network.remove_node(node)
    return numbers


@pytest.mark.parametrize("name", centrality.SAMPLED)
def test_sampled_sources_find_the_same_top_nodes(name, monkeypatch):
    graph = modular_graph(directed=False)
    sampled = centrality.most_central_first(graph, name)
    monkeypatch.setattr(centrality, "EXACT_NODES", 10_000)
    assert len({*sampled[:50]} & {*centrality.most_central_first(graph, name)[:50]}) >= 40
