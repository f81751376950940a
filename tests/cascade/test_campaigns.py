"""Each term of a campaign against exact enumeration, and the proof against the true optimum."""

import dataclasses
import itertools
from functools import cache

import numpy as np
import pytest

from exact_cascades import CASES, NODES, Exact
from support import assert_within_errors, random_graph
from sweep_tasks.cascade.front.advice import sampled_advice, simulated_advice
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.coverage.cover import Index, gains_along
from sweep_tasks.cascade.methods.sizing import growing, proof
from sweep_tasks.cascade.methods.sizing.ceilings import Ceilings
from sweep_tasks.cascade.methods.sizing.limits import lowest_mean
from sweep_tasks.cascade.methods.sizing.steps import sized_index
from sweep_tasks.cascade.methods.walking.walker import best_greedy_order
from sweep_tasks.cascade.models.campaign import NOBODY, Campaign
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.registry import cascade_of
from sweep_tasks.cascade.models.sampling.samplers import ReverseSampler, Thinning
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.streams import generator

EACH_TERM = {
    "active": np.array([4], np.uint32),
    "value": np.array([0, 2.5, 1, 0, 0.5, 3, 1]),
    "rounds": 1,
    "attendance": np.array([0.5, 1, 0.2, 0.9, 0.4, 0, 0.7]),
}
TERMS = {name: {name: term} for name, term in EACH_TERM.items()}
TERMS |= {"none": {}, "no rounds": {"rounds": 0}, "all": EACH_TERM | {"rounds": 2}}
MODELS = ["undirected ic 0.3", "directed ic by edge", "directed wc None", "undirected lt by edge"]
SETS = [np.array(seeds, np.uint32) for seeds in ([], [0], [0, 5], [0, 5, 2], [3, 1], [6, 4])]
COSTS = np.array([3, 1, 2.5, 2, 1, 1.5, 0.5])
CANDIDATES = np.array([1, 1, 0, 1, 0, 1, 1], bool)
BUDGETS = {
    "count": Budget(None, 3),
    "eligible": Budget(None, 2, CANDIDATES),
    "costs": Budget(COSTS, 3.5),
    "all": Budget(COSTS, 4, CANDIDATES, max_seeds=2),
}
problems = pytest.mark.parametrize(("model", "terms"), [*itertools.product(MODELS, TERMS)])
enumerated = cache(lambda model: Exact(CASES[model]))


def posed(model, terms):
    plain = CASES[model]
    return Cascade(plain.graph, plain.model, plain.given, Campaign.of(NODES, **TERMS[terms]))


@cache
def chances_from(model, starters, rounds):
    """Return each node's exact chance to be reached from nodes that all take part."""
    exact = enumerated(model)
    active = np.zeros((len(exact.live), NODES), bool)
    active[:, [*starters]] = True
    for _ in range(NODES if rounds is None else rounds):
        before = active.copy()
        for arc, (source, target) in enumerate(exact.arcs):
            active[:, target] |= before[:, source] & exact.live[:, arc]
    return exact.chances @ active


def exact_chances(model, terms, seeds, rounds="as posed"):
    given, total = TERMS[terms], np.zeros(NODES)
    attendance = given.get("attendance", np.ones(NODES))[[*seeds]]
    for attending in itertools.product([False, True], repeat=len(seeds)):
        if chance := np.where(attending, attendance, 1 - attendance).prod():
            starters = frozenset([*itertools.compress(seeds, attending), *given.get("active", [])])
            last = given.get("rounds") if rounds == "as posed" else rounds
            total += chance * chances_from(model, starters, last)
    return total


def exact_spread(model, terms, seeds, rounds="as posed"):
    return exact_chances(model, terms, seeds, rounds) @ TERMS[terms].get("value", np.ones(NODES))


def allowed_sets(budget):
    subsets = (itertools.combinations(range(NODES), size) for size in range(1, 5))
    return [s for s in itertools.chain(*subsets) if budget.allows(np.array(s))]


