"""The models `threshold` and `sir`, against enumeration and against NDlib."""

import dataclasses
import itertools
from functools import cache

import networkx as nx
import numpy as np
import pytest

import sweep
from exact_contagion import ExactSir, ExactThreshold, adopters, campaign_reach, in_neighbours
from support import assert_within_errors, graph_of, random_graph
from sweep.core.errors import UserError
from sweep.core.graph import Edges
from sweep_tasks.cascade.models.campaign import NOBODY, PLAIN, Campaign
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.registry import cascade_of
from sweep_tasks.cascade.models.sampling.samplers import ReverseSampler
from sweep_tasks.cascade.streams import generator

NODES = 5
TIES = np.array([(0, 1), (0, 2), (1, 2), (2, 3), (1, 3), (3, 4), (4, 0)])
GRAPH, DIGRAPH = (Edges.simple(NODES, *TIES.T, directed).graph() for directed in (False, True))
BY_ARC = np.array([0.1, 0.6, 0.3, 0.0, 0.2, 1.0, 0.15])
MODELS = {
    "count": (GRAPH, "threshold", None, {"threshold_count": 2}),
    "share by node": (GRAPH, "threshold", None, {"threshold_share": np.array([1, 0.5, 0, 0.6, 1])}),
    "random count": (DIGRAPH, "threshold", None, {"threshold_count": 1, "threshold_sd": 1}),
    "random share": (GRAPH, "threshold", None, {"threshold_share": 0.5, "threshold_sd": 0.3}),
    "sir": (GRAPH, "sir", 0.15, {"recovery": 0.3}),
    "sir by arc": (DIGRAPH, "sir", BY_ARC, {"recovery": 0.2}),
}
CAMPAIGNS = {
    "plain": PLAIN,
    "in time": Campaign.of(NODES, rounds=3),
    "all terms": Campaign.of(
        NODES,
        active=np.array([4], np.uint32),
        value=np.array([0.1, 2, 0, 1.7, 1]),
        rounds=2,
        attendance=np.array([0.7, 1, 0.4, 0, 0.5]),
    ),
}
SETS = [np.array(seeds, np.uint32) for seeds in ([0], [0, 2], [3, 1])]
BLOCK_OF = np.array([0, 1, 1, 0, 1], np.uint32)
models = pytest.mark.parametrize("model", MODELS)
campaigns = pytest.mark.parametrize("campaign", CAMPAIGNS)


def cascade_for(model, campaign):
    graph, name, p, parameters = MODELS[model]
    return cascade_of(graph, {"model": name, **parameters}, p, CAMPAIGNS[campaign])


def values_of(campaign):
    value = CAMPAIGNS[campaign].value
    return np.ones(NODES) if value is None else value


@cache
def exact_reach(model, campaign):
    """Return the chance to be reached, shaped (sets, rounds + 1, nodes)."""
    graph, name, p, parameters = MODELS[model]
    if name == "sir":
        exact, endless = ExactSir(graph, p, **parameters), 200
    else:
        exact, endless = ExactThreshold(graph, **parameters), NODES
    return np.array([campaign_reach(exact, seeds, CAMPAIGNS[campaign], endless) for seeds in SETS])


def assert_close(means, errors, expected):
    np.testing.assert_array_less(np.abs(means - expected), 4.5 * errors + 1e-9)


@models
@campaigns
def test_sizes_and_blocks_match_enumeration(model, campaign):
    reached = exact_reach(model, campaign)[:, -1] * values_of(campaign)
    simulator = cascade_for(model, campaign).simulator()
    by_block = simulator.sizes_by_block(SETS, 20_000, generator(1), BLOCK_OF)
    assert_within_errors(by_block.sizes.T, reached.sum(axis=1))
    assert_close(by_block.means, by_block.errors, reached @ np.eye(2)[BLOCK_OF])
    np.testing.assert_allclose(simulator.sizes(SETS, 20_000, generator(1)), by_block.sizes)


@models
@campaigns
def test_the_course_matches_enumeration(model, campaign):
    simulations, exact = 20_000, exact_reach(model, campaign)[1]
    simulator = cascade_for(model, campaign).simulator()
    course = simulator.course(SETS[1], simulations, generator(2))
    means, errors = course.by_round()
    assert_close(means, errors, (exact @ values_of(campaign))[: len(means)])
    assert means[-1] == pytest.approx(course.sizes.mean())
    chances = exact[-1].clip(0, 1)
    errors = np.sqrt(chances * (1 - chances) / simulations)
    assert_close(course.times_reached / simulations, errors, chances)
    (sizes,) = simulator.sizes([SETS[1]], simulations, generator(2))
    np.testing.assert_allclose(course.sizes, sizes)


@models
def test_the_plain_simulator_matches_enumeration(model):
    graph, _, p, parameters = MODELS[model]
    fast = cascade_for(model, "all terms")
    slow = Cascade(
        graph, dataclasses.replace(fast.model, simulator=None), p, fast.campaign, **parameters
    )
    means, errors = slow.simulator().course(SETS[1], 700, generator(3)).by_round()
    exact = exact_reach(model, "all terms")[1] @ values_of("all terms")
    assert_close(means, errors, exact[: len(means)])


