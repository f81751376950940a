"""Greedy choice, the baselines and NSGA-II."""

import itertools

import networkx as nx
import numpy as np
import pytest

from exact_cascades import CASES, NODES, Exact, draw_sample
from support import graph_of, random_graph
from sweep_tasks.cascade.methods.celf import lazy_order
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.coverage.cover import Index, greedy_order
from sweep_tasks.cascade.methods.coverage.fitness import SampledFitness, ScoringIndex
from sweep_tasks.cascade.methods.degree_discount import discounted_order
from sweep_tasks.cascade.methods.islands.breed_kernel import breed_kernel
from sweep_tasks.cascade.methods.islands.island import Evolution, Island, best_first
from sweep_tasks.cascade.methods.sizing.steps import sized_index
from sweep_tasks.cascade.models.registry import cascade_of
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.streams import generator

cases = pytest.mark.parametrize("cascade", CASES.values(), ids=CASES)


def island(cascade, fitness, fraction, population=30, patience=None, seed=1):
    settings = Evolution(fraction, population, 3, 1.0, 1.0, patience)
    started = Island(fitness, cascade.graph.nodes, settings, [seed])
    started.start(cascade.weighted_degrees())
    return started


def sampled(cascade, samples):
    return SampledFitness(ScoringIndex.of(draw_sample(cascade, samples, generator(1))))


@pytest.mark.parametrize(("model", "p"), [("ic", 0.15), ("wc", None)])
def test_greedy_takes_the_largest_gain_each_time(model, p):
    sample = draw_sample(cascade_of(random_graph(600, 1500, seed=1), model, p), 20, generator(1))
    fitness, chosen = SampledFitness(ScoringIndex.of(sample)), []
    for _ in range(12):
        others = np.setdiff1d(np.arange(600), chosen)
        sets = np.array([[*chosen, other] for other in others], np.uint32)
        chosen.append(
            others[fitness.spreads(sets, np.full(len(sets), sets.shape[1]), None).argmax()]
        )
    assert greedy_order(Index.of(sample), 12).tolist() == chosen


@cases
def test_celf_on_fresh_simulations_makes_exact_greedy_choices(cascade):
    exact, fitness = Exact(cascade), cascade.fresh_fitness(100_000)
    order = lazy_order(
        fitness, fitness.single_spreads(generator(2)), Budget(None, 3), generator(1)
    ).tolist()
    for size in (1, 2, 3):
        best = max(exact.spread({*order[: size - 1], node}) for node in range(NODES))
        # Four errors of a difference of two estimates, whose spreads deviate by at most 3.
        assert exact.spread(order[:size]) > best - 4 * 3 * np.sqrt(2 / 100_000)
    assert fitness.attempts > 0


def test_degree_discount_follows_its_formula():
    graph, order = random_graph(80, 300, seed=3), []
    network, degrees = nx.Graph(zip(graph.sources, graph.indices, strict=True)), graph.degrees

    def discounted(node):
        seeded = len(set(network[node]) & set(order))
        return degrees[node] - 2 * seeded - (degrees[node] - seeded) * seeded / 8

    for _ in range(25):
        order.append(max(sorted(set(network) - set(order)), key=discounted))
    assert discounted_order(cascade_of(graph, "ic", 1 / 8), Budget(None, 25)).tolist() == order


@cases
def test_nsga2_finds_the_brute_force_front(cascade):
    search, exact = island(cascade, sampled(cascade, 100_000), fraction=3 / 7), Exact(cascade)
    search.evolve_to(30)
    found = {len(s): exact.spread(s) for s in fronts.unpack(search.state()["added"]["sets"])}
    for size in (1, 2, 3):
        best_found = max(spread for k, spread in found.items() if k <= size)
        assert best_found > exact.best(size) - 4 * 3 * np.sqrt(2 / 100_000)


def test_nsga2_finds_the_best_sets_of_its_sample_among_thousands():
    cascade = cascade_of(random_graph(24, 40, seed=5), "wc")
    fitness = sampled(cascade, 200)
    search = island(cascade, fitness, fraction=4 / 24)
    search.evolve_to(150)
    every = [np.array([*itertools.combinations(range(24), k)], np.uint32) for k in (1, 2, 3, 4)]
    best = [fitness.spreads(s, np.full(len(s), s.shape[1]), None).max() for s in every]
    assert search.state()["added"]["spreads"].tolist() == best


