"""`cascade.block` as users meet it."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import sweep
from exact_blocking import ExactOutbreak
from support import assert_within_errors, tables_in
from sweep.api import tables_of_one_cell
from sweep.cli.share import share
from sweep.core.errors import UserError
from sweep.results.folder import ResultsFolder

# Nodes 1 and 2 each lead to all of 3, 4 and 5, so neither is worth much alone. Node 6 guards 7.
DIAMOND = [(0, 1), (0, 2), (0, 6), (6, 7), *itertools.product((1, 2), (3, 4, 5))]
PEOPLE = pd.DataFrame(
    {
        "id": range(8),
        "fee": [1, 2, 2, 1, 1, 3, 1.5, 1],
        "harm": [1, 1, 0, 3, 1, 1, 2, 5],
        "willing": [1, 1, 0, 1, 1, 1, 1, 0],
        "rank": [*"abcdefgh"],
    }
)
METHODS = [
    "swaps",
    "greedy",
    "adaptive-degree",
    "degree",
    "betweenness",
    "random-contact",
    "random",
]
QUICK = {"effort": 0.1}


def diamond(directed=False):
    return sweep.read_graph((nx.DiGraph if directed else nx.Graph)(DIAMOND), nodes=PEOPLE)


def exact_on_diamond(directed=False, **parameters):
    arcs = DIAMOND if directed else DIAMOND + [tie[::-1] for tie in DIAMOND]
    return ExactOutbreak(8, arcs, **parameters)


def tables(graph, **parameters):
    return tables_of_one_cell("cascade.block", graph, parameters)


def numbers(ids):
    return [int(each) for each in ids]


@pytest.mark.parametrize(
    ("directed", "parameters"),
    [
        (False, {"model": "ic", "p": 0.7}),
        (True, {"model": "ic", "p": 0.95, "active": [0]}),
        (False, {"model": "wc", "rounds": 2}),
        (True, {"model": "lt"}),
        (True, {"model": "sir", "p": 0.6, "recovery": 0.5, "active": [0]}),
        (False, {"model": "threshold", "threshold_share": 0.3}),
    ],
)
def test_the_search_finds_the_brute_force_front(directed, parameters):
    exact = exact_on_diamond(directed, **parameters)
    front = sweep.cascade.block(diamond(directed), max_blocked=3, **parameters)
    assert [*front.k] == [0, 1, 2, 3]
    for row in front.itertuples():
        spread = exact.spread(numbers(row.blocked_nodes))
        assert spread == pytest.approx(exact.best(row.k))
        assert abs(row.spread - spread) <= 4.5 * row.spread_se + 1e-9


def test_swaps_close_a_route_that_greedy_cannot_see():
    given = {"p": 1, "active": [0], "max_blocked": 2}
    greedy, swaps = (sweep.cascade.block(diamond(), method=m, **given) for m in ("greedy", None))
    assert [*greedy.spread] == [8, 6, 5]
    assert [*swaps.spread] == [8, 6, 3]
    assert [sorted(ids) for ids in swaps.blocked_nodes] == [[], ["6"], ["1", "2"]]
    assert not swaps.spread_se.any()


def test_a_plan_stops_when_the_outbreak_is_contained():
    found = tables(diamond(), p=0.5, active=[0], max_blocked=6, **QUICK)
    assert sorted(found["roster"].node) == ["1", "2", "6"]
    assert found["runs"].spread[0] == 1


@pytest.mark.parametrize(
    "limits", [{"max_cost": 3.6}, {"max_cost": 5, "max_blocked": 2}, {"max_blocked": 2}]
)
def test_the_plan_is_the_best_that_is_eligible_and_affordable(limits):
    exact = exact_on_diamond(model="ic", p=0.6, value=PEOPLE.harm)
    terms = {"p": 0.6, "value": "harm", "costs": "fee", "eligible": {"willing": [1]}}
    plan = sweep.cascade.block(diamond(), **terms, **limits).iloc[-1]
    allowed = [
        each
        for size in range(limits.get("max_blocked", 3) + 1)
        for each in itertools.combinations(PEOPLE.id[PEOPLE.willing == 1], size)
        if PEOPLE.fee[[*each]].sum() <= limits.get("max_cost", np.inf)
    ]
    assert (chosen := tuple(sorted(numbers(plan.blocked_nodes)))) in allowed
    assert exact.spread(chosen) == pytest.approx(min(map(exact.spread, allowed)))
    assert plan.cost == PEOPLE.fee[numbers(plan.blocked_nodes)].sum()


@pytest.mark.parametrize("method", METHODS)
def test_every_method_obeys_the_constraints(method):
    terms = {"active": [0], "eligible": {"willing": [1]}, "costs": "fee", "max_cost": 3.5}
    front = sweep.cascade.block(diamond(), method=method, p=0.6, simulations=64, **terms, **QUICK)
    assert 2 < front.cost.iloc[-1] <= 3.5
    assert {*itertools.chain(*front.blocked_nodes)} <= {"1", "3", "4", "5", "6"}


def test_the_baselines_follow_their_rules():
    def plan(graph, method, **more):
        front = sweep.cascade.block(graph, method=method, max_blocked=2, simulations=2, **more)
        return numbers(front.blocked_nodes.iloc[-1])

    # Node 1 has the second most ties, but one of them is to node 0, which goes first.
    graph = nx.Graph([(0, 1), (0, 2), (0, 3), (0, 4), (1, 5), (1, 6), (7, 8), (7, 9), (7, 6)])
    assert plan(graph, "degree") == [0, 1]
    assert plan(graph, "adaptive-degree") == [0, 7]
    assert plan(nx.path_graph(5), "betweenness")[0] == 2
    star = sweep.read_graph(nx.star_graph(3))
    front = sweep.cascade.block(
        star, method="random-contact", max_blocked=1, simulations=1, replicates=200
    )
    assert_within_errors([ids[0] == "0" for ids in front.blocked_nodes[front.k == 1]], 3 / 4)


def test_the_roster_and_the_baselines_agree_with_enumeration():
    exact = exact_on_diamond(model="ic", p=0.6, value=PEOPLE.harm)
    found = tables(diamond(), p=0.6, value="harm", current=[3, 7])
    roster, baselines = found["roster"], found["baselines"].set_index("baseline")
    plan = numbers(roster.node)
    assert [*roster["rank"]] == [1, 2]
    for rank, row in enumerate(roster.itertuples()):
        added = exact.spread(plan[:rank]) - exact.spread(plan[: rank + 1])
        assert abs(row.added - added) < 4.5 * row.added_se
        others = plan[:rank] + plan[rank + 1 :]
        best = min(exact.spread([*others, node]) for node in range(8) if node not in plan)
        assert exact.spread([*others, int(row.substitute)]) == pytest.approx(best)
    expected = {
        "nothing": exact.spread([]),
        "best connected": exact.spread([1, 2]),
        "random": np.mean([*map(exact.spread, itertools.combinations(range(8), 2))]),
        "current": exact.spread([3, 7]),
    }
    for name, spread in expected.items():
        row = baselines.loc[name]
        assert abs(row.spread - spread) < 4.5 * row.spread_se
        assert abs(row.advantage - (spread - exact.spread(plan))) <= 4.5 * row.advantage_se + 1e-9


@pytest.mark.slow
@pytest.mark.parametrize("directed", [False, True])
def test_the_error_bars_cover_the_truth(directed):
    exact = exact_on_diamond(directed, model="ic", p=0.4)
    given = {"method": "degree", "p": 0.4, "max_blocked": 1, "simulations": 256}
    runs = tables(diamond(directed), replicates=400, **given)["runs"]
    truths = {"spread": exact.spread([0 if directed else 1])}
    truths["prevented"] = exact.spread([]) - truths["spread"]
    for name, truth in truths.items():
        assert_within_errors((runs[name] - truth).abs() < 1.98 * runs[f"{name}_se"], 0.95, 3.5)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"max_cost": 2}, "needs `costs`"),
        ({"costs": "fee", "max_cost": 0.5}, "cheapest node costs 1"),
        ({"active": {"fee": {"min": 9}}}, "no node of graph"),
        ({"active": [0], "eligible": [0]}, "leaves nobody to choose"),
        ({"method": "adaptive"}, "adaptive-degree"),
        ({"show": ["nmae"]}, "nmae"),
        ({"current": [99]}, "99"),
        ({"max_blocked": 0}, "max_blocked"),
    ],
)
def test_a_wrong_parameter_is_refused(parameters, message):
    with pytest.raises(UserError, match=message):
        sweep.cascade.block(diamond(), **parameters)


def write_study(study, rest, graph=None, **files):
    graph = graph or nx.Graph(DIAMOND)
    people = pd.DataFrame(
        {"id": [f"person{n}" for n in graph], "name": [f"Name{n}" for n in graph]}
    )
    return study.write(
        f'task = "cascade.block"\ngraphs.g = {{ path = "g.txt", nodes = "people.csv" }}\n{rest}',
        g_txt="".join(f"person{u} person{v}\n" for u, v in graph.edges),
        people_csv=people.assign(rank=7).to_csv(index=False),
        **files,
    )


def test_a_users_function_is_scored_as_the_others_are(study, capsys):
    source = (
        "def alone(graph, rng, *, eligible, spread):\n"
        "    return sorted(eligible, key=lambda node: spread([node]))\n"
    )
    rest = """
        params = { p = 1, active = ["person0"], max_blocked = 2, show = ["name", "rank"] }
        grid.method = ["mine.py:alone", "swaps"]
    """
    assert write_study(study, rest, mine_py=source).run()
    runs, roster = study.table("runs").set_index("method"), study.table("roster")
    assert runs.spread.to_dict() == {"mine.py:alone": 5, "swaps": 3}
    assert [*roster.name] == [node.replace("person", "Name") for node in roster.node]
    assert ([*roster["rank"]], {*roster.rank_of_node}) == ([1, 2, 1, 2], {7})
    printed = " ".join(capsys.readouterr().err.split())
    assert (
        "8.00 of the 8 people on average. Blocking the 2 that swaps chose lowers that to 3.00."
        in printed
    )


def test_one_plan_serves_all_scenarios(study, capsys):
    """A hub matters if little spreads, and a bridge to a long tail if all does."""
    graph = nx.star_graph(7)
    nx.add_path(graph, [1, *range(8, 20)])
    rest = """
        params = { max_blocked = 1, effort = 0.05 }
        grid.method = ["swaps", "degree"]
        uncertain.p = [0.3, 1]
    """
    assert write_study(study, rest, graph).run()
    roster, rows = study.table("roster"), study.table("scenarios")
    assert len(roster) == 2
    arcs = [*graph.edges, *(tie[::-1] for tie in graph.edges)]

    def gains(p):  # On a tree, one node reaches another with the chance p ** distance.
        def spread(left):
            lengths = nx.all_pairs_shortest_path_length(nx.DiGraph(arcs).subgraph(left))
            return sum(p**length for _, own in lengths for length in own.values()) / len(graph)

        return np.array([spread(graph) - spread(set(graph) - {node}) for node in range(len(graph))])

    shares = np.array([gains(p) / gains(p).max() for p in (0.3, 1)])
    chosen = int(roster[roster.method == "swaps"].node.item().removeprefix("person"))
    assert chosen == shares.min(axis=0).argmax()
    own = rows[rows.method == "swaps"]
    assert np.all(np.abs(own.share - shares[:, chosen]) <= 4.5 * own.share_se + 1e-9)
    assert "one plan of 1 for 2 scenarios" in " ".join(capsys.readouterr().err.split())


def test_a_shared_copy_holds_nobody(study):
    few, many = ([f"person{n}" for n in range(size)] for size in (1, 6))
    rest = f"""
        params = {{ p = 0.3, method = "degree", max_blocked = 12, costs = "degree" }}
        grid.show = [["name"]]
        grid.active = [{few}, {many}]
        grid.value = [{few}, {many}]
    """
    assert write_study(study, rest, nx.karate_club_graph()).run()
    share(ResultsFolder(study.out), ResultsFolder(copy := study.folder / "copy"), 5)
    shared = {name: table.to_pandas() for name, table in tables_in(copy).items()}
    assert shared["roster"].empty
    assert [*shared["fronts"].k] == [0, 5, 10]
    assert [*shared["runs"].fewest_named] == [6]
    assert {*shared["baselines"].cell_id} == {*shared["runs"].cell_id}
    assert shared["runs"].cost.isna().all()
    assert shared["fronts"].cost.isna().all()
    everything = "".join(table.to_csv() for table in shared.values())
    assert "person" not in everything
    assert "Name" not in everything


@pytest.mark.slow
@pytest.mark.parametrize(("name", "best"), [("school", 36.7), ("PGP", 115), ("politician", 21.6)])
def test_real_networks_come_within_three_percent_of_the_reference(data, name, best):
    from blocking import REAL, real_network

    front = sweep.cascade.block(real_network(data, name), **REAL[name][1])
    assert front.spread.iloc[-1] < 1.03 * best
