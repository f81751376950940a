import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from reference_simulator import run_chain
from support import ROOT, adjacency, assert_within_errors, graph_of, random_graph, with_weights
from sweep_tasks.ising.solvers.metropolis import Chains, Draws, Lattice
from sweep_tasks.ising.solvers.metropolis_kernel import CHUNK, LOOKAHEAD, MEMBERS
from sweep_tasks.ising.solvers.population import Blocks, Field, Setup
from sweep_tasks.ising.solvers.runs import simulate

SMALL_GRAPHS = {
    "ring with a chord": graph_of(7, [(i, (i + 1) % 7) for i in range(7)] + [(0, 3)]),
    "hub": graph_of(12, [(0, leaf) for leaf in range(1, 12)] + [(1, 2)]),
    "weighted": with_weights(graph_of(11, [(0, i) for i in range(1, 11)] + [(1, 2), (2, 3)])),
    "isolated nodes": graph_of(6, [(1, 2), (2, 4)]),
}


def a_block_per_node(graph):
    return Lattice.of(graph, Blocks.numbered(np.arange(graph.nodes)))


def all_states(nodes):
    return np.array(list(itertools.product([-1, 1], repeat=nodes)))


def boltzmann_means(graph, beta, field):
    states = all_states(graph.nodes)
    weights = np.exp(beta * ((states @ adjacency(graph) * states).sum(axis=1) / 2 + states @ field))
    return weights @ states / weights.sum()


@pytest.mark.parametrize("name", SMALL_GRAPHS)
@pytest.mark.parametrize("dynamics", ["metropolis", "glauber"])
def test_node_means_match_exact_enumeration(name, dynamics):
    graph, rng = SMALL_GRAPHS[name], np.random.default_rng(1)
    lanes = [
        Setup(beta, Field(strength * rng.normal(size=graph.nodes), by_node=True), start)
        for beta, start in [(0.05, "positive"), (0.3, "negative"), (0.5, "random")]
        for strength in (0, 0.7)
    ]
    runs = [
        simulate(
            a_block_per_node(graph),
            lanes,
            burn_in=5000,
            steps=100_000,
            seed=[replicate],
            dynamics=dynamics,
        )
        for replicate in range(60)
    ]
    assert_within_errors(
        [[chain["blocks"] for chain in run] for run in runs],
        [boltzmann_means(graph, lane.beta, lane.field.values) for lane in lanes],
    )


@pytest.mark.parametrize("leaves", [120, 121, 300, 40_000])
def test_a_star_matches_its_closed_form(leaves):
    """The hub's neighbour sum passes 8 and 16 bits, and its field all but cancels that sum."""
    beta, leaf_field, hub_field = 0.1, 60.0, 2.0 - leaves
    graph = graph_of(leaves + 1, [(0, leaf) for leaf in range(1, leaves + 1)])
    lattice = Lattice.of(graph, Blocks.numbered(np.minimum(np.arange(leaves + 1), 1)))
    lane = Setup(beta, Field(np.array([hub_field, leaf_field]), by_node=False), "positive")
    leaf_ratio = np.cosh(beta * (leaf_field + 1)) / np.cosh(beta * (leaf_field - 1))
    hub_mean = np.tanh(beta * hub_field + leaves * np.log(leaf_ratio) / 2)
    sweeps = 30 if leaves > 1000 else 2000
    runs = [
        simulate(lattice, [lane], burn_in=10 * leaves, steps=sweeps * leaves, seed=[replicate])
        for replicate in range(60)
    ]
    assert 0.1 < hub_mean < 0.3
    assert_within_errors([run[0]["blocks"][0] for run in runs], hub_mean)


@pytest.mark.parametrize("dynamics", ["metropolis", "glauber"])
def test_relaxation_matches_the_exact_transition_matrix(dynamics):
    """Equilibrium cannot tell Metropolis from Glauber, or random sites from sweeps. This can."""
    graph, beta, field = graph_of(4, [(0, 1), (1, 2)]), 0.4, np.array([-1.0, 0.5, -1.5, -0.3])
    states = all_states(4)
    transitions = np.zeros((16, 16))
    for (index, spins), site in itertools.product(enumerate(states), range(4)):
        cost = 2 * spins[site] * (adjacency(graph)[site] @ spins + field[site])
        odds = np.exp(-beta * cost)
        accepted = min(1, odds) if dynamics == "metropolis" else odds / (1 + odds)
        transitions[index, index ^ (8 >> site)] += accepted / 4
        transitions[index, index] += (1 - accepted) / 4
    expected = [np.linalg.matrix_power(transitions, t)[-1] @ states for t in (1, 2, 5)]

    def trajectory(replicate):
        chains = Chains(
            a_block_per_node(graph),
            [Setup(beta, Field(field, by_node=True), "positive")],
            [replicate],
            dynamics,
        )
        for time in (1, 2, 5):
            chains.advance_to(time)
            yield chains.sums()[0, :-1]

    assert_within_errors([list(trajectory(replicate)) for replicate in range(3000)], expected)


def random_field(blocks, rng):
    by_node = rng.random() >= 0.7
    return Field(rng.normal(size=len(blocks.of_node if by_node else blocks.sizes)), by_node)


