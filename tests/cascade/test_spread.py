"""Every way of estimating spread, against exact answers and against CyNetDiff."""

import array

import networkx as nx
import numpy as np
import pytest
from cynetdiff.models import IndependentCascadeModel

from exact_cascades import CASES, NODES, Exact, draw_sample, reverse_sample
from support import assert_within_errors, graph_of, random_graph
from sweep.core.graph import Edges
from sweep_tasks.cascade.methods.coverage.coverage_kernel import WINDOW
from sweep_tasks.cascade.methods.coverage.fitness import SampledFitness, ScoringIndex
from sweep_tasks.cascade.models.registry import cascade_of
from sweep_tasks.cascade.models.sampling import samplers
from sweep_tasks.cascade.streams import generator

SETS = [np.array(seeds, np.uint32) for seeds in ([0], [4], [6], [5, 1], [3, 0, 6])]
cases = pytest.mark.parametrize("cascade", CASES.values(), ids=CASES)


def as_rows(sets):
    sizes = np.array([len(seeds) for seeds in sets])
    return np.array([np.resize(seeds, sizes.max()) for seeds in sets]), sizes


@cases
def test_simulation_matches_exact_enumeration(cascade):
    sizes = cascade.simulator().sizes(SETS, 100_000, generator(1))
    assert_within_errors(sizes.T, [*map(Exact(cascade).spread, SETS)])


@cases
@pytest.mark.parametrize("simulations", [100, 300])
def test_fresh_fitness_and_its_attempts_match_exact_enumeration(cascade, simulations):
    fitness, rng, exact = cascade.fresh_fitness(simulations), generator(2), Exact(cascade)

    def measure(seeds):
        before = fitness.attempts
        return fitness.spread(seeds, rng), (fitness.attempts - before) / simulations

    draws = [[*map(measure, SETS)] for _ in range(300)]
    assert_within_errors(draws, [*map(exact.spread_and_attempts, SETS)])


@cases
@pytest.mark.parametrize("sampler", [draw_sample, reverse_sample])
def test_sampled_fitness_matches_exact_enumeration(cascade, sampler):
    def estimates(seed):
        fitness = SampledFitness(ScoringIndex.of(sampler(cascade, 500, generator(seed))))
        return [*fitness.spreads(*as_rows(SETS), None), *fitness.single_spreads(None)]

    singles = [[node] for node in range(NODES)]
    expected = [*map(Exact(cascade).spread, SETS + singles)]
    assert_within_errors([estimates(seed) for seed in range(100)], expected)


@pytest.mark.parametrize("name", ["undirected ic 0.3", "directed wc None", "directed lt None"])
@pytest.mark.parametrize("heaviest", [3, 20])
def test_thinned_sets_in_small_buffers_stay_unbiased(name, heaviest, monkeypatch):
    monkeypatch.setattr(samplers, "_BUFFER", 30)
    sampler, thinning = samplers.ReverseSampler(CASES[name]), samplers.Thinning(1, heaviest)
    samples = [sampler.draw(401, generator(seed), thinning) for seed in range(200)]
    draws = [SampledFitness(ScoringIndex.of(s)).spreads(*as_rows(SETS), None) for s in samples]
    assert all(len(s.weights) < s.unlisted_sets / 2 and s.weights.min() > 1 for s in samples)
    assert_within_errors(draws, [*map(Exact(CASES[name]).spread, SETS)])


@pytest.mark.parametrize(("model", "p"), [("ic", 0.2), ("wc", None)])
def test_a_sample_of_many_windows_is_scored_as_a_plain_union(model, p):
    rng = generator(1)
    sample = draw_sample(cascade_of(random_graph(400, 700, seed=1), model, p), 1500, rng)
    sets = [rng.choice(400, size, replace=False).astype("u4") for size in (1, 9, 400)]
    reached = [np.logical_or.reduceat(np.isin(sample.members, s), sample.starts[:-1]) for s in sets]
    weights = [
        sample.weights[r].sum() + sample.solo_weights[s].sum()
        for r, s in zip(reached, sets, strict=True)
    ]
    assert len(sample.weights) > 2 * WINDOW
    found = SampledFitness(ScoringIndex.of(sample)).spreads(*as_rows(sets), None)
    assert found == pytest.approx(np.array(weights, float) * sample.unit)