@problems
def test_every_simulator_gives_the_exact_spread(model, terms):
    cascade, expected = posed(model, terms), [exact_spread(model, terms, s) for s in SETS]
    simulator = cascade.simulator()
    together = simulator.sizes(SETS, 20_000, generator(1))
    assert_within_errors(together.T, expected)
    alone = [simulator.sizes([seeds], 1100, generator(1))[0] for seeds in SETS]
    np.testing.assert_allclose(alone, together[:, :1100])
    np.testing.assert_allclose(simulator.sizes(SETS[:4], 1100, generator(1)), alone[:4])

    slow = dataclasses.replace(cascade.model, bit_parallel=None)
    plain = Cascade(cascade.graph, slow, cascade.given, cascade.campaign).simulator()
    assert_within_errors(plain.sizes(SETS[3:4], 400, generator(1))[0], expected[3])


@problems
def test_the_course_has_the_exact_chances_and_rounds(model, terms):
    simulator, seeds, count = posed(model, terms).simulator(), SETS[2], 20_000
    course, chances = (
        simulator.course(seeds, count, generator(1)),
        exact_chances(model, terms, seeds),
    )
    np.testing.assert_allclose(course.sizes, simulator.sizes([seeds], count, generator(1))[0])
    errors = np.sqrt(np.abs(chances * (1 - chances)) / count)
    assert (abs(course.times_reached / count - chances) <= 4.5 * errors + 1e-9).all()
    means, errors = course.by_round()
    expected = [exact_spread(model, terms, seeds, rounds) for rounds in range(len(means))]
    assert (abs(means - expected) <= 4.5 * errors + 1e-9).all()
    assert means[-1] == pytest.approx(course.sizes.mean())


@problems
def test_reverse_sets_give_the_exact_spread(model, terms):
    sampler, rng = ReverseSampler(posed(model, terms)), generator(1)

    def spreads(sample):
        covered = [gains_along(sample, seeds).sum() for seeds in SETS]
        return (np.array(covered) + sample.weight_without_seeds) * sample.unit

    expected = [exact_spread(model, terms, seeds) for seeds in SETS]
    # Neither number of sets divides evenly among the roots.
    assert_within_errors([spreads(sampler.draw(1003, rng)) for _ in range(60)], expected)
    assert_within_errors([spreads(sampler.draw(5, rng)) for _ in range(200)], expected)


@pytest.mark.parametrize("budget", BUDGETS)
@pytest.mark.parametrize("terms", ["none", "all"])
@pytest.mark.parametrize("model", ["undirected ic 0.3", "directed wc None"])
@pytest.mark.parametrize("runs", [4, pytest.param(100, marks=pytest.mark.slow)])
def test_the_proof_fails_no_more_often_than_its_confidence_allows(model, terms, budget, runs):
    cascade, budget, confidence = posed(model, terms), BUDGETS[budget], 0.8
    prices = np.ones(NODES) if budget.costs is None else budget.costs
    costs, spreads = np.array(
        [(prices[[*s]].sum(), exact_spread(model, terms, s)) for s in allowed_sets(budget)]
    ).T
    failures = 0
    for seed in range(runs):
        # A few samples make the limits wide, and the adaptive rule makes them stop on the data.
        options = {"samples": 30} if seed % 2 else {"certify": 0.9}
        index = sized_index(cascade, budget, generator(seed), confidence=confidence, **options)
        best = np.array([spreads[costs <= level].max() for level in index.proof["levels"]])
        share = exact_spread(model, terms, index.order) / best[-1]
        assert budget.allows(index.order)
        # With costs, the relaxation may buy part of a seed, which is much among so few.
        least = 0.85 if budget.costs is None else 0.6
        assert seed % 2 or (share > 0.9 and index.proof["certified"] > least)
        failures += (index.proof["bounds"] < best - 1e-9).any() or share < index.proof["certified"]
    assert failures <= np.ceil((1 - confidence) * runs)


