"""The island search, against brute force on a tiny graph and against annealing on villages."""

import csv
import itertools

import moocore
import networkx as nx
import numpy as np
import pytest

import sweep
from exact_contagion import adopters, in_neighbours
from support import random_graph
from sweep.core import pausing
from sweep.core.codec import encode
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.common.stepwise import stepwise_order
from sweep_tasks.cascade.methods.island_search import search_epoch
from sweep_tasks.cascade.models.campaign import Campaign
from sweep_tasks.cascade.models.registry import cascade_of
from sweep_tasks.cascade.objectives.cost import Budget

NODES = 18
GRAPH = random_graph(NODES, 36, 3)
NEIGHBOURS = in_neighbours(GRAPH)
COSTS, VALUES, SIDES = 1 + np.arange(NODES) * 7 % 4, np.arange(NODES) % 3, np.arange(NODES) % 4 == 0
RULE = {"model": "threshold", "threshold_count": 2, "rounds": 3}


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    np.savetxt(folder / "ties.txt", np.column_stack([GRAPH.sources, GRAPH.indices]), "%d")
    rows = np.column_stack([np.arange(NODES), COSTS, VALUES, SIDES])
    np.savetxt(folder / "people.csv", rows, "%d", ",", header="id,fee,need,side", comments="")
    return {
        "path": str(folder / "ties.txt"),
        "nodes": str(folder / "people.csv"),
        "blocks": ["side"],
    }


def reached(seeds, count=2):
    return np.isin(np.arange(NODES), [*adopters(NEIGHBOURS, [count] * NODES, seeds, 3)[-1]])


def all_sets(nodes, most):
    return [[*seeds] for k in range(1, most + 1) for seeds in itertools.combinations(nodes, k)]


def best_points(points):
    """Return the points that no other beats. The first column is minimised, and the rest not."""
    points = np.unique(np.round(points, 9), axis=0)
    maximised = [False] + [True] * (points.shape[1] - 1)
    return points[moocore.is_nondominated(points, maximise=maximised)].tolist()


def front_of(people, **parameters):
    return sweep.cascade.front(sweep.read_graph(**people), **RULE, **parameters)


def test_it_finds_the_brute_force_front_where_greedy_does_not(people):
    best = best_points([(len(seeds), reached(seeds).sum()) for seeds in all_sets(range(NODES), 4)])
    assert front_of(people, max_seeds=4, generations=20)[["k", "spread"]].values.tolist() == best
    greedy = front_of(people, max_seeds=4, method="celf")
    assert greedy.spread.sum() < sum(spread for _, spread in best)


def test_it_finds_the_brute_force_front_of_a_campaign_with_costs(people):
    eligible, terms = [*range(2, NODES)], {"active": [2], "value": "need", "costs": "fee"}
    sets = [seeds for seeds in all_sets(eligible[1:], 3) if COSTS[seeds].sum() <= 7]
    best = best_points([(COSTS[seeds].sum(), VALUES @ reached([2, *seeds])) for seeds in sets])
    front = front_of(people, eligible=eligible, max_cost=7, max_seeds=3, generations=30, **terms)
    assert front[["cost", "spread"]].values.tolist() == best
    assert all(sorted(map(int, seeds)) in sets for seeds in front.seed_nodes)


def test_islands_find_the_brute_force_front_with_fairness(people):
    def point(seeds):
        flags = reached(seeds)
        return len(seeds), flags.sum(), min(flags[SIDES].mean(), flags[~SIDES].mean())

    front = front_of(people, max_seeds=3, fair=True, islands=2, generations=20)
    best = best_points([*map(point, all_sets(range(NODES), 3))])
    assert sorted(front[["k", "spread", "fairness"]].values.round(9).tolist()) == best