def test_more_sets_than_one_call_takes_are_scored_as_they_are_alone():
    cascade, rng = cascade_of(random_graph(200, 500, seed=1), "ic", 0.2), generator(1)
    fitness = SampledFitness(ScoringIndex.of(draw_sample(cascade, 50, rng)))
    sets = [rng.choice(200, rng.integers(1, 20), replace=False).astype("u4") for _ in range(300)]
    alone = [fitness.spreads(*as_rows([seeds]), None)[0] for seeds in sets]
    assert fitness.spreads(*as_rows(sets), None).tolist() == alone


def test_linear_threshold_matches_its_definition_by_thresholds():
    graph, rng = random_graph(60, 200, seed=3), generator(3)
    weights = rng.random(len(graph.indices)) / 3
    influence = np.zeros((60, 60))
    influence[graph.sources, graph.indices] = weights
    influence /= np.maximum(influence.sum(axis=0), 1)
    thresholds, active = rng.random((20_000, 60)), np.tile(np.arange(60) < 3, (20_000, 1))
    for _ in range(60):
        active |= active @ influence >= thresholds
    ours = (
        cascade_of(graph, "lt", weights).simulator().sizes([np.arange(3, dtype="u4")], 20_000, rng)
    )
    assert_within_errors(ours[0] - active.sum(axis=1), 0)


@pytest.mark.parametrize("count", [2, 29, 1100])
def test_any_number_of_sets_are_scored_as_they_are_alone(count):
    cascade, rng = cascade_of(random_graph(300, 900, seed=2), "ic", 0.25), generator(2)
    sets = [rng.choice(300, rng.integers(1, 9), replace=False).astype("u4") for _ in range(count)]
    simulator = cascade.simulator()
    alone = [simulator.sizes([seeds], 70, generator(3))[0] for seeds in sets]
    np.testing.assert_equal(simulator.sizes(sets, 70, generator(3)), np.array(alone))


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("model", ["wc", "lt"])
def test_sets_meet_the_same_cascades_together_and_alone(nested, model):
    cascade, rng = cascade_of(random_graph(300, 900, seed=2), model), generator(2)
    order = rng.permutation(300).astype(np.uint32)
    sets = [order[:k] if nested else rng.permutation(order[: k + 3])[:k] for k in range(1, 30)]
    simulator = cascade.simulator()
    together = simulator.sizes(sets, 1500, generator(3))
    alone = [simulator.sizes([seeds], 1500, generator(3))[0] for seeds in sets]
    np.testing.assert_equal(together, alone)


@pytest.mark.parametrize(("p", "expected"), [(0.0, 1), (1.0, 3)])
def test_certain_arcs(p, expected):
    cascade, seeds = cascade_of(graph_of(5, [(0, 1), (1, 2), (3, 4)]), "ic", p), SETS[:1]
    assert set(cascade.simulator().sizes(seeds, 100, generator(1))[0]) == {expected}
    for sampler in (draw_sample, reverse_sample):
        index = ScoringIndex.of(sampler(cascade, 10, generator(1)))
        assert index.single_spreads[0] == pytest.approx(expected)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("model", "p", "count"), [("ic", 0.1, 10), ("ic", 0.02, 1), ("wc", 0, 10)])
def test_simulation_matches_cynetdiff(directed, model, p, count):
    ends = np.array(nx.barabasi_albert_graph(500, 4, seed=1).edges)
    ends = np.concatenate([ends, ends[::3, ::-1]])
    cascade = cascade_of(Edges.simple(500, *ends.T, directed).graph(), model, p)
    graph, seeds = cascade.graph, np.arange(count, dtype=np.uint32)
    peer = IndependentCascadeModel(
        array.array("I", graph.indptr[:-1]),
        array.array("I", graph.indices),
        activation_probs=array.array("f", cascade.probabilities),
        rng=1,
    )
    theirs = [peer.compute_marginal_gains(seeds.tolist(), [], 1)[0] for _ in range(20_000)]
    assert_within_errors(cascade.simulator().sizes([seeds], 20_000, generator(1))[0] - theirs, 0)
