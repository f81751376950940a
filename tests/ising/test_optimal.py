"""Belief propagation, the strategies that use it, and `target_se`."""

import itertools

import networkx as nx
import numpy as np
import pytest

import sweep
from support import adjacency, assert_same_tables, graph_of, with_weights
from sweep.core.steps import unpack_arguments
from sweep.planning.plan import Plan
from sweep_tasks.ising.solvers.belief import Arcs, Beliefs
from sweep_tasks.ising.solvers.population import UnitSetup
from sweep_tasks.ising.strategies.search.allocation import fill

TREE = graph_of(10, [(0, 1), (0, 2), (0, 3), (3, 4), (4, 5), (4, 6), (7, 8)])


@pytest.mark.parametrize("graph", [TREE, with_weights(TREE)], ids=["plain", "weighted"])
@pytest.mark.parametrize("beta", [0.1, 0.9])
def test_beliefs_and_their_gradient_are_exact_on_a_tree(graph, beta):
    field = np.random.default_rng(1).normal(size=graph.nodes)
    states = np.array([*itertools.product([-1, 1], repeat=graph.nodes)])
    weights = np.exp(beta * ((states @ adjacency(graph) * states).sum(axis=1) / 2 + states @ field))
    beliefs = Beliefs(Arcs.of(graph), UnitSetup(beta, field, "negative"))
    assert beliefs.propagate(field, tolerance=1e-12)
    assert np.tanh(beliefs.local_fields) == pytest.approx(weights @ states / weights.sum())
    gains = beliefs.susceptibility()
    assert gains.valid
    covariance = np.cov(states.T, aweights=weights, ddof=0)
    assert np.exp(gains.log_gains) == pytest.approx(beta * covariance.sum(axis=1), rel=1e-5)


def test_a_cold_hub_does_not_overflow():
    star = graph_of(5001, [(0, leaf) for leaf in range(1, 5001)])
    beliefs = Beliefs(Arcs.of(star), UnitSetup(1e6, np.zeros(5001), "positive"))
    assert beliefs.propagate(np.full(5001, 1e-7))
    assert np.tanh(beliefs.local_fields) == pytest.approx(1)
    assert np.isfinite(beliefs.susceptibility().log_gains).all()


def test_as_a_level_it_orders_at_the_bethe_temperature():
    graph, critical = nx.random_regular_graph(4, 200, seed=1), np.arctanh(1 / 3)
    counts = [
        len(sweep.ising.phase(graph, beta=factor * critical, level="belief-propagation").states)
        for factor in (0.97, 1.03)
    ]
    assert counts == [1, 2]


@pytest.mark.parametrize("seed", range(6))
def test_filling_finds_the_best_split_of_a_concave_problem(seed):
    rng = np.random.default_rng(seed)
    local, amplifications = rng.uniform(0, 1.5, 3), rng.uniform(1, 4, 3)
    found = fill(local, amplifications, 2.0)
    splits = 2 * rng.dirichlet(np.full(3, 0.5), 20_000)
    assert found.sum() == pytest.approx(2)
    assert (
        np.tanh(local + found) @ amplifications
        > max(np.tanh(local + splits) @ amplifications) - 1e-6
    )


def test_filling_turns_a_few_opposed_nodes_right_round():
    found = fill(np.full(100, -3.0), np.ones(100), 21.0)
    assert found.sum() == pytest.approx(21)
    assert np.count_nonzero(found) <= 6


CONFIG = """task = "ising.control"
replicates = {replicates}
graphs.g.sbm = {{ sizes = [300, 300], coupling = [[6, 1], [1, 2]] }}
[params]
budget = 60
burn_in = 30_000
steps = 30_000
start = "negative"
{more}"""


def test_optimal_beats_the_paper_s_controls(study):
    more = '[grid]\nbeta_factor = [5, 1e6]\nstrategy = ["full", "full-ascent", "optimal"]'
    assert study.write(CONFIG.format(replicates=20, more=more)).run()
    rows = study.table("markup").query("beta_factor == 5").set_index("strategy")
    lower, upper = (rows.markup + sign * 3 * rows.markup_se for sign in (-1, 1))
    assert lower.optimal > max(upper.full, rows.markup["full-ascent"])
    fields = study.table("node_controls").query("strategy == 'optimal'").groupby("cell_id").field
    assert fields.sum().tolist() == pytest.approx([60, 60])
    assert fields.min().min() >= 0


def test_no_race_sees_the_randomness_that_scores_its_winner(study):
    study.write(CONFIG.format(replicates=20, more='beta = 0.3\nstrategy = "optimal"'))
    steps = next(Plan(study.config).windows()).steps
    nothing = {need.key: None for step in steps for need in step.needs}

    def seeds(name):
        own = [step for step in steps if step.kind.name == name]
        both = (
            unpack_arguments(s.shared, nothing) | unpack_arguments(s.arguments, nothing)
            for s in own
        )
        return {tuple(arguments["seed"]) for arguments in both}

    assert len(seeds("ising.heat")) == 32
    assert not seeds("ising.heat") & seeds("ising.chain")


def test_block_optimal_needs_only_the_summary(tmp_path, monkeypatch):
    monkeypatch.setattr("sweep_tasks.ising.strategies.search.racing._MOST_TRIAL_RUNS", 2)
    graph = sweep.read_graph(
        sbm={"sizes": [300, 200, 100], "coupling": [[6, 1, 0], [1.5, 2, 1], [0, 2, 1]]}
    )
    sweep.ising.write_summary(graph, tmp_path / "summary.csv")
    given = {"beta": 0.5, "budget": 90, "start": "negative", "burn_in": 30_000, "steps": 30_000}
    plain = sweep.ising.control(graph, strategy="block", **given).markup
    whole = sweep.ising.control(graph, strategy="block-optimal", **given)
    summary = sweep.read_graph(summary=tmp_path / "summary.csv")
    coarse = sweep.ising.control(summary, strategy="block-optimal", **given)
    assert coarse.blocks.field.tolist() == pytest.approx(whole.blocks.field.tolist())
    assert whole.markup.markup - plain.markup > 3 * np.hypot(
        whole.markup.markup_se, plain.markup_se
    )


def test_a_race_can_pause(study, monkeypatch):
    monkeypatch.setattr("sweep_tasks.ising.strategies.search.racing._MOST_TRIAL_RUNS", 2)
    assert study.write(CONFIG.format(replicates=1, more='beta = 0.3\nstrategy = "optimal"')).run()
    monkeypatch.setattr("sweep.execution.scheduler.PAUSE_SECONDS", 0)
    assert study.run(study.folder / "paused")
    assert_same_tables(study.out, study.folder / "paused")


@pytest.mark.parametrize("strategy", ["full", "snapshot"])
def test_a_target_error_sets_the_number_of_replicates(study, strategy):
    fixed = f'beta_factor = 2\nstrategy = "{strategy}"\n'
    more = f"{fixed}max_replicates = 160\n[grid]\ntarget_se = [1, 0.001, 1e-9]"
    assert study.write(CONFIG.format(replicates=1, more=more)).run()
    loose, tight, hopeless = study.table("markup").itertuples()
    assert loose.replicates == 32 < tight.replicates < hopeless.replicates == 160
    assert tight.markup_se <= 0.001
    assert "max_replicates" in hopeless.note
    assert len(study.table("chains")) == 192 + tight.replicates

    assert study.write(CONFIG.format(replicates=tight.replicates, more=fixed)).run()
    assert study.table("markup").markup.item() == tight.markup