@pytest.mark.parametrize("model", ["sir", "sir by arc"])
@campaigns
def test_reverse_sets_of_sir_match_enumeration(model, campaign):
    sampler, rng = ReverseSampler(cascade_for(model, campaign)), generator(4)

    def spreads(sample):
        holds = [np.isin(sample.members, seeds) for seeds in SETS]
        covered = [np.logical_or.reduceat(each, sample.starts[:-1]) for each in holds]
        weights = [sample.solo_weights[seeds].sum() for seeds in SETS] + covered @ sample.weights
        return (weights + sample.weight_without_seeds) * sample.unit

    draws = [spreads(sampler.draw(3000, rng)) for _ in range(40)]
    assert_within_errors(draws, exact_reach(model, campaign)[:, -1] @ values_of(campaign))


@pytest.mark.parametrize("rounds", [None, 4])
@pytest.mark.parametrize(
    "model",
    [
        {"model": "sir", "recovery": 0.3},
        {"model": "threshold", "threshold_share": 0.3, "threshold_sd": 0.2},
    ],
    ids=lambda model: model["model"],
)
def test_all_sets_meet_the_same_cascades_however_they_are_scored(model, rounds):
    graph, rng = random_graph(300, 3000, 1), generator(5)
    campaign = Campaign.of(300, np.array([7], np.uint32), None, rounds, 0.8)
    simulator = cascade_of(graph, model, 0.02, campaign).simulator()
    order = rng.permutation(300).astype(np.uint32)
    nested = [order[:size] for size in range(12)]
    unrelated = [order[first : first + 9] for first in range(0, 200, 10)]
    interleaved = [np.sort(order[size % 2 * 50 :][:size]) for size in range(12)]
    for sets in (nested, unrelated, interleaved):
        alone = [simulator.sizes([seeds], 600, generator(6))[0] for seeds in sets]
        np.testing.assert_equal(simulator.sizes(sets, 600, generator(6)), alone)
        np.testing.assert_equal(simulator.sizes(sets, 70, generator(6)), np.array(alone)[:, :70])
    assert (np.diff(simulator.sizes(nested, 100, generator(6)), axis=0) >= 0).all()


@pytest.mark.parametrize("directed", [False, True])
def test_many_sets_with_large_thresholds_match_the_rule(directed):
    rng = generator(7)
    graph = Edges.simple(150, *rng.integers(150, size=(2, 3000 * (1 + directed))), directed).graph()
    needed = rng.integers(1, 20, 150)
    cascade = cascade_of(graph, {"model": "threshold", "threshold_count": needed})
    shared = np.arange(6, dtype=np.uint32)
    changes = np.concatenate([rng.choice(150, 3, replace=False) for _ in range(530)])
    reach = cascade.fixed_fitness(1, [0]).reach(shared, np.uint32(changes), np.arange(0, 1591, 3))
    for number in range(0, 530, 23):
        seeds = np.setxor1d(shared, changes[3 * number : 3 * number + 3]).tolist()
        assert reach[number, 0] == len(adopters(in_neighbours(graph), needed, seeds, 40)[-1])


@pytest.mark.parametrize("sd", [0, 0.2])
def test_sets_that_change_shared_seeds_reach_what_they_do_alone(sd):
    rng, graph = generator(8), random_graph(200, 700, 8)
    terms = {"attendance": rng.uniform(0.5, 1, 200)} if sd else {}
    campaign = Campaign.of(200, active=np.uint32([7, 30]), value=rng.random(200), **terms)
    given = {"model": "threshold", "threshold_share": 0.6, "threshold_sd": sd}
    cascade, block_of = cascade_of(graph, given, None, campaign), np.uint32(np.arange(200) % 3)
    fitness = cascade.fixed_fitness(100, [9], block_of)
    nodes = np.arange(200, dtype=np.uint32)
    for shared, changed in [
        (nodes[:10], nodes[10:]),
        (nodes[5:9], nodes),
        (nodes[:70], nodes[:80]),
    ]:
        changes = [rng.choice(changed, 2, False) for _ in range(40)]
        reach = fitness.reach(shared, np.concatenate(changes), np.arange(0, 81, 2))
        whole = [np.setxor1d(shared, each) for each in changes]
        alone = cascade.simulator().sizes_by_block(whole, 100, generator([9]), block_of)
        assert np.ptp(reach.sum(axis=1)) > 1
        np.testing.assert_allclose(reach, alone.means)


def test_a_share_that_is_met_exactly_is_enough():
    star = graph_of(26, [(0, leaf) for leaf in range(1, 26)])
    cascade = cascade_of(star, {"model": "threshold", "threshold_share": 0.28})
    sets = [np.arange(1, 1 + count, dtype=np.uint32) for count in (6, 7)] + [NOBODY]
    assert cascade.simulator().sizes(sets, 1, generator(0)).ravel().tolist() == [6, 26, 0]


