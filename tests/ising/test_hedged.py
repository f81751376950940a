"""`ising.control` under [uncertain]."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import sweep
from sweep.cli.share import share
from sweep.report.page import write_report
from sweep.results.folder import ResultsFolder

# Two stars and a loner. At a high beta one star is won already, and at a low one it is not.
STARS = nx.disjoint_union_all([nx.star_graph(3), nx.star_graph(2), nx.empty_graph(1)])
LEAN = np.array([1, 1, 1, 1, -0.5, -0.5, -0.5, 0])
STATES = np.array([*itertools.product([-1, 1], repeat=8)])
BONDS = (STATES @ nx.to_numpy_array(STARS) * STATES).sum(axis=1) / 2
SCENARIOS = [(0.15, 0.5), (0.15, 1), (0.7, 0.5), (0.7, 1)]
CONFIG = {
    "task": "ising.control",
    "graphs": {"g": {"data": STARS, "nodes": pd.DataFrame({"id": range(8), "lean": LEAN})}},
    "params": {"budget": 3, "ambient": "lean", "steps": 200_000, "burn_in": 2000},
    "uncertain": {"beta": [0.15, 0.7], "g": [0.5, 1]},
}


def exact_gains(controls):
    """Return the markups, shaped (controls, scenarios)."""
    controls = np.vstack([np.full(8, 3 / 8), controls])
    means = []
    for beta, g in SCENARIOS:
        weights = np.exp(beta * (BONDS + (g * LEAN + controls) @ STATES.T))
        means.append(weights @ STATES.mean(axis=1) / weights.sum(axis=1))
    return (np.array(means).T - np.array(means).T[0])[1:]


def control_of(results, query):
    rows = results.node_controls.query(query)
    return rows.field.set_axis(rows.node.astype(int)).sort_index().to_numpy()


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    cells = {"strategy": ["optimal", "optimal", "full"], "hedge": ["worst", "mean", "worst"]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sweep_tasks.ising.strategies.search.racing._MOST_TRIAL_RUNS", 3)
        return sweep.run(CONFIG | {"zip": cells}, tmp_path_factory.mktemp("hedged"), workers=0)


def test_one_plan_is_scored_in_every_scenario_as_enumeration_says(results):
    for cell_id, rows in results.scenarios.groupby("cell_id"):
        control = control_of(results, f"cell_id == '{cell_id}'")
        assert control.sum() == pytest.approx(3)
        assert (np.abs(rows.gain - exact_gains(control)[0]) < 4 * rows.gain_se).all()
        assert rows.gain.tolist() == results.markup.query("cell_id == @cell_id").markup.tolist()
    assert results.controls.scenario.isna().all()
    assert len(results.controls) == 3


def test_optimal_is_as_good_as_a_long_random_search_for_each_hedge(results):
    gains = exact_gains(3 * np.random.default_rng(0).dirichlet([0.3] * 8, 20_000))
    best = results.scenarios.query("strategy == 'optimal'").best_gain.to_numpy()[:4]
    errors = results.scenarios.best_gain_se.to_numpy()[:4]
    assert (best + 3 * errors > 0.95 * gains.max(axis=0)).all()
    best = gains.max(axis=0)
    worst, mean = (
        exact_gains(control_of(results, f"strategy == 'optimal' and hedge == '{hedge}'"))[0]
        for hedge in ("worst", "mean")
    )
    assert (worst / best).min() > (gains / best).min(axis=1).max() - 0.05
    assert mean.mean() > 0.95 * gains.mean(axis=1).max()
    assert (worst / best).min() > (mean / best).min()


def test_another_strategy_averages_its_plans_and_is_set_beside_each(results, tmp_path):
    separate = CONFIG | {"grid": CONFIG["uncertain"], "uncertain": {}}
    alone = sweep.run(separate, tmp_path, workers=0)
    average = alone.node_controls.groupby("node").field.mean()
    assert control_of(results, "strategy == 'full'") == pytest.approx(average.to_numpy())
    best_gains = results.scenarios.query("strategy == 'full'").best_gain
    assert best_gains.tolist() == alone.markup.markup.tolist()


def test_the_report_recommends_one_plan_and_so_does_a_shared_copy(results, tmp_path):
    copy = ResultsFolder(tmp_path / "copy")
    share(ResultsFolder(results.path), copy, 5)
    write_report(copy)
    page = (tmp_path / "copy/report.html").read_text()
    worst = results.scenarios.query("strategy == 'optimal' and hedge == 'worst'").gain.min()
    assert "follow the plan of optimal, hedge=worst" in page
    assert f"Its worst case is {worst * 4:+.2f}" in page
    assert "It assumes that beta is 0.15 or 0.7" in page
    assert "The unknown that matters most is" in page
    assert 'alt="Every plan in every scenario"' in page


TOWN = """task = "ising.control"
replicates = 4
graphs.g.sbm = { sizes = [40, 60], coupling = [[6, 1.5], [1, 3]] }
[params]
budget = 30
burn_in = 2000
steps = 4000
ambient = { column = "block", values = { 0 = 1, 1 = -1 } }
"""


def test_every_kind_of_strategy_hedges_and_a_wider_set_reuses_the_scenarios(study, monkeypatch):
    monkeypatch.setattr("sweep_tasks.ising.strategies.search.racing._MOST_TRIAL_RUNS", 2)
    more = """beta = 0.2
    eligible = [1, 2, 3, 50, 51, 52]
    target_se = 1e-9
    max_replicates = 40
    [grid]
    strategy = ["none", "block-optimal", "snapshot", "canceller"]
    [uncertain]
    missing_ties = [0, 0.2]
    g = [0, 1]"""
    assert study.write(TOWN + more).run()
    assert study.table("scenarios").gain.notna().sum() == 16
    assert set(study.table("markup").replicates) == {40}
    canceller = study.table("scenarios").query("strategy == 'canceller'")
    assert (canceller.best_gain.isna() == (canceller.g == 0)).all()
    spent = study.table("controls").groupby("strategy").budget_share.sum()
    assert spent.tolist() == pytest.approx([1, 1, 0, 1])

    study.write(TOWN + more.replace("[0, 1]", "[0, 1, 2]"))
    assert study.missing()["ising.winner"] == 2


def test_a_grid_of_assumptions_has_no_best_cell(study, capsys):
    assert study.write(f"{TOWN}g = 0.1\n[grid]\nbeta_factor = [0.5, 3]").run()
    printed = " ".join(capsys.readouterr().err.split())
    assert "there is no one plan to recommend: it depends on beta_factor" in printed
    assert "move beta_factor to [uncertain]" in printed
