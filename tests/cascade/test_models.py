"""The models' plain simulators, and everything that falls back on them."""

import dataclasses

import numpy as np
import pytest

from exact_cascades import CASES, NODES, Exact
from support import assert_within_errors, graph_of
from sweep.core.errors import UserError
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.registry import cascade_of
from sweep_tasks.cascade.streams import Stream, generator

SETS = [np.array(seeds, np.uint32) for seeds in ([0], [4], [5, 1])]
cases = pytest.mark.parametrize("cascade", CASES.values(), ids=CASES)


def without_fast_paths(cascade):
    model = dataclasses.replace(
        cascade.model, bit_parallel=None, reverse_sets=None, components=None
    )
    return Cascade(cascade.graph, model, cascade.probabilities)


@cases
def test_the_plain_simulator_matches_exact_enumeration(cascade):
    rng, exact = generator(1), Exact(cascade)
    for seeds in SETS:
        outcomes = [cascade.model.simulate(cascade, seeds, rng) for _ in range(3000)]
        draws = [(outcome.active.sum(), outcome.attempts) for outcome in outcomes]
        assert_within_errors(draws, exact.spread_and_attempts(seeds))


@pytest.mark.parametrize("name", ["undirected ic 0.3", "directed lt by edge"])
def test_a_model_without_fast_paths_is_scored_and_rated_by_its_plain_simulator(name):
    cascade, exact = without_fast_paths(CASES[name]), Exact(CASES[name])
    block_of = np.arange(NODES, dtype=np.uint32) % 2
    plain = cascade.simulator().sizes_by_block(SETS, 2000, generator(1), block_of)
    fast = CASES[name].simulator().sizes_by_block(SETS, 2000, generator(1), block_of)
    assert_within_errors(plain.sizes.T, [*map(exact.spread, SETS)])
    assert (abs(plain.means - fast.means) <= 4.5 * np.hypot(plain.errors, fast.errors)).all()

    fitness, rng, draws = cascade.fresh_fitness(20), generator(2), []
    for _ in range(100):
        before = fitness.attempts
        draws.append((fitness.spread(SETS[0], rng), (fitness.attempts - before) / 20))
    assert_within_errors(draws, exact.spread_and_attempts(SETS[0]))


def test_the_plain_simulator_gives_all_sets_the_same_cascades():
    simulator = without_fast_paths(CASES["directed ic 0.3"]).simulator()
    smaller, larger = np.array([0], np.uint32), np.array([0, 5], np.uint32)
    together = simulator.sizes([smaller, larger], 200, generator(1))
    assert (together[0] < together[1]).all()
    np.testing.assert_equal(simulator.sizes([larger], 200, generator(1))[0], together[1])


def test_an_unknown_model_is_an_error():
    with pytest.raises(UserError, match="'voter' is not known"):
        cascade_of(graph_of(2, [(0, 1)]), "voter", 0.1)


def test_a_stream_s_seed_always_names_an_island():
    assert Stream.SAMPLING.seed(7, 2) == Stream.SAMPLING.seed(7, 2, 0) == [2, 3, 0, 7]