def test_a_course_longer_than_its_table_ends_with_the_whole_size():
    path = graph_of(1200, [*itertools.pairwise(range(1200))])
    for model in ({"model": "threshold", "threshold_count": 1}, {"model": "sir", "recovery": 0.5}):
        course = cascade_of(path, model, 1.0).simulator().course(SETS[0], 3, generator(0))
        assert course.sizes.tolist() == [1200] * 3
        assert course.by_round()[0].tolist() == [*range(1, 1002)]


def test_sir_with_certain_recovery_is_the_independent_cascade():
    club = sweep.read_graph(nx.Graph(nx.karate_club_graph().edges))
    sir = sweep.cascade.spread(club, [0, 33], model="sir", p=0.2, recovery=1)
    assert sir == sweep.cascade.spread(club, [0, 33], model="ic", p=0.2)


def test_greedy_proves_its_seeds_under_sir():
    graph = nx.from_edgelist(TIES.tolist())
    front = sweep.cascade.front(graph, model="sir", p=0.15, recovery=0.3, max_seeds=2, rounds=3)
    exact = ExactSir(GRAPH, 0.15, 0.3)
    chosen = []
    for row in front.itertuples():
        spreads = [exact.reach([*chosen, node], 3)[-1].sum() for node in range(NODES)]
        chosen = [*map(int, row.seed_nodes)]
        assert exact.reach(chosen, 3)[-1].sum() > 0.98 * max(spreads)
        sets = itertools.combinations(range(NODES), row.k)
        best = max(exact.reach(seeds, 3)[-1].sum() for seeds in sets)
        assert best <= row.upper_bound < 1.15 * best


def test_a_threshold_may_be_a_node_column():
    graph = nx.path_graph(4)
    nx.set_node_attributes(graph, {0: 1, 1: 1, 2: 1, 3: 2}, "needs")
    assert sweep.cascade.spread(graph, 0, model="threshold", threshold_count="needs") == (3, 0)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"model": "sir"}, "needs `recovery`"),
        ({"model": "sir", "recovery": 0}, "recovery"),
        ({}, "needs `threshold_count`"),
        ({"threshold_count": 2, "threshold_share": 0.3}, "only one"),
        ({"threshold_count": 1.5}, "whole number of 0 or more, not 1.5"),
        ({"threshold_count": True}, "a number or the name of a node column"),
        ({"threshold_share": 30}, "between 0 and 1, not 30"),
        ({"threshold_share": "age"}, "column 'age' of graph .* has 40"),
        ({"threshold_share": "height"}, "threshold_share.*height"),
        ({"threshold_share": 0.3, "threshold_sd": 10}, "at most 1"),
        ({"threshold_count": 2, "method": "greedy"}, "island-search"),
        ({"threshold_count": "age", "scale": 2}, "cannot carry `threshold_count`"),
    ],
)
def test_wrong_parameters_are_refused(parameters, message):
    graph = nx.path_graph(8)
    nx.set_node_attributes(graph, 40, "age")
    with pytest.raises(UserError, match=message):
        sweep.cascade.front(graph, **{"model": "threshold", "max_seeds": 2, **parameters})


def ndlib_curve(name, graph, seeds, of_model, of_nodes, run):
    """Return how many were ever infected, after rounds 0 to 12 of one of NDlib's runs."""
    epidemics = pytest.importorskip("ndlib.models.epidemics")
    model = getattr(epidemics, name)(graph, seed=run)
    settings = pytest.importorskip("ndlib.models.ModelConfig").Configuration()
    settings.add_model_initial_configuration("Infected", seeds.tolist())
    for key, value in of_model.items():
        settings.add_model_parameter(key, value)
    for (key, value), node in itertools.product(of_nodes.items(), graph):
        settings.add_node_configuration(key, node, value)
    model.set_initial_status(settings)
    return [len(graph) - each["node_count"][0] for each in model.iteration_bunch(13)]


@pytest.mark.slow
def test_both_models_agree_with_ndlib_on_a_village(data):
    path = data / "villages" / "adj_allVillageRelationships_HH_vilno_1.csv"
    village = nx.from_numpy_array(np.loadtxt(path, delimiter=","))
    graph = graph_of(len(village), [*village.edges])
    seeds = np.argsort(-graph.degrees, kind="stable")[:5].astype(np.uint32)

    def our_curve(model, p, simulations):
        simulator = cascade_of(graph, model, p, Campaign.of(graph.nodes, rounds=12)).simulator()
        means, _ = simulator.course(seeds, simulations, generator(1)).by_round()
        return np.pad(means, (0, 13 - len(means)), "edge")

    for share in (0.2, 0.3, 0.5):
        theirs = ndlib_curve("ThresholdModel", village, seeds, {}, {"threshold": share}, run=0)
        assert (
            our_curve({"model": "threshold", "threshold_share": share}, None, 1).tolist() == theirs
        )
    rates = {"beta": 0.04, "gamma": 0.25}
    theirs = [ndlib_curve("SIRModel", village, seeds, rates, {}, run) for run in range(1000)]
    assert_within_errors(theirs, our_curve({"model": "sir", "recovery": 0.25}, 0.04, 100_000))
