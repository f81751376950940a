"""`multilevel`, costs and fairness."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import sweep
from exact_cascades import CASES, NODES, Exact, draw_sample
from support import assert_same_tables, graph_of, random_graph
from sweep.core.errors import UserError
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.coverage.cover import Index
from sweep_tasks.cascade.methods.walking.refinement import Refinement, best_sets
from sweep_tasks.cascade.methods.walking.walker import EMPHASES, Walker
from sweep_tasks.cascade.models.registry import cascade_of
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.streams import generator
from sweep_tasks.graphs.louvain import louvain_communities

COSTS = np.array([3, 1, 2.5, 2, 1, 1.5, 0.5])


def evolved(cascade, budget, blocks=None, samples=20_000, generations=60):
    sample = draw_sample(cascade, samples, generator(1))
    refinement = Refinement(Walker(Index.of(sample), budget, blocks, 1000))
    refinement.start([np.array([0], np.uint32)])
    refinement.evolve_to(generations, [1])
    return sample, refinement.archive()


@pytest.mark.parametrize("cascade", CASES.values(), ids=CASES)
@pytest.mark.parametrize("costs", [None, COSTS], ids=["by count", "by cost"])
def test_the_front_is_that_of_brute_force(cascade, costs):
    exact, prices = Exact(cascade), np.ones(NODES) if costs is None else costs
    subsets = [[*s] for k in range(1, 5) for s in itertools.combinations(range(NODES), k)]
    affordable = [(prices[s].sum(), exact.spread(s)) for s in subsets if prices[s].sum() <= 4]
    sets = fronts.unpack(best_sets([evolved(cascade, Budget(costs, 4))[1]]))
    assert max(prices[seeds].sum() for seeds in sets) <= 4
    for limit in (1, 2, 3, 4):
        best = max(spread for cost, spread in affordable if cost <= limit)
        found = max(exact.spread(seeds) for seeds in sets if prices[seeds].sum() <= limit)
        assert found > best - 0.05  # Four errors of the sample.


@pytest.mark.parametrize(("model", "p"), [("ic", 0.3), ("wc", None)])
def test_the_walk_s_running_totals_equal_a_plain_count(model, p):
    cascade, blocks = (
        cascade_of(random_graph(90, 200, seed=1), model, p),
        np.arange(90, dtype="u4") % 4,
    )
    sample, archive = evolved(cascade, Budget(None, 9), blocks, samples=30, generations=3)
    elements = np.split(sample.members, sample.starts[1:-1])
    emphases = np.repeat(EMPHASES, 9)
    for seeds, value, emphasis in zip(
        fronts.unpack(archive["sets"]), archive["values"].flat, emphases, strict=True
    ):
        reached = [
            each if model == "ic" else each[:1] for each in elements if set(each) & set(seeds)
        ]
        counts = np.bincount(
            blocks[np.concatenate([*reached, np.repeat(seeds, sample.solo_weights[seeds])])],
            minlength=4,
        )
        spread, fairness = counts.sum() / 90, (counts / np.bincount(blocks)).min()
        assert value == pytest.approx((spread + emphasis * (fairness - spread)) * sample.unit)


def test_shares_by_block_match_exact_answers():
    cascade = cascade_of(graph_of(3, [(0, 1), (1, 2)]), "ic", 0.5)
    sets, blocks = [np.array([0], "u4"), np.array([2], "u4")], np.array([0, 0, 1], "u4")
    _, means, errors = cascade.simulator().sizes_by_block(sets, 5000, generator(1), blocks)
    np.testing.assert_array_less(np.abs(means - [[1.5, 0.25], [0.75, 1]]), 4 * errors + 1e-12)
    assert errors[0, 0] == pytest.approx(0.5 / np.sqrt(5000), rel=0.01)


def test_louvain_finds_planted_communities():
    planted = nx.planted_partition_graph(5, 60, 0.3, 0.01, seed=1)
    found = louvain_communities(graph_of(301, planted.edges))
    assert [len(set(block)) for block in found[:300].reshape(5, 60)] == [1] * 5
    assert (found.max(), found[300]) == (5, 5)


@pytest.fixture(scope="module")
def town():
    graph = nx.powerlaw_cluster_graph(800, 2, 0.5, seed=1)
    prices = np.random.default_rng(1).lognormal(size=800) * np.array([d for _, d in graph.degree])
    people = pd.DataFrame({"id": range(800), "price": prices, "joined": np.arange(800) // 200})
    return sweep.read_graph(graph, nodes=people, blocks="joined"), prices


def run(town, out, grid, **params):
    config = {"task": "cascade.front", "graphs": {"g": town[0]}, "params": params, "grid": grid}
    return sweep.run(config, out, workers=0)


def test_it_matches_greedy_at_any_scale_and_under_every_model(town, tmp_path):
    grid = {"model": ["ic", "wc", "lt"], "method": ["greedy", "multilevel"], "scale": [1, 4]}
    results = run(town, tmp_path, grid, islands=2)
    areas = results.runs.groupby("model").hypervolume
    assert (areas.min() / areas.max() > 0.99).tolist() == [True] * 3
    assert (results.fronts.groupby("cell_id").k.min() == 1).all()


def test_costs_bind_every_method_and_multilevel_does_best(town, tmp_path):
    grid = {"method": ["multilevel", "greedy", "cost-greedy", "celf", "degree", "random"]}
    results = run(town, tmp_path, grid, model="wc", costs="price", max_cost=40)
    costs = [town[1][[*map(int, ids)]].sum() for ids in results.fronts.seed_nodes]
    assert results.fronts.cost.tolist() == pytest.approx(costs)
    assert max(costs) <= 40
    areas = results.runs.hypervolume
    assert areas[0] > 0.995 * areas[1] > 0.99 * areas[2] > areas[3]
    front = results.fronts.query("method == 'multilevel' and not dominated")
    area = np.diff(front.cost, append=40) @ front.spread / 40 / 800
    assert results.runs.hypervolume[0] == pytest.approx(area)


def test_fairness_is_a_third_objective(town, tmp_path):
    results = run(town, tmp_path, {"method": ["multilevel", "celf", "greedy"]}, fair=True, p=0.1)
    fairest = results.fronts.groupby("method").fairness.max()
    assert min(fairest.multilevel, fairest.greedy) > 1.1 * fairest.celf
    assert results.runs.hypervolume[0] > 1.05 * results.runs.hypervolume[1]
    assert (results.fronts.fairness <= results.fronts.spread / 800).all()


def test_a_search_can_pause(town, tmp_path, monkeypatch):
    given = {
        "method": "multilevel",
        "fair": True,
        "costs": "degree",
        "refinements": 3,
        "samples": 40,
    }
    run(town, tmp_path / "whole", {"scale": [1, 2]}, **given)
    monkeypatch.setattr("sweep.execution.scheduler.PAUSE_SECONDS", 0)
    run(town, tmp_path / "paused", {"scale": [1, 2]}, **given)
    assert_same_tables(tmp_path / "whole", tmp_path / "paused")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"costs": "prize"}, "params.costs: .*'price'"),
        ({"costs": "joined"}, "params.costs: .*above 0"),
        ({"max_cost": 3}, "needs `costs`"),
        ({"costs": "degree", "max_cost": 0.5}, "cheapest node costs"),
        ({"fair": True, "method": "nsga2"}, "multilevel"),
    ],
)
def test_mistakes(town, tmp_path, params, message):
    with pytest.raises(UserError, match=message):
        run(town, tmp_path, {}, **params)


def test_a_method_that_can_afford_none_of_its_choices_has_an_empty_front(town, tmp_path):
    (tmp_path / "own.py").write_text("def hub(graph, rng):\n    return [graph.degrees.argmax()]")
    grid = {"method": [f"{tmp_path}/own.py:hub", "cost-greedy"]}
    results = run(town, tmp_path / "out", grid, costs="degree", max_cost=3)
    assert results.fronts.k.tolist()[:2] == [0, 1]
    assert results.runs.hypervolume[0] == 0 < results.runs.hypervolume[1]
