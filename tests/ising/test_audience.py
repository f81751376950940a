"""`eligible`, `value` and `show`, against exact enumeration."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import sweep
from support import adjacency, graph_of
from sweep.cli.share import share
from sweep.core.errors import UserError
from sweep.results.folder import ResultsFolder
from sweep_tasks.ising.solvers import mean_field
from sweep_tasks.ising.solvers.belief import Arcs, Beliefs
from sweep_tasks.ising.solvers.population import UnitSetup
from sweep_tasks.ising.strategies.registry import STRATEGIES

EDGES = [(0, 1), (0, 2), (0, 3), (3, 4), (4, 5), (4, 6), (6, 7), (7, 8)]
TREE, BETA, BUDGET = graph_of(9, EDGES), 0.5, 2.0
STATES = np.array([*itertools.product([-1, 1], repeat=9)])
PEOPLE = pd.DataFrame(
    {
        "id": range(9),
        "side": [*"aaabbbccc"],
        "lean": [0.2, -0.3, 0.1, -0.5, 0.3, -0.2, -0.4, 0.1, -0.6],
        "willing": [1, 1, 0, 0, 0, 1, 0, 1, 0],
        "need": [0, 0, 0, 0.5, 0, 0, 1, 2, 4],
        "phone": [f"0{number}" for number in range(9)],
    }
)
GRAPH = {"data": nx.Graph(EDGES), "nodes": PEOPLE, "blocks": "side"}
PARAMS = {"beta": BETA, "budget": BUDGET, "ambient": "lean", "steps": 60_000}
PARAMS |= {"eligible": {"willing": [1]}, "value": "need", "show": ["phone", "side"]}
UNIFORM = BUDGET * PEOPLE.willing.to_numpy() / 4


def exact(control):
    """The mean opinion, weighted by need."""
    field = PEOPLE.lean.to_numpy() + control
    energies = (STATES @ adjacency(TREE) * STATES).sum(axis=1) / 2 + STATES @ field
    means = np.average(STATES, axis=0, weights=np.exp(BETA * energies))
    return np.average(means, weights=PEOPLE.need)


def neediest(graph, rng, eligible, value):
    assert eligible.sum() == 4
    return value


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    config = {"task": "ising.control", "graphs": {"g": GRAPH}, "params": PARAMS}
    grid = {"strategy": [*STRATEGIES, neediest]}
    return sweep.run(config | {"grid": grid}, tmp_path_factory.mktemp("audience"), workers=0)


def control_of(results, strategy):
    rows = results.node_controls.query("strategy.str.endswith(@strategy)")
    rows = rows[rows.cell_id == rows.cell_id.iloc[0]]
    return rows.set_index(rows.node.astype(int)).field.reindex(range(9), fill_value=0).to_numpy()


@pytest.mark.parametrize("strategy", [*STRATEGIES, "neediest"])
def test_every_strategy_spends_on_the_eligible_and_is_scored_on_the_valued(results, strategy):
    control = control_of(results, strategy)
    row = results.markup.query("strategy.str.endswith(@strategy)").iloc[0]
    assert not control[PEOPLE.willing == 0].any()
    assert control.sum() == pytest.approx(0 if strategy == "none" else BUDGET)
    assert abs(row.magnetisation - exact(control)) < 4 * row.magnetisation_se
    assert abs(row.markup - (exact(control) - exact(UNIFORM))) <= 4 * row.markup_se + 1e-12
    assert (row.people, row.total_value) == (4, 7.5)


def test_the_searches_find_the_best_control_for_the_problem_as_posed(results):
    controls = np.zeros((1000, 9))
    controls[:, PEOPLE.willing == 1] = BUDGET * np.random.default_rng(0).dirichlet([0.3] * 4, 1000)
    best = max(map(exact, controls)) - exact(UNIFORM)
    assert control_of(results, "uniform") == pytest.approx(UNIFORM)
    assert exact(control_of(results, "optimal")) - exact(UNIFORM) > 0.98 * best
    for strategy in ("full-ascent", "block-optimal"):
        assert exact(control_of(results, strategy)) - exact(UNIFORM) > 0.9 * best


def test_the_gradients_are_those_of_the_valued_mean():
    field, value = PEOPLE.lean.to_numpy(), PEOPLE.need.to_numpy() / PEOPLE.need.mean() + 1e-9
    setup, nudges = UnitSetup(BETA, field, "positive", value), 1e-5 * np.eye(9)
    beliefs = Beliefs(Arcs.of(TREE), setup)
    beliefs.propagate(field, tolerance=1e-12)
    slopes = [9 * (exact(nudge) - exact(-nudge)) / 2e-5 for nudge in nudges]
    assert np.exp(beliefs.susceptibility().log_gains) == pytest.approx(slopes, rel=1e-4)

    coupling = mean_field.Coupling.of_nodes(TREE)
    setups = [setup._replace(field=field + nudge) for nudge in [0, *nudges]]
    state, *nudged = mean_field.solve(coupling, setups, tolerance=1e-13)
    slopes = [value @ (each.magnetisations - state.magnetisations) / 1e-5 for each in nudged]
    gains = mean_field.susceptibility(coupling, setup, state)
    assert np.exp(gains.log_gains) == pytest.approx(slopes, rel=1e-3)


def test_shown_columns_follow_their_nodes_and_are_not_shared(results, tmp_path):
    rows = results.node_controls
    assert (rows.phone == "0" + rows.node).all()
    assert set(rows.node) == {"0", "1", "5", "7"}
    assert (rows.side == rows.block).all()
    share(ResultsFolder(results.path), ResultsFolder(tmp_path / "copy"), 5)
    copy = sweep.load(tmp_path / "copy")
    assert copy.node_controls.empty
    assert copy.controls.empty
    assert copy.markup.empty  # It is about four people.
    assert set(copy.cells.eligible) == {"eligible 1"}


def test_a_summary_selects_whole_blocks():
    blocks = {"names": ["young", "old"], "sizes": [2e6, 1e6], "coupling": [[3, 1], [2, 3]]}
    summary = sweep.read_graph(summary=blocks, stand_in_nodes=300)
    given = {"beta": 0.05, "budget": 4e6, "burn_in": 3000, "steps": 9000}
    found = sweep.ising.control(
        summary, eligible={"block": ["young"]}, value={"block": ["old"]}, **given
    )
    by_block = found.blocks.set_index("block")
    assert by_block.field.to_dict() == pytest.approx({"young": 2, "old": 0})
    assert found.markup.magnetisation == pytest.approx(by_block.magnetisation["old"])
    assert found.markup.people == 1e6
    with pytest.raises(UserError, match="eligible: lists ids"):
        sweep.ising.control(summary, eligible=[1], **given)