@pytest.mark.parametrize("seed", range(12))
def test_no_seeds_cover_more_than_the_ceiling(seed):
    rng, nodes = generator(seed), 12
    cascade = cascade_of(random_graph(nodes, 20, seed=seed), "ic", rng.uniform(0.1, 0.5))
    costs = rng.uniform(0.5, 2, nodes) if seed % 2 else None
    budget = Budget(costs, 4, rng.random(nodes) < 0.8, 3 if seed % 4 == 1 else None)
    thinning = Thinning(4, 8) if seed % 3 == 0 else Thinning()
    sample = ReverseSampler(cascade, budget.candidates).draw(300, rng, thinning)
    ceilings, levels = (
        Ceilings(sample, budget, best_greedy_order(Index.of(sample), budget)),
        np.arange(1.0, 5),
    )
    found = ceilings.tightened(levels, ceilings.fitted_to_last(levels, 0))
    whole = dataclasses.replace(sample, weights=(sample.weights == 1).astype(np.int64))
    subsets = itertools.chain(*(itertools.combinations(range(nodes), k) for k in range(1, 6)))
    best = np.zeros(len(levels))
    for seeds in filter(budget.allows, map(np.array, subsets)):
        within = levels >= sum(map(budget.cost_of, seeds))
        best[within] = np.maximum(
            best[within], gains_along(whole, seeds).sum() + sample.unlisted_sets
        )
    assert (best <= found + 1e-6).all()
    assert found[-1] <= (1.15 if seed % 2 else 1.05) * best[-1]


def test_the_lower_limit_holds_for_rare_outbreaks_and_is_close_for_steady_ones():
    rng = generator(1)
    rare = np.where(rng.random((2000, 100)) < 0.01, 1000.0, 1.0)
    assert np.mean([lowest_mean(sizes, 0.1) > 1 + 999 * 0.01 for sizes in rare]) <= 0.1
    assert 98.5 < lowest_mean(rng.normal(100, 5, 1024), 0.01) < 100


@pytest.mark.parametrize("cost", [0, np.inf], ids=["by simulation", "by reverse sets"])
def test_the_plan_s_lower_limit_is_close_under_its_spread(cost, monkeypatch):
    monkeypatch.setattr(proof, "_ACTIVATION_COST", cost)
    model, budget = "directed wc None", BUDGETS["eligible"]
    index = sized_index(posed(model, "all"), budget, generator(1), certify=0.98, confidence=0.99)
    lowest = index.proof["certified"] * index.proof["bounds"][-1]
    assert 0.97 < lowest / exact_spread(model, "all", index.order) <= 1


def test_a_sample_that_meets_its_limit_says_so(monkeypatch):
    monkeypatch.setattr(growing, "MAX_MEMBERS", 3000)
    cascade, budget = cascade_of(random_graph(300, 900, seed=1), "wc"), Budget(None, 10)
    assert "limit of size" in sized_index(cascade, budget, generator(1), confidence=0.99).note
    assert "of the 500 samples fit" in sized_index(cascade, budget, generator(1), 500).note


@pytest.mark.parametrize("budget", BUDGETS)
@pytest.mark.parametrize("terms", ["none", "all"])
@pytest.mark.parametrize("sampled", [True, False])
def test_substitutes_and_random_picks_match_enumeration(terms, budget, sampled):
    model, budget = "undirected ic 0.3", BUDGETS[budget]
    cascade, spread = posed(model, terms), lambda seeds: exact_spread(model, terms, seeds)
    index = sized_index(cascade, budget, generator(1), 40_000)
    given = {"found": {"sets": fronts.pack([NOBODY, np.sort(index.order)])}, "budget": [*budget]}
    if sampled:
        advice = sampled_advice.function(index=index, **given)
    else:
        advice = simulated_advice.function(cascade=cascade, simulations=2000, seed=[1], **given)
    tolerance = 0.06 if sampled else 0.25  # Four errors of a difference.
    assert sorted(advice["order"]) == sorted(index.order)
    for seed, substitute in zip(advice["order"], advice["substitutes"], strict=True):
        others = [node for node in index.order if node != seed]
        spares = [node for node in range(NODES) if node not in index.order]
        options = [node for node in spares if budget.allows(np.array([*others, node]))]
        assert substitute in (options or [-1])
        if options:
            best = max(spread([*others, node]) for node in options)
            assert spread([*others, substitute]) > best - tolerance
    candidates = budget.candidates_among(np.arange(NODES))
    picks = itertools.combinations(candidates, count := advice["random_sizes"][0])
    assert count * np.mean([*map(budget.cost_of, candidates)]) <= budget.limit
    assert advice["random_spreads"][0] == pytest.approx(
        np.mean([*map(spread, picks)]), abs=tolerance
    )