@pytest.mark.parametrize("seed", range(10))
def test_children_are_sets_made_of_their_parents(seed):
    rng = generator(seed)
    sets = np.array([rng.choice(12, 6, replace=False) for _ in range(2)], np.uint32)
    sizes, marks = rng.integers(1, 7, 2), np.zeros(12, np.uint8)
    first, second = (set(row[:size]) for row, size in zip(sets, sizes, strict=True))
    children, child_sizes = np.zeros((201, 6), np.uint32), np.zeros(201, np.int64)
    for crossover, mutation in itertools.product([0.0, 1.0], repeat=2):
        breed_kernel()(
            rng,
            sets,
            sizes,
            1,
            crossover,
            mutation,
            np.arange(12, dtype="u4"),
            marks,
            children,
            child_sizes,
        )
        for row, size in zip(children, child_sizes, strict=True):
            child = set(row[:size])
            assert 1 <= len(child) == size <= 6
            assert len(child - first - second) <= mutation
            assert len(first & second - child) <= mutation
            assert crossover or size in sizes
    assert not marks.any()


def test_survival_goes_by_rank_then_by_crowding():
    sizes, spreads = np.array([1, 2, 3, 9, 3, 4]), np.array([1.0, 2.0, 3.0, 9.0, 2.5, 0.5])
    assert best_first(sizes, spreads).tolist() == [0, 3, 2, 1, 4, 5]


@pytest.mark.parametrize("fresh", [False, True])
def test_a_resumed_island_equals_an_uninterrupted_one(fresh):
    cascade = cascade_of(random_graph(300, 700, seed=6), "wc")

    def new():
        fitness = cascade.fresh_fitness(100) if fresh else sampled(cascade, 20)
        return island(cascade, fitness, fraction=0.1)

    whole, first_part, second_part = new(), new(), new()
    whole.evolve_to(40)
    first_part.evolve_to(13)
    second_part.resume(first_part.state())
    second_part.evolve_to(40)
    np.testing.assert_equal(second_part.state(), whole.state())
    assert (np.diff(whole.state()["hypervolumes"]) >= 0).all()


def test_migrants_join_the_front_and_patience_ends_a_search():
    cascade = cascade_of(random_graph(300, 700, seed=6), "wc")
    fitness = sampled(cascade, 20)
    veteran, novice = (island(cascade, fitness, 0.1, patience=20, seed=seed) for seed in (1, 2))
    veteran.evolve_to(5000)
    history = veteran.state()["hypervolumes"]
    assert len(history) < 5000
    assert history[-1] <= 1.001 * history[-21]
    assert history[-2] > 1.001 * history[-22]
    novice.welcome(veteran.state(), migrants=100)
    assert novice.state()["added"]["spreads"].max() == veteran.state()["added"]["spreads"].max()


def test_hypervolume_is_the_area_under_the_staircase():
    sizes, spreads = np.array([2, 5, 6, 10]), np.array([30.0, 50.0, 40.0, 90.0])
    assert fronts.hypervolume(sizes, spreads, 100, 0.1) == pytest.approx((3 * 0.3 + 5 * 0.5) / 10)


@pytest.mark.parametrize(("count", "limit"), [(5, 9), (10, 9), (5000, 2), (5000, 300)])
def test_thinning_keeps_both_ends(count, limit):
    kept = fronts.thin(count, limit)
    assert (kept[0], kept[-1], len(set(kept))) == (0, count - 1, min(count, limit))


def test_every_node_can_be_a_seed():
    cascade = cascade_of(graph_of(3, [(0, 1)]), "ic", 0.5)
    assert sorted(sized_index(cascade, Budget(None, 3), generator(1), confidence=0.9).order) == [
        0,
        1,
        2,
    ]
    search = island(cascade, sampled(cascade, 50), fraction=1.0)
    search.evolve_to(10)
    assert search.state()["added"]["spreads"][-1] == pytest.approx(3)
