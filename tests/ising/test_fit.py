"""`ising.fit`, and the scenarios that it gives `ising.control`."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import sweep
from fit_coverage import Case, coverage, surveys
from sweep.core.errors import UserError

TOWN = nx.convert_node_labels_to_integers(nx.gnm_random_graph(400, 1200, seed=1))
AGE = np.random.default_rng(0).uniform(18, 80, 400).round()


def surveyed(beta, missing=0.0):
    """The town with one simulated survey. Its field is (age - 50) / 100 over beta."""
    network, rng = sweep.read_graph(TOWN), np.random.default_rng(1)
    ids = np.array(network.ids.to_pylist(), int)
    (opinions,) = surveys(network.edges.graph(), beta, (AGE[ids] - 50) / 100 / beta, 1, rng)
    votes = pd.Series(np.where(opinions > 0, "yes", "no")).mask(rng.random(400) < missing)
    return pd.DataFrame({"id": ids, "age": AGE[ids], "vote": votes, "spin": opinions, "one": 1})


VOTE = {"column": "vote", "values": {"yes": 1, "no": -1}}


def test_a_complete_survey_maximises_the_pseudolikelihood():
    people = surveyed(0.2).sort_values("id")
    friends = nx.to_numpy_array(TOWN, range(400)) @ people.spin.to_numpy()

    def loss(guess):
        local = guess[0] * (friends + guess[1] + guess[2] * people.age)
        return np.logaddexp(0, -2 * people.spin * local).sum()

    best = optimize.minimize(loss, [0.2, 0, 0], method="Nelder-Mead", tol=1e-7).x
    found = sweep.ising.fit(sweep.read_graph(TOWN, nodes=people), observed="spin", fields=["age"])
    assert found.estimates.parameter.tolist() == ["beta", "constant", "age"]
    assert found.estimates.estimate.to_numpy() == pytest.approx(best, rel=0.01)
    assert found.check.improvement > 2 * found.check.improvement_se


@pytest.mark.parametrize(
    ("runs", "least"), [(25, 0.8), pytest.param(200, 0.9, marks=pytest.mark.slow)]
)
def test_intervals_cover_with_a_fifth_of_the_answers_missing(runs, least):
    """A version of benchmarks/fit_coverage.py."""
    rows = coverage(Case(sweep.read_graph(TOWN), 1.2, (-1.0, 0.02, -0.2)), [0, 0.2], runs)
    assert rows.groupby(["missing", "parameter"]).covers.mean().min() >= least
    betas = rows.query("parameter == 'beta' and missing > 0")
    assert stats.ttest_1samp(betas.estimate / betas.true, 1).pvalue > 1e-3


def test_friends_who_do_not_matter_are_said_not_to_and_give_no_plan(tmp_path, capsys):
    coins = np.random.default_rng(2).choice([-1, 1], 400)
    graphs = {"g": {"data": TOWN, "nodes": pd.DataFrame({"id": range(400), "spin": coins})}}
    config = {"task": "ising.fit", "graphs": graphs, "params": {"observed": "spin"}}
    beta, constant = sweep.run(config, tmp_path / "fit", workers=0).estimates.itertuples()
    assert beta.low < beta.estimate < 0 < beta.high
    assert constant.high == np.inf
    printed = " ".join(capsys.readouterr().err.split())
    assert "not clearly better than ignoring the network" in printed
    assert "Friends are often alike" in printed
    config |= {"task": "ising.control", "params": {"observed": "spin", "budget": 1}}
    failures = sweep.run(config, tmp_path / "control", workers=0).failures
    assert "shows no sign that people follow their friends" in failures.error[0]


def test_the_fit_feeds_a_control_with_the_ends_of_its_intervals(tmp_path):
    graph = sweep.read_graph(TOWN, nodes=surveyed(0.2, missing=0.2))
    params = {"observed": VOTE, "fields": ["age"]}
    beta, constant, age = sweep.ising.fit(graph, **params).estimates.itertuples()
    params |= {"budget": 40, "burn_in": 4000, "steps": 4000}
    config = {"task": "ising.control", "graphs": {"g": graph}, "params": params}
    results = sweep.run(config, tmp_path, workers=0)
    betas = results.scenarios.set_index("fitted").beta
    assert len(results.cells) == 1
    assert len(betas) == 7
    expected = [beta.estimate, beta.low, beta.high]
    assert betas[["estimate", "low beta", "high beta"]].tolist() == pytest.approx(expected)
    alone = sweep.ising.control(graph, fitted="estimate", **params).blocks
    assert alone.ambient_field.item() == pytest.approx(
        constant.estimate + age.estimate * AGE.mean()
    )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"observed": "vote"}, r'values = \{ "no" = ..., "yes" = ... \}'),
        ({"observed": "one"}, "400 answers of .1 and 0 of -1"),
        ({"observed": "spin", "fields": ["one"]}, "'one' is constant"),
        ({"observed": "spin", "fields": ["spin"]}, "is the survey itself"),
        ({"observed": "spin", "fields": ["aeg"]}, "Did you mean 'age'"),
        ({"observed": "spin", "beta": 1}, "beta: is fitted to `observed`"),
        ({"observed": "spin", "fitted": "low bta"}, "Did you mean 'low beta'"),
        ({"fields": ["age"], "beta": 1}, "Add `observed`"),
    ],
)
def test_mistakes_are_explained(given, message):
    people = pd.DataFrame({"id": range(400), "age": AGE, "one": 1, "spin": [1, -1] * 200})
    graph = sweep.read_graph(TOWN, nodes=people.assign(vote=["yes", "no"] * 200))
    with pytest.raises(UserError, match=message):
        sweep.ising.control(graph, budget=1, **given)
