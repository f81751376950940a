"""Error bars include all the randomness behind them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sweep
from interval_coverage import CASES, TIPPING, TWO_BLOCKS, coverage
from sweep.report.charts import _averaged

QUICK = {
    "Ising, ordinary": ({"burn_in": 4000, "steps": 2000}, {"replicates": 400}),
    "One front, below and at the threshold": ({}, {"simulations": 30_000}),
    "Methods, 10 replicates": ({"generations": 1, "samples": 4}, {"replicates": 60}),
}


@pytest.mark.parametrize("name", QUICK)
def test_intervals_cover_about_as_often_as_they_claim(name):
    """A quick version of benchmarks/interval_coverage.py."""
    case, (shorter, for_truth), seeds = CASES[name], QUICK[name], 20
    config = case.config | {"params": case.config["params"] | shorter}
    found = coverage(case._replace(config=config, for_truth=for_truth), seeds)
    # The rows of one run miss together, so each run counts as one trial.
    least = stats.binom.ppf(0.01, seeds, 0.95) / seeds
    assert found.groupby("interval").covers.mean().min() >= least


@pytest.mark.parametrize("seed", range(3))
def test_a_cell_near_a_tipping_point_does_not_claim_to_be_settled(tmp_path, seed):
    """Over 1,500 chains, these budgets have markups of -0.06, -0.11 and -0.23."""
    config = {"task": "ising.control", "graphs": {"g": TWO_BLOCKS}, "params": TIPPING}
    config |= {"grid": {"budget": [150, 160, 180]}, "random_seed": seed}
    markup = sweep.run(config, tmp_path, workers=0).markup
    assert markup.replicates.min() >= 32
    assert markup.settled.tolist() == [False] * 3
    assert ((markup.markup - [-0.06, -0.11, -0.23]).abs() < 3 * markup.markup_se).all()


def test_settled_is_null_with_too_few_chains_and_target_se_does_not_stop_at_so_few():
    given = {"beta": 0.05, "budget": 1, "burn_in": 2000, "steps": 2000}
    club = nx.karate_club_graph()
    assert sweep.ising.magnetisation(club, replicates=31, **given).settled is None
    assert sweep.ising.magnetisation(club, **given).settled
    assert sweep.ising.control(club, replicates=1, target_se=1, **given).markup.replicates == 32


def test_the_draws_of_an_ensemble_have_randomness_of_their_own(study):
    config = """task = "m.py:f"
    graphs.g.sbm = { sizes = [9], coupling = [[3]] }
    grid.sbm_draw = [0, 1, 2]"""
    assert study.write(config, m_py="f = lambda graph, rng: {'y': rng.random()}").run()
    assert study.table("results").y.nunique() == 3


@pytest.mark.parametrize("unit", ["replicate", "sbm_draw"])
def test_a_figure_s_error_is_taken_between_independent_runs(unit):
    rows = pd.DataFrame({"x": 1, "replicate": range(300), unit: [0, 1, 2] * 100})
    rows["y"] = [0.0, 1.0, 5.0] * 100
    error = _averaged(rows, ["x"], "y", None)._error.item()
    assert error == pytest.approx(np.std([0, 1, 5], ddof=1) / np.sqrt(3))