@pytest.mark.parametrize("hedge", ["worst", "mean"])
def test_it_finds_the_best_hedge_over_unknown_thresholds(people, tmp_path, hedge):
    gains = np.array([[reached(s, c).sum() for c in (1, 2, 3)] for s in all_sets(range(NODES), 3)])
    config = {
        "task": "cascade.front",
        "graphs": {"people": people},
        "params": {"model": "threshold", "rounds": 3, "max_seeds": 3, "generations": 15},
        "uncertain": {"threshold_count": [1, 2, 3]},
    }
    config["params"]["hedge"] = hedge
    scenarios = sweep.run(config, out=tmp_path, workers=0).scenarios
    if hedge == "worst":
        assert scenarios.share.min() == pytest.approx((gains / gains.max(0)).min(axis=1).max())
    else:
        assert scenarios.gain.sum() == gains.sum(axis=1).max()


def test_it_comes_near_the_best_set_if_thresholds_and_attendance_are_random(people):
    terms = {"threshold_sd": 0.7, "attendance": 0.8}
    front = front_of(people, max_seeds=2, generations=5, simulations=20_000, **terms)
    network = sweep.read_graph(**people)
    spreads = [
        sweep.cascade.spread(network, [*seeds], simulations=2048, **RULE, **terms).spread
        for seeds in itertools.combinations(range(NODES), 2)
    ]
    assert front.spread.iloc[-1] > 0.95 * max(spreads)


def test_it_serves_a_model_that_can_only_simulate():
    stars = nx.disjoint_union(nx.star_graph(8), nx.star_graph(5))
    front = sweep.cascade.front(stars, p=0.5, max_seeds=2, method="island-search", generations=1)
    assert [sorted(seeds) for seeds in front.seed_nodes] == [["0"], ["0", "9"]]


def test_greedy_choice_takes_the_largest_gain_at_every_step():
    cascade = cascade_of(GRAPH, {"model": "threshold", "threshold_count": 2})
    order, _ = stepwise_order(cascade.fixed_fitness(1, [0]), Budget(None, 4), NODES)
    for size, node in enumerate(order):
        spreads = [
            len(adopters(NEIGHBOURS, [2] * NODES, [*order[:size], other], NODES)[-1])
            for other in range(NODES)
        ]
        assert spreads[node] == max(spreads)


def test_epochs_and_pauses_make_no_difference():
    model = {"model": "threshold", "threshold_share": 0.4, "threshold_sd": 0.1}
    costs = 1 + np.arange(400) % 5 / 3
    cascade = cascade_of(random_graph(400, 900, 1), model, None, Campaign.of(400, rounds=2))
    fixed = {"scenarios": [cascade], "budget": [costs, 20]}
    fixed |= {"parents": [], "points": 12, "samples": 64, "sample_seed": [1], "seed": [2]}
    fixed |= dict.fromkeys(["hedge", "blocks", "patience", "neighbour", "migrants"])
    epoch = search_epoch.function
    whole = epoch(**fixed, state=None, until=6)
    assert len(fronts.unpack(whole["front"]["sets"])) <= 12

    half, result, pauses = epoch(**fixed, state=None, until=3), None, 0
    with pausing.after(-1):
        while not isinstance(result, dict):
            result = epoch(**fixed, state=half, until=6, resume=result and result.state)
            pauses += 1
    assert pauses == 3
    assert encode(half["front"]) != encode(whole["front"])
    assert encode(result) == encode(whole)


def test_it_may_start_from_a_downscaled_graph():
    graph = nx.connected_caveman_graph(20, 8)
    rule = {"model": "threshold", "threshold_count": 2, "max_seeds": 6, "generations": 3}
    assert sweep.cascade.front(graph, scale=2, **rule).spread.iloc[-1] >= 24


@pytest.mark.slow
def test_it_matches_annealing_on_the_villages(data, reference):
    rule = {"model": "threshold", "threshold_share": 0.3, "rounds": 4, "max_seeds": 5}
    with (reference / "villages.csv").open() as file:
        rows = [*csv.DictReader(file)]
    files = [f"adj_allVillageRelationships_HH_vilno_{row['village']}.csv" for row in rows]
    spreads = [sweep.cascade.front(data / "villages" / f, **rule).spread.iloc[-1] for f in files]
    assert sum(spreads) >= 0.99 * sum(int(row["threshold_annealed"]) for row in rows)
