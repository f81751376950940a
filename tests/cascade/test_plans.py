"""Campaigns from config to roster, baselines and answer, with and without unknowns."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import sweep
from sweep.cli.share import share
from sweep.core.errors import UserError
from sweep.report.page import write_report
from sweep.results.folder import ResultsFolder
from sweep_tasks.cascade.methods.registry import METHODS

NODES = 150
CAMPAIGN = {
    "max_seeds": 4,
    "eligible": {"willing": ["yes"]},
    "active": ["n0", "n3"],
    "value": {"rooms": {"max": 1}},
    "rounds": 2,
    "attendance": "comes",
    "p": 0.2,
}


@pytest.fixture(scope="module")
def people():
    rng, numbers = np.random.default_rng(1), np.arange(NODES)
    columns = {"name": [f"=Person {n}" for n in numbers], "rooms": rng.integers(1, 4, NODES)}
    columns |= {"willing": np.where(numbers % 3, "no", "yes"), "side": numbers % 2}
    columns |= {
        "comes": rng.uniform(0.5, 1, NODES),
        "fee": rng.uniform(1, 4, NODES),
        "rank": numbers,
    }
    return pd.DataFrame({"id": [f"n{n}" for n in numbers], **columns}).set_index("id", drop=False)


@pytest.fixture(scope="module")
def town(people):
    graph = nx.relabel_nodes(nx.powerlaw_cluster_graph(NODES, 2, 0.4, seed=1), "n{}".format)
    return sweep.read_graph(graph, nodes=people.reset_index(drop=True), blocks="side")


def run(town, out, params, task="cascade.front", **rest):
    config = {"task": task, "graphs": {"g": town}, "params": params, **rest}
    results = sweep.run(config, out, workers=0)
    assert results.failures.empty, results.failures.traceback[0]
    return results


@pytest.mark.parametrize("more", [{}, {"costs": "fee", "max_cost": 7, "fair": True}])
def test_every_method_keeps_to_the_campaign_and_greedy_does_best(town, people, tmp_path, more):
    (tmp_path / "own.py").write_text("def first(graph, rng):\n    return range(graph.nodes)")
    methods = [name for name in METHODS if not (more and name == "nsga2")]
    grid = {"method": [*methods, f"{tmp_path}/own.py:first"]}
    results = run(town, tmp_path / "out", CAMPAIGN | more | {"generations": 40}, grid=grid)
    allowed = set(people.query("willing == 'yes'").id) - {"n0", "n3"}
    fronts, roster = results.fronts, results.roster
    assert {
        *np.concatenate(fronts.seed_nodes),
        *roster.node,
        *roster.substitute.dropna(),
    } <= allowed
    assert fronts.k.max() == 4
    assert not more or fronts.cost.max() <= 7
    best = fronts.groupby("method").spread.max()
    assert min(best.greedy, best.multilevel) > 0.97 * best.max()
    bound = fronts.upper_bound.max()
    assert best.max() < bound < 1.15 * best.greedy
    for method, rows in results.baselines.query("baseline == 'nothing'").groupby("method"):
        assert roster[roster.method == method].added.sum() == pytest.approx(rows.advantage.item())


def test_the_roster_and_the_baselines_mean_what_they_say(town, people, tmp_path, capsys):
    current = ["n6", "n7"]
    results = run(town, tmp_path, CAMPAIGN | {"current": current, "show": ["name", "rank"]})
    roster, rows = results.roster, results.baselines.set_index("baseline")
    assert roster.name.tolist() == people.name[roster.node].tolist()
    assert roster.rank_of_node.tolist() == people["rank"][roster.node].tolist()
    assert roster["rank"].tolist() == [1, 2, 3, 4]
    assert roster.node.tolist() == [*results.fronts.seed_nodes.iloc[-1]]
    assert (rows.k.current, rows.plan_k.current) == (2, 2)
    assert results.fronts.spread_se.iloc[-1] <= 0.01 * results.fronts.spread.iloc[-1]

    terms = {name: CAMPAIGN[name] for name in ("active", "value", "rounds", "attendance", "p")}
    for seeds, expected in [
        (current, rows.spread.current),
        (roster.node, rows.plan_spread.nothing),
    ]:
        assert sweep.cascade.spread(town, seeds, **terms).spread == pytest.approx(
            expected, rel=0.04
        )
    rng, willing = np.random.default_rng(1), people.query("willing == 'yes'").id[2:]
    picks = [rng.choice(willing, int(rows.seeds_to_match.random), False) for _ in range(60)]
    matched = [sweep.cascade.spread(town, s, simulations=256, **terms).spread for s in picks]
    assert np.mean(matched) == pytest.approx(rows.plan_spread.random, rel=0.07)

    printed = " ".join(capsys.readouterr().err.split())
    for words in ["who count (rooms <= 1)", "doing nothing", "the 2 in use today", "It is proved"]:
        assert words in printed


def test_current_sets_the_size_of_the_plan(town):
    assert len(sweep.cascade.roster(town, current={"rank": {"max": 6}})) == 7


def test_seeds_that_can_reach_nobody_end_at_once_and_say_so(town, tmp_path, capsys):
    params = {"eligible": ["n1"], "value": ["n2"], "rounds": 0, "max_seeds": 3}
    results = run(town, tmp_path, params, grid={"method": ["greedy", "multilevel", "degree"]})
    assert not results.fronts.spread.any()
    assert "no seeds were found" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"max_seeds": 3, "max_seed_fraction": 0.1}, "params.max_seeds: .*only one"),
        ({"eligible": ["n1"], "active": ["n1"]}, "params.active: leaves nobody"),
        ({"eligible": {"willing": ["Yes!"]}}, "eligible.willing"),
        ({"attendance": 0}, "params.attendance: .*above 0"),
        ({"attendance": "rooms"}, "params.attendance: .*between 0 and 1"),
        ({"show": ["nmae"]}, "params.show: .*'name'"),
        ({"p_per_weight": 0.1}, "params.p_per_weight: needs weights"),
        ({"method": "nsga2", "scale": 2, "value": "rooms"}, "params.scale: .*cannot carry `value`"),
    ],
)
def test_mistakes_are_found_before_the_run(town, tmp_path, params, message):
    with pytest.raises(UserError, match=message):
        run(town, tmp_path, params)


def test_counted_contacts():
    contacts = pd.DataFrame({"a": ["x"] * 3 + ["y"], "b": ["y"] * 3 + ["z"]})
    graph = sweep.read_graph(contacts, repeats="count")
    chances = sweep.cascade.node_reach(graph, "x", p_per_weight=0.2).set_index("node").probability
    expected = np.array([1, 1 - 0.8**3, (1 - 0.8**3) * 0.2])
    np.testing.assert_allclose(chances[["x", "y", "z"]], expected, atol=4 * 0.5 / np.sqrt(10_240))


def test_the_tables_of_a_spread_agree_and_a_true_model_beats_a_constant(town, tmp_path, capsys):
    chances = sweep.cascade.node_reach(town, ["n0", "n1"], p=0.25, rounds=2)
    adopted = chances.node[np.random.default_rng(1).random(NODES) < chances.probability].tolist()
    params = {"seed_nodes": {"rank": {"max": 1}}, "observed": adopted, "rounds": 2}
    results = run(town, tmp_path, params, "cascade.spread", grid={"p": [0.25, 0.9]})
    spread = results.spread.set_index("p").spread
    pd.testing.assert_series_equal(results.curve.groupby("p").spread.last(), spread)
    assert results.node_reach.groupby("p").probability.sum().tolist() == pytest.approx(
        spread.tolist()
    )
    sizes = results.sizes.groupby("p")
    assert sizes.share.sum().tolist() == pytest.approx([1, 1])
    assert (sizes.size() <= 50).all()
    assert (sizes.apply(lambda rows: rows.share @ rows.smallest) <= spread + 1e-9).all()
    assert (sizes.apply(lambda rows: rows.share @ rows.largest) >= spread - 1e-9).all()
    assert (results.predictions.improvement > 0).tolist() == [True, False]
    assert "at 1 of the 2 settings" in " ".join(capsys.readouterr().err.split())


def test_one_plan_holds_in_every_scenario_where_a_plan_for_one_does_not(town, tmp_path, capsys):
    unknown = {"p": [0.03, 0.2, 0.7]}
    grid = {"method": ["greedy", "multilevel", "nsga2", "degree"]}
    params = {"max_seeds": 5, "generations": 30}
    results = run(town, tmp_path / "hedged", params, grid=grid, uncertain=unknown)
    least = results.scenarios.groupby("method").share.min()
    assert min(least.greedy, least.multilevel) > 0.93
    assert least.nsga2 > 0.85
    assert (results.scenarios.query("method == 'degree'").share == 1).all()
    assert results.roster.groupby("method").size().tolist() == [5] * 4
    assert "The worst case is" in " ".join(capsys.readouterr().err.split())

    plans = run(town, tmp_path / "each", {"max_seeds": 5}, grid=unknown).roster
    assert "no one plan to recommend: it depends on p" in " ".join(capsys.readouterr().err.split())
    low, high = (plans.node[plans.p == p] for p in (0.03, 0.7))
    assert (
        sweep.cascade.spread(town, high, p=0.03).spread
        < 0.85 * sweep.cascade.spread(town, low, p=0.03).spread
    )


@pytest.mark.slow
def test_a_shared_campaign_names_nobody(town, tmp_path):
    params = CAMPAIGN | {"current": ["n6", "n7"], "show": ["name"]}
    del params["p"]
    run(town, tmp_path / "out", params, uncertain={"p": [0.1, 0.3]})
    share(ResultsFolder(tmp_path / "out"), copy := ResultsFolder(tmp_path / "copy"), 5)
    write_report(copy)
    texts = [rows.to_csv() for rows in sweep.load(tmp_path / "copy").values()]
    texts.append((tmp_path / "copy" / "report.html").read_text().partition("<img")[0])
    assert [text for text in texts if "n6" in text or "n3" in text or "Person" in text] == []
    assert len(sweep.load(tmp_path / "copy").baselines) == 8


@pytest.mark.slow
def test_the_villages_meet_the_reference(tmp_path, data, reference):
    nodes = {"path": f"{data}/villages/households-with-take-up.csv", "id": "adjmatrix_key"}
    villages = {"path": f"{data}/villages/adj_allVillageRelationships_HH_vilno_{{village}}.csv"}
    params = {"p": 0.1, "max_seeds": 5, "rounds": 3, "eligible": {"leader": [1]}}
    rows = run(
        villages | {"nodes": nodes}, tmp_path, params | {"value": {"room_no": {"max": 1}}}
    ).baselines
    expected = pd.read_csv(reference / "villages.csv")
    connected = rows[rows.baseline == "best connected"]
    assert connected.plan_spread.mean() >= 0.98 * expected.campaign_greedy.mean()
    assert connected.spread.mean() == pytest.approx(expected.campaign_degree.mean(), rel=0.02)


def test_missing_ties_widen_the_spread_of_a_plain_function(town):
    recorded, completed = (
        sweep.cascade.spread(town, "n0", p=0.2, missing_ties=m) for m in (0, 0.3)
    )
    assert recorded == pytest.approx(sweep.cascade.spread(town, "n0", p=0.2))
    assert completed.spread > recorded.spread + 4 * completed.spread_se


@pytest.mark.parametrize(
    ("task", "params", "table"),
    [
        ("cascade.front", {"max_seeds": 3}, "fronts"),
        ("cascade.spread", {"seed_nodes": ["n0", "n1"]}, "spread"),
    ],
)
def test_the_chance_of_reaching_one_person_is_not_shared(town, tmp_path, task, params, table):
    run(town, tmp_path / "out", params | {"value": ["n9"]}, task)
    share(ResultsFolder(tmp_path / "out"), copy := ResultsFolder(tmp_path / "copy"), 5)
    write_report(copy)
    shared = sweep.load(tmp_path / "copy")
    assert table in shared
    assert {name for name, rows in shared.items() if len(rows)} <= {"cells", "graphs"}