def mixed_lanes(count, blocks, rng):
    return [
        Setup(
            rng.uniform(0.05, 0.6),
            random_field(blocks, rng),
            ["positive", "negative", "random"][index % 3],
            member=int(rng.integers(MEMBERS)),
        )
        for index in range(count)
    ]


def drawn(seed, nodes, steps):
    """The site of each step, and each member's uniform number."""
    sites, uniforms = [], []
    for some, thresholds in Draws(seed, nodes, members=MEMBERS).chunks(0, steps):
        sites.append(some[:-LOOKAHEAD].copy())
        uniforms.append(np.exp(thresholds.reshape(-1, MEMBERS)[: len(sites[-1])]))
    return np.concatenate(sites), np.concatenate(uniforms)


def test_every_step_matches_the_reference_on_the_same_random_numbers():
    rng = np.random.default_rng(2)
    graph = graph_of(140, [(0, i) for i in range(1, 135)] + list(rng.integers(138, size=(200, 2))))
    blocks = Blocks.numbered(rng.integers(3, size=140))
    lanes, burn_in, steps = mixed_lanes(3, blocks, rng), 1600, CHUNK + 500
    lanes[0] = lanes[0]._replace(field=Field(rng.normal(size=140), by_node=True))
    value = Field(rng.random(140), by_node=True)
    lattice = Lattice.of(graph, blocks, value)
    chains = simulate(lattice, lanes, burn_in=burn_in, steps=steps, seed=[5])
    sites, uniforms = drawn([5], 140, burn_in + steps)
    for lane, chain in zip(lanes, chains, strict=True):
        coins = 2 * (Draws([5], 140).start_thresholds(lane.member) < 0) - 1
        start = {"positive": [1] * 140, "negative": [-1] * 140, "random": coins}[lane.start]
        field, own = blocks.by_node(lane.field), uniforms[:, lane.member].tolist()
        spins = np.array([*run_chain(graph, lane.beta, field, start, sites.tolist(), own)])
        opinion = np.average(spins, axis=1, weights=value.values)
        assert chain["magnetisation"] == pytest.approx(opinion[burn_in:].mean(), abs=1e-12)
        by_node = Field(spins[burn_in:].mean(axis=0), by_node=True)
        assert chain["blocks"] == pytest.approx(blocks.means(by_node), abs=1e-12)
        assert chain["trace"] == pytest.approx(opinion[799:1600:50], abs=1e-12)


def test_transients_match_the_reference_on_its_own_random_numbers():
    graph, rng = random_graph(40, 70, seed=3), np.random.default_rng(3)
    field = rng.normal(0.4, 1, size=40)
    lane = Setup(0.35, Field(field, by_node=True), "negative")
    differences = []
    for replicate in range(400):
        draws = rng.integers(40, size=200), rng.random(200)
        slow = np.mean([*run_chain(graph, lane.beta, field, [-1] * 40, *draws)][100:])
        (fast,) = simulate(
            a_block_per_node(graph), [lane], burn_in=100, steps=100, seed=[replicate]
        )
        differences.append(fast["magnetisation"] - slow)
    assert_within_errors(differences, 0)


def test_a_lane_does_not_depend_on_its_companions():
    graph, rng = random_graph(300, 700, seed=4), np.random.default_rng(4)
    blocks = Blocks.numbered(rng.integers(11, size=300))
    lattice, lanes = Lattice.of(graph, blocks), mixed_lanes(150, blocks, rng)
    # Lanes that share a few fields by node are laid out in another way.
    few = [Field(rng.normal(size=300), by_node=True) for _ in range(5)]
    lanes += [lane._replace(field=few[number % 5]) for number, lane in enumerate(lanes)]
    together = simulate(lattice, lanes, burn_in=3000, steps=3000, seed=[1])
    for count in (1, 9, 17, 33, 65):
        chosen = rng.permutation(300)[:count]
        apart = simulate(lattice, [lanes[i] for i in chosen], burn_in=3000, steps=3000, seed=[1])
        np.testing.assert_equal(apart, [together[i] for i in chosen])


def test_the_stream_is_uniform_and_its_parts_independent():
    sites, uniforms = drawn([1], 13, 10 * CHUNK)
    deciles = np.minimum(uniforms * 10, 9).astype(int)
    first, second, last = deciles[:, 0], deciles[:, 1], deciles[:, -1]
    assert stats.kstest(uniforms[:, ::5].ravel(), "uniform").pvalue > 1e-3
    assert stats.kstest(uniforms[uniforms < 1e-3] * 1e3, "uniform").pvalue > 1e-3
    for one, other in [
        (sites, first),
        (sites[1:], first[:-1]),
        (second, first),
        (first[1:], last[:-1]),
    ]:
        assert stats.chisquare(np.bincount(one * 10 + other)).pvalue > 1e-3


@pytest.mark.slow
def test_the_kernels_work_without_this_cpu_s_vector_instructions(tmp_path):
    selected = "same_random_numbers or companions or together_and_alone or more_sets"
    tests = [
        ROOT / "tests" / name
        for name in (
            "ising/test_metropolis.py",
            "ising/test_mean_field.py",
            "cascade/test_spread.py",
        )
    ]
    environment = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": tmp_path,
    }
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", selected, *tests],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert "8 passed" in result.stdout, result.stdout
