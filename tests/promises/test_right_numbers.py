"""Inputs that once gave a wrong number, and the right one for each."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import sweep
from sweep.core.errors import UserError

GRAPH = "graphs.g.sbm = { sizes = [9], coupling = [[3]] }"
CLUB = nx.karate_club_graph()


def path_with_blocks(names):
    nodes = pd.DataFrame({"id": range(4), "name": [*names], "lean": [3, 3, -3, -3]})
    return sweep.read_graph(
        nx.path_graph(4), nodes=nodes.assign(survey=[1, 1, -1, -1]), blocks="name"
    )


def test_a_block_for_each_node_is_not_taken_for_the_nodes():
    graph = path_with_blocks("dcba")
    found = sweep.ising.phase(graph, beta=1, ambient="lean", level="full").blocks
    assert found.block.tolist() == [*"abcd"]
    assert np.sign(found.magnetisation).tolist() == [-1, -1, 1, 1]

    frozen = {"beta": 1, "budget": 0, "burn_in": 0, "steps": 1, "start": {"column": "survey"}}
    blocks = sweep.ising.control(graph, replicates=512, **frozen).blocks
    assert np.sign(blocks.magnetisation).tolist() == [-1, -1, 1, 1]

    given = {"beta": 0.5, "budget": 2, "ambient": "lean", "strategy": "optimal", "replicates": 4}
    markups = [
        sweep.ising.control(path_with_blocks(names), start="positive", **given).markup.markup
        for names in ("abcd", "dcba")
    ]
    assert markups[0] == markups[1] > 0.05


def mostly_against():
    nodes = pd.DataFrame({"id": range(400), "lean": np.where(np.arange(400) % 20 < 17, -1, 1)})
    return sweep.read_graph(nx.gnm_random_graph(400, 2000, seed=1), nodes=nodes)


@pytest.mark.parametrize(("g", "sign"), [(1, -1), (0, -1), (-1, 1)])
def test_with_an_ambient_field_chains_start_from_people_s_own_leaning(g, sign):
    given = {"beta_factor": 4, "ambient": "lean", "g": g, "burn_in": 20_000, "steps": 4000}
    found = sweep.ising.magnetisation(mostly_against(), **given)
    assert sign * found.magnetisation > 0.8
    assert sign * found.mean_field_magnetisation > 0.8


@pytest.mark.parametrize("codes", [(0, 1), (1, 2)])
def test_a_start_column_of_codes_asks_for_their_values(codes):
    graph = sweep.read_graph(CLUB, nodes=pd.DataFrame({"id": range(34), "vote": codes * 17}))
    with pytest.raises(UserError, match=r"start: .*values = (\{.*?\})") as error:
        sweep.ising.magnetisation(graph, beta=0.1, start={"column": "vote"})
    values = {str(codes[0]): -1, str(codes[1]): 1}
    assert f'"{codes[0]}" = -1, "{codes[1]}" = 1' in str(error.value)
    sweep.ising.magnetisation(graph, beta=0.1, start={"column": "vote", "values": values})


def test_a_gain_has_a_ratio_above_1_where_uniform_s_opinion_is_negative():
    given = {"beta_factor": 0.8, "ambient": "lean", "g": 3, "budget": 300, "strategy": "optimal"}
    row = sweep.ising.control(mostly_against(), burn_in=8000, steps=40_000, **given).markup
    uniform = row.magnetisation - row.markup
    assert uniform < 0 < 4 * row.markup_se < row.markup
    assert row.markup_ratio == pytest.approx(1 + row.markup / -uniform)


@pytest.mark.parametrize(
    "method", ["greedy", "celf", "degree", "pagerank", "degree-discount", "random", "own"]
)
def test_a_method_passes_over_what_it_cannot_afford_and_goes_on(method, tmp_path):
    degrees = np.array([degree for _, degree in CLUB.degree])
    fees = np.where(np.isin(np.arange(34), np.argsort(degrees)[:6]), 1, 5)
    graph = sweep.read_graph(CLUB, nodes=pd.DataFrame({"id": range(34), "fee": fees}))
    (tmp_path / "own.py").write_text("def f(graph, rng):\n    return (-graph.degrees).argsort()")
    method = f"{tmp_path}/own.py:f" if method == "own" else method
    for fitness in ("sampled", "fresh"):
        front = sweep.cascade.front(graph, method=method, costs="fee", max_cost=2, fitness=fitness)
        assert front.cost.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("method", "fitness"),
    [
        *((name, "sampled") for name in ["greedy", "cost-greedy", "degree", "degree-discount"]),
        ("celf", "fresh"),
    ],
)
def test_a_baseline_spends_each_smaller_budget_too(method, fitness):
    """The hub takes the whole budget. Less than that must still buy the cheap nodes."""
    graph = nx.union(nx.star_graph(40), nx.path_graph(range(41, 50)))
    fees = pd.DataFrame({"id": range(50), "fee": [4] + [9] * 40 + [1] * 9})
    given = {"method": method, "fitness": fitness, "costs": "fee", "max_cost": 4, "p": 0.3}
    front = sweep.cascade.front(sweep.read_graph(graph, nodes=fees), **given)
    assert front.cost.unique().tolist() == [1, 2, 3, 4]
    assert front.seed_nodes.iloc[-1].tolist() == ["0"]


def test_every_size_of_a_nested_method_is_in_the_table():
    front = sweep.cascade.front(
        nx.complete_graph(60), method="degree", p=0.35, max_seed_fraction=0.17
    )
    assert front.k.tolist() == [*range(1, 11)]
    assert front.dominated.tolist() == [False] + [True] * 9


def test_a_fair_front_has_no_bound_of_another_dimension(tmp_path):
    config = {
        "task": "cascade.front",
        "graphs": {"g": {"data": CLUB, "blocks": "club"}},
        "params": {"max_seed_fraction": 0.1},
        "grid": {"fair": [False, True]},
    }
    runs = sweep.run(config, tmp_path, workers=0).runs
    assert runs.hypervolume_bound.isna().tolist() == [False, True]


@pytest.mark.parametrize("seed", ["33", 3, np.int64(33)])
def test_one_id_is_one_seed(seed):
    assert sweep.cascade.spread(CLUB, seed, p=0.2) == sweep.cascade.spread(CLUB, [seed], p=0.2)


def own(study, body, parameters="", grid="", signature=""):
    config = f'task = "m.py:f"\n{GRAPH}\n[params]\n{parameters}\n[grid]\n{grid}'
    imports = "import numpy as np, pandas as pd"
    return study.write(config, m_py=f"{imports}\ndef f(graph, rng{signature}):\n    {body}")


def test_names_are_distinct_whatever_their_case(study):
    assert own(study, "return {'t': 1, 'a': 2, 'A': 3}", "T = 9", signature=", T").run()
    found = study.command(
        "query", study.out, "select T, t_result, a, a_result from results", "--format=csv"
    )
    assert found.stdout.splitlines()[1] == "9,1,2,3"
    with pytest.raises(UserError, match="letter case"):
        own(study, "return {}", "T = 9\nt = 8", signature=", T, t").run()


def test_all_of_a_returned_value_is_kept_or_it_is_refused(study):
    assert own(study, "return pd.DataFrame({'y': 1}, index=graph.ids[::-1])").run()
    assert study.table("results")["index"].tolist() == [*"876543210"]
    assert own(study, "return {'nested': {'values': np.arange(2000)}}").run()
    assert json.loads(study.table("results").nested.item()) == {"values": [*range(2000)]}
    assert not own(study, "return {'nested': {'table': pd.Series(range(2000))}}").run()
    assert "cannot store a Series" in study.table("failures").error.item()


def test_an_unannotated_parameter_does_not_depend_on_the_grid(study):
    assert own(study, "return {'got': repr(x)}", grid="x = [1, 2]", signature=", x").run()
    narrow = study.table("results")
    assert own(study, "return {'got': repr(x)}", grid="x = [1, 2, 2.5, 2.0]", signature=", x").run()
    assert study.table("results").got.tolist() == ["1", "2", "2.5"]
    assert study.table("results").cell_id[:2].equals(narrow.cell_id)


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        ([0.1 + 0.2, 0.3], 1),
        ([*np.arange(-1, 1.01, 0.1), 0.3, 0, -0.7], 21),
        ([*np.arange(-10, 0.015, 0.01), -0.01, 0, 0.01], 1002),
        ([np.float32(0.3), 0.3], 1),
        ([2.0**-50, 1e-16, 0, 1 / 3, 0.333333333333, 1], 6),
    ],
)
def test_values_that_differ_by_round_off_are_one_cell(study, values, cells):
    own(study, "return {}", signature=", x: float")
    config = {"task": f"{study.folder}/m.py:f", "graphs": {"g": CLUB}, "grid": {"x": values}}
    found = sweep.run(config, study.out, workers=0).cells.x
    assert len(found) == cells
    assert values[-1] in set(found)


def test_a_design_a_graph_and_a_function_have_streams_of_their_own(study):
    own(study, "return {'u': rng.random(8)}", signature=", x: float")
    sample = {"count": 8, "design": "random", "ranges": {"x": {"from": 0, "to": 1}}}
    config = {"task": f"{study.folder}/m.py:f", "graphs": {"g": CLUB}, "sample": sample}
    rows = sweep.run(config, study.out, workers=0).results
    of_generated_graph = np.random.default_rng(0).random(8)
    streams = np.concatenate([rows.x, rows.u[0], of_generated_graph])
    assert len(np.unique(streams.round(9))) == 24


def test_a_set_of_ids_gives_the_same_numbers_in_every_process(study):
    own(study, "return {'y': sum(int(i) * rng.random() for i in set(graph.ids))}")
    found = set()
    for workers, hash_seed in [(0, "1"), (0, "random"), (1, "3")]:
        out = study.folder / f"out{hash_seed}"
        assert not study.command_run(
            "--workers", workers, out=out, PYTHONHASHSEED=hash_seed
        ).returncode
        found.add(sweep.load(out).results.y.item())
    assert len(found) == 1


def test_target_se_never_runs_fewer_replicates_than_were_asked_for():
    given = {"beta": 0.05, "budget": 1, "burn_in": 40, "steps": 40, "target_se": 1}
    assert sweep.ising.control(CLUB, replicates=300, **given).markup.replicates == 300
